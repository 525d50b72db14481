"""Strokes as Python draws them, with no browser."""

import io
import json

import numpy as np
import pytest
import torch
from drawings import image, shapes
from PIL import Image

from sketchbridge.formats.strokes import MAX_CHARACTERS, MAX_POINTS, MAX_STROKES, parse
from sketchbridge.stages.canvas import blank_page, draw_strokes, page_of


def stroke(tool="pen", points=((20, 50), (180, 50)), **more):
    return {"tool": tool, "width": 10, "points": points, **more}


def text(*strokes, picture="any"):
    return json.dumps({"version": 1, "pages": [{"picture": picture, "strokes": strokes}]})


def draw(*strokes, page=None, picture="any"):
    drawn = draw_strokes(page or blank_page(200, 100), parse(text(*strokes, picture=picture)))
    return [(layer[0] * 255).round().byte().numpy() for layer in drawn]


@pytest.mark.parametrize(("width", "scale"), [(1, 1), (3, 1), (4, 1), (20, 1), (20, 0.5)])
def test_a_line_has_its_width_and_its_place(width, scale):
    sketch = draw(stroke(points=[(20, 50.5, scale), (180, 50.5, scale)], width=width))[0]
    ink = 1 - sketch[:, 100, 0] / 255
    assert ink.sum() == pytest.approx(width * scale, abs=0.3)
    assert np.average(np.arange(100) + 0.5, weights=ink) == pytest.approx(50.5, abs=0.25)


def test_each_output_holds_its_own_strokes():
    sketch, paint, picture, marks = draw(stroke(), stroke("dab", [(100, 50)], width=40, colour="#ffffff"))
    assert (picture == 255).all() and sketch.shape == (100, 200, 3)
    assert not sketch[50, 100].any() and not paint[50, 30].any()
    assert (paint[paint[..., 3] > 0][:, :3] == 255).all(), "A rim has the dab's own colour."
    assert paint[..., 3].sum() / 255 == pytest.approx(np.pi * 20**2, rel=0.02)
    assert marks[[50, 62], 100].tolist() == [[0, 0, 0, 255], [255, 255, 255, 255]]


def test_a_stroke_may_leave_the_page():
    sketch = draw(stroke(points=[(-500, 50), (900, 50)]), stroke(points=[(-50, -50)]))[0]
    assert not sketch[50].any() and (sketch[:40] == 255).all()


@pytest.mark.parametrize(("paper", "ink"), [((255,) * 3, 0), ((230, 215, 180), 20), ((15, 20, 40), 250)])
def test_the_eraser_leaves_the_page_s_own_paper(paper, ink):
    drawing = np.where(shapes(200) < 128, ink, paper).astype(np.uint8)
    rubbed = stroke("eraser", [(0, 50), (200, 50)], width=100)
    sketch, paint, _, marks = draw(stroke(), stroke("dab"), rubbed, page=page_of(image(drawing)))
    assert np.ptp(drawing[:98, :, 0]) > 100 and abs(sketch[:98].astype(int) - paper).max() <= 3
    assert np.array_equal(sketch[102:], drawing[102:]) and not paint[..., 3].any() and not marks[..., 3].any()


def test_a_transparent_layer_stays_one():
    layer = torch.zeros(1, 100, 200, 4)
    layer[0, 10:14, :, 3] = 1
    sketch = draw(stroke(colour="#ff0000"), stroke("eraser", [(100, 12)]), page=page_of(layer))[0]
    assert sketch[12, [30, 100], 3].tolist() == [255, 0] and sketch[50, 100].tolist() == [255, 0, 0, 255]


def test_strokes_belong_to_their_picture_through_rounding_but_to_no_other():
    own = shapes(256)
    Image.fromarray(own).save(saved := io.BytesIO(), "JPEG", quality=100)
    nudged = own.copy()
    nudged[5:7, 10:40] = 0
    others = [np.array(Image.open(saved)), own[::-1].copy(), nudged, shapes(512)]
    key = page_of(image(own)).fingerprint
    pages = [*(page_of(image(other)) for other in others), blank_page(256, 256)]
    assert [draw(stroke("dab"), page=page, picture=key)[1].any() for page in pages] == [1, 0, 0, 0, 0]


def test_a_blank_page_keeps_its_strokes_at_any_size():
    assert draw(stroke("dab"), page=blank_page(64, 300), picture="blank")[1][50, 30, 3] == 255


REFUSED = {
    "not JSON": ["{", "[]", "[" * 100_000, '{"version": "1"}'],
    "newer Sketchbridge": ['{"version": 2}'],
    "list of objects": ['{"version": 1}', text(3)],
    "fingerprint": [text(picture="../a"), text(picture=[]), text(picture="2x2:00")],
    "stroke 2 needs a tool": [text(stroke(), stroke("spray")), text(stroke(), stroke([]))],
    "colour": [text(stroke(colour="red")), text(stroke(colour=3))],
    "width": [text(stroke(width=width)) for width in (0, 1e9, "3", float("nan"), True)],
    "needs points": [
        text(stroke(points=points))
        for points in ([], 3, [[1]], [1, 2], [[1, float("inf")]], [[10**400, 1]], [[1, "2"]], [[1, 2, 9]])
    ],
    "limit of 4,000,000 characters": [" " * (MAX_CHARACTERS + 1)],
    "limit of 5,000 strokes": [text(*[stroke()] * (MAX_STROKES + 1))],
    "limit of 200,000 points": [text(stroke(points=[(1, 1)] * (MAX_POINTS + 1)))],
    "limit of 2,000 megapixels": [text(stroke(points=[(0, 0), (9000, 0)] * 100, width=2000))],
}


@pytest.mark.parametrize("words", REFUSED)
def test_malformed_and_oversized_strokes_are_refused(words):
    for strokes in REFUSED[words]:
        with pytest.raises(ValueError, match=words):
            draw_strokes(blank_page(200, 100), parse(strokes))


def test_a_batch_and_a_huge_page_are_refused():
    with pytest.raises(ValueError, match="one picture, but image has 2"):
        page_of(torch.ones(2, 8, 8, 3))
    with pytest.raises(ValueError, match="64 megapixels"):
        blank_page(16384, 16384)
