"""Naming the students behind a count. The result holds names: show it, and never store it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coursemine.analysis.cohort import Cohort
from coursemine.analysis.core_group import CoreGroup
from coursemine.analysis.drop_off import drop_off
from coursemine.analysis.items import Item
from coursemine.analysis.parsing import parse_one
from coursemine.analysis.records import Mask
from coursemine.analysis.series import find_series, given_series
from coursemine.analysis.timeline import visits
from coursemine.analysis.who import Matching, left_core_group, matched
from coursemine.api.result import Population, Result
from coursemine.api.roster import Roster
from coursemine.api.view import View
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.present.topics import leaving
from coursemine.present.topics import who as words

GROUPS = ("left-core-group", "stopped", "never-came")


@dataclass(frozen=True)
class Whom:
    """The students for whom every item holds, and who are in the group if one is named."""

    items: Sequence[str] = ()
    group: str | None = None
    at: str | None = None  # the step at which they left the core group
    series: str | Sequence[str] | None = None


def who(course: View, whom: Whom, roster: Roster, pseudonyms: Pseudonyms) -> Result:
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
        course._settings(**vars(whom)),
        {"unmatched": unmatched},
        notes=words.notes(rows, unmatched, int(untold.sum())),
        show=lambda: words.exhibits(rows),
    )


def core_group_steps(course: View, series: Sequence[str] = ()) -> dict[str, list[Item]]:
    """For each series by its name, the steps at which one can leave its core group."""
    cohort = course.cohort
    found = [given_series(cohort, series)] if series else find_series(cohort)
    return {one.name: CoreGroup(cohort, one).items[1:] for one in found}


def _group(cohort: Cohort, whom: Whom) -> tuple[Mask, str | None]:
    """The members of the named group, and the words that complete "students who …"."""
    if whom.group not in (None, *GROUPS):
        raise SettingError(_("Choose one of these groups: {names}.", names=", ".join(GROUPS)))
    if whom.group == "left-core-group":
        series = [given_series(cohort, whom.series)] if whom.series else find_series(cohort)
        if not series:
            raise SettingError(_("No series was found. Name one with --series."))
        at = parse_one(cohort.records, whom.at) if whom.at else None
        found, students = left_core_group(cohort, series, at)
        return students, words.left(found.name, at)
    if whom.at or whom.series:
        raise SettingError(_("A step or a series goes with the group left-core-group only."))
    if whom.group is None:
        return cohort.members, None
    if not (dropped := drop_off(cohort, None)):
        raise SettingError(leaving.too_short())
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
