"""Flat paint made part of a picture: it takes the light and the texture that are there."""

from dataclasses import dataclass

import cv2
import numpy as np

from . import labelmap
from .colour import channel_max, to_lab
from .layers import Layers
from .marks import sample
from .morphology import distance_to, gradient

# Paint within about this distance (CIE76) of what lies beside it has that colour, as if picked from it.
# Light and shade change one surface's lightness, so that counts for less than its hue.
_ALIKE, _WEIGHTS = 14.0, np.array([0.6, 1, 1], np.float32)
# It carries its surroundings on, as sky over a chimney does, if this share of its border is of its colour.
_CONTINUES = 0.22
# A surface's light varies by no more than this factor. More is another thing that lies on it.
_MOST_LIGHT = 1.6
# Across two grains, it changes by less than this share. A steeper change is the border of another surface.
_STEEPEST_LIGHT = 0.1
# Brightness is measured from this many levels below black, or the grain of a shadow would count as a strong light.
_BLACK_LEVEL = 24
# Texture stays within this many times its median size. What is stronger is an edge.
# Paint fills the pits of a rough surface, which then varies by no more than this share of its brightness.
_TEXTURE_RANGE, _MOST_RELIEF = 3.0, 0.18
# No surface spans more than this many levels between its channels. A purer colour, as a screen's primaries are, is
# brought toward the brightest and darkest that the picture has there, as far as these levels.
_PUREST_SURFACE, _DIMMEST_PEAK, _PALEST_FLOOR = 200, 180, 40
# A channel is moved at most this many levels from the end of its range, to leave room for light and texture.
_HEADROOM = 22


@dataclass(frozen=True)
class Blend:
    """All have the picture's size, and count where it was painted."""

    colours: np.ndarray
    """The paint in the light that falls on it."""
    texture: np.ndarray
    """In levels, to be added."""
    continues: np.ndarray
    """Where it is more of what surrounds it, and not a thing of its own."""


def carried_in(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(H, W, C) values, continued smoothly to where their weight is 0: the push-pull of Gortler et al. (1996)."""
    if max(weight.shape) == 1:
        return values
    small_weight = cv2.pyrDown(weight)
    small = np.atleast_3d(cv2.pyrDown(values * weight[..., None])) / np.maximum(small_weight, 1e-12)[..., None]
    coarse = np.atleast_3d(cv2.pyrUp(carried_in(small, np.minimum(4 * small_weight, 1)), dstsize=weight.shape[::-1]))
    return coarse + weight[..., None] * (values - coarse)


def _without_edges(detail: np.ndarray, area: np.ndarray, most: float = np.inf) -> np.ndarray:
    limit = min(_TEXTURE_RANGE * float(np.median(np.abs(detail[area]))) + 1e-3, most)
    return limit * np.tanh(detail / limit)


def _tiled(detail: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Texture for everywhere, in blocks from the largest square of `source`. They are shifted, or a pattern shows."""
    room = cv2.distanceTransform(np.pad(source, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(room.argmax(), room.shape)
    if (half := int(room.max())) < 2:
        return np.zeros_like(detail)
    rows, columns = slice(row - half + 1, row + half), slice(column - half + 1, column + half)
    tile = _without_edges(detail[rows, columns], source[rows, columns])
    down, across = np.arange(len(detail))[:, None], np.arange(detail.shape[1])
    shifts = np.random.default_rng(0).integers(0, half, (2, len(detail) // half + 1, detail.shape[1] // half + 1))
    shift = shifts[:, down // half, across // half]
    return tile[down % half + shift[0], across % half + shift[1]]


def blend(picture: np.ndarray, after: Layers, painted: np.ndarray, grain: float) -> Blend:
    """How the flats of `after` look where they were `painted`. Detail finer than `grain` pixels is texture."""
    labels = labelmap.fill_nearest(after.labels * painted)
    paint, away = labelmap.extend(after.palette, painted), distance_to(painted)
    seen = cv2.medianBlur(picture, 5)
    apart = (to_lab(seen) - to_lab(paint)) * _WEIGHTS
    alike = np.exp(-np.einsum("hwc,hwc->hw", apart, apart) / np.float32(_ALIKE**2)) * ~painted
    border = labels * (~painted & (away <= 3))
    share = np.bincount(border.ravel(), alike.ravel(), labels.max() + 1) / labelmap.areas(
        border, labels.max() + 1
    ).clip(1)
    continues = (share > _CONTINUES)[labels]

    # A thing of its own lies in the light of the surface under it, and shows that surface's texture.
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) + np.float32(_BLACK_LEVEL)
    smooth = cv2.GaussianBlur(grey, (0, 0), grain)
    surfaces = labelmap.components(gradient(smooth) * grain < _STEEPEST_LIGHT * smooth) * painted
    usual = labelmap.region_means(smooth[..., None], surfaces)[surfaces, 0]
    light = np.where((surfaces > 0) & (usual > 0), smooth / usual.clip(1), 1).astype(np.float32)
    light = cv2.GaussianBlur(light.clip(1 / _MOST_LIGHT, _MOST_LIGHT), (0, 0), grain)
    light /= light[painted].mean()
    relief = _without_edges(grey / smooth - 1, painted, _MOST_RELIEF)
    room = min(_HEADROOM, 255 * float(np.std((light + relief)[painted])))
    colours = _exposed(paint, seen).clip(room, 255 - room)
    lit = colours + np.float32(_BLACK_LEVEL)
    own, texture = _spilled(colours, lit * (light - 1)[..., None]), lit * relief[..., None]
    if continues.any():
        # More of the same meets its surroundings with no step, and borrows their texture. What it hides is gone.
        weight = np.minimum(2 * alike, 1) ** 2 * (away > 1)
        joined = paint + carried_in(seen - paint.astype(np.float32), weight.astype(np.float32))
        borrowed = _tiled(grey - smooth, (alike > np.exp(-2)) & (away > 1))[..., None]
        own, texture = (np.where(continues[..., None], *pair) for pair in ((joined, own), (borrowed, texture)))
    return Blend(own, texture, continues)


def _exposed(paint: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The paint, with its purest colours as a camera would have seen them in this picture."""
    peak = max(np.quantile(sample(picture), 0.98), _DIMMEST_PEAK)
    floor = min(np.quantile(sample(picture), 0.1), _PALEST_FLOOR)
    span = channel_max(paint) - ~channel_max(~paint)
    purity = ((span - np.float32(_PUREST_SURFACE)) / (255 - _PUREST_SURFACE)).clip(0)[..., None]
    return paint + purity * (np.float32(floor) + paint * np.float32((peak - floor) / 255 - 1))


def _spilled(colours: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Light cannot brighten a channel that is full, so it spills into the others, as a highlight does."""
    lit = colours + change
    return np.minimum(lit + (channel_max(lit) - 255).clip(0)[..., None] / 2, 255).clip(0)
