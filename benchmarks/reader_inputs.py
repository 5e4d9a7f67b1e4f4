"""Invented downloads of any length, for each reader. A writer takes a folder and a row count."""

import json
import shutil
import uuid
from datetime import datetime

import numpy as np
import polars as pl

from coursemine.examples import write_course

ITEMS, WIDE_COLUMNS = 20, 2_000
SITE = "https://lms.example.edu"
ROW, WHO, WHAT, TIME = pl.col("row"), pl.col("who"), pl.col("what"), pl.col("time")
SCORE = (ROW * 7919 % 101) / 10
NAME = pl.format("Given{} Family{}", WHO, WHO)
EMAIL = pl.format("s{}@example.edu", WHO)
ISO = TIME.dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ")


def clicks(rows):
    """A term's events, with 300 for each student and 120 activities."""
    random = np.random.default_rng(7)
    moments = np.sort(random.integers(0, 120 * 86_400_000, rows))
    return pl.DataFrame(
        {
            "who": random.integers(10_000, 10_000 + max(rows // 300, 20), rows),
            "what": random.integers(0, 120, rows),
            "time": np.datetime64(datetime(2025, 10, 6), "ms") + moments,
        }
    ).with_row_index("row")


def roster(rows):
    return pl.DataFrame({"who": np.arange(10_000, 10_000 + rows)}).with_row_index("row")


def save(path, frame, columns):
    table = frame.select(**{name: _expression(cell) for name, cell in columns.items()})
    {".csv": table.write_csv, ".jsonl": table.write_ndjson}[path.suffix](path)


def _expression(cell):
    return cell if isinstance(cell, pl.Expr) else pl.lit(cell)


def marks(header):
    return {header.format(n): ((ROW + n) * 7919 % 101) / 10 for n in range(1, ITEMS + 1)}


def moodle(pattern, change=None, *, per_student=False):
    def write(folder, rows):
        size = {"students": max(rows // 300, 65), "activities": 120, "log_rows": rows}
        if per_student:
            size = {"students": rows, "activities": 20, "log_rows": rows * 60}
        made = write_course(folder / "all", seed=7, **size)
        path = min(made.glob(pattern))
        if change:
            change(pl.read_csv(path, infer_schema=False), folder)
        else:
            shutil.move(path, folder)
        shutil.rmtree(made)

    return write


def as_workbook(log, folder):
    log.write_excel(folder / "log.xlsx")


def as_json(log, folder):
    keyed = log.rename(lambda header: header.lower().replace(" ", ""))
    (folder / "log.json").write_text(f"[{keyed.write_json()}]", "utf-8")


def as_utf16(log, folder):
    (folder / "log.csv").write_text(log.write_csv(separator="\t"), "utf-16")


def moodle_completion(folder, rows):
    columns = {"name": NAME, "Email address": EMAIL}
    for n in range(ITEMS):
        done = pl.when((ROW + n) % 3 > 0)
        time = pl.lit(datetime(2025, 10, 6)) + pl.duration(seconds=(ROW * 7919 + n) % 10**7)
        columns[f"Ex{n}"] = done.then(pl.lit("Completed")).otherwise(pl.lit("Not completed"))
        columns[f"time{n}"] = done.then(time.dt.strftime("%Y-%m-%d %H:%M:%S"))
    header = ",Email address," + ",".join(f"Ex{n},Completed" for n in range(ITEMS))
    body = roster(rows).select(**columns).write_csv(include_header=False)
    (folder / "completion.csv").write_text(f"{header}\n{body}", "utf-8")


def student_table(folder, rows):
    uses = {f"Ex{n}": (ROW * 31 + n) % 7 % 2 for n in range(ITEMS // 2)}
    scores = dict(list(marks("Test {}").items())[: ITEMS // 2])
    save(folder / "t.csv", roster(rows), {"Student": WHO, "Name": NAME, **uses, **scores})


def wide_table(folder, rows):
    cells = np.random.default_rng(7).integers(0, 2, (rows, WIDE_COLUMNS))
    uses = pl.DataFrame(cells, schema=[f"Ex{n}" for n in range(WIDE_COLUMNS)])
    roster(rows).select(Email=EMAIL, Exam=SCORE).hstack(uses).write_csv(folder / "t.csv")


def wide_gradebook(folder, rows):
    cells = np.random.default_rng(7).integers(-100, 1001, (rows, WIDE_COLUMNS)) / 100
    scores = pl.DataFrame(cells, schema=[f"Quiz: Ex{n} (Real)" for n in range(WIDE_COLUMNS)])
    scores = scores.cast(pl.String).select(pl.all().str.replace("^-.*", "-"))
    people = roster(rows).select(pl.format("Given{}", WHO).alias("First name"), Surname=NAME)
    people.hstack(scores).write_csv(folder / "t.csv")


def event_parquet(folder, rows):
    events = clicks(rows).select("time", user=EMAIL, activity=pl.format("Activity {}", WHAT))
    events.write_parquet(folder / "t.parquet")


def event_table(folder, rows):
    action = pl.when(ROW % 9 == 0).then(pl.lit("attempted")).otherwise(pl.lit("viewed"))
    columns = {"user": EMAIL, "activity": pl.format("Activity {}", WHAT), "action": action}
    save(folder / "t.csv", clicks(rows), columns | {"time": TIME.dt.strftime("%d/%m/%Y %H:%M:%S")})


def marks_table(folder, rows):
    columns = {"student": ROW // 100, "item": pl.format("Test {}", ROW % 100), "mark": SCORE}
    save(folder / "t.csv", roster(rows), columns)


def canvas_gradebook(folder, rows):
    columns = {"Student": NAME, "ID": WHO, "SIS Login ID": EMAIL, "Section": ROW % 8}
    save(folder / "t.csv", roster(rows), columns | marks("Lab {0} ({0}00)"))


def blackboard(folder, rows):
    columns = {"Last Name": NAME, "First Name": "A", "Username": EMAIL, "Student ID": WHO}
    save(folder / "t.csv", roster(rows), columns | marks("Lab {0} [Total Pts: 10 Score] |{0}"))


def brightspace_gradebook(folder, rows):
    columns = {"OrgDefinedId": pl.format("#{}", WHO), "Last Name": NAME}
    columns |= marks("Lab {} Points Grade <Numeric MaxPoints:10>")
    save(folder / "t.csv", roster(rows), columns | {"End-of-Line Indicator": "#"})


def canvas_activity(folder, rows):
    columns = {"Student Id": WHO, "Student Name": NAME, "Course Id": 7}
    columns |= {"Content Type": "course.pages.page", "Content Name": pl.format("Page {}", WHAT)}
    columns |= {"Times Viewed": ROW % 4 + 1, "Times Participated": ROW % 9 // 8}
    save(folder / "t.csv", clicks(rows), columns | {"First Viewed": ISO})


def canvas_data2(folder, rows):
    def table(name, frame, **value):
        cells = {"key": pl.struct(id=ROW), "meta": pl.struct(ts=ISO)}
        value = pl.struct(**{name: _expression(cell) for name, cell in value.items()})
        save(folder / f"{name}.jsonl", frame, cells | {"value": value})

    title = pl.format("Task {}", ROW)
    table("assignments", clicks(100), title=title, context_id=7, grading_type="points")
    table(
        "submissions",
        clicks(rows),
        assignment_id=ROW % 100,
        user_id=ROW // 100,
        course_id=7,
        workflow_state="graded",
        submission_type="online_upload",
        score=SCORE,
        attempt=1,
        **dict.fromkeys(("submitted_at", "created_at", "updated_at", "graded_at"), ISO),
    )


def brightspace_data_sets(folder, rows):
    topics = {"ContentObjectId": ROW, "OrgUnitId": 7, "Title": pl.format("Topic {}", ROW)}
    save(folder / "objects.csv", roster(100), topics | {"ContentObjectType": "Topic"})
    visits = {"ContentObjectId": ROW % 100, "UserId": ROW // 100, "NumRealVisits": ROW % 4 + 1}
    times = {"LastVisited": ISO, "CompletedDate": ISO, "Version": ROW}
    save(folder / "progress.csv", clicks(rows), visits | times)


def oulad(folder, rows):
    course = {"code_module": "AAA", "code_presentation": "2013J", "id_student": WHO}
    visits = {"id_site": WHAT, "date": TIME.dt.ordinal_day(), "sum_click": ROW % 4 + 1}
    save(folder / "studentVle.csv", clicks(rows), course | visits)


def json_lines(record):
    def write(folder, rows):
        with (folder / "events.jsonl").open("w", encoding="utf-8") as file:
            for row, who, what, time in clicks(rows).with_columns(ISO).iter_rows():
                file.write(json.dumps(record(row, who, what, time)) + "\n")

    return write


def xapi(row, who, what, time):
    def activity(path, kind, name):
        definition = {"type": f"http://adlnet.gov/expapi/activities/{kind}", "name": {"en": name}}
        return {"id": f"{SITE}/{path}", "objectType": "Activity", "definition": definition}

    verb = "completed" if row % 10 == 0 else "experienced"
    result = {"result": {"score": {"raw": row % 11, "max": 10}}} if verb == "completed" else {}
    return result | {
        "id": str(uuid.UUID(int=row)),
        "actor": {"name": f"Given Family{who}", "account": {"homePage": SITE, "name": str(who)}},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}", "display": {"en": verb}},
        "object": activity(f"quiz/{what}", "assessment", f"Quiz {what}"),
        "context": {"contextActivities": {"parent": [activity("course/7", "course", "Cells")]}},
        "timestamp": time,
        "stored": time,
    }


def caliper(row, who, what, time):
    return {
        "@context": "http://purl.imsglobal.org/ctx/caliper/v1p1",
        "id": uuid.UUID(int=row).urn,
        "type": "NavigationEvent",
        "actor": {"id": f"{SITE}/users/{who}", "type": "Person"},
        "action": "NavigatedTo",
        "object": {"id": f"{SITE}/pages/{what}", "type": "WebPage", "name": f"Page {what}"},
        "eventTime": time,
        "edApp": {"id": SITE, "type": "SoftwareApplication"},
        "group": {"id": f"{SITE}/courses/7", "type": "CourseOffering", "name": "Cells"},
        "membership": {"id": f"{SITE}/rosters/{who}", "type": "Membership", "roles": ["Learner"]},
        "session": {"id": f"{SITE}/sessions/{row // 20}", "type": "Session"},
    }


def open_edx(row, who, what, time):
    course = "course-v1:Uni+Cells+2025"
    context = {"course_id": course, "user_id": who, "org_id": "Uni", "path": "/event"}
    kind, event = "play_video", json.dumps({"id": f"{what:032x}", "currentTime": row % 600})
    if row % 10 == 0:
        kind, event = "problem_check", {"grade": row % 3, "max_grade": 2, "success": "correct"}
        context["module"] = {"usage_key": f"block-v1:Uni+Cells+2025+type@problem+block@p{what}"}
    elif row % 2:
        kind, event = f"/courses/{course}/courseware/week/{what + 500:032x}/", "{}"
    return {
        "username": f"user{who}",
        "event_type": kind,
        "event_source": "browser" if kind == "play_video" else "server",
        "time": time,
        "ip": "192.0.2.7",
        "agent": "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        "referer": f"{SITE}/courses/{course}/course/",
        "context": context,
        "event": event,
    }
