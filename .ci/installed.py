"""Use the installer under Wine as a teacher would, from installing to uninstalling.

`.ci/windows` prepares Wine. The browser is Linux's Chromium, to which Wine hands each link.
"""

import getpass
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

WINE = "/usr/lib/wine/wine64"
PREFIX = Path(os.environ["WINEPREFIX"])
USER = PREFIX / "drive_c/users" / getpass.getuser()
PROGRAM = USER / "AppData/Local/Programs/coursemine"
DATA = USER / "AppData/Local/coursemine"
SHORTCUT = USER / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/coursemine.lnk"
REGISTRY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\coursemine"
DATA_ON_WINDOWS = rf"C:\users\{USER.name}\AppData\Local\coursemine"
FILES = USER / "Downloads of Thị"
OPENED = PREFIX / "opened"
SPARE_PYTHON = PREFIX / "drive_c/spare"  # presses buttons while the installed one is removed
PATIENCE_SECONDS = 300

# Presses the main button of the window with this title, if the window shows this text.
PRESS = """
import ctypes, sys
title, text = sys.argv[1:]
user, shown = ctypes.windll.user32, ctypes.create_unicode_buffer(2000)

@ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
def look_at(control, _):
    user.GetWindowTextW(control, shown, len(shown))
    if text in shown.value:
        user.PostMessageW(window, 0x111, 1, 0)  # WM_COMMAND, IDOK
        print("pressed")
    return text not in shown.value

# NSIS adds a space to the title of some pages.
if window := user.FindWindowW(None, title) or user.FindWindowW(None, title + " "):
    user.EnumChildWindows(window, look_at, 0)
"""


def wine(*words, check=True):
    done = subprocess.run([WINE, *words], input=b"", capture_output=True, cwd=FILES)
    assert not (check and done.returncode), (words, done.returncode, done.stderr)
    return done


def typed(line):
    """Run a line in the Command Prompt, with the installed command."""
    folder = r"%LOCALAPPDATA%\Programs\coursemine"
    (FILES / "typed.cmd").write_text(f"@set PATH={folder};%PATH%\n@{line}\n", newline="\r\n")
    return wine("cmd", "/c", "typed.cmd").stdout.decode()


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def catch_links():
    browser = PREFIX / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >"{OPENED}.new" && mv "{OPENED}.new" "{OPENED}"\n')
    browser.chmod(0o755)
    wine("reg", "add", r"HKCU\Software\Wine\WineBrowser", "/v", "Browsers", "/d", browser, "/f")


def double_click(file):
    OPENED.unlink(missing_ok=True)
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run([WINE, "start", "/unix", file], check=True, **quiet)


def confirm(title, text):
    until(lambda: b"pressed" in wine(SPARE_PYTHON / "python.exe", "-c", PRESS, title, text).stdout)


def opened_link():
    until(OPENED.exists)
    return OPENED.read_text().strip()


def click():
    """Open the Start menu's entry. Returns the link that it gives the browser."""
    start = time.monotonic()
    double_click(SHORTCUT)
    link = opened_link()
    print(f"  the browser opened {time.monotonic() - start:.1f} s after the click")
    return link


def has_ended():
    return b"pythonw.exe" not in wine("tasklist").stdout


def install(setup):
    with setup.open("rb") as file:
        assert b'level="asInvoker"' in file.read(1_000_000)  # it asks for no administrator
    wine(setup, "/S")
    size = sum(path.stat().st_size for path in PROGRAM.rglob("*") if path.is_file())
    print(f"  {setup.stat().st_size / 1e6:.0f} MB became {size / 1e6:.0f} MB")
    entry = SHORTCUT.read_bytes()
    assert b"pythonw.exe" in entry  # the Python without a console
    assert "coursemine.ico".encode("utf-16-le") in entry
    assert b"uninstall.exe" in wine("reg", "query", REGISTRY, "/v", "UninstallString").stdout


