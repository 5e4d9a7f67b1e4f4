"""Programs leave JSON about, with an id and a name for anything: groups, forums or packages."""

import re

from coursemine.sources.cells import words
from coursemine.sources.documents.records import Records
from coursemine.sources.documents.table import Table
from coursemine.sources.options import ReadOptions

# Some answers of Moodle's web services are about people, but are only a piece of the course.
_SAVED_ANSWER = re.compile(r"(^|/)(core|mod|enrol|gradereport)_[a-z_]*get_[a-z_]+\.[^/]*$")
_OF_ANYTHING = re.compile(r"u?id|identifier|idnumber|(full|display)?name|first|last")


def is_stray(records: Records, table: Table, options: ReadOptions, *, found: bool) -> bool:
    """JSON that was only found in a folder must be flat, and have a key that names people."""
    if _SAVED_ANSWER.search(records.file):
        return True
    if not found or any(map(table.has, options.columns.values())):
        return False
    keys = [header for header in table.header if not _OF_ANYTHING.fullmatch(words.key(header))]
    personal = any(words.fits(key, *words.IDENTITIES) for key in keys)
    return not personal or any(_holds_records(value) for value in records.head)


def _holds_records(value: object) -> bool:
    inner = value.values() if isinstance(value, dict) else ()
    return any(
        any(isinstance(entry, dict) for entry in v) if isinstance(v, list) else _holds_records(v)
        for v in inner
    )
