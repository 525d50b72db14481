"""Edits change what was edited, and nothing else."""

import cv2
import numpy as np
import pytest
import torch
from drawings import (
    BLUE,
    CIRCLE,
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
from sketchbridge.benchmark.measures import distance

SKETCH, PALETTE = shapes(), flat_shapes()
YELLOW, GROUND = (240, 200, 40), at(PALETTE, OUTSIDE)
IN_CIRCLE = (PALETTE == RED).all(-1)


@pytest.fixture
def picture(backbone):
    """With values between the 8-bit ones, which an edit must not round."""
    return api.render(image(SKETCH), image(PALETTE), backbone=backbone) * 0.999


def recoloured(colour):
    return np.where(IN_CIRCLE[..., None], np.uint8(colour), PALETTE)


def edit(picture, backbone, **changes):
    changes = {name: image(value) if isinstance(value, np.ndarray) else value for name, value in changes.items()}
    edited, changed, palette = api.edit_layers(picture, image(SKETCH), image(PALETTE), backbone=backbone, **changes)
    assert torch.equal(edited[changed == 0], picture[changed == 0])
    return array(edited), array(changed) > 0, array(palette)


def test_no_edit_returns_identical_pixels(picture, backbone):
    for changes in (
        {},
        {"new_sketch": SKETCH, "new_palette": PALETTE},
        {"new_sketch": 255 - SKETCH, "new_palette": jpeg(PALETTE, 85)},
        {"new_sketch": jpeg(SKETCH), "mask": torch.zeros(1, 64, 64)},
    ):
        assert not edit(picture, backbone, **changes)[1].any()
    for copy in picture, image(array(picture)), image(jpeg(array(picture), 75)):
        edited, changed = api.paint_over(picture, copy, backbone=backbone)
        assert torch.equal(edited, picture) and not changed.any()


@pytest.mark.parametrize("colour", [YELLOW, (30, 30, 120), (245, 245, 245)])
def test_a_recoloured_flat_is_rendered_in_its_colour(colour, picture, backbone):
    edited, changed, _ = edit(picture, backbone, new_palette=recoloured(colour))
    assert delta_e(edited[IN_CIRCLE].mean(0), colour) < 5
    assert edited[120:190, 120:190].std((0, 1)).max() > 1.5
    assert changed[IN_CIRCLE].all() and changed.sum() < 1.7 * IN_CIRCLE.sum()


def textured(side, cell):
    """The layers at another size, and a picture of them with blotches of `cell` pixels that no model would draw."""
    sketch, palette = shapes(side), flat_shapes(side, ((170, 90, 80), BLUE, YELLOW, GROUND))
    blotches = cv2.resize(np.random.default_rng(0).normal(0, 14, (side // cell,) * 2), (side, side))[..., None]
    inside = np.s_[side // 5 : 2 * side // 5, side // 5 : 2 * side // 5]

    def likeness(picture):
        """How much of the blotches a picture holds within the circle: 1 if all, 0 if none."""
        return np.polyfit(blotches[inside].ravel(), array(picture)[inside].mean(-1).ravel(), 1)[0]

    return image((palette + blotches).clip(0, 255).astype(np.uint8)), image(sketch), palette, likeness


def with_circle(palette, colour):
    return image(np.where((palette == at(palette, CIRCLE)).all(-1, keepdims=True), np.uint8(colour), palette))


def test_texture_survives_a_recolour(backbone):
    """Blotches this broad pass through the codec, so only the inverted noise can carry them."""
    picture, sketch, palette, likeness = textured(512, 32)
    new = with_circle(palette, (80, 120, 170))
    edited = api.edit_layers(picture, sketch, image(palette), new_palette=new, backbone=backbone)[0]
    assert delta_e(array(edited)[IN_CIRCLE].mean(0), (80, 120, 170)) < 5 and 0.75 < likeness(edited) < 1.25


def test_edits_do_not_wear_a_picture_down(backbone):
    """Grain this fine is lost by the codec, or by shrinking the canvas to the working size."""
    picture, sketch, palette, likeness = textured(768, 1)
    for step, colour in enumerate([(80, 120, 170), (110, 160, 90), (170, 90, 80)]):
        new = with_circle(palette, colour)
        picture = api.edit_layers(picture, sketch, image(palette), step, new_palette=new, backbone=backbone)[0]
        palette = array(new)
    assert 0.9 < likeness(picture) < 1.1


def test_ten_edits_do_not_drift(picture, backbone):
    now, palette, touched = picture, image(PALETTE), torch.zeros(1, 512, 512)
    for step in range(10):
        new = image(recoloured((YELLOW, RED)[step % 2]))
        now, changed, palette = api.edit_layers(now, image(SKETCH), palette, step, new_palette=new, backbone=backbone)
        touched += changed
    assert torch.equal(now[touched == 0], picture[touched == 0])
    now, first, rim = array(now), array(picture), (touched[0] > 0).numpy() & ~IN_CIRCLE
    assert delta_e(now[IN_CIRCLE].mean(0), RED) < 3 and delta_e(now[rim].mean(0), first[rim].mean(0)) < 3
    assert 0.5 < now[IN_CIRCLE].std(0).mean() / first[IN_CIRCLE].std(0).mean() < 2


def test_a_new_shape_gets_a_flat_of_its_own(picture, backbone):
    _, changed, palette = edit(picture, backbone, new_sketch=cv2.circle(SKETCH.copy(), (450, 310), 35, (0, 0, 0), 3))
    assert changed[310, 450] and not changed[:, :380].any()
    assert tuple(palette[310, 450]) != GROUND and np.array_equal(palette[~changed], PALETTE[~changed])


def test_an_erased_shape_goes(picture, backbone):
    erased = SKETCH.copy()
    erased[:260, :260] = 255
    edited, changed, palette = edit(picture, backbone, new_sketch=erased)
    assert at(palette, CIRCLE) == GROUND and delta_e(edited[IN_CIRCLE].mean(0), GROUND) < 5 and not changed[270:].any()


def test_a_moved_shape_keeps_its_colour():
    def layers(x):
        page = cv2.circle(np.full((256, 256, 3), 255, np.uint8), (x, 60), 30, (0, 0, 0), 2)
        return image(page), image(cv2.circle(np.full_like(page, GROUND), (x, 60), 30, RED, -1))

    picture = api.render(*layers(50))
    for x in 70, 200:
        edited = array(api.edit_layers(picture, *layers(50), new_sketch=layers(x)[0])[0])
        assert delta_e(edited[45:75, x - 15 : x + 15].mean((0, 1)), RED) < 8
        assert delta_e(edited[55:65, 24:34].mean((0, 1)), GROUND) < 12


def test_a_transparent_layer_without_its_mask_is_no_edit():
    layers, spot = (image(PALETTE), image(SKETCH), image(PALETTE)), dabbed(transparent(), (SQUARE, YELLOW))[..., :3]
    for name, layer in ("new_palette", spot), ("new_sketch", 0 * spot):
        with pytest.raises(ValueError, match=f"connect the MASK of the same file to {name}_mask"):
            api.edit_layers(*layers, **{name: image(layer)})
    night = image(flat_shapes(colours=(RED, BLUE, YELLOW, (0, 0, 0))))
    assert api.edit_layers(*layers, new_palette=night, steps=1)[0][0, 480, 20].max() < 0.1


def test_painters_black_line_on_a_picture():
    line = cv2.line(np.zeros((512, 512), np.uint8), (420, 280), (480, 360), 255, 4)
    painted = image(np.where(line[..., None], np.uint8(0), PALETTE))
    changed = array(api.paint_over(image(PALETTE), painted, painted_mask=mask(line))[1]) > 0
    assert changed[line > 0].all() and changed.mean() < 0.03


def test_an_open_line_changes_only_its_surroundings(picture, backbone):
    edited, changed, palette = edit(
        picture, backbone, new_sketch=cv2.line(SKETCH.copy(), (420, 280), (480, 360), (0, 0, 0), 3)
    )
    assert 0 < changed.mean() < 0.03 and np.array_equal(palette, PALETTE)
    assert distance(edited[None, changed], array(picture)[None, changed]) > 1


def test_an_edit_fades_in_from_the_edge_of_its_mask(picture, backbone):
    area = np.zeros((512, 512), bool)
    area[120:190, 120:190] = True
    edited = edit(picture, backbone, mask=torch.from_numpy(area).float(), new_palette=recoloured(YELLOW))[0]
    change = np.abs(edited.astype(int) - array(picture))[130:180, 120:150].mean((0, 2))
    assert 0 < change[0] < 0.35 * change[-1]


def test_a_mask_overrides_the_area(picture, backbone):
    area = torch.zeros(1, 512, 512)
    area[:, 100:160, 100:220] = 1
    for changes in {}, {"new_palette": recoloured(YELLOW)}:
        edited, changed, _ = edit(picture, backbone, mask=area, **changes)
        assert (
            np.array_equal(changed, area[0] > 0) and distance(edited[None, changed], array(picture)[None, changed]) > 1
        )


@pytest.mark.parametrize("form", ["copy", "jpeg", "layer", "on white", "painter"])
def test_paint_over(form, picture, backbone):
    layer = dabbed(transparent(), (SQUARE, YELLOW), radius=0.06)
    spot, marked = layer[..., 3] > 0, dabbed(array(picture), (SQUARE, YELLOW), radius=0.06)
    painted = {
        "jpeg": jpeg(marked, 80),
        "layer": layer,
        "on white": np.where(spot[..., None], marked, np.uint8(255)),
    }.get(form, marked)
    edited, changed = api.paint_over(
        picture, image(painted), painted_mask=mask(layer[..., 3]) if form == "painter" else None, backbone=backbone
    )
    assert torch.equal(edited[changed == 0], picture[changed == 0]) and spot.sum() < changed.sum() < 3.5 * spot.sum()
    assert delta_e(array(edited)[spot].mean(0), YELLOW) < 6 and array(edited)[140:165, 355:380].std((0, 1)).max() > 1


def test_paint_inside_a_drawn_outline_fills_it(picture, backbone):
    marked = dabbed(cv2.circle(array(picture), (450, 310), 40, (0, 0, 0), 3), ((450 / 512, 310 / 512), BLUE))
    edited = array(api.paint_over(picture, image(marked), backbone=backbone)[0])
    assert delta_e(edited[cv2.circle(np.zeros((512, 512)), (450, 310), 37, 1, -1) > 0].mean(0), BLUE) < 8
