"""Cut face-on flower heads out of photos and outline their petals, as data for the bundled weights.

A sketch network this small learns only from centred subjects with no background lines; whole photos
teach it tangles. `heads`/all holds every head and `heads`/sharp those that needed little enlarging, each
with its `_sketch` folder beside it.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage, signal
from skimage.segmentation import watershed

from ..drawing import pen
from ..drawing.morphology import dilate, erode

SIDE = 256
RADIUS = 108
SMALLEST_RADIUS = 28


def petal_score(photo: np.ndarray, kind: str) -> np.ndarray:
    """High on petals, low on leaves, sky and the flower's disc."""
    red, green, blue = np.moveaxis(photo.astype(np.float32), -1, 0)
    score = np.minimum(red, blue) if kind == "daisy" else np.minimum(red, green * 1.25) - blue * 0.8
    return cv2.GaussianBlur(np.clip(score - 1.5 * np.maximum(green - red - 8, 0), 0, 255), (0, 0), 0.6)


def find_heads(score: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of (head, disc): whole, roughly round rings of petals with a hole near the middle."""
    otsu, _ = cv2.threshold(score.astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    taken = np.zeros(score.shape, bool)
    for level in (1.0, 0.85, 1.15, 0.7, 1.3, 1.5):
        pieces, _ = ndimage.label(pen.drop_specks(dilate(erode(score > otsu * level, 1), 1), SMALLEST_RADIUS**2))
        for index in range(1, pieces.max() + 1):
            petals = pieces == index
            closed = erode(dilate(petals, 3), 3)
            holes, count = ndimage.label(ndimage.binary_fill_holes(closed) & ~closed)
            if not count or (taken & petals).any():
                continue
            disc = holes == 1 + np.bincount(holes.ravel())[1:].argmax()
            head = ndimage.binary_fill_holes(petals | dilate(disc, 4))
            if is_face_on(head, disc):
                taken |= head
                yield head, disc


def is_face_on(head: np.ndarray, disc: np.ndarray) -> bool:
    points = cv2.findNonZero(head.view(np.uint8))
    _, radius = cv2.minEnclosingCircle(points)
    hull = cv2.contourArea(cv2.convexHull(points))
    disc_points = cv2.findNonZero(disc.view(np.uint8))
    on_border = head.sum() - head[2:-2, 2:-2].sum()
    offsets = points.reshape(-1, 2) - disc_points.reshape(-1, 2).mean(0)
    sectors = (np.arctan2(*offsets.T) * 6 / np.pi % 12).astype(int)
    tips = ndimage.maximum(np.hypot(*offsets.T), sectors, range(12))
    return bool(
        radius >= SMALLEST_RADIUS
        and on_border < 0.7 * radius
        and hull > 0.62 * np.pi * radius**2
        and 0.55 < head.sum() / hull < 0.93
        and 0.03 < disc.sum() / head.sum() < 0.45
        and disc.sum() > 0.4 * np.pi * cv2.minEnclosingCircle(disc_points)[1] ** 2
        and min(tips) > 0.6 * max(tips)
        and np.abs(np.diff(tips, append=tips[0])).max() < 0.25 * radius
    )


def split_petals(score: np.ndarray, head: np.ndarray, disc: np.ndarray, prominence: float) -> np.ndarray:
    """Label the petals: in polar form, each is the watershed basin of a bright, long ray."""
    centre = ndimage.center_of_mass(disc)[::-1]
    turn, reach, wrap = 540, 150, 60

    def polar(picture: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        return cv2.warpPolar(picture.astype(np.float32), (reach, turn), centre, reach, flags)

    ring = head & ~disc
    inside = polar(ring)
    light = polar(np.where(ring, score / np.median(score[ring]), 0.4))
    profile = ndimage.gaussian_filter1d(((light - 0.4) * inside).sum(1), 2.5, mode="wrap")
    peaks, _ = signal.find_peaks(np.tile(profile, 3), prominence=prominence * profile.mean(), distance=19)
    markers = np.zeros((turn, reach), np.int32)
    for label, angle in enumerate(peaks[(peaks >= turn) & (peaks < 2 * turn)] - turn, 1):
        along = np.flatnonzero(inside[angle] > 0.5)
        markers[angle - 1 : angle + 2, along[: len(along) * 2 // 3]] = label
    relief = ndimage.gaussian_filter(light, (1.5, 7), mode=("wrap", "nearest"))
    padding = ((wrap, wrap), (0, 0))
    basins = watershed(np.pad(-relief, padding, "wrap"), np.pad(markers, padding, "wrap"), compactness=0.004)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    return cv2.medianBlur(cv2.warpPolar(basins[wrap:-wrap].astype(np.uint8), (SIDE, SIDE), centre, reach, flags), 5)


def outline(score: np.ndarray, head: np.ndarray, disc: np.ndarray, prominence: float) -> np.ndarray | None:
    """Dark lines on white round the head, its disc and each petal, or None if few petals show."""
    hull = cv2.convexHull(cv2.findNonZero(disc.view(np.uint8)))
    disc = ndimage.gaussian_filter(cv2.fillConvexPoly(np.zeros((SIDE, SIDE)), hull, (1,)), 4) > 0.45
    petals = split_petals(score, head, disc, prominence)
    if petals.max() < 7:
        return None
    parts = np.zeros((SIDE, SIDE), np.uint8)
    for label in range(1, petals.max() + 1):
        parts[ndimage.gaussian_filter((head & (petals == label)).astype(np.float32), 2.5) > 0.48] = label
    parts[disc] = 255
    borders = cv2.morphologyEx(parts, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return 255 - pen.draw(pen.drop_specks(pen.skeletonize(erode(dilate(borders, 2), 1)), 40), (SIDE, SIDE))


def cut_out(photo: np.ndarray, move: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The moved photo. What lies past its edge becomes out-of-focus background."""
    crop = cv2.warpAffine(photo, move, (SIDE, SIDE), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    known = cv2.warpAffine(np.ones(photo.shape[:2], np.float32), move, (SIDE, SIDE))
    weight = (known * ~dilate(head, 6))[..., None] + np.float32(1e-6)
    background = cv2.GaussianBlur(crop * weight, (0, 0), 16) / cv2.GaussianBlur(weight, (0, 0), 16)[..., None]
    blend = np.maximum(cv2.GaussianBlur(known, (0, 0), 3) * known, head)[..., None]
    return (blend * crop + (1 - blend) * background).clip(0, 255).astype(np.uint8)


def cut_heads(photos: Path, heads: Path) -> None:
    for kind in ("daisy", "sunflowers"):
        for path in sorted((photos / kind).iterdir()):
            photo = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
            score = petal_score(photo, kind)
            for index, masks in enumerate(find_heads(score)):
                (x, y), radius = cv2.minEnclosingCircle(cv2.findNonZero(masks[0].view(np.uint8)))
                zoom = RADIUS / radius
                move = np.array([[zoom, 0, SIDE / 2 - zoom * x], [0, zoom, SIDE / 2 - zoom * y]])
                head, disc = (cv2.warpAffine(mask.astype(np.float32), move, (SIDE, SIDE)) > 0.5 for mask in masks)
                crop = cut_out(photo, move, head)
                for detail, prominence in (("few", 0.12), ("many", 0.02)):
                    sketch = outline(petal_score(crop, kind), head, disc, prominence)
                    if sketch is None:
                        continue
                    for group in ("all", "sharp") if zoom < 1.7 else ("all",):
                        for folder, layer in ((group, crop), (group + "_sketch", sketch)):
                            (heads / folder / kind).mkdir(parents=True, exist_ok=True)
                            Image.fromarray(layer).save(heads / folder / kind / f"{path.stem}-{index}-{detail}.png")
