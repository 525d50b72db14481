"""What users run without Sketchbridge, through ComfyUI's own nodes. The benchmark measures against it."""

from pathlib import Path
from typing import Any

import comfy.controlnet
import nodes
from torch import Tensor

from ..host.sd15 import SD15, load_checkpoint


class Core:
    def __init__(self, checkpoint: Path, control_net: Path | None) -> None:
        self.model, self.clip, self.vae = load_checkpoint(checkpoint)
        self.control_net = comfy.controlnet.load_controlnet(str(control_net)) if control_net else None

    def backbone(self, prompt: str) -> SD15:
        positive, negative = (nodes.CLIPTextEncode().encode(self.clip, text)[0] for text in (prompt, ""))
        return SD15(self.model, self.vae, positive, negative)

    def img2img(self, given: SD15, image: Tensor, lines: Tensor, seed: int, steps: int, denoise: float) -> Tensor:
        prompts: Any = given.positive, given.negative
        if given.control_net:
            prompts = nodes.ControlNetApplyAdvanced().apply_controlnet(
                *prompts, given.control_net, lines, 1.0, 0.0, 1.0
            )
        (latent,) = nodes.VAEEncode().encode(self.vae, image)
        (latent,) = nodes.KSampler().sample(
            given.patcher, seed, steps, given.cfg, "euler", "normal", *prompts, latent, denoise
        )
        return nodes.VAEDecode().decode(self.vae, latent)[0]
