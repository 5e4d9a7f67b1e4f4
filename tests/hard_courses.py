"""Courses at the edges, written as the files that a teacher would bring."""

import csv
import random
from datetime import datetime, timedelta

NAMES = ["Ex1", "Ex2", "Ex3", "Ex4"]
LOG_HEADER = [
    *("Time", "User full name", "Affected user", "Event context", "Component"),
    *("Event name", "Description", "Origin", "IP address"),
]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def table(folder, did, marks, names=NAMES):
    """A plain table. `did` has a row of 0 and 1 for each student."""
    rows = [[f"s{i}", *row, "AB"[i % 2], marks[i]] for i, row in enumerate(did)]
    return [write_csv(folder / "table.csv", [["student", *names, "Track", "Exam"], *rows])]


def downloads(folder, did, marks, names=NAMES, weeks=2):
    """A Moodle log in which one page is read every other week, and the gradebook."""
    events = [
        (datetime(2025, 10, 13, 10) + timedelta(weeks=weeks * (j % 8), minutes=i), i, j)
        for i, row in enumerate(did)
        for j, used in enumerate(row)
        if used
    ]
    log = [
        [
            *(f"{time:%d/%m/%y, %H:%M:%S}", f"Ann No{i}", "-", f"Page: {names[j]}", "Page"),
            "Course module viewed",
            f"The user with id '{i + 10}' viewed the 'page' activity "
            f"with course module id '{j + 100}'.",
            *("web", "192.0.2.1"),
        ]
        for time, i, j in sorted(events, reverse=True)
    ]
    header = ["First name", "Last name", "ID number", "Institution", "Department"]
    header += ["Email address", "Exam (Real)", "Last downloaded from this course"]
    grades = [
        ["Ann", f"No{i}", "", "", "", f"no{i}@example.edu", "-" if mark == "" else mark, 1770000000]
        for i, mark in enumerate(marks)
    ]
    return [
        write_csv(folder / "log.csv", [LOG_HEADER, *log]),
        write_csv(folder / "grades.csv", [header, *grades]),
    ]


def chosen(students, activities=4, share=0.6, seed=1):
    chance = random.Random(seed)
    return [[int(chance.random() < share) for _ in range(activities)] for _ in range(students)]


def spread(students, low=20, high=95, seed=2):
    chance = random.Random(seed)
    return [chance.randint(low, high) for _ in range(students)]


ODD_NAMES = ["=1+1", "<b>x</b> $a_{$ & \\", "a'; --", "数据结构 مرحبا 🙂 " + "Überlänge" * 60]

EDGES = {
    "one student": ([[1, 0, 1, 1]], [71]),
    "two students": ([[1, 0, 1, 1], [0, 1, 1, 0]], [71, 33]),
    "no use": ([[0] * 4] * 30, spread(30)),
    "no marks": (chosen(30), [""] * 30),
    "one mark": (chosen(30), [71] + [""] * 29),
    "everybody does everything": ([[1] * 4] * 30, spread(30)),
    "constant marks": (chosen(30), [70] * 30),
    "negative marks": (chosen(30), spread(30, -90, -10)),
    "huge marks": (chosen(30), [mark * 10**15 for mark in spread(30)]),
    "odd names": (chosen(30), spread(30), ODD_NAMES),
}
