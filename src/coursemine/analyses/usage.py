"""How many students used each activity and each kind of activity, and how first tries went."""

from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer, Chosen, Part, Population, table
from coursemine.analyses.unused import HARDLY, on_offer, unused_findings
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, by_kind
from coursemine.cohort.names import Activity, unknown
from coursemine.cohort.weeks import weeks
from coursemine.language import _, later, ngettext
from coursemine.parameters import Parameter
from coursemine.privacy.counts import axis_end, mask, masked_columns, with_masked
from coursemine.render import formats
from coursemine.render.charts.bars import bars, stacked_bars
from coursemine.render.charts.base import DARK, GREY, MOST_ROWS, ORANGE
from coursemine.render.document import Exhibit, Table

_COLUMNS = {
    "activity label kind": str,
    "students viewed attempted first_try_passed first_try_failed first_try_unfinished": int,
    "submitted completed posted marked users others views": int,
    "use_means state section": str,
}
_ACTIONS = ("viewed", "attempted", "submitted", "completed", "posted")
_SHOWN = (
    "section",
    "label",
    "share",
    "kind",
    "students",
    "viewed",
    "attempted",
    "submitted",
    "completed",
    "posted",
    "marked",
)
_FIRST_TRY = ("first_try_passed", "first_try_failed", "first_try_unfinished")
_NOT_DONE = {
    "submitted": later("{students} opened {name}, but nobody handed it in."),
    "attempted": later("{students} opened {name}, but nobody attempted it."),
}
_MOST_NAMED = 3


def usage(cohort: Cohort) -> pl.DataFrame:
    viewings = cohort.uses.filter(pl.col("action") == "viewed")
    views = dict(viewings.group_by("activity").agg(pl.col("count").sum()).rows())
    rows = [
        _row(cohort, activity, views.get(activity.row, 0))
        for activity in cohort.records.activities.entries
    ]
    return table(rows, _COLUMNS)


def usage_by_kind(cohort: Cohort) -> pl.DataFrame:
    """For each kind: its activities, those that nobody used, and the students who used any."""
    rows = []
    for kind, items in by_kind(cohort.activities).items():
        unused = sum(is_unused(cohort, item) for item in items)
        students = (cohort.table(items) == 1).any(axis=0).sum()
        rows.append(
            {"kind": kind, "activities": len(items), "unused": unused, "students": students}
        )
    found = table(rows, {"kind": str, "activities unused students": int})
    return found.sort("students", "kind", descending=[True, False])


def is_unused(cohort: Cohort, item: Item) -> bool:
    """Whether no member used the activity in any way. Some may open work that none hands in."""
    if cohort.count(item.values) or not item.activity:
        return False
    return _any_use(cohort, item.activity) == 0


def _any_use(cohort: Cohort, activity: Activity) -> int | None:
    """How many members used the activity in any way.

    A mark is use too, where it is the strongest sign that the files hold.
    """
    records = cohort.records
    ways = ["used"] if records.can_tell("used", activity) else []
    ways += ["graded"] if records.main_action(activity) == "graded" else []
    return _count(cohort, activity, *ways) if ways else None


def _count(cohort: Cohort, activity: Activity, *actions: str) -> int | None:
    """The members who did any of these. None if it is known of none of them."""
    values = reduce(np.fmax, (cohort.records.did(action, activity) for action in actions))
    is_known = not cohort.n or cohort.count_known(values, cohort.members)
    return cohort.count(values) if is_known else None


def _row(cohort: Cohort, activity: Activity, views: int) -> dict[str, Any]:
    records = cohort.records

    def count(action: str | None) -> int | None:
        if not action or not records.can_tell(action, activity):
            return None
        return _count(cohort, activity, action)

    main = records.main_action(activity)
    users = count(main)
    not_known = int(cohort.members[records.gaps(main, activity)].sum()) if main else 0
    return {
        "activity": activity.name,
        "label": activity.label,
        "kind": activity.kind,
        "students": _any_use(cohort, activity),
        "marked": users if main == "graded" else None,
        **{action: count(action) for action in _ACTIONS},
        **_first_tries(cohort, activity),
        "users": users,
        "others": None if users is None else max(0, cohort.n - users - not_known),
        # Where other use is the only sign of viewing, the number of views is not known.
        "views": views if records.has_times and (views or count("viewed") == 0) else None,
        "use_means": main,
        "state": activity.state,
        "section": cohort.data.activities["section"][activity.row],
    }


def _first_tries(cohort: Cohort, activity: Activity) -> dict[str, int]:
    records = cohort.records
    if not records.can_tell("first_try", activity):
        return {}
    passed = records.first_try(activity)
    tried = records.among(records.first_attempts(activity)["person"]).astype(np.float64)
    right, wrong = cohort.count(passed), cohort.count(1 - passed)
    if cohort.is_handed_on and 0 < right + wrong < cohort.min_group:
        return {}  # these would be the results of a few students
    return {
        "first_try_passed": right,
        "first_try_failed": wrong,
        "first_try_unfinished": cohort.count(tried) - right - wrong,
    }


