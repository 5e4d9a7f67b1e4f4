"""A personal server's owner connects with their own Moodle login."""

import time

import pytest

from coursemine.web import accounts, background
from coursemine.web.config import current
from coursemine.web.courses.opened import warehouse
from tests.warehouse.test_key_ring import ring  # noqa: F401
from tests.warehouse.test_web_login import PASSWORD, lms  # noqa: F401
from tests.web.site import text_of


@pytest.fixture
def moodle(data):
    return data / "moodle"


@pytest.fixture
def owner(site, configured, monkeypatch):
    # A job's own process may have started before the test's authority was made.
    monkeypatch.setattr(background.Job, "_in_worker", lambda _job, work: work())
    monkeypatch.setattr(background.worker, "keep_one_ready", lambda: None)
    account = site.account(administrator=True)
    accounts.give_role(account, "teacher", None)
    with configured(accounts=False):
        yield site.client(account)


def ended(client):
    while 'id="poll"' in (response := client.get("/moodle/", follow=True)).text:
        time.sleep(0.05)
    return response


def test_connecting_ticking_and_refreshing(owner, lms, ring, request):  # noqa: F811
    form = {"site": lms.url, "username": "teacher", "password": PASSWORD}
    assert "Connect with your Moodle login" in text_of(owner.get("/upload/"))
    refused = owner.post("/moodle/", form | {"password": "mistyped"})
    assert "did not accept" in text_of(refused)
    assert ("mistyped" in refused.text, lms.url in refused.text) == (False, True)

    offered = owner.post("/moodle/", form, follow=True)
    assert ("Formal Basics" in offered.text, "wörd" in offered.text) == (True, False)
    assert "Tick at least one" in text_of(owner.post("/moodle/", {"chosen": ""}))
    owner.post("/moodle/", {"chosen": "", "courses": "2"})
    (status,) = (one for one in warehouse().sync_status() if one.kind == "login")
    request.addfinalizer(lambda: warehouse().forget(source=status.source))
    assert "up to date" in text_of(ended(owner))
    (course,) = (one for one in warehouse().stored() if one.source == status.source)
    assert "@" in text_of(owner.post(f"/courses/{course.id}/who/", {"whom": "all"}))
    files = [path for path in current().home.rglob("*") if path.is_file()]
    assert not any(b"rd&more" in path.read_bytes() for path in files)

    assert "Moodle password of teacher" in text_of(owner.get("/"))
    owner.post("/moodle/", {"refresh": status.connection, "password": "mistyped"})
    assert "did not accept" in text_of(ended(owner))
    assert not ring.entries

    owner.post("/moodle/", {"refresh": status.connection, "password": PASSWORD, "key_ring": "on"})
    assert "Moodle password of" not in text_of(ended(owner))
    owner.post("/moodle/", {"refresh": status.connection})
    assert "Your courses are up to date" in text_of(ended(owner))
    assert list(ring.entries.values()) == [PASSWORD]
    assert "Moodle password of" in text_of(
        owner.post("/moodle/", {"forget": status.connection}, follow=True)
    )
    assert not ring.entries


def test_a_shared_server_never_asks_for_the_password(site):
    assert 'type="password"' not in site.client("teacher").get("/upload/").text
