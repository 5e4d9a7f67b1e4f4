import pytest

from coursemine.errors import InputError
from tests.sources import samples
from tests.sources.looking import alias_kinds, marks, notes, read_text, stored_text


def items(part):
    return {name: rest for name, *rest in part.items["name", "kind", "maximum"].rows()}


def test_canvas(tmp_path):
    [part] = read_text(tmp_path, samples.CANVAS_GRADEBOOK)
    assert part.has_roster
    assert part.files[0].left_out == {"not a student's row": 3}
    assert marks(part)["Übung (1)"] == [7.5, 0]
    assert marks(part)["Final Score"] == [75, 50, 100]
    assert marks(part, "label")["Final Grade"] == ["C", "F", "A"]
    assert items(part)["Q & A"] == ["manual", 20]
    assert items(part)["Final Score"] == ["total", 100]
    assert part.groups["person", "group"].rows() == [(0, "A"), (1, "A"), (1, "B"), (2, "B")]
    assert "(ex; first in row 4)" in notes(part)
    assert "father" not in stored_text(part)


def test_blackboard(tmp_path):
    [part] = read_text(tmp_path, samples.BLACKBOARD)
    assert part.people["active"].to_list() == [True, False]
    assert marks(part) == {
        "Total": [22.5, 6],
        "Übung [1]": [7.5, 6],
        "Q & A": [75],
        "Essay": [None],
    }
    assert items(part)["Total"] == ["total", 30]
    assert items(part)["Q & A"] == ["manual", 100]
    assert alias_kinds(part, "Zoë Brandt") == {"name"}
    assert "father" not in stored_text(part)


def test_blackboard_in_another_language_as_its_xls(tmp_path):
    text = (
        "Apellidos\tNombre\tNombre de usuario\tID de estudiante\tÚltimo acceso\tDisponibilidad\t"
        "Examen [Puntos totales: 1.000 Puntuación] |77\nRoy\tÉmile\teroy\t42\t\tSí\t712,5\n"
    )
    [part] = read_text(tmp_path, text.encode("utf-16"), "gc.xls")
    assert (marks(part), items(part)) == ({"Examen": [712.5]}, {"Examen": ["manual", 1000]})
    assert alias_kinds(part, "eroy") == {"login"}


def test_brightspace(tmp_path):
    [part] = read_text(tmp_path, samples.BRIGHTSPACE)
    assert marks(part) == {
        "Übung": [7.5, 0],
        "Q & A": [None] * 2,
        "Calculated Final Grade": [75, 25],
    }
    assert marks(part, "label")["Q & A"] == ["Secure", "Emerging"]
    assert items(part)["Übung"] == ["manual", 10]
    assert alias_kinds(part, "0041") == {"number"}
    assert "father" not in stored_text(part)


@pytest.mark.parametrize("name", ["CANVAS_GRADEBOOK", "BLACKBOARD", "BRIGHTSPACE"])
def test_a_download_pasted_twice_counts_once(tmp_path, name):
    text = getattr(samples, name)
    [once], [twice] = read_text(tmp_path, text), read_text(tmp_path, text + text)
    assert marks(twice) == marks(once)
    assert twice.files[0].left_out["repeats an earlier row"] == once.people.height
    with pytest.raises(InputError, match="also has row"):
        read_text(tmp_path, text + text.replace("7.5", "8.5"))
