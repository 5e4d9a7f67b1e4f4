import re

import pytest

from coursemine.analyses import ANALYSES

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 740}}
WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}
UNFOLD = "document.querySelectorAll('details:not(.menu)').forEach(part => part.open = true)"


def check_access(page):
    from axe_playwright_python.sync_playwright import Axe

    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    found = Axe().run(page, options=WCAG)
    assert not found.violations_count, f"{page.url}\n{found.generate_report()}"


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_label(label).click()
    return download.value.path().read_text("utf-8-sig")


def test_a_teacher_goes_from_an_empty_page_to_findings_and_a_download(site, visit):
    page = visit(site.account(may_upload=True))
    page.goto("/")
    expect(page.get_by_text("Where are the downloads in Moodle?")).to_be_visible()
    page.get_by_label("Drop the course's downloads here").set_input_files(site.files())

    expect(page.get_by_role("heading", name="Is this right?")).to_be_visible()
    page.get_by_label("Exam", exact=True).fill("50")
    check_access(page)
    page.get_by_role("button", name="Show the findings").click()

    expect(page.get_by_role("heading", name="Ex7 goes with higher marks")).to_be_visible()
    page.get_by_role("link", name="Marks", exact=True).click()
    assert re.search(r"\nExam,57,8,\d+,\d+,55\.2", downloaded(page, "Download Marks: CSV"))


def test_a_failed_upload_is_mended_without_choosing_the_files_again(site, visit, tmp_path):
    rows = [f"s{n},Ex{n % 3},0{1 + n % 2}/0{1 + n // 2 % 2}/2024 10:00" for n in range(12)]
    (log := tmp_path / "log.csv").write_text("\n".join(["student,activity,time", *rows]))
    page = visit(site.account(may_upload=True))
    page.goto("/upload/")
    page.get_by_label("Drop the course's downloads here").set_input_files(log)
    page.get_by_label("Order of dates").select_option("dmy")
    expect(page.get_by_role("alert").filter(has_text="log.csv")).to_be_visible()
    page.get_by_role("button", name="Read the files").click()
    expect(page.get_by_text("Counted: 12 students.")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("its files are deleted")).to_be_visible()


def test_the_rule_explorer_by_keyboard_alone(site, visit):
    page = visit(site.account("teacher", site.java))
    page.goto(f"/courses/{site.java.id}/rules/")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Least confidence")).to_be_focused()
    page.keyboard.press("Home")
    page.wait_for_url(re.compile(r"min_confidence=0&"))
    expect(page.get_by_label("Least confidence")).to_be_focused()

    page.get_by_label("If students did not attempt Ex1").press("Space")
    page.get_by_label("Then they passed Exam").press("Space")
    expect(page.locator(".rules h3")).to_have_text(
        [re.compile("did not attempt Ex1 → passed Exam")]
    )
    page.locator(".rules summary").press("Enter")
    expect(page.get_by_role("columnheader", name="Who passed Exam")).to_be_visible()

    page.get_by_text("Make an “any of” item").press("Enter")
    for name in ("Ex6", "Ex7"):
        page.get_by_label(name, exact=True).press("Space")
    page.get_by_role("button", name="Use as “If”").press("Enter")
    expect(page.get_by_label("If students did at least one of Ex6 and Ex7")).to_be_checked()
    expect(page.locator(".rules h3").first).to_contain_text("did at least one of Ex6 and Ex7")

    page.get_by_text("Save", exact=True).press("Enter")
    page.get_by_role("button", name="Save this analysis").press("Enter")
    expect(page.get_by_text("The analysis is saved.")).to_be_visible()
    page.goto("/")
    expect(page.locator(".pinned")).to_contain_text("did at least one of Ex6 and Ex7")


def test_filters_and_the_question_builder(site, visit):
    page = visit(site.account("teacher", None))
    page.goto(f"/courses/{site.java.id}/usage/")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Only students who").select_option(label="attempted Ex1")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Core group").click()
    expect(page.locator(".population")).to_have_text("46 students who attempted Ex1")

    page.get_by_role("link", name="Ask a question").click()
    page.get_by_label("Java (simulated)", exact=True).check()
    page.get_by_label("Among students who").select_option(label="attempted Ex7")
    expect(page.locator("#answer")).to_contain_text("16 of the 65 students attempted Ex7.")
    page.get_by_label("Also give the mean of").select_option("Exam")
    expect(page.locator("#answer")).to_contain_text("the mean mark in Exam is 69.2")
    page.reload()
    expect(page.locator("#answer")).to_contain_text("the mean mark in Exam is 69.2")


@pytest.mark.parametrize(
    ("who", "way", "label", "line"),
    [
        ("designer", ["Java (simulated)"], "Use of each activity", "Ex1,quiz,46,71%"),
        ("provider", [], "Courses", "Java (simulated),65,2010"),
        ("student", [], "Your activities", "Ex7,quiz,"),
        ("administrator", ["SQL console", "Students per course"], "", "Java (simulated),65"),
    ],
)
def test_each_other_role_reaches_its_download_on_a_phone(visit, who, way, label, line):
    page = visit(who, **PHONE)
    page.goto("/")
    for link in way:
        check_access(page)
        page.get_by_role("link", name=link, exact=True).first.click()
    assert line in downloaded(page, f"Download {label}: CSV")
    check_access(page)


@pytest.mark.parametrize(
    ("who", "addresses"),
    [
        ("teacher", [f"/courses/{{java}}/{topic}/?first=Ex1&given=Ex1=low" for topic in ANALYSES]),
        ("teacher", ["/courses/{java}/settings/", "/question/", "/upload/", "/help/", "/account/"]),
        ("administrator", ["/manage/courses/", "/manage/accounts/", "/manage/accounts/1/"]),
        ("student", ["/courses/{java}/me/advice/?given=Ex1=low", "/saved/", "/manage/"]),
        ("stranger", ["/sign-in/", "/nowhere"]),
    ],
)
def test_pages_meet_wcag_and_fit_a_phone(site, visit, who, addresses):
    page = visit(who, **PHONE)
    for address in addresses:
        page.goto(address.format(java=site.java.id))
        for chart in page.locator("div.chart").all():
            expect(chart.locator("svg:visible")).to_have_count(1)
        check_access(page)


def test_filters_show_when_they_apply_and_removing_them_keeps_the_other_choices(site, visit):
    page = visit(site.account("teacher", site.java))
    page.goto(f"/courses/{site.java.id}/rules/")
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Only students who").select_option(label="attempted Ex1")
    page.get_by_label("If students attempted Ex3").check()
    expect(page.get_by_text("Filters are on")).to_be_visible()
    expect(page.locator("#filters").get_by_label("attempted Ex1", exact=True)).to_be_checked()
    page.get_by_label("Least confidence").press("Home")
    page.wait_for_url(re.compile(r"min_confidence=0&"))
    page.get_by_role("link", name="Remove all filters").click()
    expect(page.locator(".population")).to_have_text("65 students")
    expect(page.get_by_label("If students attempted Ex3")).to_be_checked()
    expect(page.get_by_label("Least confidence")).to_have_value("0")


@pytest.mark.parametrize("topic", ["drop-off", "core-group"])
def test_a_phone_has_the_means_in_view(site, visit, topic):
    page = visit("teacher", **PHONE)
    page.goto(f"/courses/{site.java.id}/{topic}/")
    page.evaluate(UNFOLD)
    means = page.get_by_role("columnheader", name=re.compile("mean mark|Their result")).all()
    assert means
    for box in (heading.bounding_box() for heading in means):
        assert box["x"] + box["width"] <= PHONE["viewport"]["width"]
