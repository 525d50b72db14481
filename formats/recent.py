"""What was worked out lately, by content, so that one more stroke does not cost all the work again."""

import hashlib
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..drawing import marks, reading

# A drawing with its cells takes up to about 20 bytes a pixel, so these keep under 550 MB.
MAX_PIXELS, MAX_DRAWINGS = 26_000_000, 4

_drawings: OrderedDict[tuple[object, ...], reading.Drawing] = OrderedDict()
# The pieces of edits are kept until what they were made from takes this many bytes. They take a few times that.
MAX_PIECE_BYTES = 40_000_000
_pieces: OrderedDict[Hashable, tuple[int, Any]] = OrderedDict()


def digest(source: np.ndarray | Hashable) -> Hashable:
    """A key for an array's content. Anything else is its own key."""
    if not isinstance(source, np.ndarray):
        return source
    return source.shape, hashlib.sha256(np.ascontiguousarray(source).data).digest()


def read_once(page: np.ndarray, opacity: np.ndarray | None, polarity: str) -> reading.Drawing:
    key = digest(page), digest(opacity), polarity
    drawing = _drawings.pop(key, None)
    # Room is made first, so that an old page is not held while a new one is read.
    room = MAX_PIXELS - page.size // 3
    while _drawings and (len(_drawings) >= MAX_DRAWINGS or sum(kept.ink.size for kept in _drawings.values()) > room):
        _drawings.popitem(last=False)
    if drawing is None:
        drawing = reading.read(page, polarity)
        drawing = drawing if opacity is None else marks.with_hidden_paint(drawing, opacity)
    if room >= 0:
        _drawings[key] = drawing
    return drawing


class Identity:
    """As a source, the object itself. It is not kept alive, and no later object passes for it."""

    def __init__(self, thing: object) -> None:
        self._thing, self._id = weakref.ref(thing), id(thing)

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self._thing() is not None and self._thing() is other._thing()


def once[T](work: Callable[[], T], *sources: np.ndarray | Hashable) -> T:
    """The result of `work`, which depends only on `sources`. It is kept between runs, so never write to it."""
    key = tuple(map(digest, sources))
    entry = _pieces.pop(key, None) or (sum(one.nbytes for one in sources if isinstance(one, np.ndarray)), work())
    _pieces[key] = entry
    while sum(size for size, _ in _pieces.values()) > MAX_PIECE_BYTES:
        _pieces.popitem(last=False)
    return entry[1]


def forget_drawings() -> None:
    _drawings.clear()
    _pieces.clear()