def first_start(page):
    link = click()
    start = time.monotonic()
    page.goto(link)
    expect(page.get_by_role("heading", name="coursemine is starting")).to_be_visible()
    expect(page.get_by_label("Drop the course's downloads here")).to_be_attached()
    print(f"  the first page came {time.monotonic() - start:.1f} s later")
    assert click() == link
    assert link not in (DATA / "coursemine.log").read_text(encoding="utf-8")


def use_the_command():
    typed("coursemine demo --downloads .")
    typed("coursemine fuzzy --help > help.txt")
    assert "α" in (FILES / "help.txt").read_text(encoding="utf-8")
    (FILES / "Extra.txt").touch()
    found = json.loads(typed(r'coursemine rules Java\*.csv --if "Ex*" --format json'))
    assert found["rows"]


def upload(page):
    page.get_by_label("Drop the course's downloads here").set_input_files([*FILES.glob("Java/*")])
    page.get_by_label("Exam", exact=True).fill("50")
    page.get_by_role("button", name="Show the findings").click()
    expect(page.get_by_role("heading", name="Ex7 goes with higher marks")).to_be_visible()
    course = page.url.removesuffix("findings/")
    page.goto(f"{course}rules/")
    expect(page.get_by_role("heading", name="The best 100 rules")).to_be_visible()
    assert page.request.get(f"{course}report.pdf").body().startswith(b"%PDF")


def upgrade_while_running(page, setup):
    (leftover := PROGRAM / "runtime/Lib/site-packages/coursemine/of_an_older_version.py").touch()
    earlier = opened_link()
    double_click(setup)
    confirm("coursemine Setup", "If coursemine is running, it will be closed")
    confirm("coursemine Setup", "coursemine is now in the Start menu")
    assert not leftover.exists()
    assert opened_link() != earlier
    page.goto(opened_link())
    expect(page.get_by_role("link", name="Java").first).to_be_visible()


def quit_from_the_page(page):
    page.get_by_role("link", name="Quit").click()
    page.get_by_role("button", name="Quit now").click()
    expect(page.get_by_role("heading", name="coursemine has stopped")).to_be_visible()
    until(has_ended)
    log = (DATA / "coursemine.log").read_text(encoding="utf-8")
    assert "Traceback" not in log, log


def failed_start(page):
    for file in DATA.glob("web/accounts.sqlite*"):
        file.write_bytes(b"damaged " * 1000)
    page.goto(click())
    expect(page.get_by_text("The database of accounts cannot be used")).to_be_visible()
    confirm("coursemine could not start", rf"{DATA_ON_WINDOWS}\coursemine.log")
    until(has_ended)
    assert "not a database" in (DATA / "coursemine.log").read_text(encoding="utf-8")


def uninstall():
    double_click(PROGRAM / "uninstall.exe")
    confirm("coursemine Uninstall", "will be uninstalled")
    confirm("coursemine Uninstall", DATA_ON_WINDOWS)
    only_the_data_stays()


def uninstall_silently():
    wine(PROGRAM / "uninstall.exe", "/S")
    only_the_data_stays()


def only_the_data_stays():
    until(lambda: wine("reg", "query", REGISTRY, check=False).returncode)
    assert not PROGRAM.exists()
    assert not SHORTCUT.exists()
    assert (DATA / "key").exists()
    assert list(DATA.glob("warehouse/courses/*/*.parquet"))


def step(function, *arguments):
    print(function.__name__.replace("_", " ").capitalize(), flush=True)
    function(*arguments)


def main(setup):
    FILES.mkdir()
    catch_links()
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        step(install, setup)
        shutil.copytree(PROGRAM / "runtime", SPARE_PYTHON, ignore=lambda *_: ["site-packages"])
        step(first_start, page)
        step(use_the_command)
        step(upload, page)
        step(upgrade_while_running, page, setup)
        step(quit_from_the_page, page)
        step(failed_start, page)
        step(uninstall)
        step(install, setup)
        step(uninstall_silently)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
