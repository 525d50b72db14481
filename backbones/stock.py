"""How a model that never saw our layers is steered: by where it starts, and by pulls on its estimates."""

from torch import Tensor

from ..samplers.levels import Sampling
from .base import Brief, Model

_STEPS = {"sketch": 8, "palette": 6, "image": 8}
# A palette's draft must keep to the sketch, so it starts lower than a picture from nothing does.
_HIGHEST_START = {"sketch": 14.6, "palette": 6.0, "image": 14.6}
_LAST_SIGMA = {"sketch": 0.3, "palette": 0.5, "image": 0.15}


class StockModel(Model):
    drafts = True
    line_pull = 0.4
    pen_width = 3.0

    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.sampling = Sampling(_STEPS[stage], second_order=True)
        # The default realism then starts at sigma 3.5, where img2img starts at a denoise of about 0.7.
        self.starts = 0.42, _HIGHEST_START[stage]
        self.last_sigma = _LAST_SIGMA[stage]

    def colour_reference(self, brief: Brief, origin: Tensor) -> Tensor:
        """Away from the lines the origin has the palette's colours, which saves an encoding."""
        return origin
