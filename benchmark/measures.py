"""How good pictures are, and how close to their layers. Pictures are uint8 (H, W, 3)."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import edges, labelmap, pen, segments
from ..drawing.colour import to_lab
from ..drawing.morphology import dilate
from ..drawing.sizes import resize_mask, resize_picture, size_of
from ..networks.device import fast_dtype


def colour_error(picture: np.ndarray, palette: np.ndarray, labels: np.ndarray | None = None) -> float:
    """CIE76 between each region's mean colour and its flat's, averaged over the area that has `labels`."""
    labels = segments.regions_of(palette) if labels is None else labels
    found, wanted = (to_lab(labelmap.region_means(layer, labels)[None])[0] for layer in (picture, palette))
    areas = labelmap.areas(labels)[1:]
    return float(np.linalg.norm(found - wanted, axis=1)[1:] @ areas / max(areas.sum(), 1))


def line_agreement(picture: np.ndarray, sketch: np.ndarray) -> float:
    """The F-score between the sketch and the picture's own strongest edges, within 1% of the side."""
    found = edges.lines_at(edges.line_ranks(picture), edges.INTENSITY)
    drawn = resize_mask(sketch[..., 0] < 128, size_of(found))
    if not found.any() or not drawn.any():
        return 0.0
    precision, recall = dilate(drawn, 2)[found].mean(), dilate(found, 3)[drawn].mean()
    return float(2 * precision * recall / max(precision + recall, 1e-9))


def loose_ends(sketch: np.ndarray) -> int:
    """How many lines stop in the open. Colour can leak past each."""
    centres = pen.skeletonize(sketch[..., 0] < 128).view(np.uint8)
    return int(np.sum(cv2.filter2D(centres, -1, np.ones((3, 3))) * centres == 2))


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """The mean CIE76 between two pictures, pixel by pixel."""
    return float(np.linalg.norm(to_lab(first) - to_lab(second), axis=-1).mean())


def kid(first: Tensor, second: Tensor) -> float:
    """The unbiased squared MMD of two sets of features, under the cubic kernel."""

    def kernel(x: Tensor, y: Tensor) -> Tensor:
        return (x.double() @ y.double().T / x.shape[1] + 1) ** 3

    def within(x: Tensor) -> Tensor:
        values = kernel(x, x)
        return (values.sum() - values.trace()) / (len(x) * (len(x) - 1))

    return float(within(first) + within(second) - 2 * kernel(first, second).mean())


class Features:
    """DINOv2-small's class token, of pictures resized to 224 pixels. The model comes from Hugging Face."""

    def __init__(self, device: torch.device) -> None:
        from transformers import AutoModel

        self.device, self.model = device, AutoModel.from_pretrained("facebook/dinov2-small").to(device).eval()

    @torch.no_grad()
    def __call__(self, pictures: Sequence[np.ndarray]) -> Tensor:
        mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        precision, found = fast_dtype(self.device), []
        for start in range(0, len(pictures), 4):
            batch = torch.from_numpy(np.stack([resize_picture(one, (224, 224)) for one in pictures[start : start + 4]]))
            with torch.autocast(self.device.type, precision, enabled=precision != torch.float32):
                found.append(
                    self.model(((batch / 255 - mean) / spread).movedim(-1, 1).to(self.device))
                    .pooler_output.float()
                    .cpu()
                )
        return torch.cat(found)
