"""Rules and itemsets of a file of baskets, as results like those of a course."""

import gzip
import re
import zlib
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import polars as pl

from coursemine import defaults, meter, mining
from coursemine.analyses.analysis import Population
from coursemine.analyses.rules import as_one_rule
from coursemine.analyses.rules.search import best_first
from coursemine.analyses.rules.sentences import basket_rule_exhibits, basket_sentences
from coursemine.analyses.rules.verdict import judged
from coursemine.api.result import Result
from coursemine.atomic import replacing
from coursemine.cohort.names import sides, split, unquote
from coursemine.language import _, ngettext
from coursemine.mining.measures import with_measures

_NUMBER_LINES = re.compile(rb"(\xef\xbb\xbf)?[\d\s]*\d +\d[\d\s]*")


def lists_numbers(path: Path) -> bool:
    """Whether a file starts as the usual basket files do: lines of numbers between spaces."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                start = packed.read(4096)
    except (OSError, EOFError, zlib.error):
        return False  # The readers of courses will say what is wrong with it.
    return _NUMBER_LINES.fullmatch(start) is not None


class Baskets:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.baskets = mining.Transactions.from_file(path, encoding=encoding)
        n = len(self.baskets)
        self.population = Population(n, ngettext("{count} basket", "{count} baskets", n))

    def analyse(self, name: str, /, **settings: Any) -> Result:
        with meter.step(_("Working it out…")):
            return self.rules(**settings) if name == "rules" else self.itemsets(**settings)

    def write(self, name: str, path: Path, /, **settings: Any) -> int:
        """Write the result in batches, so that it may be larger than the memory."""
        with meter.step(_("Working it out…")), replacing(path) as draft:
            if name == "rules":
                return mining.write_rules(self.baskets, draft, **_for_rules(settings))
            return mining.write_itemsets(self.baskets, draft, **_for_itemsets(settings))

    def rules(
        self,
        rule: str | None = None,
        exactly: bool = False,
        executor: Executor | None = None,
        **settings: Any,
    ) -> Result:
        if exactly:
            rule = as_one_rule(*(settings.get(side, ()) for side in ("antecedents", "consequents")))
        if rule:
            rows = mining.rule(self.baskets, *(_items([side]) for side in sides(rule)))
        else:
            rows = mining.rules(self.baskets, executor=executor, **_for_rules(settings))
            if not settings.get("top"):
                rows = _best_first(rows, settings.get("by", "cosine"))
        rows = with_measures(judged(rows), settings.get("measures", ()))
        rows = rows.with_columns(sentence=basket_sentences())
        shown = [*settings.get("measures", ())]
        settings = {"rule": rule} if rule else settings
        return Result(
            rows, self.population, settings, show=lambda: basket_rule_exhibits(rows, shown)
        )

    def itemsets(self, *, executor: Executor | None = None, **settings: Any) -> Result:
        rows = mining.itemsets(self.baskets, executor=executor, **_for_itemsets(settings))
        return Result(
            rows.sort("count", descending=True, maintain_order=True), self.population, settings
        )


def _best_first(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    ranked = rows if by in rows else with_measures(rows, [by])
    return ranked.sort(best_first(by), nulls_last=True, maintain_order=True)


def _for_rules(settings: dict[str, Any]) -> dict[str, Any]:
    options = {"min_confidence": defaults.MIN_CONFIDENCE} | settings
    options["max_length"] = options.get("max_length") or None
    options |= {side: _items(settings.get(side)) for side in ("antecedents", "consequents")}
    options["min_improvement"] = 0 if options.pop("prune", True) else None
    return options | {"measures": options.get("measures") or None}


def _for_itemsets(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {
        "items": _items(settings.get("items")),
        "max_length": settings.get("max_length") or None,
    }


def _items(texts: list[str] | None) -> list[str] | None:
    return [unquote(part) for text in texts or () for part in split(text, ",") if part] or None
