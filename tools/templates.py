"""What each template holds. `tools.publish` lays them out and saves them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_SEED = 5
CHECKPOINT, CONTROL_NET = "v1-5-pruned-emaonly-fp16.safetensors", "control_v11p_sd15_scribble_fp16.safetensors"


@dataclass
class Node:
    id: int
    type: str
    title: str
    inputs: dict[str, Any]

    def __getitem__(self, slot: int) -> tuple["Node", int]:
        return self, slot


@dataclass
class Graph:
    """Named groups from left to right, each a column of nodes."""

    note: str = ""
    groups: dict[str, list[Node]] = field(default_factory=dict)

    def add(self, group: str, kind: str, title: str = "", **inputs: Any) -> Node:
        node = Node(1 + sum(map(len, self.groups.values())), kind, title, inputs)
        self.groups.setdefault(group, []).append(node)
        return node

    def load(self, name: str, group: str = "Your drawing") -> Node:
        return self.add(group, "LoadImage", name.replace("_", " ").capitalize(), image=f"sketchbridge_{name}.png")

    def stage(self, group: str, kind: str, save: bool = False, **inputs: Any) -> Node:
        """A node with its first output on show."""
        node, title = self.add(group, kind, **inputs), group.lstrip("123. ")
        if save:
            self.add(group, "SaveImage", title, images=node[0], filename_prefix="Sketchbridge")
        else:
            self.add(group, "PreviewImage", title, images=node[0])
        return node

    def prompts(self, positive: str) -> tuple[Node, Node, Node]:
        checkpoint = self.add("Model", "CheckpointLoaderSimple", ckpt_name=CHECKPOINT)
        texts = ("Prompt", positive), ("Negative prompt", "blurry, flat, text, watermark")
        wanted, unwanted = (
            self.add("Model", "CLIPTextEncode", title, clip=checkpoint[1], text=text) for title, text in texts
        )
        return checkpoint, wanted, unwanted

    def sd15(
        self, checkpoint: Node, positive: Node, negative: Node, group: str = "Model", **more: Any
    ) -> tuple[Node, int]:
        parts: dict[str, Any] = {
            "model": checkpoint[0],
            "vae": checkpoint[2],
            "positive": positive[0],
            "negative": negative[0],
        }
        return self.add(group, "SketchbridgeSD15", **parts, **more)[0]

    def finish(
        self, sketch: Any, hints: dict[str, Any] | None = None, save: bool = True, **backbone: Any
    ) -> tuple[Node, Node]:
        flats = self.stage("2. Flats", "Sketch2Palette", sketch=sketch, seed=_SEED, **hints or {}, **backbone)
        return flats, self.stage(
            "3. Picture", "Palette2RGB", save, sketch=flats[1], palette=flats[0], seed=_SEED, **backbone
        )

    def drawing(self) -> tuple[tuple[Node, int], dict[str, Any]]:
        lines, dabs = self.load("lines"), self.load("dabs", "Your colours")
        return lines[0], {"sketch_mask": lines[1], "hints": dabs[0], "hints_mask": dabs[1]}


TEMPLATES: dict[str, Graph] = {}
_CHOOSE = " Choose your own SD-v1.5 checkpoint first."
_PROMPT = "a photo of a flower in a garden, soft light"


def template(note: str) -> Callable[[Callable[[Graph], None]], None]:
    return lambda build: build(TEMPLATES.setdefault(build.__name__, Graph(note)))


@template("Press Run. Each stage has its own seed: change one, and the stages before it stay as they are.")
def cascade(g: Graph) -> None:
    g.finish(g.stage("1. Sketch", "SketchGen", seed=_SEED)[0])


@template("Upload your lines, and dabs of colour on a layer of the same shape. Each dab fills its region.")
def drawing_to_picture(g: Graph) -> None:
    g.finish(*g.drawing())


@template("Six colourings of one drawing. Type hex colours into swatches to limit them.")
def six_colour_studies(g: Graph) -> None:
    lines = g.load("lines")
    g.finish(lines[0], {"sketch_mask": lines[1], "studies": 6})


@template("Turn on Nodes 2.0 to draw. Run once, then dab colour on the lines in Painter and run again.")
def draw_in_painter(g: Graph) -> None:
    lines = g.load("lines")
    painter = g.add("Your colours", "Painter", image=lines[0], bg_color="#ffffff")
    g.finish(lines[0], {"sketch_mask": lines[1], "hints": painter[0], "hints_mask": painter[1]})


@template("The edit adds a leaf, dabs it green and repaints the centre. Every pixel outside the mask stays as it was.")
def change_one_thing(g: Graph) -> None:
    lines, hints = g.drawing()
    flats, picture = g.finish(lines, hints, save=False)
    more, paint = g.load("more_lines", "Your edit"), g.load("recolour", "Your edit")
    changed = {"new_sketch": more[0], "new_sketch_mask": more[1], "new_palette": paint[0], "new_palette_mask": paint[1]}
    layers = {"image": picture[0], "sketch": lines, "sketch_mask": hints["sketch_mask"], "palette": flats[0]}
    edit = g.stage("Edited", "SketchbridgeEditLayers", True, **layers, **changed)
    g.stage("Changed area", "MaskToImage", mask=edit[1])


@template("Upload a photo, and either a copy with marks on it or the marks alone on a transparent layer.")
def paint_over_a_photo(g: Graph) -> None:
    photo, marks = g.load("picture", "Your photo"), g.load("marks", "Your marks")
    edit = g.stage("Edited", "SketchbridgePaintOver", True, image=photo[0], painted=marks[0], painted_mask=marks[1])
    g.stage("Changed area", "MaskToImage", mask=edit[1])


@template("The same layers and seed at five settings, from nearly flat to free.")
def realism_sweep(g: Graph) -> None:
    lines, hints = g.drawing()
    flats = g.stage("2. Flats", "Sketch2Palette", sketch=lines, seed=_SEED, **hints)
    for realism in 0.0, 0.25, 0.5, 0.75, 1.0:
        g.stage(f"Realism {realism:g}", "Palette2RGB", True, sketch=flats[1], palette=flats[0], realism=realism)


@template("Painted areas keep their colour. The rest changes with the seed.")
def partial_strokes(g: Graph) -> None:
    lines, strokes = g.load("lines"), g.load("strokes", "Your colours")
    layers = {"sketch": lines[0], "sketch_mask": lines[1], "palette": strokes[0], "palette_mask": strokes[1]}
    for seed in 5, 6:
        g.stage(f"Seed {seed}", "Palette2RGB", True, **layers, seed=seed)


@template("The same three stages, drawn by your checkpoint from a prompt." + _CHOOSE)
def sd15_cascade(g: Graph) -> None:
    backbone = g.sd15(*g.prompts(_PROMPT))
    g.finish(g.stage("1. Sketch", "SketchGen", seed=_SEED, backbone=backbone)[0], backbone=backbone)


@template("Upload your lines with dabs of colour among them, and say what they show." + _CHOOSE)
def sd15_drawing_to_picture(g: Graph) -> None:
    backbone, drawing = g.sd15(*g.prompts(_PROMPT)), g.load("drawing")
    g.finish(drawing[0], {"sketch_mask": drawing[1]}, backbone=backbone)


@template("A scribble or line-art ControlNet holds the lines more firmly." + _CHOOSE)
def sd15_controlnet(g: Graph) -> None:
    prompts = g.prompts(_PROMPT)
    backbone = g.sd15(*prompts, control_net=g.add("Model", "ControlNetLoader", control_net_name=CONTROL_NET)[0])
    g.finish(*g.drawing(), backbone=backbone)


@template("One prompt draws the sketch, and another colours and renders it." + _CHOOSE)
def sd15_structure_and_colour(g: Graph) -> None:
    checkpoint, structure, negative = g.prompts("a lighthouse on a cliff, clear shapes")
    colour = g.add(
        "Backbones",
        "CLIPTextEncode",
        "Colour prompt",
        clip=checkpoint[1],
        text="a lighthouse at sunset, orange and violet",
    )
    shapes, colours = (g.sd15(checkpoint, prompt, negative, "Backbones") for prompt in (structure, colour))
    g.finish(g.stage("1. Sketch", "SketchGen", seed=_SEED, backbone=shapes)[0], backbone=colours)


@template("An ordinary KSampler, held to the flats of a reference. Give the latent the reference's shape." + _CHOOSE)
def sd15_realism_control(g: Graph) -> None:
    checkpoint, positive, negative = g.prompts(_PROMPT)
    layers = g.add("Reference", "SketchbridgeExtract", image=g.load("picture", "Reference")[0])
    g.add("Control", "PreviewImage", "Flats", images=layers[1])
    model = g.add("Control", "RealismControl", model=checkpoint[0], vae=checkpoint[2], reference=layers[1])
    parts: dict[str, Any] = {
        "positive": positive[0],
        "negative": negative[0],
        "latent_image": g.add("Sampling", "EmptyLatentImage")[0],
    }
    latent = g.add("Sampling", "KSampler", model=model[0], **parts, cfg=7.0)
    g.stage("Picture", "VAEDecode", True, samples=latent[0], vae=checkpoint[2])
