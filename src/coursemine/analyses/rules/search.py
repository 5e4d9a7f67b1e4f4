"""Association rules between a course's items. Each counts only students for whom all is known."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from coursemine import defaults, mining
from coursemine.analyses.analysis import named
from coursemine.analyses.rules.verdict import MEASURES, SCHEMA, Counting, judged
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item, category_items, columns_of
from coursemine.cohort.names import sides, split
from coursemine.cohort.parsing import parse_list
from coursemine.cohort.records import Mask
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.mining.constraints import least_count
from coursemine.mining.limits import MAX_WORK
from coursemine.mining.measures import measure_named, with_measures
from coursemine.mining.significance import adjust, search_space

_LEAST_CHANCE = pl.col("p_value").log().round(6)  # the same for both directions of a pair


@dataclass(frozen=True)
class Search:
    antecedents: str | Sequence[str] = ()
    consequents: str | Sequence[str] = ()
    negate: bool = False
    min_count: int | None = None
    min_support: float | None = None
    min_confidence: float = defaults.MIN_CONFIDENCE
    max_length: int | None = defaults.MAX_LENGTH
    max_consequent: int = 1
    top: int | None = None
    by: str = "cosine"
    prune: bool = True
    measures: Sequence[str] = ()
    correction: str | None = None
    max_work: float = MAX_WORK
    max_megabytes: float = defaults.MAX_RULE_MEGABYTES

    def with_defaults(self, cohort: Cohort) -> "Search":
        """The search with its unset options filled in.

        As on the command line, a length of 0 is no limit, and measures may be one text.
        """
        unset = self.min_count is None and self.min_support is None
        measures = self.measures
        return replace(
            self,
            min_count=cohort.min_group if unset else self.min_count,
            max_length=self.max_length or None,
            measures=[*filter(None, split(measures, ","))]
            if isinstance(measures, str)
            else measures,
        )


@dataclass(frozen=True)
class Rules:
    rows: pl.DataFrame  # each side lists places in `items`
    items: list[Item]
    complete: bool = True
    # If nothing passed: the threshold at fault, and the highest value that would give a rule.
    emptied_by: tuple[str, float] | None = None
    withheld: int = 0  # rules that would give the results of a few students away
    common: Sequence[str] = ()  # items that were not searched, as nearly everyone has them


def named_rule(cohort: Cohort, written: str, measures: Sequence[str] = ()) -> Rules:
    left, right = (parse_list(cohort.records, side) for side in sides(written))
    if {item.text for item in left} & {item.text for item in right}:
        raise SettingError(_("The same item is on both sides of the rule."))
    items = left + right
    places = list(range(len(items)))
    row = Counting(cohort.table(items)).rule(places[: len(left)], places[len(left) :])
    rows = with_measures(judged(pl.DataFrame([row], SCHEMA, orient="row")), measures)
    return _guarded(cohort, Rules(rows, items), cohort.min_group)


def search_rules(cohort: Cohort, search: Search, executor: Executor | None = None) -> Rules:
    search = search.with_defaults(cohort)
    space = _Space(cohort, search, executor)
    # One more than will be listed shows whether the list was cut.
    top = search.top or (defaults.MAX_RULES + 1 if search.prune else None)
    rows = space.best(replace(search, top=top))
    complete = search.top is not None or top is None or rows.height < top
    rows = judged(rows if complete else rows.head(defaults.MAX_RULES))
    rows = with_measures(rows, (name for name in search.measures if name not in MEASURES))
    if search.correction:
        adjusted = adjust(rows["p_value"].to_numpy(), search.correction, space.size(search))
        rows = rows.with_columns(p_adjusted=pl.Series(adjusted, nan_to_null=True))
    found = Rules(rows, space.items, complete, None if rows.height else space.emptied_by(search))
    # A `min_count` below the smallest group lowers that limit too.
    found = replace(found, common=[item.shown for item in space.common])
    return _guarded(cohort, found, min(cohort.min_group, search.min_count or cohort.min_group))


def _guarded(cohort: Cohort, rules: Rules, smallest: int) -> Rules:
    results = {place for place, item in enumerate(rules.items) if item.is_result}
    if not results:
        return rules
    counting = Counting(cohort.table(rules.items))
    written = rules.rows.select("antecedent", "consequent").iter_rows()
    few = [counting.tells_of_few(left, right, results, smallest) for left, right in written]
    shown = rules.rows.filter(~pl.Series(few, dtype=pl.Boolean))
    return replace(rules, rows=shown, withheld=sum(few))


def usual_items(cohort: Cohort) -> list[Item]:
    """The activities. In a table of students, which has no times, its categories too."""
    records = cohort.records
    columns = [] if records.has_times else columns_of(records)
    return cohort.activities + [item for name in columns for item in category_items(records, name)]


class _Space:
    """The items allowed on each side, and who has them."""

    def __init__(self, cohort: Cohort, search: Search, executor: Executor | None) -> None:
        self.executor = executor
        usual = chosen_items(cohort, (), search.negate)
        is_open = search.prune and not (search.antecedents and search.consequents)
        self.common = nearly_everyones(cohort, usual) if is_open else []
        left, right = (
            chosen_items(cohort, texts, search.negate)
            if texts
            else [item for item in usual if item not in self.common]
            for texts in (search.antecedents, search.consequents)
        )
        self.items = list({item.text: item for item in left + right}.values())
        if not (left and right) or len(self.items) < 2:
            raise SettingError(
                _(
                    "Rules need at least two items.\n"
                    "Choose them with {setting.antecedents} and {setting.consequents}."
                )
            )
        place = {item.text: index for index, item in enumerate(self.items)}
        self.left, self.right = ([place[item.text] for item in side] for side in (left, right))
        self.values = cohort.table(self.items)
        self.known: Mask = ~np.isnan(self.values)
        self.partly_known = np.flatnonzero(~self.known.all(axis=1)).tolist()
        self.exclusive = exclusive_groups(self.items)

    @cached_property
    def _counting(self) -> Counting:
        return Counting(self.values)

    def size(self, search: Search) -> int:
        return search_space(
            len(self.left),
            len(self.right),
            shared=len(set(self.left) & set(self.right)),
            max_length=search.max_length,
            max_consequent=search.max_consequent,
        )

    def best(self, search: Search) -> pl.DataFrame:
        # Right sides known for the same students share one search, among just those students.
        alike = defaultdict(list)
        for index in self.right:
            alike[self.known[index].tobytes()].append(index)
        found = pl.concat(self._search(right, search) for right in alike.values())
        return _ranked(found, search)

    def emptied_by(self, search: Search) -> tuple[str, float] | None:
        loosened = replace(search, top=1, prune=False, min_confidence=0, by="confidence")
        if (best := self.best(loosened)).height:
            return "min_confidence", best["confidence"][0]
        best = self.best(replace(loosened, min_count=1, min_support=None, by="support"))
        return ("min_count", best["count"][0]) if best.height else None

    def _search(self, right: list[int], search: Search) -> pl.DataFrame:
        students = self.known[right[0]]
        if not students.any():
            return pl.DataFrame(schema=SCHEMA)
        # Where a left side is not known for them all, n and the ranking come from a recount.
        recount = [index for index in self.left if not self.known[index, students].all()]
        fewest = self._fewest_known(students, recount, search.max_length)
        found = mining.rules(
            mining.Transactions.from_array((self.values[:, students] == 1).T),
            antecedents=self.left,
            consequents=right,
            exclusive=self.exclusive,
            min_count=least_count(fewest, search.min_count, search.min_support),
            min_confidence=search.min_confidence,
            max_length=search.max_length,
            max_consequent=search.max_consequent,
            min_improvement=0 if search.prune else None,
            top=None if recount else search.top,
            by=search.by,
            measures=[],
            explain=False,
            max_work=search.max_work,
            max_megabytes=search.max_megabytes,
            executor=self.executor,
        )
        found = found.with_columns(unknown_count=0).select(*SCHEMA).cast(SCHEMA)
        if not (recount or right[0] in self.partly_known):
            return found
        # The other rules already have their counts, so only the best of them can be listed.
        unsure = pl.col("antecedent").list.eval(pl.element().is_in(recount)).list.any()
        best = _ranked(_supported(found.filter(~unsure), search), search)
        written = pl.concat(
            rows.select("antecedent", "consequent") for rows in (best, found.filter(unsure))
        )
        rows = [self._counting.rule(*rule) for rule in written.iter_rows()]
        return _supported(pl.DataFrame(rows, SCHEMA, orient="row"), search)

    def _fewest_known(self, students: Mask, left: list[int], max_length: int | None) -> int:
        """A lower bound on any rule's n, so that a support taken as a share of it loses no rule."""
        missing = ~self.known[left][:, students]
        worst = np.sort(missing.sum(axis=1))[::-1][: max_length - 1 if max_length else None]
        return int(students.sum() - min(worst.sum(), missing.any(axis=0).sum()))


