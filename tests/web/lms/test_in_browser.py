import pytest
from axe_playwright_python.sync_playwright import Axe

from coursemine.web.who.models import Permission


def assert_accessible(page):
    results = Axe().run(page, options={"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]})
    assert not results.violations_count, results.generate_report()


def block_third_party_cookies(page):
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    controls = {"enableThirdPartyCookieRestriction": True}
    controls |= {"disableThirdPartyCookieMetadata": True, "disableThirdPartyCookieHeuristics": True}
    session.send("Network.setCookieControls", controls)


def test_a_teacher_launches_and_asks_who_stopped_coming(campus, people, visit, request):
    course = campus.store()
    campus.enrol(people)
    campus.enrol([("900", "Tea", "Cher", "teacher@example.edu")], "Instructor")
    request.addfinalizer(Permission.objects.create().delete)
    page = visit()
    page.goto(campus.lms.link("900", "Instructor", course.lms_id), wait_until="commit")
    page.wait_for_url(f"**/courses/{course.id}/findings/")
    page.get_by_role("link", name="Names behind a count").click()
    page.get_by_label("Students who").select_option("all")
    page.get_by_role("button", name="Show the names").click()
    assert people[0][3] in page.locator("#names").inner_text()
    assert_accessible(page)


def test_in_a_frame_without_cookies_a_student_is_offered_a_new_window(with_java, people, visit):
    page, course = visit(), with_java.course
    block_third_party_cookies(page)
    page.goto(with_java.lms.link(people[0][0], "Learner", course.lms_id, framed=True))
    button = page.frame_locator("iframe").get_by_role("button", name="Open in a new window")
    button.wait_for()
    assert not page.context.cookies()
    with page.context.expect_page() as opened:
        button.click()
    opened.value.wait_for_url(f"**/courses/{course.id}/me/")
    assert "classmates" in opened.value.locator("main").inner_text()


def test_a_launch_that_stays_in_the_frame_is_refused(site, with_java, visit):
    """As from a browser that does not say that it is in a frame, and then drops the cookie."""
    page = visit()
    block_third_party_cookies(page)
    sent = with_java.lms.initiation("900", "Instructor", with_java.course.lms_id)
    onward = site.client().post("/lti/login/", sent)["Location"]
    with_java.lms.answers["/framing"] = f'<iframe src="{onward}"></iframe>'
    page.goto(f"{with_java.lms.address}/framing")
    page.frame_locator("iframe").get_by_text("again in a new window").wait_for()
    assert not page.context.cookies()


@pytest.mark.parametrize("name", ["platforms", "sign-in", "names"])
def test_the_administrators_pages_are_accessible(with_java, visit, name):
    page = visit("administrator")
    page.goto(f"/manage/{name}/")
    assert_accessible(page)
