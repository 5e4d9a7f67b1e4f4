"""Every address. Each needs a name, and a rule under that name in `policy.ROUTES`."""

from django.urls import URLPattern, URLResolver, include, path

from coursemine.web import home, openapi, pages
from coursemine.web.accounts import enter, invitation_page, sign_in, sign_out
from coursemine.web.answers import routes
from coursemine.web.courses import limited, question
from coursemine.web.courses.limited import institution_page, of_institution, refresh
from coursemine.web.courses.settings import delete, settings_page
from coursemine.web.courses.teacher import answer, report, topic_page
from coursemine.web.manage import account_list, one_account, sources, sql, sql_page, stored_courses
from coursemine.web.moodle_login import login_page
from coursemine.web.upload.views import cancel, examples, status, upload

COURSE = "courses/<int:course_id>/"

urlpatterns: list[URLPattern | URLResolver] = [
    path("", home.start, name="start"),
    path("sign-in/", sign_in, name="sign-in"),
    path("sign-out/", sign_out, name="sign-out"),
    path("enter/<str:token>/", enter, name="enter"),
    path("invitation/<int:account_id>/<str:token>/", invitation_page, name="invitation"),
    path("account/", home.account, name="account"),
    path("saved/", home.saved, name="saved"),
    path("language/", home.choose_language, name="language"),
    path("cancel/", home.cancel, name="cancel"),
    path("quit/", home.quit_page, name="quit"),
    path("help/", home.help_page, name="help"),
    path("health", home.health, name="health"),
    path("upload/", upload, name="upload"),
    path("moodle/", login_page, name="moodle-login"),
    path("examples/", examples, name="examples"),
    path("upload/<slug:upload_id>/", status, name="upload-status"),
    path("upload/<slug:upload_id>/cancel/", cancel, name="upload-cancel"),
    path(f"{COURSE}add/", upload, name="add-files"),
    path(f"{COURSE}settings/", settings_page, name="settings"),
    path(f"{COURSE}delete/", delete, name="delete-course"),
    path(f"{COURSE}report.<slug:form>", report, name="report"),
    *routes(f"{COURSE}me/", "progress", limited.progress_page, limited.progress),
    *routes(f"{COURSE}me/advice/", "own-advice", limited.advice_page, limited.advice),
    *routes(f"{COURSE}use/<slug:topic>/", "use", limited.use_page, limited.use),
    *(path("", include(f"coursemine.web.{app}.urls")) for app in ("lti", "sso", "who")),
    # This takes any name after a course's id, so other routes of a course stand above it.
    *routes(f"{COURSE}<slug:topic>/", "course", topic_page, answer),
    *routes("question/", "question", question.question_page, question.answer),
    *routes("totals/", "totals", limited.totals_page, limited.across_courses),
    *routes("institution/", "institution", institution_page, of_institution),
    path("institution/refresh/", refresh, name="institution-refresh"),
    path("manage/", sources, name="sources"),
    path("manage/courses/", stored_courses, name="stored-courses"),
    path("manage/accounts/", account_list, name="accounts"),
    path("manage/accounts/<int:account_id>/", one_account, name="one-account"),
    *routes("manage/sql/", "sql", sql_page, sql),
    path("api/v1/courses", home.course_list, name="courses-api"),
    path("api/v1/openapi.json", openapi.description, name="openapi"),
]

handler400 = pages.bad_request
handler403 = pages.forbidden
handler404 = pages.not_found
handler500 = pages.broken
