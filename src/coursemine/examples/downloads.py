"""A simulated course as Moodle 5.0's downloads: log, gradebook, participants, quizzes, forum."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import xlsxwriter
from numpy.random import RandomState

from coursemine.examples.simulation import QUESTION_MARK, QUESTIONS, SimulatedCourse

LOG_HEADER = (
    'Time,"User full name","Affected user","Event context",Component,"Event name",Description,'
    'Origin,"IP address"\n'
)
_ADMIN = 2
_LABELS = {"quiz": "Quiz", "resource": "File", "page": "Page", "url": "URL", "forum": "Forum"}
_SELF, _STAFF, _SYSTEM = '"{person}",-', '"{staff}","{person}"', '-,"{person}"'
_OWN, _IN_COURSE, _IN_QUIZ = '"{person}","{person}"', '"{course}",System', '"{context}",Quiz'
_USER, _ACTOR = "The user with id '{user}'", "The user with id '{actor}'"
_MODULE, _COURSE = "with course module id '{activity}'.", "course with id '{course_id}'."
_ATTEMPT, _QUIZ = "attempt with id '{item}'", f"for the quiz {_MODULE}"
_OWN_ATTEMPT = f"{_ATTEMPT} belonging to the user with id '{{user}}' {_QUIZ}"
_GRADE = (
    "updated the grade with id '{item}' for the user with id '{user}' for the grade item with id"
)
# Action: the cells for who and affected user, for context and component, event name, description.
# fmt: off
_EVENTS = {
    "course_created": ('"{staff}",-', _IN_COURSE, "Course created",
        f"{_ACTOR} created the {_COURSE}"),
    "enrolled": (_STAFF, _IN_COURSE, "User enrolled in course",
        f"{_ACTOR} enrolled the user with id '{{user}}' using the enrolment method 'manual' "
        f"in the {_COURSE}"),
    "teacher_role": (_STAFF, _IN_COURSE, "Role assigned",
        f"{_ACTOR} assigned the role with id '3' to the user with id '{{user}}'."),
    "student_role": (_STAFF, _IN_COURSE, "Role assigned",
        f"{_ACTOR} assigned the role with id '5' to the user with id '{{user}}'."),
    "grouped": (_STAFF, _IN_COURSE, "Group member added",
        f"{_ACTOR} added the user with id '{{user}}' to the group with id '{{item}}'."),
    "graded": (_STAFF, _IN_COURSE, "User graded", f"{_ACTOR} {_GRADE} '{{course_id}}'."),
    "regraded": (_SYSTEM, _IN_COURSE, "User graded",
        f"The user with id '-1' {_GRADE} '{{activity}}'."),
    "created": (_SELF, '"{context}",System', "Course module created",
        f"{_USER} created the '{{kind}}' activity {_MODULE}"),
    "course_viewed": (_SELF, _IN_COURSE, "Course viewed", f"{_USER} viewed the {_COURSE}"),
    "viewed": (_SELF, '"{context}",{label}', "Course module viewed",
        f"{_USER} viewed the '{{kind}}' activity {_MODULE}"),
    "completed": (_OWN, '"{context}",System', "Course activity completion updated",
        f"{_USER} updated the completion state for the course module with id '{{activity}}' "
        "for the user with id '{user}'."),
    "previewed": (_OWN, _IN_QUIZ, "Quiz attempt preview started",
        f"{_USER} has had their {_ATTEMPT} previewed by the user with id '{{user}}' {_QUIZ}"),
    "attempted": (_OWN, _IN_QUIZ, "Quiz attempt started",
        f"{_USER} has started the {_ATTEMPT} {_QUIZ}"),
    "attempt_viewed": (_OWN, _IN_QUIZ, "Quiz attempt viewed",
        f"{_USER} has viewed page '1' of the {_OWN_ATTEMPT}"),
    "summary_viewed": (_OWN, _IN_QUIZ, "Quiz attempt summary viewed",
        f"{_USER} has viewed the summary for the {_OWN_ATTEMPT}"),
    "submitted": (_OWN, _IN_QUIZ, "Quiz attempt submitted",
        f"{_USER} has submitted the {_ATTEMPT} {_QUIZ}"),
    "auto_graded": (_OWN, _IN_QUIZ, "Quiz attempt graded",  # "for for" is Moodle's wording
        "The attempt with id {item} for for quiz with course module id {activity} "
        "by user with id {user} had automatic grading performed."),
    "reviewed": (_OWN, _IN_QUIZ, "Quiz attempt reviewed",
        f"{_USER} has reviewed quiz {_ATTEMPT} by user with id '{{user}}' {_QUIZ}"),
    "asked": (_SELF, '"{context}",Forum', "Discussion created",
        f"{_USER} has created the discussion with id '{{thread}}' in the forum {_MODULE}"),
    "replied": (_SELF, '"{context}",Forum', "Post created",
        f"{_USER} has created the post with id '{{item}}' in the discussion with id '{{thread}}' "
        f"in the forum {_MODULE}"),
}
# fmt: on
_BY_ADMIN = ["course_created", "enrolled", "teacher_role", "student_role"]
_BY_TEACHER = ["grouped", "graded"]
_BATCH_ROWS = 100_000
_NAMES = {"first": "First name", "last": "Last name", "email": "Email address"}


def log_lines(course: SimulatedCourse, events: pl.DataFrame) -> pl.DataFrame:
    """One finished line of CSV for each event, in the same order."""
    lines = []
    for (action,), rows in (
        _placeholders(course, events).partition_by("action", as_dict=True).items()
    ):
        who, where, name, description = _EVENTS[action]
        line = f'"{{time}}",{who},{where},"{name}","{description}",{{origin}},{{ip}}'
        lines.append(rows.select("index", line=pl.format(line)))
    return pl.concat(lines).sort("index").select("line")


def _placeholders(course: SimulatedCourse, events: pl.DataFrame) -> pl.DataFrame:
    people = course.people.select("user", person=pl.format("{first} {last}"))
    teacher = people.filter(user=course.teacher)["person"].item()
    label = pl.col("kind").replace_strict(_LABELS)
    activities = course.activities.select(
        "activity", "kind", label=label, context=label + ": " + pl.col("name")
    )
    by_admin, by_teacher = pl.col("action").is_in(_BY_ADMIN), pl.col("action").is_in(_BY_TEACHER)
    actor = pl.when(by_admin).then(_ADMIN).when(by_teacher).then(course.teacher).otherwise("user")
    # A person's address and device change from day to day, within the ranges kept for examples.
    place = actor.cast(pl.Int64) * 7_919 + pl.col("time").dt.ordinal_day().cast(pl.Int64) * 104_729
    in_app = (place % 13 == 0) & (actor != course.teacher) & ~by_admin
    network = pl.Series(["192.0.2.", "198.51.100.", "203.0.113.", "2001:db8::"])
    threads = {} if course.posts is None else dict(course.posts.select("post", "thread").rows())
    return (
        events.with_row_index()
        .lazy()
        .join(people.lazy(), on="user")
        .join(activities.lazy(), on="activity", how="left")
        .with_columns(
            time=pl.col("time").dt.strftime("%-d/%m/%y, %H:%M:%S"),
            actor=actor,
            thread=pl.col("item").replace(threads),
            staff=pl.when(by_admin).then(pl.lit("Admin User")).otherwise(pl.lit(teacher)),
            course=pl.lit(f"Course: {course.name}"),
            course_id=course.id,
            origin=pl.when(in_app).then(pl.lit("ws")).otherwise(pl.lit("web")),
            ip=pl.lit(network).gather(place % 4) + (place % 251 + 1).cast(pl.String),
        )
        .collect()
    )


def write_downloads(course: SimulatedCourse, folder: Path) -> Path:
    """Write the log, gradebook, participants, quiz results and posts; return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    short_name, now = course.short_name, course.events["time"][-1] + timedelta(days=1)
    people = course.people.sort("last", "first")
    quizzes = dict(course.activities.filter(kind="quiz").select("activity", "name").iter_rows())

    _write_log(course, folder / f"logs_{short_name}_{now:%Y%m%d-%H%M}.csv")
    gradebook = _gradebook(people.filter("student"), course.attempts, quizzes, now)
    _write_sheet(gradebook, folder / f"{short_name} Grades.xlsx", now)
    participants = people.select(*_NAMES, Groups="group").rename(_NAMES)
    _write_csv(participants, folder / f"courseid_{course.id}_participants.csv")
    results = _quiz_results(course).partition_by("activity", as_dict=True, include_key=False)
    for (quiz,), attempts in results.items():
        table, kind = _with_average(attempts), "grades"
        if course.responses is not None and attempts["attempt"][0] in course.responses["attempt"]:
            marks = attempts.select(pl.exclude(r"^Q\. .*$"))
            table = marks.join(course.responses, on="attempt", maintain_order="left")
            kind = "responses"
        _write_csv(table.drop("attempt"), folder / f"{short_name}-{quizzes[quiz]}-{kind}.csv")
    if course.posts is not None:
        _write_csv(_forum_export(course.posts, course.people), folder / "discussion.csv")
    return folder


