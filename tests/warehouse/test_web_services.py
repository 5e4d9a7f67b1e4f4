import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from coursemine.errors import InputError, SettingError
from tests.warehouse.expected import FORMAL, assert_true_to, contents, stored_bytes

TOKEN = "0123456789abcdef0123456789abcdef"
COMPLETION = "core_completion_get_activities_completion_status"


class Recording:
    """Answers as Moodle did, and refuses whatever was not recorded."""

    def __init__(self, folder, course_id):
        self.course_id, self.single, self.by_parameters = str(course_id), {}, {}
        for path in folder.iterdir():
            content = (
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            )
            function = path.name.partition(".")[0]
            if path.suffix == ".jsonl":
                for call in map(json.loads, content.splitlines()):
                    self.by_parameters[self.key(function, **call["params"])] = call["response"]
            else:
                self.single[function] = json.loads(content)

    @staticmethod
    def key(function, **parameters):
        return function, frozenset((name, str(value)) for name, value in parameters.items())

    def answer(self, form):
        if form.pop("wstoken") != TOKEN:
            return self.single["error_invalid_token"]
        function, _format = form.pop("wsfunction"), form.pop("moodlewsrestformat")
        refusal = {"errorcode": "invalidparameter"}
        if form.get("courseid", self.course_id) != self.course_id:
            return refusal
        if form.get("options[0][name]") == "onlyactive":
            function += "_onlyactive"
        return self.by_parameters.get(
            self.key(function, **form), self.single.get(function, refusal)
        )


@pytest.fixture
def serve(moodle, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            is_moodle = self.path == "/webservice/rest/server.php"
            body = json.dumps(server.recording.answer(form)).encode() if is_moodle else b"<html>"
            self.send_response(404 if "missing" in self.path else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_args):
            pass

    def start(folder="formal-basics", course_id=2):
        server.recording = Recording(moodle / "moodle-5.0" / folder / "webservice", course_id)
        return f"http://127.0.0.1:{server.server_port}", server.recording

    monkeypatch.setenv("COURSEMINE_SECRET_WEB", TOKEN)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_args: None  # a client that gave up has hung up
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield start
        server.shutdown()


def sync(warehouse, url):
    warehouse.connect("web", url, source="uni", timezone="Europe/Berlin")
    (status,) = warehouse.sync("web")
    assert status.error is None
    return status


def usage(warehouse, activity):
    rows = warehouse.course(FORMAL).counting(include_inactive=True).usage().rows
    return rows.filter(activity=activity).row(0, named=True)


@pytest.mark.parametrize("course", [0, 1])
def test_recorded_answers_match_the_truth(serve, warehouse, truth, course):
    expected = truth["courses"][course]
    url, _recording = serve(expected["folder"], expected["course_id"])
    assert sync(warehouse, url).courses == 1
    assert_true_to(warehouse, truth, expected, log=False, deleted=False)
    assert any("no log" in note for note in warehouse.course(expected["shortname"]).notes)
    assert not any(TOKEN.encode() in content for content in stored_bytes(warehouse))


def test_what_was_not_given_is_unknown_and_not_zero(serve, warehouse):
    sync(warehouse, serve()[0])
    row = usage(warehouse, "Ex1")
    assert (row["viewed"], row["completed"], row["attempted"]) == (None, None, 41)


def test_completion_arrives_when_every_student_has_an_answer(serve, warehouse, truth):
    url, recording = serve()
    done = recording.by_parameters[recording.key(COMPLETION, courseid=2, userid=6)]
    for user in truth["courses"][0]["students"]["user_ids"]:
        answer = done if user in (6, 9) else {"statuses": []}
        recording.by_parameters[recording.key(COMPLETION, courseid=2, userid=user)] = answer
    sync(warehouse, url)
    assert usage(warehouse, "Ex1")["completed"] == 2


def test_deleted_attempts_arrive_but_a_closed_account_keeps_its_own(serve, warehouse):
    url, recording = serve()
    sync(warehouse, url)
    assert warehouse.sync()[0].changed == 0
    for user, answer in ((6, {"attempts": []}), (10, {"errorcode": "suspended"})):
        key = recording.key("mod_quiz_get_user_quiz_attempts", quizid=2, userid=user, status="all")
        recording.by_parameters[key] = answer
    assert warehouse.sync()[0].changed == 1
    assert usage(warehouse, "Ex1")["attempted"] == 40


def test_releases_before_5_have_another_function_for_attempts(serve, warehouse):
    url, recording = serve()
    new, old = "mod_quiz_get_user_quiz_attempts", "mod_quiz_get_user_attempts"
    info = recording.single["core_webservice_get_site_info"]
    info["functions"] = [function for function in info["functions"] if function["name"] != new]
    calls = recording.by_parameters.items()
    recording.by_parameters = {(old if f == new else f, p): answer for (f, p), answer in calls}
    sync(warehouse, url)
    assert usage(warehouse, "Ex1")["attempted"] == 41


def test_the_web_services_take_nothing_from_what_the_database_gave(serve, synced):
    tables = ("students", "groups", "events", "attempts", "marks")
    before = contents(synced, *tables)
    sync(synced, serve()[0])
    assert contents(synced, *tables) == before


def test_the_web_services_join_the_source_that_has_their_site(serve, synced):
    synced.connect("web", serve()[0])
    (status,) = synced.sync("web")
    assert (status.source, len(synced.stored())) == ("uni", 3)


def test_a_downloaded_log_adds_the_views(serve, warehouse, moodle):
    warehouse.import_files(moodle / "moodle-5.0/formal-basics/log.csv", source="uni")
    sync(warehouse, serve()[0])
    row = usage(warehouse, "Ex1")
    assert (row["viewed"], row["attempted"], row["first_try_passed"]) == (44, 41, 30)
    assert not any("no log" in note for note in warehouse.course(FORMAL).notes)


def test_bad_tokens_and_addresses_say_what_to_do(serve, warehouse, monkeypatch):
    url, _recording = serve()
    for path, advice in (("/missing", "status 404"), ("/login", "not JSON")):
        with pytest.raises(InputError, match=advice):
            warehouse.connect("web", url + path)
    monkeypatch.setenv("COURSEMINE_SECRET_WEB", "expired")
    with pytest.raises(InputError, match="invalidtoken"):
        warehouse.connect("web", url)
    monkeypatch.delenv("COURSEMINE_SECRET_WEB")
    with pytest.raises(SettingError, match="COURSEMINE_SECRET_WEB"):
        warehouse.connect("web", url)
    with pytest.raises(SettingError, match="allow_http"):
        warehouse.connect("web", "http://moodle.invalid", verify=False)
