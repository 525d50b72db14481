"""Train a bundled colour reader for the latents of one VAE.

python -m sketchbridge.tools.colour_reader COMFYUI VAE_FILE LATENT_FORMAT PHOTOS OUT.safetensors FIRST SECOND

FIRST examples are pulled by a fitted reading. SECOND more are pulled by the reader that those give, as a pull seeks
out the states that its own reader reads wrongly.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from kornia.color import rgb_to_lab
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from ..backbones import calibration, latent_colours
from ..backbones.base import Codec
from ..backbones.known_colours import WRITING, KnownColours
from ..drawing import labelmap
from ..formats.files import open_rgb
from ..formats.tensors import to_tensor
from ..host.boot import import_comfyui
from ..networks.colour_reader import ColourReader
from ..networks.conditioning import overlay
from ..samplers.colour_pull import ColourPull
from ..training.folder import picture_files

STEPS = 24000
_BATCH, _RATE = 8, 1e-2
# A small region is about this many cells wide.
_REGION = 4


def _other_colours(colours: np.ndarray, gently: bool, random: np.random.Generator) -> np.ndarray:
    """Nearly the same, all in other hues, or some of them anything at all."""
    anything = np.where(random.random((len(colours), 1)) < 0.5, 255 * random.beta(0.7, 0.7, colours.shape), colours)
    odds = (0.35, 0.45, 0.2) if gently else (0.1, 0.75, 0.15)
    chosen = (colours, colours[:, random.permutation(3)], anything)[random.choice(3, p=odds)]
    return (chosen + random.normal(0, 6, colours.shape)).clip(0, 255).astype(np.uint8)


def example(codec: Codec, photos: Sequence[Path], index: int, gently: bool = True) -> tuple[Tensor, Tensor]:
    """A picture's state and that state after some pulls, with the colours of their cells."""
    random = np.random.default_rng(index)
    files = calibration.PHOTOS if random.random() < 0.2 else photos
    tile = calibration.cropped(open_rgb(files[int(random.integers(len(files)))]), random)
    if random.random() < 0.55:
        tile = calibration.recoloured(tile, random.uniform(0, 360), random)
    ink, labels, colours = calibration.layers_of(tile)
    flats, goal = (to_tensor(labelmap.paint(one, labels)) for one in (colours, _other_colours(colours, gently, random)))
    picture = overlay(ink * (random.random() < 0.5), flats) if random.random() < 0.2 else to_tensor(tile)
    pulled = state = codec.encode(picture)
    cells = state.shape[2], state.shape[3]
    if random.random() < 0.2:
        # An estimate from a high noise level is blurred.
        pulled = torch.lerp(state, F.avg_pool2d(state, 3, 1, 1, count_include_pad=False), random.uniform(0.3, 1))
    regions = torch.from_numpy(labels)[None, None]
    pull = ColourPull(codec.colours, F.adaptive_avg_pool2d(goal, cells), regions, torch.ones(1, 1, *cells))
    for _ in range(random.integers(1, 6) if gently else random.integers(3, 9)):
        pulled = pull(pulled)
    return torch.cat([state, pulled]), F.adaptive_avg_pool2d(torch.cat([picture, codec.decode(pulled)]), cells)


def _loss(read: Tensor, colours: Tensor) -> Tensor:
    """CIE76 over areas, as the pull reads regions, and a little of each cell's own error."""
    ours, theirs = (rgb_to_lab((F.avg_pool2d(one, _REGION) / 2 + 0.5).clamp(1e-3, 1.2)) for one in (read, colours))
    return ((ours - theirs).square().sum(1) + 0.01).sqrt().mean() + 10 * F.l1_loss(read, colours)


def train(examples: Sequence[tuple[Tensor, Tensor]], out: Path, steps: int = STEPS) -> None:
    torch.manual_seed(0)
    states, colours = (torch.cat(part) for part in zip(*examples, strict=True))
    reader = ColourReader(states.shape[1]).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(reader.parameters(), betas=(0.9, 0.97), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps, pct_start=0.05, cycle_momentum=False)
    for _ in trange(steps, mininterval=10):
        batch = torch.randint(len(states), (_BATCH,))
        optimiser.zero_grad()
        _loss(reader(states[batch]), colours[batch]).backward()
        optimiser.step()
        schedule.step()
    tensors = reader.state_dict() | {WRITING: latent_colours.fit_writing(states[::2], colours[::2])}
    save_file({name: tensor.half().contiguous() for name, tensor in tensors.items()}, out)


def main(comfyui: str, vae: str, latent_format: str, photos: str, out: str, first: str, second: str) -> None:
    import_comfyui(Path(comfyui), ["--cpu", "--bf16-vae"])
    from ..benchmark.core import load_codec

    codec, files = load_codec(Path(vae), latent_format), picture_files(Path(photos))
    codec.colours = latent_colours.fit_colours(codec.encode)
    examples = [example(codec, files, index) for index in trange(int(first), mininterval=10)]
    train(examples, Path(out), STEPS // 4)
    codec.colours = KnownColours(Path(out), torch.device("cpu"))
    examples += [example(codec, files, len(examples) + index, False) for index in trange(int(second), mininterval=10)]
    train(examples, Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
