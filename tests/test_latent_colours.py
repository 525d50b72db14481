"""The bundled colour readers. How well they serve the pull takes a real VAE, and so is in the benchmark."""

import pytest
import torch
from drawings import made_up_photo
from safetensors.torch import load_file
from torch.nn import functional as F

from sketchbridge.backbones.base import Codec
from sketchbridge.backbones.known_colours import KnownColours, recognised
from sketchbridge.samplers.colour_pull import ColourPull, ColourSpace
from sketchbridge.tools import colour_reader
from sketchbridge.tools.server import ROOT

# What stabilityai's VAEs make of the photo by which a VAE is recognised.
PROBES = load_file(ROOT / "tests" / "probe_latents.safetensors")


@pytest.mark.parametrize("name", ["sd15", "sdxl"])
def test_a_vae_gets_its_own_reader_whatever_the_model_is_called(name, comfyui):
    from comfy import latent_formats
    from families import vae_for

    from sketchbridge.host.latents import LatentCodec

    vae = vae_for(latents := latent_formats.SD15())
    vae.first_stage_model.encode = lambda pixels: latents.process_out(PROBES[name])
    assert LatentCodec(vae, latents).with_colours().colours.path.stem == name


@pytest.mark.parametrize("state", [PROBES["sd15"].roll(1, 1), 0.6 * PROBES["sdxl"], PROBES["sd15"].repeat(1, 4, 1, 1)])
def test_any_other_vae_gets_none(state):
    assert recognised(lambda photo: state) is None


@pytest.mark.parametrize("name", ["sd15", "sdxl"])
def test_pulls_bring_a_region_to_its_colour_as_it_is_read_and_leave_the_other(name):
    state = PROBES[name]
    colours, labels = recognised(lambda photo: state), torch.ones(1, 1, *state.shape[2:], dtype=torch.long)
    labels[..., 8:] = 2
    goal = colours.read(state)
    goal[..., 8:] = torch.tensor([-0.6, -0.2, 0.5]).view(3, 1, 1)
    pull = ColourPull(colours, goal, labels, torch.ones(labels.shape))
    for _ in range(5):
        state = pull(state)
    assert F.adaptive_avg_pool2d(colours.read(state) - goal, (1, 2)).abs().max() < 0.02


def test_a_region_thinner_than_a_cell_is_told_from_its_neighbour():
    labels = torch.ones(1, 1, 32, 32, dtype=torch.long)
    labels[..., 14:18] = 2
    goal = F.avg_pool2d((labels == 2).float(), 4).expand(1, 3, -1, -1)
    pulled = ColourPull(ColourSpace(), goal, labels, torch.ones(1, 1, 8, 8))(torch.zeros_like(goal))
    assert (pulled - goal).abs().max() < 0.1


class Coarse(Codec):
    def encode(self, pixels):
        return F.avg_pool2d(pixels, 8)

    def decode(self, state):
        return F.interpolate(state, scale_factor=8)


def test_the_recipe_gives_a_reader_that_loads_and_reads(tmp_path):
    made_up_photo(0, 256).save(tmp_path / "photo.png")
    examples = [colour_reader.example(Coarse(), [tmp_path / "photo.png"], index) for index in range(3)]
    colour_reader.train(examples, tmp_path / "reader.safetensors", 120)
    states, colours = examples[0]
    assert (states[0] - states[1]).abs().mean() > 0.01
    assert (KnownColours(tmp_path / "reader.safetensors", states.device).read(states) - colours).abs().mean() < 0.05
