"""How fast the web application answers, measured over HTTP on loopback against `coursemine serve`.

    python -m benchmarks.web SIZE [pages] [filtered] [downloads]
    python -m benchmarks.web SIZE upload
    python -m benchmarks.web crowd [--pause SECONDS]

SIZE is class, oulad, large or tenfold. Its downloads are generated on the first run, and kept.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from benchmarks.web_visitor import Visitor, peak_megabytes, serving, signed_in
from coursemine import Warehouse
from coursemine.examples import write_course
from coursemine.web.config import Config
from coursemine.web.settings import prepare

OULAD = Path(__file__).resolve().parents[2] / "shared/data/public/courses/oulad-AAA"
KEPT = Path(tempfile.gettempdir()) / "coursemine-web-benchmark"
COURSES = {
    "class": {"students": 74, "activities": 31, "log_rows": 9_000},
    "large": {"students": 3_000, "activities": 120, "log_rows": 1_000_000},
    "tenfold": {"students": 30_000, "activities": 120, "log_rows": 10_000_000},
    "crowd": {"students": 1_000, "activities": 60, "log_rows": 500_000},
}
SEED = 4817
PAGES = (
    *("findings", "attention", "students", "habits", "questions"),
    *("usage", "timeline", "paths", "core-group", "drop-off", "marks", "impact"),
    *("rules", "fuzzy", "summary", "use/usage", "use/timeline"),
)
PARTS = ("pages", "filtered", "downloads")
USERS, SECONDS = 30, 20


def downloads_of(size):
    folder = OULAD if size == "oulad" else KEPT / size
    if not folder.exists():
        write_course(KEPT / "unfinished", seed=SEED, **COURSES[size]).rename(folder)
    return sorted(folder.iterdir())


def row(name, *seconds):
    print(f"| {name} |", " | ".join(f"{s * 1000:,.0f}" for s in seconds), "|", flush=True)


def copy_imported(size, home):
    """From a warehouse that is kept, since the largest import takes longer than its pages."""
    kept = KEPT / f"{size}-home"
    if not Warehouse(kept).stored():
        Warehouse(kept).import_files(downloads_of(size))
    shutil.copytree(kept, home, dirs_exist_ok=True)


def upload(home, size):
    files = downloads_of(size)
    with serving(home) as (port, _server):
        steps = Visitor(port, signed_in("teacher", "teacher")).upload(files)
    print("| upload | sent | understood | stored | findings | in all |")
    row(size, *steps, sum(steps))


def one_course(home, size, parts):
    copy_imported(size, home)
    with serving(home) as (port, server):
        teacher = Visitor(port, signed_in("teacher", "teacher", "provider", administrator=True))
        course = Warehouse(home).stored()[0]
        print(f"{course.name}: {course.students:,} students, {course.events:,} events")
        student = Visitor(port, signed_in("student", student_of=course))
        item = quote(Warehouse(home).course(course.id).cohort.activities[0].text)
        if "pages" in parts:
            pages(teacher, student, course.id, item)
        if "filtered" in parts:
            print("| with a filter | first visit |")
            for page in PAGES[:-2]:
                row(page, teacher.visit(f"/courses/{course.id}/{page}/?where={item}"))
        if "downloads" in parts:
            downloads(teacher, course.id)
        print(f"the server's peak memory: {peak_megabytes(server):,.0f} MB")


def pages(teacher, student, course_id, item):
    course = f"/courses/{course_id}"
    more = ["use/paths/", "use/core-group/", "advise/?given=Clicks%3Dlow", f"compare/?first={item}"]
    more += [f"outlook/?against={course_id}", "settings/"]
    addresses = [f"{course}/{page}" for page in (*(f"{name}/" for name in PAGES), *more)]
    addresses += ["/", f"/question/?course={course_id}&did={item}", "/totals/"]
    print("| page | first visit | again |")
    for visitor, address in [*((teacher, one) for one in addresses), (student, f"{course}/me/")]:
        first, *later = (visitor.visit(address) for _visit in range(4))
        row(address.removeprefix(course).partition("?")[0], first, statistics.median(later))
    rules = f"{course}/rules/?min_confidence=0."
    moves = [teacher.get(f"{rules}{n}", {"HX-Request": "true"})[1] for n in range(51, 99, 4)]
    row("a new threshold: median, slowest", statistics.median(moves), max(moves))


def downloads(teacher, course_id):
    course = f"/courses/{course_id}"
    links = [link for page in PAGES for link in teacher.downloads_on(f"{course}/{page}/")]
    print("| download | median | slowest |")
    for form in ("csv", "xlsx", "json", "svg", "png"):
        seconds = [teacher.get(link)[1] for link in links if link.endswith(form)]
        row(f"{len(seconds)} of {form}", statistics.median(seconds), max(seconds))
    query = quote("SELECT activity, count(*) FROM events GROUP BY 1")
    apart = [f"{course}/report.{form}" for form in ("html", "pdf", "xlsx")]
    for address in [*apart, f"/manage/sql/?query={query}"]:
        time.sleep(2)  # as a reader would, and the server gets its next process ready
        row(address.removeprefix(course).partition("?")[0], teacher.get(address)[1])


def crowd(home, pause):
    """Each visit is to a random page. One in four has a filter that nobody has asked for before."""
    from coursemine.web.upload.views import load_demo

    load_demo()
    files = downloads_of("crowd")
    cookies = [signed_in(f"teacher{number}", "teacher") for number in range(USERS + 1)]
    with serving(home) as (port, _server), ThreadPoolExecutor(USERS + 1) as pool:
        stop = threading.Event()
        importing = pool.submit(keep_importing, Visitor(port, cookies.pop()), files, stop)
        users = [
            pool.submit(browse, Visitor(port, cookie), random.Random(seed), pause, stop)
            for seed, cookie in enumerate(cookies)
        ]
        time.sleep(SECONDS)
        stop.set()
        visits = [visit for user in users for visit in user.result()]
        print(f"{len(visits)} visits and no error; imports begun: {importing.result()}")
    cuts = statistics.quantiles(visits, n=20)
    row("median, 95th percentile, slowest", cuts[9], cuts[18], max(visits))


def browse(visitor, chance, pause, stop):
    visits = []
    while not stop.wait(chance.uniform(0, 2 * pause)):
        page = chance.choice(PAGES)
        is_new = chance.random() < 0.25 and not page.startswith("use/")
        query = f"?since=2007-01-01T00:{chance.randrange(60):02}:{chance.randrange(60):02}" * is_new
        visits.append(visitor.visit(f"/courses/{chance.randint(1, 3)}/{page}/{query}"))
    return visits


def keep_importing(visitor, files, stop):
    begun = 0
    while not stop.is_set():
        begun += 1
        visitor.upload(files)
    return begun


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=[*COURSES, "oulad"])
    parser.add_argument("parts", nargs="*", metavar="|".join(["upload", *PARTS]), default=PARTS)
    parser.add_argument("--pause", type=float, default=2, help="a user's mean pause between pages")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        prepare(Config(home=Path(scratch), accounts=True))
        if chosen.size == "crowd":
            crowd(Path(scratch), chosen.pause)
        elif "upload" in chosen.parts:
            upload(Path(scratch), chosen.size)
        else:
            one_course(Path(scratch), chosen.size, chosen.parts)
