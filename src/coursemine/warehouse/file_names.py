"""People name files after people, so no file's name is stored. A keyed tag stands in for it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath

from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.errors import InputError
from coursemine.language import Note

# Notes may also name files that were passed over, and so have no account.
_FILE_VALUES = ("file", "files")


class FileNames:
    def __init__(self, parts: Iterable[CourseData], pseudonyms: Pseudonyms) -> None:
        self._pseudonyms = pseudonyms
        kinds = {account.file: account.kind for part in parts for account in part.files}
        self._tags = {name: self._tag(name, kind) for name, kind in kinds.items()}

    def hidden(self, part: CourseData) -> CourseData:
        files = tuple(replace(account, file=self._tags[account.file]) for account in part.files)
        return replace(part, files=files, notes=tuple(map(self._hidden_in, part.notes)))

    def shown(self, text: str) -> str:
        """For the messages of the import itself, which are not kept."""
        return _swapped(text, {tag: name for name, tag in self._tags.items()})

    @contextmanager
    def shown_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            file = error.file and self.shown(error.file)
            raise InputError(self.shown(error.problem), file=file, row=error.row) from None

    def _tag(self, name: str, kind: str) -> str:
        # Lying in one folder is a hint that two files are of one course.
        path = PurePosixPath(name)
        folder = f"{self._pseudonyms.of(str(path.parent))[:4]}/" if path.parent.name else ""
        return f"{folder}{kind} {self._pseudonyms.of(path.name.encode().hex())[:8]}"

    def _hidden_in(self, note: Note) -> Note:
        values = dict(note.values)
        for key, value in values.items():
            if key in _FILE_VALUES and isinstance(value, str) and value not in self._tags:
                values[key] = self._tags.setdefault(value, self._tag(value, "file"))
            elif isinstance(value, str):
                values[key] = _swapped(value, self._tags)
        return Note(note.template, values)


def _swapped(text: str, swaps: dict[str, str]) -> str:
    pattern = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(pattern, lambda found: swaps[found[0]], text) if swaps else text
