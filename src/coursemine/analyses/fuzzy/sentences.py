"""Fuzzy rules, their labels and the decision in words and charts."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import named
from coursemine.analyses.fuzzy.columns import Label, Variable, labels_of
from coursemine.analyses.fuzzy.rules import FuzzyRules, label_rows
from coursemine.analyses.fuzzy.students import Students
from coursemine.language import _, later, ngettext
from coursemine.mining.fuzzy import Partition, of_confidence
from coursemine.mining.measures import COUNTS
from coursemine.render import formats
from coursemine.render.charts.dots import MOST_LINES, entropy_curves, membership_curves
from coursemine.render.document import Exhibit, Style, Table

_USUAL = {"low": later("low"), "medium": later("medium"), "high": later("high")}
_LEFT_OUT = {
    "constant": later("Left out, being constant among these students: {names}."),
    "values": later("Left out for having more values than {setting.max_values} allows: {names}."),
    "few": later("Left out, as they would tell of only a few students: {names}."),
    "part": later(
        "Left out, as a mark and its parts, total or letter go together anyway: {names}."
    ),
}
_SIDES = ("antecedent", "consequent")
_MOST_CURVES = 4


def label_word(label: Label) -> str:
    is_usual = label.variable.partition and label.word in _USUAL
    return _(_USUAL[label.word]) if is_usual else label.word


def with_range(label: Label) -> str:
    """A number's label with the values for which it holds fully, such as "high (from 15)"."""
    if not (partition := label.variable.partition):
        return label.word
    start, end = partition.cores[label.place]
    template = _("{label} (around {start})") if start == end else _("{label} ({start} to {end})")
    if label.place in (0, len(partition.cores) - 1):
        template = _("{label} (from {start})") if label.place else _("{label} (up to {end})")
    return template.format(label=label_word(label), start=_exact(start), end=_exact(end))


def phrase(label: Label) -> str:
    """The label in words that complete "students who …"."""
    name = formats.name(label.variable.name)
    if label.variable.partition and label.word in _USUAL:
        return _("are {label} in {name}", label=with_range(label), name=name)
    if label.variable.partition:
        return _("have {name} = {value}", name=name, value=with_range(label))
    item = label.variable.items[label.place]
    if item.verb == "has":
        return _("have {name}", name=formats.name(item.name))
    return phrases.phrase(item)


def readable(label: Label) -> str:
    """The label for a table: `Course=C2` as it stands, others with their range or in words."""
    if label.variable.partition:
        return f"{label.variable.name}: {with_range(label)}"
    return phrase(label) if label.variable.column.is_yes_or_no else label.text


def target_name(students: Students) -> str:
    """The target's name. A yes or no goes by what it is about: Exam, not passed:Exam."""
    column = students.target.column
    return formats.name(column.graded.label if column.graded else column.name)


def together(labels: Sequence[Label]) -> str:
    return formats.listed([phrase(label) for label in labels], len(labels))


def remarks(students: Students) -> list[str]:
    name = formats.name(students.target.name)
    notes = [
        _(_LEFT_OUT[reason], names=formats.names(names, 8))
        for reason, names in students.left_out.items()
    ]
    if students.named:
        notes.append(
            _(
                "No column is called {name}, so it was taken to be the 0/1 columns {columns}.\n"
                "If that is wrong, give {setting.sets}.",
                name=name,
                columns=students.named,
            )
        )
    if students.without_target:
        notes.append(
            ngettext(
                "Not counted: {count} student without a value for {name}.",
                "Not counted: {count} students without a value for {name}.",
                students.without_target,
                name=name,
            )
        )
    return notes


def label_exhibits(students: Students, variables: Sequence[Variable]) -> list[Exhibit]:
    """A chart of the labels of each of these columns that holds numbers."""
    rows = label_rows(students)
    return [
        _curves(variable, variable.partition, rows.filter(column=variable.name), number)
        for number, variable in enumerate(variables, 1)
        if variable.partition
    ]


def label_table(rows: pl.DataFrame) -> Table:
    columns = {
        "column": (_("Column"), "text"),
        "label": (_("Label"), "text"),
        "membership": (_("Membership (1/d)"), "number"),
    }
    ends = {"full_from": (_("Fully from"), _exact), "full_to": (_("Fully up to"), _exact)}
    return Table(rows, columns | ends)


