"""One invented Moodle course, as a backup, as a database and as the answers of web services.

Twelve students are enrolled, and the last is suspended. Of the other eleven, nine view "Notes",
eight attempt "Leaf test", six submit "Essay", and ten have a mark in "Exam". The teacher's view and
preview, and a draft of the essay, must count nowhere.
"""

import io
import tarfile
from xml.sax.saxutils import escape

from tests.typed import MODULES, TEACHER, person

COURSE, NAME = 9, "Botany"
START = 1_741_860_000  # 13 March 2025, 10:00 UTC
STUDENTS = range(500, 512)
SUSPENDED = STUDENTS[-1]
EVERYONE = (TEACHER, *STUDENTS)
TITLES = {kind: MODULES[kind][1] for kind in ("resource", "assign", "quiz")}
CMIDS = {kind: MODULES[kind][2] for kind in TITLES}
# Out of 5, in a quiz that is marked out of 10 and passed with 5.
RAW_SCORES = dict(zip(STUDENTS, (1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0, 5.0), strict=False))
EXAM = {user: 40.0 + 5 * n for n, user in enumerate(STUDENTS[:10])}


def _user(user):
    first, last, email = person(user)
    known = {"firstname": first, "lastname": last, "email": email, "username": f"u{user}"}
    return {"id": user, **known, "idnumber": f"N{user}", "deleted": 0}


def _attempt(user, raw, preview=0):
    times = {"timestart": START + 3600, "timefinish": START + 4200}
    state = {"attempt": 1, "state": "finished", "preview": preview, "sumgrades": raw}
    return {"id": user, "quiz": 1, "userid": user, **state, **times}


def _item(item, name, module, maximum, pass_mark):
    kind = {"itemtype": "mod" if module else "manual", "itemmodule": module, "iteminstance": 1}
    scale = {"gradetype": 1, "grademax": maximum, "gradepass": pass_mark, "scaleid": None}
    place = {"courseid": COURSE, "sortorder": item, "outcomeid": None}
    return {"id": item, "itemname": name, **kind, **scale, **place}


def _logged(user, module, event="course_module_viewed", about=1):
    place = {"courseid": COURSE, "contextlevel": 70, "contextinstanceid": CMIDS[module]}
    people = {"userid": user, "relateduserid": None, "realuserid": None, "anonymous": 0}
    what = {"eventname": f"\\mod_{module}\\event\\{event}", "edulevel": 2, "objectid": about}
    return {**what, **place, **people, "other": "null"}


USERS = [_user(user) for user in EVERYONE]
ROLES = [{"id": 3, "archetype": "editingteacher"}, {"id": 5, "archetype": "student"}]
ASSIGNMENTS = [
    {"id": user, "userid": user, "roleid": 3 if user == TEACHER else 5, "contextid": 1}
    for user in EVERYONE
]
ENROLMENTS = [
    {"id": user, "userid": user, "enrolid": 1, "status": int(user == SUSPENDED)}
    | {"timestart": 0, "timeend": 0, "timecreated": 0}
    for user in EVERYONE
]
MEMBERS = [{"id": user, "groupid": 1, "userid": user} for user in STUDENTS[:5]]
COURSE_MODULES = {
    kind: {"id": cmid, "course": COURSE, "module": cmid, "instance": 1, "visible": 1}
    | {"deletioninprogress": 0, "availability": "{}", "completion": 0}
    for kind, cmid in CMIDS.items()
}
INSTANCES = {kind: {"id": 1, "course": COURSE, "name": title} for kind, title in TITLES.items()}
INSTANCES["quiz"] |= {"grade": 10.0, "sumgrades": 5.0}
ATTEMPTS = [*map(_attempt, RAW_SCORES, RAW_SCORES.values()), _attempt(TEACHER, 5.0, preview=1)]
SUBMISSIONS = [
    {"id": user, "assignment": 1, "userid": user, "groupid": 0, "timemodified": START + 7200}
    | {"status": "draft" if user == STUDENTS[6] else "submitted"}
    for user in STUDENTS[:7]
]
ITEMS = [_item(1, "Leaf test", "quiz", 10.0, 5.0), _item(2, "Exam", None, 100.0, 50.0)]
GRADES = [
    {"id": item * 1000 + user, "itemid": item, "userid": user, "finalgrade": mark}
    for item, marks in ((1, {user: 2 * raw for user, raw in RAW_SCORES.items()}), (2, EXAM))
    for user, mark in marks.items()
]
_EVENTS = [
    *(_logged(user, "resource") for user in (TEACHER, *STUDENTS[:9], STUDENTS[0], SUSPENDED)),
    *(_logged(user, "quiz", "attempt_started", user) for user in RAW_SCORES),
    *(_logged(user, "quiz", "attempt_submitted", user) for user in RAW_SCORES),
    *(_logged(user, "assign", "assessable_submitted") for user in STUDENTS[:6]),
]
LOG = [{"id": n, **row, "timecreated": START + 60 * n} for n, row in enumerate(_EVENTS, 1)]
COURSE_ROW = {"id": COURSE, "fullname": NAME, "shortname": "BOT", "timecreated": START}


