"""The pack in the real front end. SKETCHBRIDGE_SCREENSHOTS=DIR saves a picture of each template."""

import itertools
import json
import os
from functools import partial

import numpy as np
import pytest
from drawings import delta_e, shapes
from PIL import Image, ImageColor, ImageDraw
from playwright.sync_api import expect

from sketchbridge.tools.browser import front_end, open_template, press_run, template_card
from sketchbridge.tools.canvas import HOUSE, HOUSE_COLOURS, Canvas
from sketchbridge.tools.templates import CANVAS, TEMPLATES

SCREENSHOTS = os.environ.get("SKETCHBRIDGE_SCREENSHOTS")
STAGES = "SketchGen", "Sketch2Palette", "Palette2RGB"
# The server's tests run those that need a checkpoint or a folder of pictures.
READY = [name for name in TEMPLATES if not name.startswith(("sd", "train"))]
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
    shown = (
        f"node => !/(Save|Preview)Image/.test(node.type) || node.collapsed || node.imgs?.[0]?.naturalWidth == {width}"
    )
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

    if name in READY and any(node["class_type"] == CANVAS for node in prompt.values()):
        Image.fromarray(np.pad(shapes(300), ((0, 0), (75, 75), (0, 0)), "edge")).save(mine := tmp_path / "mine.png")
        canvas = Canvas(page, server)
        canvas.set_live(False)
        canvas.upload(mine)
        assert "(example" not in str(posted(page))
        assert all(picture.shape == (300, 450, 3) and picture.std() > 2 for picture in run(page, server, 450))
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
    # On a busy machine the front end takes a double click for two single ones.
    page.evaluate("app.extensionManager.command.execute('Workspace.SearchBox.Toggle')")
    page.get_by_placeholder("Add a node").fill(word)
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


def opened(page, server, name):
    open_template(page, template_card(page, name))
    return Canvas(page, server)


def is_near(picture, point, colour):
    """In hue and chroma at least, whatever the shading does."""
    return delta_e(picture[point[1], point[0]], ImageColor.getrgb(colour)) < 25


def changed(before, after):
    return (before != after).any(-1)


@pytest.fixture(params=[False, True], ids=["classic", "nodes 2.0"])
def either_renderer(request, page):
    switch = "on => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', on)"
    page.evaluate(switch, request.param)
    yield
    assert bool(page.locator("[data-node-id] .sketchbridge-canvas").count()) == request.param
    page.evaluate(switch, False)


def test_a_house_is_drawn_dabbed_and_shaded_and_undo_is_exact(page, server, either_renderer):
    canvas, saved_before = opened(page, server, "draw_on_a_blank_page"), set(server.base.glob("output/*"))
    canvas.size()
    canvas.press("clear")
    with canvas.updating():
        for line in HOUSE:
            canvas.stroke(*line, steps=1)
        *colours, last = HOUSE_COLOURS.items()
        for point, colour in colours:
            canvas.dab(point, colour)
    before = canvas.result()
    with canvas.updating():
        canvas.dab(*last)
    house = canvas.result()
    screenshot(page, "house")
    assert all(is_near(house, (x + 15, y + 12), colour) for (x, y), colour in HOUSE_COLOURS.items())
    assert house[400, 110].max() < 40 and house[80, 432].min() > 245, "A wall is inked, and the sun is gone."
    assert house[190:255, 200:280].std((0, 1)).max() > 2, "The roof is shaded."
    with canvas.updating():
        page.keyboard.press("Control+z")
    assert np.array_equal(canvas.result(), before)
    with canvas.updating():
        canvas.press("redo")
    assert np.array_equal(canvas.result(), house)
    assert set(server.base.glob("output/*")) == saved_before, "Only Run saves."


def test_a_workflow_its_png_and_the_api_give_the_same_picture(page, server, tmp_path):
    canvas = opened(page, server, "drawing_to_picture")
    with canvas.updating():
        canvas.dab((256, 200), "#3050c0")
    picture = canvas.result()
    assert is_near(picture, (256, 225), "#3050c0"), "A click on a dab recolours it."
    (png,) = (file for (file,) in server.wait(press_run(page)).values() if "output" in file.parts)
    (workflow := tmp_path / "saved.json").write_text(page.evaluate("JSON.stringify(app.graph.serialize())"))
    for file in workflow, png:
        page.evaluate("app.graph.clear()")
        page.set_input_files("#comfy-file-input", file)
        page.wait_for_function(canvas.node)
        server.forget()
        with canvas.updating():
            press_run(page)
        assert np.array_equal(canvas.result(), picture)
    server.forget()
    outputs = server.run(json.loads(Image.open(png).info["prompt"]))
    assert [np.array_equal(Image.open(file), picture) for (file,) in outputs.values()].count(True) == 2


def boxes(file, phone):
    """Two boxes on a wide page. A phone stores it on its side, and says so."""
    picture = Image.new("RGB", (600, 400), (226, 220, 205) if phone else "white")
    for box in (60, 80, 240, 300), (340, 80, 540, 300):
        ImageDraw.Draw(picture).rectangle(box, outline=(30, 30, 30), width=4)
    if not phone:
        return picture.save(file := file.with_suffix(".png")) or file
    (exif := Image.Exif())[0x0112] = 6
    picture.rotate(90, expand=True).save(file := file.with_suffix(".jpg"), exif=exif, quality=92)
    return file


