"""From a course in Moodle's terms to the model."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from coursemine.course import schema
from coursemine.course.build import build, conform
from coursemine.course.linking.events import without_deleted_attempts
from coursemine.course.model import IN_UTC, Snapshot, with_standing_submissions
from coursemine.course.pseudonyms import Pseudonyms
from coursemine.language import Note, _
from coursemine.sources.assembly.answers import answer_tables, one_line
from coursemine.sources.platforms.moodle import summaries
from coursemine.sources.platforms.moodle.events import action
from coursemine.sources.platforms.moodle.kinds import CONTAINERS, kind_of, log_tells
from coursemine.sources.platforms.moodle.site.records import FAILED, ID, Records, title

_STATES = {"finished": "finished", "submitted": "finished", "abandoned": "abandoned"}
_STATES |= {"inprogress": "open", "overdue": "open"}  # "notstarted" is no attempt yet
_ITEM_KINDS = {"mod": "activity", "course": "total", "category": "subtotal"}
_TABLES_TELL = {
    "quiz": ["attempted", "submitted"],
    "assignment": ["submitted"],
    "forum": ["posted"],
}
_DEEDS = {"submissions": "submitted", "posts": "posted", "completions": "completed"}
_WHAT = ["person", "activity", "action"]


def snapshot(records: Records, pseudonyms: Pseudonyms, timezone: str | None) -> Snapshot:
    course = _Course(records, timezone or "UTC")
    people = course.people
    data = build(
        pseudonyms,
        people=people.drop("user"),
        name=title(records.name),
        lms_id=str(records.id),
        timezone=course.zone,
        has_roster=True,
        as_of=datetime.fromtimestamp(records.as_of, UTC),
        notes=(*records.notes, *([] if timezone else [Note(IN_UTC)])),
    )
    tables = course.tables()
    deeds = tables.pop("deeds")
    covered = people.filter(pl.col("user").is_in(records.covered or []))["person"].to_list()
    created = datetime.fromtimestamp(records.created or 0, ZoneInfo(course.zone))
    return Snapshot.of(
        data,
        **tables,
        short_name=records.short_name,
        created=created.replace(tzinfo=None) if records.created else None,
        covered=None if records.covered is None else covered,
        attempt_ids=records["attempts"]["attempt"].to_list(),
        deeds=deeds,
    )


class _Course:
    def __init__(self, records: Records, zone: str) -> None:
        self.records, self.zone = records, zone
        modules = records["modules"].filter(~pl.col("type").is_in(CONTAINERS).fill_null(False))
        self._modules = modules.sort("position", "module", nulls_last=True).with_row_index(
            "activity"
        )
        self._numbers = self._modules.lazy().select("module", "activity", "state")
        live = pl.col("module").is_in(
            modules.filter(pl.col("state") != "deleted")["module"].implode()
        )
        self._items = records["items"].filter(live.fill_null(True)).with_row_index("number")

    @cached_property
    def people(self) -> pl.DataFrame:
        """The course's people, with their roles.

        A student is enrolled, holds a student's role in the course, and is not deleted.
        """
        records = self.records
        roles = records["roles"].lazy().group_by("user").agg(pl.col("is_student").any())
        enrolments = records["enrolments"].lazy().group_by("user")
        enrolled = enrolments.agg(pl.col("active").any(), self._local("since").min())
        working = pl.concat([records[name]["user"] for name in ("attempts", *_DEEDS, "grades")])
        is_student = pl.col("is_student") & pl.col("active").is_not_null() & ~pl.col("deleted")
        has_left = pl.col("deleted") | pl.col("user").is_in(working.implode())
        role = (
            pl.when(pl.col("login") == "guest").then(pl.lit("guest"))
            .when(is_student).then(pl.lit("student"))
            .when(~pl.col("is_student")).then(pl.lit("staff"))
            .when(has_left & records.lists_all).then(pl.lit("former"))
            .otherwise(pl.lit("visitor"))
        )  # fmt: skip
        users = records["users"].lazy().sort("user").with_row_index("person")
        users = users.join(roles, on="user", how="left").join(enrolled, on="user", how="left")
        return (
            users.sort("person")
            .select(
                *("user", "person", "name", "number"),
                # Deleting an account scrambles these two.
                pl.when(~pl.col("deleted")).then(pl.col("email", "login")),
                id="user",
                role=role,
                active=pl.when(is_student).then("active"),
                since=pl.when(is_student).then("since"),
            )
            .collect()
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        plans = {
            "activities": self._activities(),
            "groups": self._theirs(self.records["groups"]).select("person", "group").unique(),
            "gaps": self._at_activities(self.records["unknown"]),
            "attempts": self._attempts(),
            "extensions": self._extensions(),
            "posts": self._posts(),
            "items": self._graded_items(),
            "marks": self._marks(),
            "events": self._logged(),
            "deeds": self._deeds(),
        }
        made = zip(plans, pl.collect_all(plans.values()), strict=True)
        tables = {name: conform("events" if name == "deeds" else name, t) for name, t in made}
        logged = without_deleted_attempts(tables["events"], tables["activities"])
        assignments = self._modules.filter(pl.col("state") != "deleted", type="assign")["activity"]
        known = pl.col("activity").is_in(assignments.implode())
        logged = with_standing_submissions(logged, tables["deeds"], known)
        unlogged = tables["deeds"].join(
            logged.filter(pl.col("action").is_in(list(_DEEDS.values()))), on=_WHAT, how="anti"
        )
        events = pl.concat([logged, unlogged])
        gaps = pl.concat([tables["gaps"], self._perhaps_shut_out(events, tables["attempts"])])
        return tables | self._answers() | {"events": events, "gaps": gaps}

    def _perhaps_shut_out(self, *traces: pl.DataFrame) -> pl.DataFrame:
        """The students without a trace in work that is only for some, who are not known."""
        unsure = self.records["audiences"].filter(pl.col("group_id").is_null())
        if unsure.is_empty():
            return schema.GAPS.to_frame()
        students = self.people.filter(role="student").select("user")
        pairs = self._at_activities(unsure.select("module").join(students, how="cross")).collect()
        pairs = conform("gaps", pairs)
        for table in traces:
            pairs = pairs.join(table, on=["person", "activity"], how="anti")
        return pairs

    def _local(self, column: str) -> pl.Expr:
        """A Unix time as the course's wall-clock time. Moodle's 0 for "never" becomes null."""
        seconds = pl.when(pl.col(column).is_between(1, 2**32 - 1)).then(column).cast(ID)
        moment = (seconds * 1000).cast(pl.Datetime("ms", "UTC"))
        return moment.dt.convert_time_zone(self.zone).dt.replace_time_zone(None).alias(column)

    def _theirs(self, rows: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
        numbers = self.people.lazy().select("user", "person")
        return rows.lazy().cast({"user": ID}).join(numbers, on="user")

    def _at_activities(self, rows: pl.DataFrame) -> pl.LazyFrame:
        live = self._numbers.filter(pl.col("state") != "deleted").drop("state")
        return self._theirs(rows).join(live, on="module")

    def _activities(self) -> pl.LazyFrame:
        rows = []
        for module in self._modules.iter_rows(named=True):
            kind, name = kind_of(module["type"]), title(module["name"] or "")
            values = {"kind": kind, "id": module["module"]}
            gone = module["state"] == "deleted"
            made_up = _("Deleted {kind} {id}", **values) if gone else _("{kind} {id}", **values)
            rows.append((name or made_up, not name, kind, self._tells(module, kind)))
        columns: dict[str, Any] = {
            "name": pl.String,
            "guessed": pl.Boolean,
            "kind": pl.String,
            "tells": pl.List(pl.String),
        }
        described = pl.DataFrame(rows, schema=columns, orient="row")
        return (
            self._modules.with_columns(described)
            .lazy()
            .with_columns(self._local("opens"), self._local("due"), lms_id="module")
        )

    def _tells(self, module: dict[str, object], kind: str) -> list[str]:
        records = self.records
        if module["module"] in records.blind:
            return []
        words = {word for word in _TABLES_TELL.get(kind, []) if word in records.tells}
        if kind == "quiz":
            words = {*_TABLES_TELL[kind], "first_try"} if "attempted" in words else set()
        if module["tracked"] and "completed" in records.tells:
            words.add("completed")
        if records.log is not None or records.log_follows:
            words.update(log_tells(kind, self._logged_kinds))
        return [word for word in schema.TELLS.categories if word in words]

    @cached_property
    def _logged_kinds(self) -> set[str]:
        if self.records.log is None:
            return set()
        used = self.records.log["module"].unique().cast(ID).implode()
        return set(map(kind_of, self._modules.filter(pl.col("module").is_in(used))["type"]))

    def _attempts(self) -> pl.LazyFrame:
        # A quiz that is set to count for nothing still has raw marks.
        maximum = pl.when(pl.col("grade") > 0).then("grade").otherwise("raw_maximum")
        scaled = (pl.col("raw") * maximum / pl.col("raw_maximum")).round(5)
        return (
            self._at_activities(self.records["attempts"])
            .filter(pl.col("state").is_in(list(_STATES)))
            .join(self.records["quizzes"].lazy(), on="module", how="left")
            .with_columns(
                self._local("started"),
                self._local("finished"),
                pl.col("state").replace(_STATES),
                score=pl.when(pl.col("raw_maximum") > 0).then(scaled),
                maximum=maximum,
            )
        )

    def _answers(self) -> dict[str, pl.DataFrame]:
        records = self.records
        if records["answers"].is_empty():
            return {}
        scale = (pl.col("maximum") / pl.col("raw_maximum")).alias("scale")
        attempts = self._attempts().filter(state="finished").collect()
        attempts = attempts.select("attempt", "person", "activity", "number", "started", scale)
        is_given_up = pl.col("state") == "gaveup"
        answers = (
            records["answers"]
            .join(attempts, on="attempt")
            # Teachers see the questions numbered without the descriptions between them.
            .with_columns(pl.col("slot").rank("dense").over("activity"))
            .filter(pl.col("maximum") > 0)
            .with_columns(
                pl.col("question").cast(pl.String),
                attempt="number",
                maximum=pl.col("maximum") * pl.col("scale").fill_nan(1),
                credit=pl.col("credit").fill_null(pl.when(is_given_up).then(0)),
                answered=~is_given_up,
            )
        )
        asked, names = (
            records[name].cast({"question": pl.String}) for name in ("asked", "questions")
        )
        questions, answers = summaries.described(asked, answers)
        questions = (
            answers.select("activity", "question")
            .unique()
            .join(questions, on="question")
            .join(names, on="question", how="left")
            .with_columns(one_line(pl.col("name")), lms_id="question")
        )
        tables = answer_tables(answers, questions, self.people["name"])
        return {name: conform(name, table) for name, table in tables.items()}

    def _extensions(self) -> pl.LazyFrame:
        records, keys = self.records, ["module", "user"]
        overrides, members = records["overrides"], records["groups"].select("user", "group_id")
        own = pl.concat(
            [overrides.drop_nulls("user"), overrides.drop("user").join(members, on="group_id")],
            how="diagonal",
        )
        # Nothing is due from those who may not open the activity.
        dated = self._modules.filter(pl.col("due") > 0)
        audiences = records["audiences"].drop_nulls().join(dated, on="module", how="semi")
        students = self.people.filter(role="student").select("user")
        excused = (
            audiences.select("module")
            .unique()
            .join(students, how="cross")
            .join(audiences.join(members, on="group_id"), on=keys, how="anti")
        )
        dates = pl.concat([excused, own.sort("rank", "due")], how="diagonal")
        return self._at_activities(dates.unique(keys, keep="first")).with_columns(
            self._local("due")
        )

    def _posts(self) -> pl.LazyFrame:
        return self._at_activities(self.records["posts"]).with_columns(
            self._local("time"), pl.when(pl.col("parent") > 0).then("parent")
        )

    def _graded_items(self) -> pl.LazyFrame:
        return (
            self._items.lazy()
            .join(self._numbers, on="module", how="left", maintain_order="left")
            .with_columns(
                item="number",
                lms_id="item",
                kind=pl.col("type").replace_strict(_ITEM_KINDS, default="manual"),
                pass_mark=pl.when(pl.col("pass_mark") > 0).then("pass_mark"),
            )
        )

    def _marks(self) -> pl.LazyFrame:
        """The marks, with their labels. A mark on a scale is the place of its step, from 1."""
        step = (pl.col("value").round() - 1).clip(0).cast(ID)
        label = pl.col("scale").str.split(",").list.get(step, null_on_oob=True).str.strip_chars()
        marks = self._theirs(self.records["grades"]).join(self._items.lazy(), on="item")
        return marks.with_columns(item="number", label=pl.coalesce("label", label))

    def _logged(self) -> pl.LazyFrame:
        if self.records.log is None:
            return pl.LazyFrame(schema=schema.EVENTS)
        log, meaning, attempt = self.records.log, pl.col("meaning"), pl.col("attempt")
        previews = log.filter(meaning == "preview")["attempt"].implode()
        existing = self.records["attempts"]["attempt"].cast(log.schema["attempt"]).implode()
        # An attempt that its quiz no longer has was deleted, whether or not the log says so.
        erased = ((pl.col("state") != "deleted") & ~attempt.is_in(existing)).fill_null(False)
        tombstone = pl.lit("attempt_deleted", schema.ACTION)
        return (
            self._theirs(log.lazy().filter(~attempt.is_in(previews).fill_null(False)))
            .cast({"module": ID})
            .join(self._numbers, on="module", how="left")
            .filter(~erased | meaning.is_in(["attempted", "attempt_deleted"]))
            .select(
                *("person", "activity", self._local("time")),
                action=pl.when(erased)
                .then(tombstone)
                .otherwise(action(meaning, pl.col("activity"))),
                attempt_id="attempt",
            )
            .drop_nulls("action")
        )

    def _deeds(self) -> pl.LazyFrame:
        tables = {action: self.records[name] for name, action in _DEEDS.items()}
        tables |= self._completions() | {"team_submitted": self._team_members()}
        rows = pl.concat(
            table.select("module", "user", "time", action=pl.lit(action))
            for action, table in tables.items()
        )
        return self._at_activities(rows).with_columns(self._local("time"))

    def _completions(self) -> dict[str, pl.DataFrame]:
        """The completions that count as completed, and those that do not.

        State 0 takes a completion back. A fail is complete, unless a pass is required.
        """
        strict = pl.col("module").is_in(self._modules.filter("needs_pass")["module"].implode())
        rows = self.records["completions"].filter(pl.col("state") > 0)
        failed = strict & (pl.col("state") == FAILED)
        return {"completed": rows.filter(~failed), "not_completed": rows.filter(failed)}

    def _team_members(self) -> pl.DataFrame:
        """Those whose group handed in, while Moodle leaves their own row as a draft."""
        handed_in = self.records["submissions"]
        teams = handed_in.filter(user=0).drop("user").join(self.records["groups"], on="group_id")
        members = teams.group_by("module", "user", maintain_order=True).agg(pl.min("time"))
        return members.join(handed_in, on=["module", "user"], how="anti")
