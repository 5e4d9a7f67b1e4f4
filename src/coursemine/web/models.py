"""What the application keeps beside the warehouse. A course is known by the warehouse's id."""

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.crypto import salted_hmac

from coursemine.language import later

TEACHER, TUTOR = "teacher", "tutor"
DESIGNER, PROVIDER, STUDENT = "designer", "provider", "student"
ROLE_NAMES = {
    TEACHER: later("Teacher"),
    TUTOR: later("Tutor"),
    DESIGNER: later("Course designer"),
    PROVIDER: later("Provider"),
    STUDENT: later("Student"),
}


class Account(AbstractUser):
    """A user's account. An administrator has `is_superuser`, which gives no role in any course."""

    # Lets someone who teaches nothing yet bring a first course.
    may_upload = models.BooleanField(default=False)
    # Sessions and password links are signed with these counts, so counting on ends the old ones.
    times_locked = models.PositiveIntegerField(default=0)
    links_made = models.PositiveIntegerField(default=0)

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        signed = f"{self.password} {self.times_locked}"
        return salted_hmac("session", signed, secret, algorithm="sha256").hexdigest()


class Role(models.Model):
    account = models.ForeignKey(Account, models.CASCADE, related_name="roles")
    name = models.CharField(max_length=16)
    course_id = models.BigIntegerField(null=True, db_index=True)  # null stands for every course
    # A student's or tutor's keys in the course's source, such as "email:3fa9…", between spaces.
    student_keys = models.TextField(default="")

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("account", "name", "course_id"), name="one_role"),
        )

    def counts_as(self, name: str) -> bool:
        """Whether it opens the pages of that role. A tutor reads those of a teacher."""
        return bool(self.name == name or (self.name, name) == (TUTOR, TEACHER))


class CourseSettings(models.Model):
    """What a course's students and tutors may see. Its other settings are in the warehouse."""

    course_id = models.BigIntegerField(primary_key=True)
    # Off until the teacher says so: the files do not tell which marks have been released.
    students_see_marks = models.BooleanField(default=False)
    # What students may ask advice about, and the columns that they may give for it.
    advice_target = models.TextField(default="")
    advice_columns = models.JSONField(default=list)
    # Off, a tutor learns only the names of their own groups.
    tutors_see_all_names = models.BooleanField(default=False)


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
    # Kept, so that its holder can be told why it stopped working.
    revoked = models.BooleanField(default=False)
