"""Every address. Each needs a name, and a rule under that name in `policy.ROUTES`."""

from django.urls import URLPattern, URLResolver, include, path

from coursemine.web import pages
from coursemine.web.answers import routes
from coursemine.web.institution import views as institution
from coursemine.web.views import (
    course,
    course_settings,
    home,
    limited,
    managing,
    openapi,
    people,
    question,
    report,
    signing_in,
    upload,
)

COURSE = "courses/<int:course_id>/"

urlpatterns: list[URLPattern | URLResolver] = [
    path("", home.start, name="start"),
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-out/", signing_in.sign_out, name="sign-out"),
    path("enter/<str:token>/", signing_in.enter, name="enter"),
    path("invitation/<int:account_id>/<str:token>/", signing_in.invitation, name="invitation"),
    path("account/", home.account, name="account"),
    path("saved/", home.saved, name="saved"),
    path("language/", home.choose_language, name="language"),
    path("cancel/", home.cancel, name="cancel"),
    path("help/", home.help_page, name="help"),
    path("health", home.health, name="health"),
    path("upload/", upload.upload, name="upload"),
    path("examples/", upload.examples, name="examples"),
    path("upload/<slug:upload_id>/", upload.status, name="upload-status"),
    path("upload/<slug:upload_id>/cancel/", upload.cancel, name="upload-cancel"),
    path(f"{COURSE}add/", upload.upload, name="add-files"),
    path(f"{COURSE}settings/", course_settings.settings_page, name="settings"),
    path(f"{COURSE}delete/", course_settings.delete, name="delete-course"),
    path(f"{COURSE}report.<slug:form>", report.report, name="report"),
    *routes(f"{COURSE}me/", "progress", limited.progress_page, limited.progress),
    *routes(f"{COURSE}me/advice/", "own-advice", limited.advice_page, limited.advice),
    *routes(f"{COURSE}use/<slug:topic>/", "use", limited.use_page, limited.use),
    *(path("", include(f"coursemine.web.{app}.urls")) for app in ("lti", "sso", "who")),
    # This takes any name after a course's id, so other routes of a course stand above it.
    *routes(f"{COURSE}<slug:topic>/", "course", course.topic_page, course.answer),
    *routes("question/", "question", question.question_page, question.answer),
    *routes("totals/", "totals", limited.totals_page, limited.across_courses),
    *routes("institution/", "institution", institution.institution_page, institution.answer),
    path("institution/refresh/", institution.refresh, name="institution-refresh"),
    path("manage/", managing.sources, name="sources"),
    path("manage/courses/", managing.stored_courses, name="stored-courses"),
    path("manage/accounts/", people.account_list, name="accounts"),
    path("manage/accounts/<int:account_id>/", people.one_account, name="one-account"),
    *routes("manage/sql/", "sql", managing.sql_page, managing.sql),
    path("api/v1/courses", home.course_list, name="courses-api"),
    path("api/v1/openapi.json", openapi.description, name="openapi"),
]

handler400 = pages.bad_request
handler403 = pages.forbidden
handler404 = pages.not_found
handler500 = pages.broken
