"""The pages of a course: each names its parameters and asks the core one question."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from django import forms

from coursemine.analysis.notation import quote
from coursemine.api.masked import MaskedCourse
from coursemine.api.result import Result
from coursemine.language import _, later
from coursemine.web import parameters
from coursemine.web.answers import UnaskedError
from coursemine.web.asked import Asked

# Others share the server, so a search that would take more than a few seconds is refused.
_LIMITS: dict[str, Any] = {"max_work": 5_000_000_000, "max_megabytes": 200}


@dataclass(frozen=True)
class Topic:
    name: str
    question: str
    ask: Callable[[Asked], Result]
    form: type[forms.Form] = parameters.Filters
    template: str = "course/topic.html"
    copies: int = 0  # of the course's events, that an answer holds beside the course


def _rules(asked: Asked) -> Result:
    settings = parameters.RULE_DEFAULTS | asked.settings | _LIMITS
    if settings.pop("exactly", False):
        sides = [", ".join(settings.get(side, ())) for side in ("antecedents", "consequents")]
        if not all(sides):
            raise UnaskedError(_("Tick at least one item under “If”, and one under “Then”."))
        settings["rule"] = " -> ".join(sides)
    return _surveyed(asked.course.rules(**settings))


def _fuzzy(asked: Asked) -> Result:
    settings = asked.settings | {"target": asked.target} | _LIMITS
    name, _sign, members = settings.pop("sets", "").partition("=")
    sets = {name.strip(): members} if members else None
    return _surveyed(
        asked.course.fuzzy(sets=sets, prune=not settings.pop("all", False), **settings)
    )


def _advise(asked: Asked) -> Result:
    target = asked.target
    # What was known until it became the target is still in the form.
    given = [
        text for text in asked.given.get("given", ()) if not text.startswith(f"{quote(target)}=")
    ]
    if not given:
        raise UnaskedError(_("Choose what is known about the student."))
    return asked.course.advise(target, given)


def _surveyed(result: Result) -> Result:
    return replace(result, show=lambda: [*result.exhibits, *result.survey()])


def _compare(asked: Asked) -> Result:
    course, given = asked.course, asked.given
    if given.get("by") == "courses":
        return course.compare(asked.other_course())
    if given.get("by") == "periods":
        if not {"first_until", "second_since"} <= given.keys():
            raise UnaskedError(_("Say when the first period ends, and when the second starts."))
        first = course.period(given.get("since"), given["first_until"])
        return first.compare(course.period(given["second_since"], given.get("until")))
    if "first" not in given:
        raise UnaskedError(_("Choose the students to compare with the others."))
    second = given.get("second") or f"!{given['first']}"
    return course.where(given["first"]).compare(course.where(second))


def _outlook(asked: Asked) -> Result:
    return asked.course.outlook(asked.other_course(), asked.given.get("mark") or asked.other().exam)


TOPICS = {
    "findings": Topic(
        later("Overview"),
        later("What stands out?"),
        lambda asked: asked.course.findings(asked.mark),
        parameters.WithMark,
        "course/findings.html",
    ),
    "usage": Topic(
        later("Activities"), later("What do students use?"), lambda asked: asked.course.usage()
    ),
    "timeline": Topic(
        later("Over time"), later("When do they use it?"), lambda asked: asked.course.timeline()
    ),
    "paths": Topic(
        later("Paths"),
        later("In which order?"),
        lambda asked: asked.course.paths(**asked.settings),
        parameters.Paths,
        "course/paths.html",
    ),
    "core-group": Topic(
        later("Core group"),
        later("Is it the same students each week?"),
        lambda asked: asked.course.core_group(asked.given.get("series"), asked.mark),
        parameters.CoreGroup,
        "course/core_group.html",
    ),
    "drop-off": Topic(
        later("Drop-off"),
        later("When do they stop coming?"),
        lambda asked: asked.course.drop_off(asked.mark),
        parameters.WithMark,
    ),
    "marks": Topic(later("Marks"), later("How did they do?"), lambda asked: asked.course.marks()),
    "impact": Topic(
        later("Use and marks"),
        later("Does use go with better marks?"),
        lambda asked: asked.course.impact(asked.mark),
        parameters.WithMark,
    ),
    "rules": Topic(
        later("Rule explorer"),
        later("What goes together?"),
        _rules,
        parameters.Rules,
        "course/rules.html",
    ),
    "fuzzy": Topic(
        later("Fuzzy rules"),
        later("Which kind of student ends up where?"),
        _fuzzy,
        parameters.Fuzzy,
        "course/fuzzy.html",
    ),
    "advise": Topic(
        later("Advice"),
        later("How did students like this one do?"),
        _advise,
        parameters.Advise,
        "course/advise.html",
    ),
    "compare": Topic(
        later("Compare"),
        later("Do two groups, periods or runs differ?"),
        _compare,
        parameters.Compare,
        "course/compare.html",
        copies=4,
    ),
    "outlook": Topic(
        later("Outlook"),
        later("What did this pattern go with last time?"),
        _outlook,
        parameters.Outlook,
        "course/outlook.html",
        copies=4,
    ),
    "summary": Topic(
        later("Who was counted"), later("Who was counted?"), lambda asked: asked.course.summary()
    ),
}

MENU = {
    "": ["findings"],
    later("Use"): ["usage", "timeline", "paths", "core-group", "drop-off"],
    later("Results"): ["marks", "impact", "fuzzy", "advise"],
    later("Explore"): ["rules", "compare", "outlook"],
    later("Data"): ["summary"],
}

# For readers who do not teach the course. These take no parameters.
MASKED: dict[str, Callable[[MaskedCourse], Result]] = {
    "usage": MaskedCourse.usage,
    "timeline": MaskedCourse.timeline,
    "paths": MaskedCourse.paths,
    "core-group": MaskedCourse.core_group,
}
