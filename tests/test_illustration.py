"""The default look: the artist's ink over shading over flats."""

import cv2
import numpy as np
import pytest
import torch
from drawings import (
    BLUE,
    CIRCLE,
    GREEN,
    OUTSIDE,
    RED,
    SQUARE,
    TRIANGLE,
    array,
    at,
    dabbed,
    delta_e,
    flat_shapes,
    image,
    made_up_photo,
    shapes,
    transparent,
)

from sketchbridge import api
from sketchbridge.benchmark.cost import measured
from sketchbridge.benchmark.illustration import shading_of
from sketchbridge.benchmark.measures import distance
from sketchbridge.drawing.colour import to_lab
from sketchbridge.drawing.form import LIGHTS, positions_of
from sketchbridge.drawing.layers import Layers
from sketchbridge.drawing.morphology import dilate
from sketchbridge.drawing.reading import read
from sketchbridge.drawing.shading import antialiased
from sketchbridge.stages.shading import _deepened

SKETCH, PALETTE = shapes(), flat_shapes()
IN_CIRCLE, INK = (PALETTE == RED).all(-1), SKETCH[..., 0] < 10
FLOWERS = api.SmallNetworks(subject="flowers")


def render(sketch=SKETCH, palette=PALETTE, **options):
    return array(api.render(image(sketch), image(palette), **options))


@pytest.mark.parametrize(
    ("colours", "error"),
    # A pure primary has no room on one side, so any shading moves its mean.
    [((RED, BLUE, GREEN, (190, 180, 150)), 2), (((255, 0, 0), (0, 0, 255), (255, 255, 0), (255, 255, 255)), 7)],
)
def test_shading_is_smooth_keeps_the_colours_and_leaves_the_ground(colours, error):
    palette = flat_shapes(512, colours)
    found = shading_of(render(palette=palette), SKETCH, palette)
    assert found["L* spread"] > 3 and found["Of which grain"] < 1.5
    assert found["Region colour error"] < error and found["% of the ground changed"] == 0


@pytest.mark.parametrize("light", LIGHTS)
def test_a_ball_is_brightest_toward_the_light(light):
    lightness = to_lab(render(light=light, keep_ink="off"))[..., 0][IN_CIRCLE]
    offsets = np.argwhere(IN_CIRCLE)[:, ::-1] - np.argwhere(IN_CIRCLE)[:, ::-1].mean(0)
    toward = (lightness - lightness.mean()) @ offsets
    assert toward @ LIGHTS[light] / np.linalg.norm(toward) > np.cos(np.pi / 6)


def test_a_white_shape_on_white_is_shaded_within_its_lines():
    picture = render(palette=np.full_like(PALETTE, 255))
    outside = (at(PALETTE, OUTSIDE) == PALETTE).all(-1) & ~dilate(INK, 4)
    assert picture[IN_CIRCLE & ~dilate(INK, 4)].std() > 3 and picture[outside].min() == 255


def test_positions_are_alike_in_regions_of_any_size_and_place():
    labels = np.ones((200, 300), np.int32)
    labels[10:50, 10:50], labels[60:180, 100:220] = 2, 3
    positions = positions_of(labels, labels == 1, LIGHTS["upper right"])
    # The middle of each square's top right third: across, down and toward the light, in the region and the figure.
    small, large = np.delete(positions[[16, 79], [43, 200]], 3, 1)
    assert np.allclose(small, large, atol=0.02) and np.allclose(small, [0.58, -0.58, 0.82] * 2, atol=0.02)
    assert positions[16, 43, 3] < positions[79, 200, 3] and not positions[labels == 1].any()


def test_realism_deepens_the_shading():
    depths = [distance(render(realism=realism, keep_ink="off"), PALETTE) for realism in (0, 0.25, 0.5, 0.75, 1)]
    assert depths[0] == 0 and (np.diff(depths) > 0).all()


def test_a_faint_shading_is_deepened_and_a_deep_one_is_left():
    small = Layers.from_palette(read(SKETCH), PALETTE)
    ripple = np.sin(np.arange(512, dtype=np.float32) / 9)[None, :, None] * np.ones((512, 1, 3), np.float32)
    faint, fair, deep = (_deepened(small, d * ripple, small.labels).std() / (d * ripple).std() for d in (2, 10, 40))
    assert 3 > faint > fair > deep == 1
    grain = np.random.default_rng(0).normal(0, 1, ripple.shape).astype(np.float32)
    assert _deepened(small, grain, small.labels).std() < 1.2


