"""The one reader of drawings: a picture becomes lines and paint."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from . import edges, labelmap, paper, pen
from .colour import channel_max, difference, to_lab
from .morphology import dilate, distance_to, erode, opening
from .sizes import Size, at_most, resize, resize_mask, size_of, with_area

POLARITIES = ("auto", "dark lines", "light lines")
WORKING_SIDE = 1024
_CENTRE_SIDE = 512
_FAINTEST = 12
_FAINTEST_ON_PAINT = 110


@dataclass(frozen=True)
class Drawing:
    """All arrays have the size of the picture."""

    picture: np.ndarray
    ink: np.ndarray
    """How fully ink covers each pixel, from 0 to 255."""
    painted: np.ndarray
    page: np.ndarray | None = None
    """The picture with its lines dark. None if the lines were traced or made by us, and so have no colour."""

    @classmethod
    def empty(cls, size: Size) -> "Drawing":
        return cls(np.full((*size, 3), 255, np.uint8), np.zeros(size, np.uint8), np.zeros(size, bool))

    @property
    def size(self) -> Size:
        return size_of(self.ink)

    @cached_property
    def lines(self) -> np.ndarray:
        return self.ink > 127

    @cached_property
    def ink_colour(self) -> np.ndarray:
        """The ink's own colour, free of the paper's at soft edges. With `ink` as its alpha, it is the line layer."""
        if self.page is None:
            return np.zeros((*self.size, 3), np.uint8)
        return cv2.erode(self.page, paper.square(5))

    def is_blank(self) -> bool:
        """No lines, no paint, and no more change of tone than uneven light gives to an empty page."""
        if self.lines.any() or self.painted.any():
            return False
        return bool(np.ptp(resize(self.picture, at_most(self.size, 16)), axis=(0, 1)).max() < 100)

    def lines_at(self, size: Size) -> np.ndarray:
        """The lines at another size, unbroken however thin they are."""
        return resize_mask(self.lines, size, min(0.5, 0.4 * size[0] / self.size[0]))

    @cached_property
    def _shapes(self) -> tuple[np.ndarray, np.ndarray]:
        lines = self.lines_at(at_most(self.size, _CENTRE_SIDE))
        side = lines.size**0.5
        radius = max(2, np.clip(_width(lines) * 1.5, side / 55, side / 18))
        solids = opening(lines, radius)
        return solids, pen.skeletonize(lines & ~erode(solids, 2))

    @property
    def solids(self) -> np.ndarray:
        """Areas filled with ink, at a working size."""
        return self._shapes[0]

    def redrawn(self, size: Size, width: float | None = None) -> np.ndarray:
        """The lines as the networks know them: one pen, whatever drew them, and solids in outline."""
        return pen.draw(self._shapes[1], size, width)


def _width(lines: np.ndarray) -> float:
    """The usual width of the lines. Blobs have short centre lines, so they hardly count."""
    room = distance_to(~lines)
    spine = lines & (room + 0.5 >= cv2.dilate(room, paper.square(3)))
    return 2 * float(np.median(np.minimum(room[spine], max(lines.shape)))) if spine.any() else 1.0


def _darkness(picture: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """The share of the ground's light that is missing, in the channel that lost most."""
    # The offset keeps noise on dark paint from counting as a large share.
    lost = cv2.divide(cv2.subtract(ground, picture), cv2.max(ground, (64, 64, 64)), scale=255)
    return channel_max(lost)


def _quantile(values: np.ndarray, share: float, above: float = -1) -> float:
    counts = cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(float)
    counts[: int(above) + 1] = 0
    return float(np.searchsorted(counts.cumsum(), share * counts.sum()))


def _ink(darkness: np.ndarray) -> tuple[np.ndarray, float]:
    """Coverage, relative to the darkest point nearby so that faint and bold lines read alike; and ink's darkness."""

    def levels(values: np.ndarray) -> tuple[float, float]:
        usual = _quantile(values, 0.4)
        grain = usual + 4.5 * max(usual - _quantile(values, 0.1), _quantile(values, 0.6) - usual)
        return grain, _quantile(values, 0.9, min(max(grain, _FAINTEST), _quantile(values, 0.99) - 1))

    grain, level = levels(darkness)
    if grain > 0.4 * level:
        darkness = cv2.GaussianBlur(darkness, (0, 0), 0.9)
        grain, level = levels(darkness)
        if level < min(2 * grain, 3 * _FAINTEST):
            return np.zeros_like(darkness), level
    floor = min(max(grain, 0.2 * level, _FAINTEST), 120)
    nearby = np.maximum(cv2.dilate(darkness, paper.square(5)), np.uint8(2 * floor))
    ink = cv2.divide(darkness, nearby, scale=280)
    lines = ink > 127
    # Dust is small, and grain that passes the floor never gets far above it.
    kept = pen.drop_specks(lines, darkness.size**0.5 / 100)
    kept &= labelmap.touched(cv2.connectedComponents(kept.view(np.uint8))[1], darkness > 1.4 * floor)
    return ink * cv2.dilate(kept.view(np.uint8), paper.square(3)) * (kept | ~lines), level


