import json
import subprocess
import sys
from pathlib import Path

import pytest

from coursemine.shell import as_meant, command_line, files_matching, windows_line

AWKWARD = [
    *("Ex*", "!Ex2", "any(Ex*)", "A, B -> C", "it's", '"A, B" & echo x', "Thị", "", "a^b|c"),
    *("C:\\my files\\", 'a\\"b', "Exam (50%)", "Quiz (20%)", "%PATH%", "x%OS:W=y% z", "$(id)`"),
]


def test_the_systems_shell_passes_every_word_on_unchanged(tmp_path):
    (script := tmp_path / "echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = command_line([sys.executable, str(script), *AWKWARD]).replace(" --% ", " ", 1)
    assert json.loads(subprocess.check_output(line, shell=True)) == AWKWARD


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("--mark", "--mark"),
        ("C:\\Users\\log.csv", "C:\\Users\\log.csv"),
        ("Java Grades.xlsx", '"Java Grades.xlsx"'),
        ("Ex1,Ex2", '"Ex1,Ex2"'),
        ("R&D", '"R&D"'),
        ("Exam (50%)", '"Exam (50%)"'),
        ("my files\\", '"my files\\\\"'),
        ('"A, B"', '--% """A, B"""'),
        ("$(calc)", '--% "$(calc)"'),
        ("„Test“", '--% "„Test“"'),
        ("a%PATH%", '--% "a%"P"ATH%"'),
    ],
)
def test_a_word_for_windows(word, written):
    line = windows_line(["coursemine", word])
    assert line == f"coursemine {written}"
    assert as_meant(line.split(" ")[1:])[0] != "--%"


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("*.csv", ["a [1].csv", "b.csv"]),
        ("?.csv", ["b.csv"]),
        ("a [1].csv", ["a [1].csv"]),
        ("a [1].*", ["a [1].csv"]),
        ("*.xlsx", ["grades.xlsx"]),
        ("*.json", ["*.json"]),
    ],
)
def test_patterns_of_files(tmp_path, monkeypatch, pattern, names):
    monkeypatch.chdir(tmp_path)
    for name in ("b.csv", "a [1].csv", "grades.xlsx", "~$grades.xlsx"):
        Path(name).touch()
    assert files_matching([Path(pattern)]) == tuple(map(Path, names))
