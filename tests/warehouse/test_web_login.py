"""A teacher's own login, against Moodle's recorded answers behind https."""

import gzip
import json
import logging
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from click.testing import CliRunner

from coursemine.api.login import site_address, with_passwords
from coursemine.cli import main
from coursemine.errors import InputError, SettingError
from coursemine.sources.platforms.moodle.site import service
from coursemine.warehouse.storage.connections import Connection
from tests.authority import secured
from tests.warehouse.expected import FORMAL, assert_true_to, stored_bytes
from tests.warehouse.test_web_services import TOKEN, Recording

PASSWORD = "pass wörd&more"
FORM = '<input type="hidden" name="logintoken" value="once">'
SETTINGS = r'M.cfg = {"sesskey":"key","usertimezone":"Europe\/Berlin"};'


class Moodle(BaseHTTPRequestHandler):
    """The login and the pages, as Moodle 5.0 answers. `answers` overrules them, by path."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        lms, address = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = body.startswith("[")
        sent = {"calls": json.loads(body)} if is_json else dict(parse_qsl(body or address.query))
        lms.requests.append((address.path, sent.copy()))
        assert self.headers["User-Agent"].startswith("coursemine/")
        given = lms.answers.get(f"{self.command} {address.path}")
        status, headers, content = given.pop(0) if given else self.usual(address.path, sent)
        content = json.dumps(content) if isinstance(content, dict | list) else content
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET  # noqa: N815

    def usual(self, path, sent):
        lms, is_right = self.server, sent.get("password") == PASSWORD
        if path == service.ENDPOINT:
            return 200, {}, lms.recording.answer(sent)
        if path == "/login/token.php":
            return 200, {}, {"token": TOKEN} if is_right else {"errorcode": "invalidlogin"}
        if path == "/login/index.php" and is_right and sent["logintoken"] == "once":
            return 303, {"Location": "/my/", "Set-Cookie": "MoodleSession=in; path=/"}, ""
        if path == "/login/index.php":
            return 200, {}, FORM
        if self.headers["Cookie"] != "MoodleSession=in":
            return 303, {"Location": "/login/index.php"}, ""
        if path == "/lib/ajax/service.php":
            (call,) = sent["calls"]
            data = lms.ajax.get(call["methodname"])
            return 200, {}, [{"error": False, "data": data} if data else {"error": True}]
        if path == "/report/log/index.php":
            return 200, {"Content-Type": "text/csv"}, lms.log
        if path == "/mod/quiz/report.php" and sent["id"] == "12":
            return 200, {"Content-Type": "text/csv"}, (lms.folder / "quiz_Ex1.csv").read_bytes()
        if path == "/mod/quiz/reviewquestion.php":
            cells = ("<a>Priya Rao</a>", "Ex1", f"Q &amp; {sent['slot']}", "Monday")
            return 200, {}, "quizreviewsummary" + "".join(f"\n<td>{c}</td>" for c in cells)
        return 200, {}, SETTINGS

    def log_message(self, *_args):
        pass


@pytest.fixture
def lms(moodle, tmp_path, monkeypatch):
    folder = moodle / "moodle-5.0/formal-basics"
    with ThreadingHTTPServer(("127.0.0.1", 0), Moodle) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(secured(server, tmp_path)))
        server.url = f"https://127.0.0.1:{server.server_port}"
        server.recording, server.log = (
            Recording(folder / "webservice", 2),
            (folder / "log.csv").read_bytes(),
        )
        server.requests, server.answers, server.ajax, server.folder = [], {}, {}, folder
        reports = [{"id": 2, "options": [{"name": "reports", "available": True}]}]
        server.recording.single["core_course_get_user_administration_options"] = {
            "courses": reports
        }
        # Only the first thread's posts are recorded.
        del server.recording.single["mod_forum_get_forum_discussions"]["discussions"][1:]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def connect(warehouse, lms, password=PASSWORD, **options):
    return warehouse.connect("uni", lms.url, login="teacher", password=password, **options)


def keep_only(lms, *modules):
    """Leave the other modules out of the course, for speed."""
    for section in lms.recording.single["core_course_get_contents"]:
        section["modules"] = [module for module in section["modules"] if module["id"] in modules]
    listed = lms.recording.single["mod_quiz_get_quizzes_by_courses"]
    listed["quizzes"] = [quiz for quiz in listed["quizzes"] if quiz["coursemodule"] in modules]


def with_password(lms):
    return [path for path, sent in lms.requests if "password" in sent]


def test_a_login_brings_the_log_and_a_refresh_what_is_new(lms, warehouse, truth, moodle, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "coursemine")  # the web application raises its level
    whole = lms.log
    lms.log = gzip.decompress((moodle / "moodle-5.0/midterm/formal-basics/log.csv.gz").read_bytes())
    connect(warehouse, lms)
    assert warehouse.sync(password=PASSWORD)[0].changed == 1
    lms.log = whole
    (status,) = warehouse.sync(password=PASSWORD)
    assert (status.error, status.failures, status.changed) == (None, [], 1)
    assert_true_to(warehouse, truth, truth["courses"][0])
    assert warehouse.course(FORMAL).data.timezone == "Europe/Berlin"

    told = [r.fraction for r in caplog.records if r.msg == "Fetching the courses…"]
    shares = told[1 : told.index(1)]
    assert shares == pytest.approx(sorted(shares))
    assert (len(set(shares)) > 100, shares[0], shares[-1] > 0.8) == (True, 0, True)

    assert set(with_password(lms)) == {"/login/token.php", "/login/index.php"}
    assert lms.requests[-1] == ("/login/logout.php", {"sesskey": "key"})
    kept = b"".join([*stored_bytes(warehouse), caplog.text.encode()])
    for secret in (TOKEN, "wörd", json.dumps(PASSWORD)):
        assert secret.encode() not in kept


def test_it_brings_answers_posts_and_each_students_due_date(lms, warehouse):
    answers, due, day = lms.recording, 1764975540, 86_400
    keep_only(lms, 3, 12, 19)
    flags = [{"userid": 6, "extensionduedate": due + 2 * day}, {"userid": 9, "extensionduedate": 0}]
    answers.single["mod_assign_get_user_flags"] = {"assignments": [{"userflags": flags}]}
    answers.single["mod_assign_get_participant"] = {"duedate": due}
    answers.single["mod_assign_list_participants"] = answers.single["core_enrol_get_enrolled_users"]
    answers.by_parameters[answers.key("mod_assign_get_participant", assignid=1, userid=10)] = {
        "duedate": due + day
    }
    lms.answers["GET /mod/assign/overrides.php"] = [(200, {}, '<a href="overrideedit.php?id=1">')]
    connect(warehouse, lms)
    assert not warehouse.sync(password=PASSWORD)[0].failures
    data = warehouse.course(FORMAL).data
    assert data.activities.filter(name="Homework 1")["due"].item() == datetime(2025, 12, 5, 23, 59)
    assert sorted(data.extensions["due"].dt.day()) == [6, 7]
    assert data.posts["parent"].is_null().to_list().count(False) == 3
    assert data.answers.height == 5 * 48  # questions, and finished attempts

    # One reply is deleted, and the due date and its extension are removed.
    flags.clear()
    del answers.single["mod_forum_get_discussion_posts"]["posts"][0]
    for section in answers.single["core_course_get_contents"]:
        for module in section["modules"]:
            module["dates"] = []
    warehouse.sync(password=PASSWORD)
    data = warehouse.course(FORMAL).data
    assert (data.posts.height, data.extensions.height, data.activities["due"].count()) == (3, 0, 0)


def test_it_brings_what_only_moodles_pages_know(lms, warehouse):
    keep_only(lms, 12)
    closes, sections = 1764975540, lms.recording.single["core_course_get_contents"]
    (section,) = (section for section in sections if section["modules"])
    section["name"], section["modules"][0]["dates"] = "New section", [dated("timeclose", closes)]
    state = {"section": [{"id": str(section["id"]), "rawtitle": None}]}
    lms.ajax["core_courseformat_get_state"] = json.dumps(state)
    lms.ajax["mod_quiz_get_overrides"] = {
        "overrides": [
            {"userid": 6, "groupid": None, "timeclose": closes + 86_400},
            {"userid": 9, "groupid": None, "timeclose": None},  # only a longer time limit
        ]
    }
    lms.answers["GET /user/edit.php"] = [
        (200, {}, '<option value="99"\n >Server timezone (America/New York)</option>')
    ]
    # Two questions, with a description before each.
    kinds = ["description", "shortanswer"] * 2
    review = [{"slot": slot, "type": kind} for slot, kind in enumerate(kinds, 1)]
    lms.recording.single["mod_quiz_get_attempt_review"] = {"questions": review}
    header, *rows = (lms.folder / "quiz_Ex1.csv").read_text("utf-8").splitlines()[:9]
    asked = "".join(f",Question {n},Response {n},Right answer {n}" for n in (1, 2))
    lines = [header.rsplit(",", 5)[0] + asked]
    lines += [row.rsplit(",", 5)[0] + ",Two and two?,4,4,Three and three?,6,6" for row in rows]
    grades = (lms.folder / "quiz_Ex1.csv").read_text("utf-8").splitlines()[:9]
    reports = ("\n".join(row.rsplit(",", 3)[0] for row in grades), "\n".join(lines))
    lms.answers["GET /mod/quiz/report.php"] = [
        (200, {"Content-Type": "text/csv"}, report) for report in reports
    ]
    connect(warehouse, lms)
    assert not warehouse.sync(password=PASSWORD)[0].failures
    data = warehouse.course(FORMAL).data
    quiz = data.activities.filter(name="Ex1").row(0, named=True)
    assert (data.timezone, quiz["due"]) == ("America/New_York", datetime(2025, 12, 5, 17, 59))
    assert quiz["section"] == f"Section {section['section']}"
    assert data.extensions["due"].to_list() == [datetime(2025, 12, 6, 17, 59)]
    names = dict(data.questions.select("text", "name").rows())
    assert names == {"Two and two?": "Q & 2", "Three and three?": "Q & 4"}


def test_work_without_a_usual_date_is_due_from_those_who_have_their_own(lms, warehouse):
    keep_only(lms, 12, 19)
    answers, due = lms.recording, 1764975540
    for section in answers.single["core_course_get_contents"]:
        for module in section["modules"]:
            module["dates"] = []
    lms.ajax["mod_quiz_get_overrides"] = {
        "overrides": [{"userid": user, "groupid": None, "timeclose": due} for user in (6, 9)]
    }
    answers.single["mod_assign_get_user_flags"] = {"assignments": []}
    answers.single["mod_assign_list_participants"] = [{"id": user} for user in (6, 9, 10)]
    answers.single["mod_assign_get_participant"] = {"duedate": 0}
    own = answers.key("mod_assign_get_participant", assignid=1, userid=10)
    answers.by_parameters[own] = {"duedate": due}
    lms.answers["GET /mod/assign/overrides.php"] = [(200, {}, "overrideedit.php?id=1")]
    connect(warehouse, lms, verify=False)
    warehouse.sync(password=PASSWORD)
    rows = warehouse.course(FORMAL).deadlines().rows
    assert dict(rows.select("activity", "students").rows()) == {"Ex1": 2, "Homework 1": 1}


def test_the_teachers_own_date_is_not_taken_for_the_usual_one(lms, warehouse):
    keep_only(lms, 12, 19)
    answers, usual, day = lms.recording.single, 1764975540, 86_400
    events = []
    for module in (
        m for section in answers["core_course_get_contents"] for m in section["modules"]
    ):
        module["dates"] = [dated("duedate", usual + day)]
        own = {"modulename": module["modname"], "instance": module["instance"]}
        kind = "close" if module["modname"] == "quiz" else "due"
        events += [own | {"eventtype": kind, "timestart": usual}, own | {"eventtype": "open"}]
    answers["core_calendar_get_calendar_events"] = {"events": events}
    teacher = answers["core_webservice_get_site_info"]["userid"]
    lms.ajax["mod_quiz_get_overrides"] = {
        "overrides": [{"userid": teacher, "groupid": None, "timeclose": usual + day}]
    }
    answers["mod_assign_get_user_flags"] = {"assignments": []}
    answers["mod_assign_list_participants"] = [{"id": 6}]
    answers["mod_assign_get_participant"] = {"duedate": usual}
    lms.answers["GET /mod/assign/overrides.php"] = [(200, {}, "overrideedit.php?id=1")]
    connect(warehouse, lms, verify=False)
    warehouse.sync(password=PASSWORD)
    rows = warehouse.course(FORMAL).deadlines().rows
    assert rows.select("due", "extended").rows() == [(datetime(2025, 12, 5, 23, 59), 0)] * 2


def test_an_activity_that_is_not_in_the_log_was_opened_by_nobody(lms, warehouse):
    keep_only(lms)
    lms.recording.single["core_course_get_contents"][0]["modules"] = [
        {"id": 900, "modname": "page", "name": "Never opened", "instance": 900},
        {"id": 901, "modname": "addon", "name": "May log nothing", "instance": 1},
    ]
    connect(warehouse, lms, verify=False)
    warehouse.sync(password=PASSWORD)
    viewed = dict(warehouse.course(FORMAL).usage().rows.select("activity", "viewed").rows())
    assert (viewed["Never opened"], viewed["May log nothing"]) == (0, None)


def test_items_outside_activities_have_their_names_and_pass_marks(lms, warehouse):
    keep_only(lms)
    answers = lms.recording.single
    for report in answers["gradereport_user_get_grade_items"]["usergrades"]:
        mark = {"itemname": None, "graderaw": 7, "gradeishidden": True}
        report["gradeitems"] = [
            mark | {"id": 1, "itemtype": "manual", "itemname": "Oral exam"},
            mark | {"id": 2, "itemtype": "category", "iteminstance": 30},
        ]
    headings = [
        {"id": "cat_30_6", "content": '<a href="#"><i></i></a>\n <span>Labs &amp; essays</span>'},
        {"id": "row_30_6", "content": "<span>Another item</span>"},
    ]
    rows = [[], {"leader": {}}, *({"itemname": heading} for heading in headings)]
    answers["gradereport_user_get_grades_table"] = {"tables": [{"tabledata": rows}]}
    for form, field in (
        ("item", 'gradepass"\n value="7.50'),
        ("category", 'grade_item_gradepass" value="6,5'),
    ):
        lms.answers[f"GET /grade/edit/tree/{form}.php"] = [(200, {}, f'<input name="{field}">')]
    connect(warehouse, lms, verify=False)
    warehouse.sync(password=PASSWORD)
    items = warehouse.course(FORMAL).data.items.select("name", "pass_mark", "hidden")
    assert items.rows() == [("Oral exam", 7.5, True), ("Labs & essays total", 6.5, True)]
    assert ("/grade/edit/tree/category.php", {"courseid": "2", "id": "30"}) in lms.requests


def dated(field, timestamp):
    return {"dataid": field, "timestamp": timestamp}


def test_a_date_that_moodle_withholds_is_not_taken_for_none(lms, warehouse):
    """Moodle refuses it for those whom the teacher's grading table filters out."""
    keep_only(lms, 19)
    answers = lms.recording.single
    answers["mod_assign_get_user_flags"] = {"assignments": []}
    answers["mod_assign_list_participants"] = answers["core_enrol_get_enrolled_users"]
    answers["mod_assign_get_participant"] = {"errorcode": "userisfilteredout"}
    lms.answers["GET /mod/assign/overrides.php"] = [(200, {}, "overrideedit.php?id=1")]
    connect(warehouse, lms)
    warehouse.sync(password=PASSWORD)
    course = warehouse.course(FORMAL)
    assert course.data.activities["due"].count() == 0
    assert any("due date of “Homework 1”" in note for note in course.notes)
    warehouse.sync(password=PASSWORD)  # the override is gone
    course = warehouse.course(FORMAL)
    assert course.data.activities["due"].count() == 1
    assert not any("due date" in note for note in course.notes)


