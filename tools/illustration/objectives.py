"""What one training step of each illustration network computes."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...drawing import labelmap
from ...drawing.form import Light, from_the_rim, ground_of
from ...networks.conditioning import Conditioning, per_item
from ...networks.illustration import IllustrationNetwork
from ...networks.stage_table import Architecture
from ...training.loop import Objective
from ...training.optimisers import unet_optimisers
from .colouring import any_colours, any_ground, harmonised, lightness_of, shaded
from .cutouts import Cutout
from .scenes import compose, contact_shade


class _IllustrationObjective(Objective):
    architecture: Architecture
    modal_sigma: float

    def __init__(self, cutouts: Sequence[Cutout]) -> None:
        super().__init__()
        self.student = self.network = IllustrationNetwork(self.architecture)
        self.flat = [cutout for cutout in cutouts if cutout.render is None]
        self.rendered = [cutout for cutout in cutouts if cutout.render is not None]

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return unet_optimisers(self.network.unet, 1.2e-3)

    def _item(
        self, random: np.random.Generator, light: Light, numbers: dict[str, float], **layers: np.ndarray
    ) -> dict[str, Tensor]:
        levels = self.architecture.sigma_min, self.modal_sigma, self.architecture.sigma_max
        sigma = math.exp(random.triangular(*np.log(levels)))
        numbers |= {"sigma": sigma, "a": float(self.network.schedule.weight(sigma))}
        numbers |= {"has_ink": bool(layers["ink"].any()), "concatenated": 1}
        return {
            "light": torch.tensor(light, dtype=torch.float32),
            **{name: torch.tensor(float(value)) for name, value in numbers.items()},
            **{name: torch.from_numpy(np.atleast_3d(layer)) for name, layer in layers.items()},
        }

    def _error(self, batch: dict[str, Tensor], palette: Tensor, target: Tensor) -> Tensor:
        """The error in units of the one expected. `palette` and `target` run from 0 to 1."""
        given = Conditioning(
            ink=_picture(batch["ink"]),
            palette=2 * palette - 1,
            labels=batch["painted"].movedim(-1, 1),
            features=batch["form"].movedim(-1, 1).float(),
            intensity=torch.zeros_like(batch["a"]),
            subject=torch.zeros_like(batch["a"], dtype=torch.long),
            **{name: batch[name] for name in ("has_ink", "has_palette", "concatenated", "designed", "light")},
        )
        u = 2 * target - 1 + per_item(batch["sigma"]) * torch.randn(target.shape, device=target.device)
        drawn, expected = self.network.estimate(u, batch["sigma"], batch["a"], given)
        return (drawn - (2 * target - 1)) / expected


def _picture(values: Tensor) -> Tensor:
    return values.movedim(-1, 1) / 255


class ProposalObjective(_IllustrationObjective):
    """From lines and regions, and the colours of a few of them, to the colours of all."""

    architecture = Architecture("palette", 96, (48, 96, 160, 224), True, "bridge", 0.3, 400.0, 0.5, look="illustration")
    modal_sigma = 15.0

    def example(self, random: np.random.Generator) -> dict[str, Tensor]:
        scene = compose(self.flat, self.architecture.side, 1.0, 0.05, random)
        # Each piece of the ground is a region, as nothing tells a user's holes from their shapes.
        regions = scene.regions + labelmap.components(scene.regions == 0) * np.int32(len(scene.colours))
        colours = harmonised(scene.colours, np.bincount(scene.regions.ravel(), minlength=len(scene.colours)), random)
        known = random.random(len(colours)) < random.choice([0, 0, 0.2, 0.7])
        if known.any() and random.random() < 0.3:
            colours[1:][known[1:]] = any_colours(colours, random)[1:][known[1:]]
        # Ground that the figure cuts off from the top of the page is not always known for ground.
        known_ground = from_the_rim(scene.regions == 0) & (np.isin(regions, regions[0]) | (random.random() < 0.6))
        form = self.network.features(scene.ink, regions, known_ground)
        layers = {"ink": scene.ink, "flats": colours[scene.regions], "painted": known[scene.regions]}
        numbers = {"has_palette": float(known.any()), "designed": 0}
        return self._item(random, (0, 0), numbers, form=form.astype(np.float16), **layers)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        flats = _picture(batch["flats"])
        return {"squared error": self._error(batch, flats, flats).square().mean()}


class ShadingObjective(_IllustrationObjective):
    """From lines and flats to shading: a designer's, or that of the inflated shapes. `designed` says which."""

    architecture = Architecture(
        "image", 224, (48, 96, 128, 192, 224), False, "bridge", 1.0, 400.0, 0.12, look="illustration", positions=True
    )
    modal_sigma = 400.0

    def example(self, random: np.random.Generator) -> dict[str, Tensor]:
        rendered = random.random() < 0.88
        cutouts, spin = (self.rendered, 0.5) if rendered else (self.flat, 0.2)
        scene = compose(cutouts, self.architecture.side, 2.0, spin, random, rendered and random.random() < 0.5)
        regions, recoloured = scene.regions, random.random() < 0.25
        colours = any_colours(scene.colours, random) if recoloured else scene.colours.copy()
        colours[0] = any_ground(random)
        tone = labelmap.centred((scene.tone - 16 * contact_shade(scene.depth, scene.light))[..., None], regions)
        ground = ground_of(scene.ink, regions, colours)
        # Neighbours of one colour reach the network as one region.
        shades = np.unique(colours, axis=0, return_inverse=True)[1].ravel()[regions]
        numbers = {"has_palette": 1.0, "designed": rendered, "own colours": not recoloured}
        return self._item(
            random,
            scene.light,
            numbers,
            ink=scene.ink,
            form=self.network.features(scene.ink, labelmap.connected(shades), ground, scene.light).astype(np.float16),
            flats=labelmap.paint(colours, regions),
            original=labelmap.paint(scene.colours, regions),
            render=scene.render if rendered else labelmap.paint(scene.colours, regions),
            tone=tone.astype(np.float16),
            figure=regions * ~ground,
            painted=np.ones_like(ground),
        )

    def pictures(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The flats and their shaded form. A render keeps its own hues, or lends its light to other colours."""
        flats, original, render = (_picture(batch[name]) for name in ("flats", "original", "render"))
        own, tone = per_item(batch["own colours"]) > 0, batch["tone"].movedim(-1, 1).float()
        with torch.autocast(flats.device.type, enabled=False):
            lent = lightness_of(render) - lightness_of(original)
            target = shaded(torch.where(own, render, flats), tone + lent * ~own)
        return flats, torch.where(batch["figure"].movedim(-1, 1) > 0, target, flats)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        error = self._error(batch, *self.pictures(batch)).flatten(2)
        # The stage centres each region's shading and leaves the ground plain, so errors in those count for little.
        regions = batch["figure"].flatten(1)[:, None].long().expand_as(error)
        drift = torch.zeros_like(error).scatter_reduce(2, regions, error, "mean", include_self=False).gather(2, regions)
        error = (error - 0.8 * drift) * torch.where(regions > 0, 1, 0.3)
        # Details that a render has and its flats lack cannot be learnt, so large errors count for less.
        return {"squared error": 2 * F.huber_loss(error, torch.zeros_like(error), delta=3.0)}