def in_order(cohort: Cohort, usage: pl.DataFrame, order: str | None) -> pl.DataFrame:
    """The rows in the course's order, or by use. By default, by use if no file gives an order."""
    activities = cohort.data.activities
    has_order = activities["position"].count() or activities["section"].count()
    is_short = usage.height <= MOST_ROWS and (
        activities["lms_id"].count() or not cohort.records.has_times
    )
    if order == "course" or (not order and (has_order or is_short)):
        return usage
    return usage.sort("users", descending=True, nulls_last=True, maintain_order=True)


def use_exhibits(cohort: Cohort, usage: pl.DataFrame) -> list[Exhibit]:
    known = usage.drop_nulls("users")
    if known.is_empty() or not cohort.n:
        return [Exhibit("usage", _("Use of each activity"), no_use(cohort) if cohort.n else "")]
    # Where the activities are too many to take in, their kinds give the picture.
    is_varied = known.height > MOST_ROWS and known["kind"].n_unique() > 1
    kinds = [_kinds(cohort, usage_by_kind(cohort))] if is_varied else []
    return [_use(cohort, usage, known), *kinds, *_first_try_exhibits(cohort, usage)]


def no_use(cohort: Cohort) -> str:
    if cohort.data.events.height:
        return _("The log shows when students came, but no activity that they used.")
    return _("These files do not say who used what. The course's log does.")


def _use(cohort: Cohort, usage: pl.DataFrame, known: pl.DataFrame) -> Exhibit:
    """Every activity: as a chart if they are few and in no sections, else as bars in the table."""
    share = (pl.col("users") / (pl.col("users") + pl.col("others"))).fill_nan(None)
    texts = [
        f"{users} ({formats.percent(part or 0)})"
        for users, part in known.select("users", share=share).rows()
    ]
    values = known.select(name="label", value="users", text=pl.Series(texts, dtype=pl.String))
    is_drawn = known.height <= MOST_ROWS and not usage["section"].count()
    headings = {
        "section": (_("Section"), "text"),
        "students": (_("Any use"), "count"),
        "share": (_("Used by"), "percent"),
    }
    rows = usage.with_columns(share=share).select(_SHOWN)
    return Exhibit(
        "usage",
        _("Use of each activity"),
        formats.sentences(_most_and_least(cohort, known), _unused(known), *_only_opened(known)),
        Table(rows, headings, whole=True, bars=None if is_drawn else "share"),
        bars(values, _("Students, out of {n}", n=cohort.n), of=cohort.n) if is_drawn else None,
        ["use"],
        folded=is_drawn,
    )


def _kinds(cohort: Cohort, kinds: pl.DataFrame) -> Exhibit:
    sentence = _(
        "How many of the {students} used at least one activity of each kind. "
        "Of the {activities} activities, {unused} had no use.",
        students=phrases.students(cohort.n),
        activities=kinds["activities"].sum(),
        unused=kinds["unused"].sum(),
    )
    table = Table(kinds, {"unused": (_("Unused"), "count")})
    return Exhibit("kinds", _("Use of each kind"), sentence, table)


def _most_and_least(cohort: Cohort, known: pl.DataFrame) -> str | None:
    used = known.filter(pl.col("users") > 0)
    if used.is_empty():
        return None
    most, least = (
        used.filter(pl.col("users") == end) for end in (pl.max("users"), pl.min("users"))
    )
    top = _(
        "Most used: {names}, by {count} of {students}.",
        names=formats.names(most["label"].to_list(), 3),
        count=most["users"][0],
        students=phrases.students(most["users"][0] + most["others"][0]),
    )
    bottom = _(
        "Least used: {names}, by {count}.",
        names=formats.names(least["label"].to_list(), 3),
        count=least["users"][0],
    )
    return formats.sentences(top, bottom if most.height < used.height else None)


def _unused(known: pl.DataFrame) -> str | None:
    # A label is read on the course page, so nobody ever opens it.
    there = ~pl.col("state").is_in(["deleted", "hidden"]).fill_null(False) & (
        pl.col("kind") != "label"
    )
    unused = known.filter(there, students=0)["label"].to_list()
    return _("No student used {names}.", names=formats.names(unused)) if unused else None


def _only_opened(known: pl.DataFrame) -> list[str]:
    """Sentences on work that students looked at and nobody did."""
    opened = known.filter(pl.col("state").ne_missing("deleted"), pl.col("students") > 0, users=0)
    told = opened.filter(pl.col("use_means").is_in(list(_NOT_DONE))).head(_MOST_NAMED)
    return [
        _(_NOT_DONE[action], name=formats.name(name), students=phrases.students(count))
        for name, action, count in told.select("label", "use_means", "students").rows()
    ]


