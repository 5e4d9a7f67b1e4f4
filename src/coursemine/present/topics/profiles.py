"""The report's section on which kinds of student reach which outcome."""

from dataclasses import replace

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.fuzzy.overview import overview
from coursemine.analysis.outcomes import Outcome
from coursemine.language import _
from coursemine.present.document import Section
from coursemine.present.topics.fuzzy import curve_exhibits, entropy_exhibits, fuzzy_exhibits
from coursemine.present.topics.labels import target_name

_MOST_RULES = 12
_MOST_ENTROPIES = 5
_MOST_CURVES = 2


def profile_section(cohort: Cohort, outcome: Outcome | None) -> Section:
    """Only rules that are more than chance. Empty where the data has no such columns."""
    title, found = _("Which students reach which outcome?"), overview(cohort, outcome)
    if not found:
        return Section("profiles", title, [])
    name = target_name(found.students)
    found = replace(found, rows=found.rows.filter("beyond_chance").head(_MOST_RULES))
    if found.rows.is_empty():
        nothing = _("No fuzzy rule leads to {name} more often than chance would.", name=name)
        return Section("profiles", title, [], "" if cohort.records.has_times else nothing)
    lead = _(
        "These fuzzy rules lead to {name}. They say what goes with it, not what causes it.",
        name=name,
    )
    exhibits = fuzzy_exhibits(found)
    # A log's report is long already, and each chart takes time to draw.
    if cohort.records.has_times:
        exhibits += curve_exhibits(found, 1)
    else:
        exhibits += entropy_exhibits(found, _MOST_ENTROPIES) + curve_exhibits(found, _MOST_CURVES)
    return Section("profiles", title, exhibits, lead)
