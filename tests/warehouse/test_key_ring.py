"""A login's password in the system's key ring."""

import keyring
import pytest
from keyring.backend import KeyringBackend

from coursemine.errors import InputError, SettingError
from tests.warehouse import test_web_login
from tests.warehouse.expected import stored_bytes
from tests.warehouse.test_web_login import PASSWORD, connect, lms, with_password  # noqa: F401


class Ring(KeyringBackend):
    """Stands in for the system's."""

    __module__ = "keyring.backends.SecretService"
    viable = False  # so that the library never picks it

    def __init__(self):
        self.entries, self.is_locked = {}, False

    def get_password(self, service, username):
        if self.is_locked:
            raise keyring.errors.KeyringLocked
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password

    def delete_password(self, service, username):
        del self.entries[service, username]

    priority = 0


class PlainFile(Ring):
    __module__ = "keyrings.alt.file"


@pytest.fixture
def ring(monkeypatch, lms):  # noqa: F811
    lms.recording.single["core_course_get_contents"] = []  # for speed
    lms.log = b"\n".join(lms.log.splitlines()[:50])
    monkeypatch.setattr(keyring, "get_keyring", lambda own=Ring(): own)  # noqa: B008
    return keyring.get_keyring()


@pytest.mark.parametrize("removed", ["connection", "source"])
def test_it_is_kept_until_the_connection_goes(ring, lms, warehouse, run, monkeypatch, removed):  # noqa: F811
    monkeypatch.setenv("COURSEMINE_PASSWORD", PASSWORD)
    for _again in range(2):
        run("connect", "uni", lms.url, "--login", "teacher", "--key-ring")
    monkeypatch.delenv("COURSEMINE_PASSWORD")
    assert list(ring.entries.values()) == [PASSWORD]
    assert "1 of 1 courses" in run("sync").output
    assert not any(b"rd&more" in content for content in stored_bytes(warehouse))
    warehouse.forget(**{removed: "uni"})
    assert not ring.entries


def test_nothing_is_kept_unasked_or_of_a_wrong_password(ring, lms, warehouse):  # noqa: F811
    with pytest.raises(InputError):
        connect(warehouse, lms, "mistyped", key_ring=True)
    connect(warehouse, lms)
    assert not ring.entries


def test_a_changed_password_is_tried_once_and_then_replaced(ring, lms, warehouse, monkeypatch):  # noqa: F811
    connect(warehouse, lms, key_ring=True, verify=False)
    monkeypatch.setattr(test_web_login, "PASSWORD", "new")
    assert warehouse.sync()[0].login_refused
    assert "needs the Moodle password" in warehouse.sync()[0].error
    assert len(with_password(lms)) == 1
    assert warehouse.sync(password=lambda _connection: "new")[0].error is None
    assert list(ring.entries.values()) == ["new"]


def test_a_locked_one_is_named_and_stops_no_removal(ring, lms, warehouse, caplog):  # noqa: F811
    connect(warehouse, lms, key_ring=True, verify=False)
    ring.is_locked = True
    assert "key ring is locked" in warehouse.sync()[0].error
    warehouse.forget(connection="uni")
    ((name, _user),) = ring.entries
    assert f"Delete the entry “{name}”" in caplog.text


def test_a_plain_file_is_no_key_ring(lms, warehouse, monkeypatch):  # noqa: F811
    monkeypatch.setattr(keyring, "get_keyring", PlainFile)
    with pytest.raises(SettingError, match="no key ring"):
        connect(warehouse, lms, key_ring=True)
    assert (lms.requests, warehouse.sync_status()) == ([], [])
