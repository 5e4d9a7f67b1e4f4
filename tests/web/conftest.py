"""One shared server for all tests of a process, with the example courses and a person per role.

Django can be set up only once, and before its models are imported, so that happens on import.
Tests that change something make their own accounts and courses.
"""

import atexit
import os
import shutil
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from coursemine.web import server
from coursemine.web.config import Config
from coursemine.web.settings import prepare

# Playwright keeps an event loop in the main thread, which Django takes for asynchronous code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

_HOME = Path(tempfile.mkdtemp(prefix="coursemine-web-"))
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
_LISTENER = server.listening(Config(home=_HOME, port=0))
atexit.register(_LISTENER.close)
_CONFIG = Config(home=_HOME, accounts=True, port=_LISTENER.getsockname()[1])
prepare(_CONFIG)

from django.conf import settings  # noqa: E402
from django.core.cache import cache  # noqa: E402
from django.core.handlers.wsgi import WSGIHandler  # noqa: E402
from django.test import override_settings  # noqa: E402

from tests.web.site import Site  # noqa: E402

settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # for speed


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker gets all these tests, so that each finds the server the same in every run."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.xdist_group("web"))


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("downloads"))


@pytest.fixture(autouse=True)
def no_earlier_attempts():
    cache.clear()


@pytest.fixture
def configured():
    """`with configured(max_upload_mb=1):` changes the server's `Config` for a while."""
    return lambda **changes: override_settings(COURSEMINE=replace(_CONFIG, **changes))


@pytest.fixture(scope="session")
def live(site):
    """The address of the real server, running in a thread of this process."""
    listener = _LISTENER.dup()  # it outlasts the closing at exit
    running = server.make_server(_CONFIG, listener, WSGIHandler())
    threading.Thread(target=running.run, daemon=True).start()
    return _CONFIG.address


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program, args=quiet)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, live, site):
    """`visit("teacher")` or `visit(account)` gives a signed-in page; `visit()` a stranger's.

    A script's error, or anything that the content security policy blocks, fails the test.
    """
    contexts, complaints = [], []

    def hear(message):
        if message.type == "error" and "status of 4" not in message.text:
            complaints.append(message.text)

    def open_page(who="stranger", **options):
        context = browser.new_context(base_url=live, **options)
        context.set_default_timeout(30_000)
        contexts.append(context)
        cookies = site.client(who).cookies.items()
        context.add_cookies([{"name": k, "value": c.value, "url": live} for k, c in cookies])
        page = context.new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", hear)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints
