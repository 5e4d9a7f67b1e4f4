"""An icon among the user's applications, on macOS and Linux. On Windows the installer makes it."""

import plistlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import platformdirs

from coursemine.atomic import save
from coursemine.desktop import icons
from coursemine.errors import SettingError
from coursemine.version import VERSION


def place() -> Path:
    if sys.platform == "win32":
        raise SettingError(
            "On Windows the installer adds coursemine to the Start menu. Without it, make a "
            f'shortcut to: "{Path(sys.executable).with_name("pythonw.exe")}" -m coursemine.desktop'
        )
    if sys.platform == "darwin":
        return Path.home() / "Applications" / "coursemine.app"
    return platformdirs.user_data_path() / "applications" / "coursemine.desktop"


def make(path: Path, home: Path) -> None:
    """Write the kind of launcher that the path's suffix names. It runs this very Python."""
    words = [sys.executable, "-P", "-m", "coursemine.desktop", "--home", str(home)]
    for file, content in (_bundle if path.suffix == ".app" else _entry)(path, words).items():
        file.parent.mkdir(parents=True, exist_ok=True)
        save(file, content)
        if content.startswith(b"#!"):
            file.chmod(0o755)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _bundle(path: Path, words: list[str]) -> dict[Path, bytes]:
    about = {
        "CFBundleName": "coursemine",
        "CFBundleIdentifier": "local.coursemine",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": VERSION,
        "CFBundleExecutable": "coursemine",
        "CFBundleIconFile": "coursemine.icns",
        # A script has no architecture, and macOS would start it as an Intel program.
        "LSArchitecturePriority": ["arm64", "x86_64"],
        "LSUIElement": True,
    }
    # The script ends at once, because macOS does not start an application that is still running.
    script = f"#!/bin/sh\nnohup {shlex.join(words)} >/dev/null 2>&1 &\n"
    return {
        path / "Contents/Info.plist": plistlib.dumps(about),
        path / "Contents/MacOS/coursemine": script.encode(),
        path / "Contents/Resources/coursemine.icns": icons.icns(),
    }


def _entry(path: Path, words: list[str]) -> dict[Path, bytes]:
    """A file as freedesktop.org's Desktop Entry Specification has it."""
    quoted = ('"' + re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%") + '"' for word in words)
    keys = {
        "Type": "Application",
        "Name": "coursemine",
        "Comment": "Who uses a course's resources and self-tests?",
        "Exec": " ".join(quoted),
        "Icon": str(icons.SVG),
        "Terminal": "false",
        "Categories": "Education;",
    }
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})
    lines = "".join(f"{key}={value.translate(escapes)}\n" for key, value in keys.items())
    return {path: f"[Desktop Entry]\n{lines}".encode()}
