"""Hints as people make and save them."""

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
    colours,
    dabbed,
    flat_shapes,
    flats,
    image,
    jpeg,
    mask,
    scanned,
    shapes,
    transparent,
)
from PIL import Image

from sketchbridge import api

WHITE = np.full((512, 512, 3), 255, np.uint8)
THREE = (CIRCLE, RED), (SQUARE, BLUE), (TRIANGLE, GREEN)
EXPECTED = flat_shapes(colours=(RED, BLUE, GREEN, (255, 255, 255)))


def agreement(palette, expected=EXPECTED, tolerance=0):
    return (cv2.absdiff(palette, expected).max(-1) <= tolerance).mean()


def scribbled(page, width=7):
    page = page.copy()
    for (x, y), colour in THREE:
        path = np.int32([(512 * x - 40 + 16 * turn, 512 * y + (25 if turn % 2 else -20)) for turn in range(6)])
        cv2.polylines(page, [path], False, (*colour, 255), width, cv2.LINE_AA if page.shape[2] == 3 else cv2.LINE_8)
    return page


def airbrushed(sigma):
    return cv2.GaussianBlur(dabbed(WHITE, *THREE, radius=3 * sigma / 512), (0, 0), sigma)


def with_holes(page):
    layer = np.dstack([page, np.full((512, 512), 255, np.uint8)])
    layer[:3, :3] = layer[300, 20:26] = 0
    return layer


