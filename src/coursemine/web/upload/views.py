"""The pages of an upload: drop in the downloads, and confirm what was understood.

Loading the example courses is here too.
"""

import re
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh, reswap, retarget

from coursemine.api.settings import Said, by_item
from coursemine.api.understood import Understood
from coursemine.api.upload import Upload
from coursemine.course.settings import Settings
from coursemine.errors import CoursemineError, SettingError, UnaskedError
from coursemine.examples import PASS_MARKS, write_examples
from coursemine.examples.papers import SIXTY_STUDENTS, write_sixty_students
from coursemine.language import _
from coursemine.parameters import READING, SOURCE
from coursemine.sources.options import COLUMN_ROLES
from coursemine.warehouse.ingest.sites import DEFAULT_SOURCE, OWN_UPLOADS
from coursemine.warehouse.storage.catalogue import StoredCourse
from coursemine.web import accounts
from coursemine.web.config import current
from coursemine.web.courses.opened import OpenCourse, courses_of, warehouse
from coursemine.web.models import TEACHER
from coursemine.web.pages import is_partial, page, told, too_large
from coursemine.web.policy import Request
from coursemine.web.upload.fields import (
    ZONES,
    but_zone,
    marks_said,
    pass_marks_in,
    reading_fields,
    reading_options,
    roles,
    same_people,
)
from coursemine.web.upload.pending import Pending, find, receive, stored_by

EXAMPLES_SOURCE = "examples"
_loading = threading.Lock()


def upload(request: Request, course_id: int | None = None) -> HttpResponse:
    into = OpenCourse.of(course_id).stored if course_id else None
    if request.method != "POST":
        return upload_form(request, course_id, {})

    def pending(given: dict[str, str]) -> Pending:
        started = Upload(
            home=current().home,
            files=(),
            source=into.source if into else _own_source(request, given.get("source", "")),
            finds_source=not (into or current().accounts or "source" in given),
            into=into.id if into else None,
            own=[course.id for course in courses_of(request.reader, TEACHER)],
        )
        return Pending(request.reader.signed_in, started, given)

    return received(request, pending)


def received(request: Request, begin: Callable[[dict[str, str]], Pending]) -> HttpResponse:
    """Starts to read the form's files. `begin` gets its fields, and says where the files go."""
    pending = begin(reading_fields(request.POST.dict()))
    try:
        if not (files := request.FILES.getlist("files")):
            raise SettingError(_("Choose at least one file."))
        reading = reading_options(pending.given)
    except SettingError as error:
        return upload_form(request, pending.upload.into, pending.given, error)
    receive(pending, files, reading)
    return redirect("upload-status", pending.id)


@require_POST
def examples(request: Request) -> HttpResponse:
    """Load the examples. On a shared server each teacher gets their own, to change or delete."""
    for course in load_demo(_own_source(request, EXAMPLES_SOURCE)):
        if not request.reader.has(TEACHER, course.id):
            accounts.give_role(request.reader.signed_in, TEACHER, course.id)
    messages.success(request, _("The example courses are ready."))
    return redirect("start")


def status(request: Request, upload_id: str) -> HttpResponse:
    pending = find(request.reader.signed_in, upload_id)
    if pending and pending.course_id and pending.goes_on and not pending.working:
        pending.look_at_next()
        messages.success(request, _("The course is stored. This is the next one in the files."))
    if not (pending and (pending.working or pending.course_id)) and _polls_from_own_page(request):
        return HttpResponseClientRefresh()
    if not pending and (course_id := stored_by(request.reader.signed_in, upload_id)):
        messages.info(request, _("This upload is already stored."))
        return _go(request, reverse("course", args=[course_id, "findings"]))
    if not pending:
        gone = _(
            "This upload has ended, and its files are deleted. That happens after an hour, or when "
            "the server restarts. Choose the files again."
        )
        return upload_form(request, None, {}, SettingError(gone), 404)
    if pending.working:
        return page(request, "upload/working.html", pending=pending)
    if pending.course_id:
        pending.discard()
        done = _("The course is stored, and the uploaded files are deleted.")
        _tell_end(request, pending, done, _("The course is stored."))
        return _go(request, reverse("course", args=[pending.course_id, "findings"]))
    if not pending.understood:
        return upload_form(request, pending.upload.into, pending.given, pending.error)
    if is_partial(request):
        return _go(request, request.path)
    if request.method == "POST":
        return _confirmed(request, pending, pending.understood)
    return _confirmation(request, pending, pending.understood, pending.error)


@require_POST
def cancel(request: Request, upload_id: str) -> HttpResponse:
    pending = find(request.reader.signed_in, upload_id)
    if pending:
        pending.discard()
    if stored_by(request.reader.signed_in, upload_id):
        messages.info(request, _("It is too late to cancel: the upload is already stored."))
    else:
        done = _("The upload is cancelled, and its files are deleted.")
        _tell_end(request, pending, done, _("The upload is cancelled."))
    return _go(request, reverse("start"))


def _tell_end(request: Request, pending: Pending | None, done: str, but_for_files: str) -> None:
    if pending and pending.undeleted:
        left = _(
            "The uploaded files hold names, and could not be deleted. coursemine keeps trying, and "
            "“Manage” says where they are."
        )
        messages.warning(request, f"{but_for_files} {left}")
    else:
        messages.success(request, done)


