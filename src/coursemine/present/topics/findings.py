"""Findings as sentences, each with a small chart and the way to its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.findings import Finding
from coursemine.analysis.tables import table
from coursemine.language import _, later, ngettext
from coursemine.present import formats, phrases
from coursemine.present.charts.bars import small_bars
from coursemine.present.document import Exhibit, Table
from coursemine.present.topics import leaving, marks, series, together
from coursemine.present.words import word

_EVIDENCE = ("count", "antecedent_count", "confidence", "cosine", "lift", "p_value", "verdict")
# Titles: for a lower result, then for a higher one.
_USERS_MARKS = later("{name} goes with lower marks"), later("{name} goes with higher marks")
_USERS_DID = later("Fewer of the users of {name} {did}"), later("More of the users of {name} {did}")
_ACTIVE_MARKS = (
    later("More active students have lower marks"),
    later("More active students have higher marks"),
)
_ACTIVE_DID = (
    later("Fewer of the active students {did}"),
    later("More of the active students {did}"),
)


@dataclass(frozen=True)
class _Told:
    title: str
    sentence: str
    evidence: str
    bars: list[tuple[str, float, str]]
    lead: int = 0


def finding_exhibits(cohort: Cohort, findings: list[Finding]) -> list[Exhibit]:
    exhibits = []
    for number, finding in enumerate(findings, start=1):
        told = _TELLERS[finding.kind](cohort, finding)
        figures = pl.DataFrame(
            [(name, text) for name, _value, text in told.bars], ["who", "text"], orient="row"
        )
        exhibits.append(
            Exhibit(
                f"finding-{number}",
                told.title,
                told.sentence,
                Table(figures, {"who": (_("Who"), "text"), "text": (_("Figure"), "text")}),
                small_bars(told.bars, lead=told.lead),
                evidence=told.evidence,
            )
        )
    return exhibits


def finding_rows(findings: list[Finding], exhibits: list[Exhibit]) -> pl.DataFrame:
    rows = [
        {
            "kind": finding.kind,
            "items": [item.shown for item in finding.items],
            "sentence": exhibit.sentence,
            "title": exhibit.title,
            "p_value": finding.p_value,
            "evidence": exhibit.evidence,
        }
        for finding, exhibit in zip(findings, exhibits, strict=True)
    ]
    columns = {
        "kind": str,
        "items": list[str],
        "sentence title": str,
        "p_value": float,
        "evidence": str,
    }
    return table(rows, columns)


def nothing_exhibit() -> Exhibit:
    return Exhibit("findings", _("What stands out"), nothing_found())


def nothing_found() -> str:
    return _(
        "Nothing stands out beyond chance. With these students and files, every pattern that was "
        "searched could be luck."
    )


def _difference_bars(finding: Finding) -> list[tuple[str, float, str]]:
    row, outcome = finding.facts, finding.facts["outcome"]
    sides = (
        (phrases.label(finding.items[0]), row["mean"]),
        (_("the others"), row["mean_others"]),
    )
    return [(name, mean, phrases.result(outcome, mean)) for name, mean in sides]


def _impact(_cohort: Cohort, finding: Finding) -> _Told:
    (item,), row, outcome = finding.items, finding.facts, finding.facts["outcome"]
    adjusted = _(
        "Against equally active students who used something else instead, it goes with {gap} "
        "(probably {low} to {high}).",
        gap=phrases.gap_in_words(outcome, row["adjusted_difference"]),
        low=phrases.gap(outcome, row["low"]),
        high=phrases.gap(outcome, row["high"]),
    )
    templates = _USERS_DID if outcome.condition else _USERS_MARKS
    did = outcome.condition and phrases.phrase(outcome.condition)
    title = _(templates[row["difference"] > 0], name=formats.name(item.shown), did=did)
    sentence = formats.sentences(marks.difference_sentence(item, row, outcome), adjusted)
    return _Told(title, sentence, "impact", _difference_bars(finding))


def _group(_cohort: Cohort, finding: Finding) -> _Told:
    (item,), outcome = finding.items, finding.facts["outcome"]
    title = _("Results differ for students who {did}", did=phrases.phrase(item))
    sentence = marks.difference_sentence(item, finding.facts, outcome)
    return _Told(title, sentence, "impact", _difference_bars(finding))


def _activity_level(cohort: Cohort, finding: Finding) -> _Told:
    facts, outcome = finding.facts, finding.facts["outcome"]
    least, most = facts["bands"][0], facts["bands"][-1]
    sentence = ngettext(
        "Each further activity goes with {gap} in {measure}. For the {count} student who "
        "used {most_used} of {activities} activities, it is {most_result}; among the {least} who "
        "used {least_used}, it is {least_result}.",
        "Each further activity goes with {gap} in {measure}. Among the {count} students who "
        "used {most_used} of {activities} activities, it is {most_result}; among the {least} who "
        "used {least_used}, it is {least_result}.",
        most["marked"],
        gap=phrases.gap_in_words(outcome, facts["slope"]),
        activities=facts["activities"],
        measure=phrases.measure(outcome),
        most_used=_range(most),
        most_result=phrases.result(outcome, most["mean"]),
        least=least["marked"],
        least_used=_range(least),
        least_result=phrases.result(outcome, least["mean"]),
    )
    earning = len(cohort.activities) - facts["activities"]
    left_out = earning and ngettext(
        "Left out: {count} activity whose own mark may be part of this one.",
        "Left out: {count} activities whose own marks may be part of this one.",
        earning,
    )
    absent = phrases.not_counted(cohort.n - cohort.count_known(outcome.values, cohort.members))
    sentence = formats.sentences(sentence, absent, left_out)
    bars = [
        (_("used {range}", range=_range(band)), band["mean"], phrases.result(outcome, band["mean"]))
        for band in facts["bands"]
    ]
    templates = _ACTIVE_DID if outcome.condition else _ACTIVE_MARKS
    did = outcome.condition and phrases.phrase(outcome.condition)
    title = _(templates[facts["slope"] > 0], did=did)
    return _Told(title, sentence, "impact", bars, lead=-1)


def _range(band: dict[str, float]) -> str:
    return "–".join(map(str, dict.fromkeys([band["from"], band["to"]])))


def _drop_off(cohort: Cohort, finding: Finding) -> _Told:
    found = finding.facts["drop_off"]
    sentence = formats.sentences(
        leaving.stopped_sentence(cohort, found),
        leaving.fared_sentence(cohort, found),
    )
    rows = found.fared.filter(pl.col("students") > 0).select("who", "students").rows()
    bars = [(word(who), count, str(count)) for who, count in rows]
    title = ngettext(
        "{count} student stopped coming",
        "{count} students stopped coming",
        int(found.stopped.sum()),
    )
    return _Told(title, sentence, "drop-off", bars, lead=1)


def _core_group(_cohort: Cohort, finding: Finding) -> _Told:
    group, run = finding.facts["group"], finding.facts["run"]
    title = _(
        "The same students keep doing {first} … {last}",
        first=formats.name(run.items[0].shown),
        last=formats.name(run.items[-1].shown),
    )
    start = _(
        "They are a core group out of the {count} who did {name}.",
        count=group.sizes[group.items.index(run.items[0])],
        name=formats.name(run.items[0].shown),
    )
    bars = [
        (_("did every one"), run.core, str(run.core)),
        (_("by chance"), run.expected, formats.number(run.expected)),
    ]
    return _Told(
        title, formats.sentences(series.run_sentence(run), start), series.series_key(group), bars
    )


def _rule(_cohort: Cohort, finding: Finding) -> _Told:
    *left, right = finding.items
    row: dict[str, Any] = finding.facts | {"borderline": False}
    names = formats.names([item.shown for item in left])
    also = row["companions"] and _(
        "Much the same students also used {names}.",
        names=formats.names([item.shown for item in row["companions"]], 4),
    )
    if not right.activity:
        equals = None
    elif row["beyond_activity"]:
        equals = _("This also holds among equally active students.")
    else:
        equals = _("It may only reflect that active students use more of everything.")
    same_day = row["same_day"] and _("Most first opened them on one day.")
    said = together.rule_sentence(row, phrases.together(left), phrases.phrase(right))
    without = (row["consequent_count"] - row["count"]) / (row["n"] - row["antecedent_count"])
    shares = (", ".join(item.shown for item in left), row["confidence"]), (_("the others"), without)
    if right.negated:
        title = _(
            "Students use {left} or {right}, seldom both",
            left=names,
            right=formats.name(right.name),
        )
    else:
        title = _("{left} goes together with {right}", left=names, right=formats.name(right.shown))
    bars = [(name, share, formats.percent(share)) for name, share in shares]
    return _Told(title, formats.sentences(said, equals, same_day, also), "finding-rules", bars)


_TELLERS: dict[str, Callable[[Cohort, Finding], _Told]] = {
    "impact": _impact,
    "activity_level": _activity_level,
    "drop_off": _drop_off,
    "core_group": _core_group,
    "group": _group,
    "rule": _rule,
}


def rule_evidence(findings: list[Finding]) -> list[Exhibit]:
    """The counts and measures of the rules among the findings."""
    rows = [
        {
            "antecedent": phrases.together(finding.items[:-1]),
            "consequent": phrases.phrase(finding.items[-1]),
            **{key: finding.facts[key] for key in _EVIDENCE},
        }
        for finding in findings
        if finding.kind == "rule"
    ]
    if not rows:
        return []
    sentence = _("These rules are more than chance, even allowing for all that were searched.")
    return [
        Exhibit("finding-rules", _("Rules among the findings"), sentence, Table(pl.DataFrame(rows)))
    ]
