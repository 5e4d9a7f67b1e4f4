"""A learning platform on loopback that speaks LTI 1.3 in the shapes that Moodle does.

It is reached as `localhost` and the tool as 127.0.0.1, so browsers take them for two sites.
"""

import html
import itertools
import json
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/membership#"
ROSTER = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
_numbers = itertools.count(1)


@cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


def form(action, fields, target="_self"):
    inputs = "".join(
        f'<input type="hidden" name="{name}" value="{html.escape(value)}">'
        for name, value in fields.items()
    )
    send = "<script>document.forms[0].submit()</script>"
    return f'<form method="post" action="{action}" target="{target}">{inputs}</form>{send}'


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # a connection beyond it is tried again only after a second


class Lms:
    def __init__(self, tool):
        self.tool, self.client_id, self.deployment = tool, f"client{next(_numbers)}", "1"
        self.key, self.tool_keys = "first", None
        self.members, self.page_size = None, 25  # without members, no roster service is offered
        self.answers = {}  # by path: (status, headers, body) in place of the usual answer
        self.requests, self.registered, self._hints = [], None, {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.lms = self
        self.address = f"http://localhost:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def settings(self, source, kind="moodle"):
        """What an administrator types in."""
        given = {"kind": kind, "source": source, "issuer": self.address}
        given |= {"client_id": self.client_id, "deployments": self.deployment}
        return given | {f"{n}_url": f"{self.address}/{n}" for n in ("login", "token", "keys")}

    def claims(self, nonce, user, role, course, **changes):
        now = int(time.time())
        roster = {"context_memberships_url": f"{self.address}/members", "service_versions": ["2.0"]}
        claims = {
            "iss": self.address,
            "aud": self.client_id,
            "sub": str(user),
            "iat": now,
            "exp": now + 60,
            "nonce": nonce,
            "name": "Wilhelmina Quastenflosser",
            f"{CLAIM}deployment_id": self.deployment,
            f"{CLAIM}message_type": "LtiResourceLinkRequest",
            f"{CLAIM}version": "1.3.0",
            f"{CLAIM}target_link_uri": f"{self.tool}/lti/launch/",
            f"{CLAIM}resource_link": {"id": "3"},
            f"{CLAIM}context": {"id": str(course), "title": f"Course {course}"},
            f"{CLAIM}roles": [role if ":" in role else ROLE + role],
            ROSTER: roster if self.members is not None else None,
        }
        return {name: value for name, value in (claims | changes).items() if value is not None}

    def token(self, claims, key=None):
        return jwt.encode(claims, private_key(key or self.key), "RS256", {"kid": self.key})

    def initiation(self, user, role="Learner", course="1"):
        hint = str(next(_numbers))
        self._hints[hint] = user, role, course
        return {
            "iss": self.address,
            "client_id": self.client_id,
            "login_hint": str(user),
            "lti_message_hint": hint,
            "target_link_uri": f"{self.tool}/lti/launch/",
        }

    def link(self, user, role, course, framed=False):
        return f"{self.address}/course?user={user}&role={role}&course={course}&framed={framed:d}"

    def get_course(self, sent, _headers):
        fields = self.initiation(sent["user"], sent["role"], sent["course"])
        if sent["framed"] == "0":
            return form(f"{self.tool}/lti/login/", fields)
        frame = '<iframe name="tool" width="900" height="500"></iframe>'
        return frame + form(f"{self.tool}/lti/login/", fields, "tool")

    def get_login(self, sent, _headers):
        user, role, course = self._hints.pop(sent["lti_message_hint"])  # a hint works once
        fixed = "scope", "response_type", "response_mode", "prompt", "client_id", "login_hint"
        expected = "openid", "id_token", "form_post", "none", self.client_id, str(user)
        assert tuple(sent[name] for name in fixed) == expected
        assert sent["redirect_uri"] == f"{self.tool}/lti/launch/"
        token = self.token(self.claims(sent["nonce"], user, role, course))
        return form(sent["redirect_uri"], {"id_token": token, "state": sent["state"]})

    def get_keys(self, _sent, _headers):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(private_key(self.key).public_key(), as_dict=True)
        return {"keys": [key | {"kid": self.key, "alg": "RS256", "use": "sig"}]}

    def post_token(self, sent, _headers):
        assertion = sent["client_assertion"]
        key = jwt.PyJWKSet.from_dict(self.tool_keys)[jwt.get_unverified_header(assertion)["kid"]]
        claims = jwt.decode(assertion, key, ["RS256"], audience=f"{self.address}/token")
        assert (claims["sub"], sent["grant_type"]) == (self.client_id, "client_credentials")
        assert sent["scope"].endswith("/contextmembership.readonly")
        return {"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}

    def get_members(self, sent, headers):
        assert headers["Authorization"] == "Bearer granted"
        assert headers["Accept"] == "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
        start = int(sent.get("from", 0))
        end = start + self.page_size
        more = {"Link": f'<{self.address}/members?from={end}>; rel="next"'}
        return 200, more if end < len(self.members) else {}, {"members": self.members[start:end]}

    def get_configuration(self, _sent, _headers):
        family = {"product_family_code": "moodle"}
        return {
            "issuer": self.address,
            "authorization_endpoint": f"{self.address}/login",
            "token_endpoint": f"{self.address}/token",
            "jwks_uri": f"{self.address}/keys",
            "registration_endpoint": f"{self.address}/register",
            "https://purl.imsglobal.org/spec/lti-platform-configuration": family,
        }

    def post_register(self, sent, headers):
        assert headers["Authorization"] == "Bearer invited"
        self.registered = sent
        return sent | {"client_id": self.client_id, TOOL: {"deployment_id": self.deployment}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer("get", dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._answer("post", json.loads(body) if body[:1] == "{" else dict(parse_qsl(body)))

    def log_message(self, *_args):
        pass

    def _answer(self, method, sent):
        lms, path = self.server.lms, urlsplit(self.path).path
        lms.requests.append(self.path)
        usual = getattr(lms, f"{method}_{path[1:]}", lambda *_: (204, {}, ""))
        answer = lms.answers.get(self.path) or usual(sent, self.headers)
        answer = answer() if callable(answer) else answer
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
