"""Limiting flats to chosen colours."""

import re

import numpy as np
from PIL import ImageColor
from scipy.cluster.vq import vq

from . import labelmap, segments
from .colour import to_lab
from .sizes import at_most, resize_nearest, size_of


def from_text(text: str) -> np.ndarray:
    """Hex colours, with or without #, between spaces, commas, semicolons, quotes or brackets."""
    words = re.findall(r"""[^\s,;#"'\[\]()]+""", text)
    for word in words:
        if not re.fullmatch(r"[0-9a-fA-F]{3}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8}", word):
            raise ValueError(f"The swatch {word!r} is not a hex colour. Write colours as #e63946, #1d3557.")
    return np.array([ImageColor.getrgb(f"#{word}")[:3] for word in words], np.uint8).reshape(-1, 3)


def from_picture(picture: np.ndarray) -> np.ndarray:
    small = resize_nearest(picture, at_most(size_of(picture), 512))
    return np.unique(labelmap.median_colours(small, segments.regions_of(small))[1:], axis=0)


def snap(colours: np.ndarray, swatches: np.ndarray) -> np.ndarray:
    """The nearest swatch to each colour, once the two sets are centred and spread alike.

    Without that, a proposal far from all the swatches would fall on a single one.
    """
    proposed, allowed = to_lab(colours[None])[0], to_lab(swatches[None])[0]
    stretch = np.minimum(allowed.std(0) / (proposed.std(0) + 1e-3), 4)
    return swatches[vq(((proposed - proposed.mean(0)) * stretch + allowed.mean(0)).astype(np.float32), allowed)[0]]
