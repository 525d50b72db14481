"""Edits read marks as the other nodes do, in whatever form they come."""

import cv2
import numpy as np
import pytest
from drawings import (
    BLUE,
    CIRCLE,
    GREEN,
    OUTSIDE,
    RED,
    SQUARE,
    array,
    at,
    dabbed,
    delta_e,
    flat_shapes,
    image,
    jpeg,
    mask,
    shapes,
    transparent,
)

from sketchbridge import api

SKETCH, PALETTE = shapes(), flat_shapes()
YELLOW, WHITE, BLACK = (240, 200, 40), (255, 255, 255), (0, 0, 0)
IN_CIRCLE = (PALETTE == RED).all(-1)


@pytest.fixture(scope="module")
def picture():
    return array(api.render(image(SKETCH), image(PALETTE)))


def over(layer, base):
    return np.where(layer[..., 3:] > 0, layer[..., :3], base)


def edit(picture, palette=PALETTE, **changes):
    changes = {name: image(value) if isinstance(value, np.ndarray) else value for name, value in changes.items()}
    edited, changed, now = api.edit_layers(image(picture), image(SKETCH), image(palette), **changes)
    return array(edited), array(changed) > 0, array(now)


def brought(form, name, layer, bases):
    """A layer of marks as the inputs that a user would connect."""
    how, _, base = form.partition(" of ")
    merged = over(layer, bases[base]) if base else None
    return {
        "layer": lambda: {name: image(layer)},
        "load image": lambda: {name: image(layer[..., :3]), f"{name}_mask": mask(255 - layer[..., 3])},
        "copy": lambda: {name: image(merged)},
        "jpeg": lambda: {name: image(jpeg(merged, 85))},
        "painter": lambda: {name: image(merged), f"{name}_mask": mask(layer[..., 3])},
    }[how]()


FORMS = ["layer", "load image"] + [
    f"{how} of {base}" for how in ("copy", "jpeg", "painter") for base in ("palette", "sketch", "picture")
]


@pytest.mark.parametrize("form", [*FORMS, "copy of white", "painter of black"])
def test_a_dab_recolours_its_region(form, picture):
    bases = {"palette": PALETTE, "sketch": SKETCH, "picture": picture, "white": SKETCH | 255, "black": 0 * SKETCH}
    layer = dabbed(transparent(), (CIRCLE, YELLOW))
    edited, changed, palette = edit(picture, **brought(form, "new_palette", layer, bases))
    assert np.abs(palette[IN_CIRCLE].astype(int) - YELLOW).max() < (8 if "jpeg" in form else 1)
    assert np.array_equal(palette[~IN_CIRCLE], PALETTE[~IN_CIRCLE]) and changed.sum() < 1.4 * IN_CIRCLE.sum()
    assert delta_e(edited[IN_CIRCLE].mean(0), YELLOW) < 6


@pytest.mark.parametrize("form", ["layer", "painter of picture", "painter of sketch", "copy of picture"])
@pytest.mark.parametrize("colour", [WHITE, BLACK])
def test_a_larger_patch_keeps_its_shape(form, colour, picture):
    layer = dabbed(transparent(), (CIRCLE, colour), radius=0.07)
    _, changed, palette = edit(picture, **brought(form, "new_palette", layer, {"sketch": SKETCH, "picture": picture}))
    assert np.array_equal(palette, over(layer, PALETTE)) and changed.mean() < 0.03


def test_a_dab_stops_at_the_lines_of_a_region_that_shares_its_colour():
    plain = np.full_like(PALETTE, GREEN)
    palette = edit(plain, plain, new_palette=dabbed(transparent(), (CIRCLE, RED)))[2]
    assert at(palette, SQUARE) == at(palette, OUTSIDE) == GREEN and (palette[IN_CIRCLE] == RED).all()


def test_a_border_moved_in_the_flats_recolours_nothing_else(picture):
    moved = cv2.circle(PALETTE.copy(), (240, 154), 12, RED, -1)
    assert np.array_equal(edit(picture, new_palette=moved)[2], moved)


@pytest.mark.parametrize("form", ["layer", "load image", "copy of picture", "painter of picture", "painter of white"])
def test_a_line_alone_is_added(form, picture):
    layer = cv2.line(transparent(), (420, 280), (480, 360), (20, 30, 120, 255), 3)
    bases = {"picture": picture, "white": SKETCH | 255}
    edited, changed, palette = edit(picture, **brought(form, "new_sketch", layer, bases))
    assert np.abs(edited[layer[..., 3] > 0].astype(int) - (20, 30, 120)).max() < 10
    assert changed.mean() < 0.02 and np.array_equal(palette, PALETTE)


def test_a_whole_sketch_on_a_transparent_layer_can_lose_a_shape(picture):
    layer = np.dstack([0 * SKETCH, 255 - SKETCH[..., 0]])
    layer[:260, :260] = 0
    assert at(edit(picture, new_sketch=layer)[2], CIRCLE) == at(PALETTE, OUTSIDE)


def test_a_dab_on_the_new_sketch_is_paint(picture):
    palette = edit(picture, new_sketch=dabbed(SKETCH, (CIRCLE, BLUE)))[2]
    assert np.array_equal(palette, np.where(IN_CIRCLE[..., None], np.uint8(BLUE), PALETTE))


def test_the_palette_changes_only_inside_a_mask(picture):
    area = np.zeros((512, 512), np.uint8)
    area[100:160, 100:220] = 255
    dabs = dabbed(transparent(), (CIRCLE, YELLOW), (SQUARE, YELLOW))
    edited, _, palette = edit(picture, new_palette=dabs, mask=mask(area))
    assert np.array_equal(palette, np.where(area[..., None] > 0, np.uint8(YELLOW), PALETTE))
    assert np.array_equal(edited[area == 0], picture[area == 0])
