"""What people bring as drawings, and the flats that come of it."""

import cv2
import numpy as np
import pytest
import torch
from drawings import (
    BLUE,
    CIRCLE,
    FORMS,
    GREEN,
    OUTSIDE,
    RED,
    SQUARE,
    TRIANGLE,
    array,
    at,
    dabbed,
    flat_shapes,
    image,
    mask,
    scanned,
    shapes,
    transparent,
)
from PIL import Image

from sketchbridge import api
from sketchbridge.drawing import labelmap

DABS = dabbed(transparent(), (CIRCLE, RED), (SQUARE, BLUE), (TRIANGLE, GREEN), (OUTSIDE, (200, 200, 120)))


def flats(page, hints=None, **options):
    return array(api.colour_flats(image(page), hints=None if hints is None else image(hints), **options)[0])


def colours(palette):
    return {tuple(colour) for colour in np.unique(palette.reshape(-1, 3), axis=0).tolist()}


@pytest.mark.parametrize("form", FORMS)
def test_each_saved_form_gives_the_same_flats(form, load):
    sketch, sketch_mask = load(FORMS[form](shapes(gap=0.01)))
    hinted = array(api.colour_flats(sketch, sketch_mask=sketch_mask, hints=image(DABS))[0])
    assert (hinted == flats(shapes(gap=0.01), DABS)).all(-1).mean() > 0.98
    proposed = array(api.colour_flats(sketch, sketch_mask=sketch_mask)[0])
    assert (cv2.absdiff(proposed, flats(shapes(gap=0.01))).max(-1) <= 8).mean() > 0.98


@pytest.mark.parametrize(("side", "width"), [(512, 1), (512, 20), (200, 2), (1500, 1)])
def test_gaps_do_not_leak(side, width):
    palette = flats(shapes(side, width, 0.02), DABS)
    assert (palette == flat_shapes(side, (RED, BLUE, GREEN, (200, 200, 120)))).all(-1).mean() > 0.98
    assert len(colours(palette)) == 4


def test_flats_have_no_halos_or_specks():
    palette = flats(shapes())
    regions = labelmap.connected(palette.astype(np.int32) @ np.int32([65536, 256, 1]))
    assert 4 <= regions.max() <= 40 and labelmap.areas(regions)[1:].min() > 200


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 128, 128), (0, 0, 0), (1, 2, 254)])
def test_a_dab_fills_its_region_exactly(colour, load):
    hints, hints_mask = load(Image.fromarray(dabbed(transparent(), (CIRCLE, colour))))
    palette = array(api.colour_flats(image(shapes()), hints=hints, hints_mask=hints_mask)[0])
    assert at(palette, (0.2, 0.35)) == colour != at(palette, OUTSIDE)


def test_two_dabs_share_a_region():
    palette = flats(shapes(), dabbed(transparent(), ((0.62, 0.3), RED), ((0.83, 0.3), BLUE)))
    assert (at(palette, (0.6, 0.18)), at(palette, (0.85, 0.42))) == (RED, BLUE)


@pytest.mark.parametrize("ground", ["white", "black", "the sketch", "painter", "painter over the sketch"])
def test_hints_as_connected(ground):
    page = shapes() if "sketch" in ground else np.full((512, 512, 3), 255 * (ground == "white"), np.uint8)
    painted = mask(dabbed(transparent(), (CIRCLE, RED))[..., 3]) if "painter" in ground else torch.zeros(1, 64, 64)
    palette = flats(shapes(), dabbed(page, (CIRCLE, RED)), hints_mask=painted)
    assert np.array_equal(palette, flats(shapes(), dabbed(transparent(), (CIRCLE, RED))))


def test_painters_lines_on_its_black_ground():
    drawn = api.colour_flats(torch.zeros(1, 512, 512, 3), sketch_mask=mask(255 - shapes()[..., 0]), hints=image(DABS))
    assert np.array_equal(array(drawn[0]), flats(shapes(), DABS))


def test_a_mask_that_only_rounding_lifts_from_zero_is_empty():
    assert np.array_equal(flats(shapes(), sketch_mask=torch.full((1, 512, 512), 1 / 255)), flats(shapes()))


def test_an_untouched_painter_gives_no_hints():
    assert np.array_equal(flats(shapes(), shapes(), hints_mask=torch.zeros(1, 512, 512)), flats(shapes()))


def test_paint_in_the_drawing_fills_its_region():
    assert at(flats(dabbed(shapes(), (SQUARE, BLUE))), (0.6, 0.18)) == BLUE


def test_a_solid_area_stays_solid():
    palette = flats(dabbed(shapes(), (CIRCLE, (0, 0, 0)), radius=0.1))
    assert colours(palette[130:180, 130:180]) == {(0, 0, 0)} and at(palette, (0.3, 0.44)) != (0, 0, 0)


def test_a_transparent_layer_without_its_mask_says_so(load):
    with pytest.raises(ValueError, match="connect the MASK"):
        api.colour_flats(load(FORMS["black on transparent"](shapes()))[0])


@pytest.mark.parametrize(
    "page", [np.full((99, 99, 3), 255, np.uint8), scanned(np.full((300, 300, 3), 255), 0, (0.9, 0.85, 0.8), 0.3, 0.015)]
)
def test_a_blank_page_is_named(page):
    with pytest.raises(ValueError, match="sketch is blank"):
        flats(page)


def test_polarity_can_be_forced():
    page = np.zeros((256, 256, 3), np.uint8)
    page[:, np.arange(256) % 16 < 8] = 255
    dark, light = (array(api.colour_flats(image(page), polarity=name)[1]) for name in ("dark lines", "light lines"))
    assert (dark[128, 108, 0], dark[128, 100, 0], light[128, 108, 0], light[128, 100, 0]) == (0, 255, 255, 0)


def test_seeds_propose_other_colours_and_open_areas_are_divided():
    studies = [array(one[None]) for one in api.colour_flats(image(shapes()), studies=4)[0]]
    assert len({at(palette, CIRCLE) for palette in studies}) == 4
    assert max(len(colours(palette)) for palette in studies) > 4


def test_swatches_limit_the_colours():
    assert colours(flats(shapes(), swatches='["#ff0000"; 00f,#123456 ]')) <= {(255, 0, 0), (0, 0, 255), (18, 52, 86)}
    assert colours(flats(shapes(), swatch_image=image(flat_shapes()))) <= colours(flat_shapes())
    with pytest.raises(ValueError, match="'reddish' is not a hex colour"):
        flats(shapes(), swatches="reddish")
