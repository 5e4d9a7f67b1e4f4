"""A file's text, as UTF-8 whatever it was saved in."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.documents import limits
from coursemine.sources.file import HEAD_BYTES, File

# Left free, the detector takes most Windows-1252 files for something more exotic.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_MARKS = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16", codecs.BOM_UTF16_BE: "utf_16"}
_TAKEN_AS = later("{file} was read as {encoding}. If letters look wrong, give --encoding.")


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
        """UTF-8 without a byte order mark."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        lines = 0
        try:
            for number, block in enumerate(self.file.blocks()):
                text = decoder.decode(block)
                utf8 = block if is_utf8 else text.encode()
                yield utf8 if number else utf8.removeprefix(codecs.BOM_UTF8)
                lines += utf8.count(b"\n")
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                lines += error.object.count(b"\n", 0, error.start)
            raise _not_text(self.file.name, lines + 1) from error

    def lines(self) -> Iterator[bytes]:
        """Blocks of whole lines, each line ending in a line feed."""
        rest = b""
        for block in self.blocks():
            block = rest + block
            # A final carriage return may be half of a line end.
            end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
            rest = block[end:]
            limits.check_line(self.file.name, len(rest))
            if end:
                yield _with_line_feeds(block[:end])
        if rest:
            yield _with_line_feeds(rest + b"\n")


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _detected(file: File) -> str:
    if marked := [name for mark, name in _MARKS.items() if file.head.startswith(mark)]:
        return marked[0]
    sample = _telling_sample(file)
    if sample.isascii():
        return "utf_8"
    from charset_normalizer import from_bytes

    best = from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=100, preemptive_behaviour=False
    ).best()
    if best is None:
        raise _not_text(file.name, None)
    return best.encoding


def _telling_sample(file: File) -> bytes:
    """Whole characters from the first place that is not ASCII, however late it comes."""
    blocks = file.blocks()
    block = next((block for block in blocks if not block.isascii()), b"")
    lines = (block + next(blocks, b"")[:HEAD_BYTES]).splitlines()
    sample = bytearray()
    for line in lines:
        if not line.isascii():
            sample += line + b"\n"
            if len(sample) > HEAD_BYTES // 8:
                break
    return bytes(sample)


def _not_text(name: str, row: int | None) -> InputError:
    problem = _(
        "Some letters cannot be read. Give the file's --encoding, such as cp1250 or shift_jis, "
        "or save it again as UTF-8."
    )
    return InputError(problem, file=name, row=row)
