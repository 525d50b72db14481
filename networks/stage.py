"""One stage's network as a denoiser: (u, sigma, conditioning) -> x0. Pictures run from -1 to 1."""

import torch
from torch import Tensor, nn

from ..samplers.bridge import Schedule
from ..unet import UNet
from .conditioning import Conditioning, overlay, per_item
from .stage_table import PICTURE_SPREAD, STAGES, Architecture


class StageNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.stage = architecture, STAGES[architecture.stage]
        self.schedule = Schedule(architecture.schedule)
        inputs, labels = self.widths_in()
        self.unet = UNet(inputs, self.stage.channels, labels, architecture.widths, architecture.attention)

    def widths_in(self) -> tuple[int, int]:
        """How many channels the UNet takes, and how many numbers beside them."""
        layers = self.stage.takes_ink + (3 if self.stage.takes_palette else 2)
        return self.stage.channels + layers, 14 + len(self.architecture.subjects)

    def origin(self, given: Conditioning) -> Tensor:
        """y, where the bridge starts: a blank page, or the sketch over the palette. An absent palette is mid-grey."""
        if not self.stage.takes_ink:
            return torch.full_like(given.ink, -1)
        return overlay(given.ink * per_item(given.has_ink), given.palette * per_item(given.has_palette))

    def estimate(self, u: Tensor, sigma: Tensor, a: Tensor, given: Conditioning) -> tuple[Tensor, Tensor]:
        """The estimate of x0, and the size of error to expect of it.

        The UNet corrects the best linear estimate from x_t, with its input and output scaled to unit
        variance (Karras et al. 2022). That estimate is taken around y only where y is concatenated.
        """
        y, shown, a = self.origin(given), per_item(given.concatenated), per_item(a)
        variance = (per_item(sigma) * (1 - a)) ** 2
        residual = (1 - a) * u + (a - shown) * y
        informed = shown * per_item(given.has_palette) if self.stage.takes_palette else 1
        spread = self.architecture.spread * informed + PICTURE_SPREAD * (1 - informed)
        gain = 1 - a * shown
        power = (gain * spread) ** 2 + variance
        error = (spread**2 * variance / power + (1 - shown) * (a * self.architecture.spread) ** 2).sqrt()
        correction = self.unet(
            torch.cat([residual * power.rsqrt(), *self._inputs(given, shown)], 1).to(self.unet.enter.weight.dtype),
            self._labels(sigma, given).to(self.unet.enter.weight.dtype),
        )
        return shown * y + gain * spread**2 / power * residual + error * correction, error

    def forward(self, u: Tensor, sigma: Tensor, a: Tensor, given: Conditioning) -> Tensor:
        return self.estimate(u, sigma, a, given)[0].clamp(-1, 1)

    def _inputs(self, given: Conditioning, shown: Tensor) -> list[Tensor]:
        ink = given.ink * (2 * shown * per_item(given.has_ink))
        if self.stage.takes_palette:
            return [ink, given.palette * (2 * shown * per_item(given.has_palette))]
        axes = (torch.linspace(-1, 1, side, device=ink.device) for side in ink.shape[2:])
        position = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(ink), -1, -1, -1)
        return [ink, position] if self.stage.takes_ink else [position]

    def _style(self, given: Conditioning) -> Tensor:
        return given.intensity * 10

    def _labels(self, sigma: Tensor, given: Conditioning) -> Tensor:
        level = sigma.log()[:, None] / 2
        phases = level * torch.arange(1, 5, device=sigma.device)
        flags = torch.stack([given.has_ink, given.has_palette, given.concatenated, self._style(given)], 1)
        subject = given.subject[:, None] == torch.arange(1 + len(self.architecture.subjects), device=sigma.device)
        return torch.cat([level, phases.sin(), phases.cos(), flags, subject], 1)