def best_first(by: str) -> pl.Expr:
    """What to sort on. For a p-value, lower is better."""
    return pl.col(by) * -(measure_named(by).ranks or 1)


def _ranked(found: pl.DataFrame, search: Search) -> pl.DataFrame:
    length = pl.col("antecedent").list.len() + pl.col("consequent").list.len()
    order = best_first(search.by), -pl.col("count"), length
    ranked = with_measures(found, [search.by]).sort(order, nulls_last=True, maintain_order=True)
    return ranked.head(search.top) if search.top else ranked


def _supported(found: pl.DataFrame, search: Search) -> pl.DataFrame:
    least = {n: least_count(n, search.min_count, search.min_support) for n in found["n"].unique()}
    return found.filter(pl.col("count") >= pl.col("n").replace(least))


def chosen_items(cohort: Cohort, texts: Sequence[str], negate: bool) -> list[Item]:
    if texts:
        items = parse_list(cohort.records, texts)
    else:
        # What defines the population holds for all of it, so it says nothing.
        given = {condition.text.removeprefix("!") for condition in cohort.conditions}
        items = [item for item in usual_items(cohort) if item.text not in given]
    opposites = [~item for item in items] if negate else []
    return list({item.text: item for item in items + opposites}.values())


def nearly_everyones(cohort: Cohort, items: Sequence[Item], leaving: int = 2) -> list[Item]:
    """The items that are so common that no rule with them can pass on lift.

    None if that would leave fewer than `leaving` others.
    """
    values = cohort.table(items)
    having, known = (values == 1).sum(axis=1), (~np.isnan(values)).sum(axis=1)
    common = (having > 0) & (having * float(defaults.LIFT_PASSES) >= known)
    return list(compress(items, common)) if (~common & (having > 0)).sum() >= leaving else []


