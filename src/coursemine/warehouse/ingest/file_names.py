"""A file's name may be a person's, so it is stored as a keyed tag and a title of harmless words."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath

from coursemine.course.model import CourseData, FileAccount
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.course.remarks import personal_words
from coursemine.errors import InputError
from coursemine.language import Note, _, ngettext

# Notes may also name files that were passed over, and so have no account.
_FILE_VALUES = ("file", "files")
_WORD = re.compile(r"[^\W_]+")
_HIDDEN = "…"
# What platforms and teachers call their files. No word of these is anybody's name.
_HARMLESS = re.compile(
    r"(?i)logs?|grades?|gradebook|marks|results?|scores?|quiz(zes)?|exam|resit|final|midterm|events"
    r"|participants|courseid|progress|completion|responses|completestats|discussion|backup|moodle2?"
    r"|course|students?|analysis|report|activity|comma|semicolon|tab|separated|real|table|data|old|new"
    r"|bewertungen|noten|ergebnisse|klausur|calificaciones|notas|notes|resultados|résultats|examen"
    r"|csv|tsv|txt|xlsx?|ods|jsonl?|parquet|gz|zip|mbz|pdf|docx?|png|jpe?g|md|readme|html?"
    r"|\d{1,4}|20\d{6}|[ws]s\d\d|v\d"
)


class FileNames:
    """Swaps the names of an import's files for tags, and back."""

    def __init__(
        self, parts: Sequence[CourseData], pseudonyms: Pseudonyms, course: str | None = None
    ) -> None:
        self._pseudonyms = Pseudonyms(pseudonyms.source, pseudonyms.key)  # that remember nothing
        kinds = {account.file: account.kind for part in parts for account in part.files}
        self._tags = {name: self._tag(name, kind) for name, kind in kinds.items()}
        titles = [name for p in parts for name in (p.name, *p.activities["name"], *p.items["name"])]
        titles.append(course)
        self._known = {word for title in titles for word in _WORD.findall((title or "").casefold())}
        self._aliases = {key for part in parts for key in part.aliases["key"].to_list()}
        self._notes = [note for part in parts for note in part.notes]

    def hidden(self, part: CourseData) -> CourseData:
        files = tuple(
            replace(one, file=self._tags[one.file], title=self._title(one.file))
            for one in part.files
        )
        return replace(part, files=files, notes=tuple(map(self._hidden_in, part.notes)))

    def shown(self, text: str) -> str:
        """The text with real file names in place of tags, for messages that are not stored."""
        return _swapped(text, {tag: name for name, tag in self._tags.items()})

    def revealed(self, data: CourseData) -> CourseData:
        """What was made of hidden parts, with the notes as they were. It must not be stored."""
        tags = {tag: name for name, tag in self._tags.items()}
        before = {repr(self._hidden_in(note)): note for note in self._notes}
        notes = (before.get(repr(note)) or _swapped_in(note, tags) for note in data.notes)
        return replace(data, notes=tuple(notes))

    def notes_of(self, data: CourseData) -> tuple[str, ...]:
        """The course's notes, with the names of this import's files and titles of earlier ones."""
        names = {tag: name for name, tag in self._tags.items()}
        files = (replace(one, title=names.get(one.file, one.title)) for one in data.files)
        return tuple(map(str, with_titles(replace(data, files=tuple(files))).notes))

    @contextmanager
    def shown_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            file = error.file and self.shown(error.file)
            raise type(error)(self.shown(error.problem), file=file, row=error.row) from None

    def _tag(self, name: str, kind: str) -> str:
        # Lying in one folder is a hint that two files are of one course.
        path = PurePosixPath(name)
        folder = f"{self._pseudonyms.of(str(path.parent))[:4]}/" if path.parent.name else ""
        return f"{folder}{kind} {self._pseudonyms.of(path.name.encode().hex())[:8]}"

    def _title(self, name: str) -> str:
        """The name with only its harmless words. Empty if nothing but an ending is left."""
        personal = personal_words(name, self._pseudonyms, self._aliases)

        def kept(found: re.Match[str]) -> str:
            is_harmless = found[0].casefold() in self._known or _HARMLESS.fullmatch(found[0])
            return found[0] if is_harmless and found[0] not in personal else _HIDDEN

        title = re.sub(rf"{_HIDDEN}([\W_]*{_HIDDEN})+", _HIDDEN, _WORD.sub(kept, name))
        return title if _WORD.search(title.partition(".")[0]) else ""

    def _hidden_in(self, note: Note) -> Note:
        values = dict(note.values)
        for key, value in values.items():
            if key in _FILE_VALUES and isinstance(value, str) and value not in self._tags:
                values[key] = self._title(value) or _HIDDEN
            elif isinstance(value, str):
                values[key] = _swapped(value, self._tags)
        return Note(note.template, values)


def with_titles(data: CourseData) -> CourseData:
    """A stored course with its files called as their owner would know them."""
    titles = {one.file: one.title or _described(one) for one in data.files if one.title is not None}
    files = (replace(one, file=titles.get(one.file, one.file), title=None) for one in data.files)
    notes = (_swapped_in(note, titles) for note in data.notes)
    return replace(data, files=tuple(files), notes=tuple(notes)) if titles else data


def titles_of(parts: Sequence[CourseData]) -> list[str]:
    """What the history calls the files of parts whose names are hidden."""
    return sorted({file for part in parts for file in with_titles(part).own_files})


def _described(account: FileAccount) -> str:
    return ngettext(
        "{kind} with {count} row",
        "{kind} with {count} rows",
        account.rows_read,
        kind=_(account.kind),
    )


def _swapped_in(note: Note, swaps: dict[str, str]) -> Note:
    values = {k: _swapped(v, swaps) if isinstance(v, str) else v for k, v in note.values.items()}
    return Note(note.template, values)


def _swapped(text: str, swaps: dict[str, str]) -> str:
    pattern = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    return re.sub(pattern, lambda found: swaps[found[0]], text) if swaps else text
