"""Whether the same students keep doing a series, or different ones pick and choose."""

from collections.abc import Sequence

import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import (
    Analysis,
    Answer,
    Chosen,
    Finding,
    Part,
    mark_setting,
    table,
)
from coursemine.analyses.core_group.counting import CoreGroup, core_groups
from coursemine.analyses.core_group.findings import core_group_findings
from coursemine.analyses.core_group.keeping_up import keeping_up_exhibits, keeping_up_findings
from coursemine.analyses.core_group.sentences import (
    no_series,
    series_exhibits,
    verdict_exhibits,
    verdict_sentence,
)
from coursemine.analyses.findings import findings as all_findings
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import Outcome, choose_outcome
from coursemine.cohort.series import Series, find_series, given_series
from coursemine.language import later
from coursemine.parameters import (
    MARK,
    SERIES,
)
from coursemine.privacy.counts import SMALLEST_CLASS

__all__ = ["ANALYSIS", "CoreGroup", "chosen_series"]


def chosen_series(cohort: Cohort, written: str | Sequence[str] | None) -> list[Series]:
    return [given_series(cohort, written)] if written else find_series(cohort)


def _answer(
    cohort: Cohort, series: str | Sequence[str] | None = None, mark: str | None = None
) -> Answer:
    outcome = choose_outcome(cohort, mark)
    found = core_groups(cohort, chosen_series(cohort, series), outcome)
    said = pl.Series(list(map(verdict_sentence, found.groups)), dtype=pl.String)
    return Answer(
        found.steps,
        lambda: [
            *series_exhibits(found),
            *([] if series else keeping_up_exhibits(cohort, outcome)),
        ],
        {"series": series, **mark_setting(outcome)},
        {"series": found.series.with_columns(sentence=said), "marks": found.marks},
        [None if found.groups else no_series(), phrases.withheld(found.marks)],
    )


def _masked(cohort: Cohort) -> Answer:
    """The answer for readers who do not teach the course.

    Only the verdicts: the counts of a series differ by those who left at each step.
    """
    series = find_series(cohort) if cohort.n >= SMALLEST_CLASS else []
    rows = _verdicts([CoreGroup(cohort, one) for one in series])
    return Answer(rows, lambda: verdict_exhibits(rows))


def _verdicts(groups: list[CoreGroup]) -> pl.DataFrame:
    rows = (
        {"series": group.name, "activities": len(group.items), "trend": group.trend}
        | {"verdict": group.run.verdict}
        for group in groups
    )
    return table(rows, {"series": str, "activities": int, "trend verdict": str})


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    """The series of a finding, or else the most used, in full. The others get a line each."""
    if not cohort.activities:
        return Part()
    series = chosen_series(cohort, chosen.series)
    told = {
        item
        for found in all_findings(cohort, chosen.outcome)
        if found.page == "core-group"
        for item in found.items
    }
    named = [one for one in series if told & set(one.items)]
    found = core_groups(cohort, named or series[:1], chosen.outcome)
    every = _verdicts([CoreGroup(cohort, one) for one in series])
    return Part(
        [
            *keeping_up_exhibits(cohort, chosen.outcome),
            *(series_exhibits(found, step_by_step=bool(chosen.series)) if series else []),
            *(verdict_exhibits(every) if len(series) > 1 else []),
        ]
    )


def _findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    return [*keeping_up_findings(cohort, outcome), *core_group_findings(cohort)]


ANALYSIS = Analysis(
    later("Core group"),
    later("Is it the same students each week?"),
    "students",
    _answer,
    [SERIES, MARK],
    masked=_masked,
    section="same-students",
    in_report=_in_report,
    findings=_findings,
)
