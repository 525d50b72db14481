"""What users stored with release 0.1.0, which wrote the files in release_0_1_0, and its documented calls."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from drawings import BLUE, CIRCLE, array, dabbed, flat_shapes, image, shapes

from sketchbridge import api
from sketchbridge.networks import weights
from sketchbridge.networks.stage_table import STAGES
from sketchbridge.tools.server import inputs_of
from sketchbridge.training.run import Job, load_folders, train

STORED = Path(__file__).with_name("release_0_1_0")


@pytest.fixture
def copied_examples(server):
    """The pictures that it put in the input folder, where they stay after an update."""
    copies = [Path(shutil.copy(file, server.base / "input")) for file in (STORED / "input").iterdir()]
    yield
    for copy in copies:
        copy.unlink()


@pytest.mark.parametrize("file", sorted((STORED / "workflows").iterdir()), ids=lambda file: file.stem)
def test_its_workflows_run(file, server, copied_examples):
    workflow = json.loads(file.read_text("utf-8"))
    prompt = server.prompt_of(workflow | {"nodes": [node for node in workflow["nodes"] if node["type"] != "Note"]})
    for node in prompt.values():
        inputs = node["inputs"]
        if file.stem.startswith("sd15"):
            inputs |= {name: 1 for name in ("steps", "cfg") if name in inputs}
        # Every stored value must still reach a widget that takes it.
        for name, (kind, options) in inputs_of(server.nodes[node["class_type"]]).items():
            if kind == "COMBO" and name in inputs and name != "image":
                assert inputs[name] in options["options"]
    outputs = server.run(prompt)
    assert {key for key, node in prompt.items() if node["class_type"] == "SaveImage"} <= set(outputs)
    assert all(api.load_image(one).std() > 0.01 for files in outputs.values() for one in files)


def test_its_weights_draw():
    backbone = api.SmallNetworks.from_folder(STORED, "cats", "cpu")
    stored = weights.read_tensors(STORED / "palette.safetensors")
    loaded = backbone.model("palette").network.state_dict()
    assert all(torch.allclose(loaded[name].float(), stored[name].float(), rtol=0.01) for name in loaded)
    assert api.colour_flats(image(shapes(128)), backbone=backbone)[0].std() > 0


def test_its_tuned_bridge_changes_the_picture(core):
    stock, layers = core.backbone(""), (image(shapes(64, 1)), image(flat_shapes(64)))
    tuned = stock.with_bridge(STORED / "bridge.safetensors")
    assert len(tuned.bridges["image"].patcher.patches) == len(weights.read_tensors(STORED / "bridge.safetensors")) // 2
    assert not torch.equal(*(api.render(*layers, steps=1, backbone=one) for one in (stock, tuned)))


def test_its_checkpoint_resumes(tmp_path, monkeypatch):
    small = replace(STAGES["palette"].architecture, widths=(4, 4), attention=False)
    monkeypatch.setitem(STAGES, "palette", replace(STAGES["palette"], architecture=small))
    shutil.copy(STORED / "palette.checkpoint", tmp_path)
    job, seen = Job([STORED / "photos"], tmp_path, ["palette"], steps=5, batch=2, full_precision=True), []
    train(job, load_folders(job, print), torch.device("cpu"), lambda *state: seen.append(state[-1].step))
    before, after = (torch.load(folder / "palette.checkpoint") for folder in (STORED, tmp_path))
    assert seen == [4, 5]
    assert after["progress"]["losses"]["squared error"][:3] == before["progress"]["losses"]["squared error"]
    # The rate starts again from the stage's own, not from where the stored schedule had taken it.
    assert after["parts"][-1]["param_groups"][0]["initial_lr"] == 1.5e-3


def test_its_documented_calls_work(tmp_path):
    seen, daisy = [], api.SmallNetworks(subject="daisy")
    sketch = api.draw_sketch(128, 128, seed=1, sampling=api.Sampling(8, 1.0, False, "even", api.Schedule("linear", 2)))
    palette, lines = api.colour_flats(sketch, seed=1, swatches="#e63946 #f1c453 #2a6f4e")
    picture = api.render(sketch, palette, seed=1, realism=0.6, backbone=daisy, watch=lambda done, _: seen.append(done))
    api.save_image(picture, tmp_path / "flower.png")
    assert torch.equal(api.load_image(tmp_path / "flower.png"), picture) and seen[-1] == 1
    results = [
        api.edit_layers(picture, sketch, palette, 1, new_palette=palette.flip(-1)),
        api.paint_over(picture, image(dabbed(array(picture), (CIRCLE, BLUE), radius=0.1)), 1),
        api.extract(picture),
        api.split(image(dabbed(array(lines), (CIRCLE, BLUE), radius=0.1))),
        [api.overlay(picture, sketch), api.truncate_condition(palette, 0.1, 1)],
    ]
    assert list(map(len, results)) == [3, 2, 2, 3, 2]
    assert all(one.shape[:3] == (1, 128, 128) and one.mean() > 0 for result in results for one in result)
