"""Each piece of an edit is drawn by itself, in the light of the picture, at a cost that follows its size."""

import cv2
import numpy as np
import pytest
import torch
from drawings import BLUE, GREEN, RED, array, delta_e, flat_shapes, image, shapes, transparent

from sketchbridge import api
from sketchbridge.backbones.small import FLOWERS, bundled
from sketchbridge.benchmark.cost import measured
from sketchbridge.drawing import labelmap
from sketchbridge.drawing.morphology import dilate
from sketchbridge.formats.recent import forget_drawings

YELLOW, SKY = (240, 200, 40), (120, 165, 220)


def spot(layer, centre, radius, colour=(0, 0, 0), width=-1):
    return cv2.circle(layer.copy(), centre, radius, (*colour, 255), width)


@pytest.fixture(params=["look", "flowers", "SD-v1.5"])
def any_backbone(request):
    name = request.param
    return request.getfixturevalue("analytic") if name == "SD-v1.5" else bundled(FLOWERS * (name == "flowers"))


def test_a_further_stroke_leaves_earlier_edits_as_they_were(any_backbone):
    sketch, palette = cv2.line(shapes(), (371, 77), (371, 230), (0, 0, 0), 3), flat_shapes()
    layers = api.render(image(sketch), image(palette), backbone=any_backbone), image(sketch), image(palette)
    lines, paint, earlier = transparent(), transparent(), None
    for stroke in [
        {"centre": (330, 150), "radius": 8, "colour": YELLOW},
        # The region next door, a new shape with no dab, a patch, and a shape inside the first region.
        {"centre": (410, 150), "radius": 8, "colour": GREEN},
        {"centre": (440, 300), "radius": 30, "width": 3},
        {"centre": (340, 300), "radius": 26, "colour": RED},
        {"centre": (330, 195), "radius": 16, "width": 3},
    ]:
        lines, paint = (spot(lines, **stroke), paint) if "width" in stroke else (lines, spot(paint, **stroke))
        # What is kept between runs must not be what makes them agree.
        forget_drawings()
        edits = api.edit_layers(
            *layers, new_sketch=image(lines), new_palette=image(paint), backbone=any_backbone, steps=2
        )
        if earlier:
            repainted, moved = ((edits[which] != earlier[which]).any(-1)[0].numpy() for which in (2, 0))
            assert moved[repainted].any() and not moved[~dilate(repainted, 26)].any(), stroke
            if "colour" in stroke:
                assert not moved[(earlier[2] != layers[2]).any(-1)[0].numpy()].any()
        earlier = edits


def landscape():
    """A sky that pales downward, with grain, over a wall that is lit from the left and has a chimney."""
    down, across = np.mgrid[:256, :256][..., None]
    picture = np.where(down < 150, np.add(SKY, (down - 100) / 3), np.multiply((150, 130, 110), 1.3 - across / 400))
    picture[80:150, 110:140] = 50, 35, 30
    return (picture + np.random.default_rng(0).normal(0, 4, (256, 256, 1))).clip(0, 255).astype(np.uint8)


def test_a_further_mark_leaves_earlier_ones_as_they_were(any_backbone):
    first = spot(transparent(256), (60, 60), 15, RED)
    results = []
    for marks in first, spot(first, (95, 60), 15, YELLOW):
        forget_drawings()
        results.append(array(api.paint_over(image(landscape()), image(marks), backbone=any_backbone, steps=2)[0]))
    moved = (results[0] != results[1]).any(-1)
    assert moved[60, 95] and not moved[first[..., 3] > 0].any()


def test_sky_painted_over_a_chimney_leaves_no_trace(any_backbone):
    picture, marks = landscape(), cv2.rectangle(transparent(256), (104, 74), (146, 149), (*SKY, 255), -1)
    edited = array(api.paint_over(image(picture), image(marks), backbone=any_backbone)[0]).astype(np.float32)
    beside, over = edited[66:144, 20:78], edited[66:144, 96:154]
    assert np.abs(cv2.blur(over, (5, 5)) - cv2.blur(beside, (5, 5))).max() < 14
    assert np.diff(over[14:, 16:42], axis=1).std() > 0.5 * np.diff(beside, axis=1).std()


def test_pure_red_takes_the_light_and_texture_of_a_wall(any_backbone):
    picture, marks = landscape(), cv2.rectangle(transparent(256), (30, 180), (220, 230), (255, 0, 0, 255), -1)
    edited = array(api.paint_over(image(picture), image(marks), backbone=any_backbone)[0]).astype(np.float32)
    red, wall = edited[186:224, 36:214], picture[186:224, 36:214, 0].astype(np.float32)
    assert red[..., 0].mean() < 235 and red[..., 1:].mean() < 60
    assert np.corrcoef(np.diff(red[..., 0]).ravel(), np.diff(wall).ravel())[0, 1] > 0.3
    assert red[:, :40, 0].mean() > red[:, -40:, 0].mean() + 15


def rings(count):
    """A page with `count` squared new shapes, each with a dab, and as many pixels for each at any count."""
    page = np.full((128 * count, 128 * count, 3), 255, np.uint8)
    lines, paint = page.copy(), transparent(128 * count)
    for centre in np.ndindex(count, count):
        centre = (128 * np.array(centre) + 64).tolist()
        lines, paint = spot(lines, centre, 36, width=2), spot(paint, centre, 4, BLUE)
    return image(page), image(lines), image(paint)


def test_cost_follows_the_edit_and_progress_is_told_throughout(monkeypatch):
    """The work is counted as the pixels that are searched for their nearest region, which most steps do."""
    searched, fill_nearest = [], labelmap.fill_nearest
    monkeypatch.setattr(labelmap, "fill_nearest", lambda labels: searched.append(labels.size) or fill_nearest(labels))
    per_shape = []
    for count in 2, 6:
        (page, lines, paint), told = rings(count), []
        searched.clear()
        options = {"backbone": bundled(FLOWERS), "steps": 1, "watch": lambda done, _, told=told: told.append(done)}
        palette = api.edit_layers(page, page, page, new_sketch=lines, new_palette=paint, **options)[2]
        assert delta_e(array(palette)[-40, -64], BLUE) < 1
        assert told == sorted(told) and len(set(told)) > count**2
        per_shape.append(sum(searched) / count**2)
    assert 0 < per_shape[1] < 2.5 * per_shape[0]


def test_a_run_with_one_more_stroke_draws_only_that():
    weights, picture = api.SmallNetworks(subject=FLOWERS), image(landscape())
    first = spot(transparent(256), (60, 60), 15, RED)
    second, passes = spot(first, (200, 200), 15, YELLOW), []
    for marks, options in (first, {}), (second, {}), (second, {"seed": 1}), (second, {"realism": 0.9}):
        with measured(torch.device("cpu"), [weights.model("image").network]) as cost:
            api.paint_over(picture, image(marks), backbone=weights, **options)
        passes.append(cost.passes)
    assert passes == [passes[0] * share for share in (1, 1, 2, 2)] and passes[0] > 0
