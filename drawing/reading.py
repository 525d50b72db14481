"""The one reader of drawings: a picture becomes ink and paint."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from . import edges, labelmap, paint, paper, pen
from .colour import channel_max, difference
from .dabs import Dabs, find_dabs, under_lines
from .ink import FAINTEST, coverage, darkest_channel, is_noisy, line_width, unmixed
from .morphology import broad_parts, close, erode, gradient, opening, square, widen
from .sizes import Size, at_most, resize, resize_mask, resize_nearest, side_of, size_of, with_area

POLARITIES = ("auto", "dark lines", "light lines")
WORKING_SIDE = 1024
# Solids and centre lines are found at this side.
_SHAPE_SIDE = 512
# A solid holds a disc of this many line widths in radius, kept within these shares of the side.
_SOLID_WIDTHS, _SOLID_RADII = 1.5, (1 / 55, 1 / 18)
# Uneven light changes an empty page by fewer levels than this.
_UNEVEN_LIGHT = 100
# A clean file is pure white over this share, and a soft edge in it is at most this share of the side.
_BARE_WHEN_CLEAN, _SOFTEST_EDGE = 0.6, 1 / 200
# Pencil is dark graphite spread thin. Its coverage is raised to that of ink, so its colour is taken to be this dark,
# or it would lie on dark flats like chalk.
_GRAPHITE = 200
# On paint, a mark with less than this share of the pen's darkness is the brush's texture.
_TEXTURE = 0.45
# Paper's channels lie within this many levels of one another. More colourful, it is a painting's largest area.
_MOST_TINT = 70
# A photograph has less than this share of even pixels, which change by less than this many levels nearby.
_EVEN_SHARE, _EVEN = 0.4, 5
# It is judged at this side, where its subject has this share of uneven areas that are this many pixels wide.
_PHOTO_SIDE, _TONED_SHARE, _TONE_WIDTH = 384, 0.2, 11
# Paper in shadow is still lighter than this.
_DARKEST_PAPER = 100
# However heavily it is shaded, a drawing in one colour leaves this share of its paper bare.
_BARE_WHEN_SHADED = 0.2
# A painting has lines if they are as long as this share of the outline of its paint, when that covers the page.
_OUTLINED = 0.25


@dataclass(frozen=True, eq=False)
class Drawing:
    """All arrays have the size of the picture. Drawings are kept between runs, so never write to them."""

    picture: np.ndarray
    ink: np.ndarray
    """How fully ink covers each pixel, from 0 to 255."""
    painted: np.ndarray
    page: np.ndarray | None = None
    """The picture with its lines dark. None if the lines were traced or made by us, and so have no colour."""
    ground: np.ndarray | None = None
    """The page without its ink. None for white."""

    @classmethod
    def empty(cls, size: Size) -> Self:
        return cls(np.full((*size, 3), 255, np.uint8), np.zeros(size, np.uint8), np.zeros(size, bool))

    @property
    def size(self) -> Size:
        return size_of(self.ink)

    @property
    def is_traced(self) -> bool:
        return self.page is None

    @cached_property
    def lines(self) -> np.ndarray:
        return self.ink > 127

    @cached_property
    def width(self) -> float:
        """Of the usual line, in pixels."""
        return line_width(self._small_lines) * self.size[0] / len(self._small_lines)

    @cached_property
    def ink_colour(self) -> np.ndarray:
        """The ink's own colour, free of the paper's at soft edges. With `ink` as its alpha, it is the line layer."""
        if self.page is None:
            return np.zeros((*self.size, 3), np.uint8)
        return unmixed(self.page, np.full_like(self.page, 255) if self.ground is None else self.ground, self.ink)

    @cached_property
    def usual_colour(self) -> np.ndarray:
        """Of the ink, where it covers most."""
        size = at_most(self.size, _SHAPE_SIDE)
        ink = resize_nearest(self.ink, size)
        if self.page is None or not ink.any():
            return np.zeros(3, np.uint8)
        return np.median(resize_nearest(self.page, size)[ink >= 0.9 * ink.max()], axis=0).astype(np.uint8)

    @cached_property
    def dabs(self) -> Dabs | None:
        """The paint in the picture itself."""
        if not self.painted.any():
            return None
        if self.page is None:
            return find_dabs(self.picture, self.painted)
        return find_dabs(*under_lines(self.picture, self.painted, widen(self.ink > 0, 3), self.width + 4))

    def is_blank(self) -> bool:
        """No lines, no paint, and no more change of tone than uneven light gives to an empty page."""
        if self.lines.any() or self.painted.any():
            return False
        return bool(np.ptp(resize(self.picture, at_most(self.size, 16)), axis=(0, 1)).max() < _UNEVEN_LIGHT)

    def lines_at(self, size: Size) -> np.ndarray:
        """The lines at another size, unbroken however thin they are."""
        return resize_mask(self.lines, size, min(0.5, 0.4 * size[0] / self.size[0]))

    @cached_property
    def _small_lines(self) -> np.ndarray:
        return self.lines_at(at_most(self.size, _SHAPE_SIDE))

    @cached_property
    def solids(self) -> np.ndarray:
        """Areas filled with ink, at a working size. Fine hatching, which would merge at that size, is not."""
        size = size_of(self._small_lines)
        radius = _SOLID_WIDTHS * self.width * size[0] / self.size[0]
        return opening(
            resize_mask(self.lines, size, 0.9), max(2, np.clip(radius, *np.multiply(_SOLID_RADII, side_of(size))))
        )

    @cached_property
    def solid_ink(self) -> np.ndarray:
        """The solids at full size, short of the ink's soft edge."""
        return resize_mask(widen(self.solids, 3), self.size) & ~widen(~self.lines, 3)

    @cached_property
    def _centres(self) -> np.ndarray:
        return pen.skeletonize(self._small_lines & ~erode(self.solids, 2))

    def redrawn(self, size: Size, width: float | None = None) -> np.ndarray:
        """The lines as the networks know them: one pen, whatever drew them, and solids in outline."""
        return pen.draw(self._centres, size, width)


