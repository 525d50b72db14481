"""The templates' example pictures."""

import cv2
import numpy as np
from PIL import Image
from scipy.interpolate import splev, splprep

from .. import api
from .server import ROOT

SIDE = 512
_CENTRE = np.array([256, 200])
_INK = (25, 22, 28, 255)
_RANDOM = np.random.default_rng(3)


def _path(points: list[tuple[float, float]]) -> np.ndarray:
    spline, _ = splprep(np.array(points, float).T, s=0, k=min(3, len(points) - 1))
    return np.array(splev(np.linspace(0, 1, 80), spline)).T


def _stroke(
    layer: np.ndarray, points: list[tuple[float, float]], colour: tuple[int, ...] = _INK, width: int = 3
) -> None:
    cv2.polylines(layer, [np.rint(_path(points) * 16).astype(np.int32)], False, colour, width, cv2.LINE_AA, 4)


def _polar(radius: float, turn: float) -> tuple[float, float]:
    x, y = _CENTRE + radius * np.array([np.sin(turn * 2 * np.pi), -np.cos(turn * 2 * np.pi)])
    return x, y


def _layer(marks: list[tuple[list[tuple[float, float]], tuple[int, int, int], int]]) -> np.ndarray:
    """Strokes on a transparent layer."""
    layer = np.zeros((SIDE, SIDE, 4), np.uint8)
    for points, colour, width in marks:
        cv2.polylines(layer, [_path(points).astype(np.int32)], False, (*colour, 255), width)
    return layer


def lines() -> np.ndarray:
    page = np.full((SIDE, SIDE, 3), 255, np.uint8)
    _stroke(page, [_polar(50 + _RANDOM.normal(0, 1.5), turn) for turn in np.linspace(0, 0.99, 12)])
    for petal in range(11):
        reach = 160 + _RANDOM.normal(0, 8)
        outline = (54, -0.5), (100, -0.47), (reach - 20, -0.25), (reach, 0), (reach - 20, 0.25), (100, 0.47), (54, 0.5)
        _stroke(page, [_polar(radius, (petal + side) / 11) for radius, side in outline])
    _stroke(page, [(247, 308), (243, 380), (247, 450), (243, 511)])
    _stroke(page, [(265, 308), (261, 380), (265, 450), (262, 511)])
    _stroke(page, [(243, 462), (205, 405), (140, 385), (92, 392)])
    _stroke(page, [(92, 392), (125, 446), (185, 472), (241, 468)])
    return page


def draw() -> None:
    page, coral = lines(), (238, 92, 96)
    more = page.copy()
    _stroke(more, [(266, 448), (305, 398), (370, 376), (424, 380)])
    _stroke(more, [(424, 380), (390, 432), (325, 460), (267, 456)])
    dabs = [([_polar(88, petal / 11), _polar(116, petal / 11)], coral, 14) for petal in range(11)]
    dabs += [([(246, 196), (266, 204)], (246, 190, 40), 20), ([(150, 420), (185, 438)], (92, 160, 60), 14)]
    dabs += [([(255, 440), (254, 490)], (110, 160, 70), 7)]
    head = [([_polar(88, turn) for turn in np.linspace(0, 1, 12)], (250, 205, 40), 76)]
    layers = {
        "lines": page,
        "more_lines": more,
        "dabs": _layer(dabs),
        "recolour": _layer(
            [([_polar(1, 0), _polar(1, 0.5)], (88, 48, 120), 112), ([(335, 420), (360, 410)], (120, 175, 70), 16)]
        ),
        "marks": _layer([([(420, 450), (440, 420), (452, 384)], (245, 200, 50), 34)]),
        "strokes": _layer([*head, ([_polar(4, 0), _polar(4, 0.5)], (70, 38, 18), 100)]),
    }
    layers["drawing"] = np.where(layers["dabs"][..., 3:] > 0, layers["dabs"][..., :3], page)
    for name, layer in layers.items():
        Image.fromarray(layer).save(ROOT / "example_pictures" / f"sketchbridge_{name}.png", optimize=True)
    sketch, hints = (
        api.load_image(ROOT / "example_pictures" / f"sketchbridge_{name}.png") for name in ("lines", "dabs")
    )
    flowers = api.SmallNetworks(subject="flowers")
    picture = api.render(sketch, api.colour_flats(sketch, 5, hints=hints, backbone=flowers)[0], 5, backbone=flowers)
    api.save_image(picture, ROOT / "example_pictures" / "sketchbridge_picture.png")
