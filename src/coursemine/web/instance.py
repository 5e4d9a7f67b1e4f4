"""The one server that may run on a home folder, and how another process finds it or stops it.

Uploads and their jobs live in one process, and a second would delete them as leftovers.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from coursemine.atomic import write_private
from coursemine.errors import SettingError
from coursemine.web.config import Config

_ENDING_SECONDS = 30  # the longest that a server takes to stop
_POLL_SECONDS = 0.2


class AlreadyRunningError(SettingError):
    def __init__(self, home: Path, link: str = "") -> None:
        super().__init__(
            f"A server is already running on {home}. Stop it with `coursemine quit`, or give "
            "another --home."
        )
        self.link = link  # empty unless that server is a personal one


class Instance:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._running = FileLock(config.folder / "server.lock")
        # Held until the link is written, so that nobody reads the link of a server that was killed.
        self._starting = FileLock(config.folder / "starting.lock")
        self._link = config.folder / "link"
        self._quit = config.folder / "quit"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the home folder's server, or raise `AlreadyRunningError`. Call `publish` at once."""
        for folder in (self._config.home, self._config.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._starting.acquire()
        try:
            self._take_over()
            self._quit.unlink(missing_ok=True)
            yield
        finally:
            if self._running.is_locked:
                with suppress(OSError):
                    self._link.unlink()
            self._running.release()
            self._starting.release()

    def publish(self, link: str) -> None:
        write_private(self._link, "" if self._config.accounts else link)
        self._starting.release()

    def ask_to_quit(self) -> None:
        """Leave a file for the server to find, because Windows has no signal to end a process."""
        self._quit.touch()

    def wait_until_asked(self) -> None:
        while not self._quit.exists():
            time.sleep(_POLL_SECONDS)

    def stop(self) -> bool:
        """Stop another process's server, and wait for that. Returns whether one was running."""
        if not self._config.folder.is_dir():
            return False
        with self._starting:
            with suppress(Timeout), self._running.acquire(timeout=0):
                return False
            self.ask_to_quit()
            with suppress(Timeout), self._running.acquire(timeout=_ENDING_SECONDS):
                return True
        raise SettingError(f"The server on {self._config.home} did not stop. End its process.")

    def _take_over(self) -> None:
        """Take the lock. A server that is stopping is waited for."""
        deadline = time.monotonic() + _ENDING_SECONDS
        while time.monotonic() < deadline:
            with suppress(Timeout):
                self._running.acquire(timeout=0)
                return
            if not self._quit.exists():
                with suppress(FileNotFoundError):
                    link = self._link.read_text(encoding="utf-8")
                    raise AlreadyRunningError(self._config.home, link)
            time.sleep(_POLL_SECONDS)
        raise AlreadyRunningError(self._config.home)
