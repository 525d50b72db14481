"""The drawings read lately, by content, so that one more dab does not have its drawing read and cut up again."""

import hashlib
from collections import OrderedDict

import numpy as np

from ..drawing import marks, reading

# A drawing with its cells takes up to about 20 bytes a pixel, so these keep under 550 MB.
MAX_PIXELS, MAX_DRAWINGS = 26_000_000, 4

_drawings: OrderedDict[tuple[object, ...], reading.Drawing] = OrderedDict()


def read_once(page: np.ndarray, opacity: np.ndarray | None, polarity: str) -> reading.Drawing:
    digest = hashlib.sha256(np.ascontiguousarray(page).data)
    if opacity is not None:
        digest.update(np.ascontiguousarray(opacity).data)
    key = digest.digest(), page.shape, polarity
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


def forget_drawings() -> None:
    _drawings.clear()
