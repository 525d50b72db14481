"""The pack in a running ComfyUI."""

import asyncio
import io
import json
import os
import shutil
import time
from pathlib import Path

import aiohttp
import pytest
import torch
from drawings import array, delta_e, shapes
from PIL import Image
from psd_tools import PSDImage
from safetensors.torch import save_file

from sketchbridge import api
from sketchbridge.tools import help_pages
from sketchbridge.tools.layout import workflow_of
from sketchbridge.tools.server import ROOT, WorkflowError, inputs_of, widgets_of
from sketchbridge.tools.templates import CANVAS, TEMPLATES

LINES = CANVAS, {"picture": "(example lines)"}


def ours(server):
    return {name: info for name, info in server.nodes.items() if info["category"] == "Sketchbridge"}


def graph(server, *nodes):
    """A prompt of (type, inputs) with defaults filled in. Nodes are numbered from 0, and the last is previewed."""
    prompt = {}
    for kind, given in [*nodes, ("PreviewImage", {"images": [str(len(nodes) - 1), 0]})]:
        required = server.nodes[kind]["input"]["required"]
        defaults = {
            name: options["default"]
            for name, (_, options) in inputs_of(server.nodes[kind]).items()
            if name in required and "default" in options
        }
        prompt[str(len(prompt))] = {"class_type": kind, "inputs": defaults | given}
    return prompt


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_is_served_as_it_is_defined(name, server):
    route = f"/api/workflow_templates/{ROOT.resolve().name}/{name}"
    assert server.call(f"{route}.json") == workflow_of(TEMPLATES[name], server.nodes), "Run tools.publish"
    assert Image.open(io.BytesIO(server.fetch(f"{route}.jpg"))).format == "JPEG"


@pytest.mark.parametrize("name", [name for name in TEMPLATES if name.startswith("sd")])
def test_a_template_for_a_checkpoint_offers_it_and_runs_on_another_picture(name, server, saved):
    for node in saved(name)["nodes"]:
        if node["type"] in ("CheckpointLoaderSimple", "ControlNetLoader", "LoraLoaderModelOnly"):
            (model,) = node["properties"]["models"]
            assert (server.base / "models" / model["directory"] / model["name"]).is_file()
            assert model["url"].endswith(f"/{node['widgets_values'][0]}")
    Image.fromarray(shapes(300)[:200]).save(server.base / "input" / "mine.png")
    prompt, aspect = server.prompt_of(saved(name)), 1.0
    for node in prompt.values():
        node["inputs"] |= {name: value for name, value in (("steps", 2), ("cfg", 1.0)) if name in node["inputs"]}
    if loader := next((node for node in prompt.values() if node["class_type"] == CANVAS), None):
        loader["inputs"]["picture"], aspect = "mine.png", 1.5
    outputs = server.run(prompt)
    assert {key for key, node in prompt.items() if node["class_type"] in ("SaveImage", "PreviewImage")} == set(outputs)
    for (file,) in outputs.values():
        picture = api.load_image(file)
        assert picture.shape[2] / picture.shape[1] == pytest.approx(aspect, 0.02) and picture.std() > 0.01


def test_the_paper_s_nodes_and_training_are_in_templates(saved):
    used = {node["type"] for name in TEMPLATES for node in saved(name)["nodes"]}
    assert used >= {"BridgeSampler", "ConditionTruncation", "RealismControl", "SketchbridgeTrain"}


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_picture_of_a_template_has_its_own_name(name, saved):
    names = [node["widgets_values"][0] for node in saved(name)["nodes"] if node["type"] == "SaveImage"]
    assert len(set(names)) == len(names)


def test_one_study_is_picked_as_its_note_says(server, saved):
    workflow = saved("six_colour_studies")
    assert "Set studies to 1, and first_item" in workflow["nodes"][-1]["widgets_values"][0]
    Image.fromarray(shapes(128, 2)).save(server.base / "input" / "small.png")
    prompt = server.prompt_of(workflow)
    prompt["1"]["inputs"]["picture"] = "small.png"
    six = server.run(prompt)
    for inputs in (node["inputs"] for node in prompt.values()):
        inputs |= {name: value for name, value in (("studies", 1), ("first_item", 4)) if name in inputs}
    for node, (file,) in server.run(prompt).items():
        assert [torch.equal(api.load_image(file), api.load_image(one)) for one in six[node]] == [0, 0, 0, 0, 1, 0]


