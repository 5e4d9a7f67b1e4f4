"""The report: each listed analysis's part in its section, and how it was made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from coursemine import analyses
from coursemine.analyses import phrases
from coursemine.analyses.analysis import SECTIONS, Analysis, Chosen, Part, mark_setting, settings_of
from coursemine.analyses.summary import headline, people_sentence, summary, warnings
from coursemine.cohort.cohort import Cohort
from coursemine.cohort.outcomes import choose_outcome
from coursemine.cohort.series import given_series
from coursemine.cohort.weeks import weeks
from coursemine.errors import SettingError
from coursemine.language import _, later
from coursemine.parameters import spelled_for
from coursemine.render import formats
from coursemine.render.document import Exhibit, Report, Section, Table
from coursemine.render.html import report_html
from coursemine.render.pdf import report_pdf
from coursemine.render.spreadsheets import report_workbook
from coursemine.version import VERSION

_ON_FIRST_PAGE = 5
_SETTINGS = {
    "timezone": later("Time zone"),
    "mark": later("Mark"),
    "pass_marks": later("Pass marks"),
    "series": later("Series"),
    "min_group": later("Smallest group shown"),
}


def report(
    asked: Cohort,
    mark: str | None,
    series: str | Sequence[str] | None,
    again: Callable[[Mapping[str, object]], str],
) -> Report:
    """Assemble the report. `again` says how to make one with these options again."""
    cohort, chosen = asked.handed_on, Chosen(choose_outcome(asked, mark), series)
    if series:
        given_series(cohort, series)  # fails here, so that the error quotes what was typed
    written = series if isinstance(series, str) else ",".join(series or ())
    options = {"series": written or None, **mark_setting(chosen.outcome)}
    with spelled_for("report"):
        first, *sections = (_section(key, cohort, chosen) for key in SECTIONS)
        alarm, counted = headline(cohort), _counted(cohort, chosen)
    further = Section("further", _("Further findings"), first.exhibits[_ON_FIRST_PAGE:])
    sections = [replace(first, exhibits=first.exhibits[:_ON_FIRST_PAGE]), further, *sections]
    sections.append(_method(cohort, settings_of(cohort) | options, again(options)))
    term = weeks(cohort).filter("in_term")["week"]
    return Report(
        cohort.data.name or _("Course report"),
        _subtitle(cohort, term),
        _figures(cohort, len(term)),
        [section for section in sections if section.exhibits or section.lead],
        counted,
        alarm,
    )


def report_bytes(make: Callable[[], Report], suffix: str) -> bytes:
    writers = {
        ".html": report_html,
        ".htm": report_html,
        ".pdf": report_pdf,
        ".xlsx": report_workbook,
    }
    if suffix.lower() not in writers:
        raise SettingError(_("End the report's name in .html, .pdf or .xlsx."))
    return writers[suffix.lower()](make())


def _section(key: str, cohort: Cohort, chosen: Chosen) -> Section:
    parts = [_part(one, cohort, chosen) for one in analyses.listed().values() if one.section == key]
    return Section(
        key,
        _(SECTIONS[key]),
        [exhibit for part in parts for exhibit in part.exhibits],
        formats.sentences(*(part.lead for part in parts)),
        [note for part in parts for note in part.notes],
    )


def _part(analysis: Analysis, cohort: Cohort, chosen: Chosen) -> Part:
    if analysis.in_report:
        return analysis.in_report(cohort, chosen)
    return Part(analysis.answer(cohort).show())


def _subtitle(cohort: Cohort, term: pl.Series) -> str:
    if term.is_empty():
        return phrases.population(cohort)
    first, last = (phrases.day(cohort, week) for week in (term[0], term[-1]))
    span = _("weeks of {first} to {last}", first=first, last=last)
    return f"{phrases.population(cohort)} · {span}"


def _counted(cohort: Cohort, chosen: Chosen) -> str:
    outcome = chosen.outcome
    marked = outcome and _(
        "Use is compared with {measure}, for which {count} have a result.",
        measure=phrases.measure(outcome),
        count=cohort.count_known(outcome.values, cohort.members),
    )
    others = [warning for warning in warnings(cohort) if warning not in (headline(cohort) or "")]
    return formats.sentences(people_sentence(cohort.enrolled), marked, *others)


def _figures(cohort: Cohort, term_weeks: int) -> list[tuple[str, str]]:
    counted = summary(cohort.enrolled)
    figures = [
        (counted.students, _("students")),
        (counted.activities, _("activities")),
        (term_weeks, _("weeks")),
        (counted.events if term_weeks else 0, _("actions by students")),
    ]
    return [(formats.number(count), caption) for count, caption in figures if count]


def _method(cohort: Cohort, settings: Mapping[str, object], command: str) -> Section:
    rows = [
        (_("Data"), ", ".join(account.file for account in cohort.data.files)),
        (_("Population"), phrases.population(cohort)),
        *((_(words), settings[key]) for key, words in _SETTINGS.items() if settings.get(key)),
        (_("To make it again"), command),
    ]
    table = Table(
        pl.DataFrame(
            [(name, _written(value)) for name, value in rows], ["name", "value"], orient="row"
        ),
        {"name": (_("Setting"), "text"), "value": (_("Value"), "text")},
    )
    sentence = _(
        "Made with coursemine {version}. It holds no name, email or id of any student, and no mark "
        "statistics for groups of fewer than {size}.",
        version=VERSION,
        size=cohort.min_group,
    )
    exhibit = Exhibit("settings", _("Data and settings"), sentence, table)
    return Section("method", _("How was this made?"), [exhibit])


def _written(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={entry}" for key, entry in value.items())
    return str(value)