SAVED = {
    "jpeg": lambda: jpeg(dabbed(WHITE, *THREE), 50),
    "jpeg scribbles": lambda: jpeg(scribbled(WHITE), 75),
    "jpeg of a copy": lambda: jpeg(dabbed(shapes(), *THREE), 50),
    "fine scribbles": lambda: scribbled(transparent(), 1),
    "soft brush": lambda: airbrushed(4),
    "airbrush": lambda: airbrushed(11),
    "tinted paper": lambda: dabbed(scanned(WHITE, 0, (0.93, 0.85, 0.66), grain=0.008), *THREE),
    "a copy on tinted paper": lambda: dabbed(scanned(shapes(), 0.1, (0.93, 0.85, 0.66)), *THREE),
    "a copy with shifted colours": lambda: dabbed(np.uint8((shapes() / 255) ** 1.3 * (238, 244, 250) + 4), *THREE),
    "an inverted copy": lambda: dabbed(255 - shapes(), *THREE),
    "a smaller copy": lambda: cv2.resize(dabbed(shapes(), *THREE), (300, 300), interpolation=cv2.INTER_AREA),
    "a copy with transparent pixels": lambda: with_holes(dabbed(shapes(), *THREE)),
    "white with transparent pixels": lambda: with_holes(dabbed(WHITE, *THREE)),
    "a cut-out copy": lambda: (
        with_holes(dabbed(shapes(), *THREE)) * (cv2.erode(EXPECTED, None, iterations=12).min(-1) < 255)[..., None]
    ),
    "faint beside opaque": lambda: (
        dabbed(transparent(), *THREE) // np.uint8([1, 1, 1, 3]) | dabbed(transparent(), THREE[0])
    ),
    "whole flats": lambda: EXPECTED,
    "whole flats with the lines": lambda: np.minimum(EXPECTED, shapes()),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_saved_form_gives_the_flats_of_clean_dabs(form, load):
    hints, hints_mask = load(Image.fromarray(SAVED[form]()))
    palette = array(api.colour_flats(image(shapes()), hints=hints, hints_mask=hints_mask)[0])
    assert agreement(palette, tolerance=24) > 0.99 and len(colours(palette)) == 4


def painter(layer, base):
    cover = layer[..., 3:] / 255
    return {
        "hints": np.rint(layer[..., :3] * cover + base * (1 - cover)).astype(np.uint8),
        "hints_mask": mask(layer[..., 3]),
    }


@pytest.mark.parametrize("base", [0, 255, (240, 230, 200), "sketch"])
def test_half_opaque_paint_in_painter_keeps_its_colour(base):
    layer = dabbed(transparent(), *THREE) // np.uint8([1, 1, 1, 2])
    assert (
        agreement(flats(shapes(), **painter(layer, shapes() if base == "sketch" else np.array(base))), tolerance=2)
        > 0.99
    )


@pytest.mark.parametrize("source", ["Load Image", "Painter on black", "Painter on the sketch"])
def test_paint_may_cover_most_of_the_layer(source):
    sky = (120, 170, 250)
    layer = transparent()
    layer[cv2.erode(EXPECTED, None, iterations=8).min(-1) == 255] = (*sky, 255)
    layer = dabbed(layer, *THREE)
    loaded = {"hints": layer[..., :3], "hints_mask": mask(255 - layer[..., 3])}
    given = loaded if source == "Load Image" else painter(layer, shapes() * ("sketch" in source))
    assert agreement(flats(shapes(), **given), flat_shapes(colours=(RED, BLUE, GREEN, sky))) > 0.99


def test_a_mask_that_could_mean_either_says_so():
    half = torch.zeros(1, 512, 512)
    half[:, :230] = 1
    with pytest.raises(ValueError, match=r"hints_mask could mark.*mask_meaning"):
        flats(shapes(), 0 * WHITE, hints_mask=half)
    palette = flats(shapes(), 0 * WHITE, hints_mask=half, mask_meaning="1 is painted", undabbed="empty")
    assert (at(palette, CIRCLE), at(palette, TRIANGLE)) == ((0, 0, 0), (255, 255, 255))


def test_a_layer_with_no_marks_gets_a_notice(caplog):
    flats(shapes(), dabbed(WHITE, *THREE))
    assert not caplog.text
    flats(shapes(), jpeg(shapes()), undabbed="empty")
    assert "no marks in hints" in caplog.text


def test_touching_dabs_keep_their_own_colours():
    hints = WHITE.copy()
    for x, colour in (350, RED), (385, BLUE):
        cv2.circle(hints, (x, 150), 22, colour, -1, cv2.LINE_AA)
    palette = flats(shapes(), hints, undabbed="empty")
    assert (at(palette, (0.6, 0.18)), at(palette, (0.85, 0.42))) == (RED, BLUE) and len(colours(palette)) == 3


def test_hundreds_of_dabs():
    lines, hints = np.full((640, 640, 3), 255, np.uint8), transparent(640)
    lines[::32], lines[:, ::32] = 0, 0
    wanted = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    for row, column in np.ndindex(20, 20):
        cv2.circle(hints, (32 * column + 16, 32 * row + 16), 5, (*wanted[row, column].tolist(), 255), -1)
    assert np.array_equal(flats(lines, hints)[5::32, 27::32], wanted)


@pytest.mark.parametrize("under_the_lines", [False, True])
def test_a_scribble_fills_what_it_enters_and_a_spill_does_not(under_the_lines):
    page = shapes()
    cv2.line(page, (370, 77), (370, 230), (0, 0, 0), 3)
    hints = dabbed(WHITE, ((0.445, 0.3), RED), radius=0.04)
    cv2.line(hints, (320, 150), (458, 150), BLUE, 9)
    palette = flats(page, np.minimum(hints, page) if under_the_lines else hints, undabbed="empty")
    assert [at(palette, point) for point in ((0.2, 0.35), (0.6, 0.18), (0.85, 0.42))] == [RED, BLUE, BLUE]
    assert at(palette, OUTSIDE) == at(palette, (0.93, 0.3)) == at(palette, (0.5, 0.3)) == (255, 255, 255)


def test_hints_overrule_paint_in_the_drawing():
    palette = flats(dabbed(shapes(), (CIRCLE, GREEN), (SQUARE, BLUE)), dabbed(transparent(), ((0.2, 0.3), RED)))
    assert (at(palette, CIRCLE), at(palette, SQUARE)) == (RED, BLUE)
