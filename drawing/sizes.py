"""Canvas sizes, working sizes and the resizing between them."""

import math

import cv2
import numpy as np

type Size = tuple[int, int]
MAX_PIXELS = 64_000_000


def size_of(picture: np.ndarray) -> Size:
    return picture.shape[0], picture.shape[1]


def side_of(size: Size) -> float:
    """The side of a square of the same area."""
    return math.sqrt(size[0] * size[1])


def rim(picture: np.ndarray) -> np.ndarray:
    """The pixels along a picture's four edges."""
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def scaled(size: Size, factor: float, multiple: int = 1) -> Size:
    height, width = (max(1, round(side * factor / multiple)) * multiple for side in size)
    return height, width


def with_area(size: Size, side: int, multiple: int = 1) -> Size:
    """The size with the aspect of `size` and the area of a square of `side`."""
    return scaled(size, side / side_of(size), multiple)


def square(size: Size, side: int, multiple: int = 1) -> Size:
    """A square of `side`, whatever the shape of `size`."""
    return scaled((side, side), 1, multiple)


def at_most(size: Size, side: int) -> Size:
    """`size`, shrunk if its area is above that of a square of `side`."""
    return with_area(size, side) if size[0] * size[1] > side * side else size


def fitted(size: Size, own: int, multiple: int = 1) -> Size:
    """For a model trained on squares of side `own`: `size` itself if it is near that, or else rescaled."""
    if size[0] * size[1] < (0.75 * own) ** 2:
        return with_area(size, own, multiple)
    return scaled(at_most(size, own + min(own, 512)), 1, multiple)


def resize(picture: np.ndarray, size: Size, enlarging: int = cv2.INTER_LINEAR) -> np.ndarray:
    """Average when shrinking and interpolate when enlarging, with pixel centres kept in place."""
    if size_of(picture) == size:
        return picture
    shrinking = size[0] <= picture.shape[0] and size[1] <= picture.shape[1]
    return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA if shrinking else enlarging)


def resize_picture(picture: np.ndarray, size: Size) -> np.ndarray:
    """Resize a finished picture, keeping it as sharp as it can be."""
    return resize(picture, size, cv2.INTER_CUBIC)


def resize_nearest(picture: np.ndarray, size: Size) -> np.ndarray:
    """Resize labels or flats without mixing them."""
    return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def resize_mask(mask: np.ndarray, size: Size, cover: float = 0.5) -> np.ndarray:
    """True where more than the share `cover` of the new pixel was true."""
    return resize(mask.astype(np.uint8) * np.uint8(255), size) > 255 * cover


def middle_square(picture: np.ndarray) -> np.ndarray:
    side = min(size_of(picture))
    top, left = ((length - side) // 2 for length in size_of(picture))
    return np.ascontiguousarray(picture[top : top + side, left : left + side])
