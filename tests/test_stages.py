"""The three stages, on the bundled weights and on an analytic model inside ComfyUI."""

import cv2
import numpy as np
import pytest
import torch
from drawings import BLUE, CIRCLE, GREEN, RED, array, dabbed, delta_e, flat_shapes, image, shapes, transparent
from torch.utils._python_dispatch import TorchDispatchMode

from sketchbridge import api
from sketchbridge.backbones.base import conditioning_of
from sketchbridge.backbones.guided import GuidedSampler, Strengths
from sketchbridge.benchmark.cost import measured
from sketchbridge.benchmark.measures import colour_error, distance
from sketchbridge.drawing.layers import Layers
from sketchbridge.drawing.morphology import dilate
from sketchbridge.drawing.reading import read
from sketchbridge.networks.conditioning import Conditioning
from sketchbridge.networks.stage_table import STAGES
from sketchbridge.samplers.loop import sample
from sketchbridge.samplers.noise import Noise

SKETCH, PALETTE = shapes(384), flat_shapes(384)


def render(sketch=SKETCH, palette=PALETTE, **options):
    return array(
        api.render(None if sketch is None else image(sketch), None if palette is None else image(palette), **options)
    )


def test_the_same_seed_gives_the_same_picture(backbone):
    def cascade(seed):
        sketch = api.draw_sketch(256, 256, seed, backbone=backbone)
        return api.render(sketch, api.colour_flats(sketch, seed, backbone=backbone)[0], seed, backbone=backbone)

    assert torch.equal(first := cascade(3), cascade(3)) and not torch.equal(first, cascade(4))


def test_the_bundled_cascade_takes_thirty_passes():
    weights = api.SmallNetworks(subject="flowers")
    with measured(torch.device("cpu"), [weights.model(stage).network for stage in STAGES]) as cost:
        sketch = api.draw_sketch(256, 256, backbone=weights)
        api.render(sketch, api.colour_flats(sketch, backbone=weights)[0], backbone=weights)
    assert cost.passes == 30


@pytest.mark.parametrize("steps", [1, 2, 3, 5])
def test_a_sketch_of_few_steps_is_still_a_sketch(steps):
    usual = 1 - api.draw_sketch(256, 256, batch_size=3).mean()
    for options in {"steps": steps}, {"sampling": api.Sampling(steps, 1.0)}:
        assert (1 - api.draw_sketch(256, 256, batch_size=3, **options).mean((1, 2, 3)) > usual / 2).all()


def test_intensity_adds_lines(backbone):
    sparse, dense = (
        1 - api.draw_sketch(256, 256, intensity=share, batch_size=2, backbone=backbone).mean()
        for share in (0.08, 0.135)
    )
    assert dense > 1.2 * sparse


@pytest.mark.parametrize("colours", [(RED, BLUE, GREEN, (190, 180, 150)), (GREEN, (240, 240, 240), RED, (20, 20, 40))])
def test_colours_land_where_they_were_painted(colours, backbone):
    palette = flat_shapes(384, colours)
    picture = render(palette=palette, backbone=backbone)
    assert colour_error(picture, palette) < 3 and distance(picture, palette) > 2


def test_the_sketch_sets_the_shapes(backbone):
    plain = np.full_like(PALETTE, (170, 150, 90))
    for sketch in SKETCH, SKETCH[::-1]:
        change = cv2.absdiff(*(render(lines, plain, backbone=backbone) for lines in (sketch, None))).mean(-1)
        near = dilate(sketch[..., 0] < 128, 4)
        assert change[near].mean() > 2 * change[~near].mean()


def test_a_line_inside_a_flat_shows_in_the_picture(backbone):
    """No colour changes at it, so a model would let it go: a stock one is pulled to it, and ours see it creased."""
    plain, line = np.full_like(PALETTE, (200, 170, 110)), SKETCH[..., 0] < 128
    pictures = np.mean([render(palette=plain, seed=seed, backbone=backbone) for seed in range(3)], (0, 3))
    assert pictures[dilate(line, 12) & ~dilate(line, 7)].mean() - pictures[line].mean() > 3.5


