"""Limiting flats to chosen colours: reading those from text or a picture, and moving proposals onto them."""

import itertools
import re
import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import ImageColor
from scipy import ndimage
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist

from . import labelmap
from .colour import channel_max, difference, to_lab
from .morphology import dilate, distance_to
from .sizes import resize_nearest, size_of, with_area

type Colour = tuple[int, ...]

_NUMBER = r"\d*\.?\d+%?"
_TOKEN = re.compile(
    rf"""hs[lvb]a?\([^()]*\)
    | (?:rgba?\s*)?[(\[]\s*{_NUMBER}(?:[\s,/]+{_NUMBER}){{2,3}}\s*[)\]]
    | \#?[^\s,;|\#"'“”\N{{LEFT SINGLE QUOTATION MARK}}\N{{RIGHT SINGLE QUOTATION MARK}}\[\](){{}}-]+""",
    re.VERBOSE,
)

_SIDE = 512
_NOISE = 12
"""The most that JPEG changes a flat colour, in levels."""
_THINNEST = 0.25
"""A chip's width as a share of the usual one's. A caption's strokes, and the holes in its letters, are thinner."""
_ACCENT_RADIUS = 4
"""A patch of real colour counts from this size, however wide the others are."""
_PHOTO_COLOURS = 8
_DISTINCT = 20
"""The CIE76 distance within which a photo's colours count as shades of one."""


def _unreadable(text: str) -> ValueError:
    return ValueError(
        f"The swatch {text!r} is not a hex colour, an RGB triple or a CSS name. "
        "Write colours as #e63946, (230, 157, 170) or teal."
    )


def _is_level(word: str) -> bool:
    return re.fullmatch(r"0|[1-9][0-9]{0,2}", word) is not None and int(word) <= 255


def _bracketed(text: str) -> list[Colour]:
    """Levels from 0 to 255, percentages or shares of 1, with any alpha ignored."""
    numbers = re.findall(_NUMBER, text)
    if text.startswith("hs"):
        if len(numbers) < 3 or not all(number.endswith("%") for number in numbers[1:3]):
            raise _unreadable(text)
        return _named([f"{text[:3]}({','.join(numbers[:3])})"])
    if all(len(number) == 6 and number.isdigit() for number in numbers):
        return _named(numbers)
    levels = np.array([float(number.rstrip("%")) * (2.55 if "%" in number else 1) for number in numbers[:3]])
    levels *= 255 if "." in "".join(numbers[:3]) and levels.max() <= 1 else 1
    if levels.max() > 255:
        raise _unreadable(text)
    return [tuple(levels.round())]


def _named(words: Sequence[str]) -> list[Colour]:
    """Hex colours and CSS names. A name may be written apart, as in "light sky blue"."""
    colours: list[Colour] = []
    pending: list[str] = []
    for word in words:
        pending.append(word)
        name = "".join(pending)
        digits = re.fullmatch(r"(?:0x)?([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", " ".join(pending))
        if digits or name in ImageColor.colormap or name.startswith("#") or name.endswith(")"):
            try:
                colours.append(ImageColor.getrgb(f"#{digits[1]}" if digits else name)[:3])
            except ValueError as error:
                raise _unreadable(name) from error
            pending = []
        elif not any(known.startswith(name) for known in ImageColor.colormap):
            break
    if pending:
        raise _unreadable(" ".join(pending))
    return colours


def _triples(numbers: Sequence[str]) -> list[Colour]:
    """Bare numbers are levels if they all can be, in threes. Otherwise they are hex colours, as 123 and 000 are."""
    if len(numbers) % 3 or not all(map(_is_level, numbers)):
        if short := [number for number in numbers if len(number) < 3]:
            raise _unreadable(" ".join(numbers) if len(numbers) > 1 else short[0])
        return _named(numbers)
    return [tuple(map(int, numbers[start : start + 3])) for start in range(0, len(numbers), 3)]


def from_text(text: str) -> np.ndarray:
    """Hex colours, RGB triples, CSS functions and CSS names, between any usual separators, quotes or brackets."""
    words = _TOKEN.findall(unicodedata.normalize("NFKC", text).lower().replace("\ufeff", ""))
    colours: list[Colour] = []
    for (bracketed, number), run in itertools.groupby(
        words, lambda word: (word[-1] in ")]", word.isdigit() and len(word) <= 3)
    ):
        if bracketed:
            colours += [colour for word in run for colour in _bracketed(word)]
        else:
            colours += (_triples if number else _named)(list(run))
    return np.array(colours, np.uint8).reshape(-1, 3)