def _first_try_exhibits(cohort: Cohort, usage: pl.DataFrame) -> list[Exhibit]:
    title = _("First tries")
    quizzes = usage.drop_nulls("first_try_passed").select(
        "label", "others", "attempted", *_FIRST_TRY
    )
    tried = pl.col("first_try_passed") + pl.col("first_try_failed")
    if quizzes.filter(tried > 0).is_empty():
        return [Exhibit("first-tries", title, why)] if (why := no_first_tries(cohort)) else []
    hardest = quizzes.filter(tried > 0).sort(pl.col("first_try_passed") / tried).row(0, named=True)
    sentence = ngettext(
        "Hardest at the first try: {name}, where {passed} of {count} finished first try passed.",
        "Hardest at the first try: {name}, where {passed} of {count} finished first tries passed.",
        hardest["first_try_passed"] + hardest["first_try_failed"],
        name=formats.name(hardest["label"]),
        passed=hardest["first_try_passed"],
    )
    looks = (_("Passed"), DARK), (_("Failed"), ORANGE), (_("Not finished"), GREY)
    drawn = quizzes.head(MOST_ROWS).rename({"label": "name"})
    parts = dict(zip(_FIRST_TRY, looks, strict=True))
    chart = stacked_bars(drawn, parts, _("Students, out of {n}", n=cohort.n), cohort.n)
    return [
        Exhibit(
            "first-tries",
            title,
            sentence,
            Table(quizzes, {"others": (_("No attempt"), "count")}),
            chart,
        )
    ]


def no_first_tries(cohort: Cohort) -> str | None:
    """Why first tries are missing, in a course that has quizzes."""
    records = cohort.records
    quizzes = [activity for activity in records.activities.entries if activity.kind == "quiz"]
    if not quizzes or any(records.can_tell("first_try", quiz) for quiz in quizzes):
        return None
    if cohort.data.attempts.height and records.attempts.is_empty():
        return _("There were no attempts in this period.")
    if any("first_try" in quiz.tells for quiz in quizzes):
        return _(
            "The files do not say which mark passes a quiz, so first tries cannot be judged.\n"
            "Give the pass mark, such as {setting.pass_marks:*=60%}."
        )
    return _("These files cannot tell how first tries went. Each quiz's results file does.")


def _masked_exhibits(cohort: Cohort, rows: pl.DataFrame) -> list[Exhibit]:
    title = _("Use of each activity")
    if rows.is_empty():
        return [Exhibit("usage", title, _("Nothing is known yet about the use of this course."))]
    ranked = rows.sort("drawn", descending=True, maintain_order=True)
    sentence = _(
        "Most used: {name}, by {count} of {n} students.",
        name=formats.name(ranked["activity"][0]),
        count=ranked["students"][0],
        n=mask(cohort.n).text,
    )
    # A count that is masked must not be narrowed down by this list.
    shown_as_rare = set(rows.filter(pl.col("drawn") < HARDLY * cohort.n)["activity"])
    offered = {item.name for item in on_offer(cohort) if item.verb == "viewed"}
    rare = [name for name in rows["activity"] if name in shown_as_rare & offered]
    seldom = len(rare) and _("Hardly used: {names}.", names=formats.names(rare))
    cut = rows.height > MOST_ROWS and _("The chart shows the {count} most used.", count=MOST_ROWS)
    drawn = (ranked.head(MOST_ROWS) if cut else rows).select(
        name="activity", value="drawn", text="students"
    )
    return [
        Exhibit(
            "usage",
            title,
            formats.sentences(sentence, seldom, cut),
            Table(rows.drop("drawn"), masked_columns()),
            bars(drawn, _("Students"), of=axis_end(cohort)),
            ["use"],
        )
    ]


def _answer(asked: Cohort, order: str | None = None) -> Answer:
    if order not in (None, *_ORDER.choices):
        raise unknown(str(order), list(_ORDER.choices))
    cohort = asked.enrolled
    rows = usage(cohort)
    return Answer(
        in_order(cohort, rows, order or "course"),
        lambda: use_exhibits(cohort, in_order(cohort, rows, order)),
        beside={"kinds": usage_by_kind(cohort), "weeks": weeks(asked)},
        notes=[no_first_tries(asked)],
        population=Population.of(cohort),
    )


def _masked(cohort: Cohort) -> Answer:
    """The answer for readers who do not teach the course.

    One count for each activity: viewers less attempters would be a small group.
    """
    rows = usage(cohort).drop_nulls("users").select(activity="label", kind="kind", students="users")
    rows = with_masked(rows, "students", cohort.n)
    return Answer(rows.drop("drawn"), lambda: _masked_exhibits(cohort, rows))


def _in_report(cohort: Cohort, _chosen: Chosen) -> Part:
    if not cohort.activities:
        return Part(lead=no_use(cohort))
    return Part(use_exhibits(cohort.enrolled, in_order(cohort, usage(cohort.enrolled), None)))


_ORDER = Parameter(
    "order",
    label=later("Order"),
    help="By default the course's own order, where the files give it.",
    choices={"course": later("As in the course"), "use": later("Most used first")},
)
ANALYSIS = Analysis(
    later("Activities"),
    later("What do students use?"),
    "use",
    _answer,
    [_ORDER],
    masked=_masked,
    section="use",
    in_report=_in_report,
    findings=unused_findings,
)
