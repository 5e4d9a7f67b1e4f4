"""Whether the users of an activity, or a group, have better marks than the others."""

from collections.abc import Sequence

from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    Analysis,
    Answer,
    Chosen,
    Finding,
    Part,
    mark_setting,
)
from coursemine.analyses.impact.findings import mark_findings
from coursemine.analyses.impact.numbers import number_exhibits, number_findings, numbers
from coursemine.analyses.impact.rows import impact
from coursemine.analyses.impact.sentences import impact_exhibits
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import Outcome, require_outcome
from coursemine.cohort.parsing import parse_list
from coursemine.language import later
from coursemine.parameters import ITEMS, MARK

__all__ = ["ANALYSIS", "mark_findings"]


def _answer(cohort: Cohort, mark: str | None = None, items: str | Sequence[str] = ()) -> Answer:
    outcome = require_outcome(cohort, mark)
    found = impact(cohort, outcome, parse_list(cohort.records, items))
    return Answer(
        found.rows,
        lambda: [*impact_exhibits(found), *number_exhibits(cohort, outcome)],
        mark_setting(outcome),
        {"overall": found.overall.columns(), "numbers": numbers(cohort, outcome)},
        [phrases.withheld(found.rows)],
    )


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if not chosen.outcome:
        return Part(lead=phrases.no_mark(cohort, None))
    return Part(
        [*impact_exhibits(impact(cohort, chosen.outcome)), *number_exhibits(cohort, chosen.outcome)]
    )


def _findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    return [*mark_findings(cohort, outcome), *number_findings(cohort, outcome)] if outcome else []


ANALYSIS = Analysis(
    later("Use and marks"),
    later("Does use go with better marks?"),
    "results",
    _answer,
    [MARK, ITEMS],
    section="results",
    in_report=_in_report,
    findings=_findings,
)
