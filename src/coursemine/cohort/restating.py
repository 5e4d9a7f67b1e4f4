"""Columns that only restate a mark, told from their values and not from their names."""

from collections.abc import Sequence

import numpy as np

from coursemine.cohort.cohort import Cohort, once
from coursemine.cohort.records import Values

# Teachers round some marks up, and fail some students for other reasons.
_EXCEPTIONS = 0.15
_SUM_EXPLAINS = 0.98  # of a total's variance
_SPARE_STUDENTS = 4  # beyond the number of columns, which fit any marks


def is_cut_from_a_mark(cohort: Cohort, classes: Sequence[Values]) -> bool:
    """Whether thresholds on some mark reproduce these classes, as for letters or pass and fail.

    Each class has a 1 for its people. The student's other marks count too: a letter may be cut
    from a total that holds the exam.
    """
    member = np.array(classes)[:, cohort.members] == 1
    return any(reproduces(marks, member) for marks in _marks(cohort))


def parts_of(total: Values, columns: Values) -> list[int]:
    """The rows of `columns` of which `total` is a weighted sum. None where it is no such sum."""
    known = ~np.isnan(total)
    y, x = total[known], np.nan_to_num(columns[:, known]).T
    if not x.shape[1] or len(y) < x.shape[1] + _SPARE_STUDENTS or not np.ptp(y):
        return []
    y, x = y - y.mean(), x - x.mean(axis=0)
    weights = np.linalg.lstsq(x, y)[0]
    unexplained = np.sum((y - x @ weights) ** 2) / (len(y) - x.shape[1] - 1)
    if unexplained > (1 - _SUM_EXPLAINS) * y.var(ddof=1):
        return []
    # A part weighs more than what rounding leaves unexplained.
    weighs = np.abs(weights) * x.std(axis=0) > max(np.sqrt(unexplained) / 2, 1e-6 * y.std())
    return np.flatnonzero(weighs).tolist()


@once
def _marks(cohort: Cohort) -> list[Values]:
    records = cohort.records
    items = (item for item in records.graded.entries if item.kind != "count")
    marks = (records.marks(item)[cohort.members] for item in items)
    # A column of two values may be the class itself.
    return [values for values in marks if len(np.unique(values[~np.isnan(values)])) > 2]


def reproduces(marks: Values, member: np.ndarray) -> bool:
    """Whether thresholds on the marks give the classes. `member` has a row for each class."""
    known = ~np.isnan(marks) & member.any(axis=0)
    if 2 * known.sum() <= member.any(axis=0).sum():
        return False
    member, marks = member[member[:, known].any(axis=1)][:, known], marks[known]
    steps, step = np.unique(marks, return_inverse=True)
    # The most students whom the classes so far get right, with their last threshold at each mark.
    best = np.zeros(len(steps) + 1)
    for students in member[np.argsort(member @ marks / member.sum(axis=1))]:
        below = np.concatenate([[0], np.bincount(step[students], minlength=len(steps)).cumsum()])
        best = below + np.maximum.accumulate(best - below)
    without_marks = len(marks) - member.sum(axis=1).max()
    return bool(without_marks and len(marks) - best[-1] <= _EXCEPTIONS * without_marks)