def _ground(labels: np.ndarray, colours: np.ndarray, radii: np.ndarray) -> int:
    """The patch that the rest lie on, or 0: one that frames them, or a white or black margin along all of them."""
    edges = labels[:2], labels[-2:], labels[:, :2], labels[:, -2:]
    sides = np.bincount(np.concatenate([np.unique(edge) for edge in edges]))
    wide = np.flatnonzero(radii >= radii.max() * _THINNEST)
    for patch in np.flatnonzero(sides[1:] >= 3) + 1:
        paper = colours[patch].min() > 255 - _NOISE or colours[patch].max() < _NOISE
        others = wide[wide != patch]
        if sides[patch] == 4 or (
            paper and len(others) > 1 and np.isin(others, labels[dilate(labels == patch, 12)]).all()
        ):
            return int(patch)
    return 0


def _patches(picture: np.ndarray, opaque: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Areas of one even colour: their labels, each one's colour, and the radius of the widest disc that it holds."""
    steps = channel_max(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    # Exact colours, where a picture has them, tell apart neighbours that are closer than JPEG's noise.
    exact = np.mean(steps[opaque] == 0) > 0.5 and np.mean(steps[opaque] == 1) < 0.002
    labels = labelmap.components(opaque & (steps <= (0 if exact else _NOISE)))
    large = labelmap.areas(labels) >= 16
    labels = labelmap.relabel(labels * large[labels])
    colours = labelmap.median_colours(picture, labels)
    # A slow gradient has no steps either.
    labels *= difference(picture, labelmap.paint(colours, labels)) <= _NOISE / 2
    depth = distance_to(np.pad(labels, 1) == 0)[1:-1, 1:-1]
    return labels, colours, ndimage.maximum(depth, labels, np.arange(len(colours)))


def _vivid(pixels: np.ndarray) -> np.ndarray:
    """A photo's main colours: the densest clusters once each pixel counts for the square of its chroma."""
    pixels = pixels[:: max(1, len(pixels) // 1500)]
    lab = to_lab(pixels[None])[0]
    near = cdist(lab, lab) < _DISTINCT
    # The floor lets a grey photo have greys.
    weights = (lab[:, 1:] ** 2).sum(1) + 4
    least = 0.02 * weights.sum()
    chosen: list[np.ndarray] = []
    while len(chosen) < _PHOTO_COLOURS and (mass := near @ weights).max() > least:
        members = near[mass.argmax()]
        chosen.append(np.average(pixels[members], 0, weights[members]))
        weights[members] = 0
    return np.rint(chosen).astype(np.uint8).reshape(-1, 3)


def from_picture(picture: np.ndarray, opaque: np.ndarray) -> np.ndarray:
    """A card's chips, without its ground and captions, or a photo's vivid main colours."""
    size = with_area(size_of(picture), _SIDE)
    picture = resize_nearest(picture, size)
    shown = resize_nearest(opaque.view(np.uint8), size).view(bool)
    if not shown.any():
        raise ValueError("swatch_image is wholly transparent. Connect a picture with colours in it.")
    labels, colours, radii = _patches(picture, shown)
    ground = _ground(labels, colours, radii) if shown.all() else 0
    on_ground = dilate(labels == ground, 2) if ground else np.zeros(size, bool)
    if on_ground.all():
        return colours[[ground]]
    shown, labels = shown & ~on_ground, labels * (labels != ground)
    usual = np.median(radii[labels[labels > 0]]) if labels.any() else np.inf
    accents = (radii >= _ACCENT_RADIUS) & (np.ptp(colours, axis=1) > 4 * _NOISE)
    chips = (labels > 0) & (accents | (radii >= usual * _THINNEST))[labels]
    if chips.sum() < 0.6 * shown.sum():
        return _vivid(picture[shown])
    return np.unique(colours[np.unique(labels[chips])], axis=0)


def snap(colours: np.ndarray, swatches: np.ndarray) -> np.ndarray:
    """The nearest swatch to each colour, once the two sets are centred and spread alike.

    Without that, a proposal far from all the swatches would fall on a single one.
    """
    proposed, allowed = to_lab(colours[None])[0], to_lab(swatches[None])[0]
    stretch = np.minimum(allowed.std(0) / (proposed.std(0) + 1e-3), 4)
    return swatches[vq(((proposed - proposed.mean(0)) * stretch + allowed.mean(0)).astype(np.float32), allowed)[0]]