def _write_log(course: SimulatedCourse, path: Path) -> None:
    with path.open("wb") as file:
        file.write(LOG_HEADER.encode("utf-8-sig"))
        for end in range(len(course.events), 0, -_BATCH_ROWS):
            newest_first = course.events[max(0, end - _BATCH_ROWS) : end].reverse()
            lines = log_lines(course, newest_first)
            lines.write_csv(file, include_header=False, quote_style="never")


def _gradebook(
    students: pl.DataFrame, attempts: pl.DataFrame, quizzes: dict[int, str], now: datetime
) -> pl.DataFrame:
    items = [f"Quiz: {name} (Real)" for name in quizzes.values()]
    best = attempts.with_columns(
        pl.col("activity").replace_strict(list(quizzes), items, return_dtype=pl.String)
    ).pivot("activity", on_columns=items, index="user", values="mark", aggregate_function="max")
    marks = pl.col(*items, "exam")
    total = pl.when(pl.any_horizontal(marks.is_not_null())).then(pl.sum_horizontal(marks))
    downloaded = str(int(now.replace(tzinfo=UTC).timestamp()))
    return (
        students.join(best, on="user", how="left", maintain_order="left")
        .select(
            "first",
            "last",
            (pl.col("user") + 700_000).cast(pl.String).str.zfill(7).alias("ID number"),
            pl.lit("Example University").alias("Institution"),
            pl.lit("").alias("Department"),
            "email",
            *items,
            pl.col("exam").alias("Exam (Real)"),
            total.alias("Course total (Real)"),
            pl.lit(downloaded).alias("Last downloaded from this course"),
        )
        .rename(_NAMES)
    )