def _clean_darkness(picture: np.ndarray) -> np.ndarray | None:
    """The darkness of black lines on pure white, as a paint program exports them: no paper or paint to look for."""
    grey = cv2.extractChannel(picture, 0)
    if (
        cv2.norm(picture, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), cv2.NORM_INF)
        or np.count_nonzero(grey == 255) < _BARE_WHEN_CLEAN * grey.size
    ):
        return None
    # Grey belongs to the lines' edges, which are soft in a large scan, but never level or broad.
    between = cv2.inRange(grey, FAINTEST, 254)
    level = cv2.inRange(grey, 4 * FAINTEST, 255 - FAINTEST) & cv2.inRange(gradient(grey, 5), 0, 1)
    if level.any() or cv2.erode(between, square(max(5, _SOFTEST_EDGE * side_of(size_of(grey))))).any():
        return None
    return cv2.bitwise_not(grey)


def _is_photograph(page: np.ndarray, sheet: paper.Paper, light: bool) -> bool:
    """A drawing shows its paper, or is mostly even areas between its lines. A photo's subject is continuous tone."""
    papery = not light and sheet.tint <= _MOST_TINT and np.median(sheet.colour) > _DARKEST_PAPER
    if sheet.desk is not None or (papery and sheet.bare > 0.5):
        return False
    size = with_area(size_of(page), _PHOTO_SIDE)
    small, ground = cv2.medianBlur(resize(page, size), 3), resize(sheet.colour, size)
    if papery and sheet.bare > _BARE_WHEN_SHADED:
        untinted = cv2.divide(small, ground, scale=200)
        if np.quantile(np.ptp(untinted, axis=-1), 0.95) < 2 * FAINTEST:
            return False
    uneven = channel_max(gradient(small, 5)) >= _EVEN
    # Flats are uneven only at their edges, and hatching is gone once the lines are closed away.
    unlined = resize(close(resize_nearest(page, with_area(size, 2 * _PHOTO_SIDE)), 5), size)
    toned = broad_parts(uneven & (difference(unlined, ground) > 2 * FAINTEST), _TONE_WIDTH)
    share = toned.sum() / (1 + np.sum(difference(small, ground) > 2 * FAINTEST))
    if 1 - uneven.mean() < _EVEN_SHARE and (sheet.bare <= 0.5 or sheet.tint > _MOST_TINT):
        return bool(share > _TONED_SHARE / 4)
    # What is even may be a night sky or a blurred ground.
    return bool(not papery and share > _TONED_SHARE)


def _is_unlined(drawing: Drawing) -> bool:
    """Whether it is a painting: the more paint there is, the more lines it takes to be a drawing."""
    size = at_most(drawing.size, _SHAPE_SIDE)
    painted = resize_mask(drawing.painted, size)
    outline = max(np.count_nonzero(labelmap.borders(painted)) / 2, 2 * side_of(size) * painted.mean())
    return np.count_nonzero(drawing._centres) <= _OUTLINED * outline * painted.mean() ** 0.5


def _traced(picture: np.ndarray, painted: np.ndarray) -> Drawing:
    return Drawing(picture, edges.trace(picture, edges.INTENSITY, size_of(picture)), painted)


def read(picture: np.ndarray, polarity: str = "auto") -> Drawing:
    """Separate ink from paper and paint. A picture with no drawn lines gets the outlines of its shapes."""
    if polarity not in POLARITIES:
        raise ValueError(f"Polarity is one of {POLARITIES}, not {polarity!r}.")
    size = size_of(picture)
    if picture.size <= 12:
        # Four pixels hold no line, and OpenCV would take them for a colour.
        return replace(Drawing.empty(size), picture=picture)
    if polarity != "light lines" and (darkness := _clean_darkness(picture)) is not None:
        return Drawing(picture, coverage(darkness), np.zeros(size, bool), picture)
    light = paper.has_light_lines(picture) if polarity == "auto" else polarity == "light lines"
    page = drawn = cv2.bitwise_not(picture) if light else picture
    sheet = paper.find_paper(page)
    if _is_photograph(page, sheet, light):
        return _traced(picture, np.ones(size, bool))
    ground, desk = resize(sheet.colour, size), None
    if sheet.desk is not None:
        desk = resize_mask(sheet.desk, size) & (darkest_channel(page, ground) > 4 * FAINTEST)
        drawn = cv2.copyTo(ground, widen(desk, 5).view(np.uint8), page.copy())
    stroke = paint.find_pen(drawn, sheet.colour)
    painted, ground = paint.find_paint(drawn, ground, stroke)
    darkness = darkest_channel(drawn, ground)
    if sheet.bare < 0.5 and sheet.tint > _MOST_TINT:
        painted[:] = True
    if painted.any():
        darkness[widen(painted, 5) & (widen(darkness, 3) < _TEXTURE * stroke.darkness.max())] = 0
    ink = coverage(darkness, stroke.broad)
    if desk is not None:
        # The desk stays in the picture, as a solid would.
        ink[widen(desk, 5)] = 255
    if is_noisy(darkness) and np.ptp(stroke.darkness) == 0 and stroke.darkness[0] < _GRAPHITE:
        gain = _GRAPHITE / stroke.darkness[0]
        page = cv2.addWeighted(page, gain, ground, 1 - gain, 0)
    drawing = Drawing(picture, ink, painted & (ink <= 127), page, ground)
    return _traced(picture, painted) if painted.any() and _is_unlined(drawing) else drawing
