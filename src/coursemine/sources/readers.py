"""Every reader. The first to recognise a document gets it, so the general ones come last."""

from typing import Any

from coursemine.sources.documents.records import Records
from coursemine.sources.file import File
from coursemine.sources.moodle.readers import PARTICIPANTS
from coursemine.sources.moodle.readers import READERS as MOODLE
from coursemine.sources.moodle_site import backup
from coursemine.sources.platforms import blackboard, caliper, openedx, oulad, xapi
from coursemine.sources.platforms.brightspace import data_sets as brightspace_data_sets
from coursemine.sources.platforms.brightspace import gradebook as brightspace_gradebook
from coursemine.sources.platforms.canvas import analytics as canvas_analytics
from coursemine.sources.platforms.canvas import data2 as canvas_data2
from coursemine.sources.platforms.canvas import gradebook as canvas_gradebook
from coursemine.sources.platforms.plain import shape
from coursemine.sources.reader import Reader, SetReader
from coursemine.sources.table import Table

_PLAIN = Reader(Table, shape.recognises, shape.read)
# These take almost any table that has names in it.
LOOSE = (PARTICIPANTS, _PLAIN)
READERS: list[Reader[Any] | SetReader] = [
    Reader(File, backup.recognises, backup.read),
    Reader(Records, xapi.recognises, xapi.read),
    Reader(Records, caliper.recognises, caliper.read),
    Reader(Records, openedx.recognises, openedx.read),
    Reader(Table, canvas_gradebook.recognises, canvas_gradebook.read),
    Reader(Table, canvas_analytics.recognises, canvas_analytics.read),
    SetReader(canvas_data2.recognises, canvas_data2.read),
    Reader(Table, blackboard.recognises, blackboard.read),
    Reader(Table, brightspace_gradebook.recognises, brightspace_gradebook.read),
    SetReader(brightspace_data_sets.recognises, brightspace_data_sets.read),
    SetReader(oulad.recognises, oulad.read),
    # Moodle's downloads come in any language, so they are known by their layout alone.
    *MOODLE,
    _PLAIN,
]
