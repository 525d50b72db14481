"""Label maps: int32, with regions numbered from 1 and 0 for pixels that belong to none yet."""

import cv2
import numpy as np

from . import graph

_CHUNK = 1 << 17
_CROSS = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])[..., None]


def components(mask: np.ndarray) -> np.ndarray:
    """The 4-connected pieces of a mask, so that none passes through a diagonal line."""
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]


def _runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each run's flat start, label and length. Counting runs is several times as quick as counting pixels."""
    flat = labels.ravel()
    starts = np.r_[0, np.flatnonzero(flat[1:] != flat[:-1]) + 1]
    return starts, flat[starts], np.diff(starts, append=len(flat))


def areas(labels: np.ndarray, count: int = 0) -> np.ndarray:
    """By label, for at least `count` labels."""
    _, owners, lengths = _runs(labels)
    return np.bincount(owners, lengths, count).astype(int)


def region_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A table, indexed by label, of the mean of (H, W, C) values. It is 0 for a label that has no pixel."""
    starts, owners, lengths = _runs(labels)
    sums = np.add.reduceat(values.reshape(labels.size, -1), starts, dtype=np.float32)
    totals = np.stack([np.bincount(owners, channel) for channel in sums.T], 1)
    return (totals / np.maximum(np.bincount(owners, lengths), 1)[:, None]).astype(np.float32)


def centred(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(H, W, C) values, less their region's mean."""
    return values - paint(region_means(values, labels), labels)


