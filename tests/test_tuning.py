"""Bridge tuning, on a small SD-v1.5-shaped checkpoint through the real loader."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import array, image, made_up_photo
from safetensors.torch import load_file, save_file

from sketchbridge import api
from sketchbridge.backbones.base import conditioning_of
from sketchbridge.cli import main
from sketchbridge.formats.tensors import to_tensor
from sketchbridge.networks import weights
from sketchbridge.networks.adapter import Adapter, Tuning
from sketchbridge.samplers.noise import Noise
from sketchbridge.training.folder import Picture
from sketchbridge.training.latents import caption_of


@pytest.fixture(scope="module")
def tuned(checkpoint, comfyui, tmp_path_factory):
    root = tmp_path_factory.mktemp("tuning")
    for index in range(16):
        made_up_photo(index).save(root / f"{index}.png")
    (root / "0.txt").write_text("discs")
    options = [
        "--side",
        "64",
        "--steps",
        "300",
        "--fp32",
        "--comfyui",
        str(comfyui),
        "--cache",
        str(root / ".cache"),
    ]
    main(["tune", str(root), "--checkpoint", str(checkpoint), "--out", str(root / "out"), *options])
    return root / "out" / "image.safetensors"


def held_out(seed):
    photo = np.array(made_up_photo(100 + seed).resize((64, 64)))
    sketch, palette = map(array, api.extract(image(photo)))
    return photo, conditioning_of(255 - sketch[..., 0], palette, np.ones((64, 64), np.int32))


def estimate(model, given, u, sigma):
    with model.loaded(replace(given, origin=model.origin(given)), [sigma, 0]) as loaded, torch.no_grad():
        return model.denoise(u, sigma, loaded)


def test_an_untrained_bridge_is_the_checkpoint(checkpoint, core, tmp_path):
    from sketchbridge.host.checkpoint import load_checkpoint

    adapter = Adapter(load_checkpoint(checkpoint)[0].model.diffusion_model, 4)
    (path := tmp_path / "new.safetensors").write_bytes(
        weights.serialise(adapter.state_dict(), "bridge", Tuning("image", 64, 4), {})
    )
    stock, u = core.backbone(""), torch.randn(1, 4, 8, 8)
    bridge = stock.with_bridge(path)
    assert len(bridge.bridges["image"].patcher.patches) == len(adapter.state_dict()) // 2
    assert torch.equal(*(estimate(one.model("image"), held_out(0)[1], u, 2.0) for one in (stock, bridge)))


def test_tuning_lowers_held_out_loss_and_follows_the_condition(tuned, core):
    def scores(model):
        losses, gains = [], []
        for seed in range(4):
            (photo, given), other = held_out(seed), held_out(seed + 10)[1]
            x0 = model.codec.encode(to_tensor(photo))
            u = x0 + 3 * Noise(seed, "held out")(0, x0)
            own, wrong = ((estimate(model, one, u, 3.0) - x0).square().mean() for one in (given, other))
            losses.append(own), gains.append(wrong - own)
        return np.mean(losses), np.mean(gains)

    stock = core.backbone("")
    before, after = scores(stock.model("image")), scores(stock.with_bridge(tuned).model("image"))
    print("Held-out loss, and its gain from the right condition:", before, after)
    assert after[0] < 0.8 * before[0] and before[1] == 0 < after[1]


def test_the_file_loads_in_a_workflow(tuned, server, saved):
    shutil.copy(tuned, server.base / "models" / "sketchbridge" / "tuned.safetensors")
    prompt = server.prompt_of(saved("sd15_drawing_to_picture"))
    ids = {node["class_type"]: key for key, node in prompt.items()}
    del prompt[ids["Sketch2Palette"]]["inputs"]["backbone"]
    prompt["90"] = {
        "class_type": "SketchbridgeTunedBridge",
        "inputs": {"backbone": [ids["SketchbridgeSD15"], 0], "bridge": "tuned.safetensors"},
    }
    prompt[ids["Palette2RGB"]]["inputs"] |= {"backbone": ["90", 0], "steps": 1, "sketch_strength": 1.5}
    assert api.load_image(server.run(prompt)[ids["SaveImage"]][0]).shape == (1, 512, 512, 3)


def test_an_inpainting_checkpoint_is_refused_before_any_picture_is_read(checkpoint, comfyui, tmp_path):
    tensors, entry = load_file(checkpoint), "model.diffusion_model.input_blocks.0.0.weight"
    save_file(tensors | {entry: torch.zeros(320, 9, 3, 3).half()}, path := tmp_path / "inpainting.safetensors")
    for index in range(16):
        made_up_photo(index).save(tmp_path / f"{index}.png")
    options = ["--comfyui", str(comfyui), "--cache", str(tmp_path / ".cache"), "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="inpainting checkpoint"):
        main(["tune", str(tmp_path), "--checkpoint", str(path), "--side", "64", "--steps", "1", *options])
    assert not list(tmp_path.glob(".cache/**/*.npy"))


def test_captions_are_text(tmp_path):
    picture = Picture(tmp_path / "a.b.jpg", "cats", tmp_path)
    assert caption_of(picture) == "cats"
    (tmp_path / "a.b.txt").write_bytes("\ufeffun café (noir:2)\r\n".encode())
    assert caption_of(picture) == r"un café \(noir:2\)"
    (tmp_path / "a.b.txt").write_text("café", "utf-16")
    with pytest.raises(ValueError, match=r"a\.b\.txt is not UTF-8"):
        caption_of(picture)
