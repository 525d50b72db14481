"""The three stages."""

from typing import Any

from comfy_api.latest import io

from ..drawing.regions import GAP
from ..formats.batches import MAX_BATCH
from ..stages.image import render
from ..stages.palette import UNDABBED, colour_flats
from ..stages.sketch import INTENSITY, draw_sketch
from . import common as c


class SketchGen(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="SketchGen",
            display_name="Lineart (Sketchbridge SketchGen)",
            category=c.CATEGORY,
            description="Stage 1: draws a sketch, as dark lines on white.",
            inputs=[
                c.integer("width", 512, 1, 16384, "In pixels."),
                c.integer("height", 512, 1, 16384, "In pixels."),
                c.seed(),
                c.steps(),
                c.number(
                    "intensity",
                    INTENSITY,
                    0.5,
                    "How much line to draw. The bundled weights know 0.08 to 0.135.",
                    0.01,
                    0.005,
                ),
                c.integer("batch_size", 1, 1, MAX_BATCH, "How many sketches."),
                *c.drawn_by("the bundled flower weights do"),
                c.first_item(),
            ],
            outputs=[c.image_output("sketch", "Dark lines on white.")],
        )
        return c.found_by(schema, "line art", "draw", "doodle")

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.draw(draw_sketch, **inputs)


class Sketch2Palette(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="Sketch2Palette",
            display_name="Colorize Flats (Sketchbridge Sketch2Palette)",
            category=c.CATEGORY,
            description="Stage 2: fills a sketch's regions with flat colours, from your dabs and from the backbone.",
            inputs=[
                c.image("sketch", "Lines in any form: ink, pencil, a scan, light on dark, a transparent layer."),
                c.seed(),
                c.mask_of("sketch"),
                c.image("hints", "Dabs of colour. Each fills its region with exactly its colour.", optional=True),
                c.mask_of("hints"),
                *c.drawn_by(),
                c.image("swatch_image", "A card or a photo whose colours join the swatches.", optional=True),
                io.String.Input(
                    "swatches",
                    default="",
                    optional=True,
                    tooltip="Colours that regions with no hint keep to, such as #e63946, (29, 53, 87), teal.",
                ),
                io.Int.Input(
                    "studies",
                    default=1,
                    min=1,
                    max=MAX_BATCH,
                    optional=True,
                    tooltip="How many colourings to make of one sketch.",
                ),
                c.advanced(
                    c.number(
                        "gap",
                        GAP,
                        0.1,
                        "The widest opening that always holds colour, as a share of the short side.",
                        step=0.005,
                    )
                ),
                *c.reading(),
                c.first_item(),
                c.mask_of("swatch_image"),
                c.optional(
                    c.choice(
                        "undabbed",
                        UNDABBED,
                        "What a region with no dab gets. Auto is your own colours, unless there are no "
                        "dabs, or swatches, studies or a backbone ask for proposals.",
                    )
                ),
            ],
            outputs=[
                c.image_output("palette", "Flat regions that a bucket tool can refill."),
                c.image_output("lines", "The lines as they were read."),
            ],
        )
        return c.found_by(schema, "colourise", "lineart", "line art", "flatting", "fill")

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.draw(colour_flats, **inputs)


class Palette2RGB(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="Palette2RGB",
            display_name="Render (Sketchbridge Palette2RGB)",
            category=c.CATEGORY,
            description="Stage 3: renders the finished picture from a sketch, a palette or both.",
            inputs=[
                c.realism(),
                c.steps(),
                c.seed(),
                c.image("sketch", "The lines. They set the picture's size.", optional=True),
                c.mask_of("sketch"),
                c.image(
                    "palette", "Flats or strokes. What its mask leaves unpainted varies with the seed.", optional=True
                ),
                *c.drawn_by(),
                c.mask_of("palette"),
                *c.strengths(),
                c.advanced(
                    c.number(
                        "concat_until",
                        1.0,
                        1,
                        "The share of the steps in which a small network sees the layers as inputs.",
                    )
                ),
                *c.reading(),
                c.first_item(),
                *c.look(),
            ],
            outputs=[c.image_output("image", "The finished picture.")],
        )
        return c.found_by(schema, "shade", "colorize", "sketch to image")

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return c.draw(render, **inputs)


NODES = [SketchGen, Sketch2Palette, Palette2RGB]
