"""What a student may see of a course: their own progress beside the class."""

from collections.abc import Iterable

from coursemine.analysis.keys import KEY_KINDS, person_with, student_key
from coursemine.analysis.masking import mask
from coursemine.analysis.outcomes import choose_outcome
from coursemine.analysis.progress import progress
from coursemine.api.result import Population, Result
from coursemine.api.view import View
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.present.topics.progress import advice, progress_exhibits

__all__ = ["KEY_KINDS", "own_progress", "student_key"]


def own_progress(
    course: View, keys: Iterable[str], *, marks: bool = False, mark: str | None = None
) -> Result:
    """A row for each activity. Beside the rows: `weeks`, `marks` and `advice`.

    `keys` come from `student_key`. Without `marks`, nothing in the result depends on a mark.
    The class is always the whole class, however `course` was narrowed.
    """
    person = person_with(course.data, keys)
    if person is None:
        raise SettingError(
            _("You are not in this course's data yet. Ask your teacher to bring it up to date.")
        )
    cohort = course._whole_class if marks else course._whole_class_without_marks
    found = progress(cohort, person, choose_outcome(cohort, mark) if marks else None)
    size = mask(found.classmates)
    return Result(
        found.activities.drop("drawn"),
        Population(size.count or 0, _("You and {count} classmates", count=size.text)),
        {"course": course.name},
        {"weeks": course._dated(found.weeks.drop("drawn")), "marks": found.marks}
        | {"advice": advice(found)},
        show=lambda: progress_exhibits(cohort, found),
    )
