"""A file's text, as UTF-8 whatever it was saved in."""

import codecs
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.formats import limits
from coursemine.sources.formats.file import HEAD_BYTES, File

# Left free, the detector takes most Windows-1252 files for something more exotic.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_TAKEN_AS = later("{file} was read as {encoding}.\nIf letters look wrong, give {setting.encoding}.")


@dataclass(frozen=True)
class Text:
    file: File
    encoding: str
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, file: File, encoding: str | None) -> "Text":
        if encoding:
            return cls(file, encoding)
        taken = _detected(file)
        note = Note(_TAKEN_AS, {"file": file.name, "encoding": _ENCODINGS[taken]})
        return cls(file, taken, () if taken == "utf_8" else (note,))

    def blocks(self) -> Iterator[bytes]:
        """The text in blocks of UTF-8, without a byte order mark."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        try:
            for number, block in enumerate(self.file.blocks()):
                texts = map(decoder.decode, _slices(block))
                if is_utf8:
                    deque(texts, maxlen=0)  # only to see that it can be decoded
                else:
                    block = b"".join(map(str.encode, texts))
                yield block if number else block.removeprefix(codecs.BOM_UTF8)
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise _not_text(self.file.name) from error

    def lines(self) -> Iterator[bytes]:
        """Blocks of whole lines, each line ending in a line feed."""
        rest = b""
        for block in self.blocks():
            # A final carriage return may be half of a line end.
            line_feed = block.rfind(b"\n")
            end = max(line_feed, block.rfind(b"\r", line_feed + 1, -1)) + 1
            if end:
                yield _with_line_feeds(rest + block[:end])
            rest = block[end:] if end else rest + block
            limits.check_line(self.file.name, len(rest))
        if rest:
            yield _with_line_feeds(rest + b"\n")


def _slices(block: bytes) -> Iterator[bytes]:
    """The block in slices that stay in the processor's cache, where they are decoded faster."""
    return (block[start : start + HEAD_BYTES] for start in range(0, len(block), HEAD_BYTES))


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _detected(file: File) -> str:
    """The encoding, judged from the first block that is not ASCII, however late it comes."""
    from charset_normalizer import from_bytes

    sample = next((block for block in file.blocks() if not block.isascii()), b"")
    sample += b" " * (len(sample) % 2)  # a line feed is only half a character of UTF-16
    matches = from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=100, preemptive_behaviour=False
    )
    # Its own ranking prefers Windows-1252 even for valid UTF-8 that holds a sign such as ✓.
    possible = {name for match in matches for name in match.could_be_from_charset}
    if not possible:
        raise _not_text(file.name)
    return min(possible, key=list(_ENCODINGS).index)


def _not_text(name: str) -> InputError:
    problem = _(
        "Some letters cannot be read.\n"
        "Give the file's {setting.encoding}, such as cp1250 or shift_jis, or save it again as "
        "UTF-8."
    )
    return InputError(problem, file=name)
