"""Marks on a copy of a picture: which picture it copies, how saving changed its colours, and what was added."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from . import ink, labelmap, marks, pen
from .colour import channel_max, difference
from .marks import ROUNDING, Paint, sample
from .morphology import broad_parts, close, gradient, widen
from .reading import Drawing
from .shading import with_ink
from .sizes import resize, resize_nearest, rim, size_of

# A colour profile moves no colour by more than this many levels. A change that does is paint.
_MOST_SHIFT = 64
# Its fit takes the pixels within each of these many levels in turn, and so lets go of the marks.
_FIT_TOLERANCES = (_MOST_SHIFT, 24, 12, 8, 6)
# Among fewer colours than this, a shift of them all cannot be told from a recolouring.
_FEWEST_COLOURS = 6
# A shift keeps this share of the contrast. Flat paint fits too, but keeps none.
_KEPT_CONTRAST = 0.7
# An edge spans this many levels. A copy keeps this share of the edges or lines. Marks alone have next to none.
_EDGE, _KEPT_EDGES = 32, 0.25
# Dabs cover less than this share of a picture, so a layer that agrees with more of it is a copy.
_KEPT_AREA = 0.1
# A mask narrower than this many pixels is a few clear pixels, and was not brushed on.
_NARROWEST_BRUSH = 5
# JPEG smears an edge's colour over this many pixels, and leaves specks of fewer than this many.
_SMEAR, _SPECK = 7, 16
_LINEAR = ((np.arange(256, dtype=np.float32) / 255 + 0.055) / 1.055) ** 2.4


@dataclass(frozen=True)
class Marks:
    colours: np.ndarray
    painted: np.ndarray
    masked: np.ndarray | None = None
    """Where a mask was brushed on a copy, which kept its pixels."""
    base: np.ndarray | None = None
    """The picture that the layer is a copy of, if it is one."""
    exact: bool = True
    """Whether the colours are free of compression."""

    def resized(self, size: tuple[int, int]) -> Self:
        if size == size_of(self.painted):
            return self
        painted, masked = (
            None if one is None else resize_nearest(one.view(np.uint8), size).view(bool)
            for one in (self.painted, self.masked)
        )
        assert painted is not None
        return replace(self, colours=resize_nearest(self.colours, size), painted=painted, masked=masked)


def _terms(colours: np.ndarray) -> np.ndarray:
    """A profile mixes the channels in linear light, and bends each one's curve."""
    return np.concatenate([_LINEAR[colours], colours / np.float32(255), np.ones_like(colours[..., :1])], axis=-1)


def _shifted(colours: np.ndarray, shift: np.ndarray) -> np.ndarray:
    light = np.maximum(_terms(colours) @ shift, _LINEAR[0])
    return np.rint(255 * (1.055 * light ** np.float32(1 / 2.4) - 0.055)).clip(0, 255).astype(np.uint8)


