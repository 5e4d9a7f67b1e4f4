"""What a terminal shows of long work, and how work ends that gets too little memory."""

import io
import logging
import subprocess
import sys
import time

import pytest

import coursemine
from coursemine import meter
from coursemine.cli import bar


def fractions(caplog, text):
    return [r.fraction for r in caplog.records if hasattr(r, "fraction") and r.msg == text]


def test_reading_tells_how_far_it_is(caplog, downloads):
    with caplog.at_level(logging.DEBUG, "coursemine"):
        coursemine.read(downloads["Java"])
    first, *between, last = fractions(caplog, "Reading the files…")
    assert (first, between[0], last) == (None, 0, 1)
    assert 0.9 < between[-1] < 1


def test_work_within_a_step_counts_as_its_share_and_steps_within_are_silent(caplog):
    with caplog.at_level(logging.DEBUG, "coursemine"), meter.step("outer"):
        for _size in meter.each([1, 3], float):
            meter.reached(0.5)
            with meter.step("inner"):
                meter.reached(0.9)
    assert fractions(caplog, "outer") == [None, 0, 0.125, 0.25, 0.625, 1]
    assert not fractions(caplog, "inner")


class Screen(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_shows_a_bar_for_long_work_only(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setenv("TERM", "xterm")
    with bar.logged():
        with meter.step("quick"):
            meter.reached(0.1)
        with meter.step("[slow]"):
            meter.reached(0.4)
            deadline = time.monotonic() + 30
            while "40%" not in screen.getvalue():
                assert time.monotonic() < deadline
                time.sleep(0.05)
            logging.getLogger("coursemine").warning("[a] warning")
    assert "quick" not in screen.getvalue()
    assert "[slow]" in screen.getvalue()
    assert "[a] warning" in screen.getvalue()


def capped(megabytes, *words):
    line = ["sh", "-c", f'ulimit -v {megabytes * 1024}; exec "$@"', "-", sys.executable]
    words = [*line, "-m", "coursemine", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, timeout=100)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("megabytes", [150, 450])
def test_too_little_memory_ends_with_a_message(downloads, megabytes):
    ended = capped(megabytes, "usage", downloads["Java"])
    assert ended.returncode == 2
    assert "There is not enough memory" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert "stack backtrace" not in ended.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_cap_changes_no_other_end():
    assert capped(50_000, "--version").stdout.startswith("coursemine")
    assert capped(50_000, "no-such-command").returncode == 2
