"""Naming the students behind a count, from a roster that lives in memory only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coursemine.analyses import who as words
from coursemine.analyses.analysis import Population, settings_of
from coursemine.analyses.core_group import CoreGroup, chosen_series
from coursemine.analyses.drop_off import drop_off, too_short
from coursemine.analyses.who import Matching, left_core_group, matched
from coursemine.api.course import Course
from coursemine.api.result import Result
from coursemine.api.roster import Roster
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.items import Item
from coursemine.cohort.parsing import parse_one
from coursemine.cohort.records import Mask
from coursemine.cohort.weeks import visits
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError
from coursemine.language import _

GROUPS = ("left-core-group", "stopped", "never-came")


@dataclass(frozen=True)
class Whom:
    """The students for whom every item holds, and who are in the group if one is named."""

    items: Sequence[str] = ()
    group: str | None = None
    at: str | None = None  # the step at which they left the core group
    series: str | Sequence[str] | None = None


def who(course: Course, whom: Whom, roster: Roster, pseudonyms: Pseudonyms) -> Result:
    """A row for each student, named or not. Beside the rows: `unmatched`, the roster's own.

    `pseudonyms` are those that the course was read with, such as `Warehouse.pseudonyms(source)`.
    """
    cohort = course.cohort
    students, group = _group(cohort, whom)
    items = [parse_one(cohort.records, text) for text in whom.items]
    values = np.array([item.values for item in items]).reshape(len(items), len(students))
    students = students & (values != 0).all(axis=0)
    untold = students & np.isnan(values).any(axis=0)
    matching = Matching(course.data, roster.keys(pseudonyms))
    rows = _named(matched(matching, students & ~untold), roster)
    unmatched = _shown(roster.people[matching.strangers()])
    described = words.described(cohort, rows.height, group, items)
    return Result(
        rows,
        Population(rows.height, described),
        settings_of(cohort) | vars(whom),
        {"unmatched": unmatched},
        notes=words.notes(rows, unmatched, int(untold.sum())),
        show=lambda: words.exhibits(rows),
    )


def core_group_steps(course: Course, series: Sequence[str] = ()) -> dict[str, list[Item]]:
    """For each series by its name, the steps at which one can leave its core group."""
    found = chosen_series(course.cohort, series)
    return {one.name: CoreGroup(course.cohort, one).items[1:] for one in found}


def _group(cohort: Cohort, whom: Whom) -> tuple[Mask, str | None]:
    """The members of the named group, and the words that complete "students who …"."""
    if whom.group not in (None, *GROUPS):
        raise SettingError(_("Choose one of these groups: {names}.", names=", ".join(GROUPS)))
    if whom.group == "left-core-group":
        series = chosen_series(cohort, whom.series)
        if not series:
            raise SettingError(_("No series was found.\nName one with {setting.series}."))
        at = parse_one(cohort.records, whom.at) if whom.at else None
        found, students = left_core_group(cohort, series, at)
        return students, words.left(found.name, at)
    if whom.at or whom.series:
        raise SettingError(_("A step or a series goes with the group left-core-group only."))
    if whom.group is None:
        return cohort.members, None
    if not (dropped := drop_off(cohort, None)):
        raise SettingError(too_short())
    if whom.group == "stopped":
        return dropped.stopped, words.stopped(cohort, dropped.closing)
    return cohort.members & ~cohort.records.among(visits(cohort)["person"]), _("never came")


def _named(matches: pl.DataFrame, roster: Roster) -> pl.DataFrame:
    listed = _shown(roster.people).with_row_index("position")
    rows = matches.join(listed, on="position", how="left").select(
        "name", pl.when(pl.col("match") != "namesakes").then(pl.col("email", "id", "row")), "match"
    )
    return rows.sort(pl.col("name").str.to_lowercase(), "email", "id", "match", nulls_last=True)


def _shown(people: pl.DataFrame) -> pl.DataFrame:
    return people.select(
        "name", "email", pl.coalesce("number", "login", "label", "id").alias("id"), "row"
    )
