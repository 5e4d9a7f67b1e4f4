"""An erasure changes nothing that is true of the others, and leaves them no rare text."""

import pytest

FORUM = [
    "id,discussion,parent,userid,userfullname,created",
    "1,1,0,11,Ann Ash,1760000000",
    "2,1,1,12,Bob Beech,1760003600",
    "3,2,0,11,Ann Ash,1760100000",
    "4,3,0,13,Cy Cedar,1760200000",
    "5,3,4,11,Ann Ash,1760207200",
]


def test_a_thread_stays_answered_without_its_only_replier(warehouse, table):
    def figures():
        rows = warehouse.course("Art").forums().rows
        return rows.select("threads", "posts", "unanswered", "hours_to_reply").row(0)

    warehouse.import_files(export := table("discussion.csv", *FORUM), course="Art")
    assert figures() == (3, 5, 1, 1.5)
    warehouse.forget(student="Bob Beech")
    assert figures() == (3, 4, 1, 2)
    warehouse.import_files(export, course="Art", replace=True)
    assert figures() == (3, 4, 1, 2)


@pytest.mark.parametrize(
    ("answer", "left"),
    [("because my tutor was away that week", 0), ("C", 4)],
    ids=["typed", "chosen"],
)
def test_a_typed_answer_goes_once_fewer_than_five_share_it(warehouse, table, answer, left):
    def stored():
        return warehouse.course("Art").data.answers.filter(response=answer).height

    rows = (f"u{n}@example.edu,Test,1,{answer if n < 5 else 'B'},{int(n > 4)}" for n in range(12))
    file = table("answers.csv", "student,quiz,question,answer,correct", *rows)
    warehouse.import_files(file, course="Art")
    assert stored() == 5
    warehouse.forget(student="u0@example.edu")
    assert stored() == left
    warehouse.import_files(file, course="Art")
    assert stored() == left


def test_a_category_goes_once_fewer_than_five_share_it(warehouse, table):
    rows = (f"u{n}@example.edu,{'Carer' if n < 5 else 'None given'},{n}" for n in range(12))
    warehouse.import_files(table("class.csv", "student,Status,Exam", *rows), course="Art")
    warehouse.forget(student="u11@example.edu")
    assert set(warehouse.course("Art").data.categories["value"]) == {"Carer", "None given"}
    warehouse.forget(student="u0@example.edu")
    assert set(warehouse.course("Art").data.categories["value"]) == {"(other)", "None given"}