def test_the_training_template_says_what_it_needs_and_then_runs(server, saved, photos):
    prompt = server.prompt_of(saved("train_your_own"))
    with pytest.raises(WorkflowError, match="no folder 'my_pictures'"):
        server.run(prompt)
    shutil.copytree(photos / "cats", server.base / "input" / "my_pictures")
    prompt["1"]["inputs"] |= {"minutes": 0.01, "stages": "palette"}
    assert len(server.run(prompt)) == 5
    shutil.rmtree(server.base / "models" / "sketchbridge" / "my_weights")


def test_layered_files_are_numbered_inside_the_output_folder(server, tmp_path):
    def save(prefix, **inputs):
        flats = "EmptyImage", {"batch_size": 2, "color": 0xE63946}
        layers = {"sketch": ["0", 0], "palette": ["1", 0], "filename_prefix": prefix, **inputs}
        prompt = graph(server, LINES, flats, ("SketchbridgeSaveLayers", layers))
        return server.run({key: prompt[key] for key in "012"})["2"]

    output = server.base / "output"
    first = save("pages/é %width%")
    assert first == [output / "pages" / f"é 512_0000{number}_.psd" for number in (1, 2)]
    assert PSDImage.open(first[0]).size == (512, 512)
    assert save("pages/é 512", format="ora")[0].name == "é 512_00003_.ora"
    (output / "link").symlink_to(tmp_path)
    for prefix in "../a", str(tmp_path / "a"), "link/a", "link/deeper/a", "pages/../../a":
        with pytest.raises(WorkflowError, match="not inside ComfyUI's output folder"):
            save(prefix)
    assert not list(tmp_path.iterdir()) and not list(server.base.glob("a_*"))


def test_the_drawing_template_has_ten_nodes_at_most(saved):
    assert len(saved("sd15_drawing_to_picture")["nodes"]) <= 10


def test_saved_workflows_keep_their_meaning(server):
    """Add to the end of the lists in interface.json. Any other change there strands users' workflows."""
    pinned = json.loads(Path(__file__).with_name("interface.json").read_text())
    files = {"SketchbridgeWeights", "SketchbridgeTunedBridge", "SketchbridgeDiSS"}
    found = {
        name: {
            "widgets": widgets_of(info),
            "sockets": [f"{one}: {kind}" for one, (kind, _) in inputs_of(info).items() if one not in widgets_of(info)],
            "outputs": info["output"],
            "options": {
                one: options["options"][: one != "bridge" and one != "checkpoint" if name in files else None]
                for one, (kind, options) in inputs_of(info).items()
                if kind == "COMBO" and one != "picture"
            },
        }
        for name, info in ours(server).items()
    }
    assert found == pinned, json.dumps(found)


def test_every_node_has_help_and_tooltips(server):
    for name, info in ours(server).items():
        page = (ROOT / "web" / "docs" / f"{name}.md").read_text("utf-8")
        assert page.endswith(help_pages.reference(info)), "Run python -m sketchbridge.tools.publish"
        assert f"]({name}.jpg)" in page and (ROOT / "web" / "docs" / f"{name}.jpg").is_file()
        assert all(options.get("tooltip") for _, options in inputs_of(info).values())


def test_a_saved_png_restores_its_workflow_and_picture(server, saved):
    def run(workflow):
        server.forget()
        files = server.run(server.prompt_of(workflow), workflow).values()
        return next(file for (file,) in files if "output" in file.parts)

    first = run(saved("cascade"))
    with Image.open(first) as file:
        restored = json.loads(file.info["workflow"])
    second = run(restored)
    assert (
        restored == saved("cascade") and first != second and torch.equal(api.load_image(first), api.load_image(second))
    )


