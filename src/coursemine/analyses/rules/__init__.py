"""What is used together: association rules, judged by cosine and then by lift."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

import polars as pl

from coursemine import defaults
from coursemine.analyses.analysis import (
    Analysis,
    Answer,
    Chosen,
    Part,
)
from coursemine.analyses.findings import findings as all_findings
from coursemine.analyses.rules import sentences
from coursemine.analyses.rules.findings import in_one_visit, rule_evidence, rule_findings
from coursemine.analyses.rules.search import (
    Search,
    closest_pairs,
    named_rule,
    search_rules,
    usual_items,
)
from coursemine.cohort.cohort import Cohort
from coursemine.errors import UnaskedError
from coursemine.language import _, later
from coursemine.parameters import (
    LIMITS,
    MAX_LENGTH,
    MIN_CONFIDENCE,
    MIN_COUNT,
    MIN_SUPPORT,
    NEGATE,
    PRUNE,
    TOP,
    Parameter,
)

_MOST_IN_REPORT = 6


def _answer(
    cohort: Cohort,
    rule: str | None = None,
    exactly: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> Answer:
    search = Search(**settings).with_defaults(cohort)
    if exactly:
        rule = as_one_rule(search.antecedents, search.consequents)
    if rule:
        found = named_rule(cohort, rule, search.measures)
    else:
        found = search_rules(cohort, search, executor)
    return Answer(
        sentences.written(found),
        lambda: sentences.rule_exhibits(found, [search.by, *search.measures]),
        {"rule": rule} if rule else asdict(search),
        notes=sentences.remarks(found),
        complete=found.complete,
        survey=lambda: sentences.survey_exhibits(found),
    )


def as_one_rule(*sides: str | Sequence[str]) -> str:
    if not all(sides):
        raise UnaskedError(
            _(
                "Give at least one item for {setting.antecedents}, "
                "and one for {setting.consequents}."
            )
        )
    return " -> ".join(side if isinstance(side, str) else ", ".join(side) for side in sides)


def _in_report(cohort: Cohort, chosen: Chosen) -> Part:
    if len(usual_items(cohort)) < 2:
        return Part()
    rules, evidence = closest_pairs(cohort), rule_evidence(all_findings(cohort, chosen.outcome))
    if rules.rows.is_empty():
        return Part(evidence, _("No two things are shared by enough students to make a rule."))
    pair = pl.concat_list("antecedent", "consequent").list.sort()
    linked = pl.col("verdict").is_in(["both", "lift_only"]) & pl.col("keep")
    pairs = rules.rows.filter(linked, pair.is_first_distinct())
    sides = pairs.select(pl.col("antecedent", "consequent").list.first()).rows()
    apart = (
        place
        for place, (left, right) in enumerate(sides)
        if not in_one_visit(cohort, rules.items[left], rules.items[right])
    )
    strongest = pairs[list(islice(apart, _MOST_IN_REPORT))]
    if strongest.is_empty():
        return Part(evidence)
    lead = _(
        "A rule says that students who did one thing mostly did another too. These are the most "
        "closely linked pairs, without those that are opened in one visit."
    )
    listed = sentences.rule_exhibits(replace(rules, rows=strongest))
    return Part([*evidence, *listed, sentences.typical_values()], lead)


_PARAMETERS = [
    Parameter(
        "rule",
        label=later("Just this rule"),
        help="Evaluate just this rule, however rare.",
        example="'A, !B -> C'",
    ),
    Parameter("antecedents", "texts", later("If"), "Allowed on the left.", "ITEMS", option="if"),
    Parameter(
        "consequents", "texts", later("Then"), "Allowed on the right.", "ITEMS", option="then"
    ),
    Parameter(
        "exactly",
        "flag",
        later("Judge all that is ticked as one rule, however rare it is"),
        "Evaluate the two sides as one rule.",
    ),
    NEGATE,
    replace(MIN_COUNT, default=defaults.MIN_GROUP),
    MIN_SUPPORT,
    replace(MIN_CONFIDENCE, default=Search.min_confidence),
    replace(
        MAX_LENGTH,
        help="Items in a rule; 0 is no limit, as it is by default for baskets.",
        default=Search.max_length,
        least=0,
        page_most=5,
    ),
    Parameter("max_consequent", "whole", help="Items on the right.", default=Search.max_consequent),
    replace(TOP, page_default=100),
    Parameter(
        "by",
        label=later("Order"),
        help="What is best.",
        example="MEASURE",
        default=Search.by,
        choices={
            "cosine": later("Highest cosine first"),
            "correlation": later("Closest link first"),
            "lift": later("Highest lift first"),
            "confidence": later("Highest confidence first"),
            "support": later("Most students first"),
        },
    ),
    PRUNE,
    Parameter(
        "measures",
        "texts",
        help="More measures, such as jaccard.",
        example="A,B",
        parse=lambda texts: [name.strip() for name in ",".join(texts).split(",") if name.strip()],
    ),
    Parameter(
        "correction",
        help="Add p-values corrected for the whole search.",
        choices=dict.fromkeys(["bonferroni", "holm", "bh"], ""),
    ),
    *LIMITS,
]
ANALYSIS = Analysis(
    later("Rule explorer"),
    later("What goes together?"),
    "explore",
    _answer,
    _PARAMETERS,
    section="together",
    in_report=_in_report,
    findings=rule_findings,
    searches=True,
)
