"""A launched course without data: its teacher is invited to upload, and others to wait."""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from coursemine.api.lms_course import LmsUpload
from coursemine.language import _
from coursemine.web.background import Job
from coursemine.web.config import current
from coursemine.web.lti import grants
from coursemine.web.lti.models import Context, Grant
from coursemine.web.models import TEACHER, TUTOR, Account
from coursemine.web.pages import problem
from coursemine.web.policy import Request
from coursemine.web.upload.pending import Pending, find
from coursemine.web.upload.views import received, upload_form


@dataclass(kw_only=True)
class _Launched(Pending):
    context: Context

    @property
    def next_course(self) -> None:
        """None: the platform vouches for one course only."""

    def stored(self, job: Job) -> None:
        super().stored(job)
        if not job.succeeded:
            return
        grants.hand_over(self.context, self.account, job.result)
        if self.context.roster_url:
            from coursemine.web.lti import roster

            roster.refresh(self.context)


def course_page(request: Request, context_id: int) -> HttpResponse:
    own = Grant.objects.filter(account=request.reader.account, until__gt=timezone.now())
    held = {grant.name: grant for grant in own if grant.context.pk == context_id}
    if not held:
        raise Http404
    context = next(iter(held.values())).context
    course = grants.course_of(context)
    if course and request.reader.may("course", course.id):
        return redirect("course", course.id, "findings")
    # A tutor's downloads hold only their groups. But without a roster, a teacher is a tutor too.
    may_teach = TEACHER in held or (TUTOR in held and grants.editors_of(context) is None)
    if course or not may_teach:
        return problem(request, 200, context.title, _wait(has_data=bool(course)))
    if request.method != "POST":
        return upload_form(request, None, {})

    def pending(given: dict[str, str]) -> Pending:
        upload = LmsUpload(
            home=current().home,
            files=(),
            source=context.platform.source,
            lms_id=context.lms_id,
            title=context.title,
        )
        return _Launched(request.reader.signed_in, upload, given=given, context=context)

    return received(request, pending)


def for_templates(request: HttpRequest) -> dict[str, Any]:
    return {"lms_course": lambda: _uploading_for(request)}


def _uploading_for(request: HttpRequest) -> Context | None:
    """The launched course of this upload, so that a form shown again still leads to it."""
    parts = request.resolver_match.kwargs if request.resolver_match else {}
    if "context_id" in parts:
        return Context.objects.filter(pk=parts["context_id"]).first()
    account = request.user
    pending = isinstance(account, Account) and find(account, parts.get("upload_id", ""))
    return pending.context if isinstance(pending, _Launched) else None


def _wait(*, has_data: bool) -> str:
    if has_data:
        return _("You are not in this course's data yet. Ask your teacher to bring it up to date.")
    return _("This course has no data yet. Come back when its teacher has added some.")
