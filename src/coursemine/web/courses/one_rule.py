"""One rule in full: its four counts, and why cosine and lift may disagree about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from coursemine.analyses.rules.sentences import verdict_label
from coursemine.api.choices import Choice
from coursemine.language import _
from coursemine.render import formats
from coursemine.render.document import Table


@dataclass(frozen=True)
class RuleInFull:
    row: Mapping[str, Any]  # of a result of rules
    in_words: Callable[[str], Choice]

    @property
    def title(self) -> str:
        sides = (
            ", ".join(item.name if item.is_activity else item.words for item in side)
            for side in self._sides
        )
        return " → ".join(sides)

    @property
    def verdict(self) -> str:
        return verdict_label(self.row)

    @property
    def measures(self) -> list[tuple[str, str]]:
        writers = {
            "confidence": (_("Confidence"), formats.percent),
            "cosine": (_("Cosine"), lambda value: formats.number(value, 2)),
            "lift": (_("Lift"), lambda value: formats.number(value, 2)),
        }
        return [
            (name, formats.MISSING if self.row[key] is None else write(self.row[key]))
            for key, (name, write) in writers.items()
        ]

    @property
    def counts(self) -> Table:
        n, x, y, both = self._counts
        left, right = (
            _("Who {did}", did=formats.listed([item.words for item in side], len(side)))
            for side in self._sides
        )
        rows = [
            (left, both, x - both, x),
            (_("The others"), y - both, n - x - y + both, n - x),
            (_("All"), y, n - y, n),
        ]
        headings = {
            "who": (_("Students"), "text"),
            "with": (right, "count"),
            "without": (_("The others"), "count"),
            "all": (_("All"), "count"),
        }
        return Table(pl.DataFrame(rows, list(headings), orient="row"), headings)

    @property
    def disagreement(self) -> str | None:
        n, x, y, both = self._counts
        if self.row["verdict"] == "cosine_only":
            return _(
                "Cosine passes and lift does not. The two groups overlap mostly because they are "
                "large: chance alone would put about {expected} students in both, and there are "
                "{count}.",
                expected=formats.number(x * y / n),
                count=both,
            )
        if self.row["verdict"] == "lift_only":
            return _(
                "Lift passes and cosine does not. Only {count} of the {either} students in either "
                "group are in both. Lift also counts the {neither} who are in neither, and cosine "
                "ignores them.",
                count=both,
                either=x + y - both,
                neither=n - x - y + both,
            )
        return None

    @property
    def _sides(self) -> list[list[Choice]]:
        return [list(map(self.in_words, self.row[side])) for side in ("antecedent", "consequent")]

    @property
    def _counts(self) -> list[int]:
        return [self.row[key] for key in ("n", "antecedent_count", "consequent_count", "count")]
