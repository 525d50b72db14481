"""Closing the shapes that a doodle only suggests: land below a horizon, and what an open outline stands for.

The open background is cut into triangles between its lines. A minimum cut then gives each triangle to a silhouette
or not, so that a shape is closed by few straight lines, and a doubtful one by none.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import Delaunay

from . import graph, silhouettes
from .cells import BAY, LIKELY_LINE, NO_LINE, Cells, find_cells
from .form import from_the_rim
from .morphology import broad_parts, erode, widen
from .reading import Drawing
from .sizes import Size, resize, resize_mask, resize_nearest, side_of, size_of

# Only the part of a logit between these counts, so that a line is drawn where the network is sure of both its sides.
_DOUBTFUL, _SUREST = 1.0, 4.0
# In logits, for each pixel of a closing line's length.
_LINE_COST = 8.0
# The weights of a triangle's corners at the places where it is sampled.
_SAMPLES = np.vstack([np.eye(3) / 2 + 1 / 6, 5 / 12 - np.eye(3) / 4])


def _closing_lines(bare: np.ndarray, bodies: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """(N, 2, 2): each line's two ends, as (y, x). They lie on what bounds the `bare` pixels, or on the page's sides."""
    anchors = widen(bare, 3) & ~bare
    anchors[::3, [0, -1]] = True
    mesh = Delaunay(np.argwhere(anchors))
    corners = mesh.points[mesh.simplices]
    areas = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 2
    rows, columns = np.rint(_SAMPLES @ corners).astype(int).T
    gains = logits[rows, columns].mean(0) * areas[:, None]
    first, opposite = np.nonzero(mesh.neighbors > np.arange(len(corners))[:, None])
    ends = corners[first[:, None], (opposite[:, None] + [1, 2]) % 3]
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    # An edge between neighbouring anchors is part of a line already.
    free = lengths >= 2
    first, second, ends, lengths = first[free], mesh.neighbors[first, opposite][free], ends[free], lengths[free]
    on_bodies = bodies[tuple(corners.astype(int).T)].mean(0)
    inside, drawn = np.ones(len(corners), bool), np.zeros(len(ends), bool)
    # Each silhouette lies within the one behind it, and has that one's lines for nothing.
    for gain in gains.T:
        inside &= graph.minimum_cut(gain * inside, first, second, _LINE_COST * lengths * ~drawn)
        pieces = graph.components(len(inside), *(side[inside[first] & inside[second]] for side in (first, second)))
        inside &= (np.bincount(pieces, on_bodies) < BAY * np.bincount(pieces))[pieces]
        drawn |= inside[first] != inside[second]
    return ends[drawn].astype(int)


def _at_full_size(end: np.ndarray, small: Size, walls: np.ndarray) -> np.ndarray:
    """(x, y): a wall within that small pixel, or else the page's side."""
    size = np.array(size_of(walls))
    (top, left), (bottom, right) = end * size // small, (end + 1) * size // small + 1
    found = np.argwhere(walls[top:bottom, left:right]) + np.array([top, left])
    return (found[len(found) // 2] if len(found) else end * (size - 1) // np.subtract(small, 1))[::-1]


def _cells_within(
    drawn: np.ndarray, paths: list[np.ndarray], gap: float, chance: np.ndarray, paper: np.ndarray
) -> Cells:
    lines = cv2.polylines(drawn.astype(np.uint8), paths, False, (1,)).view(bool)
    cells = find_cells(lines, gap, chance, paper)
    # No ink covers a closing line, so its pixels all go to one side of it, or the border would have teeth.
    rows, columns = np.nonzero((lines & ~drawn)[1:, 1:])
    steep = lines[rows, columns + 1]
    cells.labels[rows + 1, columns + 1] = cells.labels[rows + steep, columns + ~steep]
    # A closing line is a guess. It parts regions, but the ground's colour crosses it into a shape that has no dab.
    return replace(cells, lines=drawn, chance=chance * (lines == drawn))


def closed_cells(drawing: Drawing, gap: float, chance: np.ndarray) -> Cells:
    """The cells, with a line wherever a silhouette is open. `chance` is `gaps.continued`'s."""
    walls, small = drawing.lines | (chance >= LIKELY_LINE), silhouettes.working_size(drawing.size)
    small_walls = resize_mask(walls, small, 0)
    bare = from_the_rim(~small_walls)
    logits = silhouettes.nearness(resize_mask(drawing.lines, small, 0), bare)
    logits = resize(logits.clip(-_SUREST, _SUREST) - logits.clip(-_DOUBTFUL, _DOUBTFUL), small)
    paper = logits[..., 0] < 0
    bodies = widen(broad_parts(~bare, 2 * drawing.width * side_of(small) / side_of(drawing.size) + 3), 3)
    suggested = erode(bare & (logits[..., 0] > 0), 1.5).any()
    if not suggested or not len(ends := _closing_lines(bare, bodies, logits * bare[..., None])):
        return find_cells(drawing.lines, gap, chance, paper)
    paths = [np.array([_at_full_size(end, small, walls) for end in pair], np.int32) for pair in ends]
    # Open lines that touched at the small size may be a little apart.
    touching = resize_nearest(widen(small_walls & ~bodies, 3) * np.uint8(NO_LINE), drawing.size)
    return _cells_within(drawing.lines, paths, gap, np.maximum(chance, touching), paper)
