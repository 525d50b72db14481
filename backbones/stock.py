"""How a model that never saw our layers is steered: by where it starts, and by pulls on its estimates."""

from torch import Tensor

from ..drawing.sizes import fitted, with_area
from ..networks.conditioning import Conditioning
from ..networks.stage_table import STAGES
from ..samplers.guidance import single_pass
from .base import Guidance, Model, Settings, Sizing

PEN_WIDTH = 3.0


class StockModel(Model):
    def __init__(self, stage: str, sigma_range: tuple[float, float]) -> None:
        self.stage = STAGES[stage]
        # A draft gives only lines or flats, so it gains nothing from more than the model's own size.
        fit = fitted if self.stage.takes_palette else with_area
        sizing = Sizing(fit, 512, multiple=8, min_crop=384, pen_width=PEN_WIDTH)
        self.settings = Settings(
            self.stage.stock, sigma_range, sizing, Guidance(single_pass, line_pull=0.4), drafts=True
        )

    def colour_reference(self, conditioning: Conditioning) -> Tensor:
        """Away from the lines the origin has the palette's colours, which saves an encoding."""
        assert conditioning.origin is not None
        return conditioning.origin
