"""Keyed hashes that stand in for ids, names and emails."""

import hmac
import secrets
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_TYPESET = str.maketrans("’‘ʼ‐–—", "'''---")


@dataclass(frozen=True)
class Pseudonyms:
    """The hashes of one site. Without a stored key they mean nothing outside this process."""

    source: str = "default"
    key: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)

    def of(self, identity: str) -> str:
        return self.of_each([identity])[0]

    def of_each(self, identities: Sequence[str]) -> list[str]:
        begun, hashes = hmac.new(self.key, f"{self.source}\0".encode(), "sha256"), []
        for identity in identities:
            own = begun.copy()
            own.update(one_form(identity).encode())
            hashes.append(own.hexdigest()[:24])
        return hashes

    def ties(self, same_person: Mapping[str, str] | None) -> list[tuple[str, str]]:
        """The user's pairs of identities that are one person, as `combine` takes them."""
        return [(self.of(str(a)), self.of(str(b))) for a, b in (same_person or {}).items()]


@dataclass(frozen=True)
class Remembering(Pseudonyms):
    """Pseudonyms that keep in memory what each hash stood for."""

    plain: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    # A course's files name the same people again and again.
    _keys: dict[str, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def of_each(self, identities: Sequence[str]) -> list[str]:
        new = [identity for identity in dict.fromkeys(identities) if identity not in self._keys]
        for key, identity in zip(super().of_each(new), new, strict=True):
            self.plain.setdefault(key, identity)
            self._keys[identity] = key
        return list(map(self._keys.__getitem__, identities))


def one_form(identity: str) -> str:
    """An identity in one form for any letter case, spacing, and order of "Surname, Given"."""
    plain = unicodedata.normalize("NFKC", identity).casefold()
    plain = plain if plain.isascii() else plain.translate(_TYPESET)
    return " ".join(sorted(plain.replace(",", " ").split()))