def region_spreads(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A table, indexed by label, of the standard deviation of (H, W, C) values."""
    return np.sqrt(region_means(centred(values, labels) ** 2, labels))


def touched(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The whole of every region that `mask` touches."""
    hit = np.zeros(labels.max() + 1, bool)
    hit[labels[mask]] = True
    hit[0] = False
    return hit[labels]


def relabel(labels: np.ndarray) -> np.ndarray:
    """Number the regions from 1 with none missing. scikit-image's `relabel_sequential` takes over twice as long."""
    present = areas(labels) > 0
    present[0] = False
    return (np.cumsum(present, dtype=np.int32) * present)[labels]


def overlaid(labels: np.ndarray, patches: np.ndarray, count: int) -> np.ndarray:
    """`labels`, whose tables have `count` rows, with the regions of `patches` on top, numbered after those."""
    joined, patched = labels.copy(), patches > 0
    joined[patched] = patches[patched] + np.int32(count - 1)
    return joined


def connected(values: np.ndarray) -> np.ndarray:
    """Label each 4-connected area of equal values, as a bucket tool finds them, in half of scikit-image's time."""
    starts = np.ones(values.shape, bool)
    starts[:, 1:] = values[:, 1:] != values[:, :-1]
    runs = np.cumsum(starts, dtype=np.int32).reshape(values.shape) - 1
    joined = (values[1:] == values[:-1]) & (starts[1:] | starts[:-1])
    return (graph.components(runs[-1, -1] + 1, runs[1:][joined], runs[:-1][joined]) + 1)[runs]


def flood(labels: np.ndarray, picture: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Grow regions into unlabelled pixels, across the smallest colour steps first. Seams stay 0."""
    # OpenCV gives up the outermost pixels, so it gets a spare frame.
    flooded = cv2.watershed(cv2.copyMakeBorder(picture, 1, 1, 1, 1, cv2.BORDER_REPLICATE), np.pad(labels, 1))
    return np.maximum(flooded[1:-1, 1:-1], 0, out=out)


def watershed(seeds: np.ndarray, level: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Flood a uint8 relief from the seeds, lowest first, and `walls` last and evenly. It overwrites `seeds`.

    scikit-image's watershed takes five times as long. OpenCV's floods by the step between neighbours, so the
    relief is laid on alternate pixels, which makes each step as high as the relief itself.
    """
    wall = walls.view(np.uint8) * np.uint8(255)
    steps = level | wall
    steps[::2, ::2] = steps[1::2, 1::2] = 0
    labels = flood(seeds, cv2.merge([steps, wall, wall]), out=seeds)
    # A seam takes the label beside it, from off the walls if it can.
    seams, last = np.stack(np.divmod(np.flatnonzero(labels == 0), labels.shape[1])), np.c_[list(labels.shape)] - 1
    while seams.size:
        beside = tuple((seams[:, None] + _CROSS).clip(0, last[:, None]))
        choices = labels[beside]
        chosen = choices[((choices > 0) * (2 - walls[beside])).argmax(0), np.arange(seams.shape[1])]
        labels[tuple(seams)], seams = chosen, seams[:, chosen == 0]
    return labels


def spread(labels: np.ndarray, space: np.ndarray) -> np.ndarray:
    """Grow regions as far as they can go without leaving `space`."""
    labels = labels * space
    reached = touched(components(space), labels > 0)
    return flood(labels, cv2.cvtColor(space.view(np.uint8), cv2.COLOR_GRAY2RGB)) * reached


def fill_nearest(labels: np.ndarray) -> np.ndarray:
    """Give each unlabelled pixel to the nearest region."""
    known = labels > 0
    if not known.any():
        return np.ones_like(labels)
    if known.all():
        return labels.copy()
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest -= 1
    return labels[known][nearest]


def extend(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give every other pixel the colour of the nearest known one."""
    places = np.arange(1, known.size + 1, dtype=np.int32).reshape(known.shape)
    return picture.reshape(known.size, -1)[fill_nearest(places * known) - 1]


def absorb_small(labels: np.ndarray, area: float) -> np.ndarray:
    """Split regions into their connected parts, and give parts under `area` to their neighbours."""
    parts = connected(labels)
    return relabel(fill_nearest(parts * (areas(parts) >= area)[parts]))


def borders(labels: np.ndarray) -> np.ndarray:
    """The pixels on both sides of every border between regions."""
    return cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0


def border_pairs(labels: np.ndarray) -> np.ndarray:
    """(2, N): the flat indices of the pixels that lie side by side in different regions."""
    width, flat = labels.shape[1], labels.ravel()
    across, down = np.flatnonzero(flat[:-1] != flat[1:]), np.flatnonzero(flat[:-width] != flat[width:])
    across = across[across % width < width - 1]
    return np.stack([np.r_[across, down], np.r_[across + 1, down + width]])


def median_colours(picture: np.ndarray, labels: np.ndarray, count: int | None = None) -> np.ndarray:
    """A table, indexed by label, of each region's median colour."""
    count = count or labels.max() + 1
    bins = labels.ravel() * 256
    medians = []
    for channel in picture.reshape(-1, picture.shape[-1]).T:
        below = np.bincount(bins + channel, minlength=count * 256).reshape(count, 256).cumsum(1)
        medians.append((2 * below >= below[:, -1:]).argmax(1))
    return np.stack(medians, 1).astype(np.uint8)


def paint(colours: np.ndarray, labels: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Each label's row of a table. `out` may be `labels` itself: fresh memory is what a large page waits for."""
    # `take` is the quickest, but widens all its indices first, so it gets a few rows at a time.
    painted = np.empty(labels.shape + colours.shape[1:], colours.dtype) if out is None else out
    rows = max(1, _CHUNK * len(labels) // max(labels.size, 1))
    for start in range(0, len(labels), rows):
        colours.take(labels[start : start + rows], axis=0, out=painted[start : start + rows])
    return painted


def flatten(picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each region filled with its median colour."""
    return paint(median_colours(picture, labels), labels)


def share_of(labels: np.ndarray, mask: np.ndarray, count: int = 0) -> np.ndarray:
    """By label, for at least `count` labels, the share of the region that `mask` covers."""
    whole = areas(labels, count)
    return np.bincount(labels[mask], minlength=len(whole)) / np.maximum(whole, 1)
