"""A ComfyUI VAE as a codec. States are (N, C, H, W) at the model's scale, whatever shape its latents have."""

import hashlib
import logging
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

import comfy.sd
import folder_paths
import safetensors.torch
import torch
from torch import Tensor

from ..backbones import latent_colours
from ..backbones.base import Codec
from ..backbones.known_colours import recognised
from ..backbones.latent_colours import FittedColours, LatentColours
from ..training.folder import write_atomically

log = logging.getLogger(__name__)

_colours_by_vae: WeakKeyDictionary[comfy.sd.VAE, dict[type, LatentColours]] = WeakKeyDictionary()


def as_state(latent: Tensor) -> Tensor:
    """A video model's latent has an axis for time, which holds one frame."""
    return latent.squeeze(2) if latent.ndim == 5 else latent


def as_latent(state: Tensor, latent_format: Any) -> Tensor:
    return state.unsqueeze(2) if latent_format.latent_dimensions == 3 else state


class LatentCodec(Codec):
    def __init__(self, vae: comfy.sd.VAE, latent_format: Any) -> None:
        self.vae, self.format = vae, latent_format

    @torch.no_grad()
    def encode(self, pixels: Tensor) -> Tensor:
        """One picture at a time, as a video's VAE reads a batch as frames."""
        latents = [self.vae.encode(one).float().cpu() for one in (pixels / 2).add_(0.5).movedim(1, -1).split(1)]
        return as_state(self.format.process_in(as_latent(as_state(torch.cat(latents)), self.format)))

    @torch.no_grad()
    def decode(self, state: Tensor) -> Tensor:
        pictures = self.vae.decode(self.format.process_out(as_latent(state, self.format)))
        return pictures.flatten(0, -4)[..., :3].movedim(-1, 1).float().mul(2).sub_(1)

    def clip(self, state: Tensor) -> Tensor:
        return state

    def with_colours(self) -> Self:
        """Able to read and write colour. Finding out how loads the VAE, so it cannot wait until a run needs it."""
        known, kind = _colours_by_vae.setdefault(self.vae, {}), type(self.format)
        self.colours = known[kind] = known.get(kind) or recognised(self.encode) or self._stored_colours()
        return self

    def _stored_colours(self) -> FittedColours:
        """A VAE has no name, so it is known again by what it makes of one small picture."""
        probe = self.encode(torch.linspace(0, 99, 3 * 64 * 64).sin().view(1, 3, 64, 64))
        name = f"colours_{latent_colours.VERSION}_{hashlib.sha256(probe.numpy().tobytes()).hexdigest()[:24]}"
        path = Path(folder_paths.get_user_directory(), "sketchbridge", f"{name}.safetensors")
        if not path.exists():
            log.info("Sketchbridge is learning how this VAE holds colour. It does so once.")
            fitted = latent_colours.fit_colours(self.encode)
            if not fitted.reading.isfinite().all():
                raise FloatingPointError("The VAE gave NaN. Its file is damaged, or it overflowed: try --fp32-vae.")
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, safetensors.torch.save(vars(fitted)))
        return FittedColours(**safetensors.torch.load(path.read_bytes()))
