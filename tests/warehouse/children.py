"""What the other processes of the safety tests do."""

import os
import signal
import sys

import coursemine.sources.reading
import coursemine.warehouse.ingest.importing  # noqa: F401 (loaded before the fork)
from coursemine.api.warehouse import Warehouse
from coursemine.errors import WarehouseError
from coursemine.warehouse.storage import parquet
from coursemine.warehouse.storage.change import Change


def import_each(home, files, busy):
    for file in files:
        Warehouse(home).import_files(file, course="Logic")
        busy.set()


def crash_at(step):
    def half_written(path, content):
        if not path.exists():
            path.write_bytes(content[:50])
            os._exit(9)

    crash = half_written if step == "write" else lambda *_arguments: os._exit(9)
    if step == "flush":
        Change.flush = crash
    else:
        setattr(parquet, step, crash)


def crash_in(step, home, file):
    crash_at(step)
    Warehouse(home).import_files(file, course="Logic")


def crash_calling(step, home, method, more):
    crash_at(step)
    getattr(Warehouse(home), method)("Logic", **more)


def crash_opening(step, home):
    crash_at(step)
    Warehouse(home)


def import_with_room(room, home, file):
    """Writing past `room` bytes in any file fails part of the way, as on a full disk."""
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    try:
        Warehouse(home).import_files(file, course="Logic")
    except WarehouseError:
        sys.exit(2)


def crash_after_forgetting(home, student):
    parquet.sweep = lambda *_arguments: os._exit(9)
    Warehouse(home).forget(student=student)
