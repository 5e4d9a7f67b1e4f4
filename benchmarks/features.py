"""Every analysis on a warehouse course: in Python after loading, and as a whole command.

    python -m benchmarks.features class|large|tenfold|wide [make | python | command] [FEATURE ...]

`make` generates and imports the course, once. Python times are for a freshly loaded course, with
libraries imported and kernels cached. Memory is the command's peak resident size.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COURSES = {
    "class": {"students": 83, "activities": 31, "log_rows": 11_000},
    "large": {"students": 3_000, "activities": 120, "log_rows": 1_000_000},
    "tenfold": {"students": 30_000, "activities": 120, "log_rows": 10_000_000},
    "wide": {"students": 600, "activities": 1_000, "log_rows": 1_000_000},
}
SEED = int(os.environ.get("SEED", "9153"))
KEPT = Path(tempfile.gettempdir()) / "coursemine-benchmark" / f"features-{SEED}"
PASS_MARK = {"Exam": 50}

# The command's words, and the same in Python.
FEATURES = {
    "attention": ("attention", lambda course: course.attention()),
    "students": ("students", lambda course: course.students()),
    "habits": ("habits", lambda course: course.habits()),
    "questions": ("questions", lambda course: course.questions()),
    "summary": ("summary", lambda course: course.summary()),
    "usage": ("usage", lambda course: course.usage()),
    "timeline": ("timeline", lambda course: course.timeline()),
    "marks": ("marks", lambda course: course.marks()),
    "impact": ("impact", lambda course: course.impact()),
    "rules": ("rules", lambda course: course.rules()),
    "rules-to-mark": (
        "rules --then passed:Exam",
        lambda course: course.rules(consequents="passed:Exam"),
    ),
    "rules-from-marks": (
        "rules --if passed:Ex* --if Ex* --pass-mark Ex*=6 --top 100",
        lambda course: course.with_pass_marks({"Ex*": 6}).rules(
            antecedents="passed:Ex*, Ex*", top=100
        ),
    ),
    "one-rule": ("rules --rule Ex2->Ex1", lambda course: course.rules("Ex2->Ex1")),
    "itemsets": ("itemsets --max-length 2", lambda course: course.itemsets(max_length=2)),
    "core-group": ("core-group", lambda course: course.core_group()),
    "paths": ("paths", lambda course: course.paths()),
    "drop-off": ("drop-off", lambda course: course.drop_off()),
    "compare": (
        "compare --groups Ex1 !Ex1",
        lambda course: course.where("Ex1").compare(course.where("!Ex1")),
    ),
    "outlook": ("outlook --against-course #1", lambda course: course.outlook(course)),
    "findings": ("findings", lambda course: course.findings()),
    "fuzzy": ("fuzzy --target Exam", lambda course: course.fuzzy("Exam")),
    "advise": (
        "advise --target Exam --given Clicks=high,Ex1",
        lambda course: course.advise("Exam", "Clicks=high,Ex1"),
    ),
    **{
        f"rules.{form}": (
            f"rules -o {KEPT}/rules.{form}",
            lambda course, form=form: course.rules().save(KEPT / f"rules.{form}"),
        )
        for form in ("csv", "json", "xlsx")
    },
    **{
        f"report.{form}": (
            f"report -o {KEPT}/report.{form}",
            lambda course, form=form: course.report(KEPT / f"report.{form}"),
        )
        for form in ("html", "pdf", "xlsx")
    },
}


def make(size):
    import coursemine as cm
    from coursemine.examples import write_course

    shutil.rmtree(KEPT / size, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        write_course(folder, seed=SEED, **COURSES[size])
        cm.Warehouse(KEPT / size).import_files(folder)


def in_python(size, feature):
    import coursemine as cm

    def once(size):
        course = cm.Warehouse(KEPT / size).course("#1").with_pass_marks(PASS_MARK)
        start = time.perf_counter()
        try:
            result = FEATURES[feature][1](course)
            if isinstance(result, cm.Result):
                result.to_text()
        except cm.LimitError:
            return f"refused after {time.perf_counter() - start:.2f} s"
        return f"{time.perf_counter() - start:.2f} s"

    once("class")
    return once(size)


def as_command(size, feature):
    words = [sys.executable, "-m", "coursemine", *FEATURES[feature][0].split()]
    words += ["--course", "#1", "--home", KEPT / size, "--pass-mark", "Exam=50"]
    start = time.perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _pid, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    figures = f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:,.0f} MB"
    return f"exit {process.returncode} after {figures}" if process.returncode else figures


def main(size, *words):
    if "make" in words:
        return make(size)
    for missing in (name for name in {"class", size} if not (KEPT / name).exists()):
        subprocess.run([sys.executable, "-m", "benchmarks.features", missing, "make"], check=True)
    # Commands go first: a child's peak memory starts at that of its parent.
    ways = {"command": as_command, "python": in_python}
    features = [word for word in words if word not in ways] or FEATURES
    for way in [word for word in ways if word in words] or ways:
        for feature in features:
            print(f"| {feature} | {size} | {way} | {ways[way](size, feature)} |", flush=True)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
