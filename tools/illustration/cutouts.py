"""A cut-out: one subject on a transparent ground, with all that is needed to draw, colour and light it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ...drawing import labelmap
from ...drawing.morphology import distance_to
from ...drawing.sizes import resize, resize_mask, resize_nearest

SIDE = 256
DISTANCE_STEPS = 16
"""Distances are stored in this many steps to a pixel."""
_RELIEF_SIDE = 128


@dataclass(frozen=True)
class Cutout:
    regions: np.ndarray
    """0 where it is transparent."""
    colours: np.ndarray
    depths: np.ndarray
    """By region: higher is in front."""
    maps: np.ndarray
    """Four channels: the distance to any line, the distance to a line that is a crease, and the normal's x and y."""
    render: np.ndarray | None
    """A designer's shading of it, continued past its outline."""


def outlines(regions: np.ndarray) -> np.ndarray:
    """Lines one pixel wide between the regions."""
    return (regions != np.roll(regions, 1, 0)) | (regions != np.roll(regions, 1, 1))


def depths_of(regions: np.ndarray) -> np.ndarray:
    """A shape that bulges into its neighbours lies in front of them."""
    figure = cv2.GaussianBlur((regions > 0).astype(np.float32), (0, 0), 4)
    inner = labelmap.borders(regions) & (cv2.erode((regions > 0).astype(np.uint8), None, iterations=2) > 0)
    bulges = np.zeros(regions.max() + 1)
    for label in np.unique(regions[inner]):
        own = regions == label
        bulges[label] = (
            1 - (cv2.GaussianBlur(own.astype(np.float32), (0, 0), 4)[own & inner] / figure[own & inner]).mean()
        )
    return np.r_[0, 1 + np.argsort(np.argsort(bulges[1:]))]


def _normals(regions: np.ndarray, depth: np.ndarray, creases: np.ndarray) -> np.ndarray:
    """Each region blown up like a cushion (Sýkora et al. 2014): the root of the solution of a Poisson equation.

    It comes down at its outline and at creases, but not where it passes behind another.
    """
    inside = regions > 0
    index = np.cumsum(inside).reshape(inside.shape) - 1
    diagonal, rows, columns = 0.4 * creases[inside] + 1e-4, [], []
    for shift, axis in (1, 0), (-1, 0), (1, 1), (-1, 1):
        joined, behind = np.roll(regions, shift, axis) == regions, np.roll(depth, shift, axis) > depth
        diagonal += np.where(behind, 0.03, 1)[inside]
        rows.append(index[inside & joined])
        columns.append(np.roll(index, shift, axis)[inside & joined])
    links = np.concatenate(rows), np.concatenate(columns)
    laplacian = sparse.diags(diagonal) - sparse.csr_matrix((np.ones(len(links[0])), links), (len(diagonal),) * 2)
    squared = np.zeros(inside.shape)
    squared[inside] = spsolve(laplacian.tocsc(), np.full(len(diagonal), 3.0))
    slopes = []
    for axis in 1, 0:
        steps = [(np.roll(regions, shift, axis) == regions) * shift for shift in (1, -1)]
        fall = sum(step * (np.roll(squared, shift, axis) - squared) for step, shift in zip(steps, (1, -1), strict=True))
        slopes.append(fall / np.maximum(np.abs(steps).sum(0), 1) / 2)
    return np.dstack(slopes) / np.sqrt(slopes[0] ** 2 + slopes[1] ** 2 + squared + 1e-6)[..., None]


def cutout_of(
    regions: np.ndarray, picture: np.ndarray, lines: np.ndarray, creases: np.ndarray, rendered: bool = False
) -> Cutout:
    """Each region takes its colour from `picture`, which is kept if it is `rendered`."""
    size = _RELIEF_SIDE, _RELIEF_SIDE
    small = resize_nearest(regions, size)
    depths = depths_of(small)
    depths = np.pad(depths, (0, regions.max() + 1 - len(depths)), constant_values=len(depths))
    open_lines = resize_mask(creases & (distance_to(outlines(regions)) > 3), size, 0.1)
    figure = np.minimum(small, 1)
    normals = 0.62 * _normals(small, depths[small], open_lines) + 0.48 * _normals(figure, figure, np.zeros(size))
    normals = resize(labelmap.extend(normals.astype(np.float32), small > 0), (SIDE, SIDE))
    distances = [cv2.GaussianBlur(distance_to(marks).clip(max=99), (0, 0), 0.5) for marks in (lines, creases)]
    maps = np.dstack([*(DISTANCE_STEPS * one for one in distances), 127.5 * (normals + 1)]).clip(0, 255)
    colours = (labelmap.region_means(picture, regions) + 0.5).astype(np.uint8)
    return Cutout(regions.astype(np.int16), colours, depths, maps.astype(np.uint8), picture if rendered else None)
