"""Simulated courses in which it is known what there is to find. The benchmarks run them too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.made_up import from_matrix
from tests.terms import Term


@dataclass(frozen=True)
class Scenario:
    make: Callable  # from a random generator to a course
    counts: Callable  # from its findings' kinds and items to whether the course counts
    is_planted: bool = False


def _engaged(random, students, activities):
    engagement = random.normal(size=students)
    odds = 1.2 * engagement[:, None] + random.uniform(-1, 1, activities)
    return engagement, random.random((students, activities)) < 1 / (1 + np.exp(-odds))


def _noise(students, activities, skewed=False):
    def make(random):
        did = random.random((students, activities)) < random.uniform(0.1, 0.9, activities)
        marks = (
            100 - random.exponential(15, students) if skewed else random.normal(60, 15, students)
        )
        return from_matrix(did, marks, weekly=True, groups={"A": range(students // 2)})

    return make


def _falling(students):
    def make(random):
        did = random.random((students, 7)) < [0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4]
        names = [f"Ex{i}" for i in range(1, 8)]
        return from_matrix(did, random.normal(60, 15, students), names, weekly=True)

    return make


def _general(students, activities, hidden):
    def make(random):
        engagement, did = _engaged(random, students, activities)
        cause = 8 * engagement if hidden else 30 * did.mean(axis=1)
        return from_matrix(did, 50 + cause + random.normal(0, 8, students))

    return make


def _helping(students, activities, helpful, gain):
    def make(random):
        _engagement, did = _engaged(random, students, activities)
        marks = 50 + gain * did[:, :helpful].sum(axis=1) + random.normal(0, 8, students)
        return from_matrix(did, marks)

    return make


def _planted_rule(random):
    did = random.random((100, 30)) < random.uniform(0.3, 0.6, 30)
    did[:, 1] = random.random(100) < np.where(did[:, 0], 0.9, 0.2)
    return from_matrix(did)


def _impact_beyond(*real):
    return lambda found: any(kind == "impact" and items[0] not in real for kind, items in found)


def _claims(found):
    """Unused material is a plain count, which is true of a simulated course too."""
    return any(kind != "unused" for kind, _items in found)


SCENARIOS = {
    "pure noise, 46 students, 20 activities": Scenario(_noise(46, 20), _claims),
    "pure noise, 200 students, 30 activities": Scenario(_noise(200, 30), _claims),
    "pure noise with skewed marks, 60 students": Scenario(_noise(60, 30, skewed=True), _claims),
    "a series that falls independently, 25 students": Scenario(_falling(25), _claims),
    "a series that falls independently, 200 students": Scenario(_falling(200), _claims),
    "marks follow the number of activities, 200 students, 30 activities": Scenario(
        _general(200, 30, hidden=False), _impact_beyond()
    ),
    "marks follow hidden engagement, 200 students, 7 activities": Scenario(
        _general(200, 7, hidden=True), _impact_beyond()
    ),
    "marks follow hidden engagement, 2,000 students, 30 activities": Scenario(
        _general(2000, 30, hidden=True), _impact_beyond()
    ),
    "three of seven help, 200 students": Scenario(
        _helping(200, 7, 3, 8), _impact_beyond("Aa", "Ab", "Ac")
    ),
    "three of seven help, 2,000 students": Scenario(
        _helping(2000, 7, 3, 8), _impact_beyond("Aa", "Ab", "Ac")
    ),
    "a planted rule, 100 students, 30 activities, confidence 0.9 against 0.2": Scenario(
        _planted_rule,
        lambda found: any(kind == "rule" and {"Aa", "Ab"} <= set(items) for kind, items in found),
        is_planted=True,
    ),
    **{
        f"a planted effect of 10 marks, 200 students, {activities} activities, noise 8": Scenario(
            _helping(200, activities, 1, 10),
            lambda found: ("impact", ["Aa"]) in found,
            is_planted=True,
        )
        for activities in (7, 30)
    },
}


def rate(scenario, courses):
    made = (scenario.make(np.random.default_rng(seed)) for seed in range(courses))
    return np.mean([scenario.counts(one.findings().rows["kind", "items"].rows()) for one in made])


_CONFOUNDS = {
    "some leave and score low": {"leavers": True},
    "some join late and score lower": {"joiners": True},
    "two groups have different timetables and marks": {"timetables": True},
    "some come irregularly": {"irregular": True},
    "all four": dict.fromkeys(["leavers", "joiners", "timetables", "irregular"], True),
}
_HARDER = {
    "two timetables that no file names": {"timetables": True, "named_groups": False},
    "marks follow a hidden keenness": {"keenness": True},
    "some stay away in spells": {"irregular": True, "spells": True},
    "all four, with the activities as one series": _CONFOUNDS["all four"] | {"numbered": True},
}


def terms(students, harder=False):
    return {
        name: Term(students, **so)
        for name, so in (_CONFOUNDS | (_HARDER if harder else {})).items()
    }


def judged(term, seed):
    """Whether a term has a false finding, its effect is found, and its leavers are.

    Any finding is false but that of leavers, groups or an effect that were put there. Unused
    material is a plain count.
    """
    made, helpful = term.make(np.random.default_rng(seed))
    found = made.findings().rows["kind", "items"].rows()
    true = {"unused", *["drop_off"] * term.leavers, *["group"] * term.timetables}
    true |= {"keeping_up", "activity_level"} if term.keenness else set()
    false = [(kind, items) for kind, items in found if kind not in true]
    return bool(false), ("impact", [helpful]) in found, "drop_off" in dict(found)
