"""Simulated terms: twelve weeks with two activities each, and the things that confound them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tests.made_up import MONDAY, course

WEEKS, ACTIVITIES = 12, 24
NAMES = [f"Topic {chr(65 + j)}" for j in range(ACTIVITIES)]
_WEEK = np.arange(ACTIVITIES) * WEEKS // ACTIVITIES


@dataclass(frozen=True)
class Term:
    students: int
    leavers: bool = False  # a quarter leave in weeks 2 to 8, and score 20 points less
    joiners: bool = False  # a fifth join in weeks 3 to 6, and score 15 points less
    timetables: bool = False  # two groups favour other activities, and are 12 points apart
    irregular: bool = False  # two fifths come in only 15 to 60% of the weeks
    spells: bool = False  # the irregular stay away, or keep coming, for weeks on end
    keenness: bool = False  # a hidden trait: the keen come more often, use more and score higher
    named_groups: bool = True  # the files say who is in which group
    numbered: bool = False  # the activities form a series
    effect: float = 0  # the points that using one activity adds

    def make(self, random):
        """The course, and the name of the activity that has the effect."""
        n, week = self.students, np.arange(WEEKS)
        leaves, joins, second = (
            (random.random(n) < share) & is_so
            for share, is_so in ((0.25, self.leavers), (0.2, self.joiners), (0.5, self.timetables))
        )
        first = np.where(joins, random.integers(2, 6, n), 0)
        last = np.where(leaves, np.maximum(first, random.integers(1, 8, n)), WEEKS)
        there = self._comes(random) & (week >= first[:, None]) & (week <= last[:, None])
        chance = np.tile(random.uniform(0.45, 0.8, ACTIVITIES), (n, 1))
        if self.timetables:
            chance[second[:, None] != (np.arange(ACTIVITIES) % 2 == 1)] *= 0.35
        keen = random.normal(size=n) if self.keenness else np.zeros(n)
        if self.keenness:
            there &= random.logistic(size=there.shape) < 1.5 + keen[:, None]
            chance = chance ** np.exp(-keen[:, None] / 2)
        did = there[:, _WEEK] & (random.random((n, ACTIVITIES)) < chance)
        helpful = random.integers(ACTIVITIES)
        marks = random.normal(62, 10, n) - 20 * leaves - 15 * joins - 12 * second
        marks += 9 * keen + self.effect * did[:, helpful]
        names = [f"Video {j + 1}" for j in range(ACTIVITIES)] if self.numbered else NAMES
        groups = {"A": np.flatnonzero(~second), "B": np.flatnonzero(second)}
        made = course(
            n,
            dict.fromkeys(names, ()),
            {"Exam": marks},
            kind="file",
            groups=groups if self.timetables and self.named_groups else None,
            events=_events(random, did, names),
        )
        return made, names[helpful]

    def _comes(self, random):
        n = self.students
        is_irregular = (random.random(n) < 0.4) & self.irregular
        rate = np.where(is_irregular, random.uniform(0.15, 0.6, n), 0.97)
        comes = random.random((n, WEEKS)) < rate[:, None]
        for week in range(1, WEEKS if self.spells else 0):
            as_before = is_irregular & (random.random(n) < 0.5)
            comes[as_before, week] = comes[as_before, week - 1]
        return comes


def _events(random, did, names):
    person, activity = np.nonzero(did)
    hours = 24 * 7 * _WEEK[activity] + random.integers(0, 24 * 6, len(person))
    return pl.DataFrame({"person": person, "hours": hours}).select(
        "person",
        activity=pl.Series(names).gather(activity),
        action=pl.lit("viewed"),
        time=MONDAY + pl.duration(hours="hours"),
    )
