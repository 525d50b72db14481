"""ComfyUI's real front end, in Chromium."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from .server import Server

_FIT = """() => {
    const boxes = app.graph.groups.map(group => group._bounding), canvas = app.canvas;
    const [right, bottom] = [0, 1].map(axis => Math.max(...boxes.map(box => box[axis] + box[axis + 2])));
    canvas.ds.scale = Math.min(1, innerWidth / (right + 60), innerHeight / (bottom + 320));
    canvas.ds.offset = [20, 70];
    canvas.setDirty(true, true);
}"""


@contextmanager
def front_end(server: Server) -> Iterator[tuple[Page, list[str]]]:
    """The page, and the list to which its errors are added."""
    server.call(
        "/settings",
        {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False, "LiteGraph.Canvas.MinFontSizeForLOD": 0},
    )
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[loopback_only])
        page, errors = browser.new_page(viewport={"width": 1920, "height": 1200}), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(server.url)
        page.wait_for_function("window.app?.graph && window.app.vueAppReady", timeout=120_000)
        page.get_by_test_id("queue-button").wait_for()
        yield page, errors


def open_workflow(page: Page, file: Path) -> None:
    page.evaluate("app.graph.clear()")
    page.set_input_files("#comfy-file-input", file)
    page.wait_for_function("app.graph.groups.length > 0")
    page.wait_for_timeout(500)
    page.evaluate(_FIT)


def press_run(page: Page) -> str:
    """The job's id."""
    with page.expect_response(lambda reply: reply.url.endswith("/prompt") and reply.request.method == "POST") as posted:
        page.get_by_test_id("queue-button").click()
    return posted.value.json()["prompt_id"]