def test_the_nodes_outside_the_templates(server):
    def run(*nodes):
        return api.load_image(server.run(graph(server, *nodes))[str(len(nodes))][0])

    shutil.copy(ROOT / "tests/release_0_1_0/input/sketchbridge_drawing.png", server.base / "input" / "dabbed.png")
    drawing = "LoadImage", {"image": "dabbed.png"}
    picture = run(
        drawing,
        ("SketchbridgeSplit", {"drawing": ["0", 0], "drawing_mask": ["0", 1]}),
        ("Sketch2Palette", {"sketch": ["1", 0], "hints": ["1", 1], "hints_mask": ["1", 2]}),
        ("ConditionTruncation", {"image": ["2", 0], "level": 0.01}),
        ("BridgeSampler", {"steps": 2, "eta": 1.0}),
        ("SketchbridgeWeights", {"subject": "roses"}),
        ("Palette2RGB", {"palette": ["3", 0], "sampler": ["4", 0], "sigmas": ["4", 1], "backbone": ["5", 0]}),
        ("SketchbridgeOverlay", {"image": ["6", 0], "sketch": ["1", 0]}),
    )
    assert delta_e(array(picture)[185:215, 240:270].mean((0, 1)), (246, 190, 40)) < 15


def test_the_examples_load_from_the_pack_and_not_from_the_input_folder(server):
    assert options_of(server, CANVAS)["picture"][:3] == ["(blank page)", "(example lines)", "(example photo)"]
    for example in (ROOT / "example_pictures").iterdir():
        (shown,) = server.run(graph(server, (CANVAS, {"picture": f"(example {example.stem})"})))["1"]
        assert torch.equal(api.load_image(shown), api.load_image(example))
        assert example.read_bytes() not in [file.read_bytes() for file in (server.base / "input").glob("*.png")]


def test_the_canvas_opens_only_pictures_in_the_input_folder(server, tmp_path):
    inputs, outside = server.base / "input", tmp_path / "private.png"
    Image.fromarray(shapes(64)).save(outside)
    (inputs / "linked.png").symlink_to(outside)
    (inputs / "text.png").write_text("text")
    for name, words in (
        *((name, "not inside ComfyUI's") for name in (str(outside), os.path.relpath(outside, inputs), "linked.png")),
        ("missing.png", "has no picture 'missing.png'"),
        ("text.png", "text.png cannot be read"),
    ):
        with pytest.raises(WorkflowError, match=words):
            server.run(graph(server, (CANVAS, {"picture": name})))
        asked = {"picture": name, "width": 1, "height": 1, "strokes": ""}
        assert words in server.call("/sketchbridge/page", asked)["error"]


def test_the_canvas_follows_a_file_that_is_overwritten(server):
    for side in 64, 96:
        Image.fromarray(shapes(side)).save(server.base / "input" / "again.png")
        (shown,) = server.run(graph(server, (CANVAS, {"picture": "again.png"})))["1"]
        assert Image.open(shown).size == (side, side)


def options_of(server, node):
    inputs = inputs_of(server.call(f"/object_info/{node}")[node])
    return {name: options["options"] for name, (kind, options) in inputs.items() if kind == "COMBO"}


def test_each_list_offers_its_own_files_and_names_the_fault_of_others(server):
    (folder := server.base / "models" / "sketchbridge" / "mixed").mkdir()
    shutil.copy(ROOT / "weights" / "palette.safetensors", folder / "mine.safetensors")
    save_file({}, folder / "bare.safetensors", {"sketchbridge": '{"kind": "stage", "format": 1}'})
    save_file({"w": torch.ones(1)}, folder / "other.safetensors")
    offered = {
        name: [Path(one).stem for one in options if one.startswith("mixed/")]
        for node in ("SketchbridgeWeights", "SketchbridgeTunedBridge", "SketchbridgeDiSS")
        for name, options in options_of(server, node).items()
    }
    assert {name: files for name, files in offered.items() if files} == {
        "palette": ["mine"],
        "checkpoint": ["bare", "other"],
    }
    for loader, words in (
        (("SketchbridgeWeights", {"sketch": "mixed/mine.safetensors"}), "for the palette stage"),
        (("SketchbridgeWeights", {"image": "mixed/bare.safetensors"}), "bare.safetensors is damaged"),
        (("SketchbridgeDiSS", {"checkpoint": "mixed/other.safetensors"}), "A DiSS checkpoint"),
    ):
        with pytest.raises(WorkflowError, match=words):
            server.run(graph(server, loader, ("SketchGen", {"backbone": ["0", 0]})))
    shutil.rmtree(folder)


