"""Extract, Split, Overlay and truncation."""

import numpy as np
import pytest
import torch
from drawings import (
    BLUE,
    CIRCLE,
    FORMS,
    OUTSIDE,
    RED,
    array,
    at,
    dabbed,
    image,
    made_up_photo,
    scanned,
    shapes,
    transparent,
)

from sketchbridge import api
from sketchbridge.benchmark.measures import distance

PHOTO = np.array(made_up_photo(1, 320))


def count_colours(palette):
    return len(palette.reshape(-1, 3).unique(dim=0))


def test_extracted_flats_follow_the_picture():
    for flats in 10, 40:
        palette = api.extract(image(PHOTO), flats=flats)[1]
        assert flats / 2 < count_colours(palette) <= flats and distance(array(palette), PHOTO) < 5
    assert count_colours(api.extract(image(PHOTO), palette_style="blurred")[1]) > 1000


def test_extracted_lines_follow_intensity():
    sparse, dense = (api.extract(image(PHOTO), intensity=share)[0] < 0.5 for share in (0.02, 0.1))
    assert 0 < 1.5 * sparse.sum() < dense.sum() and dense[sparse].float().mean() > 0.9


def test_segment_masks_become_flats():
    masks = torch.zeros(2, 320, 320)
    masks[0, 100:140, 100:140], masks[1, 50:250, 60:200] = 1, 1
    palette = api.extract(image(PHOTO), segment_masks=masks)[1][0]
    assert count_colours(palette[masks[0] > 0]) == count_colours(palette[masks[1] > masks[0]]) == 1
    assert count_colours(palette[masks[1] > 0]) == 2


@pytest.mark.parametrize(
    ("paint", "lines", "ground"),
    [
        (RED, 0, 255),
        ((128, 128, 128), 0, 255),
        ((10, 10, 10), 0, 255),
        (BLUE, 185, 255),
        ((255, 255, 255), 0, (200, 175, 130)),
    ],
    ids=["colour", "grey", "dark fill", "pencil", "white on toned paper"],
)
def test_split(paint, lines, ground):
    drawn = shapes() < 128
    drawing = dabbed(np.where(drawn, np.uint8(lines), np.uint8(ground)), (CIRCLE, paint), radius=0.1)
    truth = dabbed(transparent(), (CIRCLE, paint), radius=0.1)[..., 3] > 0
    sketch, strokes, painted = map(array, api.split(image(drawing)))
    assert ((painted > 0) ^ truth).sum() < 0.1 * truth.sum()
    assert at(strokes, CIRCLE) == paint and at(strokes, OUTSIDE) == at(sketch, CIRCLE) == (255, 255, 255)
    assert (sketch[drawn] < 128).mean() > 0.95 and (sketch < 128).sum() < 1.5 * drawn.sum()


def test_split_paint_runs_under_the_lines():
    _, strokes, painted = map(
        array, api.split(image(np.minimum(dabbed(shapes(), ((0.57, 0.3), RED), radius=0.08), shapes())))
    )
    assert at(strokes, (0.57, 0.3)) == RED and painted[153, 292] == 255


def test_grabcut_outlines_the_subject():
    drawing = dabbed(scanned(np.full((256, 256, 3), 255), 0, (0.5, 0.7, 0.9), 0.1, 0.01), ((0.5, 0.5), RED), radius=0.3)
    sketch, _, painted = map(array, api.split(image(drawing), grabcut=True))
    assert painted[128, 128] == 255 and painted[10, 10] == 0 and sketch[128, 45:58].min() < 64


def test_overlays():
    below, on_line = image(np.full((512, 512, 3), 200, np.uint8)), (0.57, 0.3)
    blue = image(np.array(FORMS["blue ink"](shapes())))
    assert at(array(api.overlay(below, blue)), on_line) == (30, 60, 190)
    assert at(array(api.overlay(below, 1 - image(shapes()))), on_line) == (0, 0, 0)
    half = array(api.overlay(below, blue, style="half black"))
    assert (at(half, on_line), at(half, OUTSIDE)) == ((100,) * 3, (200,) * 3)


def test_truncation():
    layer = torch.full((1, 200, 200, 3), 0.6)
    assert torch.equal(api.truncate_condition(layer, 0), layer)
    noised = api.truncate_condition(layer, 0.04, 1)
    assert [noised.mean(), noised.std()] == pytest.approx([0.596, 0.1], abs=0.002)
    assert torch.equal(noised, api.truncate_condition(layer, 0.04, 1))