@pytest.mark.parametrize("phone", [False, True], ids=["a drawing", "a rotated phone photo"])
def test_an_edit_of_an_uploaded_drawing_changes_only_its_places(phone, page, server, tmp_path):
    first, second = opened(page, server, "change_one_thing"), Canvas(page, server, 1)
    with second.updating():
        first.upload(boxes(tmp_path / "boxes", phone))
    assert first.size() == second.size() == (600, 400)
    assert "set aside (14)" in first.part("[role=status]").inner_text()
    for point, colour in ((150, 190), "#e63946"), ((440, 190), "#f6be28"):
        with second.updating():
            first.dab(point, colour)
    dabbed = second.result()
    assert is_near(dabbed, (150, 150), "#e63946") and is_near(dabbed, (440, 150), "#f6be28")
    second.press("pen")
    with second.updating():
        second.stroke((80, 365), (200, 365))
    lined = second.result()
    assert lined[365, 140].max() < 70
    assert not changed(dabbed, lined)[:320].any() and not changed(dabbed, lined)[:, 260:].any()
    with second.updating():
        second.dab((440, 190), "#3050c0")
    recoloured = second.result()
    screenshot(page, f"edit_{phone}")
    assert is_near(recoloured, (440, 150), "#3050c0")
    assert not changed(lined, recoloured)[:, :300].any() and not changed(lined, recoloured)[345:].any()


def test_paint_on_a_rotated_photo_lands_under_the_brush(page, server, tmp_path):
    canvas = opened(page, server, "paint_over_a_photo")
    with canvas.updating():
        canvas.upload(boxes(tmp_path / "photo", phone=True))
    before = canvas.result()
    canvas.choose("#3050c0")
    with canvas.updating():
        canvas.stroke((420, 140), (480, 140))
    rows, columns = np.nonzero(changed(before, canvas.result()))
    assert canvas.result()[140, 450].argmax() == 2
    assert abs(rows - 140).max() < 70 and abs(columns - 450).max() < 100


def test_a_burst_of_strokes_leaves_one_run_waiting(page, server, saved):
    canvas, prompt = opened(page, server, "draw_on_a_blank_page"), server.prompt_of(saved("cascade"))
    next(node for node in prompt.values() if node["class_type"] == "SketchGen")["inputs"] |= {
        "steps": 1000,
        "batch_size": 256,
    }
    canvas.size()
    runs = len(server.call("/history"))
    server.queue(prompt)
    with canvas.updating():
        for line in HOUSE:
            canvas.stroke(*line, steps=1)
        assert len(server.call("/queue")["queue_pending"]) <= 1
        server.call("/interrupt", {})
    while server.call("/prompt")["exec_info"]["queue_remaining"]:
        page.wait_for_timeout(50)
    assert len(server.call("/history")) == runs + 2


def test_a_stylus_the_eyedropper_and_zoom(page, server):
    canvas, devices = opened(page, server, "draw_on_a_blank_page"), page.context.new_cdp_session(page)
    canvas.set_live(False)
    path = canvas.on_screen([(100, 300), (200, 300), (300, 300), (300, 300)])
    for kind, (x, y), force in zip(("Pressed", "Moved", "Moved", "Released"), path, (0.1, 0.5, 1, 0), strict=True):
        event = {"type": f"mouse{kind}", "x": x, "y": y, "force": force, "button": "left", "buttons": int(force > 0)}
        devices.send("Input.dispatchMouseEvent", event | {"pointerType": "pen"})
    points = np.array(canvas.strokes()[-1]["points"])
    assert (
        points[:, 2].tolist() == [0.6, 1, 1.5] and abs(points[:, :2] - [[100, 300], [200, 300], [300, 300]]).max() < 2
    )
    canvas.press("pick")
    canvas.stroke((432, 80))
    canvas.press("in")
    canvas.stroke((406, 256))
    dab = canvas.strokes()[-1]
    assert (dab["tool"], dab["colour"]) == ("dab", "#f6be28") and dab["points"][0] == pytest.approx([356, 256], abs=2)


def test_strokes_are_set_aside_and_malformed_ones_are_kept_until_cleared(page, server, tmp_path):
    canvas = opened(page, server, "six_colour_studies")
    canvas.dab((256, 200), "#3050c0")
    strokes = canvas.strokes()
    Image.fromarray(shapes(512)).save(other := tmp_path / "other.png")
    canvas.upload(other)
    assert "set aside (1)" in canvas.part("[role=status]").inner_text()
    canvas.press("adopt")
    says = f"words => {canvas.element}.querySelector('[role=status]').textContent.match(words)"
    page.wait_for_function(says, arg="^$")
    assert canvas.strokes() == strokes
    page.evaluate(f"{canvas.widget('strokes')}.value = '<b>no JSON'")
    page.wait_for_function(says, arg="not JSON")
    assert posted(page)["1"]["inputs"]["strokes"] == "<b>no JSON"
    canvas.press("clear")
    assert canvas.size() == (512, 512) and canvas.strokes() == []
