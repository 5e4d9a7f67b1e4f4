"""How well `attention` foretold who would not pass, in real courses.

    python -m benchmarks.attention [FOLDER]

FOLDER holds oulad-AAA, oulad-BBB, tartu, lorraine, sofia and caronte.
"""

import sys
from dataclasses import dataclass
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import rankdata

import coursemine as cm
from coursemine.analyses.attention.standing import standing
from coursemine.cohort.items import category_items

COURSES = ("oulad-AAA", "oulad-BBB", "tartu", "lorraine", "sofia", "caronte")
WEEKS = (4, 8)
CATEGORIES = ("gender", "age_band", "disability")


@dataclass
class Case:
    course: str
    run: str
    week: int
    rows: pl.DataFrame  # most urgent first, with `failed` and the categories
    signals: np.ndarray


def cases(folder):
    for name in COURSES:
        for course in cm.read_all(folder / name):
            records, start = course.cohort.records, standing(course.cohort).start
            result = records.graded.get("final_result" if name.startswith("oulad") else "passed")
            facts = course.data.people.select(
                student="pseudonym", failed=records.passed(result) != 1
            )
            for column in CATEGORIES:
                values = [
                    (item.values == 1, item.value) for item in category_items(records, column)
                ]
                if values:
                    facts = facts.with_columns(
                        pl.Series(column, np.select(*zip(*values, strict=True), ""))
                    )
            for week in WEEKS:
                then = course.period(until=(start + timedelta(days=7 * week - 1)).date())
                rows = then.attention().rows.join(facts, on="student", maintain_order="left")
                now = standing(then.cohort)
                signals = np.array(list(now.signals.values()))[:, now.order]
                yield Case(
                    name, course.name if name.startswith("oulad") else name, week, rows, signals
                )


def auc(case, risk):
    """The chance that one who did not pass has a higher risk than one who did."""
    failed = case.rows["failed"].to_numpy()
    return (rankdata(risk)[failed].mean() - (failed.sum() + 1) / 2) / (~failed).sum()


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def each_course(found):
    line("run", "week", "students", "AUC", "last visit", "flagged", "of them did not pass",
         "of all did not pass", "missed")  # fmt: skip
    aucs = []
    for case in found:
        rows, flagged = case.rows, case.rows.filter("flagged")
        away = -rows["last_seen"].dt.date().cast(pl.Int64).fill_null(-(10**6))
        aucs.append([auc(case, -rows["rank"]), auc(case, away)])
        failed, caught = rows["failed"].sum(), flagged["failed"].sum()
        figures = [f"{value:.2f}" for value in aucs[-1]]
        shares = [f"{caught / flagged.height:.0%}", f"{failed / rows.height:.0%}"]
        missed = f"{failed - caught} of {failed}"
        line(case.run, case.week, rows.height, *figures, flagged.height, *shares, missed)
    line("mean", "", "", *(f"{value:.3f}" for value in np.mean(aucs, axis=0)), "", "", "", "")


def weights_left_out(found):
    """Whether weights of 0, 1 or 2, chosen on the other courses, beat the plain sum."""
    grid = list(product((0, 1, 2), repeat=len(found[0].signals)))[1:]
    aucs = np.array(
        [[auc(case, -(np.array(weights) @ case.signals)) for case in found] for weights in grid]
    )
    held_out = np.zeros(len(found))
    for name in COURSES:
        own = np.array([case.course == name for case in found])
        held_out[own] = aucs[aucs[:, ~own].mean(axis=1).argmax(), own]
    plain = aucs[grid.index((1,) * len(grid[0]))].mean()
    print(
        f"The score alone: {plain:.3f} with equal weights, {held_out.mean():.3f} with chosen ones."
    )


def false_alarms(found):
    """Of those who went on to pass, the share who were flagged."""
    line("OULAD students who passed", "number", *(f"flagged in week {week}" for week in WEEKS))
    passed = pl.concat(
        case.rows.filter(~pl.col("failed")).with_columns(week=case.week)
        for case in found
        if case.course.startswith("oulad")
    )
    for column in CATEGORIES:
        for (value,), rows in passed.sort(column).group_by(column, maintain_order=True):
            each = [rows.filter(week=week)["flagged"] for week in WEEKS]
            line(
                f"{column} {value}",
                len(each[-1]),
                *(f"{one.sum()} ({one.mean():.1%})" for one in each),
            )


if __name__ == "__main__":
    found = list(cases(Path(sys.argv[1] if sys.argv[1:] else "../shared/data/public/courses")))
    for show in (each_course, weights_left_out, false_alarms):
        show(found)
        print()