def _write_sheet(table: pl.DataFrame, path: Path, now: datetime) -> None:
    # Cell by cell, because a column of marks mixes numbers with "-" for no mark.
    with xlsxwriter.Workbook(path, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": now})
        sheet = workbook.add_worksheet("Grades")
        sheet.write_row(0, 0, table.columns)
        for number, row in enumerate(table.iter_rows(), start=1):
            sheet.write_row(number, 0, ["-" if cell is None else cell for cell in row])


def _quiz_results(course: SimulatedCourse) -> pl.DataFrame:
    seconds = (pl.col("finished") - pl.col("started")).dt.total_seconds()
    duration = pl.format("{} mins {} secs", seconds // 60, seconds % 60)
    date = "%-d %B %Y  %-I:%M %p"
    # An attempt got the first so many right, in an order of its own.
    places = RandomState(course.id).rand(len(course.attempts), QUESTIONS).argsort(axis=1)
    questions = {
        f"Q. {number + 1} /{QUESTION_MARK:.2f}": float(QUESTION_MARK)
        * (pl.lit(pl.Series(places[:, number])) < pl.col("right"))
        for number in range(QUESTIONS)
    }
    return course.attempts.join(course.people, on="user", maintain_order="left").select(
        "activity",
        "attempt",
        *(pl.col(name).alias(_NAMES[name]) for name in ("last", "first", "email")),
        Status=pl.lit("Finished"),
        Started=pl.col("started").dt.strftime(date),
        Completed=pl.col("finished").dt.strftime(date),
        Duration=duration.str.replace(" 0 secs", "").str.replace(" 1 secs", " 1 sec"),
        **{f"Grade/{QUESTIONS * QUESTION_MARK:.2f}": pl.col("mark"), **questions},
    )


def _forum_export(posts: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    return posts.join(people, on="user", maintain_order="left").select(
        id="post",
        discussion="thread",
        parent="parent",
        userid="user",
        userfullname=pl.format("{first} {last}"),
        created=pl.col("time").dt.epoch("s"),
    )


def _with_average(results: pl.DataFrame) -> pl.DataFrame:
    average = results.select(
        pl.lit("Overall average").alias("Last name"), pl.col(pl.Float64).mean()
    )
    return pl.concat([results, average], how="diagonal")


def _write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write a table as Moodle does.

    Moodle quotes every cell that holds a space. No simulated cell holds a quote, or a bare comma.
    """
    quoted = table.with_columns(pl.col(pl.String).str.replace(r"^.* .*$", '"$0"'))
    quoted = quoted.rename(lambda name: f'"{name}"' if " " in name else name)
    quoted.write_csv(path, include_bom=True, quote_style="never", float_precision=2)
