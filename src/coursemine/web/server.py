"""Running the application: one process with several threads, behind a proxy or on loopback."""

import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

from coursemine.errors import SettingError
from coursemine.web.config import Config
from coursemine.web.instance import AlreadyRunningError, Instance
from coursemine.web.starting import Starting

THREADS = 8  # more only share the two cores, and make the slowest pages slower
_BROWSER_SECONDS = 5  # for a browser to fetch the news of a failed start


def serve(
    config: Config,
    announce: Callable[[str], object],
    show: Callable[[str], object] | None = None,
    *,
    demo: bool = False,
) -> None:
    """Run until interrupted or asked to quit. `announce` gets the address, once it answers.

    `show` opens a browser, and gets the address before the application loads. If a personal server
    is running already, both get that one's address.
    """
    instance = Instance(config)
    with ExitStack() as stack:
        try:
            stack.enter_context(instance.claimed())
        except AlreadyRunningError as running:
            if config.accounts or not (show and running.link):
                raise
            announce(running.link)
            show(running.link)
            return
        listener = stack.enter_context(listening(config))
        config = replace(config, port=listener.getsockname()[1])
        owner_path = f"/enter/{config.owner_token}/"
        link = config.address + ("/" if config.accounts else owner_path)
        instance.publish(link)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        # Polars hands the interpreter over at every step, and would wait 5 ms to get it back.
        sys.setswitchinterval(0.001)
        starting = Starting(owner_path)
        loaded = stack.enter_context(ExitStack())  # closed after the last request has ended
        stack.enter_context(_answering(config, listener, starting))
        if show:
            threading.Thread(target=show, args=[link], daemon=True).start()
        try:
            starting.hand_over(loaded.enter_context(_application(config, demo=demo)))
        except BaseException as failure:
            starting.fail(failure)
            if show and isinstance(failure, Exception):
                starting.failure_seen.wait(_BROWSER_SECONDS)
            raise
        with suppress(KeyboardInterrupt):
            announce(link)
            instance.wait_until_asked()
        instance.ask_to_quit()  # From now on a second start waits, and does not take the link.


def listening(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise SettingError(
            f"Port {config.port} of {config.host} cannot be used ({error.strerror}). "
            "Give another with --port, or --port 0 for any free one."
        ) from None


def make_server(
    config: Config, listener: socket.socket, application: WSGIApplication, **more: Any
) -> Any:
    if config.url:
        more |= {"trusted_proxy": config.proxy, "trusted_proxy_headers": {"x-forwarded-for"}}
    return create_server(
        application,
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        recv_bytes=1 << 20,  # by 8 kB, receiving a large log takes longer than reading it
        ident="coursemine",
        url_scheme="https" if config.https else "http",
        # A little above the limit, the application still gets to explain it.
        max_request_body_size=(config.max_upload_mb + 16) << 20,
        **more,
    )


@contextmanager
def _answering(
    config: Config, listener: socket.socket, application: WSGIApplication
) -> Iterator[None]:
    """Answer requests in other threads. At the end, those that have begun may finish."""
    connections: dict[int, Any] = {}
    server = make_server(config, listener, application, map=connections)
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(connections))
        loop.join()


@contextmanager
def _application(config: Config, *, demo: bool) -> Iterator[WSGIApplication]:
    """Load the application, which takes seconds, and run its background work."""
    from coursemine.web.settings import prepare

    prepare(config)
    from django.core.handlers.wsgi import WSGIHandler

    from coursemine.web import accounts, background, moodle_login, upkeep
    from coursemine.web.lti.grants import forget_expired
    from coursemine.web.upload.pending import discard_all, discard_old
    from coursemine.web.upload.views import load_demo
    from coursemine.web.who import names

    discard_all()
    try:
        accounts.admit_owner(not config.accounts)
        upkeep.start_warm_up()
        if demo:
            load_demo()
        upkeep.start_chores(discard_old, forget_expired, names.forget_old, moodle_login.forget_old)
        yield WSGIHandler()
    finally:
        background.pool.close()
        discard_all()
