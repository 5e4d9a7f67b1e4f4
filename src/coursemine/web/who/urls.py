from django.urls import path

from coursemine.web.who import views

urlpatterns = [
    path("courses/<int:course_id>/who/", views.who_page, name="who"),
    path("courses/<int:course_id>/names/", views.choose_roster, name="names"),
    path("courses/<int:course_id>/student/<slug:student>/", views.student_page, name="student"),
    path("manage/names/", views.manage, name="who-manage"),
]