def _exact(value: float) -> str:
    digits = next((digits for digits in range(9) if round(value, digits) == value), 9)
    return formats.number(value, digits)


def _curves(variable: Variable, partition: Partition, rows: pl.DataFrame, number: int) -> Exhibit:
    name, words = variable.name, [label_word(label) for label in labels_of([variable])]
    start, end = partition.cores[0][1], partition.cores[-1][0]
    knots = np.unique(
        [*np.ravel(partition.cores), start - (end - start) / 4, end + (end - start) / 4]
    )
    knots = np.unique(np.maximum(knots, 0)) if start >= 0 else knots
    corners = pl.concat(
        pl.DataFrame({"name": word, "x": knots, "y": heights})
        for word, heights in zip(words, partition.memberships(knots), strict=True)
    )
    sentence = _(
        "{name} is fully “{first}” up to {start} and fully “{last}” from {end}. In between, a "
        "student counts partly for each of two neighbouring labels.",
        name=formats.name(name),
        first=words[0],
        last=words[-1],
        start=_exact(start),
        end=_exact(end),
    )
    table = label_table(
        rows.select("full_from", "full_to").insert_column(0, pl.Series("label", words))
    )
    title = _("The labels of {name}", name=formats.name(name))
    return Exhibit(f"labels-{number}", title, sentence, table, membership_curves(corners, name))


def written(found: FuzzyRules) -> pl.DataFrame:
    """The rules with the names of their items, and a sentence for each."""
    said = [_sentence(found, row) for row in found.rows.iter_rows(named=True)]
    return _named(found, attrgetter("text")).with_columns(sentence=pl.Series(said, dtype=pl.String))


def notes(found: FuzzyRules) -> list[str]:
    no_lift = found.rows.height and found.rows["verdict"].is_null().all()
    why = _(
        "Lift, p-value and verdict are left empty: under this t-norm even unrelated columns would "
        "seem linked. The product t-norm gives them."
    )
    undecided = [_no_decision(found)] if found.decision is None else []
    return [*remarks(found.students), _thresholds(found), *undecided, *([why] if no_lift else [])]


def fuzzy_exhibits(found: FuzzyRules) -> list[Exhibit]:
    title = _("Rules for {name}", name=target_name(found.students))
    if found.rows.is_empty():
        return [Exhibit("fuzzy-rules", title, _no_decision(found))]
    shown = [*_SIDES, "count", "antecedent_count", "confidence", "lift"]
    rows = _named(found, readable).select(
        *shown, "score" if found.search.scores else "beyond_chance"
    )
    columns: dict[str, tuple[str, Style]] = {
        "antecedent": (_("If"), "text"),
        "consequent": (_("Then"), "text"),
        "score": (_("Score"), "number"),
        "beyond_chance": (_("More than chance"), formats.yes_or_no),
    }
    table = Table(rows, columns)
    sentence = _decision(found)
    terms = ["decision", "confidence", "lift", *["graded"] * rows["count"].dtype.is_float()]
    return [Exhibit("fuzzy-rules", title, sentence, table, terms=terms)]


def entropy_exhibits(found: FuzzyRules, most: int | None = None) -> list[Exhibit]:
    rows = _named(found, readable).select(
        rule=_rule_text(), confidence="confidence", entropy="entropy"
    )
    if rows.is_empty():
        return []
    rows, orders = rows.slice(0, most), found.search.orders
    sentence = _(
        "The lower a rule's entropy, the more certain it is. Above a confidence of 50%, every α "
        "puts the rules in the order of their confidence."
    )
    columns: dict[str, tuple[str, Style]] = {"rule": (_("Rule"), "text")}
    columns |= {text: (f"α = {text}", lambda bits: formats.number(bits, 4)) for text in orders}
    alphas = np.linspace(min(0.05, *orders.values()), max(1.5, *orders.values()), 30)
    drawn = rows.head(MOST_LINES)
    curves = pl.concat(
        drawn.select(name="rule", x=alpha, y=of_confidence(drawn["confidence"], alpha).round(4))
        for alpha in alphas.tolist()
    )
    table = Table(rows.unnest("entropy"), columns)
    title = _("How sure each rule is: its entropy")
    return [Exhibit("entropy", title, sentence, table, entropy_curves(curves), ["entropy"])]


