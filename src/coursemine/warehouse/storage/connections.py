"""The sites to sync from. They are kept in a private file, outside the warehouse's folder."""

import json
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from coursemine.atomic import write_private
from coursemine.errors import SettingError, WarehouseError
from coursemine.key_ring import Entry, KeyRingError
from coursemine.language import _
from coursemine.warehouse.storage.home import Home, is_private


@dataclass(frozen=True, kw_only=True)
class Connection:
    name: str
    # It never holds the password or token.
    url: str
    source: str
    # The user named no source, so the first sync looks for one that has this site already.
    seeks_source: bool = False
    prefix: str = "mdl_"
    timezone: str | None = None
    # Ids or short names. Empty stands for all.
    courses: tuple[str, ...] = ()
    secret_env: str | None = None
    secret_file: str | None = None
    saved_secret: str | None = field(default=None, repr=False)
    # The user name of a teacher who connects with their own login. The password is not saved here.
    login: str | None = None
    password: str | None = field(default=None, repr=False)
    # If the teacher chose the key ring: what tells this connection's entry from those of others.
    key_ring: str | None = None

    @property
    def entry(self) -> Entry | None:
        """Its place in the key ring. The name has the address, so no other site can be given it."""
        name = f"coursemine {self.url} {self.key_ring}"
        return Entry(name, self.login) if self.login and self.key_ring else None

    def forget_password(self) -> None:
        if self.entry:
            try:
                self.entry.remove()
            except KeyRingError as error:
                logging.getLogger("coursemine").warning(error)

    @property
    def variable(self) -> str:
        return self.secret_env or "COURSEMINE_SECRET_" + re.sub(r"\W", "_", self.name).upper()

    def secret(self) -> str | None:
        """The password or token."""
        if self.password:
            return self.password
        if self.secret_file:
            return _read_secret(Path(self.secret_file))
        if self.secret_env and self.secret_env not in os.environ:
            problem = _("The environment variable {name} is not set.", name=self.secret_env)
            raise SettingError(problem)
        return os.environ.get(self.variable) or self.saved_secret


@dataclass(frozen=True, kw_only=True)
class SyncStatus:
    """How a connection's last sync went. Times are in UTC; `None` means never."""

    connection: str
    source: str
    kind: str
    last_attempt: datetime | None = None
    last_success: datetime | None = None
    error: str | None = None
    # The error is that the site did not accept a teacher's name and password.
    login_refused: bool = False
    courses: int = 0
    changed: int = 0
    seconds: float = 0.0
    # Each course that could not be read, and why. It keeps its last state.
    failures: Sequence[str] = ()


def load(home: Home) -> dict[str, Connection]:
    if not home.connections.exists():
        return {}
    try:
        saved = json.loads(home.connections.read_text(encoding="utf-8"))
        return {c["name"]: Connection(**c | {"courses": tuple(c["courses"])}) for c in saved}
    except (OSError, ValueError, TypeError, KeyError):
        problem = _(
            "{path} cannot be read. Restore it, or delete it and run `coursemine connect` again.",
            path=home.connections,
        )
        raise WarehouseError(problem) from None


def save(home: Home, connections: dict[str, Connection]) -> None:
    rows = [{k: v for k, v in asdict(c).items() if k != "password"} for c in connections.values()]
    write_private(home.connections, json.dumps(rows, indent=1))


def put(home: Home, connection: Connection) -> None:
    save(home, load(home) | {connection.name: connection})


def _read_secret(path: Path) -> str:
    try:
        if not is_private(path):
            raise SettingError(_("Others can read {path}. Run `chmod 600` on it.", path=path))
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError):
        raise SettingError(_("The secret cannot be read from {path}.", path=path)) from None


def chosen(home: Home, names: Sequence[str]) -> list[Connection]:
    """The connections of these names, or all."""
    known = load(home)
    if names and not known:
        raise none_yet()
    if set(names) - known.keys():
        raise SettingError(_("The connections are: {names}.", names=", ".join(known)))
    return [known[name] for name in names or known]


def none_yet() -> SettingError:
    return SettingError(_("There is no connection yet. Add one with `coursemine connect`."))
