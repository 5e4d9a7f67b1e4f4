"""The files of the courses. Each is named after its content and is never changed."""

import hashlib
import io
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from coursemine.course import schema
from coursemine.course.build import conform
from coursemine.errors import WarehouseError
from coursemine.language import _
from coursemine.warehouse.storage.catalogue import StoredCourse


def path_of(folder: Path, course_id: int, table: str, digest: str) -> Path:
    return Path(folder, str(course_id), _file_name(table, digest))


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def encode(table: pl.DataFrame) -> bytes:
    if "time" in table.columns:
        table = table.sort("person", "time", maintain_order=True)  # packs best
    buffer = io.BytesIO()
    table.write_parquet(buffer, compression="zstd", statistics=False)
    return buffer.getvalue()


def write(path: Path, content: bytes) -> None:
    # A file of that name may be in use, or may be what a killed import left half written.
    if not (path.exists() and path.read_bytes() == content):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)


def read(folder: Path, course: StoredCourse, table: str) -> pl.DataFrame:
    """A table as today's schema has it, whichever release wrote it."""
    if table not in course.tables:
        return conform(table, None)
    frame = pl.read_parquet(verified(folder, course, table))
    return frame if frame.schema == schema.TABLES[table] else conform(table, frame)


def read_together(folder: Path, courses: Iterable[StoredCourse], table: str) -> pl.DataFrame:
    """A table of several courses with their `course_id`, many times faster than one by one."""
    having = [course for course in courses if table in course.tables]
    for course in having:
        verified(folder, course, table)
    paths = [path_of(folder, course.id, table, course.tables[table]) for course in having]
    ids = pl.Series("course_id", [course.id for course in having], pl.Int64)
    if not having:
        return conform(table, None).with_columns(ids)
    try:
        rows = pl.scan_parquet(
            paths, schema=schema.TABLES[table], glob=False, include_file_paths="path"
        ).collect()
    except (pl.exceptions.SchemaError, pl.exceptions.ColumnNotFoundError):  # of another release
        return pl.concat(
            read(folder, course, table).with_columns(course_id=pl.lit(course.id, pl.Int64))
            for course in having
        )
    # No file is empty, so the path changes with each.
    return rows.with_columns(ids.gather(rows["path"].rle_id())).drop("path")


def verified(folder: Path, course: StoredCourse, table: str) -> bytes:
    path = path_of(folder, course.id, table, course.tables[table])
    content = path.read_bytes()
    if digest_of(content) != course.tables[table]:
        raise damaged(path)
    return content


def damaged(path: Path | str) -> WarehouseError:
    problem = _(
        "{path} is missing or damaged. Restore the warehouse from a backup, or run "
        "`coursemine check` to learn which course to import again.",
        path=path,
    )
    return WarehouseError(problem)


def strays(folder: Path, courses: Iterable[StoredCourse]) -> list[Path]:
    """The files that no course uses: replaced ones, and those of an import that was cut short."""
    used: dict[str, set[str]] = defaultdict(set)
    for course in courses:
        used[str(course.id)].update(_file_name(*table) for table in course.tables.items())
    return [
        Path(own, name)
        for own in folder.glob("*/")
        for name in set(os.listdir(own)) - used[own.name]  # noqa: PTH208 (far faster)
        if name.endswith(".parquet")
    ]


def sweep(folder: Path, courses: Iterable[StoredCourse]) -> list[Path]:
    """Delete the strays. Returns those that stay, as Windows keeps a file that is open."""
    unused = strays(folder, courses)
    for path in unused:
        with suppress(PermissionError):
            path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    return [path for path in unused if path.exists()]


def _file_name(table: str, digest: str) -> str:
    return f"{table}-{digest}.parquet"