def test_five_realism_settings_are_ordered(backbone):
    pictures = [render(sketch=None, realism=realism, backbone=backbone) for realism in (0, 0.25, 0.5, 0.75, 1)]
    assert (np.diff([distance(picture, PALETTE) for picture in pictures]) > 0).all()
    errors = [colour_error(picture, PALETTE) for picture in pictures]
    assert max(errors[:3]) < 1 and errors[2] < errors[3] < errors[4]


def test_each_strength_moves_its_own_agreement(backbone):
    palette, drawn = (
        np.repeat(np.uint8([[(230, 150, 60), (120, 170, 220)]]), 192, 1).repeat(384, 0),
        SKETCH[..., 0] < 128,
    )

    def agreements(**strength):
        """How far the lines stand out, and how close the colours are, both in levels of 255."""
        pictures = np.float32(
            [render(palette=palette, seed=seed, backbone=backbone, **strength) for seed in range(4)]
        ).mean(0)
        lines = np.abs(pictures - cv2.GaussianBlur(pictures, (0, 0), 10)).mean(-1)
        halves = (pictures - palette).reshape(384, 2, 192, 3).mean((0, 2))
        return np.array([lines[drawn].mean() - lines[~drawn].mean(), -np.abs(halves).mean()])

    lines, colours = (
        agreements(**{name: 1.5}) - agreements(**{name: 0}) for name in ("sketch_strength", "stroke_strength")
    )
    assert lines[0] > abs(lines[1]) and colours[1] > abs(colours[0])


def test_either_layer_is_enough(backbone):
    assert colour_error(render(sketch=None, backbone=backbone), PALETTE) < 3
    assert render(palette=None, backbone=backbone).std() > 5
    with pytest.raises(ValueError, match="Connect a sketch, a palette or both"):
        api.render(backbone=backbone)


def test_painted_areas_hold_and_the_rest_varies(backbone):
    strokes = dabbed(transparent(384), (CIRCLE, RED), radius=0.15)
    first, second = (render(palette=strokes, seed=seed, backbone=backbone) for seed in (1, 2))
    painted = strokes[..., 3] > 0
    assert max(delta_e(picture[painted].mean(0), RED) for picture in (first, second)) < 5
    assert distance(first[None, ~painted], second[None, ~painted]) > 8


def test_concatenation_can_end_early():
    whole, half, none = (
        render(concat_until=share, backbone=api.SmallNetworks(subject="flowers")) for share in (1, 0.5, 0)
    )
    assert distance(whole, half) > 0.1 and distance(half, none) > 0.1


def test_a_batch_holds_items_and_guidance_passes(backbone):
    model, strengths = backbone.model("image"), Strengths(sketch=1.5, stroke=0.8)
    pages = [(shapes(128, 2), flat_shapes(128)), (shapes(128, 2)[::-1], flat_shapes(128)[::-1, :, ::-1])]
    items = [model.condition(Layers.from_palette(read(lines.copy()), flats.copy())) for lines, flats in pages]
    together = GuidedSampler(model, Conditioning.cat(items), strengths=strengths).sample(Noise(0, "image"))
    for index, item in enumerate(items):
        (alone,) = GuidedSampler(model, item, strengths=strengths).sample(Noise(0, "image", index))
        assert distance(together[index], alone) < 1 < distance(together[1 - index], alone)


def test_the_loop_never_waits_for_the_device(backbone):
    """Reading a value, or sending one, is what makes a host wait for a GPU."""

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            seen.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    seen, model = set(), backbone.model("image")
    given = conditioning_of(255 - SKETCH[..., 0], PALETTE, np.ones((384, 384), np.int32))
    run = GuidedSampler(model, given, api.Sampling(4, 1.0))
    add_noise = Noise(0, "image").predrawn(run.origin, run.sigmas, 1.0)
    with run.denoiser() as denoise, Record():
        sample(denoise, run.origin, run.sigmas, run.sampling, add_noise)
    assert "mul" in seen and not seen & {"_local_scalar_dense", "nonzero", "lift_fresh", "is_nonzero", "equal"}