def sql_script(*, mariadb):
    """The tables and columns that are read, and no others."""
    tables = {
        "config": [{"name": "timezone", "value": "Europe/Berlin"}],
        "course": [COURSE_ROW | {"category": 1}],
        "course_sections": [{"course": COURSE, "section": 0, "sequence": "71,72,73"}],
        "course_modules": list(COURSE_MODULES.values()),
        "modules": [{"id": cmid, "name": kind} for kind, cmid in CMIDS.items()],
        "context": [{"id": 1, "contextlevel": 50, "instanceid": COURSE, "path": "/1"}],
        "role": ROLES,
        "role_assignments": ASSIGNMENTS,
        "enrol": [{"id": 1, "courseid": COURSE, "status": 0}],
        "user_enrolments": ENROLMENTS,
        "user": USERS,
        "groups": [{"id": 1, "courseid": COURSE, "name": "Ferns"}],
        "groups_members": MEMBERS,
        "grade_items": [item | {"hidden": 0} for item in ITEMS],
        "grade_categories": [{"id": 1, "fullname": "?"}],
        "grade_grades": [grade | {"hidden": 0} for grade in GRADES],
        "scale": [{"id": 1, "scale": "No,Yes"}],
        "quiz_attempts": ATTEMPTS,
        "assign_submission": SUBMISSIONS,
        "course_modules_completion": [
            {"id": 1, "coursemoduleid": 71, "userid": 500, "completionstate": 0, "timemodified": 0}
        ],
        "logstore_standard_log": LOG,
        **{kind: [instance] for kind, instance in INSTANCES.items()},
    }
    mode = "SET sql_mode = 'NO_BACKSLASH_ESCAPES';" if mariadb else ""
    return mode + "".join(_table(f"mdl_{name}", rows) for name, rows in tables.items())


def _table(name, rows):
    def sql_type(column):
        kinds = {type(row[column]) for row in rows}
        return "TEXT" if str in kinds else "DECIMAL(10, 5)" if float in kinds else "BIGINT"

    def literal(value):
        return "NULL" if value is None else f"'{value}'"

    columns = ", ".join(f"{column} {sql_type(column)}" for column in rows[0])
    values = ", ".join(f"({', '.join(map(literal, row.values()))})" for row in rows)
    return f"CREATE TABLE {name} ({columns}); INSERT INTO {name} VALUES {values};"


