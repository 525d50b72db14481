"""One drawing, in the forms in which people save it."""

import io

import cv2
import numpy as np
import torch
from PIL import Image

from sketchbridge import api

RED, BLUE, GREEN = (220, 40, 50), (40, 80, 210), (60, 170, 80)
# A point inside each shape of `shapes`, and one outside them all.
CIRCLE, SQUARE, TRIANGLE, OUTSIDE = (0.3, 0.3), (0.72, 0.3), (0.5, 0.76), (0.08, 0.9)


def image(picture):
    return torch.from_numpy(np.atleast_3d(picture).copy())[None] / 255


def mask(values):
    return image(values)[..., 0]


def array(tensor):
    return (tensor[0] * 255).round().byte().numpy()


def at(picture, point):
    return tuple(picture[int(point[1] * picture.shape[0]), int(point[0] * picture.shape[1])].tolist())


def flats(page, hints=None, **options):
    return array(api.colour_flats(image(page), hints=None if hints is None else image(hints), **options)[0])


def colours(palette):
    return {tuple(colour) for colour in np.unique(palette.reshape(-1, 3), axis=0).tolist()}


def shapes(side=512, width=3, gap=0.0):
    """A circle, a square and a triangle in black on white. `gap` opens each, as a share of the side."""
    page = np.full((side, side, 3), 255, np.uint8)

    def points(*shares):
        return np.rint(np.array(shares) * side).astype(np.int32)

    cv2.circle(page, points(0.3, 0.3).tolist(), round(0.17 * side), (0, 0, 0), width, cv2.LINE_AA)
    outlines = [
        points((0.57, 0.15), (0.88, 0.15), (0.88, 0.45), (0.57, 0.45)),
        points((0.5, 0.55), (0.8, 0.88), (0.2, 0.88)),
    ]
    cv2.polylines(page, outlines, True, (0, 0, 0), width, cv2.LINE_AA)
    for x, y in (0.3, 0.13), (0.7, 0.45), (0.5, 0.88):
        left, top, bottom = points(x - gap / 2, y - 0.04, y + 0.04)
        page[top:bottom, left : left + int(gap * side)] = 255
    return page


def dabbed(page, *dabs, radius=0.02):
    page = page.copy()
    for (x, y), colour in dabs:
        centre = int(x * page.shape[1]), int(y * page.shape[0])
        cv2.circle(page, centre, round(radius * len(page)), (*colour, 255)[: page.shape[2]], -1)
    return page


def transparent(side=512):
    return np.zeros((side, side, 4), np.uint8)


def jpeg(picture, quality=60):
    Image.fromarray(picture).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(buffer))


def scanned(page, darkest=0.0, tint=(1, 1, 1), shade=0.0, grain=0.0):
    random = np.random.default_rng(0)
    ink = (1 - page / 255) * (1 - darkest) * (1 - grain * 8 * random.random((*page.shape[:2], 1)))
    light = 1 - shade * np.add.outer(*(np.linspace(0, 0.7, side) ** 2 for side in page.shape[:2]))[..., None]
    return (
        ((1 - ink) * light * np.array(tint) * 255 + random.normal(0, 255 * grain, light.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )


def _layer(page, shade):
    return Image.fromarray(np.dstack([np.full_like(page, shade), 255 - page[..., 0]]))


FORMS = {
    "white on black": lambda page: Image.fromarray(255 - page),
    "grey": lambda page: Image.fromarray(page[..., 0]),
    "one bit": lambda page: Image.fromarray(page[..., 0] > 127),
    "indexed": lambda page: Image.fromarray(page).quantize(16),
    "16 bit": lambda page: Image.fromarray(page[..., 0].astype(np.uint16) * 257),
    "jpeg": lambda page: Image.fromarray(jpeg(page, 40)),
    "faint pencil": lambda page: Image.fromarray(scanned(page, 0.75, grain=0.01)),
    "blue ink": lambda page: Image.fromarray(np.maximum(page, np.uint8([30, 60, 190]))),
    "tinted paper": lambda page: Image.fromarray(scanned(page, 0.1, (0.93, 0.85, 0.66))),
    "phone photo": lambda page: Image.fromarray(jpeg(scanned(page, 0.35, (0.9, 0.86, 0.8), 0.55, 0.015))),
    "black on transparent": lambda page: _layer(page, 0),
    "white on transparent": lambda page: _layer(page, 255),
}


def made_up_photo(seed, side=128):
    """Shaded discs on a coloured ground."""
    random = np.random.default_rng(seed)
    picture = np.full((side, side, 3), random.integers(0, 255, 3), np.uint8)
    for _ in range(4):
        centre = random.integers(0, side, 2).tolist()
        cv2.circle(picture, centre, int(random.integers(side // 8, side // 3)), random.integers(0, 255, 3).tolist(), -1)
    shading = cv2.resize(random.normal(0, 10, (side // 8, side // 8)), (side, side))[..., None]
    return Image.fromarray((picture + shading).clip(0, 255).astype(np.uint8))


def flat_shapes(side=512, colours=(RED, BLUE, GREEN, (190, 180, 150))):
    """The flats of `shapes`."""
    labels = cv2.connectedComponents((shapes(side, 1)[..., 0] > 200).astype(np.uint8), connectivity=4)[1]
    palette = np.full((side, side, 3), colours[3], np.uint8)
    for point, colour in zip((CIRCLE, SQUARE, TRIANGLE), colours, strict=False):
        palette[labels == at(labels[..., None], point)[0]] = colour
    return palette


def delta_e(first, second):
    lab = cv2.cvtColor(np.float32([[first, second]]) / 255, cv2.COLOR_RGB2Lab)[0]
    return float(np.linalg.norm(lab[0] - lab[1]))