def _fit_shift(seen: np.ndarray, base: np.ndarray) -> np.ndarray | None:
    """The global change of colour between two lists of pixels, if there is one."""

    def apart(colours: np.ndarray) -> np.ndarray:
        return difference(seen[None], colours[None])[0]

    terms, same = _terms(base), np.eye(7, 3, dtype=np.float32)
    shift, missed = same.copy(), apart(base)
    for tolerance in _FIT_TOLERANCES:
        for channel, values in enumerate(seen.T):
            # Errors count in levels and not in light, and a clipped value says nothing.
            weight = ((missed <= tolerance) & (values > 0) & (values < 255)) / (_LINEAR[values] + 0.01)
            weighted = terms.T * weight
            wanted = weighted @ (_LINEAR[values] - terms[:, channel])
            shift[:, channel] = same[:, channel] + np.linalg.solve(weighted @ terms + 0.01 * np.eye(7), wanted)
        missed = apart(_shifted(base, shift))
    explained, unshifted = missed <= ROUNDING, apart(base) <= ROUNDING
    if _shifted(base, shift).std(0).sum() < _KEPT_CONTRAST * base.std(0).sum():
        return None
    shades = len(np.unique(base[explained & ~unshifted] // 16, axis=0))
    return shift if shades >= _FEWEST_COLOURS and explained.sum() > unshifted.sum() else None


def _edges(picture: np.ndarray, window: int = 3) -> np.ndarray:
    return channel_max(gradient(picture, window)) > _EDGE


def _past_compression(picture: np.ndarray, unmarked: np.ndarray) -> Paint:
    """The marks of an inexact copy. Compression smears colour across the base's edges, but keeps brightness."""
    colours, painted = marks.differing(picture, unmarked)
    smeared = _edges(unmarked, _SMEAR)
    sure = pen.drop_specks(painted & ~smeared, _SPECK) | broad_parts(painted, _SMEAR)
    painted &= widen(sure, _SMEAR)
    grey, known = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (picture, unmarked))
    # A hairline is lost with the ringing, and is found by its brightness, which no neighbour in the base has.
    beyond = cv2.max(cv2.subtract(grey, widen(known, 3)), cv2.subtract(~widen(~known, 3), grey)) > _EDGE
    lines = pen.drop_specks(widen(beyond, 3) & (cv2.absdiff(grey, known) > _EDGE), _SPECK)
    hairlines = lines & ~broad_parts(lines, 3) & ~broad_parts(painted, _SMEAR)
    painted &= ~widen(hairlines, _SMEAR) | labelmap.touched(labelmap.components(painted), broad_parts(painted, _SMEAR))
    return cv2.copyTo(picture, (lines & ~painted).view(np.uint8), colours.copy()), painted | lines


@dataclass(frozen=True)
class Copy:
    base: np.ndarray
    unmarked: np.ndarray
    """The base as the layer holds it: at its size, and with its shift of colour."""
    exact: bool
    recognisable: bool
    """Whether the base's own colours show in it. If not, it was painted all over."""

    def marks(self, picture: np.ndarray, mask: np.ndarray | None, meaning: str) -> Marks:
        """What differs from the base, and what the layer's mask adds to that."""
        if self.exact:
            colours, painted = picture, difference(picture, self.unmarked) > ROUNDING
        else:
            colours, painted = _past_compression(picture, self.unmarked)
        # Paint that happens to match what lies under it leaves holes.
        closed = close(painted.view(np.uint8), 3).view(bool)
        if mask is None:
            return Marks(colours, closed, None, self.base, self.exact)
        covered, clear = mask > 127, mask > ROUNDING
        if meaning == "1 is painted" or (
            meaning == "auto" and not (painted & ~clear).any() and marks.is_painters(picture, mask, meaning, self.base)
        ):
            colours, brushed = marks.layer(picture, mask, True, self.unmarked)[0], covered
        elif not covered.any() or marks.is_blank(marks.plain_colour(picture, mask >= 255 - ROUNDING)):
            return Marks(colours, closed & ~clear, None, self.base, self.exact)
        else:
            # The mask editor keeps the pixels under its mask, and so do some cut-outs, whose mask surrounds them.
            brushed = covered & (meaning == "auto" and rim(covered).mean() < 1 - marks.SURROUNDS)
            if not brushed.any():
                closed &= ~clear
        pieces = labelmap.components(brushed)
        changed = labelmap.share_of(pieces, painted)[pieces] > 0.5
        # White on white changes nothing either, but is of one colour.
        varied = labelmap.touched(pieces, (channel_max(gradient(picture)) > ROUNDING) & ~widen(~brushed | painted, 5))
        broad = labelmap.touched(pieces, broad_parts(brushed, _NARROWEST_BRUSH))
        paint = (broad & ~varied) | (brushed & changed) | (closed & (brushed | ~clear))
        return Marks(colours, paint, broad & ~paint, self.base, self.exact)


def _sampled(base: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return sample(resize(base, size_of(picture)))


def nearest(picture: np.ndarray, bases: Sequence[np.ndarray]) -> np.ndarray:
    """The base that a layer differs least from. A mark counts no more than a shift of colour could."""
    seen = sample(picture)

    def distance(base: np.ndarray) -> float:
        return np.sqrt(difference(seen, _sampled(base, picture)).clip(0, _MOST_SHIFT), dtype=np.float32).sum()

    return bases[0] if len(bases) == 1 else min(bases, key=distance)


def _copy_of(picture: np.ndarray, mask: np.ndarray | None, base: np.ndarray) -> Copy | None:
    unmarked = resize(base, size_of(picture))
    seen, known = sample(picture), sample(unmarked)
    shown = np.ones(size_of(seen), bool) if mask is None else sample(mask) <= ROUNDING
    apart, edges, shift = difference(seen, known), _edges(known) & ~widen(~shown, 3), None
    # Neither compression nor a profile leaves an edge just as it was, unless it is between black and white.
    telling = edges & (np.ptp(known, axis=-1) > ink.FAINTEST)
    exact = not ink.is_noisy(apart * shown) or 2 * np.count_nonzero(telling & (apart == 0)) > np.count_nonzero(telling)
    if not exact and shown[::3, ::3].any():
        shift = _fit_shift(*(one[::3, ::3][shown[::3, ::3]] for one in (seen, known)))
    same = shown & ((apart if shift is None else difference(seen, _shifted(known, shift))) <= 2 * ink.FAINTEST)
    kept_edges = np.count_nonzero(edges & _edges(seen, 5) & ~widen(~same, 3)) > _KEPT_EDGES * np.count_nonzero(edges)
    if mask is not None:
        # Its own opacity says where a layer's marks are, unless it holds more of the base than paint could.
        found = kept_edges or (
            same.mean() > _KEPT_AREA and shown.mean() > 0.5 and marks.plain_colour(seen, shown) is None
        )
    elif (ground := marks.plain_ground(seen.reshape(-1, 3).astype(np.float32))) is not None:
        figure = np.abs(known - ground).max(-1) > 2 * ink.FAINTEST
        found = kept_edges or np.count_nonzero(same & figure) >= _KEPT_AREA * np.count_nonzero(figure)
        # Flats that were all recoloured still meet where they did.
        found |= np.count_nonzero(edges & _edges(seen)) > (1 - _KEPT_EDGES) * np.count_nonzero(edges)
    else:
        found = True
    if not found:
        return None
    return Copy(
        base,
        unmarked if shift is None else _shifted(unmarked, shift),
        bool(exact) and unmarked is base,
        bool(kept_edges),
    )


def find_copy(picture: np.ndarray, mask: np.ndarray | None, bases: Sequence[np.ndarray]) -> Copy | None:
    """The base that a layer is a copy of. None if it is marks alone, transparent or on white or black."""
    return _copy_of(picture, mask, nearest(picture, bases))


def holds_lines(opacity: np.ndarray, sketch: Drawing) -> bool:
    """Whether a transparent layer is a version of `sketch`, and not lines to add to it."""
    held = widen(resize(opacity, sketch.size) > marks.FAINTEST_OPACITY, 3) & sketch.lines
    return bool(np.count_nonzero(held) > _KEPT_EDGES * np.count_nonzero(sketch.lines))


def with_lines(sketch: Drawing, colours: np.ndarray, opacity: np.ndarray) -> Drawing:
    """`sketch` with a layer of lines laid on it. However faint, they are lines."""
    colours, opacity = resize_nearest(colours, sketch.size), resize(opacity, sketch.size)
    cover = cv2.convertScaleAbs(opacity, alpha=255 / max(int(opacity.max()), 1))
    picture = with_ink(sketch.picture, cover, colours)
    # The page has dark lines, so it is the negative of a sketch in white on black.
    negative = sketch.page is not None and np.median(difference(sample(sketch.page), sample(sketch.picture))) > 127
    page = None if sketch.page is None else with_ink(sketch.page, cover, ~colours if negative else colours)
    return replace(sketch, picture=picture, ink=np.maximum(sketch.ink, cover), page=page)
