from django.urls import path

from coursemine.web.sso import managing, views

urlpatterns = [
    path("sso/start/", views.start, name="sso-start"),
    path("sso/return/", views.returned, name="sso-return"),
    path("sso/connect/", views.connect, name="sso-connect"),
    path("manage/sign-in/", managing.manage, name="sso-manage"),
]