def test_an_assignment_is_due_from_those_whom_moodle_lets_open_it(lms, warehouse):
    keep_only(lms, 19)
    answers = lms.recording.single
    (module,) = (m for section in answers["core_course_get_contents"] for m in section["modules"])
    module["availability"] = '{"op":"&","c":[{"type":"grouping","id":1}]}'
    answers["mod_assign_get_user_flags"] = {"assignments": []}
    answers["mod_assign_list_participants"] = [{"id": user} for user in (6, 9, 10)]
    connect(warehouse, lms, verify=False)
    warehouse.sync(password=PASSWORD)
    rows = warehouse.course(FORMAL).analyse("deadlines").rows
    assert rows.select("students", "unknown").rows() == [(3, 0)]


def test_a_course_without_its_log_is_not_stored(lms, warehouse):
    lms.recording.single["core_course_get_contents"] = []
    lms.answers["GET /report/log/index.php"] = [(200, {"Content-Type": "text/html"}, "Sorry")]
    connect(warehouse, lms)
    (failure,) = warehouse.sync(password=PASSWORD)[0].failures
    assert "/report/log/index.php" in failure
    assert not warehouse.stored()


@pytest.mark.parametrize(
    ("asked", "answer", "told", "sent"),
    [
        ("GET /login/index.php", (303, {"Location": "https://127.0.0.1:1/"}, ""), "sign-on", 0),
        ("GET /login/index.php", (200, {}, "Welcome"), "no Moodle login form", 0),
        ("POST /login/token.php", (200, {}, {"errorcode": "servicenotavailable"}), "mobile", 1),
        ("POST /login/token.php", (200, {}, {"errorcode": "invalidlogin"}), "not accept", 1),
        ("POST /login/token.php", (307, {"Location": "/other"}, ""), "HTTP 307", 1),
        ("POST /login/index.php", (307, {"Location": "/other"}, ""), "another step", 2),
    ],
)
def test_a_refusal_says_why_and_the_password_follows_no_redirect(
    lms, warehouse, asked, answer, told, sent
):
    lms.answers[asked] = [answer]
    with pytest.raises(InputError, match=told):
        connect(warehouse, lms)
    assert with_password(lms) == ["/login/token.php", "/login/index.php"][:sent]
    assert not warehouse.sync_status()


