"""What ends an account's access, and what a refusal says."""

import pytest

from coursemine.errors import SettingError
from coursemine.web import accounts
from coursemine.web.models import Role
from tests.web.site import text_of

PASSWORD = "a long way to the sea"
NEW = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def with_token(site, account):
    return site.client(headers={"Authorization": f"Bearer {accounts.create_token(account, 't')}"})


def refusal(program):
    return program.get("/api/v1/courses").json().get("error", "")


def test_unlocking_revives_no_session_token_or_link(site):
    account, admin = site.account(), site.client("administrator")
    account.set_password(PASSWORD)
    account.save()
    browser, program = site.client(account), with_token(site, account)
    link, login = accounts.invitation(account), {"username": account.username, "password": PASSWORD}
    admin.post(f"/manage/accounts/{account.pk}/", {})
    assert "locked" in refusal(program)
    assert "locked" in text_of(site.client().post("/sign-in/", login))
    assert "locked" not in text_of(site.client().post("/sign-in/", login | {"password": "guess"}))

    admin.post(f"/manage/accounts/{account.pk}/", {"active": "on"})
    assert browser.get("/account/").status_code == 302
    assert "revoked" in refusal(program)
    assert site.client().get(link).status_code == 403
    assert site.client().post("/sign-in/", login).status_code == 302


def test_only_the_newest_link_works_and_using_it_ends_the_rest(site):
    account = site.account()
    browser, program = site.client(account), with_token(site, account)
    older, newer = accounts.invitation(account), accounts.invitation(account)
    assert site.client().post(older, NEW).status_code == 403
    assert not refusal(program)
    assert site.client().post(newer, NEW).status_code == 302
    assert browser.get("/account/").status_code == 302
    assert "revoked" in refusal(program)


def test_an_unknown_token_is_not_called_revoked(site):
    assert "not known" in refusal(site.client(headers={"Authorization": "Bearer cm_typo"}))


@pytest.mark.parametrize(("name", "typed"), [("omar", "Omar"), ("Özlem", "öZLEM")])
def test_capitals_make_no_second_account(site, name, typed):
    account = accounts.create_account(name)
    site.client().post(accounts.invitation(account), NEW)
    with pytest.raises(SettingError, match="already"):
        accounts.create_account(typed)
    assert accounts.extended_account(typed, administrator=False, may_upload=False) == account
    signed_in = site.client().post("/sign-in/", {"username": typed, "password": PASSWORD})
    assert signed_in.status_code == 302


def test_a_mistyped_address_is_asked_about_and_the_form_stays(site):
    account, admin = site.account(), site.client("administrator")
    form = {"role": "student", "course": site.java.id, "identity": "nobody@example.edu"}
    asked = admin.post(f"/manage/accounts/{account.pk}/", form)
    assert "is known by “nobody@example.edu”" in text_of(asked)
    for kept in ('"student" selected', f'"{site.java.id}" selected', '"nobody@example.edu"'):
        assert f"value={kept}" in asked.text
    assert not Role.objects.filter(account=account)
    admin.post(f"/manage/accounts/{account.pk}/", form | {"yes": "on"})
    assert Role.objects.get(account=account).name == "student"


@pytest.mark.parametrize("administrator", [False, True])
def test_a_student_with_another_job_finds_their_progress(site, administrator):
    email = site.students["email"][1]
    account = site.account("student", site.java, email, administrator=administrator)
    if not administrator:
        accounts.give_role(account, "provider", None)
    assert f'href="/courses/{site.java.id}/me/"' in site.client(account).get("/").text
