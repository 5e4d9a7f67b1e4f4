"""LTI, single sign-on and the web services trust the same authorities."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from coursemine.errors import CoursemineError
from coursemine.sources.platforms.moodle.site.service import connected
from coursemine.web.sso.outgoing import Outgoing
from tests.authority import secured


class Answer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", len(body := b'{"userid": 7, "functions": []}'))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_args):
        pass


def as_tool(address):
    with Outgoing([address]) as outgoing:
        return outgoing.json("POST", address)["userid"]


def as_client(address):
    with connected(address, "token") as service:
        return service.user


@pytest.mark.parametrize("ask", [as_tool, as_client])
@pytest.mark.parametrize(
    ("variable", "certificate", "problem"),
    [
        ("SSL_CERT_FILE", {}, None),
        ("REQUESTS_CA_BUNDLE", {}, None),
        ("UNRELATED", {}, "authority that this computer does not trust"),
        ("SSL_CERT_FILE", {"days": -1}, "has expired"),
        ("SSL_CERT_FILE", {"address": "127.0.0.2"}, "for another name"),
    ],
)
def test_a_private_authority(ask, variable, certificate, problem, tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Answer) as server:
        monkeypatch.setenv(variable, str(secured(server, tmp_path, **certificate)))
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"https://127.0.0.1:{server.server_port}"
        if problem:
            with pytest.raises(CoursemineError, match=problem):
                ask(address)
        else:
            assert ask(address) == 7
