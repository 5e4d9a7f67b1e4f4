"""Rules in words, and charts of many rules."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.rules.search import Rules, with_names
from coursemine.cohort.items import Item
from coursemine.language import _, ngettext
from coursemine.mining.measures import COUNTS, with_measures
from coursemine.render import formats
from coursemine.render.charts.bars import heat_map
from coursemine.render.charts.dots import cosine_and_lift
from coursemine.render.charts.networks import ring
from coursemine.render.document import Exhibit, Table
from coursemine.render.words import word

_SHOWN = ("antecedent", "consequent", "count", "antecedent_count", "confidence", "cosine", "lift")
_SAID = (
    *("antecedent", "consequent", "n", "antecedent_count", "consequent_count", "count"),
    *("unknown_count", "verdict", "keep", "borderline", "p_value"),
)
_MATRIX_SIDE = 20
_MOST_LINKS = 20
# Merceron and Yacef (2008), Table 1: of 100 students with either, those with both, X and Y.
_TYPICAL = [
    *((100, 100, 100), (90, 100, 90), (90, 95, 95)),
    *((75, 100, 75), (75, 87.5, 87.5), (50, 75, 75)),
]


def written(rules: Rules) -> pl.DataFrame:
    """The rules with the names of their items, and a sentence for each."""
    side = _sides(rules.items, phrases.together)
    said = [
        rule_sentence(row, side(row["antecedent"]), side(row["consequent"]))
        for row in rules.rows.select(_SAID).iter_rows(named=True)
    ]
    named = with_names(rules.rows, rules.items, "antecedent", "consequent")
    return named.with_columns(sentence=pl.Series(said, dtype=pl.String))


def rule_sentence(row: Mapping[str, Any], left: str, right: str) -> str:
    unknown = row["unknown_count"] and _(
        "Not counted: {count} without a mark or value for this.", count=row["unknown_count"]
    )
    if not row["antecedent_count"]:
        return formats.sentences(_("There are no students who {left}.", left=left), unknown)
    counts = phrases.rule_counts(left, right, *(row[name] for name in COUNTS))
    borderline = _("The verdict is borderline.") if row["borderline"] else None
    return formats.sentences(counts, unknown, _advice(row), borderline)


def verdict_label(row: Mapping[str, Any]) -> str:
    """What the verdict means to a teacher."""
    is_thin = row["verdict"] == "lift_only" and not row["keep"]
    return _("Too few to say") if is_thin else word(row["verdict"])


def rule_exhibits(rules: Rules, measures: Sequence[str] = ()) -> list[Exhibit]:
    """The list, with its first rule in words."""
    if rules.rows.is_empty():
        return [Exhibit("rules", _("Rules"), why_empty(rules))]
    first = written(Rules(rules.rows.head(1), rules.items))["sentence"][0]
    labels = pl.Series(list(map(verdict_label, rules.rows.select("verdict", "keep").to_dicts())))
    shown = _in_words(rules).with_columns(verdict=labels).select(rule_columns(rules.rows, measures))
    terms = ["verdict", "confidence", "cosine", "lift"]
    return [Exhibit("rules", _("Rules"), first, Table(shown), terms=terms)]


def rule_columns(rows: pl.DataFrame, measures: Sequence[str]) -> list[str]:
    wanted = dict.fromkeys([*_SHOWN, *measures, "p_adjusted", "verdict"])
    return [name for name in wanted if name in rows]


def survey_exhibits(rules: Rules) -> list[Exhibit]:
    """Three views of a long list: by its two measures, as a matrix, and as a network."""
    if rules.rows.height < 2:
        return []
    side = _sides(rules.items, lambda items: ", ".join(item.shown for item in items))
    rows = _with_sides(rules.rows, side)
    kept = rows.filter(verdict="both")
    return [
        _verdicts(rows, rules.complete),
        _matrix(rows),
        *([_network(kept)] if kept.height > 1 else []),
    ]


def typical_values() -> Exhibit:
    rows = pl.DataFrame(
        _TYPICAL,
        dict.fromkeys(["count", "antecedent_count", "consequent_count"], float),
        orient="row",
    )
    alone = with_measures(rows.with_columns(n=100), ["cosine", "lift"]).drop("n")
    doubled = with_measures(rows.with_columns(n=200), ["lift"])["lift"]
    sentence = _(
        "Picture 100 students who used X, Y or both. Cosine stays the same when 100 more used "
        "neither, while lift doubles. The values are those of Merceron and Yacef (2008)."
    )
    columns = {
        "count": (_("Used both"), "{:g}".format),
        "antecedent_count": (_("Used X"), "{:g}".format),
        "consequent_count": (_("Used Y"), "{:g}".format),
        "doubled": (_("Lift with 100 more"), lambda lift: formats.number(lift, 2)),
    }
    table = Table(alone.with_columns(doubled=doubled), columns)
    return Exhibit(
        "typical-values", _("Typical values of cosine and lift"), sentence, table, folded=True
    )


def remarks(rules: Rules) -> list[str]:
    if rules.rows.is_empty():
        return [why_empty(rules)]
    cut = _(
        "Only the best {count} rules are listed.\n"
        "Raise the thresholds, or ask for more with {setting.top}.",
        count=formats.number(rules.rows.height),
    )
    common = rules.common and _(
        "Left out, as nearly every student has them: {names}.\nTo search them too, give "
        "{setting.prune}.",
        names=formats.names(rules.common),
    )
    said = None if rules.complete else cut, rules.withheld and _withheld(rules), common
    return [remark for remark in said if isinstance(remark, str)]


def _withheld(rules: Rules) -> str:
    return ngettext(
        "{count} rule is withheld, because its counts would give away a few students' results.",
        "{count} rules are withheld, because their counts would give away a few students' results.",
        rules.withheld,
    )


def why_empty(rules: Rules) -> str:
    if rules.withheld:
        return _withheld(rules)
    if not rules.emptied_by:
        return _("No student has two of these items, so there is no rule at any threshold.")
    threshold, best = rules.emptied_by
    if threshold == "min_count":
        return _(
            "No rule has enough students for the minimum count or support.\n"
            "The largest has {count}, so {setting.min_count:{count}} would give one.",
            count=best,
        )
    return _(
        "No rule reaches the minimum confidence.\n"
        "The surest holds for {share}, so {setting.min_confidence:{value}} would give one.",
        share=formats.percent(best),
        value=int(best * 100) / 100,
    )


def _advice(row: Mapping[str, Any]) -> str | None:
    if row["verdict"] == "cosine_only":
        return _("That is no more common among these students than in the whole population.")
    if row["verdict"] == "lift_only" and not row["keep"]:
        if row["p_value"] < defaults.SIGNIFICANCE:
            return _("They are too few to build on.")
        return _("They are too few to say that this is more than chance.")
    return None


def _sides(items: list[Item], write: Callable[[list[Item]], str]) -> Callable[[list[int]], str]:
    once = cache(lambda places: write([items[place] for place in places]))
    return lambda places: once(tuple(places))


def _with_sides(rows: pl.DataFrame, side: Callable[[list[int]], str]) -> pl.DataFrame:
    return rows.with_columns(
        pl.Series(name, list(map(side, rows[name].to_list())), pl.String)
        for name in ("antecedent", "consequent")
    )


def _in_words(rules: Rules) -> pl.DataFrame:
    return _with_sides(rules.rows, _sides(rules.items, phrases.together))


def _verdicts(rows: pl.DataFrame, complete: bool) -> Exhibit:
    counted = rows.group_by("verdict").agg(rules=pl.len()).sort("verdict")
    sentence = _(
        "Each dot is a rule. Those at the top right pass both measures: {count} of {rules}. "
        "Chance alone lets some through; only the findings allow for that.",
        count=formats.number((rows["verdict"] == "both").sum()),
        rules=formats.number(rows.height),
    )
    sentence = formats.sentences(sentence, not complete and _("Weaker rules are left out."))
    table = Table(counted, {"rules": (_("Rules"), "count")})
    drawn = rows.head(defaults.MAX_RULES)
    return Exhibit("verdicts", _("Cosine against lift"), sentence, table, cosine_and_lift(drawn))


def _matrix(rows: pl.DataFrame) -> Exhibit:
    left, right = (
        rows[side].unique(maintain_order=True).head(_MATRIX_SIDE).sort().to_list()
        for side in ("antecedent", "consequent")
    )
    drawn = rows.filter(pl.col("antecedent").is_in(left), pl.col("consequent").is_in(right))
    sentence = _(
        "Each square is a rule from its row to its column. The darker it is, the more the two are "
        "the same students. An empty square did not reach the thresholds."
    )
    cells = drawn.select(row="antecedent", column="consequent", value="cosine").drop_nulls()
    axis = {"labelAngle": -45, "labelLimit": 130}
    chart = heat_map(cells, left, right, _("Cosine"), axis, top=1)
    return Exhibit(
        "matrix", _("The rules as a matrix"), sentence, Table(drawn.select(_SHOWN)), chart
    )


def _network(kept: pl.DataFrame) -> Exhibit:
    drawn = kept.head(_MOST_LINKS)
    sentence = _(
        "The first {count} rules that pass both measures. An arrow from A to B says that students "
        "with A mostly have B too.",
        count=drawn.height,
    )
    links = drawn.select(pl.col("antecedent").alias("from"), to="consequent", cosine="cosine")
    table = Table(drawn.select(_SHOWN))
    return Exhibit("network", _("The rules as a network"), sentence, table, ring(links))


def basket_sentences() -> pl.Expr:
    left, right = (
        pl.col(side).cast(pl.List(pl.String)).list.join(", ")
        for side in ("antecedent", "consequent")
    )
    shares = pl.col("confidence"), pl.col("consequent_count") / pl.col("n")
    percents = ((share * 100).round(1) for share in shares)
    template = "{} of the {} baskets with {} also have {} ({}%, against {}% of all {})."
    said = pl.format(template, "count", "antecedent_count", left, right, *percents, "n")
    return said.fill_null(pl.format("No basket has {}.", left))


def basket_rule_exhibits(rows: pl.DataFrame, measures: Sequence[str]) -> list[Exhibit]:
    headings = {
        "antecedent": ("If", "text"),
        "consequent": ("Then", "text"),
        "count": ("Baskets", "count"),
    }
    table = Table(rows.select(rule_columns(rows, measures)), headings)
    return [Exhibit("rules", "", rows["sentence"][0] if rows.height else "", table)]
