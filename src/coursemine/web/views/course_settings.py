"""What a teacher says about a course, and deleting it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.web.courses import OpenCourse, delete_course
from coursemine.web.pages import page
from coursemine.web.pass_marks import marks_said
from coursemine.web.policy import Request
from coursemine.web.views.course import frame


def settings_page(request: Request, course_id: int) -> HttpResponse:
    opened, problem = OpenCourse.of(course_id), None
    if request.method == "POST":
        try:
            said = marks_said(request.POST, opened.choices.marks)
        except SettingError as error:
            problem = error
        else:
            kept = opened.settings
            kept.exam, kept.pass_marks = said.exam, said.pass_marks
            kept.students_see_marks = "students_see_marks" in request.POST
            kept.advice_target = request.POST.get("advice_target", "")
            kept.advice_columns = request.POST.getlist("advice_columns")
            kept.save()
            messages.success(request, _("The settings are saved."))
            return redirect("course", course_id, "findings")
    context = frame(request, opened, "settings")
    return page(
        request, "course/settings.html", 400 if problem else 200, problem=problem, **context
    )


@require_POST
def delete(request: Request, course_id: int) -> HttpResponse:
    name = OpenCourse.of(course_id).stored.name
    if "sure" not in request.POST:
        raise SettingError(_("Nothing was deleted. Tick the box to confirm."))
    delete_course(course_id)
    messages.success(request, _("“{course}” is deleted.", course=name))
    return redirect("start")
