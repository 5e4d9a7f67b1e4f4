"""How those fared who were flagged at the same point of an earlier run."""

from dataclasses import dataclass

import polars as pl

from coursemine.analyses.analysis import table
from coursemine.analyses.attention.standing import Standing, replayed, standing
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import Outcome, passing, require_outcome
from coursemine.privacy.marks import partition_statistics


@dataclass(frozen=True)
class Earlier:
    rows: pl.DataFrame  # one for the flagged, and one for the others
    outcome: Outcome


def fared_then(now: Standing, earlier: Cohort, mark: str | None) -> Earlier:
    """Leaving is a result here, so passes are out of all who were enrolled at that point."""
    outcome = require_outcome(earlier, mark)
    then = replayed(earlier, standing(earlier).start + (now.moment - now.start))
    enrolled = then.enrolled & earlier.members
    groups = {"flagged": enrolled & then.flagged, "others": enrolled & ~then.flagged}
    passed = passing(earlier, outcome)
    fared = partition_statistics(earlier, outcome, list(groups.values()))
    rows = [
        {
            "who": who,
            "students": group.sum(),
            "passed": None
            if passed is None or marks.mean is None
            else (passed.values[group] > 0).sum(),
            "absent": group.sum() - (marks.marked or 0),
            "mean": None if outcome.condition and passed else marks.mean,
        }
        for (who, group), marks in zip(groups.items(), fared, strict=True)
    ]
    return Earlier(table(rows, {"who": str, "students passed absent": int, "mean": float}), outcome)
