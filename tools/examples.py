"""The templates' example pictures, and the strokes on them.

python -m sketchbridge.tools.examples draws the pictures anew. Saved strokes know a picture by its look, so this sets
aside those that users made on the old ones. Run tools.publish after it.
"""

import json
from typing import Any

import cv2
import numpy as np
from PIL import Image
from scipy.interpolate import splev, splprep

from .. import api
from ..drawing.page import Page
from ..formats.files import open_rgba
from ..formats.strokes import VERSION, parse
from ..stages.canvas import Drawn, draw_strokes
from .server import ROOT

type Points = list[tuple[float, float]]

SIDE = 512
_CENTRE = np.array([256, 200])
_INK = (25, 22, 28, 255)
_RANDOM = np.random.default_rng(3)


def _path(points: Points, count: int = 80) -> np.ndarray:
    spline, _ = splprep(np.array(points, float).T, s=0, k=min(3, len(points) - 1))
    return np.array(splev(np.linspace(0, 1, count), spline)).T


def _stroke(layer: np.ndarray, points: Points) -> None:
    cv2.polylines(layer, [np.rint(_path(points) * 16).astype(np.int32)], False, _INK, 3, cv2.LINE_AA, 4)


def _polar(radius: float, turn: float) -> tuple[float, float]:
    x, y = _CENTRE + radius * np.array([np.sin(turn * 2 * np.pi), -np.cos(turn * 2 * np.pi)])
    return x, y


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


def _mark(tool: str, points: Points, colour: str, width: float) -> dict[str, Any]:
    path = _path(points, 4 * len(points)) if len(points) > 2 else np.array(points, float)
    return {"tool": tool, "colour": colour, "width": width, "points": path.round(1).tolist()}


def _ring(radius: float, centre: tuple[float, float] = (256, 200)) -> Points:
    turns = np.linspace(0, 2 * np.pi, 12)
    return [(centre[0] + radius * np.sin(turn), centre[1] - radius * np.cos(turn)) for turn in turns]


DABS = [
    *(_mark("dab", [_polar(88, petal / 11), _polar(116, petal / 11)], "#ee5c60", 14) for petal in range(11)),
    _mark("dab", [(246, 196), (266, 204)], "#f6be28", 20),
    _mark("dab", [(150, 420), (185, 438)], "#5ca03c", 14),
    _mark("dab", [(255, 440), (254, 490)], "#6ea046", 7),
]
EDIT = [
    _mark("pen", [(266, 448), (305, 398), (370, 376), (424, 380)], "#19161c", 4),
    _mark("pen", [(424, 380), (390, 432), (325, 460), (267, 456)], "#19161c", 4),
    _mark("dab", [(335, 420), (360, 410)], "#78af46", 16),
    _mark("dab", [(256, 200)], "#583078", 18),
]
BUD = [_mark("dab", [(420, 450), (440, 420), (452, 384)], "#f5c832", 34)]
PATCHES = [_mark("dab", _ring(88), "#facd28", 76), _mark("dab", [(256, 200)], "#462612", 104)]
SUN = [_mark("pen", _ring(44, (432, 80)), "#000000", 4), _mark("dab", [(432, 80)], "#f6be28", 14)]


def page(name: str) -> Page:
    """The example of that name. With none, the blank page."""
    return Page(open_rgba(ROOT / "example_pictures" / f"{name}.png")) if name else Page.white((SIDE, SIDE))


def as_json(name: str, strokes: list[dict[str, Any]]) -> str:
    pages = [{"picture": page(name).fingerprint, "strokes": strokes}]
    return json.dumps({"version": VERSION, "pages": pages}, separators=(",", ":")) if strokes else ""


def drawn(name: str, strokes: list[dict[str, Any]]) -> Drawn:
    return draw_strokes(page(name), parse(as_json(name, strokes)))


def draw() -> None:
    Image.fromarray(lines()).save(ROOT / "example_pictures" / "lines.png", optimize=True)
    (sketch, hints, *_), flowers = drawn("lines", DABS), api.SmallNetworks(subject="flowers")
    picture = api.render(sketch, api.colour_flats(sketch, 5, hints=hints, backbone=flowers)[0], 5, backbone=flowers)
    api.save_image(picture, ROOT / "example_pictures" / "photo.png")


if __name__ == "__main__":
    draw()
