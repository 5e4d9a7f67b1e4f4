"""What an analysis declares, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from coursemine.analyses import phrases
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.language import later
from coursemine.parameters import Parameter
from coursemine.render.document import Exhibit, about_columns

# The headings of a course's menu, and the sections of its report, each in order.
MENUS = {
    "start": "",
    "students": later("Who keeps up?"),
    "use": later("What do they use?"),
    "results": later("How do they do?"),
    "explore": later("For those who want to dig"),
    "data": later("What is this based on?"),
}
SECTIONS = {
    "findings": later("What stands out"),
    "same-students": later("Who keeps up, and who stops coming?"),
    "results": later("How does use go with marks?"),
    "use": later("What do students use, and when?"),
    "together": later("What is used together?"),
    "profiles": later("Which students reach which outcome?"),
    "counted": later("Who was counted?"),
}
# The kinds of finding, the most useful first, each with its share of the risk of a false one.
# The shares add up to less than `defaults.SIGNIFICANCE`, and each kind divides its own among all
# that it searched. So the whole list is wrong by chance in fewer than 5% of courses.
RISK = {
    "keeping_up": 0.003,
    "drop_off": 0.005,
    "question": 0.01,
    "habit": 0.004,
    "impact": 0.015,
    "number": 0.003,
    "group": 0.003,
    "deadline": 0.0,  # this and the next two are plain counts, which need no test
    "forum": 0.0,
    "unused": 0.0,
    "core_group": 0.002,
    "activity_level": 0.002,
    "rule": 0.002,
}
# The most findings of each kind, so that one kind does not crowd out the others. Otherwise one.
MOST = {"question": 3, "impact": 3}


@dataclass(frozen=True)
class Population:
    n: int
    description: str

    @classmethod
    def of(cls, cohort: Cohort) -> "Population":
        return cls(cohort.n, phrases.population(cohort))


@dataclass(frozen=True)
class Answer:
    """What an analysis returns: its rows, with further tables and notes.

    `show` puts the rows into sentences, charts and readable tables when they are wanted.
    """

    rows: pl.DataFrame
    show: Callable[[], Sequence[Exhibit]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    beside: Mapping[str, Any] = field(default_factory=dict)  # further tables and figures
    notes: Sequence[str | None] = ()
    complete: bool = True
    survey: Callable[[], Sequence[Exhibit]] = list  # charts that a terminal has no use for
    opening: Callable[[], Sequence[str | None]] = list  # to be read first; a page has its own
    population: Population | None = None  # where it is not the cohort that was asked about
    tells_of_files: bool = True  # the notes on the files count small groups, and point to rows


@dataclass(frozen=True)
class Chosen:
    """What a report was asked for."""

    outcome: Outcome | None
    series: str | Sequence[str] | None


@dataclass(frozen=True)
class Part:
    """What one analysis adds to a section of the report."""

    exhibits: Sequence[Exhibit] = ()
    lead: str | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Told:
    """A finding in words, with a few bars: each a name, a length and its text."""

    title: str
    sentence: str
    action: str  # what the teacher could look at or try; never a promise
    evidence: str  # the key of the exhibit that backs it, on its analysis's page and in the report
    bars: list[tuple[str, float, str]]
    lead: int = 0  # the bar that the finding is about


@dataclass(frozen=True)
class Finding:
    kind: str
    tell: Callable[[Cohort, "Finding"], Told]
    items: list[Item]
    p_value: float | None  # None for a plain count
    facts: dict[str, Any]  # the counts behind it, for its sentence and chart
    searched: int = 1  # the tests of its kind that it was picked from
    page: str = ""  # the name of the analysis that offered it, which `findings` fills in


@dataclass(frozen=True)
class Analysis:
    title: str
    question: str
    menu: str
    answer: Callable[..., Answer]  # takes the cohort, and each given parameter by its key
    parameters: Sequence[Parameter] = ()
    lead: str = ""  # under the question, on its page
    # For designers and providers. Without it, only the course's teachers may ask.
    masked: Callable[[Cohort], Answer] | None = None
    section: str | None = None
    # By default, the report shows the whole answer.
    in_report: Callable[[Cohort, Chosen], Part] | None = None
    findings: Callable[[Cohort, Outcome | None], list[Finding]] | None = None
    # It runs the rule engine, so it also takes files of baskets and a cluster.
    searches: bool = False
    # It has one row, so files that hold several courses get a row for each.
    per_course: bool = False


def settings_of(cohort: Cohort) -> dict[str, Any]:
    chosen = asdict(cohort.selection)
    chosen |= {"where": list(chosen["where"]), "pass_marks": dict(chosen["pass_marks"])}
    return {"course": cohort.data.name, "timezone": cohort.data.timezone, **chosen}


def mark_setting(outcome: Outcome | None) -> dict[str, str | None]:
    return {"mark": outcome.text if outcome else None}


def worth_naming(item: Item) -> bool:
    """Whether a finding may name the item.

    Nobody opens a label, and nothing can be done about an activity that is gone.
    """
    return not item.activity or (item.activity.kind != "label" and item.activity.state != "deleted")


def table(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, Any]) -> pl.DataFrame:
    """A frame of the rows, with the given column types.

    Each key of `columns` names columns of one type, so they keep it when empty or all null.
    """
    schema = {name: dtype for names, dtype in columns.items() for name in names.split()}
    listed = list(rows)
    cells = {name: [row.get(name) for row in listed] for name in schema}
    return pl.DataFrame(cells, schema).fill_nan(None).hstack(about_columns(cells))


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def named(places: pl.Expr, names: Sequence[str]) -> pl.Expr:
    """Turn lists of places in `names` into lists of names."""
    texts = pl.Series(names, dtype=pl.String)
    return places.list.eval(pl.element().replace_strict(range(len(texts)), texts))
