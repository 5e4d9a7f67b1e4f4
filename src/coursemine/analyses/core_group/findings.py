"""The finding that the same students keep doing a series."""

import numpy as np

from coursemine import defaults
from coursemine.analyses.analysis import (
    RISK,
    Finding,
    Told,
)
from coursemine.analyses.core_group.counting import CoreGroup, Run
from coursemine.analyses.core_group.sentences import run_sentence, series_key
from coursemine.analyses.statistics import overlap_chance
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.presence import presence
from coursemine.cohort.series import find_series, under_way
from coursemine.cohort.timetables import audience
from coursemine.language import _
from coursemine.render import formats

# Those who skipped one do the next at most this often, against those who did not.
_SELDOM = 0.5


@once
def core_group_findings(cohort: Cohort) -> list[Finding]:
    begun = (under_way(cohort, series) for series in find_series(cohort))
    every = [series for series in begun if len(series.items) >= defaults.SHORTEST_SERIES]
    # A run can start at any activity and end at any later one, and the data chose both.
    searched = sum((len(one.items) - 1) * (len(one.items) - 2) // 2 for one in every)
    found = []
    for series in every:
        group = CoreGroup(cohort, series)
        for run in filter(None, (group.run, group.later_run)):
            if run.p_value and run.p_value < RISK["core_group"] / searched:
                p_value = max(run.p_value, _among_those_there(cohort, run))
                if p_value < RISK["core_group"] / searched:
                    facts = {"group": group, "run": run}
                    found.append(Finding("core_group", _tell, run.items, p_value, facts, searched))
                    break
    return found


def _among_those_there(cohort: Cohort, run: Run) -> float:
    """The run's p-value without what leaving, joining late and other timetables explain."""
    there = presence(cohort).there(*run.items) & audience(cohort, run.items)
    did = cohort.table(run.items)[:, there]
    did = did[:, ~np.isnan(did).any(axis=0)] == 1
    after_skipping, after_doing = did[1:][~did[:-1]], did[1:][did[:-1]]
    if not (len(after_skipping) and len(after_doing)):
        return 1
    if after_skipping.mean() > _SELDOM * after_doing.mean():
        return 1
    return overlap_chance(did.shape[1], did.sum(axis=1).tolist(), int(did.all(axis=0).sum()))


def _tell(_cohort: Cohort, finding: Finding) -> Told:
    group, run = finding.facts["group"], finding.facts["run"]
    title = _(
        "The same students keep doing {series}", series=formats.span([i.shown for i in run.items])
    )
    start = _(
        "They are a core group out of the {count} who did {name}.",
        count=group.sizes[group.items.index(run.items[0])],
        name=formats.name(run.items[0].shown),
    )
    bars = [
        (_("did every one"), run.core, str(run.core)),
        (_("by chance"), run.expected, formats.number(run.expected)),
    ]
    action = _("Few who skip one do the next. Remind students after their first miss.")
    return Told(title, formats.sentences(run_sentence(run), start), action, series_key(group), bars)
