"""A real ComfyUI model and VAE whose networks are replaced by formulas, so that right answers are known."""

import torch
from torch.nn import functional as F

from sketchbridge.benchmark.core import Core
from sketchbridge.host.sd15 import LatentCodec


class Codec(torch.nn.Module):
    """A latent cell is the mean colour of 8x8 pixels, along ComfyUI's own colour axes."""

    def encode(self, pixels):
        return (
            torch.einsum("bchw,cd->bdhw", F.avg_pool2d(pixels, 8), torch.linalg.pinv(LatentCodec.colour_axes)) / 0.18215
        )

    def decode(self, latent):
        pixels = torch.einsum("bchw,cd->bdhw", latent * 0.18215, LatentCodec.colour_axes)
        return F.interpolate(pixels, scale_factor=8, mode="bilinear")


class Denoiser:
    """The exact estimate for Gaussian pictures whose power falls with frequency, as that of photos does."""

    def __init__(self):
        self.sigmas = []

    def __call__(self, apply_model, args):
        u, sigma = args["input"], args["timestep"].view(-1, 1, 1, 1)
        self.sigmas += sigma.flatten().tolist()
        power = 0.01 / (torch.fft.fftfreq(u.shape[2])[:, None] ** 2 + torch.fft.rfftfreq(u.shape[3]) ** 2 + 3e-4)
        return torch.fft.irfft2(torch.fft.rfft2(u) * power / (power + sigma**2), u.shape[2:])


def analytic_sd15(checkpoint):
    core = Core(checkpoint, None)
    core.model.set_model_unet_function_wrapper(Denoiser())
    core.vae.first_stage_model.encode, core.vae.first_stage_model.decode = Codec().encode, Codec().decode
    return core.backbone("anything")


def seen_sigmas(backbone):
    """The list to which the model adds the level of each pass, emptied."""
    sigmas = backbone.patcher.model_options["model_function_wrapper"].sigmas
    sigmas.clear()
    return sigmas
