import csv
import io
import subprocess
import sys

import openpyxl
import polars as pl
import pytest

KEYS = {
    "summary": "course students people activities events",
    "usage": "activity kind students viewed attempted first_try_passed first_try_failed "
    "submitted completed",
    "timeline": "week students events",
    "marks": "item marked absent passed failed mean sd min max",
    "impact": "activity users marked mean mean_others difference adjusted_difference low high",
    "rules": "antecedent consequent n antecedent_count consequent_count count support confidence "
    "cosine lift added_value correlation p_value verdict sentence",
    "itemsets": "items count support",
    "core-group": "series activity students local_count local_confidence global_count "
    "global_confidence step",
    "drop-off": "week stopped remaining",
    "paths": "path students share",
    "findings": "kind items sentence",
}


@pytest.mark.parametrize("command", KEYS)
def test_every_analysis_comes_in_every_format(command, run, ask, downloads, tmp_path):
    words = [command, downloads["Java"], *(["--max-length", 2] if command == "itemsets" else [])]
    answer = ask(*words)
    assert answer["population"] == {"n": 65, "description": "65 students"}
    assert answer["complete"] is True
    assert set(KEYS[command].split()) <= answer["rows"][0].keys()
    assert run(*words).stdout.startswith("65 students\n")
    assert len(list(csv.DictReader(io.StringIO(run(*words, "--format", "csv").stdout)))) == len(
        answer["rows"]
    )
    run(*words, "-o", tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["rows"].max_row == len(answer["rows"]) + 1


def test_the_papers_verdicts_hold_for_the_students_in_both_courses(ask, downloads):
    both = [downloads["Java"], downloads["Formal Basics"]]
    java = ask("core-group", *both, "--course", "Java", "--where", "enrolled:Formal Basics")
    basics = ask("core-group", *both, "--course", "Formal Basics", "--where", "enrolled:Java")
    assert java["population"]["n"] == basics["population"]["n"] == 46
    assert (java["series"][0]["verdict"], java["series"][0]["holds_to"]) == ("core_group", "Ex6")
    assert basics["series"][0]["verdict"] == "pick_and_choose"
    assert (basics["rows"][2]["either"], basics["rows"][2]["local_count"]) == (32, 14)


def test_the_first_papers_figures(ask, downloads):
    words = downloads["Formal Basics 2007"], "--pass-mark", "Ex*=60%", "--pass-mark", "Exam=50"
    used = {row["activity"]: row for row in ask("usage", *words)["rows"]}
    assert [used["Ex1"][key] for key in ("others", "first_try_passed", "first_try_failed")] == [
        46,
        21,
        14,
    ]
    assert (used["TrEx01"]["viewed"], used["TrEx01S"]["viewed"]) == (59, 52)
    exam = next(row for row in ask("marks", *words)["rows"] if row["item"] == "Exam")
    assert (exam["passed"], exam["failed"], exam["absent"]) == (52, 8, 21)
    assert ask("summary", *words, "--where", "any(Ex*)")["population"]["n"] == 38
    assert ask("core-group", *words)["series"][0]["later_from"] == "Ex4"


def test_comparisons(ask, run, downloads):
    old, new = downloads["Formal Basics 2007"], downloads["Formal Basics"]
    assert ask("compare", old, "--groups", "group:A", "group:B")["population"]["n"] == 81
    periods = ask("compare", new, "--periods", "..2009-11-30", "2009-12-01..")
    assert any(row["beyond_chance"] for row in periods["rows"])
    assert "Passed" not in run("compare", new, "--against", old).stdout
    assert "last time" in run("outlook", new, "--until", "2009-11-15", "--against", old).stdout


def test_baskets_are_recognised_and_streamed(ask, run, tmp_path):
    (file := tmp_path / "shop.dat").write_text("1 2 3\n1 2\n2 3\n1 2 4\n")
    assert {"items": [1, 2], "count": 3, "support": 0.75} in ask("itemsets", file)["rows"]
    (rule,) = ask("rules", file, "--rule", "2, !3 -> 1")["rows"]
    assert (rule["count"], rule["confidence"]) == (2, 1)
    listed = ask("rules", file, "--all", "--then", "2")["rows"]
    run("rules", file, "--all", "--then", "2", "-o", tmp_path / "rules.parquet")
    assert pl.read_parquet(tmp_path / "rules.parquet").height == len(listed) == 5
    chances = [row["p_value"] for row in ask("rules", file, "--all", "--by", "p_value")["rows"]]
    assert chances == sorted(chances) != chances[::-1]
    assert "--min-count 10" in run("itemsets", file, "--min-support", 10, code=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["usage"], "Give the course's files"),
        (["usage", "nowhere.csv"], "nowhere.csv"),
        (["usage", "JAVA", "--where", "Ex9"], "nearest"),
        (["usage", "JAVA", "--since", "yesterday"], "not a date"),
        (["marks", "JAVA", "--pass-mark", "50"], "NAME=MARK"),
        (["impact", "JAVA", "--mark", "Exm"], "Exam"),
        (["rules", "JAVA", "--rule", "Ex1"], "one arrow"),
        (["rules", "JAVA", "--by", "luck"], "no measure"),
        (["report", "JAVA", "-o", "report.docx"], ".html, .pdf or .xlsx"),
        (["usage", "JAVA", "-o", "no/such/folder.csv"], "folder.csv"),
        (["compare", "JAVA"], "--groups"),
    ],
)
def test_bad_input_exits_2_with_what_to_do(words, message, run, downloads):
    result = run(*(downloads["Java"] if word == "JAVA" else word for word in words), code=2)
    assert message in result.stderr
    assert not result.stdout


def test_an_input_is_never_overwritten(run, tmp_path):
    (file := tmp_path / "class.csv").write_text(content := "id,A,B\n1,1,0\n2,0,1\n")
    run("usage", file, "-o", file, code=2)
    assert file.read_text() == content


def test_the_demo_prints_findings_and_writes_the_report(run, tmp_path):
    printed = run("demo", "-o", tmp_path / "demo.html").stdout
    assert all(words in printed for words in ("simulated", "core group", "pick and choose"))
    assert all(words in printed for words in ("Needs attention", "wrong key", "What to try"))
    assert "<svg" in (tmp_path / "demo.html").read_text(encoding="utf-8")


def test_help_loads_no_heavy_library():
    code = "import sys, coursemine.cli; print({'polars', 'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_serial_number_is_no_mark(ask, tmp_path):
    rows = "".join(f"{row},{10000 + row},{row % 2},{row % 3 % 2}\n" for row in range(1, 13))
    (file := tmp_path / "table.csv").write_text("Sr. No.,Student ID,A,B\n" + rows)
    assert ask("marks", file)["rows"] == []
