"""From files to the warehouse: which source they go to, and storing them."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

import polars as pl

from coursemine import meter, sources
from coursemine.api.settings import Said
from coursemine.course.model import CourseData
from coursemine.course.pseudonyms import Pseudonyms, Remembering
from coursemine.language import _
from coursemine.warehouse.erasure import retention
from coursemine.warehouse.ingest import sites
from coursemine.warehouse.ingest.importing import Import, Imported, Wishes
from coursemine.warehouse.ingest.sites import DEFAULT_SOURCE
from coursemine.warehouse.storage import names
from coursemine.warehouse.storage.store import Store

Files = Sequence[str | PathLike[str]]


def import_files(
    store: Store,
    files: Files,
    source: str | None,
    course: str | None,
    *,
    replace: bool,
    yes: bool,
    same_person: Mapping[str, str] | None,
    reading: Mapping[str, Any],
) -> list[Imported]:
    pseudonyms, parts = _read(store, files, source or _source_of(store, course), reading)
    said = partial(Said(same_person=same_person or {}).applied, pseudonyms=pseudonyms)
    with meter.step(_("Storing the course without its names…")), store.change() as change:
        imported = Import(change, pseudonyms, parts, Wishes(course, replace, yes, said)).add()
        retention.enforce_daily(change)
    return imported


def _read(
    store: Store, files: Files, source: str | None, reading: Mapping[str, Any]
) -> tuple[Pseudonyms, list[CourseData]]:
    """Read the files, and return their parts with the pseudonyms that were used.

    Without a `source`, for the one that has the files' site already, or else for the default.
    """

    def read(name: str) -> tuple[Remembering, list[CourseData]]:
        own = Remembering(name, store.pseudonyms(name).key)
        return own, sources.read(files, sources.ReadOptions(pseudonyms=own, **reading))

    pseudonyms, parts = read(source or DEFAULT_SOURCE)
    found = source or source_for(store, parts, pseudonyms)
    return (pseudonyms, parts) if found == pseudonyms.source else read(found)


def source_for(store: Store, parts: Sequence[CourseData], remembering: Remembering) -> str:
    """The source that has the site of these parts, or else the one that they were read for."""
    if sites.shared_sources(store.courses()) <= {remembering.source}:
        return remembering.source
    site = _site(parts, remembering.plain)
    return sites.source_of(store, site, remembering.key, remembering.source)


def _source_of(store: Store, course: str | None) -> str | None:
    found = {one.source for one in names.fitting(store.courses(), course)} if course else set()
    return found.pop() if len(found) == 1 else None


def _site(parts: Sequence[CourseData], plain: Mapping[str, str]) -> sites.Site:
    aliases = pl.concat(part.aliases.with_columns(course_id=n) for n, part in enumerate(parts))
    texts = pl.Series([plain.get(key) for key in aliases["key"]], dtype=pl.String)
    return sites.Site(
        aliases.with_columns(key=texts).drop_nulls("key"),
        [(part.lms_id, part.name) for part in parts if part.lms_id and part.name],
    )
