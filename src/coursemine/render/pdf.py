"""The report as a PDF. All of its text reaches the typesetter as data, never as markup."""

import json
from importlib.resources import files
from typing import Any

from coursemine.language import _, language
from coursemine.render.document import Exhibit, Report, Table
from coursemine.render.html import PRINTED_ROWS


def report_pdf(report: Report) -> bytes:
    import typst

    content = {
        "language": language(),
        "kicker": _("How students used the course"),
        "title": report.title,
        "subtitle": report.subtitle,
        "headline": report.headline,
        "figures": report.figures,
        "counted": report.counted,
        "to_try": _("What to try"),
        "sections": [
            {
                "title": section.title,
                "lead": section.lead,
                "notes": section.notes,
                "exhibits": [_exhibit(report, exhibit) for exhibit in section.exhibits],
            }
            for section in report.sections
        ],
    }
    template = files("coursemine.render").joinpath("templates/report.typ").read_bytes()
    pdf: bytes = typst.compile(template, sys_inputs={"report": json.dumps(content)})
    return pdf


def _exhibit(report: Report, exhibit: Exhibit) -> dict[str, Any]:
    return {
        "title": exhibit.title,
        "sentence": exhibit.sentence,
        "action": exhibit.action,
        "finding": exhibit.evidence is not None,
        "svg": exhibit.chart.svg if exhibit.chart else None,
        "table": _table(exhibit.table) if exhibit.table and exhibit.is_printed else None,
        "terms": report.explanations(exhibit),
    }


def _table(table: Table) -> dict[str, Any]:
    most = table.rows.height if table.whole else PRINTED_ROWS
    return {
        "headings": table.headings,
        "numeric": table.numeric,
        "cells": table.cells(most),
        "bar_column": table.bar_column,
        "bars": table.rows[table.bars].to_list() if table.bars else None,
        "note": table.cut_note(most) if table.rows.height > most else None,
    }