def test_it_takes_one_pass_and_repeats_itself():
    weights = api.SmallNetworks()
    with measured(torch.device("cpu"), [weights.model("image").network]) as cost:
        picture = render(backbone=weights, sketch_strength=2, stroke_strength=1.5, concat_until=0)
    assert cost.passes == 1 and np.array_equal(picture, render())


@pytest.mark.parametrize(
    ("backbone", "keep_ink", "kept"),
    [(None, "auto", True), (None, "off", False), (FLOWERS, "auto", False), (FLOWERS, "on", True)],
)
def test_keep_ink(backbone, keep_ink, kept):
    blue = np.maximum(SKETCH, np.uint8([20, 30, 120]))
    picture = render(blue, backbone=backbone, keep_ink=keep_ink)
    assert (np.median(np.abs(picture[INK].astype(int) - (20, 30, 120)).max(-1)) < 10) == kept


def test_a_painting_without_lines_gets_no_ink():
    painting = np.array(made_up_photo(1, 512))
    assert np.array_equal(render(painting), render(painting, keep_ink="off"))
    assert distance(render(painting, keep_ink="on"), render(painting)) > 0.5


def test_wrong_options_are_named():
    for options in {"keep_ink": "yes"}, {"light": "north"}:
        with pytest.raises(ValueError, match=repr(*options.values())):
            render(**options)


def test_a_large_page_is_as_sharp_as_its_drawing():
    sketch, palette = shapes(3000, 2), flat_shapes(3000)
    cv2.putText(sketch, "small print", (2200, 2900), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2)
    picture, ground = render(sketch, palette), (palette == at(palette, OUTSIDE)).all(-1)
    assert picture[sketch[..., 0] == 0].max() < 30
    assert (picture == palette).all(-1)[ground & (sketch[..., 0] == 255)].mean() > 0.9995
    # Shading runs right up to a border: it does not fade toward the plain ground's over the last small pixel.
    row = render(sketch, palette, keep_ink="off")[900].astype(int)
    edge = np.flatnonzero(~ground[900])[0]
    assert np.abs(row[edge + 1] - RED).max() > 4 > np.abs(row[edge + 1] - row[edge + 4]).max()


def test_a_border_with_no_ink_has_no_stair_steps_and_a_soft_one_gets_no_softer():
    def steepest(picture):
        return np.abs(np.diff(picture[..., 1].astype(int), axis=1))[dilate(IN_CIRCLE, 4)[:, 1:]].max()

    soft = cv2.GaussianBlur(PALETTE, (3, 3), 0.5)
    assert steepest(render(keep_ink="off")) < 0.8 * steepest(PALETTE)
    assert np.array_equal(antialiased(soft, soft, 0.7)[dilate(IN_CIRCLE, 4)], soft[dilate(IN_CIRCLE, 4)])


def test_flowers_get_a_ground_of_several_colours_that_may_be_dark():
    sketch = api.draw_sketch(256, 256, 1)
    rims = [array(one[None])[:, [0, -1]] for one in api.colour_flats(sketch, studies=6, backbone=FLOWERS)[0]]
    assert max(len(np.unique(rim.reshape(-1, 3), axis=0)) for rim in rims) > 2
    assert min(to_lab(rim)[..., 0].min() for rim in rims) < 15


def test_proposals_are_light_and_varied_and_stand_out_from_a_calm_ground():
    studies = [array(one[None]) for one in api.colour_flats(image(SKETCH), studies=6)[0]]
    assert len({at(palette, CIRCLE) for palette in studies}) == 6
    for palette in studies:
        lightness, a, b = to_lab(np.uint8([[at(palette, OUTSIDE)]]))[0, 0]
        assert lightness > 85 and np.hypot(a, b) < 20 and to_lab(palette)[..., 0].min() > 35
        assert len(np.unique(palette.reshape(-1, 3), axis=0)) <= 4
    apart = [delta_e(at(one, point), at(one, OUTSIDE)) for one in studies for point in (CIRCLE, SQUARE, TRIANGLE)]
    assert np.quantile(apart, 0.2) > 15


def edit(picture, **changes):
    changes = {name: image(value) if isinstance(value, np.ndarray) else value for name, value in changes.items()}
    edited, changed, palette = api.edit_layers(image(picture), image(SKETCH), image(PALETTE), **changes)
    assert torch.equal(edited[changed == 0], image(picture)[changed == 0])
    return array(edited), array(changed) > 0, array(palette)


