"""Passwords in the system's key ring. Where there is none, nothing else takes its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from coursemine.errors import SettingError
from coursemine.language import _

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

# The library also takes plugins, of which some write plain files.
_SYSTEMS = {
    f"keyring.backends.{name}"
    for name in ("macOS", "Windows", "SecretService", "libsecret", "kwallet")
}


class KeyRingError(SettingError):
    """There is no key ring, or it did not do what was asked."""


@dataclass(frozen=True)
class Entry:
    name: str
    user: str

    def read(self) -> str | None:
        with _opened() as ring:
            return ring.get_password(self.name, self.user)

    def write(self, password: str) -> None:
        with _opened() as ring:
            ring.set_password(self.name, self.user, password)

    def remove(self) -> None:
        try:
            with _opened() as ring:
                if ring.get_password(self.name, self.user) is not None:
                    ring.delete_password(self.name, self.user)
        except KeyRingError:
            problem = _(
                "The password could not be taken out of the key ring. Delete the entry “{name}” "
                "there.",
                name=self.name,
            )
            raise KeyRingError(problem) from None


def exists() -> bool:
    return _system_ring() is not None


def require() -> "KeyringBackend":
    if ring := _system_ring():
        return ring
    problem = _(
        "This computer has no key ring that coursemine can use, so the password cannot be kept. "
        "On Linux, that needs a desktop session with GNOME Keyring or KWallet."
    )
    raise KeyRingError(problem)


def _system_ring() -> "KeyringBackend | None":
    import keyring

    try:
        chosen = keyring.get_keyring()
    except Exception:  # its settings may name a plugin that is missing or broken
        return None
    rings: list[KeyringBackend] = getattr(chosen, "backends", [chosen])
    return next((ring for ring in rings if type(ring).__module__ in _SYSTEMS), None)


@contextmanager
def _opened() -> Iterator["KeyringBackend"]:
    ring = require()
    try:
        yield ring
    except Exception:  # each system has errors of its own
        problem = _("The key ring is locked, or did not answer. Unlock it, and try again.")
        raise KeyRingError(problem) from None
