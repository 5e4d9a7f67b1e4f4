"""What `forget` removes. The files go when the change ends, and the catalogue overwrites rows."""

from collections.abc import Sequence

from coursemine.warehouse import connections, names
from coursemine.warehouse.catalogue import StoredCourse
from coursemine.warehouse.store import Change


def course(change: Change, name: names.CourseName, in_source: str | None) -> list[StoredCourse]:
    """No sync brings it back. Importing one of its files does."""
    found = names.find(names.of_source(change.catalogue.courses(), in_source), name)
    change.catalogue.remove(found.id)
    if found.lms_id:
        change.catalogue.set("forgotten courses", f"{found.source}:{found.lms_id}", True)
    return [found]


def source(change: Change, name: str) -> list[StoredCourse]:
    """Its courses and connections go. Students who were forgotten stay forgotten."""
    linked = [c.name for c in connections.load(change.store.home).values() if c.source == name]
    if not linked:
        names.of_source(change.catalogue.courses(), name)  # refuses a name that is not known
    courses = change.catalogue.courses(name)
    for stored in courses:
        change.catalogue.remove(stored.id)
    disconnect(change, linked)
    return courses


def disconnect(change: Change, connection_names: Sequence[str]) -> None:
    for name in connection_names:
        change.catalogue.set("sync status", name, None)
        change.catalogue.set("sync progress", name, None)
    known = connections.load(change.store.home)
    if known.keys() & connection_names:
        kept = {name: one for name, one in known.items() if name not in connection_names}
        connections.save(change.store.home, kept)
