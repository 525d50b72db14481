"""A backbone's rough colouring of a drawing."""

import numpy as np

from ..backbones.base import Brief, Model
from ..backbones.guided import Run
from ..drawing import labelmap
from ..drawing.reading import Drawing
from ..drawing.sizes import resize_nearest
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise


def propose(
    model: Model,
    drawing: Drawing,
    settled: np.ndarray,
    colours: np.ndarray,
    noise: Noise,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> np.ndarray:
    """The model's rough colouring of a drawing, round the regions in `settled`, whose `colours` stand."""
    size = model.working_size(drawing.size)
    small = resize_nearest(settled, size)
    painted = small > 0
    palette = np.where(painted[..., None], labelmap.paint(colours, small), np.uint8(128))
    brief = Brief(model.ink(drawing, size), palette, painted, sketch_strength=model.proposal_strength)
    return Run(model, brief, sampling or model.sampling, labelmap.relabel(small), watch=watch).draw(noise)
