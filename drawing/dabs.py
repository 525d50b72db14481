"""Paint as dabs: strokes of one colour each, whatever their rims, ringing or grain hold."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from . import graph, labelmap, segments
from .colour import difference, to_lab
from .morphology import dilate, distance_to, erode
from .sizes import Size, resize_nearest, scaled, size_of

# More painted pixels than this tell nothing more, so a layer is shrunk until it has no more.
_MOST_PIXELS = 1 << 20
# Neighbours within this many levels belong to one patch of paint. A rim is steeper.
_STEP = 4
# A patch too thin to have an inside is a stroke if it holds this many pixels of the mark's centre line.
_SHORTEST_STROKE = 8
# A dab's colour is taken where it is at least this share of its greatest depth, clear of a soft rim.
_CORE = 0.8
# A patch's colour is exact if this share of it has that very colour; compression or a soft brush leaves less.
_EXACT = 0.8
# Inexact colours this close (CIE76) are one: within one mark, and between marks.
_SAME_IN_MARK, _SAME_COLOUR = 20.0, 4.0
# Compression moves a pixel of a dab by up to this many levels.
_RINGING = 30


@dataclass(frozen=True)
class Dabs:
    labels: np.ndarray
    """Each pixel's dab, or 0. The map has the layer's shape, but may be smaller."""
    colours: np.ndarray
    """By label."""
    pixels: np.ndarray
    """The painted pixels, as flat indices."""
    core: np.ndarray
    """For each of those, whether it is on its dab's centre line."""

    @cached_property
    def _by_dab(self) -> list[np.ndarray]:
        dab = self.labels.ravel()[self.pixels]
        return np.split(self.pixels[np.argsort(dab, kind="stable")], np.bincount(dab).cumsum())

    def pixels_at(self, size: Size, dab: int | None = None) -> np.ndarray:
        """Where the painted pixels, or those of one dab, lie on a page of another size."""
        own, pixels = size_of(self.labels), self.pixels if dab is None else self._by_dab[dab]
        places = zip(np.unravel_index(pixels, own), size, own, strict=True)
        return np.ravel_multi_index([(2 * place + 1) * new // (2 * old) for place, new, old in places], size)


def _centre_lines(inside: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `pixels`, its depth in the mask, and whether none near it is deeper."""
    width = inside.shape[1]
    depth = distance_to(np.pad(~inside, 2, constant_values=True)).ravel()
    places = pixels + 4 * (pixels // width) + 2 * (width + 4) + 2
    near = (depth[places + down * (width + 4) + across] for down, across in product(range(-2, 3), repeat=2))
    return depth[places], depth[places] + 0.5 >= reduce(np.maximum, near)


def _patches(colours: np.ndarray, pixels: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each painted pixel: its mark, its patch of smoothly joined colour, and whether it is inside that patch."""
    pairs = []
    for step in 1, width:
        beside = np.searchsorted(pixels, pixels + step).clip(max=len(pixels) - 1)
        found = (pixels[beside] == pixels + step) & ((step == width) | (pixels % width < width - 1))
        pairs.append(np.stack([np.flatnonzero(found), beside[found]]))
    touching = np.hstack(pairs)
    alike = touching[:, np.abs(colours[touching[0]].astype(np.int16) - colours[touching[1]]).max(1, initial=0) <= _STEP]
    inside = np.bincount(alike.ravel(), minlength=len(pixels)) == 4
    return graph.components(len(pixels), *touching), graph.components(len(pixels), *alike), inside


def _leaders(points: np.ndarray, radius: float, exact: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each point, the heaviest one within `radius` that follows no other. Exact points follow none."""
    leaders = np.where(exact, np.arange(len(points)), -1)
    tree = KDTree(points)
    for point in [] if exact.all() else np.lexsort((-weight, ~exact)).tolist():
        if exact[point] or leaders[point] < 0:
            near = np.array(tree.query_ball_point(points[point], radius))
            leaders[near[leaders[near] < 0]] = point
    return leaders


def _strokes(picture: np.ndarray, painted: np.ndarray, pixels: np.ndarray) -> Dabs:
    colours = picture.reshape(-1, 3)[pixels]
    mark, patch, inside = _patches(colours, pixels, picture.shape[1])
    depth, central = _centre_lines(painted, pixels)
    # Rims and ringing lie off a mark's centre line, and are thin or sloping. Paint is central, or else flat.
    centre = np.bincount(patch, central)
    possible = (np.bincount(patch, inside) > 0) | (centre >= _SHORTEST_STROKE)
    number = (possible.cumsum() * possible)[patch]
    flat = (labelmap.median_colours(colours, number)[number] == colours).all(1)
    flatness = np.bincount(patch, flat) / np.bincount(patch)
    kept = (possible & ((centre > 0) | (flatness >= 0.5)))[patch]
    # A mark with no such patch is one dab.
    whole = np.bincount(mark, kept)[mark] == 0
    dab = labelmap.relabel(np.where(whole, len(possible) + mark + 1, (patch + 1) * kept))
    count = dab.max() + 1
    table = labelmap.median_colours(colours, dab * (depth >= _CORE * graph.maxima(dab, depth, count)[dab]), count)
    area = np.bincount(dab)
    exact = np.bincount(dab, (table[dab] == colours).all(1)) >= _EXACT * area
    tones, mark_of = to_lab(table[None])[0], graph.maxima(dab, mark, count)
    # Row 0 is no dab, and is put out of every other's reach.
    tones[0], exact[0] = -1e3, True
    leader = _leaders(np.c_[tones, 2 * _SAME_IN_MARK * mark_of], _SAME_IN_MARK, exact, area)
    dab = leader[dab]
    labels, sole = np.zeros(painted.shape, np.int32), graph.maxima(mark, dab, mark.max() + 1)[mark]
    shared = np.isin(mark, mark[(dab > 0) & (dab != sole)])
    labels.flat[pixels] = np.where(shared, dab, sole)
    if shared.any():
        labels = labelmap.fill_nearest(labels) * painted
        depth, central = _depth_apart(labels, pixels)
    dab = labels.ravel()[pixels]
    # JPEG tints the very middle of a dab, so the colour is taken again from all that is near it in place and shade.
    alike = np.abs(table[dab].astype(np.int16) - colours).max(1) <= _RINGING
    inner = dab * (alike & (2 * depth >= graph.maxima(dab, depth, count)[dab]))
    inexact = ~exact & (np.bincount(inner, minlength=count) > 0)
    table[inexact] = labelmap.median_colours(colours, inner, count)[inexact]
    tones[1:] = to_lab(table[None])[0, 1:]
    leader = _leaders(tones, _SAME_COLOUR, exact, np.bincount(dab, minlength=count))
    return Dabs(labels, table[leader], pixels, _without_spurs(dab, depth, central))


def _without_spurs(dab: np.ndarray, depth: np.ndarray, central: np.ndarray) -> np.ndarray:
    """A ragged edge sends shallow branches off the centre line, which would pass for strokes of their own."""
    typical = np.bincount(dab, depth * central) / np.bincount(dab, central).clip(1)
    return central & (2 * depth >= typical[dab])


def _depth_apart(labels: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_centre_lines`, for dabs that touch one another."""
    return _centre_lines((labels > 0) & ~labelmap.borders(labels), pixels)


def under_lines(
    picture: np.ndarray, painted: np.ndarray, lines: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Paint carried on beneath lines of about `width`, so that a stroke that they cross stays one stroke."""
    clear = painted & ~lines
    hidden = lines & erode(dilate(clear, width), width) if clear.any() else clear
    if hidden.any():
        picture = np.where(hidden[..., None], labelmap.extend(picture, clear), picture)
    return picture, clear | hidden


def find_dabs(picture: np.ndarray, painted: np.ndarray) -> Dabs | None:
    """The dabs of a layer, if it has any."""
    if (count := np.count_nonzero(painted)) > _MOST_PIXELS:
        size = scaled(size_of(painted), (_MOST_PIXELS / count) ** 0.5)
        picture, painted = resize_nearest(picture, size), resize_nearest(painted.view(np.uint8), size).view(bool)
    pixels = np.flatnonzero(painted)
    if not len(pixels):
        return None
    if 2 * len(pixels) > painted.size and min(painted.shape) > 2 and _is_continuous_tone(picture):
        labels = resize_nearest(segments.segment(picture, [segments.MAIN_AREAS])[0], size_of(picture)) * painted
        core = _without_spurs(labels.ravel()[pixels], *_depth_apart(labels, pixels))
        return Dabs(labels, labelmap.median_colours(picture, labels), pixels, core)
    return _strokes(picture, painted, pixels)


def _is_continuous_tone(picture: np.ndarray) -> bool:
    """Most pixels of flat paint equal their neighbours. Those of a photo or a shaded painting do not."""
    return bool(np.mean(difference(picture[1:, 1:], picture[:-1, :-1]) > 0) > 0.5)
