"""The people and courses of the test server, and doing things on it as a browser would."""

import html
import itertools
import re
import time
from contextlib import ExitStack

from django.test import Client

from coursemine.examples import paper_courses, write_examples
from coursemine.web import accounts
from coursemine.web.courses.opened import warehouse
from coursemine.web.models import CourseSettings
from coursemine.web.upload.views import load_demo

# The teacher, designer and student have their role in Java, and the colleague teaches another
# course. The provider has theirs in every course. A newcomer has no role, a stranger no account.
PEOPLE = (
    *("teacher", "colleague", "designer", "provider"),
    *("student", "administrator", "newcomer", "stranger"),
)
_numbers = itertools.count(1)


class Site:
    def __init__(self, folder):
        load_demo()
        self.downloads = write_examples(folder)
        self.java, self.basics, self.basics_2007 = (
            warehouse().find(f"examples:{name} (simulated)")
            for name in ("Java", "Formal Basics", "Formal Basics 2007")
        )
        simulated = next(course for course in paper_courses() if course.short_name == "Java")
        self.students = simulated.people.filter("student")  # user, first, last, email
        CourseSettings(self.java.id, advice_target="Exam", advice_columns=["Ex1", "Clicks"]).save()
        self.accounts = {
            "teacher": self.account("teacher", self.java),
            "colleague": self.account("teacher", self.basics),
            "designer": self.account("designer", self.java),
            "provider": self.account("provider", None),
            "student": self.account("student", self.java, self.students["email"][0]),
            "administrator": self.account(administrator=True),
            "newcomer": self.account(),
        }

    def account(self, role=None, course=None, email=None, **rights):
        account = accounts.create_account(f"{role or 'person'}{next(_numbers)}", **rights)
        if role:
            accounts.give_role_by_identity(account, role, course, "email", email, yes=True)
        return account

    def client(self, who="stranger", **options):
        """`who` is one of `PEOPLE`, or an account."""
        client = Client(SERVER_NAME="127.0.0.1", **options)
        if who != "stranger":
            account = self.accounts[who] if isinstance(who, str) else who
            client.force_login(account, "django.contrib.auth.backends.ModelBackend")
        return client

    def files(self, course="Java"):
        return sorted(self.downloads[course].iterdir())


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def send(client, paths, address="/upload/", **fields):
    """Returns the address of the upload."""
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("rb")) for path in paths]
        return client.post(address, {"files": files, **fields})["Location"]


def outcome(client, address):
    """The page that an upload's work ends on."""
    deadline = time.monotonic() + 90
    while 'id="poll"' in (response := client.get(address)).text:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return response


def confirm(client, address, **fields):
    """Returns the id of the stored course."""
    assert "Is this right?" in text_of(outcome(client, address))
    assert client.post(address, fields).status_code == 302
    ended = outcome(client, address)
    assert ended.status_code == 302, text_of(ended)
    return int(ended["Location"].split("/")[2])
