"""Material that students can open, and hardly do."""

from datetime import timedelta

import numpy as np
import polars as pl

from coursemine.analyses import phrases
from coursemine.analyses.analysis import Finding, Told, worth_naming
from coursemine.analyses.attention import is_running
from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.items import Item
from coursemine.cohort.outcomes import Outcome
from coursemine.cohort.records import Values
from coursemine.cohort.timetables import timetables
from coursemine.language import _, ngettext
from coursemine.render import formats

HARDLY = 0.1  # of the students who came
_BRAND_NEW = timedelta(weeks=2)
_THEIR_OWN = 0.3  # a group uses its own material at least this much
_STILL_TO_COME = 0.25  # of the activities
_MOST_BARS = 4


@once
def on_offer(cohort: Cohort) -> dict[Item, Values]:
    """The activities that the whole class has had time to open, each with who used it in any way.

    None is hidden, deleted, brand-new or another group's. A log does not say what is hidden, so
    there it takes one student who opened it.
    """
    records, used = cohort.records, cohort.records.uses.drop_nulls(["activity", "time"])
    students = used.filter(records.counted[used["person"].to_numpy()])
    firsts = students.group_by("activity", "person").agg(pl.min("time"))
    opened = dict(firsts.group_by("activity").agg(pl.median("time")).rows())
    end = cohort.uses.select(pl.col("time").quantile(0.99)).item()
    found = {}
    for item in filter(worth_naming, cohort.activities if end else []):
        activity = item.activity
        if not activity or activity.state == "hidden" or "viewed" not in activity.tells:
            continue
        since = activity.opens or opened.get(activity.row)
        is_new = since and end - since < _BRAND_NEW
        if is_new or not (activity.row in opened or activity.state == "visible"):
            continue
        users = np.fmax(records.did("used", activity), item.values)
        # Finding the timetables takes time, and matters only for what few have used.
        if cohort.count(users) > _THEIR_OWN * cohort.n or not _is_a_groups(cohort, users):
            found[item] = users
    return found


def _hardly_used(cohort: Cohort) -> dict[Item, int]:
    """Each such activity with the number of its users, the fewest first."""
    came = cohort.members & cohort.records.among(cohort.uses["person"])
    found = {
        item: count
        for item, users in on_offer(cohort).items()
        if (count := cohort.count(users)) < HARDLY * cohort.count_known(users, came)
    }
    return dict(sorted(found.items(), key=lambda pair: pair[1]))


def _is_a_groups(cohort: Cohort, users: Values) -> bool:
    used = users[cohort.members] == 1
    return any(
        used[part].sum() >= max(_THEIR_OWN * part.sum(), (1 - HARDLY) * used.sum())
        for part in timetables(cohort)
    )


def unused_findings(cohort: Cohort, _outcome: Outcome | None) -> list[Finding]:
    # Whether a forum is alive is a question of its own.
    counts = {
        item: count
        for item, count in _hardly_used(cohort).items()
        if item.activity and item.activity.kind != "forum"
    }
    came = cohort.uses["person"].n_unique()
    # What lies just under the limit is in the list, but is no reason for a finding.
    if not counts or min(counts.values()) > HARDLY / 2 * came:
        return []
    # A course that is open from the start has early birds in all that is still to come.
    if len(counts) > _STILL_TO_COME * len(cohort.activities) and is_running(cohort):
        return []
    return [Finding("unused", _tell, list(counts), None, {"counts": counts, "came": came})]


def _tell(cohort: Cohort, finding: Finding) -> Told:
    counts, came = finding.facts["counts"], finding.facts["came"]
    title = ngettext(
        "{count} activity was hardly used", "{count} activities were hardly used", len(counts)
    )
    named = [f"{formats.name(item.shown)} ({count})" for item, count in counts.items()]
    sentence = _(
        "Of the {students} who came, fewer than one in ten opened {names}.",
        students=phrases.students(came),
        names=formats.listed(named, _MOST_BARS),
    )
    action = _("Point to what matters from a task that needs it, and remove the rest.")
    if is_running(cohort):
        action = _("If it is meant for the weeks so far, point to it from a task that needs it.")
    usual = float(np.median([cohort.count(item.values) for item in cohort.activities]).round())
    bars = [(item.shown, float(count), str(count)) for item, count in counts.items()][
        : _MOST_BARS - 1
    ]
    bars.append((_("a typical activity"), usual, formats.number(usual)))
    return Told(title, sentence, action, "usage", bars)
