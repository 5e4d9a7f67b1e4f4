"""A page's downloads say what the page says, also to a spreadsheet program in German."""

import csv
import html
import io
import os
import re
import shutil
import subprocess

import openpyxl
import pytest

from coursemine.analyses import ANALYSES
from tests.readers import MASKED
from tests.web.test_course_pages import ASKED, stored_table

FILTERS = "where=marked:Exam&until=2010-01-31"
_GERMAN = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale" oor:op="fuse"><value>de-DE</value></prop>
</item>
</oor:items>"""


def tables_on(page):
    """Each table that can be downloaded, as the page shows it, by the name of its files."""
    tables, before = {}, 0
    for link in re.finditer(r'/download/(?!all\.|data\.)([^"?]*)\.csv', page.text):
        table = re.findall(r"<table>.*?</table>", page.text[before : link.start()], re.DOTALL)[-1]
        tables[link[1]], before = (
            [
                [
                    html.unescape(re.sub(r"<[^>]*>", "", cell)).strip()
                    for cell in re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", row, re.DOTALL)
                ]
                for row in re.findall(r"<tr.*?</tr>", table, re.DOTALL)
            ],
            link.end(),
        )
    return tables


def plain(rows):
    """The rows without the signs and grouping that only dress a number."""

    def cell(text):
        is_number = re.fullmatch(r"[+−-]?[\d,]*\d(\.\d+)?%?", text)
        return re.sub("[+,]", "", text).replace("−", "-") if is_number else text.removeprefix("'")

    return [[cell(text) for text in row] for row in rows]


def shown(cell):
    """A workbook's cell as its number format shows it."""
    if cell.data_type != "n":
        return cell.value
    decimals = len(re.match(r"\+?0\.?(0*)", cell.number_format)[1])
    return f"{cell.value:.{decimals}{'%' if '%' in cell.number_format else 'f'}}"


def rows_of(response):
    if response["Content-Type"].startswith("text/csv"):
        return plain(csv.reader(io.StringIO(response.content.decode("utf-8-sig"))))
    book = openpyxl.load_workbook(io.BytesIO(response.content))
    rows = ([shown(c) for c in row if c.value is not None] for sheet in book for row in sheet)
    return plain(rows)


def holds(rows, table):
    return any(rows[at : at + len(table)] == table for at in range(len(rows)))


@pytest.mark.parametrize("topic", [*ANALYSES, *(f"use/{name}" for name in MASKED)])
def test_each_download_has_the_pages_headings_words_and_rounding(site, topic):
    client, address = (
        site.client(site.account("teacher", None)),
        f"/courses/{site.java.id}/{topic}/",
    )
    query = ASKED.get(topic, f"?against={site.basics.id}" if topic == "outlook" else "?")
    query = "" if topic.startswith("use/") else f"{query}&{FILTERS}"
    page = client.get(address + query)
    population = html.unescape(re.search(r'class="population">([^<]*)', page.text)[1])
    tables = {
        name: [[cell for cell in row if cell] for row in plain(table)]
        for name, table in tables_on(page).items()
    }
    for form in ("csv", "xlsx"):
        for name in ["all", *tables]:
            rows = rows_of(client.get(f"{address}download/{name}.{form}{query}"))
            rows = [[cell for cell in row if cell] for row in rows]
            assert [population] in rows, (name, form)
            assert [site.java.name] in rows, (name, form)
            for key in tables if name == "all" else [name]:
                assert holds(rows, tables[key]), (name, key, form)


def test_libreoffice_in_german_reads_numbers_as_numbers_and_names_as_text(site, tmp_path):
    if not (program := shutil.which("soffice")):
        pytest.skip("LibreOffice Calc is not installed")
    lines = [f"{n},{int(n < 1200)},{n % 2},{n % 7 + 5 * (n >= 1200)}" for n in range(1500)]
    course, client = stored_table(site, tmp_path / "de.csv", ["id,Übung; eins,=1+1,Exam", *lines])
    (row, _other) = client.get(f"/api/v1{course}/impact").json()["rows"]
    for form in ("csv", "xlsx"):
        download = client.get(f"{course}/impact/download/impact.{form}", HTTP_ACCEPT_LANGUAGE="de")
        (tmp_path / f"from-{form}.{form}").write_bytes(download.content)
    (profile := tmp_path / "profile/user").mkdir(parents=True)
    (profile / "registrymodifications.xcu").write_text(_GERMAN)
    office = [program, f"-env:UserInstallation={profile.parent.as_uri()}", "--headless"]
    # The filter's options: semicolons, double quotes and UTF-8. Numbers follow the locale.
    for form, options in (("csv", ["--infilter=CSV:59,34,76"]), ("xlsx", [])):
        subprocess.run(
            [*office, *options, "--convert-to", "xlsx", "--outdir", "read", f"from-{form}.{form}"],
            cwd=tmp_path,
            env=os.environ | {"LANG": "de_DE.UTF-8"},
            check=True,
            capture_output=True,
            timeout=120,
        )
        sheet = openpyxl.load_workbook(tmp_path / f"read/from-{form}.xlsx").active
        assert not [cell for line in sheet for cell in line if cell.data_type == "f"]
        read = {line[0]: line[1:6] for line in sheet.values}
        assert read["Aktivität"][0] == "Genutzt von"
        means = [round(row[key], 1) for key in ("mean", "mean_others", "difference")]
        assert read["Übung; eins"] == pytest.approx((1200, 1200, *means))
        assert means[2] < 0
