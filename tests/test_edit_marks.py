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
    made_up_photo,
    mask,
    shapes,
    transparent,
)
from PIL import Image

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


PHOTO = cv2.resize(np.array(made_up_photo(3)), (256, 256))
SPOT = dabbed(transparent(256), ((0.7, 0.3), YELLOW), radius=0.06)


def painted_over(photo, painted, painted_mask=None):
    painted = image(painted) if isinstance(painted, np.ndarray) else painted
    edited, changed = api.paint_over(image(photo), painted, painted_mask=painted_mask, steps=2)
    return array(edited), array(changed) > 0


def as_display_p3(picture):
    """The numbers that the same colours have in another space."""
    to_p3 = np.array([[0.8225, 0.1774, 0], [0.0332, 0.9669, 0], [0.0171, 0.0724, 0.9108]])
    light = np.where(picture < 11, picture / 255 / 12.92, ((picture / 255 + 0.055) / 1.055) ** 2.4) @ to_p3.T
    return np.rint(255 * np.where(light < 0.0031, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)).astype(np.uint8)


def with_alpha(picture, clear, blanked):
    return np.dstack([picture * ~(clear & blanked)[..., None], 255 * ~clear]).astype(np.uint8)


@pytest.mark.parametrize("form", ["profile", "profile and jpeg", "clear pixels", "cut-out", "cut-out, kept"])
def test_only_the_marks_on_a_copy_count(form, load):
    photo, clear = PHOTO, np.zeros((256, 256), bool)
    if form.startswith("profile"):
        photo = as_display_p3(PHOTO)
        assert np.abs(photo.astype(int) - PHOTO).max() > 30
    elif form == "clear pixels":
        clear[200:202, 40:43] = clear[10, 10] = True
    else:
        clear = cv2.circle(np.ones((256, 256)), (140, 110), 100, 0, -1) > 0
    copy = jpeg(over(SPOT, PHOTO), 85) if "jpeg" in form else over(SPOT, PHOTO)
    edited, changed = painted_over(photo, *load(Image.fromarray(with_alpha(copy, clear, "kept" not in form))))
    spot = SPOT[..., 3] > 0
    assert changed[spot].all() and changed.sum() < 3 * spot.sum() and delta_e(edited[spot].mean(0), YELLOW) < 8


def test_the_mask_editors_paint_counts_beside_its_mask(load):
    brushed = cv2.circle(np.zeros((256, 256)), (60, 190), 20, 1, -1) > 0
    edited, changed = painted_over(PHOTO, *load(Image.fromarray(with_alpha(over(SPOT, PHOTO), brushed, False))))
    assert delta_e(edited[SPOT[..., 3] > 0].mean(0), YELLOW) < 8
    assert changed[brushed].all() and changed.mean() < 0.1


@pytest.mark.parametrize("form", ["layer", "copy of photo", "painter of photo"])
@pytest.mark.parametrize("colour", [WHITE, BLACK])
def test_marks_over_most_of_a_picture_change_the_marked_part(form, colour):
    layer = cv2.rectangle(transparent(256), (0, 0), (255, 180), (*colour, 255), -1)
    edited, changed = painted_over(PHOTO, *brought(form, "painted", layer, {"photo": PHOTO}).values())
    assert np.abs(edited[:175].mean((0, 1)) - colour).max() < 25 and not changed[195:].any()


@pytest.mark.parametrize("form", ["layer", "copy of photo", "jpeg of photo"])
@pytest.mark.parametrize("colour", [WHITE, BLACK, YELLOW])
def test_a_thin_mark_shows(form, colour):
    photo = (PHOTO // 4 + 70).astype(np.uint8)
    layer = cv2.line(transparent(256), (40, 100), (200, 100), (*colour, 255), 1)
    edited, changed = painted_over(photo, *brought(form, "painted", layer, {"photo": photo}).values())
    was, now = (np.abs(one[100, 45:195].mean() - np.mean(colour)) for one in (photo, edited))
    assert now < was / 2 and changed.mean() < 0.06


def test_no_marks_get_a_notice(picture, caplog):
    assert not painted_over(PHOTO, transparent(256))[1].any() and "no marks in painted" in caplog.text
    assert not edit(picture, new_sketch=transparent(), new_palette=transparent())[1].any() and "no edit" in caplog.text
