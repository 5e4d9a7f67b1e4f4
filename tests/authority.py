"""A certificate authority of the tests' own, for servers on loopback."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest


def issue(folder, *, days=1, address="127.0.0.1"):
    """Two files: a new authority, and a server's certificate with its key."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    signer, own = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def certificate(name, key, lasts, *extensions):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={n}") for n in (name, "authority"))
        times = now - timedelta(days=2), now + timedelta(days=lasts)
        made = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), *times
        )
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
            *extensions,
        ):
            made = made.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return made.sign(signer, hashes.SHA256()).public_bytes(pem)

    signs = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    secret = own.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    authority, chain = folder / "authority.pem", folder / "server.pem"
    authority.write_bytes(
        certificate("authority", signer, 1, x509.BasicConstraints(True, 0), signs)
    )
    chain.write_bytes(certificate("server", own, days, names) + secret)
    return authority, chain


def secured(server, folder, **certificate):
    """Make a server speak https. Returns the file of the authority that vouches for it."""
    authority, chain = issue(folder, **certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(chain)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return authority
