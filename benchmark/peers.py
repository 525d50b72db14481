"""Rival methods, on any model that our stages run on."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..backbones.base import Model, conditioning_of
from ..drawing.sizes import size_of
from ..formats.tensors import to_array
from ..samplers.guidance import low_pass
from ..samplers.levels import Sampling
from ..samplers.loop import sample
from ..samplers.noise import Noise
from .setting import Case, Method, as_image


def img2img(model: Model, steps: int, sigma: float, ilvr_cells: int = 0) -> Method:
    """Euler steps from the noised overlay. With `ilvr_cells`, each state takes the reference's low band, as in DiSS."""

    def method(case: Case, seed: int) -> Tensor:
        given = conditioning_of(255 - case.sketch[..., 0], case.palette, np.ones(size_of(case.palette), np.int32))
        origin, sampling, noise = model.origin(given).to(model.device), Sampling(steps), Noise(seed, "image")
        sigmas = sampling.levels(sigma, model.settings.sigma_range[0], model.settings.sigma_range)
        coarse = low_pass([ilvr_cells or 1] * 2, torch.ones_like(origin[:, :1]))

        def refine(step: int, mean: Tensor, deviation: float) -> Tensor:
            return mean + coarse(origin + sigmas[step + 1] * noise(step + 1, mean) - mean) if ilvr_cells else mean

        with torch.no_grad(), model.loaded(replace(given, origin=origin), sigmas) as loaded:
            denoise = partial(model.denoise, conditioning=loaded)
            state = sample(denoise, origin + sigmas[0] * noise(0, origin), sigmas, sampling, refine)
        return as_image(to_array(model.codec.decode(state)))

    return method