def test_progress_previews_and_cancel(server):
    async def watch():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{server.url}/ws") as socket:
            job, seen = server.queue(graph(server, ("SketchGen", {"steps": 1000, "batch_size": 256}))), set()
            while not seen >= {"progress", "preview"}:
                message = await socket.receive(60)
                seen.add("preview" if message.type == aiohttp.WSMsgType.BINARY else message.json()["type"])
            return job

    job = asyncio.run(watch())
    server.call("/interrupt", {})
    with pytest.raises(WorkflowError, match="SketchGen: interrupted"):
        server.wait(job)


def training(server, **inputs):
    prompt = graph(
        server,
        ("SketchbridgeTrain", {"stages": "palette", **inputs}),
        ("Sketch2Palette", {"backbone": ["0", 0], "sketch": ["5", 0]}),
    )
    previews = {str(slot + 2): {"class_type": "PreviewImage", "inputs": {"images": ["0", slot]}} for slot in (1, 2)}
    return prompt | previews | {"5": graph(server, LINES)["0"]}


def test_the_training_node_cancels_resumes_and_never_overwrites(server, photos):
    shutil.copytree(photos, server.base / "input" / "pets")
    out = server.base / "models" / "sketchbridge" / "pets"
    job = server.queue(training(server, folder="pets", name="pets", minutes=60))
    while not out.exists():
        time.sleep(0.1)
    time.sleep(1)
    server.call("/interrupt", {})
    with pytest.raises(WorkflowError, match="interrupted"):
        server.wait(job)
    assert [path.name for path in out.iterdir()] == ["palette.checkpoint"]
    minutes = (torch.load(out / "palette.checkpoint")["progress"]["seconds"] + 1) / 60
    prompt, result = training(server, folder="pets", name="pets", minutes=minutes), out / "palette.safetensors"

    def pictures():
        return {node: api.load_image(file) for node, (file,) in server.run(prompt).items()}

    first, trained = pictures(), result.read_bytes()
    loader = options_of(server, "SketchbridgeWeights")
    assert (
        set(first) == {"2", "3", "4"}
        and "pets/palette.safetensors" in loader["palette"]
        and "cats" in loader["subject"]
    )

    result.unlink()
    with pytest.raises(WorkflowError, match="delete it to start afresh"):
        pictures()
    result.write_bytes(trained)
    server.forget()
    assert all(torch.equal(picture, first[node]) for node, picture in pictures().items())

    shutil.copytree(photos / "cats", server.base / "input" / "cats")
    for change, words in (
        ({"minutes": 60}, "less time"),
        ({"training_seed": 1}, "seed"),
        ({"folder": "cats"}, "pictures"),
    ):
        with pytest.raises(WorkflowError, match=f"already holds.*{words}.*Choose another name"):
            server.run(training(server, **{"folder": "pets", "name": "pets", "minutes": minutes} | change))
    shutil.rmtree(server.base / "input" / "pets")
    (out / "palette.checkpoint").unlink()
    assert torch.equal(pictures()["2"], first["2"]) and result.read_bytes() == trained


def test_the_training_node_stays_in_comfyuis_folders(server, photos):
    inputs = server.base / "input"
    (inputs / "link").symlink_to(photos)
    (inputs / "linked files").mkdir()
    (inputs / "linked files" / "a.png").symlink_to(photos / "cats" / "0.png")
    for folder, name in (
        (str(photos), "a"),
        ("../output", "a"),
        ("", "a"),
        ("link", "a"),
        ("linked files", "a"),
        ("b", "../c"),
        ("b", str(photos)),
    ):
        with pytest.raises(WorkflowError, match="not inside ComfyUI's"):
            server.run(training(server, folder=folder, name=name))
