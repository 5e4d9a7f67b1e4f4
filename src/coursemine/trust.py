"""Which certificates of other servers are trusted, and what to say of one that is not."""

import ssl
from typing import Any

from requests.adapters import HTTPAdapter

from coursemine.language import _, later

_UNKNOWN_AUTHORITY = later(
    "The certificate of {server} is from an authority that this computer does not trust. Add that "
    "authority to the system's trust store, or name its file in the variable SSL_CERT_FILE."
)
_OUT_OF_DATE = later("The certificate of {server} has expired, or is not valid yet.")
_OTHER_NAME = later("The certificate of {server} is for another name. Check the address.")
_REFUSED = later("The certificate of {server} was refused: {reason}.")
# By OpenSSL's X509_V_ERR codes.
_PROBLEMS = {
    **dict.fromkeys((2, 18, 19, 20, 21), _UNKNOWN_AUTHORITY),
    **dict.fromkeys((9, 10), _OUT_OF_DATE),
    **dict.fromkeys((62, 64), _OTHER_NAME),
}


class SystemTrust(HTTPAdapter):
    """A transport that trusts the system's authorities, besides those that requests brings."""

    _context: ssl.SSLContext | None = None

    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **options)
        if host["scheme"] != "https":
            return host, pool
        self._context = self._context or ssl.create_default_context()
        return host, {**pool, "ssl_context": self._context}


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
