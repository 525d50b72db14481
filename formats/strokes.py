"""The canvas's strokes as JSON. docs/canvas.md describes the format."""

import json
import re
from typing import Any

import numpy as np

from ..drawing.brush import TOOLS, Stroke
from ..drawing.page import ANY, FINGERPRINT, Page

VERSION = 1
MAX_CHARACTERS, MAX_STROKES, MAX_POINTS = 4_000_000, 5_000, 200_000
MAX_WIDTH, MAX_COORDINATE, MAX_SCALE = 2048, 100_000, 2

type Pages = dict[str, list[Stroke]]
"""The strokes made on each picture, by its fingerprint."""


def _need(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(f"The canvas's strokes cannot be drawn: {fault}. Correct them, or press Clear on the canvas.")


def _within(value: Any, low: float, high: float) -> bool:
    return type(value) in (int, float) and low <= value <= high


def _objects(owner: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found: Any = owner.get(key)
    _need(isinstance(found, list) and all(isinstance(one, dict) for one in found), f'"{key}" is not a list of objects')
    return found


def _is_point(point: Any) -> bool:
    return (
        isinstance(point, list)
        and len(point) in (2, 3)
        and _within(point[0], -MAX_COORDINATE, MAX_COORDINATE)
        and _within(point[1], -MAX_COORDINATE, MAX_COORDINATE)
        and (len(point) == 2 or _within(point[2], 0, MAX_SCALE))
    )


def _stroke(given: Any, name: str) -> Stroke:
    colour, width, points = given.get("colour", "#000000"), given.get("width"), given.get("points")
    _need(given.get("tool") in TOOLS, f"{name} needs a tool, one of {', '.join(TOOLS)}")
    _need(isinstance(colour, str) and re.fullmatch("#[0-9a-fA-F]{6}", colour), f"{name} needs a colour like #e63946")
    _need(_within(width, 1, MAX_WIDTH), f"{name} needs a width from 1 to {MAX_WIDTH}")
    _need(
        isinstance(points, list) and points and all(map(_is_point, points)),
        f"{name} needs points like [x, y] or [x, y, scale], within {MAX_COORDINATE:,} pixels, scale 0 to {MAX_SCALE}",
    )
    red, green, blue = bytes.fromhex(colour[1:])
    path = np.array([[*point, 1][:3] for point in points], float)
    return Stroke(given["tool"], (red, green, blue), path[:, :2], width * path[:, 2])


def parse(text: str) -> Pages:
    _need(len(text) <= MAX_CHARACTERS, f"they are over the limit of {MAX_CHARACTERS:,} characters")
    if not text.strip():
        return {}
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    _need(isinstance(document, dict) and type(document.get("version")) is int, "they are not JSON with a version")
    if document["version"] > VERSION:
        raise ValueError("The canvas's strokes were saved by a newer Sketchbridge. Update the pack.")
    _need(document["version"] == VERSION, f"their version is not {VERSION}")
    given: dict[str, list[dict[str, Any]]] = {}
    for page in _objects(document, "pages"):
        picture = page.get("picture")
        _need(isinstance(picture, str) and FINGERPRINT.fullmatch(picture), "a page's picture is not a fingerprint")
        _need(picture not in given, "two pages have the same picture")
        given[str(picture)] = _objects(page, "strokes")
    _need(sum(map(len, given.values())) <= MAX_STROKES, f"they are over the limit of {MAX_STROKES:,} strokes")
    paths = (stroke.get("points") for strokes in given.values() for stroke in strokes)
    points = sum(len(path) for path in paths if isinstance(path, list))
    _need(points <= MAX_POINTS, f"they are over the limit of {MAX_POINTS:,} points")
    return {
        picture: [_stroke(stroke, f"stroke {number}") for number, stroke in enumerate(strokes, 1)]
        for picture, strokes in given.items()
    }


def key_of(page: Page, pages: Pages) -> str:
    """The fingerprint under which this page's strokes are kept, or will be."""
    keys = [page.fingerprint, *filter(page.matches, pages), ANY]
    return next((key for key in keys if key in pages), page.fingerprint)
