"""Who uses a course's resources and self-tests, and does it go with better marks?"""

from importlib import import_module
from typing import TYPE_CHECKING

from coursemine.errors import (
    ContradictionError,
    CoursemineError,
    InputError,
    LimitError,
    SettingError,
    WarehouseError,
)
from coursemine.version import VERSION

if TYPE_CHECKING:
    from coursemine.analyses.progress import student_key
    from coursemine.api.course import Course, MaskedCourse
    from coursemine.api.examples import example
    from coursemine.api.progress import own_progress
    from coursemine.api.question import ask
    from coursemine.api.reading import read, read_all
    from coursemine.api.result import Result
    from coursemine.api.warehouse import Warehouse
    from coursemine.batch.cluster import cluster
    from coursemine.batch.run import analyse_all
    from coursemine.language import translated
    from coursemine.mining import Transactions, itemsets, rules
    from coursemine.mining.fuzzy import Memberships, fuzzy_itemsets, fuzzy_rules

__version__ = VERSION
__all__ = [
    "ContradictionError",
    "Course",
    "CoursemineError",
    "InputError",
    "LimitError",
    "MaskedCourse",
    "Memberships",
    "Result",
    "SettingError",
    "Transactions",
    "Warehouse",
    "WarehouseError",
    "analyse_all",
    "ask",
    "cluster",
    "example",
    "fuzzy_itemsets",
    "fuzzy_rules",
    "itemsets",
    "own_progress",
    "read",
    "read_all",
    "rules",
    "student_key",
    "translated",
]

# Loaded on first use, so that `coursemine --help` does not wait for Polars.
_HOMES = {
    "Course": "api.course",
    "MaskedCourse": "api.course",
    "Memberships": "mining.fuzzy",
    "Result": "api.result",
    "Transactions": "mining",
    "Warehouse": "api.warehouse",
    "analyse_all": "batch.run",
    "ask": "api.question",
    "cluster": "batch.cluster",
    "example": "api.examples",
    "fuzzy_itemsets": "mining.fuzzy",
    "fuzzy_rules": "mining.fuzzy",
    "itemsets": "mining",
    "own_progress": "api.progress",
    "read": "api.reading",
    "read_all": "api.reading",
    "rules": "mining",
    "student_key": "analyses.progress",
    "translated": "language",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'coursemine' has no attribute {name!r}")
    return getattr(import_module(f"coursemine.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
