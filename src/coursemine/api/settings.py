"""Settings that are given by keyword."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from coursemine.analysis.catalogue import unknown


def check_names(given: Mapping[str, Any], *groups: Any, also: Iterable[str] = ()) -> None:
    """Each keyword is a field of one of the dataclasses. A mistyped one gets the nearest."""
    known = [*(field.name for group in groups for field in fields(group)), *also]
    for name in given.keys() - known:
        raise unknown(name, known)
