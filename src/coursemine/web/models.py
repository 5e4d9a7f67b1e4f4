"""What the application keeps beside the warehouse. A course is known by the warehouse's id."""

from django.contrib.auth.models import AbstractUser
from django.db import models

from coursemine.language import later

TEACHER, DESIGNER, PROVIDER, STUDENT = "teacher", "designer", "provider", "student"
ROLE_NAMES = {
    TEACHER: later("Teacher"),
    DESIGNER: later("Course designer"),
    PROVIDER: later("Provider"),
    STUDENT: later("Student"),
}


class Account(AbstractUser):
    """A user's account. An administrator has `is_superuser`, which gives no role in any course."""

    # Lets someone who teaches nothing yet bring a first course.
    may_upload = models.BooleanField(default=False)


class Role(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="roles")
    name = models.CharField(max_length=16)
    course_id = models.BigIntegerField(null=True, db_index=True)  # null stands for every course
    # For a student: their keys in the course's source, such as "email:3fa9…", between spaces.
    student_keys = models.TextField(default="")

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("account", "name", "course_id"), name="one_role"),
        )


class CourseSettings(models.Model):
    """What a course's students may see. Its other settings are in the warehouse."""

    course_id = models.BigIntegerField(primary_key=True)
    # Off until the teacher says so: the files do not tell which marks have been released.
    students_see_marks = models.BooleanField(default=False)
    # What students may ask advice about, and the columns that they may give for it.
    advice_target = models.TextField(default="")
    advice_columns = models.JSONField(default=list)


class SavedAnalysis(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="saved")
    title = models.CharField(max_length=200)
    address = models.TextField()
    course_id = models.BigIntegerField(null=True)
    pinned = models.BooleanField(default=False)


class Token(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
