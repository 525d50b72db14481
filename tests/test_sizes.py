"""Sizes, channels, batches and limits."""

import cv2
import numpy as np
import pytest
import torch
from drawings import flat_shapes, image, shapes
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sketchbridge import api

SIDES = st.integers(1, 12) | st.integers(13, 400)


def crossed(height, width, channels=3):
    page = torch.ones(1, height, width, channels)
    page[:, height // 2, :, :3] = 0 if height > 2 else 1
    page[:, :, width // 2, :3] = 0 if width > 2 else 1
    page[:, 0, 0, :3] = 0
    return page


@given(SIDES, SIDES, st.sampled_from([1, 3, 4]), st.sampled_from([torch.float32, torch.float16, torch.bfloat16]))
@example(1, 1, 3, torch.float32)
@example(513, 771, 3, torch.float32)
@example(64, 2048, 3, torch.float32)
@example(2048, 1, 1, torch.float16)
def test_every_stage_keeps_the_size(height, width, channels, dtype):
    sketch = crossed(height, width, channels).to(dtype)
    palette, lines = api.colour_flats(sketch)
    picture = api.render(sketch, palette)
    results = [palette, lines, picture, api.draw_sketch(width, height, steps=2), api.overlay(picture, sketch)]
    results += [*api.extract(picture), *api.split(sketch, grabcut=True)[:2], api.truncate_condition(sketch, 0.1)]
    results += [api.edit_layers(picture, sketch, palette, new_palette=1 - palette, steps=1)[0]]
    results += [api.paint_over(picture, torch.where(sketch[..., :1] < 0.5, 1.0, picture), steps=1)[0]]
    for result in results:
        assert result.shape == (1, height, width, 3) and result.dtype == torch.float32
        assert result.min() >= 0 and result.max() <= 1


@pytest.mark.parametrize("size", [(513, 771), (64, 2048)])
def test_nothing_shifts(size, backbone):
    palette = torch.full((1, *size, 3), 0.1)
    palette[:, :, size[1] // 3 :] = 0.9
    brightness = api.render(palette=palette, realism=0.3, backbone=backbone)[0].mean((0, 2))
    assert brightness.shape == size[1:] and abs(int((brightness < 0.5).sum()) - size[1] // 3) <= 3


@given(st.integers(1, 3), st.integers(1, 3))
def test_batches_broadcast_pair_or_fail(sketches, palettes):
    layers = crossed(40, 40).repeat(sketches, 1, 1, 1), torch.full((palettes, 40, 40, 3), 0.5)
    if {sketches, palettes} == {2, 3}:
        with pytest.raises(ValueError, match=f"sketch has {sketches} and palette has {palettes}"):
            api.render(*layers)
    else:
        assert len(api.render(*layers, steps=1)) == max(sketches, palettes)


def test_a_favourite_from_a_batch_comes_out_alone():
    sketches = api.draw_sketch(128, 128, 5, batch_size=3)
    palettes = api.colour_flats(sketches, 5)[0]
    assert torch.equal(api.draw_sketch(128, 128, 5, first_item=2), sketches[2:])
    assert torch.equal(api.colour_flats(sketches[2:], 5, first_item=2)[0], palettes[2:])
    assert torch.equal(api.render(sketches[2:], palettes[2:], 5, first_item=2), api.render(sketches, palettes, 5)[2:])


def test_layers_of_other_sizes():
    assert api.render(image(shapes(256)), image(flat_shapes(100))).shape == (1, 256, 256, 3)
    with pytest.raises(ValueError, match="palette is 200×100 and sketch is 256×256"):
        api.render(image(shapes(256)), image(cv2.resize(flat_shapes(), (200, 100))))


@pytest.mark.parametrize(
    ("shape", "words"),
    [((1, 10**6, 10**6), "64 megapixels"), ((257, 8, 8), "256 pictures"), ((200, 4000, 4000), "512 megapixels")],
)
def test_limits_come_before_any_allocation(shape, words):
    with pytest.raises(ValueError, match=words):
        api.colour_flats(torch.ones(3).expand(*shape, 3))
    with pytest.raises(ValueError, match=words):
        api.draw_sketch(*shape[1:], batch_size=shape[0])


def test_nan_is_an_error():
    with pytest.raises(ValueError, match="palette holds NaN"):
        api.render(palette=torch.full((1, 8, 8, 3), np.nan))
    broken = api.SmallNetworks()
    broken.model("image").network.unet.leave.bias.fill_(np.nan)
    with pytest.raises(FloatingPointError, match="NaN"):
        api.render(palette=torch.ones(1, 8, 8, 3), backbone=broken)


@given(st.integers(200, 900), st.integers(200, 900))
@example(600, 900)
@example(500, 500)
@settings(max_examples=8)
def test_the_edges_of_a_render_are_as_calm_as_the_rest(height, width):
    palette = cv2.circle(np.full((height, width, 3), (90, 160, 250), np.uint8), (80, 80), 50, (220, 40, 40), -1)
    picture = api.render(palette=image(palette), backbone=api.SmallNetworks(subject="daisy"))[0] * 255
    for edge in picture[:, -6:], picture[-6:]:
        assert edge.std((0, 1)).max() < 12
