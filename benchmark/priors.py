"""A denoiser that is a formula, for what must be measured without a trained model."""

import torch
from torch import Tensor


def gaussian(u: Tensor, sigma: Tensor) -> Tensor:
    """The exact estimate for Gaussian pictures whose power falls with frequency, as that of photos does."""
    power = 0.01 / (torch.fft.fftfreq(u.shape[-2])[:, None] ** 2 + torch.fft.rfftfreq(u.shape[-1]) ** 2 + 3e-4)
    return torch.fft.irfft2(torch.fft.rfft2(u) * power / (power + sigma**2), u.shape[-2:])
