"""Nodes that make, part and join layers."""

from typing import Any

from comfy_api.latest import io

from ..drawing.edges import INTENSITY
from ..stages.extract import FLATS, PALETTE_STYLES, extract
from ..stages.overlay import OVERLAY_STYLES, overlay
from ..stages.split import split
from ..stages.truncation import truncate_condition
from . import common as c


class SketchbridgeExtract(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeExtract",
            display_name="Sketchbridge Extract",
            category=c.CATEGORY,
            description="Finds a picture's lines and flats, ready to edit.",
            inputs=[
                c.image("image", "A photo or a painting."),
                c.number("intensity", INTENSITY, 0.5, "How much line to keep, strongest first.", 0.01),
                c.integer("flats", FLATS, 2, 128, "The most regions in the palette. 10 to 40 are easy to edit."),
                c.choice("palette_style", PALETTE_STYLES, "Flat regions, or the picture blurred."),
                io.Mask.Input(
                    "segment_masks",
                    optional=True,
                    tooltip="One mask for each object, as from SAM. Each becomes a flat.",
                ),
            ],
            outputs=[
                c.image_output("sketch", "Dark lines on white."),
                c.image_output("palette", "The picture's colours."),
            ],
        )

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.run(extract, **inputs)


class SketchbridgeSplit(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeSplit",
            display_name="Sketchbridge Split",
            category=c.CATEGORY,
            description="Parts one flat drawing into its lines and its paint.",
            inputs=[
                c.image("drawing", "Lines and paint in one picture."),
                io.Boolean.Input("grabcut", default=False, tooltip="Keep only the main subject, and outline it."),
                c.mask_of("drawing"),
                *c.reading(),
            ],
            outputs=[
                c.image_output("sketch", "Dark lines on white."),
                c.image_output("strokes", "The paint, on white."),
                c.mask_output("paint_mask", "1 where there is paint."),
            ],
        )

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.run(split, **inputs)


class SketchbridgeOverlay(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeOverlay",
            display_name="Sketchbridge Overlay",
            category=c.CATEGORY,
            description="Lays a sketch's lines over a render or a palette.",
            inputs=[
                c.image("image", "What lies under the lines."),
                c.image("sketch", "The lines."),
                c.choice(
                    "style",
                    OVERLAY_STYLES,
                    "Your own ink, or the paper's overlay, which halves the colour on the lines.",
                ),
                c.number("opacity", 1.0, 1, "How much the lines show."),
                c.mask_of("sketch"),
                *c.reading(),
            ],
            outputs=[c.image_output("image", "The picture with the lines on it.")],
        )

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.run(overlay, **inputs)


class ConditionTruncation(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="ConditionTruncation",
            display_name="ConditionTruncation",
            category=c.CATEGORY,
            description="Adds noise to a layer, so that the next stage trusts its details less.",
            inputs=[
                c.image("image", "A sketch or a palette."),
                c.number("level", 0.02, 1, "0 changes nothing, and 1 leaves only noise. The paper uses 0.1."),
                c.seed(),
            ],
            outputs=[c.image_output("image", "The noised layer.")],
        )
        return c.found_by(schema)

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.run(truncate_condition, **inputs)


NODES = [SketchbridgeExtract, SketchbridgeSplit, SketchbridgeOverlay, ConditionTruncation]
