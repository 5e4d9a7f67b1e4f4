import io
import plistlib
import subprocess
import sys

import pytest
from PIL import Image

from coursemine.desktop import icons, launchers

HOME = 'Thị\'s 100% "$HOME" \\'
# Prints the dialog, and makes the server's start fail by the statement given.
FAILING = """
import sys, warnings
from coursemine.desktop import __main__ as desktop, dialogs
from coursemine.web import server
statement = sys.argv.pop(1)
server.serve = lambda *_: exec(statement)
dialogs.system_language = lambda: "en"
dialogs.show = lambda *texts: sys.__stdout__.buffer.write("\\n".join(map(str, texts)).encode())
sys.exit(desktop.run())
"""


@pytest.mark.parametrize(
    ("statement", "told", "is_home_usable"),
    [
        ("import lost", "No module named 'lost'", True),
        ("warnings.warn('Missing required CPU features.', RuntimeWarning)", "lacks AVX2", True),
        ("pass", "home", False),
    ],
)
def test_a_failed_start_shows_a_message_and_leaves_a_log(
    tmp_path, monkeypatch, statement, told, is_home_usable
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    if not is_home_usable:
        (tmp_path / "home").touch()
    ended = subprocess.run([sys.executable, "-c", FAILING, statement], capture_output=True)
    title, problem, *_, log = ended.stdout.decode().splitlines()
    assert (ended.returncode, title, ended.stderr) == (1, "coursemine could not start", b"")
    assert told in problem
    assert "Traceback" in (tmp_path / log).read_text(encoding="utf-8")


@pytest.mark.parametrize(("draw", "side"), [(icons.ico, 256), (icons.icns, 512)])
def test_the_icon_is_that_of_the_pages(draw, side):
    with Image.open(io.BytesIO(draw())) as picture:
        assert picture.size == (side, side)
        assert picture.getpixel((side // 2, side // 4 + 8)) == (0x1B, 0x55, 0x83, 255)


@pytest.mark.posix(reason="the installer makes the launcher")
def test_the_launcher_for_linux(run, tmp_path, monkeypatch):
    monkeypatch.setattr(launchers, "place", lambda: tmp_path / "menu/coursemine.desktop")
    run("launcher", "--home", f"/{HOME}")
    lines = launchers.place().read_text(encoding="utf-8").splitlines()
    home = r'''"/Thị's 100%% \\"\\$HOME\\" \\\\"'''
    assert f'Exec="{sys.executable}" "-P" "-m" "coursemine.desktop" "--home" {home}' in lines
    run("launcher", "--remove")
    assert not launchers.place().exists()


@pytest.mark.posix(reason="runs a shell script")
def test_the_launcher_for_macos(tmp_path, monkeypatch):
    (python := tmp_path / "a python").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >"$0.got"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    launchers.make(bundle := tmp_path / "coursemine.app", tmp_path / HOME)
    about = plistlib.loads((bundle / "Contents/Info.plist").read_bytes())
    assert (bundle / "Contents/Resources" / about["CFBundleIconFile"]).exists()
    script = bundle / "Contents/MacOS" / about["CFBundleExecutable"]
    subprocess.run(["sh", "-c", 'test -x "$0" && . "$0" && wait', script], check=True)
    got = (tmp_path / "a python.got").read_text(encoding="utf-8").splitlines()
    assert got == ["-P", "-m", "coursemine.desktop", "--home", str(tmp_path / HOME)]
    launchers.remove(bundle)
    assert not bundle.exists()
