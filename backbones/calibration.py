"""Pictures of known colours, from which to learn how a VAE holds colour: crops of photos, and their flats."""

from collections.abc import Iterator
from itertools import cycle, islice

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import edges, labelmap, regions, segments
from ..drawing.sizes import resize
from ..formats.files import open_rgb
from ..formats.tensors import to_tensor
from ..networks.conditioning import overlay
from ..networks.weights import BUNDLED

PHOTOS = sorted(BUNDLED.glob("calibration/*.jpg"))
_TILES, _SIDE, _FLATS = 48, 256, 40
_OFF_COLOUR = 14
_GOLDEN_ANGLE = 137.5


def cropped(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    side = int(min(photo.shape[:2]) * random.uniform(0.4, 1))
    top, left = (random.integers(length - side + 1) for length in photo.shape[:2])
    return resize(photo[top : top + side, left : left + side], (_SIDE, _SIDE))


def recoloured(crop: np.ndarray, turn: float, random: np.random.Generator) -> np.ndarray:
    """In other tones, and with its hues spread and turned by `turn` degrees."""
    hue, *tones = cv2.split(cv2.cvtColor(crop / np.float32(255), cv2.COLOR_RGB2HSV))
    hue = (hue * int(random.integers(1, 4)) + turn) % 360
    tones = [tone ** float(random.lognormal(mean, 0.4)) for tone, mean in zip(tones, (-0.2, 0), strict=True)]
    return cv2.convertScaleAbs(cv2.cvtColor(cv2.merge([hue, *tones]), cv2.COLOR_HSV2RGB), alpha=255)


def layers_of(tile: np.ndarray) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """Its ink, its regions and their colours."""
    labels = regions.follow(segments.segment(tile, [_FLATS])[0], tile)
    ink = (to_tensor(edges.trace(tile, edges.INTENSITY, (_SIDE, _SIDE))) + 1) / 2
    return ink, labels, labelmap.median_colours(tile, labels)


def tiles() -> Iterator[Tensor]:
    """Crops of the bundled photos, as batches of the crop and of its layers."""
    random = np.random.default_rng(0)
    for index, photo in enumerate(islice(cycle(map(open_rgb, PHOTOS)), _TILES)):
        tile = recoloured(cropped(photo, random), index * _GOLDEN_ANGLE, random)
        ink, labels, colours = layers_of(tile)
        # Were the flats always right, the best reading of a picture's difference from them would be none at all.
        colours = colours + random.normal(0, _OFF_COLOUR, colours.shape)
        flats = labelmap.paint(colours.clip(0, 255).astype(np.uint8), labels)
        yield torch.cat([to_tensor(tile), overlay(ink * (index % 3 > 0), to_tensor(flats))])
