"""Colour spaces, colour differences and compositing."""

import cv2
import numpy as np
from PIL import Image

PAPER = np.full(3, 255, np.uint8)


def to_lab(picture: np.ndarray) -> np.ndarray:
    """CIELAB in its own units, so that a Euclidean distance is CIE76."""
    return cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def from_lab(tones: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(cv2.cvtColor(tones, cv2.COLOR_Lab2RGB), alpha=255)


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far two pictures are apart, in the channel where they differ most."""
    return channel_max(np.maximum(first, second) - np.minimum(first, second))


def channel_max(picture: np.ndarray) -> np.ndarray:
    """Each pixel's highest channel. numpy's `max` is slow along a short last axis."""
    red, green, blue = cv2.split(picture)
    return np.maximum(np.maximum(red, green), blue)


def on_paper(picture: np.ndarray, alpha: np.ndarray, shade: int = 255) -> np.ndarray:
    paper = Image.new("RGB", alpha.shape[::-1], (shade,) * 3)
    return np.array(Image.composite(Image.fromarray(picture), paper, Image.fromarray(alpha)))


def dark_on_white(ink: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(255 - ink, cv2.COLOR_GRAY2RGB)
