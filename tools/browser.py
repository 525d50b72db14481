"""ComfyUI's real front end, in Chromium."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Locator, Page, sync_playwright

from .server import ROOT, Server


@contextmanager
def front_end(server: Server) -> Iterator[tuple[Page, list[str]]]:
    """The page, and the list to which its errors are added."""
    server.call("/settings", {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False})
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[loopback_only])
        page, errors = browser.new_page(viewport={"width": 1920, "height": 1080}), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(server.url)
        page.wait_for_function("window.app?.graph && window.app.vueAppReady", timeout=120_000)
        page.get_by_test_id("queue-button").wait_for()
        yield page, errors


def template_card(page: Page, name: str) -> Locator:
    """Open the Templates menu, and find a template in it."""
    page.evaluate("app.graph.clear()")
    page.click(".templates-tab-button")
    page.get_by_role("dialog").get_by_text(ROOT.name, exact=True).first.click()
    card = page.get_by_test_id(f"template-workflow-{name}")
    card.scroll_into_view_if_needed()
    return card


def open_template(page: Page, card: Locator) -> None:
    card.click()
    page.wait_for_function("app.graph.groups.length > 0")
    card.wait_for(state="detached")


def press_run(page: Page) -> str:
    """The job's id."""
    with page.expect_response(lambda reply: reply.url.endswith("/prompt") and reply.request.method == "POST") as posted:
        page.get_by_test_id("queue-button").click()
    return posted.value.json()["prompt_id"]
