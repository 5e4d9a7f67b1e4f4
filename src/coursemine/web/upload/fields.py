"""The fields of an upload's forms: how to read the files, who is who, and the pass marks."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import available_timezones

from django.http import QueryDict

from coursemine.api.settings import by_item, check_reachable
from coursemine.api.understood import Understood
from coursemine.cohort.names import Graded, pass_mark_of
from coursemine.course.settings import Settings
from coursemine.errors import SettingError
from coursemine.language import _
from coursemine.sources.options import COLUMN_ROLES, ReadOptions

ZONES = sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")
_TEXT_OPTIONS = ("timezone", "encoding", "date_order", "time_format", "decimal_mark", "activity")


def reading_fields(sent: dict[str, Any]) -> dict[str, str]:
    names = [*_TEXT_OPTIONS, "year", "source", *(f"column_{role}" for role in COLUMN_ROLES)]
    return {name: text for name in names if (text := sent.get(name, "").strip())}


def but_zone(given: dict[str, str]) -> dict[str, str]:
    """The fields whose change could change what the teacher has to confirm."""
    return {k: v for k, v in given.items() if k not in ("timezone", "source", "same_person")}


def reading_options(given: dict[str, str]) -> dict[str, Any]:
    reading: dict[str, Any] = {name: given[name] for name in _TEXT_OPTIONS if name in given}
    reading["columns"] = {r: given[f"column_{r}"] for r in COLUMN_ROLES if f"column_{r}" in given}
    if "year" in given:
        reading["year"] = int(given["year"][:5]) if given["year"].isdecimal() else 0
    ReadOptions(**reading)
    return reading


def pairs_in(text: str) -> dict[str, str]:
    lines = (line.partition("=") for line in text.splitlines())
    return {one.strip(): other.strip() for one, _sign, other in lines if one.strip()}


def same_people(sent: QueryDict, found: Understood) -> dict[str, str]:
    pairs = pairs_in(sent.get("same_person", ""))
    pairs |= {
        log_id: address
        for namesakes in found.namesakes
        for log_id in namesakes.log_ids
        if (address := sent.get(f"same:{log_id}")) in namesakes.addresses
    }
    if not all(pairs.values()):
        raise SettingError(_("Write each pair on a line of its own, as 60 = ida@example.edu."))
    if len(set(pairs.values())) < len(pairs):
        raise SettingError(_("Two people were given the same address. Give each their own."))
    return pairs


def roles(sent: QueryDict, found: Understood) -> dict[str, str]:
    """The roles that the teacher changed. So a form without the list changes nothing."""
    staff, students = (set(sent.getlist(role)) for role in ("staff", "student"))
    return {
        person.key: "staff" if person.counted else "student"
        for person in found.people
        if person.key in (staff if person.counted else students)
    }


def pass_marks_in(sent: QueryDict, marks: Mapping[Graded, float | None]) -> dict[str, str]:
    """The text of each pass mark that the form has a field for."""
    for_quizzes = sent.get("pass_quizzes", "").strip()
    fields = ((item, sent.get(f"pass:{item.label}")) for item in marks)
    return {
        item.label: (text or "").strip() or (for_quizzes if needs_pass_mark(item) else "")
        for item, text in fields
        if text is not None or (for_quizzes and needs_pass_mark(item))
    }


def marks_said(
    sent: QueryDict, marks: Mapping[Graded, float | None], stored: Settings
) -> dict[str, Any]:
    """What the form changes of the exam and the pass marks, as fields of `Said`."""
    shown, typed = by_item(stored.pass_marks, marks), pass_marks_in(sent, marks)
    changed = {label: text for label, text in typed.items() if text != shown.get(label, "")}
    new = {label: text for label, text in changed.items() if text}
    for item in (item for item in marks if item.label in new):
        pass_mark_of(new[item.label], item)
    if "keep_marks" not in sent:
        check_reachable(new, marks)
    cleared = changed.keys() - new.keys()
    for name, text in stored.pass_marks.items():
        # A pattern would set a cleared one again, so it is written out.
        if cleared & (own := by_item({name: text}, marks)).keys():
            changed = {name: ""} | {label: shown[label] for label in own} | changed
    exam, labels = sent.get("exam"), ["", *(item.label for item in marks)]
    # The list cannot show an exam such as "passed:Exam", so its empty choice leaves that alone.
    is_choice = exam in labels and (exam or stored.mark in labels)
    return {"mark": exam if is_choice else None, "pass_marks": changed}


def needs_pass_mark(item: Graded) -> bool:
    """Whether it is a quiz or assignment with no pass mark, and a maximum to take a share of."""
    return item.activity is not None and bool(item.maximum) and item.pass_mark is None
