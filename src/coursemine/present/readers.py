"""A report is passed on, to people who may never have seen the command line."""

from dataclasses import replace

from coursemine.present.document import Report, Section
from coursemine.spelling import without_options


def for_any_reader(report: Report) -> Report:
    return replace(report, sections=list(map(_section, report.sections)))


def _section(section: Section) -> Section:
    exhibits = [replace(one, sentence=without_options(one.sentence)) for one in section.exhibits]
    notes = list(map(without_options, section.notes))
    return replace(section, exhibits=exhibits, lead=without_options(section.lead), notes=notes)
