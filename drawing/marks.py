"""Which pixels of a layer are marks: by its mask, which may be Load Image's or Painter's, or against its base."""

from dataclasses import replace

import cv2
import numpy as np

from . import ink, paper, pen
from .colour import channel_max, difference, on_paper
from .dabs import under_lines
from .morphology import broad_parts, gradient, widen
from .reading import Drawing
from .sizes import Size, at_most, resize, resize_mask, resize_nearest, rim, side_of, size_of

MASK_MEANINGS = ("auto", "1 is transparent", "1 is painted")
# Load Image's decoder can leave an opaque pixel's mask a level or two above 0. Colours are rounded as much.
ROUNDING = 3
# Paint shows from this opacity, of 255. Fainter, its colour is mostly rounding.
FAINTEST_OPACITY = 24
# Colours within this many levels are one plain colour.
_PLAIN = 8
# A stroke is narrower than this share of the side.
_WIDEST_STROKE = 1 / 20
# A layer's empty side holds this share of its edge.
SURROUNDS = 0.75
# Ringing round a mark, or round a line of the base, reaches across a JPEG block of 16 pixels, at this share of its
# contrast and at most this many levels.
_RINGING_WINDOW, _RINGING, _MOST_RINGING = 33, 0.25, 40
# A colour that lies along this share of the lines, on both their sides, is paper and not a flat.
_IGNORES_LINES = 0.7
# White or black is the ground if it takes this share of a layer. Paper's channels are above, and black's below, these.
_GROUND_SHARE, _WHITISH, _BLACKISH = 0.1, 215, 24
# A layer holds the sketch's lines if they stand out in it by this share of their own contrast.
_COPIED = 0.25
# A copied line is within this many levels of the sketch's. A layer that is this opaque has a ground of its own.
_SAME_INK, _OPAQUE = 48, 0.95

type Paint = tuple[np.ndarray, np.ndarray]
"""Colours, and where they count."""


def sample(picture: np.ndarray) -> np.ndarray:
    return resize_nearest(picture.view(np.uint8), at_most(size_of(picture), 256)).view(picture.dtype)


def plain_colour(picture: np.ndarray, side: np.ndarray) -> np.ndarray | None:
    """The one colour that a side of the mask has, if it has one."""
    if not side.any():
        return None
    colour = picture[np.unravel_index(side.argmax(), side.shape)].astype(int)
    alike = cv2.inRange(picture, colour - _PLAIN, colour + _PLAIN) > 0
    return None if (side & ~alike).any() else colour


def is_blank(colour: np.ndarray | None) -> bool:
    """Black or white, as programs leave their transparent pixels."""
    return colour is not None and bool(colour.max() < _PLAIN or colour.min() > 255 - _PLAIN)


def _equals(picture: np.ndarray, base: np.ndarray | None, side: np.ndarray) -> bool:
    if base is None or size_of(base) != size_of(picture) or not side.any():
        return False
    return not (side & (difference(picture, base) > ROUNDING)).any()


def _strokes(mask: np.ndarray) -> np.ndarray:
    """On a sample of the layer, the parts of a mask that a pen could have made."""
    small = sample(mask)
    return small & ~broad_parts(small, max(3, _WIDEST_STROKE * side_of(size_of(small))))


def is_painters(
    picture: np.ndarray, mask: np.ndarray, meaning: str, base: np.ndarray | None = None, sketch: bool = False
) -> bool | None:
    """Whether 1 marks the paint, or None if the pixels allow both. Each reading is tested on what it calls empty.

    Painter leaves that as its `base`, or one colour. A file leaves it black, white, or the colour of its marks.
    """
    if meaning not in MASK_MEANINGS:
        raise ValueError(f"A mask's meaning is one of {MASK_MEANINGS}, not {meaning!r}.")
    if meaning != "auto":
        return meaning == "1 is painted"
    zeros, ones = plain_colour(picture, mask <= ROUNDING), plain_colour(picture, mask >= 255 - ROUNDING)
    painter, edge = zeros is not None, rim(mask).mean() / 255
    loaded = is_blank(ones) or (zeros is not None and ones is not None and np.abs(zeros - ones).max() < _PLAIN)
    if sketch:
        # Whatever the colours, lines are the narrow side. Painter may have drawn them on another picture.
        if painter:
            return paper.has_light_lines(mask) if loaded or edge >= SURROUNDS else True
        broad = 2 * np.count_nonzero(_strokes(mask > 127)) < np.count_nonzero(sample(mask) > 127)
        return not (edge >= SURROUNDS or (loaded and broad))
    if not painter and _equals(picture, base, mask <= ROUNDING):
        # A transparent layer equals the base too, if that was flattened from it.
        return not (loaded and edge >= SURROUNDS)
    if painter != loaded:
        return painter
    if max(edge, 1 - edge) >= SURROUNDS:
        return bool(edge < 0.5)
    # Painter's ground is seldom coloured, but a file's marks often are.
    return False if loaded and not is_blank(zeros) else None


