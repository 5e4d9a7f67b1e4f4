"""A course's settings page: its settings, its history with undo, and deleting it."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from coursemine.api.settings import by_item, has_only_letters, highest_marks
from coursemine.errors import SettingError, UnaskedError
from coursemine.language import _
from coursemine.warehouse.storage.catalogue import Step, StoredCourse
from coursemine.web.courses.opened import OpenCourse, forget_results, warehouse
from coursemine.web.courses.teacher import frame
from coursemine.web.models import CourseSettings, Role, SavedAnalysis
from coursemine.web.pages import page
from coursemine.web.parameters import sent_id
from coursemine.web.policy import Request, administrator, edits
from coursemine.web.upload.fields import ZONES, marks_said, pairs_in
from coursemine.web.upload.pending import discard_for
from coursemine.web.who import names

_STEPS_SHOWN = 20


def settings_page(request: Request, course_id: int) -> HttpResponse:
    opened, problem = OpenCourse.of(course_id), None
    if not edits(request.reader, course_id):
        status = 403 if request.method == "POST" else 200
        template = "course/settings_for_tutors.html"
        return page(request, template, status, **frame(request, opened, "settings"))
    if request.method == "POST":
        try:
            return _undo(request, opened) if "undo" in request.POST else _save(request, opened)
        except SettingError as error:
            problem = error
    own, marks = opened.stored.settings, opened.choices.marks
    steps = warehouse().steps(course_id)
    last = next((step for step in steps if step.before), None)
    return page(
        request,
        "course/settings.html",
        400 if problem else 200,
        problem=problem,
        is_question=isinstance(problem, UnaskedError),
        shown=_as_sent(request, course_id) if "name" in request.POST else opened.settings,
        marks=marks,
        has_only_letters=has_only_letters(opened.course.cohort),
        exam=request.POST.get("exam", own.mark or ""),
        guessed=opened.choices.exam,
        pass_marks=by_item(own.pass_marks, marks),
        zones=ZONES,
        steps=steps[:_STEPS_SHOWN],
        last=last if last and _may_undo(request, opened.stored, last) else None,
        may_delete=_may_delete(request, opened.stored),
        **frame(request, opened, "settings"),
    )


def _save(request: Request, opened: OpenCourse) -> HttpResponse:
    sent, stored = request.POST, opened.stored
    own = stored.settings
    roles = {f"{key.replace(':', ':#')}": "" for key in own.roles if "reset_roles" in sent}
    for role in ("staff", "student"):
        roles |= dict.fromkeys(filter(None, map(str.strip, sent.get(role, "").splitlines())), role)
    ties = {f"#{one}": "" for one, _other in own.ties if "reset_ties" in sent}
    name, zone = sent.get("name", stored.name), sent.get("timezone")
    warehouse().set(
        stored.id,
        name=None if name == stored.name else name,
        timezone=None if zone in (None, stored.facts["timezone"] or "") else zone.strip(),
        roles=roles,
        same_person=ties | pairs_in(sent.get("same_person", "")),
        yes=True,  # `marks_said` has asked
        **marks_said(sent, highest_marks(opened.course.cohort), own),
    )
    _as_sent(request, stored.id).save()
    messages.success(request, _("The settings are saved."))
    return redirect("course", stored.id, "findings")


def _as_sent(request: Request, course_id: int) -> CourseSettings:
    sent = request.POST
    return CourseSettings(
        course_id=course_id,
        students_see_marks="students_see_marks" in sent,
        tutors_see_all_names="tutors_see_all_names" in sent,
        advice_target=sent.get("advice_target", ""),
        advice_columns=sent.getlist("advice_columns"),
    )


def _undo(request: Request, opened: OpenCourse) -> HttpResponse:
    course, step_id = opened.stored, sent_id(request, "undo")
    meant = [step for step in warehouse().steps(course.id) if step.id == step_id]
    if not all(_may_undo(request, course, step) for step in meant):
        raise PermissionDenied
    if "sure" not in request.POST:
        raise SettingError(_("Nothing was taken back. Tick the box to confirm."))
    if warehouse().undo(course.id, step=step_id).course:
        messages.success(request, _("The course is as it was before."))
        return redirect("settings", course.id)
    _remove_rest(course.id)
    messages.success(request, _("“{course}” is deleted.", course=course.name))
    return redirect("start")


@require_POST
def delete(request: Request, course_id: int) -> HttpResponse:
    course = OpenCourse.of(course_id).stored
    if not _may_delete(request, course):
        raise PermissionDenied
    if "sure" not in request.POST:
        raise SettingError(_("Nothing was deleted. Tick the box to confirm."))
    delete_course(course_id)
    messages.success(request, _("“{course}” is deleted.", course=course.name))
    return redirect("start")


def delete_course(course_id: int) -> None:
    discard_for(course_id)
    warehouse().forget(course=course_id)
    _remove_rest(course_id)


def _remove_rest(course_id: int) -> None:
    discard_for(course_id)
    for model in (Role, CourseSettings, SavedAnalysis):
        model.objects.filter(course_id=course_id).delete()
    forget_results()
    names.forget(course_id=course_id)


def _may_delete(request: Request, course: StoredCourse) -> bool:
    """A synced course belongs to the institution, and deleting it also stops its syncs."""
    connected = {status.source for status in warehouse().sync_status()}
    is_synced = course.synced or (course.lms_id and course.source in connected)
    return not is_synced or administrator(request.reader, course.id)


def _may_undo(request: Request, course: StoredCourse, step: Step) -> bool:
    """Taking back the step that made a course deletes it."""
    return bool(step.before and step.before.revision) or _may_delete(request, course)
