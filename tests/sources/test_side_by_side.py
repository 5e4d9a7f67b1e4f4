import coursemine as cm


def test_a_warehouse_holds_courses_of_three_platforms(data):
    warehouse = cm.Warehouse()
    warehouse.import_files(data / "moodle/moodle-5.0/java/log.csv", source="moodle")
    warehouse.import_files(data / "public/canvas/canvas-data-2-style", source="canvas")
    warehouse.import_files(data / "public/xapi/ralph_video_statements.jsonl.gz", source="store")
    assert sorted(warehouse.courses().rows["source", "students"].rows()) == [
        ("canvas", 37),
        ("moodle", 65),
        ("store", 833),
        ("store", 1206),
    ]
    assert warehouse.course("Art Appreciation").usage().rows["attempted"].to_list() == [37]


def test_oulad_gives_findings_for_each_presentation(data):
    for name, students in (("AAA 2013J", 383), ("AAA 2014J", 365)):
        course = cm.read(data / "public/courses/oulad-AAA", course=name)
        assert course.summary().rows["students"].to_list() == [students]
        assert "keeping_up" in course.findings().rows["kind"]
