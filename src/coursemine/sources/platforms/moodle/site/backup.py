"""A course backup (.mbz) that was made with user data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from coursemine.course.model import NO_LOG_IN_BACKUP, CourseData, FileAccount
from coursemine.errors import InputError
from coursemine.language import Note, _, later
from coursemine.sources.formats.file import File, damaged
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.events import STAFF_ONLY
from coursemine.sources.platforms.moodle.site import archive, records
from coursemine.sources.platforms.moodle.site.archive import Archive, Record
from coursemine.sources.platforms.moodle.site.records import Records, table, uses, with_meanings
from coursemine.sources.platforms.moodle.site.snapshot import snapshot

_FIRST_MEMBERS = (b".ARCHIVE_INDEX", b"activities", b"badges.xml", b"completion.xml", b"course")


def recognises(file: File) -> bool:
    if file.head.startswith(b"PK"):
        return archive.is_zipped_backup(file)
    return file.suffix == ".mbz" or file.head.startswith(_FIRST_MEMBERS)


def read(file: File, options: ReadOptions) -> list[CourseData]:
    content = archive.read(file)
    if not content["information"]:
        raise InputError(_("This archive is no Moodle course backup."), file=file.name)
    rows = with_meanings(content.log)
    try:
        course = _Backup(file.name, content).records(rows)
    except (KeyError, ValueError, TypeError) as error:
        raise damaged(file.name) from error
    data = snapshot(course, options.pseudonyms, options.timezone)
    left_out = records.left_out(rows)
    first, last = data.events.select(first=pl.min("time"), last=pl.max("time")).row(0)
    used = rows.height - sum(left_out.values())
    account = FileAccount(
        file.name, later("Moodle backup"), rows.height, used, left_out, first, last
    )
    return [replace(data, files=(account,))]


class _Backup:
    def __init__(self, file: str, content: Archive) -> None:
        self._file, self._content = file, content
        self._settings = {setting["name"]: setting["value"] for setting in content["setting"]}
        self._made = _number(content["information"][0], "backup_date")
        self._types = {a["moduleid"]: a["modulename"] for a in content["activity"]}
        if not (self._has("users") and self._has("role_assignments") and content["course"]):
            problem = _(
                "This backup holds no students. Back up the whole course with “Include enrolled "
                "users” and “Include course logs”, which usually takes a manager. A teacher can "
                "download the log and the gradebook instead."
            )
            raise InputError(problem, file=file)

    def records(self, log_rows: pl.DataFrame) -> Records:
        course, answers = self._content["course"][0], self._content.answers
        rows: dict[str, Iterable[Sequence[Any]]] = {
            "users": self._users(),
            "roles": self._roles(log_rows),
            "enrolments": self._enrolments(),
            "groups": self._groups(),
            "modules": self._modules(),
            "quizzes": self._quizzes(),
            "attempts": self._attempts(),
            "answers": answers.rows,
            "asked": ((q, *one) for q, samples in answers.asked.items() for one in samples),
            "questions": {_number(q, "id"): q["name"] for q in self._content["question"]}.items(),
            "submissions": self._submissions(),
            "audiences": self._audiences(),
            "overrides": self._overrides(),
            "posts": self._posts(),
            "completions": self._completions(),
            "items": self._items(),
            "grades": self._grades(),
        }
        completed = ["completed"] if self._has("userscompletion") else []
        return Records(
            id=_number(course, "id"),
            name=course["fullname"] or self._file,
            short_name=course["shortname"],
            created=_number(course, "timecreated"),
            as_of=self._made,
            tables={name: table(name, content) for name, content in rows.items()},
            log=uses(log_rows.filter(anonymous=0)) if self._has("logs") else None,
            tells=["attempted", "submitted", "posted", *completed],
            blind=[
                int(m or 0) for m, of in self._types.items() if not self._has(f"{of}_{m}_userinfo")
            ],
            notes=[] if self._has("logs") else [Note(NO_LOG_IN_BACKUP, {"file": self._file})],
        )

    def _has(self, setting: str) -> bool:
        return self._settings.get(setting) == "1"

    def _users(self) -> Iterator[Sequence[Any]]:
        for user in self._content["user"]:
            name = f"{user['firstname'] or ''} {user['lastname'] or ''}"
            known = [name, user["email"], user["username"], user["idnumber"]]
            if self._has("anonymize"):  # the ids are real, and the names are made up anew each time
                known = [None] * len(known)
            yield _number(user, "id"), *known, user["deleted"] == "1"

    def _roles(self, log_rows: pl.DataFrame) -> Iterator[Sequence[Any]]:
        students = {role["id"] for role in self._content["role"] if role["archetype"] == "student"}
        for assignment in self._content["assignment"]:
            yield _number(assignment, "userid"), assignment["roleid"] in students
        # Whoever is enrolled through the category has their role there, outside the backup.
        methods = {m["id"] for m in self._content["enrol"] if m.get("enrol") == "category"}
        with_role = {assignment["userid"] for assignment in self._content["assignment"]}
        staff = set(log_rows.filter(pl.col("meaning").is_in(STAFF_ONLY))["userid"])
        for enrolment in self._content["enrolment"]:
            if enrolment["holder"] in methods and enrolment["userid"] not in with_role:
                yield (user := _number(enrolment, "userid")), user not in staff

    def _enrolments(self) -> Iterator[Sequence[Any]]:
        methods = {method["id"]: _number(method, "status") for method in self._content["enrol"]}
        for enrolment in self._content["enrolment"]:
            user, status, start, end = _numbers(
                enrolment, "userid", "status", "timestart", "timeend"
            )
            yield (
                user,
                records.is_active(status, methods[enrolment["holder"]], start, end, self._made),
                None,  # a backup has only the time of the last change
            )

    def _groups(self) -> Iterator[Sequence[Any]]:
        names = {
            group["id"]: records.title(group["name"] or "") for group in self._content["group"]
        }
        for member in self._content["group_member"]:
            yield _number(member, "userid"), names[member["holder"]], _number(member, "holder")

    def _modules(self) -> Iterator[Sequence[Any]]:
        modules = {module["cmid"]: module for module in self._content["module"]}
        instances = {instance["cmid"]: instance for instance in self._content["instance"]}
        sections = {
            section["id"]: records.section_name(section["name"], _number(section, "number"))
            for section in self._content["section"]
        }
        for position, listed in enumerate(self._content["activity"]):
            module, instance = modules[listed["moduleid"]], instances.get(listed["moduleid"], {})
            yield (
                *(_number(module, "id"), listed["modulename"], listed["title"], position),
                records.opening(
                    _first(instance, records.OPENING_FIELDS), module.get("availability")
                ),
                "visible" if module["visible"] == "1" else "hidden",
                bool(_number(module, "completion")),
                module.get("completionpassgrade") == "1",
                sections.get(module.get("sectionid")),
                _first(instance, records.DUE_FIELDS),
            )

    def _audiences(self) -> Iterator[Sequence[Any]]:
        pairs = (_numbers(one, "holder", "groupid") for one in self._content["grouping_group"])
        groupings = records.by_first(pairs)
        for module in self._content["module"]:
            groups = records.audience(module.get("availability"), groupings)
            # A backup may have been made without its groups.
            for group in [None] if groups and not self._content["group"] else groups:
                yield _number(module, "id"), group

    def _overrides(self) -> Iterator[Sequence[Any]]:
        for flags in self._content["userflag"]:
            if due := _number(flags, "extensionduedate"):
                yield *_numbers(flags, "cmid", "userid"), None, due, records.EXTENSION
        for override in self._content["override"]:
            if (date := _first(override, records.DUE_FIELDS)) is not None:
                user, group = (_first(override, [name]) for name in ("userid", "groupid"))
                rank = records.override_rank(user, date, _first(override, ["sortorder"]))
                yield _number(override, "cmid"), user, group, date, rank

    def _posts(self) -> Iterator[Sequence[Any]]:
        for post in self._content["post"]:
            yield _numbers(post, "cmid", "userid", "created", "holder", "id", "parent")

    def _quizzes(self) -> Iterator[Sequence[Any]]:
        for quiz in self._content["instance"]:
            if self._types.get(quiz["cmid"]) == "quiz":
                yield _number(quiz, "cmid"), _mark(quiz, "grade"), _mark(quiz, "sumgrades")

    def _attempts(self) -> Iterator[Sequence[Any]]:
        for attempt in self._content["attempt"]:
            if not _number(attempt, "preview"):
                ids = _numbers(attempt, "id", "cmid", "userid", "attemptnum")
                times = _numbers(attempt, "timestart", "timefinish")
                yield *ids, attempt["state"], *times, _mark(attempt, "sumgrades")

    def _submissions(self) -> Iterator[Sequence[Any]]:
        for submission in self._content["submission"]:
            if submission["status"] == "submitted":
                yield _numbers(submission, "cmid", "userid", "timemodified", "groupid")

    def _completions(self) -> Iterator[Sequence[Any]]:
        for completion in self._content["completion"]:
            yield _numbers(completion, "cmid", "userid", "completionstate", "timemodified")

    def _items(self) -> Iterator[Sequence[Any]]:
        scales = {scale["id"]: scale["scale"] for scale in self._content["scale"]}
        categories = {c["id"]: c["fullname"] for c in self._content["grade_category"]}
        partly = {grade["holder"] for grade in self._content["grade_grade"] if self._hides(grade)}
        for item in sorted(
            self._content["grade_item"], key=lambda i: _numbers(i, "sortorder", "id")
        ):
            if item["gradetype"] not in ("1", "2"):  # a number or a scale, not text
                continue
            kind = item["itemtype"] or ""
            yield (
                _number(item, "id"),
                records.item_name(kind, item["itemname"], categories.get(item["iteminstance"])),
                kind,
                None if item["outcomeid"] else _number(item, "cmid") or None,
                *(_mark(item, "grademax"), _mark(item, "gradepass")),
                scales.get(item["scaleid"]) if item["gradetype"] == "2" else None,
                item["id"] in partly or self._hides(item),
            )

    def _hides(self, record: Record) -> bool:
        return records.is_hidden(int(record.get("hidden") or 0), self._made)

    def _grades(self) -> Iterator[Sequence[Any]]:
        for grade in self._content["grade_grade"]:
            if grade["finalgrade"] is not None:
                yield *_numbers(grade, "holder", "userid"), _mark(grade, "finalgrade"), None, None


def _number(record: Record, name: str) -> int:
    return int(record[name] or 0)


def _first(record: Record, names: Sequence[str]) -> int | None:
    """The first of these fields that the record has a value for."""
    return next((_number(record, name) for name in names if record.get(name) is not None), None)


def _numbers(record: Record, *names: str) -> list[int]:
    return [_number(record, name) for name in names]


def _mark(record: Record, name: str) -> float | None:
    return None if (text := record[name]) is None else float(text)
