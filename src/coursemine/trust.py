"""Which certificates of other servers are trusted, and what to say of one that is not."""

import os
import ssl
import sys
from pathlib import Path
from typing import Any

from requests import Session
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from coursemine.language import _, later
from coursemine.version import VERSION

_UNKNOWN_AUTHORITY = later(
    "The certificate of {server} is from an authority that this computer does not trust. Add that "
    "authority to the system's trust store, or name its file in the variable SSL_CERT_FILE."
)
_OUT_OF_DATE = later("The certificate of {server} has expired, or is not valid yet.")
_OTHER_NAME = later("The certificate of {server} is for another name. Check the address.")
_REFUSED = later("The certificate of {server} was refused: {reason}.")
# By the codes of OpenSSL (X509_V_ERR) and of macOS (errSec).
_PROBLEMS = {
    **dict.fromkeys((2, 18, 19, 20, 21, -67843), _UNKNOWN_AUTHORITY),
    **dict.fromkeys((9, 10, -67818), _OUT_OF_DATE),
    **dict.fromkeys((62, 64, -67602), _OTHER_NAME),
}


class SystemTrust(HTTPAdapter):
    """A transport that trusts the system's authorities, besides those that requests brings."""

    _context: ssl.SSLContext | None = None

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, True, cert)
        if host["scheme"] != "https":
            return host, pool
        bundle = verify if isinstance(verify, str) else DEFAULT_CA_BUNDLE_PATH
        self._context = self._context or _context(bundle)
        return host, {**pool, "ssl_context": self._context}

    def protect(self, session: Session) -> None:
        """Make this the session's only transport, and have it call us by our name."""
        session.adapters.clear()
        session.mount("", self)
        session.headers["User-Agent"] = f"coursemine/{VERSION}"
        # Otherwise a .netrc file's password would be sent along, or replace a token.
        session.auth = lambda request: request

    def cert_verify(self, *_args: Any) -> None:
        """The context has the authorities. requests would read them for every connection."""


def _context(bundle: str) -> ssl.SSLContext:
    # Python reads the stores of Linux and Windows by itself, but not macOS's keychain.
    if sys.platform == "darwin":
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.create_default_context()
    for path in map(Path, {bundle, os.environ.get("SSL_CERT_FILE") or bundle}):
        if path.exists():
            context.load_verify_locations(**{"capath" if path.is_dir() else "cafile": str(path)})
    return context


def first_cause(error: BaseException) -> BaseException:
    """The system's own error, such as "Connection refused", which requests wraps three times."""
    cause = error.__cause__ or error.__context__
    return first_cause(cause) if cause else error


def certificate_problem(error: BaseException, server: str) -> str | None:
    """What is wrong with the server's certificate, if that is why a request failed."""
    cause = first_cause(error)
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return None
    return _(_PROBLEMS.get(cause.verify_code, _REFUSED), server=server, reason=cause.verify_message)
