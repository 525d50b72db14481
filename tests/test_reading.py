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
    colours,
    dabbed,
    flat_shapes,
    flats,
    image,
    made_up_photo,
    mask,
    scanned,
    shapes,
    transparent,
)
from PIL import Image

from sketchbridge import api
from sketchbridge.drawing import labelmap, reading
from sketchbridge.drawing.morphology import dilate

DABS = dabbed(transparent(), (CIRCLE, RED), (SQUARE, BLUE), (TRIANGLE, GREEN), (OUTSIDE, (200, 200, 120)))


@pytest.mark.parametrize("form", FORMS)
def test_each_saved_form_gives_the_same_flats(form, load):
    sketch, sketch_mask = load(FORMS[form](shapes(gap=0.01)))
    hinted = array(api.colour_flats(sketch, sketch_mask=sketch_mask, hints=image(DABS))[0])
    assert (hinted == flats(shapes(gap=0.01), DABS)).all(-1).mean() > 0.98
    read = array(api.colour_flats(sketch, sketch_mask=sketch_mask, hints=image(DABS))[1])[..., 0] < 128
    drawn = shapes(gap=0.01)[..., 0] < 128
    assert read[drawn].mean() > 0.95 and not (read & ~dilate(drawn, 1.5)).any()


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
    palette = array(api.colour_flats(image(shapes()), hints=hints, hints_mask=hints_mask, undabbed="proposals")[0])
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


def test_seeds_propose_other_colours_for_whole_regions():
    studies = [array(one[None]) for one in api.colour_flats(image(shapes()), studies=4)[0]]
    assert len({at(palette, CIRCLE) for palette in studies}) == 4
    assert max(len(colours(palette)) for palette in studies) == 4


def test_swatches_limit_the_colours():
    assert colours(flats(shapes(), swatches='["#ff0000"; 00f,#123456 ]')) <= {(255, 0, 0), (0, 0, 255), (18, 52, 86)}
    assert colours(flats(shapes(), swatch_image=image(flat_shapes()))) <= colours(flat_shapes())
    with pytest.raises(ValueError, match="'reddish' is not a hex colour"):
        flats(shapes(), swatches="reddish")


def lines_of(page, **options):
    return array(api.colour_flats(image(page), undabbed="empty", **options)[1])[..., 0] < 128


def hatched(spacing, width):
    """The shapes on a cross-hatched ground."""
    rows, columns = np.indices((512, 512))
    strokes = ((rows + columns) % spacing < width) | ((rows - columns) % spacing < width)
    return np.where((strokes & (flat_shapes() == flat_shapes()[0, 0]).all(-1))[..., None], np.uint8(0), shapes())


