"""The parameters of each question, as they stand in an address. The API's description uses them."""

from typing import Any

from django import forms
from django.http import HttpRequest

from coursemine.analysis import defaults
from coursemine.errors import SettingError
from coursemine.language import _, later
from coursemine.web.offers import THRESHOLDS

LISTED_RULES, MOST_RULES = 100, 5000
ORDERS = {
    "correlation": later("Closest link first"),
    "cosine": later("Highest cosine first"),
    "lift": later("Highest lift first"),
    "confidence": later("Highest confidence first"),
    "support": later("Most students first"),
}


class Several(forms.Field):
    """A parameter that may be repeated."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, value or ()))))


def _text(label: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=10_000)


def _several(label: str) -> Several:
    return Several(label=label, required=False)


def _whole(label: str, least: int, most: int) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=least, max_value=most)


def _tick(label: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False)


class Period(forms.Form):
    since = _text(later("From"))
    until = _text(later("Until"))


class Filters(Period):
    where = _several(later("Only students who"))
    include_inactive = _tick(later("Also count suspended and expired enrolments"))


class WithMark(Filters):
    mark = _text(later("Compare with"))


class CoreGroup(WithMark):
    series = _several(later("Choose a series"))


class Paths(Filters):
    length = _whole(later("Activities in a path"), 2, 12)


class Rules(Filters):
    antecedents = _several(later("If"))
    consequents = _several(later("Then"))
    negate = _tick(later("Also try the opposite of every item"))
    min_count = _whole(THRESHOLDS["min-count"], 1, 10**9)
    min_confidence = forms.FloatField(
        label=THRESHOLDS["min-confidence"], required=False, min_value=0, max_value=1
    )
    max_length = _whole(THRESHOLDS["max-length"], 2, 5)
    by = forms.ChoiceField(label=later("Order"), required=False, choices=list(ORDERS.items()))
    top = _whole(later("Most rules"), 1, MOST_RULES)
    exactly = _tick(later("Judge all that is ticked as one rule, however rare it is"))
    rule = _text(later("Just this rule"))


RULE_DEFAULTS: dict[str, Any] = {
    "min_count": defaults.MIN_GROUP,
    "min_confidence": defaults.MIN_CONFIDENCE,
    "max_length": defaults.MAX_LENGTH,
    "top": LISTED_RULES,
    # By cosine, the list starts with whatever nearly everyone uses.
    "by": "correlation",
}


class Fuzzy(Filters):
    target = _text(later("What to explain"))
    without = _several(later("Leave out these columns"))
    sets = _text(THRESHOLDS["set"])
    min_count = _whole(THRESHOLDS["min-count"], 1, 10**9)
    max_length = _whole(THRESHOLDS["max-length"], 2, 6)
    max_values = _whole(THRESHOLDS["max-values"], 2, 10**6)
    min_scores = _text(later("Score for each level (δ)"))
    alpha = _text(later("Orders of the entropy (α)"))
    t_norm = _text(later("How memberships combine"))
    explain = _tick(THRESHOLDS["explain"])
    all = _tick(later("Every rule"))


class Profile(forms.Form):
    given = _several(later("What is known, each as column=value"))


class Advise(Filters, Profile):
    target = _text(later("What to predict"))


class Compare(Filters):
    by = forms.ChoiceField(
        label=later("What to compare"),
        required=False,
        choices=[(name, name) for name in ("groups", "periods", "courses")],
    )
    first = _text(later("Students who"))
    second = _text(later("Against those who"))
    first_until = _text(later("The first period ends on"))
    second_since = _text(later("The second starts on"))
    against = _whole(later("The other course"), 1, 2**62)


class Outlook(WithMark):
    against = _whole(later("The earlier run"), 1, 2**62)


class Question(Period):
    course = _several(later("In these courses"))
    did = _several(later("Among students who"))
    mark = _text(later("Also give the mean of"))


class Sql(forms.Form):
    query = _text(later("Query"))


def given(form_class: type[forms.Form], request: HttpRequest) -> dict[str, Any]:
    """The parameters that were given."""
    form = form_class(request.GET)
    for name, problems in form.errors.items():
        label = _(str(form.fields[name].label))
        raise SettingError(f"{label}: {' '.join(map(str, problems))}")
    cleaned = form.cleaned_data.items()
    return {name: v for name, v in cleaned if v is not False and v not in (None, "", [])}


def sent_id(request: HttpRequest, field: str) -> int:
    """From a posted form. 0, which is no row's id, stands for anything that is not one."""
    text = request.POST.get(field, "")
    return int(text) if text.isdecimal() and len(text) < 18 else 0
