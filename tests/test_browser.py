"""The pack in the real front end. SKETCHBRIDGE_SCREENSHOTS=DIR saves a picture of each template."""

import itertools
import os
from functools import partial

import numpy as np
import pytest
from drawings import shapes
from PIL import Image
from playwright.sync_api import expect

from sketchbridge.tools.browser import front_end, open_template, press_run, template_card, upload
from sketchbridge.tools.templates import NEED_MARKS, TEMPLATES

SCREENSHOTS = os.environ.get("SKETCHBRIDGE_SCREENSHOTS")
STAGES = "SketchGen", "Sketch2Palette", "Palette2RGB"
# The server's tests run those that need a checkpoint or a folder of pictures.
READY = [name for name in TEMPLATES if not name.startswith(("sd15", "train"))]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(server):
    with front_end(server) as opened:
        yield opened


@pytest.fixture
def page(browser):
    page, errors = browser
    errors.clear()
    yield page
    page.keyboard.press("Escape")
    page.locator("[role=dialog]").wait_for(state="detached")
    assert not errors


def screenshot(page, name):
    if SCREENSHOTS:
        page.wait_for_timeout(1000)
        page.screenshot(path=f"{SCREENSHOTS}/{name}.png")


def posted(page):
    return page.evaluate("async () => (await app.graphToPrompt()).output")


def run(page, server, width):
    """The pictures of a run, once every node shows its own."""
    outputs = server.wait(press_run(page))
    shown = f"node => !/(Save|Preview)Image/.test(node.type) || node.imgs?.[0]?.naturalWidth == {width}"
    page.wait_for_function(f"app.graph.nodes.every({shown})")
    return [np.array(Image.open(file)) for files in outputs.values() for file in files if file.suffix == ".png"]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_opens_from_the_menu_and_takes_another_drawing(name, page, server, saved, tmp_path):
    card = template_card(page, name)
    expect(card.locator("img").first).to_have_js_property("naturalWidth", 404)
    open_template(page, card)
    prompt, expected = posted(page), server.prompt_of(saved(name))
    assert prompt.keys() == expected.keys()
    for key, node in expected.items():
        assert prompt[key]["class_type"] == node["class_type"]
        assert {one: prompt[key]["inputs"][one] for one in node["inputs"]} == node["inputs"]
    assert not page.evaluate("app.canvas.low_quality"), "It opens too small for its text to be drawn."
    if name in READY:
        assert all(picture.std() > 2 for picture in run(page, server, 512))
    screenshot(page, name)
    boxes = page.evaluate("app.graph.nodes.map(node => [node.title, ...node.getBounding()])")
    for (first, x, y, width, height), (second, left, top, wide, high) in itertools.combinations(boxes, 2):
        assert x + width <= left or left + wide <= x or y + height <= top or top + high <= y, (first, second)

    loaders = [key for key, node in prompt.items() if node["class_type"] == "LoadImage"]
    if name in READY and name not in NEED_MARKS and loaders:
        Image.fromarray(np.pad(shapes(600), ((0, 0), (150, 150), (0, 0)), "edge")).save(mine := tmp_path / "mine.png")
        upload(page, loaders[0], mine)
        assert "sketchbridge_" not in str(posted(page))
        assert all(picture.shape == (600, 900, 3) and picture.std() > 2 for picture in run(page, server, 900))
        screenshot(page, f"{name}_replaced")


def test_a_layered_file_can_be_downloaded(page, server):
    open_template(page, template_card(page, "drawing_to_layers"))
    (file,) = (file for files in server.wait(press_run(page)).values() for file in files if file.suffix == ".psd")
    button = "app.graph.findNodesByType('SketchbridgeSaveLayers')[0].widgets.at(-1)"
    page.wait_for_function(f"{button}.label == 'Download {file.name}'")
    with page.expect_download() as download:
        page.evaluate(f"{button}.callback()")
    assert download.value.path().read_bytes() == file.read_bytes()
    assert len(page.evaluate("app.graph.findNodesByType('SketchbridgeSaveLayers')[0].serialize().widgets_values")) == 4


@pytest.mark.parametrize(
    ("word", "stages"),
    [
        ("colorize", STAGES[1:2]),
        ("flat", STAGES[1:2]),
        ("lineart", STAGES[:2]),
        ("render", STAGES[2:]),
        ("sketchbridge", STAGES),
    ],
)
def test_the_search_finds_the_stages(word, stages, page):
    page.evaluate("app.graph.clear()")
    page.mouse.dblclick(900, 800)
    page.locator("[role=dialog] input:focus").fill(word)
    for stage in stages:
        expect(page.get_by_test_id("result-item").filter(has_text=f"{stage})")).to_have_count(1)
    screenshot(page, f"search_{word}")


def test_a_new_node_keeps_its_seed_and_a_saved_one_its_setting(page, server):
    seeded = [name for name, info in server.nodes.items() if info["category"] == "Sketchbridge"]
    seeded = [name for name in seeded if "seed" in server.nodes[name]["input"]["required"]]
    control = "node.widgets.find(widget => widget.name == 'seed').linkedWidgets[0]"
    new = f"type => {{ const node = LiteGraph.createNode(type); return {control}.value }}"
    assert {page.evaluate(new, name) for name in seeded} == {"fixed"}
    assert page.evaluate(new, "KSampler") == "randomize"
    copied = f"""() => {{
        let node = LiteGraph.createNode('SketchGen');
        {control}.value = 'increment';
        node = node.clone();
        return {control}.value
    }}"""
    assert page.evaluate(copied) == "increment"


def test_help_fits_its_panel_on_a_laptop(page, request):
    request.addfinalizer(partial(page.set_viewport_size, page.viewport_size))
    page.set_viewport_size({"width": 1366, "height": 768})
    page.evaluate("""() => {
        app.graph.clear();
        app.canvas.selectNode(app.graph.add(LiteGraph.createNode('Sketch2Palette')));
        const stores = document.querySelector('#vue-app').__vue_app__.config.globalProperties.$pinia._s;
        stores.get('rightSidePanel').openPanel('info');
    }""")
    panel = page.locator(".node-help-content .markdown-content")
    expect(panel).to_contain_text("first_item")
    screenshot(page, "help")
    assert panel.evaluate(
        "help => [help, ...help.querySelectorAll('*')].every(e => e.scrollWidth <= e.clientWidth + 1)"
    )
