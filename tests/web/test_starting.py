"""A server's start and end, without the application."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from coursemine.errors import WarehouseError
from coursemine.web import server
from coursemine.web.config import Config
from coursemine.web.instance import AlreadyRunningError, Instance


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(server.signal, "signal", lambda *_: None)
    monkeypatch.setattr(server.sys, "setswitchinterval", lambda _seconds: None)
    return Config(home=tmp_path, port=0)


def get(link, **headers):
    return httpx.get(link, headers=headers, trust_env=False, timeout=30)


def loaded(_request, respond):
    respond("200 OK", [])
    return [b"loaded"]


def test_the_browser_opens_first_on_a_page_that_says_it_is_starting(config, monkeypatch):
    pages, seen = [], threading.Event()

    @contextmanager
    def slowly(_config, demo):
        assert seen.wait(30)
        yield loaded

    def show(link):
        pages.extend([get(link), get(link, **{"Accept-Language": "fr-FR, de;q=0.8"})])
        seen.set()

    def announce(link):
        pages.append(get(link))
        Instance(config).ask_to_quit()

    monkeypatch.setattr(server, "_application", slowly)
    server.serve(config, announce, show)
    english, german, last = pages
    assert "coursemine is starting" in english.text
    assert english.headers["Refresh"] == "1"
    assert 'lang="de"' in german.text
    assert last.text == "loaded"
    assert not (config.folder / "link").exists()


def test_only_the_owner_is_told_why_the_start_failed(config, monkeypatch):
    pages, shown = [], threading.Event()

    def failing(_config, demo):
        raise WarehouseError("<b>No room</b>")

    def show(link):
        pages.extend([get(httpx.URL(link).join("/")), get(link)])
        shown.set()

    monkeypatch.setattr(server, "_application", failing)
    with pytest.raises(WarehouseError):
        server.serve(config, pytest.fail, show)
    assert shown.wait(30)
    assert [page.status_code for page in pages] == [503, 503]
    assert ["&lt;b&gt;No room" in page.text for page in pages] == [False, True]


def start(config):
    """The running server's link, or None if there was none and this start has won."""
    try:
        with Instance(config).claimed():
            return None
    except AlreadyRunningError as running:
        return running.link


def test_a_double_click_never_gets_the_link_of_a_killed_server(config):
    config.folder.mkdir()
    (config.folder / "link").write_text("stale")
    first = Instance(config)
    with ThreadPoolExecutor(1) as other, first.claimed():
        second = other.submit(start, config)
        with pytest.raises(TimeoutError):
            second.result(0.2)
        first.publish("fresh")
        assert second.result(30) == "fresh"


def test_a_click_just_after_quitting_starts_anew(config):
    first = Instance(config)
    with ThreadPoolExecutor(1) as other:
        with first.claimed():
            first.publish("ending")
            first.ask_to_quit()
            second = other.submit(start, config)
            with pytest.raises(TimeoutError):
                second.result(0.2)
        assert second.result(30) is None
    assert not (config.folder / "quit").exists()
