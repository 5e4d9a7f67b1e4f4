"""Writing a command line, and expanding file names where the shell does not."""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

# PowerShell leaves the rest of a line alone after this word. The Command Prompt passes it on to us.
_VERBATIM = "--%"
_VARIABLE = re.compile(r"(?<=%)(\w)(?=\w*(?:\(x86\))?[%:])", re.IGNORECASE)  # its first letter


def command_line(words: Sequence[str]) -> str:
    """The words as this system's shell takes them."""
    return windows_line(words) if os.name == "nt" else shlex.join(words)


def windows_line(words: Sequence[str]) -> str:
    """The words for the Command Prompt. PowerShell takes them too, and runs no part of them."""
    program, *arguments = map(_windows_word, words)
    # PowerShell would act on these even between quotes.
    verbatim = any(re.search('[$`"“”„]|^$', word) or _VARIABLE.search(word) for word in words)
    return " ".join([program, *[_VERBATIM] * verbatim, *arguments])


def _windows_word(word: str) -> str:
    if re.fullmatch(r"--[\w-]+|\w[\w./\\:-]*", word):
        return word
    # The Command Prompt fills in %NAME% between quotes too, unless quotes break the name up.
    parts = _VARIABLE.split(word)
    return "".join(part if place % 2 else _quoted(part) for place, part in enumerate(parts))


def _quoted(text: str) -> str:
    """Backslashes are doubled before a quote, and so is a quote, which keeps quotes in pairs."""
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""') + '"'


def as_meant(words: Sequence[str]) -> list[str]:
    """A program's arguments, with ~ as the home folder, which Windows' shells do not expand."""
    words = words[1:] if list(words[:1]) == [_VERBATIM] else words
    return [
        os.path.expanduser(word) if os.name == "nt" and word.startswith(("~/", "~\\")) else word  # noqa: PTH111
        for word in words
    ]


def files_matching(patterns: Iterable[Path]) -> tuple[Path, ...]:
    """Expand * and ? in file names. A name that exists, or that matches nothing, stays as it is."""
    return tuple(path for pattern in patterns for path in _matches(pattern) or [pattern])


def _matches(pattern: Path) -> list[Path]:
    if os.path.lexists(pattern):
        return []
    found = glob.glob(str(pattern).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    # Excel keeps a hidden ~$NAME.xlsx beside each workbook that is open.
    return sorted(path for path in map(Path, found) if not path.name.startswith("~$"))
