"""The templates in the real front end. SKETCHBRIDGE_SCREENSHOTS=DIR takes all of them, and saves a picture of each."""

import itertools
import os

import pytest

from sketchbridge.tools.browser import front_end, open_workflow, press_run
from sketchbridge.tools.server import ROOT
from sketchbridge.tools.templates import TEMPLATES

SCREENSHOTS = os.environ.get("SKETCHBRIDGE_SCREENSHOTS")


@pytest.fixture(scope="module")
def browser(server):
    with front_end(server) as opened:
        yield opened


@pytest.mark.parametrize("name", TEMPLATES if SCREENSHOTS else ["cascade", "draw_in_painter", "change_one_thing"])
def test_a_template_opens_and_runs(name, browser, server, saved):
    page, errors = browser
    open_workflow(page, ROOT / "workflows" / f"{name}.json")
    posted = page.evaluate("async () => (await app.graphToPrompt()).output")
    for key, node in server.prompt_of(saved(name)).items():
        assert posted[key]["class_type"] == node["class_type"]
        assert {one: posted[key]["inputs"][one] for one in node["inputs"]} == node["inputs"]
    assert server.wait(press_run(page))
    page.wait_for_function("app.graph.nodes.every(node => !/(Save|Preview)Image/.test(node.type) || node.imgs?.length)")
    page.wait_for_timeout(500)
    if SCREENSHOTS:
        page.screenshot(path=f"{SCREENSHOTS}/{name}.png")
    boxes = page.evaluate("app.graph.nodes.map(node => [node.title, ...node.getBounding()])")
    for (first, x, y, width, height), (second, left, top, wide, high) in itertools.combinations(boxes, 2):
        assert x + width <= left or left + wide <= x or y + height <= top or top + high <= y, (first, second)
    assert not errors
