"""Weights files, ours and DiSS's."""

import hashlib
import json
import os

import numpy as np
import pytest
import torch
from drawings import flat_shapes, shapes
from safetensors.torch import save, save_file

from sketchbridge import api
from sketchbridge.backbones.base import conditioning_of
from sketchbridge.backbones.guided import GuidedSampler
from sketchbridge.networks import weights
from sketchbridge.networks.diss import DissNetwork
from sketchbridge.samplers.noise import Noise


def test_the_bundled_weights_are_small_and_trained():
    files = list(weights.BUNDLED.rglob("*.safetensors"))
    stages = [file for file in files if file.parent.name not in ("lines", "colours")]
    assert len(stages) == 5 and sum(file.stat().st_size for file in files) < 35e6
    assert all(weights.read_header(file, "stage")["recipe"]["steps"] > 1000 for file in stages)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: None, "is missing"),
        (lambda path: path.write_bytes((weights.BUNDLED / "image.safetensors").read_bytes()[:-9]), "truncated"),
        (lambda path: path.write_text("<html>Not found</html>"), "not a safetensors file"),
        (
            lambda path: path.write_bytes((weights.BUNDLED / "sketch.safetensors").read_bytes()),
            "for the sketch stage, but the image stage",
        ),
        (lambda path: save_file({"w": torch.ones(1)}, path), "holds another model"),
        (lambda path: save_file({}, path, {"sketchbridge": '{"kind": "stage", "format": 99}'}), "Update Sketchbridge"),
    ],
)
def test_a_wrong_file_is_named(write, words, tmp_path):
    write(path := tmp_path / "mine.safetensors")
    with pytest.raises((ValueError, FileNotFoundError), match=f"mine.safetensors.*{words}"):
        api.SmallNetworks({"image": path})


def with_header(change):
    """The bundled sketch weights, with their metadata changed."""
    source = weights.BUNDLED / "sketch.safetensors"
    header = change(weights.read_header(source, "stage"))
    return save(
        weights.read_tensors(source), {"sketchbridge": header if isinstance(header, str) else json.dumps(header)}
    )


def architecture(**fields):
    return lambda header: header | {"architecture": header["architecture"] | fields}


@pytest.mark.parametrize(
    "change",
    [
        lambda header: "{not json",
        lambda header: [header],
        lambda header: {"kind": "stage"},
        lambda header: {"format": 1},
        lambda header: header | {"format": "1"},
        lambda header: header | {"architecture": None},
        lambda header: header | {"architecture": {"stage": "sketch"}},
        architecture(subjects=[1, "cats"]),
        architecture(subjects=None),
        architecture(side="64"),
        architecture(widths=[16, 32]),
        architecture(widths=[]),
        architecture(schedule="other"),
    ],
)
def test_damaged_metadata_is_named(change, tmp_path):
    (path := tmp_path / "mine.safetensors").write_bytes(with_header(change))
    with pytest.raises(ValueError, match=r"mine\.safetensors is damaged"):
        api.SmallNetworks({"sketch": path}).model("sketch")


def test_subjects_steer_the_colours():
    def petals(subject):
        palettes = api.colour_flats(api.draw_sketch(256, 256), studies=4, backbone=api.SmallNetworks(subject=subject))[
            0
        ]
        return palettes[:, 60:196, 60:196].mean((0, 1, 2))

    assert petals("daisy")[2] > petals("sunflowers")[2] + 0.2
    with pytest.raises(ValueError, match=r"no subject .cats.\. They know: daisy"):
        api.SmallNetworks(subject="cats")


def test_the_diss_network_has_the_released_tensors():
    with torch.device("meta"):
        shapes = {name: list(tensor.shape) for name, tensor in DissNetwork().state_dict().items()}
    assert (len(shapes), sum(np.prod(shape) for shape in shapes.values())) == (738, 167_387_779)
    assert hashlib.sha256(json.dumps(shapes, sort_keys=True).encode()).hexdigest().startswith("40cd0341f52a12cb")


def test_a_diss_checkpoint_is_guided_in_three_batched_passes(tmp_path):
    torch.save(DissNetwork().half().state_dict(), path := tmp_path / "flower512.pt")
    backbone, seen = api.Diss(path), []
    path.unlink()
    backbone.network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs))
    model = backbone.model("image")
    given = conditioning_of(255 - shapes(64, 1)[..., 0], flat_shapes(64), np.ones((64, 64), np.int32))
    assert GuidedSampler(model, given, api.Sampling(2)).sample(Noise(0, "image"))[0].shape == (64, 64, 3)
    (x, timestep), _ = seen
    assert model.settings.levels.sampling.steps == 20 and timestep.tolist() == pytest.approx([999] * 3)
    assert [(bool(one[3].any()), bool(one[4:].any())) for one in x] == [(False, False), (True, False), (False, True)]


def test_a_diss_file_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"w": MakesAFolder()}, tmp_path / "bad.pt")
    with pytest.raises(ValueError, match="more than tensors"):
        api.Diss(tmp_path / "bad.pt")
    assert not (tmp_path / "made").exists()
    with pytest.raises(ValueError, match="holds another model"):
        api.Diss(weights.BUNDLED / "image.safetensors")
