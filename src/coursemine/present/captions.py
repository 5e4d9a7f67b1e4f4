"""Remarks on a chart, which a terminal leaves out together with the chart."""

from dataclasses import dataclass, replace

from coursemine.present import formats
from coursemine.present.document import Exhibit


@dataclass(frozen=True)
class Captioned(Exhibit):
    without_chart: str = ""


def captioned(exhibit: Exhibit, *remarks: object) -> Exhibit:
    plain = Captioned(**vars(exhibit), without_chart=exhibit.sentence)
    return replace(plain, sentence=formats.sentences(exhibit.sentence, *remarks))
