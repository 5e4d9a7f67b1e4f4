"""An administrator's commands on a warehouse, each as a whole process.

    python -m benchmarks.upkeep [--rows 1000000] [--courses 2000] [--folder DIR] [CASE ...]

A course of so many log rows is imported, beside so many courses of the generated university.
Each case needs `import` to have run, and the folder keeps the warehouse between runs.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.institution import Institution, measure

QUERY = "SELECT course, action, count(*), count(DISTINCT activity_id) FROM events GROUP BY ALL"
SOURCE, COURSE = "university", "Upkeep"


def downloads(folder, rows):
    """The course's files, a small table of later marks, and its students' emails."""
    from coursemine.examples import simulate_course, write_downloads

    course = simulate_course(
        students=max(rows // 600, 70),
        activities=83 if rows > 100_000 else 23,
        log_rows=rows,
        seed=912,
        course_id=30_000,
        first_student=900_000,
    )
    files, late = folder / f"downloads-{rows}", folder / f"oral-{rows}.csv"
    if not files.exists():
        write_downloads(course, files)
    emails = course.people.filter("student")["email"].to_list()
    marks = (f"{email},{n % 9 + 2}" for n, email in enumerate(emails[:60]))
    late.write_text("\n".join(["Email,Oral", *marks]))
    return files, late, emails


def commands(folder, rows):
    files, late, emails = downloads(folder, rows)
    return {
        "import": ["import", files, "--source", SOURCE, "--course", COURSE, "--replace"],
        "again": ["import", files, "--source", SOURCE],
        "add": ["import", late, "--source", SOURCE],
        "courses": ["courses"],
        "sql": ["sql", QUERY],
        "export": ["export", "-o", folder / "export"],
        "check": ["check"],
        "forget": ["forget", "--student", emails[-1]],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--courses", type=int, default=0)
    parser.add_argument("--home", type=Path, help="a warehouse that is filled already")
    parser.add_argument("--folder", type=Path, help="keep the files and the warehouse here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        home = given.home or Institution(folder, given.courses).home
        words = commands(folder, given.rows)
        for case in given.cases or words:
            measure(case, [*words[case], "--home", home])


if __name__ == "__main__":
    main()