def layer(picture: np.ndarray, mask: np.ndarray, painters: bool, base: np.ndarray | None = None) -> Paint:
    """The paint's own colours and its opacity. Painter has mixed it with what lay below, which is taken out."""
    if not painters:
        return picture, 255 - mask
    soft, below = (mask > ROUNDING) & (mask < 255), plain_colour(picture, mask <= ROUNDING)
    if below is None and base is not None and _equals(picture, base, mask <= ROUNDING):
        below = base[soft]
    if below is None or not soft.any():
        return picture, mask
    colours, opacity = picture.copy(), mask[soft][:, None] / np.float32(255)
    colours[soft] = np.rint(below + (picture[soft] - np.float32(below)) / opacity).clip(0, 255)
    return colours, mask


def as_page(picture: np.ndarray, mask: np.ndarray, painters: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """A masked sketch as an opaque drawing, on paper that its lines show against; and its opacity, if that counts."""
    if painters and plain_colour(picture, mask <= ROUNDING) is None:
        # Painter drew on top of another picture, and has already merged the two.
        return picture, None
    colours, opacity = layer(picture, mask, painters)
    marked = opacity > opacity.max() // 2
    strokes = sample(colours)[_strokes(marked)]
    # The thin corners of a cut-out page are white too, but are next to nothing of it.
    white = np.count_nonzero(strokes.min(1) > _WHITISH) > max(len(strokes) / 2, np.count_nonzero(sample(marked)) / 50)
    return on_paper(colours, opacity, 0 if white else 255), opacity


def with_hidden_paint(drawing: Drawing, opacity: np.ndarray) -> Drawing:
    """With the paint that only a layer's opacity shows, such as white dabs. A cut-out's paper is not paint."""
    opaque = opacity > 127
    shown = sample(opaque & ~drawing.painted)
    beside = _sides_of_lines(drawing, size_of(shown))[1]
    if 4 * np.count_nonzero(shown & beside) > np.count_nonzero(beside):
        return drawing
    return replace(drawing, painted=drawing.painted | broad_parts(opaque & (drawing.ink == 0), 5))


def _commonest(colours: np.ndarray) -> tuple[np.ndarray, float]:
    """The colour that most of these are near, and their share."""
    colours = colours.clip(0, 255)
    codes = (colours.astype(np.int32) // 16) @ np.array([256, 16, 1])
    colour = np.median(colours[codes == np.bincount(codes).argmax()], axis=0)
    near = np.abs(colours - colour).max(1) <= 2 * _PLAIN
    return np.median(colours[near], axis=0), float(near.mean())


def _sides_of_lines(sketch: Drawing, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """At a sample's size: the pixels on the lines, and those a little clear of them."""
    lines = resize_nearest(sketch.ink, size) > 127
    return lines, widen(lines, 7) & ~widen(lines, 3)


def _gain(seen: np.ndarray, page: np.ndarray, lines: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """By channel, how the lines stand out in a layer against how they do in the sketch. 0 if it lacks them."""
    if not beside.any():
        return np.zeros(3)
    own, copied = (np.median(one[lines], 0) - np.median(one[beside], 0) for one in (page, seen))
    if abs(copied @ own) <= _COPIED * (own @ own):
        return np.zeros(3)
    return np.divide(copied, own, out=np.full(3, copied @ own / (own @ own)), where=np.abs(own) > ink.FAINTEST)


def _ground(colours: np.ndarray, beside: np.ndarray) -> np.ndarray | None:
    """The colour that was there before the paint: one that pays no heed to the lines, or else white or black."""
    if len(beside) and (found := _commonest(beside))[1] > _IGNORES_LINES:
        return found[0]
    return plain_ground(colours)


def plain_ground(colours: np.ndarray) -> np.ndarray | None:
    """The white or black that a good share of some colours are, if they are."""
    red, green, blue = colours.T
    for plain in (
        np.minimum(np.minimum(red, green), blue) > _WHITISH,
        np.maximum(np.maximum(red, green), blue) < _BLACKISH,
    ):
        if plain.mean() > _GROUND_SHARE and (found := _commonest(colours[plain]))[1] * plain.mean() > _GROUND_SHARE:
            return found[0]
    return None


def _unmarked(picture: np.ndarray, sketch: Drawing | None) -> tuple[np.ndarray | None, bool]:
    """The layer as it was before it was painted, if any of that shows; and whether it is a copy of the sketch.

    A copy is the sketch times a gain plus an offset, by channel, which takes out tinted paper or a colour profile.
    """
    seen = sample(picture).astype(np.float32)
    beside = np.zeros(size_of(seen), bool)
    if sketch is not None:
        page = resize_nearest(sketch.picture, size_of(seen))
        lines, beside = _sides_of_lines(sketch, size_of(seen))
        if (gain := _gain(seen, page, lines, beside)).any():
            paper_colour = gain * np.median(page[beside], 0)
            unlined = seen - np.float32(gain) * page + np.float32(paper_colour)
            if (ground := _ground(unlined.reshape(-1, 3), unlined[beside])) is None:
                return None, True
            change = np.c_[np.diag(gain), ground - paper_colour]
            return cv2.transform(resize(sketch.picture, size_of(picture)), change), True
    ground = _ground(seen.reshape(-1, 3), seen[beside])
    return None if ground is None else cv2.add(np.zeros_like(picture), (*ground.tolist(), 0)), False


def differing(picture: np.ndarray, unmarked: np.ndarray) -> Paint:
    apart = difference(picture, unmarked)
    if not ink.is_noisy(apart):
        return picture, apart > ROUNDING
    # Half the signed difference fits in a byte, and its median is rid of ringing and grain.
    signed = cv2.medianBlur(cv2.addWeighted(picture, 0.5, unmarked, -0.5, 128), 3)
    apart = cv2.convertScaleAbs(difference(signed, np.full_like(signed, 128)), alpha=2)
    contrast = np.maximum(widen(apart, _RINGING_WINDOW), channel_max(gradient(unmarked, _RINGING_WINDOW)) // 2)
    floor = cv2.convertScaleAbs(contrast, alpha=_RINGING).clip(ink.FAINTEST, _MOST_RINGING)
    return cv2.medianBlur(picture, 3), pen.drop_specks(apart > floor, 9)


def without_lines(paint: Paint, sketch: Drawing) -> Paint:
    colours, painted = paint
    size = size_of(painted)
    scale = size[0] / sketch.size[0]
    lines = widen(resize_mask(sketch.ink > 0, size, 0), 3)
    return under_lines(colours, painted, lines, sketch.width * scale + 4)


def on_opaque(picture: np.ndarray, sketch: Drawing | None = None) -> Paint:
    """The marks of a layer with no mask: what differs from its plain ground, or from the sketch that it copies."""
    unmarked, copied = _unmarked(picture, sketch)
    paint = (picture, np.ones(size_of(picture), bool)) if unmarked is None else differing(picture, unmarked)
    return without_lines(paint, sketch) if sketch is not None and copied else paint


def on_transparent(colours: np.ndarray, opacity: np.ndarray, sketch: Drawing) -> Paint:
    """The marks of a layer with opacity: all of it, unless it holds the sketch's own lines, or its paper too."""
    painted = opacity >= min(FAINTEST_OPACITY, max(opacity.max() // 2, 1))
    shown = sample(painted)
    lines, beside = _sides_of_lines(sketch, size_of(shown))
    if 2 * np.count_nonzero(shown & lines) <= np.count_nonzero(lines):
        return colours, painted
    page = resize(sketch.picture, size_of(colours))
    same = shown & (difference(sample(colours), sample(page)) <= _SAME_INK)
    lined = 2 * np.count_nonzero(same & lines) > np.count_nonzero(shown & lines)
    if shown.mean() > _OPAQUE or (lined and 4 * np.count_nonzero(same & beside) > np.count_nonzero(beside)):
        colours, marks = on_opaque(cv2.copyTo(colours, painted.view(np.uint8), page.copy()), sketch)
        return colours, marks & painted
    return without_lines((colours, painted), sketch) if lined else (colours, painted)
