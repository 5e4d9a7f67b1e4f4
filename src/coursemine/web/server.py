"""Running the application: one process with several threads, behind a proxy or on loopback."""

import logging
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from filelock import FileLock, Timeout

from coursemine.errors import SettingError
from coursemine.web.config import Config
from coursemine.web.settings import prepare

log = logging.getLogger("coursemine")
THREADS = 8  # more only share the two cores, and make the slowest pages slower


def serve(config: Config, announce: Callable[[str], None], *, demo: bool = False) -> None:
    """Run until interrupted. `announce` gets the address to open, once it answers."""
    with _alone(config), listening(config) as listener:
        config = replace(config, port=listener.getsockname()[1])
        prepare(config)
        from coursemine.web import accounts, background, moodle_login
        from coursemine.web.lti.grants import forget_expired
        from coursemine.web.upload.pending import discard_all, discard_old
        from coursemine.web.upload.views import load_demo
        from coursemine.web.who import names

        discard_all()
        accounts.admit_owner(not config.accounts)
        background.start_warm_up()
        if demo:
            load_demo()
        server = make_server(config, listener)
        # Polars hands the interpreter over at every step, and would wait 5 ms to get it back.
        sys.setswitchinterval(0.001)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        try:
            background.start_chores(
                discard_old, forget_expired, names.forget_old, moodle_login.forget_old
            )
            announce(config.address + ("/" if config.accounts else f"/enter/{config.owner_token}/"))
            server.run()
        finally:
            background.pool.close()
            discard_all()


def listening(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise SettingError(
            f"Port {config.port} of {config.host} cannot be used ({error.strerror}). "
            "Give another with --port, or --port 0 for any free one."
        ) from None


def make_server(config: Config, listener: socket.socket) -> Any:
    from django.core.handlers.wsgi import WSGIHandler
    from waitress.server import create_server

    proxied: dict[str, Any] = {
        "trusted_proxy": config.proxy,
        "trusted_proxy_headers": {"x-forwarded-for"},
    }
    return create_server(
        WSGIHandler(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        recv_bytes=1 << 20,  # by 8 kB, receiving a large log takes longer than reading it
        ident="coursemine",
        url_scheme="https" if config.https else "http",
        # A little above the limit, the application still gets to explain it.
        max_request_body_size=(config.max_upload_mb + 16) << 20,
        **(proxied if config.url else {}),
    )


@contextmanager
def _alone(config: Config) -> Iterator[None]:
    """Hold the lock that lets only one server run on a home folder.

    Uploads and their jobs live in one process, and a second would delete them as leftovers.
    """
    for folder in (config.home, config.folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(config.folder / "server.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise SettingError(
            f"A server is already running on {config.home}. Stop it, or give another --home."
        ) from None
    try:
        yield
    finally:
        lock.release()
