"""Taking back a course's last import or sync."""

from dataclasses import dataclass, replace

from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.warehouse.erasure import erasing
from coursemine.warehouse.erasure.forgotten import Forgotten
from coursemine.warehouse.erasure.retention import Retention
from coursemine.warehouse.storage.catalogue import Step, StoredCourse
from coursemine.warehouse.storage.change import Change


@dataclass(frozen=True)
class Undone:
    # The newest first. Syncs that followed an import go with it.
    steps: list[Step]
    # None if the step had made the course, which is now gone.
    course: StoredCourse | None


def undo(change: Change, course: StoredCourse, expected: int | None = None) -> Undone:
    """Restore the newest state that is kept. `expected` is the step that the user means."""
    catalogue = change.catalogue
    step = next(iter(catalogue.undoable(course.id)), None)
    if not (step and step.before):
        problem = _("“{course}” has no import that can still be taken back.", course=course.name)
        raise SettingError(problem)
    if expected not in (None, step.id):
        raise SettingError(_("The course has changed in the meantime. Nothing was taken back."))
    steps = [one for one in catalogue.history(course.id) if one.id >= step.id]
    catalogue.remove_steps(course.id, step)
    if any(one.kind == "sync" for one in steps):
        erasing.let_in(catalogue, course.source, course.lms_id)
    if not step.before.revision:
        catalogue.remove(course.id)
        return Undone(steps, None)
    old, now = change.store.state(step.before), change.store.outline(course)
    forgotten = Forgotten(catalogue, Pseudonyms(course.source, change.key))
    # Later files may have shown that someone in the old state is an erased person.
    data = Retention.of(catalogue).applied(old.course, forgotten.screened(old.data, course.id, now))
    if data is None:
        raise SettingError(_("The earlier state is older than the period for which data is kept."))
    settings = course.settings.reverted(old.course.settings, step.settings)
    return Undone(
        steps, change.put(replace(old.course, settings=settings, revision=course.revision), data)
    )