@pytest.mark.parametrize("keep_ink", ["auto", "off"])
def test_an_edit_matches_a_render_of_its_layers(keep_ink):
    """The edit is not told whether the picture has its ink."""
    lines = cv2.circle(SKETCH.copy(), (450, 310), 35, (0, 0, 0), 3)
    paint = np.where(IN_CIRCLE[..., None], np.uint8((240, 200, 40)), PALETTE)
    paint = dabbed(paint, ((450 / 512, 310 / 512), BLUE))
    picture = render(light="right", keep_ink=keep_ink)
    edited, changed, palette = edit(picture, new_sketch=lines, new_palette=paint, light="right")
    wanted = render(lines, palette, light="right", keep_ink=keep_ink)
    assert changed[IN_CIRCLE].all() and changed[310, 450] and not changed[380:].any()
    assert distance(edited[None, changed], wanted[None, changed]) < 1.5
    assert (edited[lines[..., 0] < 10].max() < 40) == (keep_ink == "auto")


def test_an_erased_line_takes_its_ink_along():
    erased = SKETCH.copy()
    erased[:260, :260] = 255
    edited = edit(render(), new_sketch=erased)[0]
    assert np.abs(edited[:250, :250].astype(int) - at(PALETTE, OUTSIDE)).max() < 10


def test_an_edit_keeps_ink_on_another_backbone_when_asked():
    lines = cv2.line(SKETCH.copy(), (420, 280), (480, 360), (0, 0, 0), 3)
    picture, added = render(backbone=FLOWERS, keep_ink="on"), (lines != SKETCH).any(-1)
    on, auto = (edit(picture, new_sketch=lines, backbone=FLOWERS, keep_ink=choice)[0] for choice in ("on", "auto"))
    assert np.median(on[added]) < 10 < np.median(auto[added])


def test_paint_over_is_photographic_unless_the_look_is_asked_for():
    picture, marks = image(render()), dabbed(transparent(), ((0.88, 0.62), GREEN), radius=0.06)
    cv2.line(marks, (30, 300), (90, 400), (0, 0, 0, 255), 3)
    default, flowers, look = (
        array(api.paint_over(picture, image(marks), backbone=one)[0]) for one in (None, FLOWERS, api.SmallNetworks())
    )
    assert np.array_equal(default, flowers) and look[350, 60].max() < 30
    assert delta_e(look[(marks == (*GREEN, 255)).all(-1)].mean(0), GREEN) < 6


def test_an_open_outline_gets_a_colour_but_a_gap_between_legs_does_not():
    page = np.full((512, 512, 3), 255, np.uint8)
    crown = cv2.ellipse(page.copy(), (256, 230), (170, 150), 0, 110, 430, (0, 0, 0), 3)
    palette = array(api.colour_flats(image(crown))[0])
    assert at(palette, (0.5, 0.4)) != at(palette, (0.5, 0.95)) == at(palette, (0.05, 0.05))
    legs = np.int32([(120, 80), (390, 80), (390, 450), (310, 450), (310, 200), (200, 200), (200, 450), (120, 450)])
    cv2.line(cv2.polylines(page, [legs], True, (0, 0, 0), 3), (20, 10), (20, 500), (0, 0, 0), 6)
    palette = array(api.colour_flats(image(page))[0])
    assert at(palette, (0.5, 0.6)) == at(palette, (0.95, 0.05)) != at(palette, (0.5, 0.25))


def test_land_below_an_open_line_gets_a_colour_but_whiskers_are_no_horizon():
    page = np.full((512, 512, 3), 255, np.uint8)
    peak = cv2.polylines(page.copy(), [np.int32([(40, 400), (250, 90), (330, 250), (470, 380)])], False, (0, 0, 0), 3)
    palette = array(api.colour_flats(image(peak))[0])
    assert at(palette, (0.5, 0.6)) == at(palette, (0.02, 0.95)) != at(palette, (0.1, 0.2)) == at(palette, (0.9, 0.2))
    face = cv2.line(cv2.circle(page, (256, 256), 100, (0, 0, 0), 3), (40, 270), (470, 270), (0, 0, 0), 3)
    palette = array(api.colour_flats(image(face))[0])
    assert at(palette, (0.1, 0.9)) == at(palette, (0.1, 0.1))
