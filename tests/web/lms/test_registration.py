import re
import subprocess
import sys

import pytest
from django.utils import timezone

from coursemine.web.config import current
from coursemine.web.lti.models import Platform, RegistrationLink
from tests.web.lms.platform import TOOL
from tests.web.site import text_of


def new_link(campus):
    page = campus.manage(link_source=campus.source, link_addresses=campus.lms.address)
    return re.search(r'id="link">http://[^/]+([^<]+)', page.text)[1]


def register(campus, link, lms=None):
    address = f"{(lms or campus.lms).address}/configuration"
    query = {"openid_configuration": address, "registration_token": "invited"}
    return campus.site.client().get(link, query)


def test_a_link_registers_once(site, new_campus):
    campus = new_campus(None)
    link = new_link(campus)
    assert "Paste this link" in text_of(site.client().get(link))
    assert "is registered" in text_of(register(campus, link))
    sent = campus.lms.registered
    assert sent["redirect_uris"] == [f"{current().address}/lti/launch/"]
    assert sent["token_endpoint_auth_method"] == "private_key_jwt"
    assert sent[TOOL]["target_link_uri"].startswith(f"http://{sent[TOOL]['domain']}/")
    assert Platform.objects.get(source=campus.source).kind == "moodle"
    campus.enter()
    assert "works once" in text_of(register(campus, link))


def test_a_link_expires(new_campus):
    campus = new_campus(None)
    link = new_link(campus)
    RegistrationLink.objects.update(until=timezone.now())
    assert register(campus, link).status_code == 403
    assert not campus.lms.requests


@pytest.mark.parametrize("field", [None, "issuer", "jwks_uri", "registration_endpoint"])
def test_a_link_reaches_only_the_addresses_that_it_was_made_for(new_campus, field):
    campus, other = new_campus(None), new_campus(None).lms
    usual = campus.lms.get_configuration({}, {})
    campus.lms.answers["/configuration"] = usual | {field: other.address}
    response = register(campus, new_link(campus), None if field else other)
    assert "not among the addresses" in text_of(response)
    assert not other.requests
    assert not campus.lms.registered


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"keys_url": "http://moodle.example/certs"}, "https://"),
        ({"login_url": "javascript:alert(1)"}, "https://"),
        ({"token_url": "https://a.example\\@b.example"}, "https://"),
        ({"deployments": " "}, "every field"),
        ({"source": "uploads-1"}, "source is taken"),
        ({"source": "a/b"}, "64 letters"),
    ],
)
def test_bad_settings_are_explained(new_campus, change, reason):
    campus = new_campus(None)
    response = campus.manage(**campus.lms.settings(campus.source) | change)
    assert response.status_code == 400
    assert reason in re.search(r'role="alert">(.*)', response.text)[1]


def test_platforms_share_no_source_and_no_client(campus, new_campus):
    other = new_campus(None)
    assert "is taken" in text_of(other.manage(**other.lms.settings(campus.source)))
    assert "registered already" in text_of(other.manage(**campus.lms.settings(other.source)))


def test_the_key_set_is_public_only(site):
    (key,) = site.client().get("/lti/keys/").json()["keys"]
    assert set(key) == {"kty", "kid", "n", "e", "alg", "use"}


def test_the_application_runs_without_the_extra(tmp_path):
    program = """
import pathlib, sys
sys.modules.update(dict.fromkeys(["pylti1p3", "jwt", "jwcrypto", "authlib"]))
from coursemine.web.config import Config
from coursemine.web.settings import prepare
prepare(Config(home=pathlib.Path(sys.argv[1]), accounts=True))
import coursemine.web.upkeep
from django.test import Client
client = Client(SERVER_NAME="127.0.0.1")
assert client.get("/sign-in/").status_code == 200
assert "coursemine[sso]" in client.get("/lti/login/").text
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