def lettered():
    page = shapes()
    for row, colour in enumerate([(0, 0, 0), RED, (90, 90, 90)]):
        cv2.putText(page, "Hi, it is 8:15!", (10, 20 + 22 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
    return page


def screentoned():
    dots = (np.indices((512, 512)) % 5 < 2).all(0)
    return np.where((dots & (flat_shapes() == RED).all(-1))[..., None], np.uint8(0), shapes())


def in_colours():
    page = shapes(width=4)
    page[:256, 270:], page[256:] = np.maximum(page[:256, 270:], np.uint8(RED)), np.maximum(page[256:], np.uint8(GREEN))
    return page


INKINGS = {
    "hatching": lambda: hatched(12, 4),
    "fine hatching": lambda: hatched(5, 1),
    "lettering": lettered,
    "screentone": screentoned,
    "coloured lines": in_colours,
}


@pytest.mark.parametrize("paper", ["clean", "scanned"])
@pytest.mark.parametrize("inking", INKINGS)
def test_all_the_ink_is_kept(inking, paper):
    drawn = INKINGS[inking]()
    page = drawn if paper == "clean" else scanned(drawn, 0.1, (0.95, 0.9, 0.8), 0.2, 0.005)
    found = lines_of(page)
    assert found[drawn.min(-1) < 110].mean() > 0.97 and found[drawn.min(-1) == 255].mean() < 0.005
    assert not reading.read(page).painted.any()
    palette = flats(page, DABS)
    assert all(
        (palette == colour).all(-1)[(flat_shapes() == colour).all(-1)].mean() > 0.97 for colour in (RED, BLUE, GREEN)
    )


@pytest.mark.parametrize("inking", INKINGS)
def test_the_ink_layer_on_white_is_the_drawing(inking):
    page = INKINGS[inking]()
    assert cv2.absdiff(array(api.overlay(torch.ones(1, 512, 512, 3), image(page))), page).max() <= 12


def test_soft_edges_have_the_inks_colour_and_not_the_papers():
    cover = 1 - shapes()[..., :1] / 255
    drawing = reading.read(np.uint8(cover * (20, 30, 120) + (1 - cover) * (240, 220, 170)))
    edge = (cover[..., 0] > 0.3) & (cover[..., 0] < 0.7)
    assert np.abs(drawing.ink[edge] - 255 * cover[edge, 0]).max() < 10
    assert np.abs(drawing.ink_colour[edge] - np.array([20, 30, 120])).max() < 12


def test_a_smudge_is_ink_but_neither_paint_nor_line():
    smudge = cv2.GaussianBlur(dabbed(np.zeros((512, 512, 3), np.uint8), (CIRCLE, (90,) * 3), radius=0.07), (0, 0), 14)
    drawing = reading.read(cv2.subtract(shapes(), smudge))
    assert not drawing.painted.any() and not drawing.lines[120:190, 120:190].any() and drawing.ink[153, 153] > 60


@pytest.mark.parametrize("desk", [(40, 30, 25), (130, 85, 50)])
def test_a_page_on_a_desk(desk):
    page, hints = scanned(np.full((800, 800, 3), desk), grain=0.02), transparent(800)
    page[144:656, 144:656] = scanned(shapes(gap=0.02), 0.15, (0.92, 0.92, 0.9), grain=0.005)
    hints[144:656, 144:656] = dabbed(transparent(), (CIRCLE, RED))
    palette = flats(page, hints)[144:656, 144:656]
    assert (at(palette, (0.2, 0.35)), at(palette, OUTSIDE)) == (RED, (255, 255, 255))
    drawing = reading.read(page)
    assert not drawing.painted.any() and (drawing.ink[:140] == 255).all()


@pytest.mark.parametrize(
    ("side", "radius", "colour"), [(2048, 0.004, RED), (512, 0.02, (170, 160, 140)), (512, 0.012, (60, 50, 90))]
)
def test_small_or_dull_dabs_in_the_drawing(side, radius, colour):
    page = dabbed(shapes(side), (CIRCLE, colour), radius=radius)
    assert at(flats(page), (0.2, 0.35)) == colour and np.array_equal(lines_of(page), lines_of(shapes(side)))


@pytest.mark.parametrize("colour", [RED, (150, 150, 150)])
def test_a_dab_smaller_than_the_pen_is_still_a_dab(colour):
    assert at(flats(dabbed(shapes(width=14), (CIRCLE, colour), radius=0.012)), (0.2, 0.35)) == colour


@pytest.mark.parametrize("layer", ["black lines on transparent", "white lines on transparent", "on black"])
def test_lines_and_dabs_on_one_layer(layer, load):
    shade, third = (0, (255, 255, 255)) if "black lines" in layer else (255, GREEN)
    rgba = np.dstack([np.full((512, 512, 3), shade, np.uint8), 255 - shapes()[..., 0]])
    page = 255 - shapes() if layer == "on black" else rgba
    sketch, sketch_mask = load(Image.fromarray(dabbed(page, (CIRCLE, RED), (SQUARE, BLUE), (TRIANGLE, third))))
    for hints in {}, {"hints": sketch, "hints_mask": sketch_mask}:
        palette = array(api.colour_flats(sketch, sketch_mask=sketch_mask, undabbed="proposals", **hints)[0])
        assert [at(palette, point) for point in ((0.2, 0.35), (0.6, 0.18), (0.3, 0.85))] == [RED, BLUE, third]


def test_a_cut_out_sketch_is_read_on_paper(load):
    opaque = dilate((flat_shapes() != flat_shapes()[0, 0]).any(-1), 20)[..., None]
    sketch, sketch_mask = load(Image.fromarray(np.dstack([shapes(), np.full((512, 512), 255, np.uint8)]) * opaque))
    assert np.array_equal(
        array(api.colour_flats(sketch, sketch_mask=sketch_mask, hints=image(DABS))[0]), flats(shapes(), DABS)
    )


def test_light_hatching_on_black_is_not_taken_for_a_photo():
    assert np.mean(lines_of(255 - hatched(5, 1)) == lines_of(hatched(5, 1))) > 0.999


@pytest.mark.parametrize("ground", [None, (5, 12, 8)])
def test_a_photo_is_traced(ground):
    photo = np.array(made_up_photo(1, 320))
    if ground:
        photo[np.hypot(*(np.indices((320, 320)) - 160)) > 100] = ground
    drawing = reading.read(photo)
    assert drawing.painted.all() and 0 < drawing.lines.mean() < 0.1 and not drawing.ink_colour.any()


def test_finished_flats_under_their_lines_come_back_as_they_are():
    lines, wanted = shapes(), flat_shapes(colours=(RED, (250, 220, 40), (128, 128, 128), (255, 255, 255)))
    cv2.circle(lines, (150, 150), 30, (0, 0, 0), 3, cv2.LINE_AA)
    cv2.circle(wanted, (150, 150), 30, (255, 255, 255), -1)
    page = np.uint8(wanted * (lines / 255))
    assert (flats(page) == wanted).all(-1).mean() > 0.985 and at(flats(page), (0.293, 0.293)) == (255, 255, 255)
    assert colours(flats(page)) == colours(wanted) and np.mean(lines_of(page) == lines_of(lines)) > 0.995


def test_pencil_darkens_the_flats_under_it():
    below = image(np.full((512, 512, 3), 120, np.uint8))
    assert max(at(array(api.overlay(below, image(scanned(shapes(), 0.7, grain=0.01)))), (0.57, 0.3))) < 90