def _find_paint(small: np.ndarray, sheet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ground that lines lie on, and where it is paint: marks too broad or too colourful to be ink."""
    side = (small.size / 3) ** 0.5
    narrow, level = _ink(_darkness(small, paper.close(small, max(3, side / 10))))
    narrow = narrow > 127
    ground = paper.close(small, np.clip(2 * _width(narrow) + 3, side / 80, max(3, side / 10)))
    hue = _hue(small, sheet)
    colourful = _length(hue) > 28
    plain_ink = (narrow & ~colourful).sum() >= 0.25 * narrow.sum()
    ink_hue = np.zeros(2) if plain_ink else np.median(hue[narrow], axis=0)
    like_ink = _length(_hue(ground, sheet) - np.float32(ink_hue)) < 18
    solid = like_ink & (_darkness(ground, sheet) > 0.75 * (level if narrow.any() else 200))
    differs = difference(ground, sheet) > 14
    # Grain lifts a closing above the paper, so broad marks must show in a median too.
    usual = cv2.medianBlur(small, 5)
    differs &= difference(usual, sheet) > 14
    painted = opening(differs & ~dilate(solid, 2), 2)
    # Crowded lines dim a closing too, but only paint has the closing's colour itself.
    painted = labelmap.touched(labelmap.components(painted), erode(painted & (difference(usual, ground) < 20), 2))
    ground = np.where(painted[..., None], ground, sheet)
    if plain_ink and (strokes := pen.drop_specks(dilate(erode(colourful, 1), 1) & ~painted, side / 10)).any():
        ground, painted = np.where(strokes[..., None], paper.close(small, 3), ground), painted | strokes
    return cv2.erode(ground, paper.square(5)), pen.drop_specks(painted, (side / 100) ** 2)


def _hue(picture: np.ndarray, sheet: np.ndarray) -> np.ndarray:
    """CIELAB's a and b, with the paper's tint taken out."""
    return to_lab(cv2.divide(picture, sheet, scale=240))[..., 1:]


def _length(hue: np.ndarray) -> np.ndarray:
    return cv2.magnitude(hue[..., 0], hue[..., 1])


def _traced(picture: np.ndarray) -> np.ndarray:
    return edges.trace(picture, edges.INTENSITY, size_of(picture))


def _is_clean(picture: np.ndarray) -> bool:
    """Black lines on pure white, as the stages pass them on: there is no paper or paint to look for."""
    if not np.array_equal(picture[..., 0], picture[..., 1]) or not np.array_equal(picture[..., 0], picture[..., 2]):
        return False
    grey = np.ascontiguousarray(picture[..., 0])
    return np.mean(grey == 255) > 0.6 and not cv2.erode(cv2.inRange(grey, 16, 254), paper.square(5)).any()


def read(picture: np.ndarray, polarity: str = "auto") -> Drawing:
    """Separate lines from paper and paint. A picture with no drawn lines gets the outlines of its shapes."""
    if polarity not in POLARITIES:
        raise ValueError(f"Polarity is one of {POLARITIES}, not {polarity!r}.")
    size = size_of(picture)
    if picture.size <= 12:
        # Four pixels hold no line, and OpenCV would take them for a colour.
        return replace(Drawing.empty(size), picture=picture)
    if polarity != "light lines" and _is_clean(picture):
        return Drawing(picture, _ink(255 - picture[..., 0])[0], np.zeros(size, bool), picture)
    light = paper.has_light_lines(picture) if polarity == "auto" else polarity == "light lines"
    page = cv2.bitwise_not(picture) if light else picture
    small = resize(page, at_most(size, WORKING_SIDE))
    sheet, bare = paper.find_paper(small)
    if bare < 0.5 and _is_photograph(picture):
        return Drawing(picture, _traced(picture), np.ones(size, bool))
    ground, painted = _find_paint(small, resize(sheet, size_of(small)))
    darkness = _darkness(page, resize(ground, size))
    if bare < 0.5 and np.ptp(np.median(sheet, axis=(0, 1))) > 70:
        # What passed for paper is the largest area of a painting.
        painted[:] = True
    painted = resize_mask(painted, size)
    if painted.any():
        # On paint, a faint mark is the brush's texture.
        darkness[painted & (cv2.dilate(darkness, paper.square(3)) < _FAINTEST_ON_PAINT)] = 0
    ink, _ = _ink(darkness)
    drawn = pen.skeletonize(resize_mask(ink > 127, at_most(size, _CENTRE_SIDE), 0.1)) if painted.any() else None
    if drawn is not None and drawn.sum() < 0.5 * drawn.size**0.5 + _outline_length(painted, size_of(drawn)) / 8:
        return Drawing(picture, _traced(picture), painted)
    return Drawing(picture, ink, painted & (ink <= 127), page)


def _outline_length(painted: np.ndarray, size: Size) -> float:
    return float(labelmap.borders(resize_mask(painted, size)).sum()) / 2


def _is_photograph(picture: np.ndarray) -> bool:
    """Drawn pictures are mostly even areas, between their lines; photographs are not."""
    small = resize(picture, with_area(size_of(picture), 384))
    change = channel_max(cv2.morphologyEx(cv2.medianBlur(small, 3), cv2.MORPH_GRADIENT, paper.square(5)))
    return bool((change < 5).mean() < 0.4)
