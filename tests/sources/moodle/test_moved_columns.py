"""Moodle's reports give the same course with their columns in any order, or are refused."""

import csv
import random

import pytest

from coursemine.errors import InputError
from tests.sources.looking import read, read_text

FORMAL = "moodle/moodle-5.0/formal-basics"
LANGUAGES = ["", "lang-de", "lang-es", "lang-fr", "lang-pt_br"]


def columns_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter=";" if "semi" in path.name else ",")
        return list(zip(*rows, strict=True))


def saved(folder, columns):
    with (folder / "report.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(zip(*columns, strict=True))
    [part] = read(folder / "report.csv")
    return part


def content(part):
    tables = (
        part.people,
        part.aliases,
        part.groups,
        part.items.drop("item"),
        part.marks.join(part.items, on="item").select("person", "name", "value", "label"),
        part.events.join(part.activities, on="activity").select("person", "name", "time"),
    )
    return part.files[0].kind, [sorted(map(str, table.rows())) for table in tables]


def assert_any_order_does(folder, columns):
    expected = content(saved(folder, columns))
    assert content(saved(folder, columns[::-1])) == expected
    assert content(saved(folder, random.Random(0).sample(columns, len(columns)))) == expected


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("file", ["participants.csv", "grades_real_comma.csv", "grades_all*.csv"])
def test_participants_and_gradebooks(data, tmp_path, language, file):
    assert_any_order_does(tmp_path, columns_of(min((data / FORMAL / language).glob(file))))


def test_names_under_headers_of_an_unknown_language(data, tmp_path):
    columns = columns_of(data / FORMAL / "lang-de/grades_real_comma.csv")
    headers = ("Etunimi", "Sukunimi", "Tunnistenumero", "Laitos", "Osasto", "Sähköpostiosoite")
    columns[:6] = [(header, *old[1:]) for header, old in zip(headers, columns, strict=False)]
    assert_any_order_does(tmp_path, columns)


def test_a_worksheet(data, tmp_path):
    columns = columns_of(data / "public/moodle/grading_worksheet_fr.csv")
    columns[6] = ("Note", *(f"{20 + row},50" for row in range(len(columns[6]) - 1)))
    expected = saved(tmp_path, columns)
    assert (expected.marks.height, expected.events.height) == (6, 4)
    for order in (columns[::-1], random.Random(1).sample(columns, len(columns))):
        found = saved(tmp_path, order)
        assert content(found)[1][3:] == content(expected)[1][3:]
        assert found.aliases.filter(kind="name").equals(expected.aliases.filter(kind="name"))
    columns[6] = ("Points", *columns[6][1:])
    with pytest.raises(InputError, match="were moved"):
        saved(tmp_path, columns[::-1])


@pytest.mark.parametrize("language", LANGUAGES)
def test_completion_needs_each_time_after_its_state(data, tmp_path, language):
    name, email, *cells = columns_of(data / FORMAL / language / "completion_utf8.csv")
    expected = content(saved(tmp_path, [name, email, *cells]))
    for order in ([email, name, *cells], [*cells, email, name], [name, *cells, email]):
        assert content(saved(tmp_path, order)) == expected
    shuffled = random.Random(0).sample(cells, len(cells))
    for order in (cells[::-1], cells[::2] + cells[1::2], shuffled):
        with pytest.raises(InputError, match="were moved"):
            saved(tmp_path, [name, email, *order])


@pytest.mark.parametrize("language", LANGUAGES)
def test_participants_with_further_fields(data, tmp_path, language):
    columns = columns_of(data / FORMAL / language / "participants.csv")
    expected, rows = content(saved(tmp_path, columns)), range(len(columns[0]) - 1)
    further = [
        ("City/town", *(("Bonn", "Porto", "Lyon")[row % 3] for row in rows)),
        ("Phone", *(f"0228{row:05}" for row in rows)),
        ("Programme", *(("BSc", "MSc")[row % 2] for row in rows)),
    ]
    found = saved(tmp_path, [*columns[:3], *further, columns[3]])
    assert content(found) == expected
    assert set(found.categories["value"]) == {"BSc", "MSc"}
    marked = saved(tmp_path, [*columns, ("Exam", *map(str, rows))])
    assert marked.marks.height == len(rows)


@pytest.mark.parametrize(
    ("header", "row", "kind"),
    [
        ("Name,Email,Activity", "Ida {w},{w}@example.edu,Notes {v}", "table of events"),
        (
            "First name,Last name,Email,Groups,Activity",
            "Ida,{w},{w}@example.edu,A,Notes {v}",
            "table of events",
        ),
        (
            "Name,Sex,Course,One,Date,Two,Date",
            "Ida {w}{v},f,BSc,{n},2025-10-1{n},{n},2025-11-1{n}",
            "table of students",
        ),
    ],
)
def test_tables_of_ones_own_are_not_taken_for_moodles(tmp_path, header, row, kind):
    rows = [row.format(n=n, w="ABC"[n % 3], v="abc"[n // 3]) for n in range(9)]
    [part] = read_text(tmp_path, "\n".join([header, *rows]))
    assert part.files[0].kind == kind


def attempts(part):
    return part.files[0], part.aliases.rows(), part.attempts.rows(), part.marks.rows()


@pytest.mark.parametrize("language", LANGUAGES)
def test_quiz_results_in_any_order(data, tmp_path, language):
    for path in sorted((data / FORMAL / language).glob("quiz_Ex?.csv"))[:2]:
        columns = columns_of(path)
        expected = attempts(saved(tmp_path, columns))
        assert expected[0].kind == "Moodle quiz results"
        swapped = [*columns[:4], columns[5], columns[4], *columns[6:]]
        shuffled = (random.Random(seed).sample(columns, len(columns)) for seed in range(3))
        for order in (columns[::-1], swapped, [columns[2], *columns[:2], *columns[3:]], *shuffled):
            assert attempts(saved(tmp_path, order)) == expected
        with pytest.raises(InputError, match="were moved or removed"):
            saved(tmp_path, [*columns[:4], *columns[5:]])


def test_a_teachers_table_with_dates_and_a_maximum_is_no_quiz(tmp_path):
    rows = (f"Ida,{'ABC'[n]},s{n},BSc,2025-10-1{n},2025-11-1{n},{n},{n + 9}" for n in range(3))
    header = "First name,Last name,Login,Programme,Enrolled,Last seen,Lab,Exam /20"
    [part] = read_text(tmp_path, "\n".join([header, *rows]))
    assert part.files[0].kind == "table of students"


def test_the_worksheet_of_an_assignment_on_paper_tells_no_submissions(tmp_path):
    header = (
        "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
        "Last modified (grade),Feedback comments"
    )
    rows = (
        f"Participant {n},Ida {n}x,s{n}@example.edu,No submission,{n},10,Yes,2025-10-14 10:15,"
        for n in range(3)
    )
    [part] = read_text(tmp_path, "\n".join([header, *rows]))
    assert part.files[0].kind == "Moodle grading worksheet"
    assert (part.marks.height, part.events.height) == (3, 0)
    assert part.activities["tells"].to_list() == [[]]


@pytest.mark.parametrize("file", ["grades_real_comma", "participants", "completion_utf8"])
def test_downloads_of_groups_that_overlap_pasted_together(data, tmp_path, file):
    columns = columns_of(data / FORMAL / f"{file}.csv")
    expected = content(saved(tmp_path, columns))
    again = saved(tmp_path, [(*column, *column[:20]) for column in columns])
    assert content(again) == expected
    assert again.files[0].left_out == {"repeats an earlier row": 19}


def test_a_gradebook_with_a_row_of_averages_under_both_names(data, tmp_path):
    columns = columns_of(data / FORMAL / "grades_real_comma.csv")
    added = ["Class", "average", *[""] * 4, *["5.5"] * (len(columns) - 7), ""]
    found = saved(tmp_path, [(*column, cell) for column, cell in zip(columns, added, strict=True)])
    assert content(found) == content(saved(tmp_path, columns))


def test_quiz_results_pasted_twice_keep_their_attempts(data, tmp_path):
    path = data / FORMAL / "quiz_Ex1.csv"
    header, *rows = path.read_text(encoding="utf-8-sig").splitlines()
    [once], [twice] = read(path), read_text(tmp_path, "\n".join([header, *rows, *rows]))
    assert twice.attempts.equals(once.attempts)
    assert twice.files[0].left_out["repeats an earlier row"] == once.attempts.height
