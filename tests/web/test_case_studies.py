"""The three papers' case studies, by clicks alone, against the figures in the papers."""

import re

import pypdf
import pytest

from coursemine.examples.papers import write_sixty_students
from coursemine.web.courses.opened import warehouse
from coursemine.web.courses.settings import delete_course
from coursemine.web.who.models import Permission

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

BASICS = "Formal Basics of Computer Science (simulated)"


@pytest.fixture
def page(site, visit):
    """The site is shared, and other tests find its examples by name."""
    before = {course.id for course in warehouse().stored()}
    yield visit(site.account(may_upload=True))
    for course_id in {course.id for course in warehouse().stored()} - before:
        delete_course(course_id)


def drop(page, files):
    page.goto("/upload/")
    page.get_by_label("Drop the course's downloads here").set_input_files(files)
    expect(page.get_by_role("heading", name="Is this right?")).to_be_visible()


def show_findings(page):
    page.get_by_role("button", name="Show the findings").click()
    expect(page.get_by_role("heading", name="What stands out?")).to_be_visible()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def keep_only(page, words):
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Only students who").select_option(label=words)
    page.get_by_role("button", name="Apply").click()


def saved(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path()


def table(page, title):
    return saved(page, page.get_by_label(f"Download {title}: CSV")).read_text("utf-8-sig")


def test_who_uses_the_extra_resources(site, page):
    drop(page, site.files("Formal Basics 2007"))
    page.get_by_label("Exam", exact=True).fill("50")
    page.get_by_label("For each quiz or assignment").fill("60%")
    show_findings(page)

    go(page, "Marks")
    assert "\nExam,60,21,52,8," in table(page, "Marks")
    go(page, "Activities")
    use = table(page, "Use of each activity")
    rows = "Ex1,43%,quiz,35,", "TrEx01,73%,file,59,", "TrEx01S,64%,file,52,"
    assert all(f"\n{row}" in use for row in rows)
    assert "\nEx1,46,35,21,14," in table(page, "First tries")

    go(page, "Rule explorer")
    for did in ("viewed Book", "viewed DP", "did at least one of “Ex1 … Ex7”"):
        page.get_by_label(f"If students {did}").check()
    page.get_by_label("Then they viewed Jflap").check()
    page.get_by_label("Judge all that is ticked as one rule").check()
    expect(page.locator(".rules h3")).to_have_text([re.compile("Book, DP → Jflap.*Too few to say")])
    expect(page.locator(".rules")).to_contain_text("7 of the 10 students")

    go(page, "nothing")
    keep_only(page, "did at least one of “Ex1 … Ex7”")
    go(page, "Ex1 … Ex7")
    page.get_by_label("Also try the opposite of every item").check()
    expect(page.locator(".population")).to_contain_text("38 students")
    expect(page.locator(".rules")).to_contain_text("did not attempt Ex6 → did not attempt Ex7")

    page.locator(".toolbar summary", has_text="Download").click()
    pages = pypdf.PdfReader(saved(page, page.get_by_role("link", name="PDF"))).pages
    assert "38 students" in pages[0].extract_text()


def test_the_core_group_of_the_students_in_both_courses(site, page):
    files = site.files("Java") + site.files("Formal Basics")
    drop(page, [file for file in files if file.name.startswith("logs") or file.suffix == ".xlsx"])
    page.get_by_role("button", name="go on with “Introductory Programming with Java").click()
    expect(page.get_by_text("Counted: 65 students.")).to_be_visible()
    show_findings(page)

    go(page, "Core group")
    keep_only(page, f"take {BASICS}")
    expect(page.locator(".population")).to_contain_text("46 students")
    expect(page.get_by_role("heading", name="Ex1 … Ex7: core group")).to_be_visible()
    expect(page.locator("#answer")).to_contain_text("every one of Ex1 … Ex6")
    page.get_by_text("Filters are on").click()
    expect(page.get_by_label(f"take “{BASICS}”")).to_be_checked()
    allowed = Permission.objects.create()
    go(page, "Names behind a count")
    allowed.delete()
    expect(page.get_by_text("Among 46 students")).to_be_visible()

    go(page, "Start")
    go(page, BASICS)
    go(page, "Core group")
    keep_only(page, "take Introductory Programming with Java (simulated)")
    expect(page.get_by_role("heading", name="Ex1 … Ex7: pick and choose")).to_be_visible()
    go(page, "Rule explorer")
    page.get_by_label("If students attempted Ex3").check()
    page.get_by_label("Then they attempted Ex2").check()
    page.get_by_label("Judge all that is ticked as one rule").check()
    expect(page.locator(".rules")).to_contain_text("14 of the 23 students")
    expect(page.locator(".rules")).to_contain_text("Cosine 0.61 · Lift 1.22")


def test_which_preparation_the_sixty_students_choose(page, tmp_path):
    drop(page, write_sixty_students(tmp_path))
    expect(page.get_by_label("Name of the new course")).to_have_value("sixty-students")
    show_findings(page)

    go(page, "Fuzzy rules")
    page.get_by_text("Columns and thresholds", exact=True).click()
    page.get_by_label("Most values in a column (λ)").fill("4")
    page.get_by_label("Score for each level (δ)").fill("3,1.5,0.5")
    page.get_by_label("Show each step").check()
    page.wait_for_url(re.compile("explain=on"))
    expect(page.locator("#answer")).to_contain_text("surest rule: 8 of the 8 students")
    assert re.search(
        r"U1, Course=C1.*FS.*0\.973[56]", table(page, "How sure each rule is: its entropy")
    )

    go(page, "Advice")
    page.get_by_label("University").select_option("U2")
    page.get_by_label("Course", exact=True).select_option("C2")
    expect(page.locator("#answer")).to_contain_text("JO. 8 of the 8 students")


def test_a_teacher_without_files_loads_examples_of_their_own(site, page):
    page.goto("/")
    page.get_by_role("button", name="Load the examples").click()
    go(page, "Java (simulated)")
    expect(page.get_by_role("heading", name="Ex7 goes with higher marks")).to_be_visible()
    assert f"/courses/{site.java.id}/" not in page.url