def _confirmed(request: Request, pending: Pending, found: Understood) -> HttpResponse:
    sent, given = request.POST, reading_fields(pending.given | request.POST.dict())
    pending.sent, pending.error = sent, None
    upload, pick, into = pending.upload, sent.get("pick", ""), _course_of(pending, found)
    if into and not request.reader.may("add-files", into.id):
        raise SettingError(_("You no longer teach this course."))
    try:
        said = Said(same_person=same_people(sent, found))
        changes: dict[str, Any] = {"reading": reading_options(given), "said": said}
        changes["pick"] = int(pick[:6]) if pick.isdecimal() else upload.pick
        files = request.FILES.getlist("files")
        reread = changes["pick"] != upload.pick or but_zone(given) != but_zone(pending.given)
        # Namesakes who are told apart are not asked about again, so their pairs stay in the form.
        pairs = "\n".join(" = ".join(pair) for pair in said.same_person.items())
        if files or reread or "again" in sent:
            pending.add(files, **changes, apart=sent.get("target") == "new")
            pending.given = given | {"same_person": pairs}
        else:
            marks = marks_said(sent, found.marks, into.settings if into else Settings())
            changes["said"] = replace(said, roles=roles(sent, found), **marks)
            _store(request, pending, found, changes)
    except SettingError as error:
        return _confirmation(request, pending, found, error)
    return redirect("upload-status", pending.id)


def _store(request: Request, pending: Pending, found: Understood, changes: dict[str, Any]) -> None:
    sent, into = request.POST, _course_of(pending, found)
    if found.against_each_other and "yes" not in sent:
        raise SettingError(_("Nothing was stored. Say below whether the files belong together."))
    if found.target and not into and current().accounts:
        # A teacher's files make no course in the source of the platform, or of a colleague.
        changes["source"] = _own_source(request, pending.given.get("source", ""))
    pending.goes_on = "next" in sent and bool(pending.next_course)
    pending.store(
        **changes,
        into=into and into.id,
        name=" ".join(sent.get("name", "").split())[:200] or found.name or _("My course"),
        yes=bool(found.against_each_other or (into and found.against_target)),
    )


def upload_form(
    request: Request,
    course_id: int | None,
    given: dict[str, str],
    error: CoursemineError | None = None,
    status: int = 400,
) -> HttpResponse:
    allowed = course_id and request.reader.may("add-files", course_id)
    response = page(
        request,
        "upload/form.html",
        status if error else 200,
        into=OpenCourse.of(course_id).stored if course_id and allowed else None,
        problem=error and told(request, error),
        too_large=too_large(current().max_upload_mb),
        **_reading_form(given),
    )
    # The browser still holds the chosen files, so another try needs no new choice.
    return reswap(retarget(response, "#status"), "innerHTML")


def _confirmation(
    request: Request, pending: Pending, found: Understood, problem: object = None
) -> HttpResponse:
    sent, into = pending.sent, _course_of(pending, found)
    # Whichever course is chosen in the end, a field that is left alone must clear nothing.
    stored = found.target.settings if found.target else Settings()
    is_answer = request.method == "POST"
    return page(
        request,
        "upload/confirm.html",
        400 if problem else 200,
        pending=pending,
        found=found,
        into=into,
        sent=sent,
        pairs=(sent if is_answer else pending.given).get("same_person", ""),
        exam=sent.get("exam", stored.mark or ""),
        pass_marks=by_item(stored.pass_marks, found.marks) | pass_marks_in(sent, found.marks),
        problem=problem,
        is_question=isinstance(problem, UnaskedError),
        **_reading_form(reading_fields(sent.dict()) if is_answer else pending.given),
    )


def _course_of(pending: Pending, found: Understood) -> StoredCourse | None:
    """The stored course that the files will join. What contradicts one joins it only by choice."""
    usual = "new" if found.against_target else "alike"
    return None if pending.sent.get("target", usual) == "new" else found.target


def _polls_from_own_page(request: Request) -> bool:
    return request.headers.get("HX-Current-URL", "").endswith(request.path)


def _go(request: Request, address: str) -> HttpResponse:
    return HttpResponseClientRedirect(address) if is_partial(request) else redirect(address)


def _own_source(request: Request, site: str) -> str:
    """The source that an upload goes to.

    On a shared server, a teacher's uploads share no source, and so no student, with others.
    """
    site = re.sub(r"[^\w.]+", "-", site).strip("-.")[:30]
    if not current().accounts:
        return site or DEFAULT_SOURCE
    return f"{OWN_UPLOADS}{request.reader.signed_in.pk}.{site}".removesuffix(".")


def _reading_form(given: dict[str, str]) -> dict[str, Any]:
    # Who is who is asked in the second step.
    reading = {one.key: one for one in (*READING, SOURCE) if one.key != "same_person"}
    return {
        "given": given,
        "reading_parameters": reading,
        "column_roles": COLUMN_ROLES,
        "zones": ZONES,
    }


def load_demo(source: str = EXAMPLES_SOURCE) -> list[StoredCourse]:
    """Import the example courses that are not there yet, and return them all."""
    with _loading, tempfile.TemporaryDirectory() as folder:
        present = {course.name for course in _stored(source)}
        for name, files in write_examples(folder).items():
            if (labelled := f"{name} (simulated)") not in present:
                (imported,) = warehouse().import_files(files, source=source, course=labelled)
                warehouse().set(imported.course.id, pass_marks=PASS_MARKS, yes=True)
        if SIXTY_STUDENTS not in present:
            table = write_sixty_students(folder)
            warehouse().import_files(table, source=source, course=SIXTY_STUDENTS)
    return _stored(source)


def _stored(source: str) -> list[StoredCourse]:
    return [course for course in warehouse().stored() if course.source == source]
