"""The commonest orders in which activities are first used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from coursemine import defaults
from coursemine.analyses import phrases
from coursemine.analyses.analysis import Analysis, Answer, Chosen, Part
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.parsing import parse_list
from coursemine.cohort.weeks import first_uses, visits
from coursemine.errors import SettingError
from coursemine.language import _, later
from coursemine.parameters import ITEMS, Parameter
from coursemine.privacy.counts import AT_LEAST, at_least, masked_columns, rounded
from coursemine.render import formats
from coursemine.render.charts.bars import bars
from coursemine.render.charts.base import MOST_ROWS
from coursemine.render.charts.networks import arcs
from coursemine.render.document import Exhibit, Table, captioned

LONGEST_PATH = 12
_MOST_STEPS = 30
_MOST_STOPS = 22
_LENGTH = Parameter(
    "length",
    "whole",
    later("Activities in a path"),
    "Activities in a path.",
    default=defaults.PATH_LENGTH,
    least=2,
    page_most=12,
)


@dataclass(frozen=True)
class Paths:
    paths: pl.DataFrame  # path, students, share
    steps: pl.DataFrame  # from, to, students, share (of those who used `from`)
    order: list[str]  # the activities by the middle time of their first use
    tied: float  # the share of first uses that the times cannot put in order


def paths(cohort: Cohort, items: list[Item], length: int) -> Paths:
    """Runs of `length` activities that were first used one straight after another."""
    if not 2 <= length <= LONGEST_PATH:
        raise SettingError(_("A path has 2 to {most} activities.", most=LONGEST_PATH))
    firsts = first_uses(cohort.uses, items).sort("person", "time")
    person, time = pl.col("person"), pl.col("time")
    as_before = person.eq_missing(person.shift()) & time.eq_missing(time.shift())
    firsts = firsts.with_columns(tied=as_before | as_before.shift(-1, fill_value=False))
    users = firsts.group_by("label").agg(users=pl.len(), middle=pl.col("time").median())
    users = users.cast({"label": pl.String})
    steps = (
        _runs(firsts, 2, cohort.min_group)
        .select(
            pl.col("path").list.first().alias("from"), "students", to=pl.col("path").list.last()
        )
        .join(users, left_on="from", right_on="label", maintain_order="left")
        .select("from", "to", "students", share=pl.col("students") / pl.col("users"))
    )
    return Paths(
        _runs(firsts, length, cohort.min_group).with_columns(share=pl.col("students") / cohort.n),
        steps,
        users.sort("middle", "label")["label"].to_list(),
        int(firsts["tied"].sum()) / max(firsts.height, 1),
    )


def _runs(firsts: pl.DataFrame, length: int, min_count: int) -> pl.DataFrame:
    # Uses at one time have no order, so a path through them would be made up.
    label = pl.when(~pl.col("tied")).then("label")
    places = [str(place) for place in range(length)]
    return (
        firsts.with_columns(label.shift(-int(place)).alias(place) for place in places)
        .filter(pl.col("person") == pl.col("person").shift(1 - length))
        .drop_nulls(places)
        .group_by(places)
        .agg(students=pl.len().cast(pl.Int64))
        .filter(pl.col("students") >= min_count)
        .sort("students", *places, descending=[True] + [False] * length)
        .select(pl.concat_list(pl.col(places).cast(pl.String)).alias("path"), "students")
    )


def path_exhibits(found: Paths) -> list[Exhibit]:
    tied = found.tied > 0.05 and _(
        "{share} of first uses have the same time as another, and cannot be put in order.",
        share=formats.percent(found.tied),
    )
    if found.steps.is_empty():
        sentence = _("No order of first use is shared by enough students to show.")
        return [Exhibit("paths", _("Order of use"), formats.sentences(sentence, tied))]
    routes = found.paths.with_columns(pl.col("path").list.join(" → "))
    exhibits = [_steps(found, tied)]
    if routes.height:
        path, students, _share = routes.row(0)
        sentence = _("The commonest path is {path}, taken by {count}.", path=path, count=students)
        exhibits.insert(0, Exhibit("paths", _("Common paths"), sentence, Table(routes)))
    return exhibits


def _steps(found: Paths, remark: object) -> Exhibit:
    stops: set[str] = set()
    for step in found.steps.head(_MOST_STEPS).select("from", "to").rows():
        if len(stops | set(step)) <= _MOST_STOPS:
            stops.update(step)
    drawn = found.steps.filter(pl.col("from").is_in(stops), pl.col("to").is_in(stops))
    top = found.steps.row(0, named=True)
    sentence = _(
        "The commonest step is from {first} to {second}: for {students}, it was the next "
        "activity that was new to them.",
        first=formats.name(top["from"]),
        second=formats.name(top["to"]),
        students=phrases.students(top["students"]),
    )
    exhibit = Exhibit(
        "steps",
        _("Steps from one activity to the next"),
        formats.sentences(sentence, remark),
        Table(found.steps),
        arcs(drawn.head(_MOST_STEPS), [name for name in found.order if name in stops]),
    )
    return captioned(exhibit, _("Thicker lines mean more students."))


def _masked_exhibits(steps: pl.DataFrame) -> list[Exhibit]:
    title = _("Steps from one activity to the next")
    if steps.is_empty():
        sentence = _("No order of first use is shared by enough students to show.")
        return [Exhibit("steps", title, sentence)]
    first, second, count = steps.row(0)
    sentence = _(
        "At least {count} students went from {first} to {second} as their next new activity.",
        count=count,
        first=formats.name(first),
        second=formats.name(second),
    )
    drawn = steps.head(MOST_ROWS // 2).select(
        name=pl.format("{} → {}", "from", "to"), value="at_least", text=pl.format("≥{}", "at_least")
    )
    return [
        Exhibit("steps", title, sentence, Table(steps, masked_columns()), bars(drawn, at_least()))
    ]


def _answer(
    cohort: Cohort, items: str | Sequence[str] = (), length: int = defaults.PATH_LENGTH
) -> Answer:
    found = paths(cohort, parse_list(cohort.records, items) or cohort.activities, length)
    settings = {"items": items, "length": length}
    return Answer(found.paths, lambda: path_exhibits(found), settings, {"steps": found.steps})


def _masked(cohort: Cohort) -> Answer:
    found = paths(cohort, cohort.activities, 2)
    steps = rounded(found.steps.drop("share"), "students", cohort.n).rename(AT_LEAST)
    # Sort by the rounded counts, so that the order does not give the exact ones away.
    steps = steps.sort("at_least", "from", "to", descending=[True, False, False])
    return Answer(steps, lambda: _masked_exhibits(steps))


def _in_report(cohort: Cohort, _chosen: Chosen) -> Part:
    if not cohort.activities or visits(cohort).is_empty():
        return Part()
    found = paths(cohort, cohort.activities, defaults.PATH_LENGTH)
    if found.steps.is_empty():
        return Part()
    return Part(path_exhibits(replace(found, paths=found.paths.head(5)))[:1])


ANALYSIS = Analysis(
    later("Paths"),
    later("In which order?"),
    "use",
    _answer,
    [ITEMS, _LENGTH],
    masked=_masked,
    section="use",
    in_report=_in_report,
)
