"""`students` on five million log rows, beside a pandas script for the same columns.

    python -m benchmarks.students [fivefold | large | tenfold]

Both are whole processes, from the Moodle log's CSV to a CSV with a row for each student.
"""

import sys
import tempfile

import polars as pl

from benchmarks.report import COMMAND, COURSES, KEPT, downloads, measure

COURSES["fivefold"] = {"students": 15_000, "activities": 120, "log_rows": 5_000_000}
COMPARED = ("clicks", "active_days", "active_weeks", "sessions", "minutes", "kept_up", "missed")


def main(size):
    log, ours, theirs = downloads(size)[0], KEPT / "students.csv", KEPT / "students-pandas.csv"
    slow = measure("pandas", [sys.executable, "-m", "benchmarks.students_pandas", log, theirs])
    fast = measure("students", [*COMMAND, "students", log, "-o", ours])
    with tempfile.TemporaryDirectory() as home:
        measure("import", [*COMMAND, "import", log, "--home", home], 1)
        stored = ["--course", "#1", "--home", home]
        measure("students, stored", [*COMMAND, "students", *stored, "-o", ours])
        measure("attention, stored", [*COMMAND, "attention", *stored, "--format", "json"])
    print(f"From the log, students is {slow / fast:.1f} times as fast. The columns' sums:")
    for file in (ours, theirs):
        print(pl.read_csv(file).select(pl.len(), pl.col(COMPARED).sum().round()).row(0, named=True))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "fivefold")
