"""Nodes that change part of a picture."""

from typing import Any

from comfy_api.latest import io

from ..backbones.small import FLOWERS
from ..edits.edit_layers import edit_layers
from ..edits.paint_over import paint_over
from ..host.memory import managed_bundled
from . import common as c


def _outputs() -> list[Any]:
    return [c.image_output("image", "The edited picture."), c.mask_output("mask", "1 where the picture changed.")]


class SketchbridgeEditLayers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeEditLayers",
            display_name="Sketchbridge Edit Layers",
            category=c.CATEGORY,
            description="Redraws only what an edit of the sketch or the palette touched.",
            inputs=[
                c.image("image", "The picture to edit."),
                c.image("sketch", "Its lines before the edit."),
                c.image("palette", "Its flats before the edit."),
                c.seed(),
                c.image(
                    "new_sketch", "The whole sketch after the edit, or new lines alone with their mask.", optional=True
                ),
                c.image(
                    "new_palette",
                    "New paint, alone or on a copy of the palette, the sketch or the picture.",
                    optional=True,
                ),
                *c.drawn_by(),
                io.Mask.Input(
                    "mask",
                    optional=True,
                    tooltip="1 where the picture and its palette may change.",
                ),
                c.mask_of("sketch"),
                c.mask_of("new_sketch"),
                c.mask_of("new_palette"),
                c.advanced(c.realism()),
                c.advanced(c.steps()),
                *c.strengths(),
                *c.reading(),
                *c.look(),
            ],
            outputs=[*_outputs(), c.image_output("palette", "The flats after the edit, for the next one.")],
        )

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.draw(edit_layers, **inputs)


class SketchbridgePaintOver(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgePaintOver",
            display_name="Sketchbridge Paint Over",
            category=c.CATEGORY,
            description="Makes marks drawn on a picture part of it.",
            inputs=[
                c.image("image", "The picture without the marks."),
                c.image("painted", "The picture with marks on it, or the marks alone with their mask."),
                c.seed(),
                *c.drawn_by("the bundled flower weights do"),
                c.mask_of("painted"),
                c.advanced(c.realism()),
                c.advanced(c.steps()),
                *c.strengths(),
                c.mask_meaning(),
            ],
            outputs=[*_outputs()],
        )

    @classmethod
    def execute(cls, backbone: Any = None, **inputs: Any) -> io.NodeOutput:
        return c.draw(paint_over, backbone or managed_bundled(FLOWERS), **inputs)


NODES = [SketchbridgeEditLayers, SketchbridgePaintOver]
