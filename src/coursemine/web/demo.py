"""The example courses, imported like anyone's downloads."""

import tempfile
import threading

from coursemine.api.course import Course
from coursemine.examples import PASS_MARKS, write_examples
from coursemine.examples.sixty import SIXTY_STUDENTS, write_sixty_students
from coursemine.warehouse.catalogue import StoredCourse
from coursemine.web.courses import warehouse
from coursemine.web.models import CourseSettings

SOURCE = "examples"

_loading = threading.Lock()


def load_demo(source: str = SOURCE) -> list[StoredCourse]:
    """Adds those that are not there yet, and returns them all."""
    with _loading, tempfile.TemporaryDirectory() as folder:
        present = {course.name for course in _stored(source)}
        for name, files in write_examples(folder).items():
            if (labelled := f"{name} (simulated)") not in present:
                (imported,) = warehouse().import_files(files, source=source, course=labelled)
                pass_marks = _pass_marks(warehouse().course(imported.course.id))
                CourseSettings.objects.update_or_create(
                    course_id=imported.course.id, defaults={"pass_marks": pass_marks}
                )
        if SIXTY_STUDENTS not in present:
            table = write_sixty_students(folder)
            warehouse().import_files(table, source=source, course=SIXTY_STUDENTS)
    return _stored(source)


def _stored(source: str) -> list[StoredCourse]:
    return [course for course in warehouse().stored() if course.source == source]


def _pass_marks(course: Course) -> dict[str, str]:
    graded = course.with_pass_marks(PASS_MARKS).cohort.records.graded.entries
    return {item.label: f"{item.pass_mark:g}" for item in graded if item.pass_mark is not None}
