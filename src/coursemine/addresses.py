"""Reading the address of a web server."""

import ipaddress
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def web_parts(address: str) -> SplitResult | None:
    """The parts of an http or https address, if there is no doubt about its server."""
    try:
        parts = urlsplit(address)
        parts.port  # noqa: B018 (a port that is no number raises here)
    except ValueError:
        return None
    # Libraries disagree on where the host is in an address with these signs.
    is_plain = parts.hostname and not set(parts.netloc) & set("@\\ ")
    return parts if is_plain and parts.scheme in ("https", "http") else None


def is_safe(parts: SplitResult) -> bool:
    """Whether nobody on the way can read what is sent there."""
    return parts.scheme == "https" or is_loopback(parts.hostname or "")


def origin(parts: SplitResult) -> str:
    """The scheme, host and port, in one spelling."""
    usual = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual).removesuffix(':')}"
