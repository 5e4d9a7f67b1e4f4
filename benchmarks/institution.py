"""`coursemine batch` and `sql` on a generated university, each as a whole process.

    python -m benchmarks.institution [--courses 2000] [--folder DIR] [CASE ...]

The cases are `tables` (two workers, and then a run with nothing to do), `one` (one worker),
`reports`, `cluster`, `sql` and `search`. Without any it runs all that the targets need, at a
tenth and at the whole. Warehouses are generated once and kept in the folder. Memory is the peak
of the sum over all processes.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.batch.loopback import running

COMMAND = [sys.executable, "-m", "coursemine"]
QUESTIONS = {
    "all events, grouped": """
        SELECT count(*) FROM (SELECT course, action, count(*) FROM events GROUP BY ALL)""",
    "courses created in a semester": """
        SELECT count(*) FROM courses WHERE created::DATE BETWEEN '2025-04-01' AND '2025-09-30'""",
    "students in two courses": """
        SELECT count(*) FROM students java JOIN students formal USING (student)
        WHERE java.course LIKE '%Java' AND formal.course LIKE 'Formal Basics%'""",
    "students who completed a self-test": """
        SELECT count(DISTINCT student) FROM attempts JOIN students USING (course, student)
        WHERE course LIKE '%Java' AND active AND activity = 'Ex1' AND state = 'finished'""",
    "mean mark of those who tried two": """
        WITH tried AS (
            SELECT course, student FROM attempts WHERE activity IN ('Ex6', 'Ex7')
            GROUP BY ALL HAVING count(DISTINCT activity) = 2
        )
        SELECT avg(mark) FROM marks JOIN tried USING (course, student)
        JOIN students USING (course, student)
        WHERE course LIKE 'Formal Basics%' AND active AND item = 'Exam'""",
    "students who opened a resource on a day": """
        SELECT count(DISTINCT student) FROM events JOIN students USING (course, student)
        WHERE course LIKE 'Formal Basics%' AND active
          AND activity = 'Slides 1' AND action = 'viewed' AND time::DATE = '2025-10-08'""",
}


def measure(name, words, others=()):
    """Returns seconds, megabytes and what was printed. `others` are processes that help."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*COMMAND, *map(str, words)], stdout=out, stderr=errors)
        family, looks = [], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if looks % 20 == 0:
                    family = [process, *process.children(), *map(psutil.Process, others)]
                looks += 1
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        out.seek(0), errors.seek(0)
        if process.returncode:
            raise SystemExit(f"failed: {name}\n{errors.read().decode()}")
        print(f"| {name} | {seconds:.1f} s | {peak / 1e6:,.0f} MB |", flush=True)
        return seconds, peak / 1e6, out.read()


class Institution:
    def __init__(self, folder, courses):
        self.courses, self.home = courses, folder / f"institution-{courses}"
        self.out = folder / f"out-{courses}"
        grow = f"from benchmarks.institution_data import grow; grow({str(self.home)!r}, {courses})"
        subprocess.run([sys.executable, "-c", grow], check=True)

    def batch(self, name, *words, again=False, others=()):
        if not again:
            shutil.rmtree(self.out, ignore_errors=True)
        words = ["batch", "--home", self.home, "-o", self.out, *words]
        return measure(f"{self.courses:,} courses: {name}", words, others)[:2]

    def tables(self):
        measured = self.batch("tables, two workers", "--no-reports", "--workers", 2)
        self.batch("again, nothing changed", "--no-reports", again=True)
        return measured

    def one(self):
        return self.batch("tables, one worker", "--no-reports", "--workers", 1)

    def reports(self):
        self.batch("tables and reports, two workers", "--workers", 2)
        size = sum(path.stat().st_size for path in (self.out / "reports").iterdir())
        print(f"The reports take {size / 1e6:,.0f} MB.")

    def cluster(self):
        with _two_workers() as (address, processes):
            words = ["--no-reports", "--scheduler", address]
            self.batch("tables, two Dask workers", *words, others=processes)

    def sql(self):
        for name, query in QUESTIONS.items():
            words = ["sql", query, "--home", self.home, "--format", "json"]
            (row,) = json.loads(measure(f"{self.courses:,} courses: {name}", words)[2])["rows"]
            assert all(row.values()), f"no answer: {name}"

    def search(self):
        import numpy as np

        has = np.random.RandomState(0).rand(200_000, 120) < 0.3
        lines = (" ".join(map(str, np.flatnonzero(row))) for row in has)
        (baskets := self.home.with_name("baskets.dat")).write_text("\n".join(lines))
        words = ["rules", baskets, "--min-count", 1000, "--min-confidence", 0.33, "--format", "csv"]
        measure("loading the kernels", [*words, "--max-length", 2])
        words += ["--max-length", 4, "--all"]
        alone = measure("one search, two threads", words)[2]
        with _two_workers() as (address, processes):
            name = "one search, two Dask workers"
            assert measure(name, [*words, "--scheduler", address], processes)[2] == alone


@contextmanager
def _two_workers():
    """A scheduler's address on loopback, and the ids of the cluster's processes."""
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as dask:
        dask.worker(), dask.worker()
        dask.await_workers(2)
        yield dask.address, [process.pid for process in dask.started]


def targets(folder, courses):
    tenth, whole = Institution(folder, courses // 10), Institution(folder, courses)
    whole.sql()
    small, large, single = tenth.tables(), whole.tables(), whole.one()
    print(f"from one worker to two: {single[0] / large[0]:.2f} times as fast")
    print(f"ten times the size: {large[0] / small[0]:.1f} times the time", end=", ")
    print(f"{large[1] / small[1]:.2f} times the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--courses", type=int, default=2000)
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir()) / "coursemine-benchmark"
    )
    given = parser.parse_args()
    for case in given.cases:
        getattr(Institution(given.folder, given.courses), case)()
    if not given.cases:
        targets(given.folder, given.courses)
