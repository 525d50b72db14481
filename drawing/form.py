"""What a drawing's lines and regions tell of its form: where the ground is, and how far each edge is."""

import math

import cv2
import numpy as np

from . import labelmap
from .morphology import dilate, distance_to
from .sizes import rim

type Light = tuple[float, float]
"""The unit vector (x, y) toward the light, with y running down the page."""
LIGHTS: dict[str, Light] = {
    name: (math.cos(turn * math.pi / 4), math.sin(turn * math.pi / 4))
    for turn, name in enumerate(
        ("upper left", "top", "upper right", "right", "lower right", "bottom", "lower left", "left"), 5
    )
}
FORM_CHANNELS, POSITION_CHANNELS, GROUND = 6, 7, 0
# A colour that holds less of the page's rim is one of several in a full scene, and is shaded like the others.
_GROUND_SHARE = 1 / 3
_FARTHEST = 128


def from_the_rim(mask: np.ndarray) -> np.ndarray:
    """The parts of a mask that reach the page's edge."""
    parts = labelmap.components(mask)
    return np.isin(parts, rim(parts)) & mask


def ground_of(ink: np.ndarray, labels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The main colour of the page's rim, as far as it reaches from there without crossing a line."""
    shades = np.unique(colours, axis=0, return_inverse=True)[1].ravel()
    # The top counts three times, so that a sky is the ground and the land below it is not.
    counts = np.bincount(shades[np.r_[rim(labels), labels[0], labels[0]]])
    if counts.max() < _GROUND_SHARE * counts.sum():
        return np.zeros(labels.shape, bool)
    plain = (shades == counts.argmax())[labels]
    # It goes on under the lines that lie on it, which may be finer than `ink` draws them.
    return dilate(from_the_rim(plain & (ink < 64)), 2.5) & plain


def form_of(ink: np.ndarray, labels: np.ndarray, ground: np.ndarray, light: Light = (0, 0)) -> np.ndarray:
    """(H, W, FORM_CHANNELS): the ground, the borders, and two reliefs with their slopes toward the light.

    One relief rises from every line and border, and the other from the figure's outline alone.
    """
    borders = labelmap.borders(labels)
    channels = [ground.astype(np.float32), borders.astype(np.float32)]
    for edges in borders | (ink > 100), ground:
        distance = np.minimum(distance_to(edges), _FARTHEST)
        smooth = cv2.blur(distance, (5, 5))
        across, down = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=-1 / 8) for order in ((1, 0), (0, 1)))
        channels += [np.sqrt(distance) / 4, cv2.addWeighted(across, light[0], down, light[1], 0)]
    return cv2.merge(channels)


def positions_of(labels: np.ndarray, ground: np.ndarray, light: Light) -> np.ndarray:
    """(H, W, POSITION_CHANNELS): where a pixel lies in its region, that region's size, and where it lies in its figure.

    A designer's gradient spans a whole shape of any size, which convolutions are slow to learn.
    """
    sizes = np.log(np.maximum(labelmap.areas(labels), 1), dtype=np.float32) / 4 - 1.8
    channels = [_offsets(labels, light), sizes[labels], _offsets(labelmap.components(~ground), light)]
    return np.dstack(channels) * ~ground[..., None]


def _offsets(labels: np.ndarray, light: Light) -> np.ndarray:
    """From each region's centre: across, down and toward the light, in twice the region's deviation that way."""
    down, across = np.indices(labels.shape, np.float32)
    places = cv2.merge([across, down, cv2.addWeighted(across, light[0], down, light[1], 0)])
    offsets = labelmap.centred(places, labels)
    return offsets / labelmap.paint(2 * np.sqrt(labelmap.region_means(offsets**2, labels) + 1), labels)
