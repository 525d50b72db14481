"""How a model that never saw our layers is steered: by where it starts, and by pulls on its estimates."""

from torch import Tensor
from torch.nn import functional as F

from ..drawing.sizes import fitted, with_area
from ..networks.conditioning import Conditioning
from ..networks.stage_table import STAGES
from ..samplers.guidance import single_pass
from .base import Guidance, Model, Settings, Sizing

PEN_WIDTH = 3.0
"""In a picture of 512 px."""


class StockModel(Model):
    def __init__(self, stage: str, sigma_range: tuple[float, float], side: int, cell: int) -> None:
        """The model was trained on squares of `side`, and a cell of its state is `cell` pixels wide."""
        self.stage = STAGES[stage]
        # A draft gives only lines or flats, so it gains nothing from more than the model's own size.
        fit = fitted if self.stage.takes_palette else with_area
        sizing = Sizing(fit, side, cell, min_crop=side * 3 // 4, pen_width=PEN_WIDTH * side / 512)
        self.settings = Settings(
            self.stage.stock, sigma_range, sizing, Guidance(single_pass, line_pull=0.4), drafts=True
        )

    def colour_goal(self, conditioning: Conditioning, sketch_strength: float) -> Tensor:
        """The origin's colours are known, and a biased reading errs on it much as on the picture. So errors cancel."""
        assert conditioning.origin is not None
        colours, cell = self.codec.colours, self.settings.sizing.multiple
        if not colours.biased:
            return F.avg_pool2d(conditioning.palette, cell)
        lines = conditioning.palette - self.origin_pixels(conditioning, sketch_strength)
        return colours.read(conditioning.origin) + F.avg_pool2d(lines, cell)
