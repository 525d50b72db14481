"""Nodes for ComfyUI's own samplers."""

from typing import Any

from comfy_api.latest import io

from ..backbones.realism import REALISM_MODES
from ..host.realism import with_realism
from ..host.sampler import BridgeKSampler, sigmas_for
from ..samplers.bridge import SCHEDULES, Schedule
from ..samplers.levels import SPACINGS, Sampling
from . import common as c


class BridgeSampler(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="BridgeSampler",
            display_name="BridgeSampler",
            category=c.CATEGORY,
            description="The stages' own sampler, for a stage or for SamplerCustom.",
            inputs=[
                c.choice(
                    "schedule",
                    SCHEDULES,
                    "How the noise grows along the bridge. It bounds the levels, and places even ones.",
                ),
                c.number("scale", 2.0, 16, "The schedule's c: 1 in the paper, 2 in its authors' code.", 0.01),
                c.number("eta", 0.0, 1, "0 is deterministic, and 1 adds all the noise that a step can."),
                c.integer("steps", 20, 1, 1000, "Sampling steps."),
                io.Model.Input(
                    "model",
                    optional=True,
                    tooltip="Keeps the sigmas within this model's range. SD-v1.5's is the default.",
                ),
                c.advanced(
                    c.choice("spacing", SPACINGS, "Where the steps fall. Even is the paper's, and loses variety.")
                ),
                c.advanced(
                    io.Boolean.Input(
                        "second_order",
                        default=True,
                        tooltip="A more exact solver at no cost. It applies when eta is 0.",
                    )
                ),
            ],
            outputs=[
                io.Sampler.Output(tooltip="For a stage or SamplerCustom."),
                io.Sigmas.Output(tooltip="For SamplerCustom. A stage needs only the sampler."),
            ],
        )
        return c.found_by(schema)

    @classmethod
    def execute(
        cls,
        schedule: str,
        scale: float,
        eta: float,
        steps: int,
        model: Any = None,
        spacing: str = SPACINGS[0],
        second_order: bool = True,
    ) -> io.NodeOutput:
        sampling = Sampling(steps, eta, second_order and eta == 0, spacing, Schedule(schedule, scale))
        return io.NodeOutput(BridgeKSampler(sampling), sigmas_for(sampling, model))


class RealismControl(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="RealismControl",
            display_name="RealismControl",
            category=c.CATEGORY,
            description="Holds any KSampler to a reference's colours, as loosely as you choose.",
            inputs=[
                io.Model.Input("model", tooltip="The model that the KSampler would get."),
                io.Vae.Input("vae", tooltip="That model's VAE."),
                c.image("reference", "Flats, strokes or a picture, in the latent's shape."),
                c.number("realism", 0.5, 1, "0 keeps closest to the reference, and 1 leaves the model free."),
                io.Mask.Input("mask", optional=True, tooltip="1 where the reference counts."),
                c.advanced(
                    c.choice(
                        "mode",
                        REALISM_MODES,
                        "Hold each region's mean colour, or hold a blur of the reference as DiSS does.",
                    )
                ),
                c.advanced(c.number("start_percent", 0.0, 1, "Where in the sampling the hold begins.")),
                c.advanced(c.number("end_percent", 0.8, 1, "Where it ends. The steps after it heal the borders.")),
                c.advanced(
                    c.integer(
                        "scene_offset",
                        0,
                        0,
                        64,
                        "Low-pass only: more detail kept. DiSS uses 0 for objects and 16 for scenes.",
                    )
                ),
            ],
            outputs=[io.Model.Output(tooltip="For any KSampler.")],
        )
        return c.found_by(schema)

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return io.NodeOutput(with_realism(**inputs))


NODES = [BridgeSampler, RealismControl]
