"""The tables that change in place, read for a few courses at a time. Rows carry their `course`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from coursemine.sources.platforms.moodle.site import records
from coursemine.sources.platforms.moodle.site.records import ID, SCHEMAS, override_rank
from coursemine.sources.platforms.moodle.site.server import Server, among
from coursemine.sources.platforms.moodle.summaries import SAMPLES

REQUIRED_TABLES = (
    *("config", "course", "course_sections", "course_modules", "course_modules_completion"),
    *("modules", "context", "role", "role_assignments", "enrol", "user_enrolments", "user"),
    *("groups", "groups_members", "grade_items", "grade_categories", "grade_grades", "scale"),
    *("quiz", "quiz_attempts", "assign", "assign_submission", "logstore_standard_log"),
)
_ANSWER_TABLES = ("question", "question_attempts", "question_attempt_steps")
_ATTEMPTS_AT_ONCE = 1000
# A type of module, a table of its due dates, the column that names the module there, and the
# columns of the group, the date and the order.
_DUE_DATES = (
    ("assign", "assign_user_flags", "assignment", "NULL, t.extensionduedate, NULL"),
    ("assign", "assign_overrides", "assignid", "t.groupid, t.duedate, t.sortorder"),
    ("quiz", "quiz_overrides", "quiz", "t.groupid, t.timeclose, NULL"),
)


class Batch:
    def __init__(self, server: Server, courses: Iterable[int], now: int) -> None:
        self._server, self._among, self._now = server, among(courses), now
        self._module_of: dict[tuple[Any, ...], int] = {}  # by type and instance
        self._audiences: list[tuple[int, int, int | None]] = []

    def read(self, student_roles: Iterable[int]) -> dict[str, pl.DataFrame]:
        with self._server.moment():
            types = dict(self._server.rows("SELECT id, name FROM {modules}"))
            type_ids = defaultdict(int, {name: type_id for type_id, name in types.items()})
            return {
                "roles": self._roles(student_roles),
                "enrolments": self._enrolments(),
                "groups": _frame("groups", self._groups()),
                "modules": _frame("modules", self._modules(types)),
                "audiences": _frame("audiences", self._audiences),
                "overrides": _frame("overrides", self._overrides()),
                "posts": self._posts(type_ids["forum"]),
                "quizzes": self._quizzes(type_ids["quiz"]),
                "attempts": self._attempts(type_ids["quiz"]),
                "submissions": self._submissions(type_ids["assign"]),
                "completions": self._completions(),
                "items": _frame("items", self._items()),
                "grades": self._grades(),
            }

    def _bulk(self, table: str, source: str, course: str, **columns: str) -> pl.DataFrame:
        """Read one of `SCHEMAS` in bulk. In `source`, the table of many rows is `t`."""
        typed = {name: (value, SCHEMAS[table].get(name, ID)) for name, value in columns.items()}
        typed = {name: (v, ID if kind == pl.Boolean else kind) for name, (v, kind) in typed.items()}
        source = f"{source} {course} {self._among}"
        frame = self._server.bulk({"course": (course, ID), **typed}, source, parcel_by="t.id")
        return frame.select(
            "course",
            *(
                (pl.col(name) if name in columns else pl.lit(None)).cast(dtype).alias(name)
                for name, dtype in SCHEMAS[table].items()
            ),
        )

    def _roles(self, student_roles: Iterable[int]) -> pl.DataFrame:
        """Who holds a role in each course.

        A role in a category holds in its courses, for those who are enrolled in them.
        """
        is_student = f"CASE WHEN t.roleid {among(student_roles)} THEN 1 ELSE 0 END"
        own = self._bulk(
            "roles",
            "{role_assignments} t JOIN {context} x ON x.id = t.contextid "
            "WHERE x.contextlevel = 50 AND",
            course="x.instanceid",
            user="t.userid",
            is_student=is_student,
        )
        inherited = self._bulk(
            "roles",
            "{context} above JOIN {role_assignments} t ON t.contextid = above.id "
            "JOIN {user_enrolments} u ON u.userid = t.userid JOIN {enrol} e ON e.id = u.enrolid "
            "JOIN {context} x ON x.contextlevel = 50 AND x.instanceid = e.courseid "
            "WHERE above.contextlevel IN (10, 40) AND x.path LIKE CONCAT(above.path, '/%') AND",
            course="e.courseid",
            user="t.userid",
            is_student=is_student,
        )
        return pl.concat([own, inherited])

    def _enrolments(self) -> pl.DataFrame:
        rows = self._server.rows(
            "SELECT e.courseid, t.userid, t.timecreated, t.status, e.status, t.timestart, "
            "t.timeend FROM {user_enrolments} t JOIN {enrol} e ON e.id = t.enrolid "
            f"WHERE e.courseid {self._among}"
        )
        is_active = partial(records.is_active, now=self._now)
        enrolled = ((course, user, is_active(*terms), made) for course, user, made, *terms in rows)
        return _frame("enrolments", enrolled)

    def _groups(self) -> Iterator[Sequence[Any]]:
        rows = self._server.rows(
            "SELECT g.courseid, t.userid, g.name, g.id FROM {groups_members} t "
            f"JOIN {{groups}} g ON g.id = t.groupid WHERE g.courseid {self._among}"
        )
        names = {name: records.title(name) for name in {row[2] for row in rows}}
        return ((course, user, names[name], group) for course, user, name, group in rows)

    def _groupings(self) -> dict[int, list[int]]:
        query = (
            "SELECT t.groupingid, t.groupid FROM {groupings_groups} t "
            f"JOIN {{groups}} g ON g.id = t.groupid WHERE g.courseid {self._among}"
        )
        is_shown = self._server.columns("groupings_groups")
        return records.by_first(self._server.rows(query) if is_shown else [])

    def _modules(self, types: dict[int, str]) -> Iterator[Sequence[Any]]:
        since_4 = "completionpassgrade" in self._server.columns("course_modules")
        rows = self._server.rows(
            "SELECT course, id, module, instance, visible, deletioninprogress, availability, "
            f"completion, {'completionpassgrade' if since_4 else 0} "
            f"FROM {{course_modules}} WHERE course {self._among}"
        )
        own = {name: self._instances(name) for name in {types.get(row[2], "") for row in rows}}
        subsections = {row[3]: row[1] for row in rows if types.get(row[2]) == "subsection"}
        positions, headings = self._course_pages(subsections)
        groupings = self._groupings() if any("grouping" in (row[6] or "") for row in rows) else {}
        for course, module, type_id, instance, visible, deleting, availability, *flags in rows:
            kind = types.get(type_id, "")
            self._module_of[kind, instance] = module
            groups = records.audience(availability, groupings)
            self._audiences += ((course, module, group) for group in groups)
            name, opens, due = own[kind].get(instance, (None, None, None))
            # Without its extensions, a due date would call work late that is not.
            if not all(self._server.columns(t) for of, t, *_rest in _DUE_DATES if of == kind):
                due = None
            state = "deleted" if deleting else "visible" if visible else "hidden"
            opens = records.opening(opens, availability)
            yield (
                *(course, module, kind, name, positions.get(module), opens, state),
                *(*map(bool, flags), headings.get(module), due),
            )

    def _instances(self, module_type: str) -> dict[int, tuple[Any, ...]]:
        """The name, opening time and due date of each activity of this type.

        Each type of activity has a table of its own, which the account may not be shown.
        """
        columns = self._server.columns(module_type)
        if not {"id", "name", "course"} <= columns or not re.fullmatch(r"\w+", module_type):
            return {}
        times = ", ".join(
            next((field for field in fields if field in columns), "0")
            for fields in (records.OPENING_FIELDS, records.DUE_FIELDS)
        )
        query = f"SELECT id, name, {times} FROM {{{module_type}}} WHERE course {self._among}"
        return {
            instance: (name, *(time if isinstance(time, int) else 0 for time in dates))
            for instance, name, *dates in self._server.rows(query)
        }

    def _course_pages(self, subsections: dict[int, int]) -> tuple[dict[int, int], dict[int, str]]:
        """Each module's position, and the name of its section."""
        owner = "CASE WHEN component = 'mod_subsection' THEN itemid END" if subsections else "NULL"
        sections: dict[int, list[list[int]]] = defaultdict(list)
        inside = {}
        headings: dict[int, str] = {}
        title = "name" if "name" in self._server.columns("course_sections") else "NULL"
        for course, number, name, sequence, instance in self._server.rows(
            f"SELECT course, section, {title}, sequence, {owner} FROM {{course_sections}} "
            f"WHERE course {self._among} ORDER BY course, section"
        ):
            modules = [int(module) for module in re.findall(r"\d+", sequence or "")]
            headings |= dict.fromkeys(modules, records.section_name(name, number))
            if instance in subsections:
                inside[subsections[instance]] = modules
            else:
                sections[course].append(modules)
        numbered = (records.positions(sequences, inside) for sequences in sections.values())
        return {module: place for course in numbered for module, place in course.items()}, headings

    def _overrides(self) -> Iterator[Sequence[Any]]:
        for kind, table, owner, columns in _DUE_DATES:
            if not self._server.columns(table):
                continue
            for course, instance, user, group, due, order in self._server.rows(
                f"SELECT a.course, a.id, t.userid, {columns} FROM {{{table}}} t "
                f"JOIN {{{kind}}} a ON a.id = t.{owner} WHERE a.course {self._among}"
            ):
                is_extension = table == "assign_user_flags"
                if due or (due == 0 and not is_extension):
                    rank = records.EXTENSION if is_extension else override_rank(user, due, order)
                    yield course, self._module_of.get((kind, instance)), user, group, due, rank

    def _posts(self, forum_type: int) -> pl.DataFrame:
        if not has_posts(self._server):
            return _frame("posts", [])
        return self._bulk(
            "posts",
            "{forum_posts} t JOIN {forum_discussions} d ON d.id = t.discussion "
            f"JOIN {{course_modules}} m ON m.instance = d.forum WHERE m.module = {forum_type} AND",
            course="m.course",
            module="m.id",
            user="t.userid",
            time="t.created",
            thread="d.id",
            post="t.id",
            parent="t.parent",
        )

    def _quizzes(self, quiz_type: int) -> pl.DataFrame:
        return self._bulk(
            "quizzes",
            "{quiz} t JOIN {course_modules} m ON m.instance = t.id "
            f"WHERE m.module = {quiz_type} AND",
            course="m.course",
            module="m.id",
            grade="t.grade",
            raw_maximum="t.sumgrades",
        )

    def _attempts(self, quiz_type: int) -> pl.DataFrame:
        return self._bulk(
            "attempts",
            "{quiz_attempts} t JOIN {course_modules} m ON m.instance = t.quiz "
            f"WHERE m.module = {quiz_type} AND t.preview = 0 AND",
            course="m.course",
            attempt="t.id",
            module="m.id",
            user="t.userid",
            number="t.attempt",
            state="t.state",
            started="t.timestart",
            finished="t.timefinish",
            raw="t.sumgrades",
        )

    def _submissions(self, assign_type: int) -> pl.DataFrame:
        return self._bulk(
            "submissions",
            "{assign_submission} t JOIN {course_modules} m ON m.instance = t.assignment "
            f"WHERE m.module = {assign_type} AND t.status = 'submitted' AND",
            course="m.course",
            module="m.id",
            user="t.userid",
            time="t.timemodified",
            group_id="t.groupid",
        )

    def _completions(self) -> pl.DataFrame:
        return self._bulk(
            "completions",
            "{course_modules_completion} t JOIN {course_modules} m ON m.id = t.coursemoduleid "
            "WHERE t.completionstate > 0 AND",
            course="m.course",
            module="m.id",
            user="t.userid",
            state="t.completionstate",
            time="t.timemodified",
        )

    def _items(self) -> Iterator[Sequence[Any]]:
        single = self._server.rows(
            "SELECT DISTINCT t.itemid, t.hidden FROM {grade_grades} t JOIN {grade_items} i "
            f"ON i.id = t.itemid WHERE t.hidden > 0 AND i.courseid {self._among}"
        )
        partly = {item for item, hidden in single if records.is_hidden(hidden, self._now)}
        rows = self._server.rows(
            "SELECT i.courseid, i.id, i.itemname, c.fullname, i.itemtype, i.grademax, i.gradepass, "
            "s.scale, i.outcomeid, i.hidden, i.itemmodule, i.iteminstance FROM {grade_items} i "
            "LEFT JOIN {grade_categories} c ON c.id = i.iteminstance AND i.itemtype = 'category' "
            "LEFT JOIN {scale} s ON s.id = i.scaleid AND i.gradetype = 2 "
            f"WHERE i.gradetype IN (1, 2) AND i.courseid {self._among} ORDER BY i.sortorder, i.id"
        )
        for course, item, name, category, kind, top, passing, scale, outcome, hidden, *of in rows:
            name = records.item_name(kind, name, category)
            # Joined here, because MariaDB plans that join badly.
            module = None if outcome else self._module_of.get(tuple(of))
            hidden = item in partly or records.is_hidden(hidden, self._now)
            yield course, item, name, kind, module, float(top), float(passing), scale, hidden

    def _grades(self) -> pl.DataFrame:
        return self._bulk(
            "grades",
            "{grade_grades} t JOIN {grade_items} i ON i.id = t.itemid "
            "WHERE t.finalgrade IS NOT NULL AND",
            course="i.courseid",
            item="i.id",
            user="t.userid",
            value="t.finalgrade",
        )


