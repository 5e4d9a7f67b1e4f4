"""The downloads that a teacher's login fetches: the log, and each quiz's answers.

They are read in memory.
"""

import csv
import html
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import polars as pl

from coursemine.course.model import NO_ANSWERS, CourseData
from coursemine.course.pseudonyms import one_form
from coursemine.errors import InputError
from coursemine.language import Note, _
from coursemine.sources.formats.file import File
from coursemine.sources.options import ReadOptions
from coursemine.sources.platforms.moodle.site.login import Login, PageError
from coursemine.sources.platforms.moodle.site.participants import Participants
from coursemine.sources.platforms.moodle.site.records import Records, title
from coursemine.sources.platforms.moodle.site.service import SiteError
from coursemine.sources.platforms.moodle.site.steps import Steps
from coursemine.sources.reading import read_paths

# What is not given here, Moodle takes from the teacher's last visit to the report.
_EVERY_ATTEMPT = {"attempts": "enrolled_with", "onlygraded": 0}
_QUIZ_REPORTS: dict[str, dict[str, int]] = {
    "overview": {"slotmarks": 1, "onlyregraded": 0},
    "responses": {"qtext": 1, "resp": 1, "right": 1},
}
# Above the review of one question: the student, the quiz, and then the question's name.
_QUESTION_NAME = re.compile(r"quizreviewsummary(?:.*?<td[^>]*>){3}(.*?)</td>", re.DOTALL)


class Downloads:
    def __init__(
        self,
        login: Login,
        course: Records,
        people: Participants,
        steps: Steps,
        options: ReadOptions,
    ) -> None:
        self._login, self._course, self._people = login, course, people
        self._steps, self._options = steps, options

    def read(self) -> tuple[list[CourseData], list[Note]]:
        """The parts that they hold, and a note for each quiz whose answers did not come."""
        course, notes = self._course, []
        self._steps.begin("log", _("the log"))
        asked = {"id": course.id, "chooselog": 1, "logreader": "logstore_standard", "group": 0}
        log = self._login.download("/report/log/index.php", **asked)
        parts = _read({"log.csv": log}, self._options)
        taken = course["modules"].join(self._finished, on="module", how="semi")
        for module, name in taken.select("module", "name").iter_rows():
            name = title(name)
            self._steps.begin(("answers", module), _("the answers of {quiz}", quiz=name))
            try:
                parts += list(self._answers(module, name))
            except SiteError:
                raise
            except InputError:
                notes.append(Note(NO_ANSWERS, {"name": name}))
        return parts, notes

    @cached_property
    def _finished(self) -> pl.DataFrame:
        return self._course["attempts"].filter(state="finished")

    def _answers(self, quiz: int, name: str) -> Iterator[CourseData]:
        files = {f"quiz {quiz} {mode}.csv": self._report(quiz, mode) for mode in _QUIZ_REPORTS}
        for part in _read(files, replace(self._options, activity=name)):
            # Two quizzes may share a name.
            activities = part.activities.with_columns(lms_id=pl.lit(str(quiz)))
            yield replace(part, activities=activities, questions=self._named(quiz, part))

    def _report(self, quiz: int, mode: str) -> bytes:
        asked = {"id": quiz, "mode": mode, **_EVERY_ATTEMPT, **_QUIZ_REPORTS[mode]}
        files = [
            self._login.download("/mod/quiz/report.php", group=group, **asked)
            for group in self._people.views
        ]
        return self._of_own_groups(files) if self._people.own_groups else files[0]

    def _of_own_groups(self, files: list[bytes]) -> bytes:
        """The groups' reports as one. A quiz without a group mode lists everyone in each."""
        users = self._course["users"]
        emails, names = (set(map(one_form, users[key].drop_nulls())) for key in ("email", "name"))

        def is_own(row: tuple[str, ...]) -> bool:
            # The surname and first name come first, and then what the site shows of identities.
            shown = {one_form(cell) for cell in row[2:8] if "@" in cell} if emails else None
            return one_form(" ".join(row[:2])) in names and (not shown or bool(shown & emails))

        texts = (io.StringIO(file.decode("utf-8-sig"), newline="") for file in files)
        header, *rows = dict.fromkeys(tuple(row) for text in texts for row in csv.reader(text))
        joined = io.StringIO()
        csv.writer(joined).writerows([header, *filter(is_own, rows)])
        return joined.getvalue().encode("utf-8-sig")

    def _named(self, quiz: int, part: CourseData) -> pl.DataFrame:
        """The part's questions with their names, which only the review of an answer shows."""
        samples = part.answers.drop_nulls("question").select(
            "question", "slot", "person", "started"
        )
        if samples.is_empty():
            return part.questions
        samples = samples.join(self._attempts(quiz, part), on=["person", "started"])
        samples = samples.sort("own", "slot").unique("question", keep="first")
        slots = self._slots(samples["own"][0], part) if samples.height else {}
        if not slots:
            return part.questions

        def name(sample: tuple[int, int]) -> str | None:
            asked = {"attempt": sample[0], "slot": slots[sample[1]]}
            with suppress(PageError):
                page = self._login.page("/mod/quiz/reviewquestion.php", **asked)
                if found := _QUESTION_NAME.search(page):
                    return " ".join(html.unescape(re.sub("<[^>]*>", "", found[1])).split())
            return None

        names = self._steps.each(name, samples.select("own", "slot").rows())
        named = samples.select("question", name=pl.Series(names, dtype=pl.String))
        return part.questions.update(named, on="question")

    def _attempts(self, quiz: int, part: CourseData) -> pl.DataFrame:
        """Moodle's `own` id of the attempts that a download knows by `person` and `started`."""
        known = self._course["users"].unpivot(["email", "name"], index="user").drop_nulls()
        keys = pl.Series(
            self._options.pseudonyms.of_each(known["value"].to_list()), dtype=pl.String
        )
        known = known.with_columns(key=keys).unique("key", keep="none")
        people = part.aliases.join(known, on="key").unique(["person", "user"])
        moment = (pl.col("started") * 1000).cast(pl.Datetime("ms", "UTC"))
        local = moment.dt.convert_time_zone(self._options.timezone or "UTC")
        listed = self._finished.filter(module=quiz).join(people, on="user")
        listed = listed.select("person", own="attempt", minute=local.dt.to_string("%F %R"))
        shown = part.answers.select("person", "started").unique()
        shown = shown.with_columns(minute=pl.col("started").dt.to_string("%F %R"))
        on = ["person", "minute"]
        return shown.join(listed.unique(on, keep="none"), on=on)

    def _slots(self, attempt: int, part: CourseData) -> dict[int, int]:
        """Moodle's slot for each number in a download, which leaves descriptions out."""
        review = self._login.service.if_given("mod_quiz_get_attempt_review", attemptid=attempt)
        slots = sorted(q["slot"] for q in review.get("questions", []) if q["type"] != "description")
        numbers = part.answers["slot"].unique().sort().to_list()
        in_order = numbers == list(range(1, len(slots) + 1))
        return dict(zip(numbers, slots, strict=True)) if in_order else {}


def _read(contents: dict[str, bytes], options: ReadOptions) -> list[CourseData]:
    files = [File(name, partial(io.BytesIO, data), len(data)) for name, data in contents.items()]
    # Each fetch adds a row to the log, so accounts of the files would pile up with every sync.
    return [replace(part, files=()) for part in read_paths([], options, files)]
