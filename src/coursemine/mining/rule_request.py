"""The options of a search for rules, checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.constraints import Constraints, least_count, listed, share, whole_or_none
from coursemine.mining.measures import DEFAULT_MEASURES, measure_named
from coursemine.mining.ranking import check_ranking
from coursemine.mining.significance import check_correction, search_space
from coursemine.mining.transactions import Transactions


@dataclass
class RuleRequest:
    min_count: int | None = None
    min_support: float | None = None
    min_confidence: float | None = None
    min_length: int = 2
    max_length: int | None = None
    max_consequent: int | None = 1
    antecedents: Iterable[Any] | None = None
    consequents: Iterable[Any] | None = None
    negate: bool = False
    exclusive: Iterable[Iterable[Any]] = ()
    top: int | None = None
    by: str = "cosine"
    min_improvement: float | None = None
    measures: Iterable[str] | None = None
    correction: str | None = None

    def __post_init__(self) -> None:
        self.min_length = max(whole_or_none("min_length", self.min_length) or 2, 2)
        self.max_length = whole_or_none("max_length", self.max_length)
        self.max_consequent = whole_or_none("max_consequent", self.max_consequent)
        self.top = whole_or_none("top", self.top)
        if self.max_length is not None and self.max_length < self.min_length:
            raise SettingError(
                _(
                    "max_length counts the items on both sides, so it is at least {least}.",
                    least=self.min_length,
                )
            )
        check_ranking(self.by)
        if self.correction is not None:
            check_correction(self.correction)
        self.measures = measure_names(self.measures)

    def columns(self) -> list[str]:
        """The measures asked for, and those that the other options imply."""
        implied = [self.by] * bool(self.top) + ["p_value"] * bool(self.correction)
        return list(dict.fromkeys([*measure_names(self.measures), *implied]))

    def constraints(self, baskets: Transactions) -> Constraints:
        gain = self.min_improvement
        return Constraints(
            "rules",
            least_count(baskets.n, self.min_count, self.min_support),
            left=baskets.flags(self.antecedents),
            right=baskets.flags(self.consequents),
            groups=baskets.groups(self.exclusive),
            min_confidence=share("min_confidence", self.min_confidence or 0),
            min_improvement=None if gain is None else float(share("min_improvement", gain)),
        )

    def tests(self, constraints: Constraints) -> int:
        """The number of rules that the sides and lengths allow, whatever their counts."""
        left, right = constraints.left, constraints.right
        return search_space(
            int(np.count_nonzero(left)),
            int(np.count_nonzero(right)),
            shared=int(np.count_nonzero(left & right)),
            max_length=self.max_length,
            max_consequent=self.max_consequent,
        )


def measure_names(measures: Iterable[str] | None) -> list[str]:
    names = list(DEFAULT_MEASURES) if measures is None else listed(measures)
    for name in names:
        measure_named(name)
    return list(dict.fromkeys(names))
