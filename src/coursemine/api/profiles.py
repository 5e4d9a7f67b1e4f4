"""Many profiles at once: from a file, a frame or a list."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from coursemine.analysis.fuzzy.advice import Profile
from coursemine.analysis.fuzzy.profiles import column_of, pairs_of
from coursemine.analysis.fuzzy.students import Columns
from coursemine.errors import InputError, SettingError
from coursemine.language import _
from coursemine.present import formats
from coursemine.sources.options import ReadOptions

Profiles = pl.DataFrame | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ReadProfiles:
    profiles: Mapping[int, Profile]  # by the row that each has in its file or frame
    note: str | None


def read_profiles(
    source: str | PathLike[str] | Profiles, columns: Columns, encoding: str | None
) -> ReadProfiles:
    """Columns that the course lacks, such as names, are passed over."""
    rows: Mapping[int, Mapping[str, Any]]
    if isinstance(source, str | PathLike):
        rows = _file_rows(source, encoding)
    else:
        rows = dict(enumerate(source.to_dicts() if isinstance(source, pl.DataFrame) else source, 1))
    profiles = {number: pairs_of(row) for number, row in rows.items()}
    firsts = dict(reversed([pair for profile in profiles.values() for pair in profile if pair[1]]))
    unused = [
        name for name, value in reversed(firsts.items()) if not _is_usable(columns, name, value)
    ]
    if len(unused) == len(firsts):
        raise SettingError(
            _(
                "The profiles have no value in any of the course's columns. Head them as there: "
                "{names}.",
                names=formats.names((column.name for column in columns.all), 12),
            )
        )
    kept = {row: [p for p in profile if p[0] not in unused] for row, profile in profiles.items()}
    note = _("These columns of the profiles were not used: {names}.", names=formats.names(unused))
    return ReadProfiles(kept, note if unused else None)


def _is_usable(columns: Columns, name: str, value: str) -> bool:
    try:
        return column_of(columns, name, value)[0].usual or columns.cohort.records.has_times
    except SettingError:
        return False


def _file_rows(path: str | PathLike[str], encoding: str | None) -> dict[int, dict[str, Any]]:
    from coursemine.sources.documents.finding import Finder
    from coursemine.sources.documents.table import Table
    from coursemine.sources.reading import open_file

    with ExitStack() as archives:
        finder = Finder(archives)
        finder.add_paths([path])
        options = ReadOptions(encoding=encoding)
        opened = [document for file in finder.files for document in open_file(file, options)[0]]
        if len(opened) != 1 or not isinstance(table := opened[0], Table):
            problem = _("Give the profiles as one table, with a heading for each column.")
            raise InputError(problem, file=Path(path).name)
        return {row[-1]: dict(zip(table.header, row, strict=False)) for row in table.rows().rows()}
