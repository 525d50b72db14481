"""Real ComfyUI models and VAEs whose networks are replaced by formulas, so that right answers are known."""

import torch
from comfy import latent_formats
from torch.nn import functional as F

from sketchbridge.benchmark.core import Core
from sketchbridge.benchmark.priors import gaussian


class Codec:
    """A latent cell is the mean colour of 8x8 pixels, along ComfyUI's own colour axes."""

    def __init__(self, latents):
        self.latents, self.axes = latents, torch.tensor(latents.latent_rgb_factors)

    def encode(self, pixels):
        assert pixels.ndim == 4 or pixels.shape[2] == 1, "A batch was taken for the frames of a video."
        cells = F.avg_pool2d(pixels.flatten(1, -3), 8).unflatten(1, pixels.shape[1:-2])
        return self.latents.process_out(torch.einsum("bc...,cd->bd...", cells, torch.linalg.pinv(self.axes)))

    def decode(self, latent):
        cells = torch.einsum("bc...,cd->bd...", self.latents.process_in(latent), self.axes)
        return F.interpolate(cells.flatten(1, -3), scale_factor=8, mode="bilinear").unflatten(1, cells.shape[1:-2])


class Denoiser:
    """The Gaussian estimate, at a flow model's sigmas or a diffusion model's."""

    def __init__(self, flow):
        self.flow, self.sigmas, self.batches = flow, [], []

    def __call__(self, apply_model, args):
        x = args["input"]
        sigma = args["timestep"].view(-1, *[1] * (x.ndim - 1))
        self.sigmas += sigma.flatten().tolist()
        self.batches.append(len(x))
        scale = (1 - self.flow * sigma).clamp(min=1e-4)
        return gaussian(x / scale, sigma / scale)


def with_analytic_vae(vae, latents):
    codec = Codec(latents)
    vae.first_stage_model.encode, vae.first_stage_model.decode = codec.encode, codec.decode
    return vae


def analytic_sd15(checkpoint):
    core = Core(checkpoint, None)
    core.model.set_model_unet_function_wrapper(Denoiser(flow=False))
    with_analytic_vae(core.vae, latent_formats.SD15())
    return core.backbone("anything")


def denoiser_of(backbone):
    """With its records of the passes emptied."""
    denoiser = backbone.patcher.model_options["model_function_wrapper"]
    denoiser.sigmas.clear(), denoiser.batches.clear()
    return denoiser
