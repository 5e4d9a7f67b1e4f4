"""The few things in a course that are not chance, not true by construction and not repeated."""

from dataclasses import replace

import polars as pl

from coursemine import analyses, defaults
from coursemine.analyses import attention, phrases
from coursemine.analyses.analysis import (
    MOST,
    RISK,
    Analysis,
    Answer,
    Chosen,
    Finding,
    Part,
    mark_setting,
    table,
)
from coursemine.analyses.summary import headline
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.outcomes import Outcome, choose_outcome
from coursemine.cohort.weeks import weeks
from coursemine.language import _, later
from coursemine.parameters import (
    MARK,
)
from coursemine.render import formats
from coursemine.render.charts.bars import small_bars
from coursemine.render.document import Exhibit, Table

_SAID_BETTER_BY = {"core_group": {"keeping_up"}, "activity_level": {"keeping_up", "habit"}}


@once
def findings(cohort: Cohort, outcome: Outcome | None) -> list[Finding]:
    """The findings of every analysis, the most useful to a teacher first."""
    offered = [
        replace(finding, page=name)
        for name, analysis in analyses.listed().items()
        if analysis.findings
        for finding in analysis.findings(cohort, outcome)
    ]
    kinds = {finding.kind for finding in offered}
    found = [
        finding
        for kind in RISK
        if not kinds & _SAID_BETTER_BY.get(kind, set())
        for finding in [one for one in offered if one.kind == kind][: MOST.get(kind, 1)]
    ]
    return found[: defaults.MAX_FINDINGS]


def finding_exhibits(cohort: Cohort, findings: list[Finding]) -> list[Exhibit]:
    exhibits = []
    for number, finding in enumerate(findings, start=1):
        told = finding.tell(cohort, finding)
        figures = pl.DataFrame(
            [(name, text) for name, _value, text in told.bars], ["who", "text"], orient="row"
        )
        exhibits.append(
            Exhibit(
                f"finding-{number}",
                told.title,
                told.sentence,
                Table(figures, {"who": (_("Who"), "text"), "text": (_("Figure"), "text")}),
                small_bars(told.bars, lead=told.lead) if told.bars else None,
                evidence=told.evidence,
                action=told.action,
            )
        )
    return exhibits


def finding_rows(findings: list[Finding], exhibits: list[Exhibit]) -> pl.DataFrame:
    rows = [
        {
            "kind": finding.kind,
            "items": [item.shown for item in finding.items],
            "sentence": exhibit.sentence,
            "action": exhibit.action,
            "title": exhibit.title,
            "p_value": finding.p_value,
            "evidence": exhibit.evidence,
            "page": finding.page,
        }
        for finding, exhibit in zip(findings, exhibits, strict=True)
    ]
    columns = {
        "kind": str,
        "items": list[str],
        "sentence action title": str,
        "p_value": float,
        "evidence page": str,
    }
    return table(rows, columns)


def nothing_found(cohort: Cohort, outcome: Outcome | None) -> str:
    """That there is no finding, with what was searched and what the files lacked."""
    has_log = not weeks(cohort).is_empty()
    searched = [
        *([_("whether use, groups and other numbers go with the mark")] if outcome else []),
        *([_("who stopped coming"), _("unused material")] if has_log else []),
        *([_("what is used together")] if cohort.activities else []),
    ]
    return formats.sentences(
        _("Nothing stands out beyond chance."),
        searched and _("Searched: {topics}.", topics="; ".join(searched)),
        not outcome and _("Without a mark to compare with, nothing is known of results."),
        not has_log and _("Without a log, nothing is known of who came when."),
    )


def _answer(cohort: Cohort, mark: str | None = None) -> Answer:
    outcome = choose_outcome(cohort, mark)
    found, alarm = findings(cohort, outcome), headline(cohort)
    exhibits, nothing = finding_exhibits(cohort, found), nothing_found(cohort, outcome)
    return Answer(
        finding_rows(found, exhibits),
        lambda: exhibits or [Exhibit("findings", _("What stands out"), nothing)],
        mark_setting(outcome),
        {"headline": alarm},
        [None if found else nothing, phrases.no_mark(cohort, outcome)],
        opening=lambda: [alarm, attention.pointer(cohort)],
    )


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if not (found := findings(cohort, chosen.outcome)):
        return Part(lead=nothing_found(cohort, chosen.outcome))
    lead = _(
        "Each of these is a plain count, or more than chance even allowing for everything that "
        "was searched. They say what goes with what, not what causes what."
    )
    return Part(finding_exhibits(cohort, found), lead)


ANALYSIS = Analysis(
    later("Overview"),
    later("What stands out?"),
    "start",
    _answer,
    [MARK],
    section="findings",
    in_report=_in_report,
)
