"""The fields of a course that are not tables, as the catalogue keeps them."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from coursemine.course import schema
from coursemine.course.model import CourseData, FileAccount
from coursemine.language import Note
from coursemine.warehouse.storage.catalogue import from_json, to_json

_FACTS = [field.name for field in fields(CourseData) if field.name not in schema.TABLES]


def facts_of(data: CourseData) -> dict[str, Any]:
    return dict(from_json(to_json({name: getattr(data, name) for name in _FACTS})))


def restored_facts(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: facts[name] for name in _FACTS if name in facts} | {
        "files": tuple(
            FileAccount(**{"title": ""} | account) for account in facts.get("files", ())
        ),
        "offsets": tuple(map(tuple, facts.get("offsets", ()))),
        "notes": tuple(
            Note(_with_keys(note["template"]), note["values"]) for note in facts.get("notes", ())
        ),
    }


def _with_keys(template: str) -> str:
    """Notes that release 0.1 stored name a parameter by its option, in the last sentence or so."""

    def key(found: re.Match[str]) -> str:
        name = {"column": "columns"}.get(found[1], found[1].replace("-", "_"))
        return f"{{setting.{name}:{found[2]}}}" if found[2] else f"{{setting.{name}}}"

    template = re.sub(r"(?<=\.) (?=[^.]*--)", "\n", template, count=1)
    return re.sub(r"--([a-z-]+)(?: (\w+[=:][\w@.]*\w))?", key, template)
