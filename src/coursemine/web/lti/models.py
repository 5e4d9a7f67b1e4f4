"""Registered platforms, their courses, and the roles that they have given."""

from django.db import models

from coursemine.language import later
from coursemine.web.models import Account, Role

MOODLE, CANVAS, OTHER = "moodle", "canvas", "other"
KINDS = {MOODLE: "Moodle", CANVAS: "Canvas", OTHER: later("Another platform")}


class Platform(models.Model):
    kind = models.CharField(max_length=16)
    # In the warehouse. Two platforms never share one, or a course id would mean two courses.
    source = models.CharField(max_length=64, unique=True)
    issuer = models.TextField()
    client_id = models.TextField()
    deployments = models.JSONField(default=list)
    login_url = models.TextField()
    token_url = models.TextField()
    token_audience = models.TextField(default="")
    keys_url = models.TextField()
    addresses = models.JSONField(default=list)  # no request goes anywhere else

    class Meta:
        constraints = (models.UniqueConstraint(fields=("issuer", "client_id"), name="one_client"),)


class RegistrationLink(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    source = models.CharField(max_length=64)
    addresses = models.JSONField()
    until = models.DateTimeField()
    used = models.BooleanField(default=False)


class UsedNonce(models.Model):
    nonce = models.CharField(max_length=64, primary_key=True)
    until = models.DateTimeField(db_index=True)


class Context(models.Model):
    """A course as a platform knows it."""

    platform = models.ForeignKey(Platform, models.CASCADE)
    deployment = models.TextField()
    key = models.TextField()
    title = models.TextField()
    # The course's id in the platform's downloads. Without one, an upload sets `course_id`.
    lms_id = models.TextField(null=True)
    course_id = models.BigIntegerField(null=True)
    roster_url = models.TextField(default="")

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("platform", "deployment", "key"), name="one_context"),
        )


class Grant(models.Model):
    """A role that the platform says someone has. It has no `role` while there is no data."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="grants")
    context = models.ForeignKey(Context, models.CASCADE)
    name = models.CharField(max_length=16)
    until = models.DateTimeField(db_index=True)
    role = models.ForeignKey(Role, models.SET_NULL, null=True, related_name="grants")
    # The roster service has shown this role. Some roles never appear there, such as a manager's.
    listed = models.BooleanField(default=False)
    account_id: int
    context_id: int
    role_id: int | None

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("account", "context", "name"), name="one_grant"),
        )