def exclusive_groups(items: Sequence[Item]) -> list[list[int]]:
    return sharing_a_topic([item.topics for item in items])


def sharing_a_topic(topics: Sequence[frozenset[str]]) -> list[list[int]]:
    """Groups of places, of which no rule holds two."""
    places = defaultdict(list)
    for place, own in enumerate(topics):
        for topic in own:
            places[topic].append(place)
    return sorted(group for group in places.values() if len(group) > 1)


def with_names(rows: pl.DataFrame, items: list[Item], *columns: str) -> pl.DataFrame:
    """The rows with their lists of places in `items` turned into lists of names."""
    return rows.with_columns(named(pl.col(*columns), [item.shown for item in items]))


def closest_pairs(cohort: Cohort) -> Rules:
    """The rules X → Y that hold for half of X or more, those least likely to be chance first.

    By correlation alone, pairs that everybody or only a handful used would lead.
    """
    items = usual_items(cohort)
    values = cohort.table(items)
    # Single precision counts exactly up to 16 million.
    has, known = (values == 1).astype(np.float32), (~np.isnan(values)).astype(np.float32)
    both, with_left = has @ has.T, has @ known.T
    wanted = (both >= cohort.min_group) & (2 * both >= with_left) & ~np.eye(len(items), dtype=bool)
    for group in exclusive_groups(items):
        wanted[np.ix_(group, group)] = False
    left, right = np.nonzero(wanted)
    counts = {
        "antecedent": left,
        "consequent": right,
        "n": (known @ known.T)[left, right],
        "antecedent_count": with_left[left, right],
        "consequent_count": with_left[right, left],
        "count": both[left, right],
        "unknown_count": has.sum(axis=1)[left] - with_left[left, right],
    }
    ranked = with_measures(pl.DataFrame(counts).cast(pl.Int64), ["correlation"]).sort(
        "correlation", "count", descending=True, nulls_last=True, maintain_order=True
    )
    sides = (pl.concat_list(side) for side in ("antecedent", "consequent"))
    rows = judged(ranked.head(defaults.MAX_PAIRS).with_columns(sides))
    rows = rows.sort(
        ~pl.col("keep"),
        _LEAST_CHANCE,
        -pl.col("correlation").round(9),
        -pl.col("confidence"),
        nulls_last=True,
        maintain_order=True,
    )
    return Rules(rows, items, complete=ranked.height <= defaults.MAX_PAIRS)
