"""Inputs that several nodes share, and the way that a node calls a stage."""

from collections.abc import Callable, Sequence
from typing import Any

from comfy_api.latest import io

from ..drawing.form import LIGHTS
from ..drawing.marks import MASK_MEANINGS
from ..drawing.reading import POLARITIES
from ..host.memory import handed_on, managed_bundled
from ..host.progress import NodeProgress
from ..host.sampler import sampling_from
from ..stages.shading import KEEP_INK, REALISM

CATEGORY = "Sketchbridge"
Backbone = io.Custom("SKETCHBRIDGE_BACKBONE")


def optional(widget: Any) -> Any:
    """A workflow that was saved before the widget existed still runs."""
    widget.optional = True
    return widget


def advanced(widget: Any) -> Any:
    """Optional, and folded away where the front end can do so. ComfyUI 0.3.64 takes no `advanced` argument."""
    widget.extra_dict = {"advanced": True}
    return optional(widget)


def found_by(schema: io.Schema, *words: str) -> io.Schema:
    """Further words for the node search. ComfyUI 0.3.64 takes no such argument, and searches only names."""
    schema.search_aliases = ["sketchbridge", *words]
    return schema


def number(name: str, default: float, high: float, tooltip: str, low: float = 0.0, step: float = 0.01) -> Any:
    return io.Float.Input(name, default=default, min=low, max=high, step=step, tooltip=tooltip)


def integer(name: str, default: int, low: int, high: int, tooltip: str) -> Any:
    return io.Int.Input(name, default=default, min=low, max=high, tooltip=tooltip)


def choice(name: str, options: Sequence[str], tooltip: str) -> Any:
    return io.Combo.Input(name, options=list(options), default=options[0] if options else None, tooltip=tooltip)


def image(name: str, tooltip: str, optional: bool = False) -> Any:
    return io.Image.Input(name, optional=optional, tooltip=tooltip)


def mask_of(layer: str) -> Any:
    return io.Mask.Input(
        f"{layer}_mask", optional=True, tooltip=f"The MASK of the Load Image or Painter that gave {layer}."
    )


def image_output(name: str, tooltip: str) -> Any:
    return io.Image.Output(display_name=name, tooltip=tooltip)


def mask_output(name: str, tooltip: str) -> Any:
    return io.Mask.Output(display_name=name, tooltip=tooltip)


def seed() -> Any:
    tooltip = "The same seed and inputs give the same result."
    return io.Int.Input("seed", default=0, min=0, max=2**64 - 1, control_after_generate=True, tooltip=tooltip)


def steps() -> Any:
    return integer("steps", 0, 0, 1000, "Sampling steps. 0 takes the backbone's own number.")


def realism() -> Any:
    return number(
        "realism", REALISM, 1, "0 stays close to the flats. 1 gives the deepest shading, or the most freedom."
    )


def strengths() -> list[Any]:
    return [
        advanced(number("sketch_strength", 1.0, 3, "How strongly the lines guide the picture.")),
        advanced(number("stroke_strength", 1.0, 3, "How strongly the colours guide the picture.")),
    ]


def mask_meaning() -> Any:
    return advanced(
        choice(
            "mask_meaning", MASK_MEANINGS, "Load Image's masks are 1 where transparent, and Painter's where painted."
        )
    )


def reading() -> list[Any]:
    return [
        advanced(choice("polarity", POLARITIES, "Whether the lines are darker or lighter than the paper.")),
        mask_meaning(),
    ]


def first_item() -> Any:
    return advanced(
        integer(
            "first_item",
            0,
            0,
            2**31,
            "To make picture N of a batch alone, keep the seed and put N here. The first is 0.",
        )
    )


def look() -> list[Any]:
    tooltip = "Lay the sketch's own ink on the picture. Auto does so in the illustration look."
    widgets = (
        choice("keep_ink", KEEP_INK, tooltip),
        choice("light", list(LIGHTS), "In the illustration look, where the light is."),
    )
    return list(map(optional, widgets))


def drawn_by(default: str = "the bundled illustration look does") -> list[Any]:
    return [
        Backbone.Input("backbone", optional=True, tooltip=f"What draws. Without it, {default}."),
        io.Sampler.Input(
            "sampler",
            optional=True,
            tooltip="Any of ComfyUI's samplers, or a BridgeSampler, in place of the stage's own.",
        ),
        io.Sigmas.Input(
            "sigmas",
            optional=True,
            tooltip="The model's exact noise levels, in place of those that steps and realism give.",
        ),
    ]


def outputs(*results: Any) -> io.NodeOutput:
    return io.NodeOutput(*map(handed_on, results))


def run(stage: Callable[..., Any], **inputs: Any) -> io.NodeOutput:
    results = stage(**inputs, watch=NodeProgress())
    return outputs(*results) if isinstance(results, tuple) else outputs(results)


def draw(
    stage: Callable[..., Any], backbone: Any = None, sampler: Any = None, sigmas: Any = None, **inputs: Any
) -> io.NodeOutput:
    """Run a stage that has the inputs of `drawn_by`."""
    return run(stage, **inputs, backbone=backbone or managed_bundled(), sampling=sampling_from(sampler, sigmas))
