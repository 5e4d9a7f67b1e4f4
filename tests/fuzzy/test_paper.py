"""The tables of the paper, from its 60 rows, and each place where they differ from print."""

import polars as pl
import pytest

import coursemine as cm
from coursemine.mining.fuzzy import of_confidence

PAPER = {"max_values": 4, "min_scores": [3, 1.5, 0.5], "explain": True}
ALPHAS = ["0.1", "0.3", "0.5", "0.9", "1.1", "1.3"]
PRINTED = {
    1: "U1 4.25, U2 4, U3 3.75, U4 3, C1 6.93, C2 6.6, C3 6.27, FS 7.59, JO 6.6, NO 5.61",
    2: "U1 C1 2.97, U1 FS 2.64, U1 JO 1.65, U2 C2 2.64, U2 FS 1.65, U2 JO 2.97, U3 C3 2.31, "
    "U3 FS 1.98, C1 FS 4.95, C2 JO 4.62, C3 FS 1.98, C3 NO 2.97",
    3: "U1 C1 FS 2.31, U2 C2 JO 2.64, U3 C3 FS 0.66",
}
# Table A.7 counts 3 students for U3, NO. Table A.1 has 7.
MISSED_IN_PRINT = {1: {}, 2: {"U3 NO": 7}, 3: {"U3 C3 NO": 5}}


def short(items):
    return " ".join(item.split("=")[-1] for item in items)


def rules_of(result):
    return {short(r["antecedent"] + r["consequent"]): r for r in result.rows.to_dicts()}


def level(result, size):
    rows = result.levels.filter(level=size, kept=True).to_dicts()
    return {short(row["items"]): row for row in rows}


@pytest.fixture(scope="module")
def result(sixty):
    return sixty.fuzzy("Preparation", **PAPER)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_levels_are_tables_1_to_4(result, size):
    printed = dict(entry.rsplit(" ", 1) for entry in PRINTED[size].split(", "))
    found = level(result, size)
    missed = {items: row["count"] for items, row in found.items() if items not in printed}
    assert missed == MISSED_IN_PRINT[size]
    for items, score in printed.items():
        row = found[items]
        assert row["score"] == pytest.approx(row["count"] * row["membership"])
        # The paper writes 0.33 for a third.
        assert row["count"] * round(row["membership"], 2) == pytest.approx(float(score))


def test_the_rules_are_table_5_with_their_entropies(result):
    two_sevenths = [0.9854, 0.9567, 0.9287, 0.8756, 0.8509, 0.8275]
    expected = {
        "U2 C2 JO": (8, 8, [0] * 6),
        "U1 C1 FS": (7, 9, [0.9736, 0.9221, 0.8730, 0.7842, 0.7451, 0.7096]),
        "U3 C3 NO": (5, 7, two_sevenths),
        "U3 C3 FS": (2, 7, two_sevenths),
    }
    found = {key: row for key, row in rules_of(result).items() if len(row["antecedent"]) == 2}
    assert list(found) == list(expected)
    for key, (count, of, entropies) in expected.items():
        assert (found[key]["count"], found[key]["antecedent_count"]) == (count, of)
        assert found[key]["entropy"] == pytest.approx(
            dict(zip(ALPHAS, entropies, strict=True)), abs=5e-5
        )
    assert result.decision == found["U2 C2 JO"]
    assert result.decision["antecedent"] == ["University=U2", "Course=C2"]


def test_table_6_comes_from_seven_ninths_rounded_first():
    printed = [0.9730, 0.9205, 0.8706, 0.7804, 0.7408, 0.7048]
    assert [of_confidence(0.78, float(a)) for a in ALPHAS] == pytest.approx(printed, abs=1e-4)


def test_confidence_is_the_ratio_of_counts_and_not_of_scores(result):
    assert rules_of(result)["U1 FS"]["confidence"] == 8 / 17


def test_the_entropy_of_all_outcomes_is_given_too(sixty):
    rule = rules_of(sixty.fuzzy("Preparation", **PAPER, alpha=2))["U1 C1 FS"]
    assert 2 ** -rule["outcome_entropy"]["2"] == pytest.approx((7**2 + 1 + 1) / 9**2)


@pytest.mark.parametrize("target", ["Preparation", "FS", "FS,JO,NO"])
def test_table_a1_gives_the_same_rules_without_student_10032s_university(result, table_a1, target):
    found = cm.read(table_a1).fuzzy(target, **PAPER)
    for key, rule in rules_of(result).items():
        other = rules_of(found)[key]
        assert [other[k] for k in ("count", "antecedent_count", "score", "entropy")] == [
            rule[k] for k in ("count", "antecedent_count", "score", "entropy")
        ]
        assert other["n"] == 60 - key.startswith("U")
    assert found.rows.height == result.rows.height
    assert level(result, 1).keys() - level(found, 1).keys() == {"U4"}
    assert any("FS/JO/NO" in note for note in found.notes) == (target == "Preparation")


def test_the_user_can_name_the_sets(table_a1):
    sets = {"University": "U*", "Course": ["C1", "C2", "C3"], "Preparation": "FS,JO,NO"}
    decision = cm.read(table_a1).fuzzy("Preparation", sets=sets).decision
    assert decision["antecedent"] + decision["consequent"] == [
        *("University=U2", "Course=C2", "Preparation=JO")
    ]
    with pytest.raises(cm.SettingError, match="more than one of them: 9"):
        cm.read(table_a1).fuzzy("FS", sets={"Odd": "U1,C1"})


def test_dummy_columns_keep_their_names_in_any_order(read, sixty_file):
    rows = pl.read_csv(sixty_file).drop("Student").to_dummies()
    rows = rows.select(sorted(rows.columns, key=lambda name: name[::-1]))
    decision = read(rows).fuzzy("Preparation").decision
    assert sorted(decision["antecedent"]) == ["Course=C2", "University=U2"]


def test_with_no_options_it_decides_the_same_and_says_how(sixty):
    found = sixty.fuzzy("preparation")
    assert short(found.decision["antecedent"] + found.decision["consequent"]) == "U2 C2 JO"
    assert found.decision == found.rows.row(0, named=True)
    assert (found.settings["min_count"], found.settings["max_length"]) == (5, 3)
    assert "at least 5 students" in " ".join(found.notes)


def test_lambda_leaves_out_columns_with_more_values(sixty):
    found = sixty.fuzzy("Preparation", max_values=3, min_scores="3, 1.5")
    assert not any("U" in key for key in rules_of(found))
    assert any("University" in note and "max_values" in note for note in found.notes)
    assert short(found.decision["antecedent"]) == "C1"


def test_a_set_needs_all_its_subsets_even_if_it_scores_enough(sixty):
    found = sixty.fuzzy("Preparation", min_scores=[4.1, 0, 0], explain=True)
    assert {key[:2] for key in level(found, 3)} == {"U1"}
    found = sixty.fuzzy("Preparation", min_scores=[0, 2.5, 0], explain=True)
    assert list(level(found, 3)) == ["U1 C1 FS", "U2 C2 JO"]


def test_a_rule_that_seldom_holds_is_never_the_decision_and_ties_go_to_the_larger(read):
    rows = {"School": list("a" * 20 + "b" * 4), "Path": list("w" + "xyz" * 6 + "x" + "wxyz")}
    found = read(rows).fuzzy("Path", min_scores=0)
    assert found.rows.height == 8
    assert found.decision is None
    rows = {"School": list("aaabbbbb"), "Path": list("xxxyyyyy")}
    assert read(rows).fuzzy("Path", min_scores=0, top=1).decision["antecedent"] == ["School=b"]
