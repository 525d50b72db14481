"""What a person sees of a training run: samples, and a plot of the losses."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from einops import rearrange
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from ..backbones.base import conditioning_of
from ..backbones.guided import GuidedSampler
from ..backbones.small_models import PhotoModel
from ..drawing.sizes import resize
from ..formats.tensors import to_tensor
from ..networks.device import Placement
from ..networks.stage import StageNetwork
from ..samplers.noise import Noise
from ..stages.sketch import INTENSITY
from .examples import choose, example
from .folder import Picture

_TILE = 128
_PANEL = 160, 512


def samples(network: StageNetwork, folders: Sequence[Sequence[Picture]], place: Placement) -> Tensor:
    """Four training examples above the network's own drawings for them, as pixels. Always the same four."""
    model, stage, tiles = PhotoModel(network, "", place), network.stage, []
    for item in range(4):
        random = np.random.default_rng(item)
        target, ink, palette = example(choose(folders, random), network.architecture, False, random)
        painted = np.full(ink.shape[:2], stage.takes_palette, np.int32)
        given = conditioning_of(ink, palette, painted, 0 if stage.takes_ink else INTENSITY)
        for picture in target, *GuidedSampler(model, given).sample(Noise(0, network.architecture.stage, item)):
            tiles.append(model.codec.preview(to_tensor(resize(picture, (_TILE, _TILE)))))
    return rearrange(torch.cat(tiles), "(item row) c h w -> 1 c (row h) (item w)", row=2)


def loss_plot(losses: Mapping[str, Sequence[float]]) -> np.ndarray:
    """One panel for each loss, smoothed over a fiftieth of the run. ComfyUI brings no plotting library."""
    panels = []
    for name, values in losses.items():
        smooth = uniform_filter1d(np.array(values), len(values) // 50 + 1)
        panel = np.full((*_PANEL, 3), 255, np.uint8)
        heights = (smooth - smooth.min()) / (np.ptp(smooth) or 1)
        points = np.column_stack(
            [np.linspace(10, _PANEL[1] - 10, len(smooth)), _PANEL[0] - 10 - heights * (_PANEL[0] - 45)]
        )
        cv2.polylines(panel, [points.astype(np.int32)], False, (30, 90, 200), 1, cv2.LINE_AA)
        title = f"{name}: {smooth[0]:.3f} to {smooth[-1]:.3f} in {len(values)} steps"
        cv2.putText(panel, title, (10, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
        panels.append(panel)
    return np.vstack(panels)
