"""The files in the paths that a user gives, and each one's bytes however it is packed."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from coursemine import meter
from coursemine.atomic import is_in_use, reason_of
from coursemine.errors import InputError
from coursemine.language import _
from coursemine.sources.formats import limits

HEAD_BYTES = 1 << 16
BLOCK_BYTES = 8 * limits.MB
DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".mbz"),
}
# These may be data or prose, so their content decides.
_OPEN_SUFFIXES = {"", ".txt", ".log", ".dat"}
_WAREHOUSE_TABLE = re.compile(r"[a-z]+-[0-9a-f]{20}\.parquet")
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True, eq=False)
class File:
    """A file to read, on the disk or in an archive.

    `name` is what the user calls the file, with no folder above the one that they gave.
    """

    name: str
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    # What the file takes up on disk or in its archive.
    stored_size: int
    # Found in a folder or archive, not named by the user.
    found: bool = False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Damage met while reading them becomes an `InputError`."""
        try:
            with self.opener() as stream:
                yield stream
        except (EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise damaged(self.name) from error
        except OSError as error:
            if error.strerror is None:
                raise damaged(self.name) from error
            if is_in_use(error):
                raise InputError(reason_of(error), file=self.name) from error
            problem = _(
                "This cannot be opened ({reason}). Check its name, and that you may read it.",
                reason=error.strerror,
            )
            raise InputError(problem, file=self.name) from error

    @cached_property
    def head(self) -> bytes:
        """The first unpacked bytes, by which the kind of file is recognised."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name.lower().removesuffix(".gz")).suffix

    def blocks(self) -> Iterator[bytes]:
        """The bytes in blocks that end with a line, so no character of UTF-8 is cut in two."""
        with self.open() as stream:
            size = 0
            # The first block is read several times over, to recognise the file.
            while block := stream.read(BLOCK_BYTES if size else BLOCK_BYTES // 4):
                block += stream.readline(BLOCK_BYTES)
                size += len(block)
                limits.check_unpacked(self.name, self.stored_size, size)
                if isinstance(stream, io.BufferedReader):  # the size of a packed file is not known
                    meter.reached(size / max(self.stored_size, 1))
                yield block


def whole(name: str, blocks: Iterator[bytes]) -> bytearray:
    """All of a file, for the formats that cannot be read piece by piece."""
    content = bytearray()
    for block in blocks:
        content += block
        limits.check_size(name, len(content), limits.WHOLE_BYTES)
    return content


def damaged(name: str, row: int | None = None) -> InputError:
    problem = _("The file is damaged or was cut short. Download it again.")
    return InputError(problem, file=name, row=row)


class Finder:
    """Finds files. They can be read until `archives` is closed."""

    def __init__(self, archives: ExitStack) -> None:
        self.files: list[File] = []
        self.clutter: list[str] = []
        self._archives = archives
        self._unpacked = 0

    def add_paths(self, paths: Iterable[str | PathLike[str]]) -> None:
        seen = set()
        listed = [Path(path) for path in paths]
        # With several folders, a file's own tells it from its namesakes, and shows its course.
        several = sum(given.is_dir() for given in listed) > 1
        for given in listed:
            for path, name in _below(given):
                name = f"{given.resolve().name}/{name}" if several and path != given else name
                if path.resolve() not in seen:
                    seen.add(path.resolve())
                    self._add(_on_disk(path, name, found=path != given), depth=0)

    def _add(self, file: File, depth: int) -> None:
        limits.check_files(len(self.files) + len(self.clutter) + 1)
        limits.check_depth(file.name, depth)
        if file.found and _is_clutter(file):
            self.clutter.append(file.name)
        elif file.head.startswith(b"\x1f\x8b"):
            self._add(replace(file, opener=partial(_gunzipped, file)), depth + 1)
        elif file.head.startswith(b"PK\x03\x04"):
            self._add_zip(file, depth)
        else:
            self.files.append(file)

    def _add_zip(self, file: File, depth: int) -> None:
        archive = self._open_zip(file, nested=depth > 0)
        members = [member for member in archive.infolist() if not member.is_dir()]
        size = sum(member.file_size for member in members)
        limits.check_unpacked(file.name, file.stored_size, size)
        if _OFFICE_MEMBERS & set(archive.namelist()):
            limits.check_size(file.name, size, limits.WHOLE_BYTES)
            self.files.append(file)
            return
        if "moodle_backup.xml" in archive.namelist():
            self.files.append(file)
            return
        self._unpacked += size
        limits.check_size(file.name, self._unpacked, limits.FILE_BYTES)
        for member in sorted(members, key=lambda member: member.filename):
            name = f"{file.name}/{member.filename}"
            opener = partial(_member, archive, member, file.name)
            self._add(File(name, opener, member.compress_size, found=True), depth + 1)

    def _open_zip(self, file: File, *, nested: bool) -> zipfile.ZipFile:
        stream = self._archives.enter_context(_copied(file) if nested else file.opener())
        try:
            return self._archives.enter_context(zipfile.ZipFile(stream))
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise damaged(file.name) from error


def _below(given: Path) -> Iterator[tuple[Path, str]]:
    if not given.is_dir():
        yield given, given.name
        return
    paths = []
    for path in given.rglob("*"):
        if path.is_file():
            paths.append(path)
            limits.check_files(len(paths))
    for path in sorted(paths):
        yield path, path.relative_to(given).as_posix()


def _on_disk(path: Path, name: str, *, found: bool) -> File:
    if not path.is_file():
        raise InputError(_("There is no such file or folder. Check the name."), file=str(path))
    size = path.stat().st_size
    limits.check_size(name, size, limits.FILE_BYTES)
    return File(name, lambda: path.open("rb"), size, found)


def _is_clutter(file: File) -> bool:
    parts = PurePosixPath(file.name).parts
    if any(part.startswith((".", "~$", "__MACOSX")) for part in parts):
        return True
    if _WAREHOUSE_TABLE.fullmatch(parts[-1]):
        return True
    rotated_log = ".log" in parts[-1].lower()  # tracking.log-20240301.gz
    return file.suffix not in DATA_SUFFIXES | _OPEN_SUFFIXES and not rotated_log


@contextmanager
def _copied(file: File) -> Iterator[IO[bytes]]:
    """A temporary copy. A zip is read by jumping about, which is slow inside another archive."""
    with TemporaryFile() as copy:
        copy.writelines(file.blocks())
        yield copy


@contextmanager
def _gunzipped(file: File) -> Iterator[IO[bytes]]:
    with file.opener() as packed, gzip.open(packed) as stream:
        yield stream  # type: ignore[misc]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:
        problem = _("This zip needs a password or a special program. Unpack it first.")
        raise InputError(problem, file=name) from error
