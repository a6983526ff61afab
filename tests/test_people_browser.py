import pytest
from playwright.sync_api import expect

from .support import identity
from .support.browser import browsing, faults, press, sign_in
from .support.server import eventually

# Headless Chromium has no desktop to show one on, and calls every tab focused.
DESKTOP = """
window.shown = [];
window.Notification = class extends EventTarget {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title, options) { super(); shown.push([title, options.body]); }
};
document.hasFocus = () => false;
"""


@pytest.mark.any_storage
def test_someone_is_invited_joins_by_single_sign_on_and_is_notified(new_server, repo):
    with identity.provider() as provider:
        provider.person = {"sub": "7", "preferred_username": "second"}
        sso = {
            "ISSUER": provider.url,
            "CLIENT_ID": identity.CLIENT,
            "CLIENT_SECRET": identity.SECRET,
            "NAME": "Example",
        }
        server = new_server(**{f"CYCLEGATE_OIDC_{name}": value for name, value in sso.items()}).start()
        token = server.operator().add_project(repo.path)
        with browsing(server.url) as page:
            page.add_init_script(DESKTOP)
            sign_in(page)
            page.goto("/settings/people/")
            page.get_by_label("Email address").fill("second@example.org")
            page.get_by_label("Administrator").check()
            press(page, "Invite")
            link = page.locator(".copy pre").inner_text()
            assert faults(page) == []
            press(page, "Sign out operator")

            page.goto(link)
            press(page, "Continue with Example")
            expect(page.get_by_role("button", name="Sign out second")).to_be_visible()
            page.goto("/settings/account/factor/on/")
            assert faults(page) == []
            page.get_by_label("Authenticator code").fill(identity.code(page.locator("#key").inner_text()))
            press(page, "Turn on")

            page.goto("/settings/notifications/")
            press(page, "Turn on")
            expect(page.get_by_text("Notifications are on.")).to_be_visible()
            assert faults(page) == []
            server.cli("ask", "Which queue?", token=token, directory=repo.path)
            expect(page).to_have_title("(1) Notifications · Cyclegate")
            assert eventually(lambda: page.evaluate("shown")) == [
                ["You need to answer a question", "shop: Which queue?"]
            ]
    assert "Traceback" not in server.output.read_text()
