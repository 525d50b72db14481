"""One stage's network as a denoiser: (u, sigma, conditions) -> x0. Pictures run from -1 to 1."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..samplers.bridge import Schedule
from .unet import UNet

STAGES = ("sketch", "palette", "image")
PICTURE_SPREAD = 0.55


@dataclass(frozen=True)
class Architecture:
    """All that a weights file must say for its network to be rebuilt and sampled."""

    stage: str
    side: int
    widths: tuple[int, ...]
    attention: bool
    schedule: str
    sigma_min: float
    sigma_max: float
    spread: float
    """The standard deviation of x0 - y, which sets the preconditioning."""
    subjects: tuple[str, ...] = ()


ARCHITECTURES = {
    "sketch": Architecture("sketch", 64, (48, 96, 160), True, "linear", 0.05, 40.0, 0.7),
    "palette": Architecture("palette", 64, (32, 64, 128, 160), True, "bridge", 0.1, 120.0, PICTURE_SPREAD),
    "image": Architecture("image", 256, (48, 96, 160, 192), False, "bridge", 0.1, 20.0, 0.25),
}


@dataclass(frozen=True)
class Conditions:
    """What a network is told. A layer that is absent, or dropped, is mid-grey."""

    ink: Tensor
    """(N, 1, H, W), from 0 (paper) to 1 (line)."""
    palette: Tensor
    has_ink: Tensor
    has_palette: Tensor
    concatenated: Tensor
    """Where 0, the layers reach the network only through x_t."""
    intensity: Tensor
    subject: Tensor
    """0 for any subject, otherwise 1 + its index."""


def overlay(ink: Tensor, palette: Tensor) -> Tensor:
    """The paper's overlay: the palette, mixed half and half with black on the lines."""
    return palette - 0.5 * ink * (palette + 1)


def _column(values: Tensor) -> Tensor:
    return values.view(-1, 1, 1, 1)


class StageNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.schedule = Schedule(architecture.schedule)
        self.channels = 1 if architecture.stage == "sketch" else 3
        inputs = {"sketch": 3, "palette": 6, "image": 7}[architecture.stage]
        labels = 14 + len(architecture.subjects)
        self.unet = UNet(inputs, self.channels, labels, architecture.widths, architecture.attention)

    def origin(self, given: Conditions) -> Tensor:
        """y, where the bridge starts: a blank page, the sketch, or the sketch over the palette."""
        ink = given.ink * _column(given.has_ink)
        if self.architecture.stage == "sketch":
            return torch.full_like(ink, -1)
        if self.architecture.stage == "palette":
            return overlay(ink, torch.zeros_like(given.palette))
        return overlay(ink, given.palette * _column(given.has_palette))

    def parts(self, u: Tensor, sigma: Tensor, a: Tensor, given: Conditions) -> tuple[Tensor, Tensor]:
        """The estimate of x0, and the size of error to expect of it.

        The UNet corrects the best linear estimate from x_t, with its input and output scaled to unit
        variance (Karras et al. 2022). That estimate is taken around y only where y is concatenated.
        """
        y, shown, a = self.origin(given), _column(given.concatenated), _column(a)
        variance = (_column(sigma) * (1 - a)) ** 2
        residual = (1 - a) * u + (a - shown) * y
        informed = shown * _column(given.has_palette) if self.architecture.stage == "image" else 1
        spread = self.architecture.spread * informed + PICTURE_SPREAD * (1 - informed)
        gain = 1 - a * shown
        power = (gain * spread) ** 2 + variance
        error = (spread**2 * variance / power + (1 - shown) * (a * self.architecture.spread) ** 2).sqrt()
        correction = self.unet(
            torch.cat([residual * power.rsqrt(), *self._layers(given, shown)], 1).to(self.unet.enter.weight.dtype),
            self._labels(sigma, given).to(self.unet.enter.weight.dtype),
        )
        return shown * y + gain * spread**2 / power * residual + error * correction, error

    def forward(self, u: Tensor, sigma: Tensor, a: Tensor, given: Conditions) -> Tensor:
        return self.parts(u, sigma, a, given)[0].clamp(-1, 1)

    def _layers(self, given: Conditions, shown: Tensor) -> list[Tensor]:
        ink = given.ink * (2 * shown * _column(given.has_ink))
        if self.architecture.stage == "image":
            return [ink, given.palette * (2 * shown * _column(given.has_palette))]
        axes = (torch.linspace(-1, 1, side, device=ink.device) for side in ink.shape[2:])
        place = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(ink), -1, -1, -1)
        return [place] if self.architecture.stage == "sketch" else [ink, place]

    def _labels(self, sigma: Tensor, given: Conditions) -> Tensor:
        level = sigma.log()[:, None] / 2
        phases = level * torch.arange(1, 5, device=sigma.device)
        flags = torch.stack([given.has_ink, given.has_palette, given.concatenated, given.intensity * 10], 1)
        subject = given.subject[:, None] == torch.arange(1 + len(self.architecture.subjects), device=sigma.device)
        return torch.cat([level, phases.sin(), phases.cos(), flags, subject], 1)
