"""Rival methods, on any model that our stages run on."""

import numpy as np
import torch
from torch import Tensor

from ..backbones.base import Brief, Model
from ..drawing.sizes import size_of
from ..formats.tensors import to_array
from ..samplers.guidance import low_pass
from ..samplers.levels import Sampling
from ..samplers.loop import Denoiser, sample
from ..samplers.noise import Noise
from .setting import Case, Method, as_image


def img2img(model: Model, steps: int, sigma: float, ilvr_cells: int = 0) -> Method:
    """Euler steps from the noised overlay. With `ilvr_cells`, each state takes the reference's low band, as in DiSS."""

    def method(case: Case, seed: int) -> Tensor:
        brief = Brief(255 - case.sketch[..., 0], case.palette, np.ones(size_of(case.palette), bool))
        origin, sampling, noise = model.origin(brief), Sampling(steps), Noise(seed, "image")
        sigmas = sampling.levels(sigma, model.limits[0], model.limits)

        def work(denoise: Denoiser, device: torch.device) -> Tensor:
            reference = origin.to(device)
            coarse = low_pass([ilvr_cells or 1] * 2, torch.ones_like(reference[0, 0]))

            def refine(step: int, mean: Tensor, deviation: float) -> Tensor:
                return (
                    mean + coarse(reference + sigmas[step + 1] * noise(step + 1, mean) - mean) if ilvr_cells else mean
                )

            return sample(denoise, reference + sigmas[0] * noise(0, reference), sigmas, sampling, refine)

        with torch.no_grad():
            return as_image(to_array(model.decode(model.run(brief, origin, sigmas, work))))

    return method
