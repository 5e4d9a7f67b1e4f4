"""Showing a message to someone who has no terminal."""

import ctypes
import locale
import os
import shutil
import subprocess
import sys
from pathlib import Path

from coursemine.language import LANGUAGES

_WARNING_IN_FRONT = 0x30 | 0x10000  # MB_ICONWARNING | MB_SETFOREGROUND
_ALERT = ("on run texts", "display alert (item 1 of texts) message (item 2 of texts)", "end run")


def show(title: str, text: str, otherwise: Path | None = None) -> None:
    """Show a dialog until it is dismissed. A desktop without dialogs opens the file `otherwise`."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, title, _WARNING_IN_FRONT)
        return
    commands = [
        ["osascript", *(word for line in _ALERT for word in ("-e", line)), title, text],
        ["zenity", "--warning", "--no-markup", f"--title={title}", f"--text={text}"],
        ["kdialog", f"--title={title}", f"--sorry={text}"],
        ["notify-send", "--urgency=critical", "--", title, text],
        *([["xdg-open", str(otherwise)]] if otherwise else []),
    ]
    if command := next((words for words in commands if shutil.which(words[0])), None):
        subprocess.run(command, check=False)


def system_language() -> str:
    if sys.platform == "win32":
        name = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    else:
        name = os.environ.get("LC_ALL") or os.environ.get("LANG", "")
    return name[:2] if name[:2] in LANGUAGES else "en"