def has_posts(server: Server) -> bool:
    return all(map(server.columns, ("forum_discussions", "forum_posts")))


def answers(server: Server, attempts: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The answers of one course's finished attempts, if the account may read them."""
    ids = attempts.filter(state="finished")["attempt"].sort()
    if ids.is_empty() or not all(map(server.columns, _ANSWER_TABLES)):
        return {}
    given = []
    for start in range(0, len(ids), _ATTEMPTS_AT_ONCE):
        rows = server.rows(
            "SELECT q.id, a.id, q.slot, q.questionid, q.maxmark, s.state, s.fraction, CASE WHEN "
            f"CHAR_LENGTH(q.responsesummary) BETWEEN 1 AND {records.LONGEST_RESPONSE} "
            "THEN q.responsesummary END FROM {quiz_attempts} a "
            "JOIN {question_attempts} q ON q.questionusageid = a.uniqueid "
            "JOIN {question_attempt_steps} s ON s.questionattemptid = q.id AND s.sequencenumber = "
            "(SELECT MAX(sequencenumber) FROM {question_attempt_steps} "
            "WHERE questionattemptid = q.id) "
            f"WHERE q.behaviour <> '{records.NO_QUESTION}' "
            f"AND a.id {among(ids[start : start + _ATTEMPTS_AT_ONCE])}"
        )
        given.append(pl.DataFrame(rows, {"id": ID, **SCHEMAS["answers"]}, orient="row"))
    every = pl.concat(given)
    samples = every.sort("id").group_by("question").head(SAMPLES)["id"]
    query = "SELECT questionid, questionsummary, rightanswer FROM {question_attempts} WHERE id "
    asked = _by_ids(server, query, samples.to_list())
    query = "SELECT id, name FROM {question} WHERE id "
    return {
        "answers": every.drop("id"),
        "asked": records.table("asked", asked),
        "questions": records.table(
            "questions", _by_ids(server, query, every["question"].unique().to_list())
        ),
    }


def _by_ids(server: Server, query: str, ids: Sequence[int]) -> Iterator[Any]:
    for start in range(0, len(ids), 5000):
        yield from server.rows(query + among(ids[start : start + 5000]))


def users(server: Server, ids: Sequence[int]) -> pl.DataFrame:
    query = (
        "SELECT id, firstname, lastname, email, username, idnumber, deleted FROM {user} WHERE id "
    )
    rows = _by_ids(server, query, ids)
    return records.table(
        "users", ((u, f"{first} {last}", *rest, bool(gone)) for u, first, last, *rest, gone in rows)
    )


def _frame(table: str, rows: Iterable[Sequence[Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema={"course": ID, **SCHEMAS[table]}, orient="row")