def curve_exhibits(found: FuzzyRules, most: int = _MOST_CURVES) -> list[Exhibit]:
    """The labels of the target, and of the numbers in the first rules."""
    return label_exhibits(found.students, _numbers(found)[:most])


def _numbers(found: FuzzyRules) -> list[Variable]:
    places = found.rows["antecedent"].explode().drop_nulls()
    used = [found.students.target, *(found.labels[place].variable for place in places)]
    return [variable for variable in dict.fromkeys(used) if variable.partition]


def step_exhibits(found: FuzzyRules, levels: pl.DataFrame) -> list[Exhibit]:
    """The memberships and each level, as the paper shows them."""
    sentence = _(
        "A value of a column with d values has membership 1/d. An itemset scores its count times "
        "its largest membership."
    )
    table = label_table(label_rows(found.students).drop("item"))
    exhibits = [Exhibit("memberships", _("Memberships"), sentence, table)]
    by_level = levels.partition_by("level", as_dict=True)
    return exhibits + [_level(found, level, rows) for (level,), rows in by_level.items()]


def _level(found: FuzzyRules, level: int, rows: pl.DataFrame) -> Exhibit:
    values = {"kept": formats.number(rows["kept"].sum()), "all": formats.number(rows.height)}
    if found.search.scores:
        score = f"{found.thresholds.min_score(level):g}"
        sentence = _("Kept at a score of {score} or more: {kept} of {all}.", score=score, **values)
    else:
        least = found.search.min_count
        sentence = _("Kept at a count of {count} or more: {kept} of {all}.", count=least, **values)
    columns: dict[str, tuple[str, Style]] = {
        "items": (_("Itemset"), "text"),
        "count": (_("Students"), formats.count),
        "membership": (_("Membership"), "number"),
        "score": (_("Score"), "number"),
        "kept": (_("Kept"), formats.yes_or_no),
    }
    table = Table(rows.drop("level").sort("kept", descending=True, maintain_order=True), columns)
    return Exhibit(f"level-{level}", f"L{level}", sentence, table)


def _named(found: FuzzyRules, write: Callable[[Label], str]) -> pl.DataFrame:
    return found.rows.with_columns(named(pl.col(_SIDES), list(map(write, found.labels))))


def _rule_text() -> pl.Expr:
    return pl.format("{} → {}", *(pl.col(side).list.join(", ") for side in _SIDES))


def _labels(found: FuzzyRules, places: Sequence[int]) -> list[Label]:
    return [found.labels[place] for place in places]


def _sentence(found: FuzzyRules, row: Mapping[str, Any]) -> str:
    left, right = (together(_labels(found, row[side])) for side in _SIDES)
    counts = phrases.rule_counts(left, right, *(row[name] for name in COUNTS))
    return formats.sentences(counts, not row["beyond_chance"] and _("This may be chance."))


def _decision(found: FuzzyRules) -> str:
    if found.decision is None:
        return _no_decision(found)
    rule = _sentence(found, found.rows.row(found.decision, named=True))
    return _("The surest rule: {rule}", rule=rule)


def _no_decision(found: FuzzyRules) -> str:
    if found.rows.is_empty():
        return _(
            "No rule reaches the thresholds.\n{setting.explain} shows where the itemsets drop out."
        )
    if found.search.scores:
        return _("No rule holds for more than half of its students.")
    return _("No rule is more than chance and holds for more than half of its students.")


def _thresholds(found: FuzzyRules) -> str:
    search = found.search
    if search.scores:
        scores = ", ".join(
            f"{found.thresholds.min_score(k + 1):g}" for k in range(search.max_length or 0)
        )
        return _("The levels keep itemsets that score at least {scores}.", scores=scores)
    thresholds = ngettext(
        "Thresholds: a rule holds for at least {count} student and has at most {length} items. It "
        "is more than chance if a search of unrelated data finds its like in at most {risk} of "
        "tries.",
        "Thresholds: a rule holds for at least {count} students and has at most {length} items. It "
        "is more than chance if a search of unrelated data finds its like in at most {risk} of "
        "tries.",
        search.min_count or 1,
        length=search.max_length,
        risk=formats.percent(defaults.FUZZY_CHANCE),
    )
    chosen = _(
        "Rules listed: {count} of {all}.\nTo list every one, give {setting.prune}.",
        count=found.rows.height,
        all=formats.number(found.found),
    )
    return formats.sentences(thresholds, found.rows.height < found.found and chosen)
