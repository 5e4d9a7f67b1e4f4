"""The `serve` and `account` commands, each in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager

import click
import httpx
import pytest
from click.testing import CliRunner

from coursemine.cli import main
from tests.warehouse.conftest import postgresql  # noqa: F401
from tests.warehouse.servers import free_port

COMMAND = [sys.executable, "-m", "coursemine"]


@contextmanager
def serving(*options):
    """The process, and the link that it printed."""
    words = [*COMMAND, "serve", "--port", "0", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, httpx.URL(process.stdout.readline().strip())
        finally:
            process.terminate()


def client_of(link):
    return httpx.Client(base_url=link.join("/"), follow_redirects=True, trust_env=False, timeout=60)


def post(client, address, data=None, **more):
    client.get(address)
    token = next(value for name, value in client.cookies.items() if "form" in name)
    return client.post(address, data=data, headers={"X-CSRFToken": token}, **more)


def test_a_personal_server_needs_no_set_up_and_a_restart_leaves_nothing_hanging(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(click, "launch", (opened := []).append)
    uploads = tmp_path / "home" / "web" / "uploads"
    with serving() as (process, link), client_of(link) as owner:
        assert link.host == "127.0.0.1"
        assert "private link" in owner.get("/").text
        assert "Drop the course" in owner.get(link).text
        assert owner.get("/static/django_htmx/htmx-2.min.js").status_code == 200
        assert owner.get("/manage/accounts/").status_code == 403
        second = CliRunner().invoke(main, ["serve", "--port", "0"])
        assert "already running" in second.output
        second = CliRunner().invoke(main, ["serve", "--open"])
        assert (second.exit_code, second.stdout.strip(), opened) == (0, str(link), [str(link)])

        waiting = post(owner, "/upload/", files={"files": ("t.csv", b"id,Ex1\n1,1\n2,0\n")}).url
        assert list(uploads.rglob("t.csv"))
        process.kill()

    with serving("--demo") as (process, new_link), client_of(new_link) as client:
        assert not list(uploads.iterdir())
        assert client.get(link.path).status_code == 403
        assert "Formal Basics" in client.get(new_link).text
        assert "Choose the files again" in client.get(waiting.path).text
        cookies = client.cookies
        assert client.post("/quit/").status_code == 403
        assert "coursemine has stopped" in post(client, "/quit/").text
        assert process.wait(120) == 0
    assert "No server is running" in CliRunner().invoke(main, ["quit"]).output

    with serving("--accounts") as (process, link), client_of(link) as former_owner:
        former_owner.cookies = cookies
        assert former_owner.get("/api/v1/courses").status_code == 401
        assert CliRunner().invoke(main, ["serve", "--open"]).exit_code == 2
        assert "has stopped" in CliRunner().invoke(main, ["quit"]).output
        assert process.wait(120) == 0


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--host", "0.0.0.0"], "needs accounts"),
        (["--url", "https://example.edu"], "needs accounts"),
        (["--host", "0.0.0.0", "--accounts"], "https address"),
        (["--accounts", "--url", "http://example.edu"], "https address"),
    ],
)
def test_it_refuses_to_be_reachable_without_accounts_and_https(options, told):
    refused = CliRunner().invoke(main, ["serve", *options])
    assert (refused.exit_code, told in refused.output) == (2, True)


def test_behind_a_proxy_cookies_are_secure_and_forms_work():
    port, public = free_port(), "https://coursemine.example.edu"
    proxied = {"Host": "coursemine.example.edu", "X-Forwarded-For": "192.0.2.7", "Origin": public}
    with (
        serving("--accounts", "--url", public, "--port", str(port)),
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=proxied, trust_env=False
        ) as client,
    ):
        page = client.get("/sign-in/")
        assert "max-age=" in page.headers["Strict-Transport-Security"]
        assert "Secure" in page.headers["Set-Cookie"]
        cookie = page.headers["Set-Cookie"].partition(";")[0]
        sent = {"Cookie": cookie, "X-CSRFToken": cookie.partition("=")[2]}
        tried = client.post("/sign-in/", data={"username": "a", "password": "b"}, headers=sent)
        assert "The name or the password is wrong" in tried.text


def test_a_shared_server_on_postgresql(postgresql):  # noqa: F811
    address = postgresql.url(postgresql.load("SELECT 1")).replace("reader@", "owner@")
    database = ["--database", address]
    made = [*COMMAND, "account", "ada", "--admin", *database]
    invitation = httpx.URL(subprocess.check_output(made, text=True).strip()).path
    with serving("--accounts", *database) as (_process, link), client_of(link) as client:
        password = dict.fromkeys(("new_password1", "new_password2"), "a long enough phrase")
        assert "Connect a Moodle site" in post(client, invitation, password).text
        assert "ada" in client.get("/manage/accounts/").text