def write_backup(path):
    settings = ["users", "role_assignments", "logs"]
    settings += [f"{kind}_{cmid}_userinfo" for kind, cmid in CMIDS.items()]
    listed = [{"moduleid": CMIDS[k], "modulename": k, "title": TITLES[k]} for k in TITLES]
    graded = [
        _xml("grade_item", item, _each("grade_grade", GRADES, itemid=item["id"])) for item in ITEMS
    ]
    files = {
        "moodle_backup.xml": _xml(
            "information",
            {"backup_date": START + 86_400},
            _each("activity", listed),
            _each("setting", [{"name": name, "value": 1} for name in settings]),
        ),
        "users.xml": _each("user", USERS),
        "roles.xml": _each("role", ROLES),
        "groups.xml": _xml("group", {"id": 1, "name": "Ferns"}, _each("group_member", MEMBERS)),
        "course/course.xml": _xml("course", COURSE_ROW),
        "course/roles.xml": _each("assignment", ASSIGNMENTS),
        "course/enrolments.xml": _xml(
            "enrol", {"id": 1, "status": 0}, _each("enrolment", ENROLMENTS)
        ),
        "activities/quiz_73/grades.xml": graded[0],
        "gradebook.xml": graded[1],
    }
    user_data = {
        "quiz": _each("attempt", [row | {"attemptnum": row["attempt"]} for row in ATTEMPTS]),
        "assign": _each("submission", SUBMISSIONS),
    }
    for kind, cmid in CMIDS.items():
        folder = f"activities/{kind}_{cmid}"
        files[f"{folder}/module.xml"] = _xml("module", COURSE_MODULES[kind])
        files[f"{folder}/{kind}.xml"] = _xml(kind, INSTANCES[kind], user_data.get(kind, ""))
        log = _each("logstore_standard_log", LOG, contextinstanceid=cmid)
        files[f"{folder}/logstores.xml"] = log
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member, content = tarfile.TarInfo(name), f"<root>{text}</root>".encode()
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def _xml(tag, row, *children):
    """An element as Moodle writes it: the id is an attribute, and the other fields are children."""
    fields = "".join(
        f"<{name}>{'$@NULL@$' if value is None else escape(str(value))}</{name}>"
        for name, value in row.items()
        if name != "id"
    )
    attribute = f' id="{row["id"]}"' if "id" in row else ""
    return f"<{tag}{attribute}>{fields}{''.join(children)}</{tag}>"


def _each(tag, rows, **wanted):
    return "".join(_xml(tag, row) for row in rows if wanted.items() <= row.items())


def service_answer(form):
    """What Moodle answers the teacher's token."""
    asked_user = int(form.get("userid", 0))
    only_active = form.get("options[0][name]") == "onlyactive"
    modules = [
        {"id": cmid, "modname": kind, "name": TITLES[kind], "instance": 1}
        for kind, cmid in CMIDS.items()
    ]
    answers = {
        "core_enrol_get_users_courses": [COURSE_ROW],
        "core_enrol_get_enrolled_users": [
            _enrolled(user) for user in USERS if not (only_active and user["id"] == SUSPENDED)
        ],
        "core_course_get_contents": [{"modules": modules}],
        "core_course_get_course_module": {"cm": {"gradepass": "5,00"}},
        "mod_quiz_get_quizzes_by_courses": {"quizzes": [INSTANCES["quiz"] | {"coursemodule": 73}]},
        "mod_quiz_get_user_quiz_attempts": {
            "attempts": [attempt for attempt in ATTEMPTS if attempt["userid"] == asked_user]
        },
        "mod_assign_get_submissions": {"assignments": [{"submissions": SUBMISSIONS}]},
        "gradereport_user_get_grade_items": {"usergrades": list(map(_grade_report, STUDENTS))},
    }
    if form["wsfunction"] == "core_webservice_get_site_info":
        return {"userid": TEACHER, "functions": [{"name": name} for name in answers]}
    return answers.get(form["wsfunction"], {"errorcode": "accessexception"})


def _enrolled(user):
    role = "editingteacher" if user["id"] == TEACHER else "student"
    groups = [{"id": 1, "name": "Ferns"} for row in MEMBERS if row["userid"] == user["id"]]
    return user | {"roles": [{"shortname": role}], "groups": groups}


def _grade_report(user):
    marks = {grade["itemid"]: grade["finalgrade"] for grade in GRADES if grade["userid"] == user}
    cells = [
        item | {"cmid": CMIDS.get(item["itemmodule"]), "graderaw": marks.get(item["id"])}
        for item in ITEMS
    ]
    return {"userid": user, "gradeitems": cells}
