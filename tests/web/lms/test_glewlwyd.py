"""Signing in through Glewlwyd, the OpenID provider that Debian packages, over https."""

import shutil
import sqlite3
import ssl
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from jwcrypto.jwk import JWK

from coursemine.web.config import current
from coursemine.web.sso.models import Identity, Provider
from tests.authority import issue
from tests.warehouse.servers import free_port

TABLES = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
SECRET = "a-secret-of-the-client"


@pytest.fixture
def provider(tmp_path, monkeypatch):
    """A client of its API, signed in as the user that its tables come with."""
    if not (shutil.which("glewlwyd") and TABLES.exists()):
        pytest.skip("Glewlwyd is not installed")
    port, (authority, chain) = free_port(), issue(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript("PRAGMA synchronous = OFF;" + TABLES.read_text())
    modules = {"user_module": "user", "client_module": "client", "plugin_module": "plugin"}
    modules |= {"user_auth_scheme_module": "scheme"}
    lines = [
        f'port={port}; bind_address="127.0.0.1"; external_url="https://127.0.0.1:{port}"',
        'api_prefix="api"; login_url="login.html"; log_mode="console"; log_level="ERROR"',
        'admin_scope="g_admin"; profile_scope="g_profile"; hash_algorithm="SHA512"',
        f'use_secure_connection=true; secure_connection_key_file="{chain}"',
        f'secure_connection_pem_file="{chain}"',
        f'database={{type="sqlite3"; path="{tmp_path / "db"}"}}',
        *(f'{name}_path="/usr/lib/glewlwyd/{folder}"' for name, folder in modules.items()),
    ]
    (tmp_path / "conf").write_text(";\n".join(lines))
    trust = ssl.create_default_context(cafile=authority)
    with (
        subprocess.Popen(["glewlwyd", f"--config-file={tmp_path / 'conf'}"]) as process,
        httpx.Client(
            base_url=f"https://127.0.0.1:{port}/api", verify=trust, trust_env=False
        ) as api,
    ):
        try:
            deadline = time.monotonic() + 30
            while not api.cookies:
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
                with suppress(httpx.ConnectError):
                    api.post("/auth/", json={"username": "admin", "password": "password"})
            yield api
        finally:
            process.terminate()
    Provider.objects.all().delete()
    Identity.objects.all().delete()


def register(api, issuer):
    key = JWK.generate(kty="RSA", size=2048)
    parameters = {
        "iss": issuer,
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key.export_to_pem(private_key=True, password=None).decode(),
        "cert": key.export_to_pem().decode(),
        **dict.fromkeys(("access-token-duration", "refresh-token-duration", "code-duration"), 600),
        **dict.fromkeys(("auth-type-code-enabled", "pkce-allowed", "pkce-required"), True),
        **{f"auth-type-{kind}-enabled": False for kind in ("token", "id-token", "none", "refresh")},
        "jwks-show": True,
    }
    client = {"client_id": "tool", "confidential": True, "password": SECRET, "enabled": True}
    client |= {"redirect_uri": [f"{current().address}/sso/return/"], "scope": []}
    client |= {
        "authorization_type": ["code"],
        "token_endpoint_auth_method": ["client_secret_basic"],
    }
    for method, path, sent in [
        ("POST", "/mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters}),
        ("POST", "/client/", client),
        ("PUT", "/user/admin", {"enabled": True, "scope": ["g_admin", "g_profile", "openid"]}),
        ("PUT", "/auth/grant/tool", {"scope": "openid"}),
    ]:
        answer = api.request(method, path, json=sent)
        assert answer.is_success, (path, answer.text)


def test_signing_in_through_a_real_provider(site, provider):
    issuer = f"{provider.base_url}oidc"
    register(provider, issuer)
    form = {"name": "Campus", "issuer": issuer, "client_id": "tool", "secret": SECRET}
    saved = site.client("administrator").post("/manage/sign-in/", form | {"open_sign_up": "on"})
    assert saved.status_code == 302, saved.text

    browser = site.client()
    back = provider.get(browser.get("/sso/start/")["Location"] + "&g_continue").headers["Location"]
    returned = browser.get("/sso/return/", dict(parse_qsl(urlsplit(back).query)))
    assert returned.status_code == 302, (back, returned.text)
    assert browser.session["_auth_user_id"] == str(Identity.objects.get(issuer=issuer).account.pk)