def test_a_busy_site_is_asked_again(lms, warehouse, monkeypatch):
    monkeypatch.setattr(service, "PAUSE_SECONDS", 0.01)
    lms.answers[f"POST {service.ENDPOINT}"] = [(503, {}, ""), (429, {}, "")]
    assert connect(warehouse, lms).login == "teacher"


def test_the_command_asks_for_the_password_and_never_repeats_a_wrong_one(lms, tmp_path):
    def run(*words, **options):
        return CliRunner().invoke(main, [*words, "--home", str(tmp_path / "home")], **options)

    assert run("connect", "uni", lms.url, "--login", "teacher", input=PASSWORD).exit_code == 0
    lms.requests.clear()
    stopped = run("sync", "--every", "1s", env={"COURSEMINE_PASSWORD": "wrong"})
    assert (stopped.exit_code, "did not accept" in stopped.output) == (2, True)
    assert len(with_password(lms)) == 1


def test_one_password_does_not_go_to_two_sites(monkeypatch):
    monkeypatch.setenv("COURSEMINE_PASSWORD", PASSWORD)
    two = [Connection(name=n, url=f"https://{n}.invalid", source=n, login="ada") for n in "ab"]
    assert with_passwords(two[:1], None)[0].secret() == PASSWORD
    assert [one.secret() for one in with_passwords(two, None)] == [None, None]
    assert [one.secret() for one in with_passwords(two, lambda c: c.name)] == ["a", "b"]


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" Moodle.invalid ", "https://moodle.invalid"),
        ("https://uni.invalid:443/lms/course/view.php?id=2", "https://uni.invalid/lms"),
        ("http://localhost:8080/my/", "http://localhost:8080"),
        ("http://moodle.invalid", None),
        ("https://ada:secret@moodle.invalid", None),
        ("mysql://db.invalid/moodle", None),
    ],
)
def test_the_address_of_any_page_will_do_but_only_over_https(typed, address):
    if address:
        assert site_address(typed) == address
    else:
        with pytest.raises(SettingError):
            site_address(typed)
