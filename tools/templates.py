"""What each template holds. `tools.publish` lays them out and saves them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Inputs = dict[str, Any]

_SEED, _NAME = 5, "Sketchbridge"
# Their full titles, made for the node search, are wider than a column.
_STAGES = "SketchGen", "Sketch2Palette", "Palette2RGB"
CHECKPOINT, CONTROL_NET = "v1-5-pruned-emaonly-fp16.safetensors", "control_v11p_sd15_scribble_fp16.safetensors"
DOWNLOADS = {
    CHECKPOINT: ("checkpoints", "Comfy-Org/stable-diffusion-v1-5-archive"),
    CONTROL_NET: ("controlnet", "comfyanonymous/ControlNet-v1-1_fp16_safetensors"),
}
"""For each model file, its folder in ComfyUI and its repository on Hugging Face."""
NEED_MARKS = "change_one_thing", "paint_over_a_photo", "partial_strokes"
"""Their marks belong to their picture. In any other template, it is enough to replace the first picture."""


@dataclass
class Node:
    id: int
    type: str
    title: str
    inputs: dict[str, Any]
    muted: bool = False
    collapsed: bool = False

    def __getitem__(self, slot: int) -> tuple["Node", int]:
        return self, slot


@dataclass
class Graph:
    """Named groups from left to right, each a column of nodes. Short groups share a column."""

    note: str = ""
    groups: dict[str, list[Node]] = field(default_factory=dict)

    def add(self, group: str, kind: str, title: str = "", **inputs: Any) -> Node:
        node = Node(1 + sum(map(len, self.groups.values())), kind, title, inputs)
        self.groups.setdefault(group, []).append(node)
        return node

    def load(self, name: str, group: str = "Your drawing") -> Node:
        return self.add(group, "LoadImage", name.replace("_", " ").capitalize(), image=f"sketchbridge_{name}.png")

    def stage(self, group: str, kind: str, save: str = "", **inputs: Any) -> Node:
        """A node with its first output on show, and saved if there is a name to `save` it under."""
        node, title = self.add(group, kind, kind if kind in _STAGES else "", **inputs), group.lstrip("123. ")
        if save:
            self.add(group, "SaveImage", title, images=node[0], filename_prefix=save)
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

    def flats(self, sketch: Inputs, **more: Any) -> Node:
        return self.stage("2. Flats", "Sketch2Palette", **sketch, seed=_SEED, **more)

    def finish(self, sketch: Inputs, flats: Inputs | None = None, save: str = _NAME, **both: Any) -> tuple[Node, Node]:
        """Both stages read the sketch itself, as the first one's `lines` has lost the ink's colour."""
        palette = self.flats(sketch, **flats or {}, **both)
        return palette, self.stage("3. Picture", "Palette2RGB", save, **sketch, palette=palette[0], seed=_SEED, **both)

    def layer(self, socket: str, name: str, group: str = "Your drawing") -> Inputs:
        """A picture with its mask, for the input of that name."""
        node = self.load(name, group)
        return {socket: node[0], f"{socket}_mask": node[1]}

    def drawing(self) -> Inputs:
        """The example's dabs are in its drawing, so that they leave with it."""
        return self.layer("sketch", "drawing")

    def flowers(self, group: str = "Weights") -> tuple[Node, int]:
        return self.add(group, "SketchbridgeWeights", subject="flowers")[0]

    def generated(self, **backbone: Any) -> Inputs:
        return {"sketch": self.stage("1. Sketch", "SketchGen", seed=_SEED, **backbone)[0]}


TEMPLATES: dict[str, Graph] = {}
_CHOOSE = " Choose your own SD-v1.5 checkpoint first."
_UPLOAD = "Upload your drawing, with or without dabs of colour on it. "
_PROMPT = "a photo of a flower in a garden, soft light"


def template(note: str) -> Callable[[Callable[[Graph], None]], None]:
    return lambda build: build(TEMPLATES.setdefault(build.__name__, Graph(note)))


@template("Press Run. Each stage has its own seed: change one, and the stages before it stay as they are.")
def cascade(g: Graph) -> None:
    backbone = g.flowers()
    g.finish(g.generated(backbone=backbone), backbone=backbone)


@template(
    _UPLOAD + "Each dab fills its region.\n\n"
    "If your dabs are on a layer of their own, select Dabs, press Ctrl+M to turn it on, and upload them there."
)
def drawing_to_picture(g: Graph) -> None:
    sketch, hints = g.drawing(), g.layer("hints", "dabs", "Separate dabs (off)")
    hints["hints"][0].muted = True
    g.finish(sketch, hints)


@template(_UPLOAD + "Run saves a file with the ink, the shading and each flat colour on layers of their own.")
def drawing_to_layers(g: Graph) -> None:
    sketch = g.drawing()
    flats, picture = g.finish(sketch, save="")
    g.add("Layered file", "SketchbridgeSaveLayers", **sketch, palette=flats[0], image=picture[0])


@template(
    "Six colourings of one drawing. Type hex colours into swatches to limit them.\n\n"
    "To keep one, count from 0 in reading order. Set studies to 1, and first_item to that number in both stages."
)
def six_colour_studies(g: Graph) -> None:
    g.finish(g.layer("sketch", "lines"), {"studies": 6})


@template("Turn on Nodes 2.0 to draw. Run once, then dab colour on the lines in Painter and run again.")
def draw_in_painter(g: Graph) -> None:
    sketch = g.layer("sketch", "lines")
    painter = g.add("Your colours", "Painter", image=sketch["sketch"], bg_color="#ffffff")
    g.finish(sketch, {"hints": painter[0], "hints_mask": painter[1]})


@template(
    "The edit adds a leaf, dabs it green and repaints the centre. Every pixel outside the mask stays as it was.\n\n"
    "For your own drawing, replace all four pictures. Ctrl+M turns off Dabs, or one of the two edits."
)
def change_one_thing(g: Graph) -> None:
    sketch = g.layer("sketch", "lines")
    flats, picture = g.finish(sketch, g.layer("hints", "dabs", "Your colours"), save="")
    changed = g.layer("new_sketch", "more_lines", "Your edit") | g.layer("new_palette", "recolour", "Your edit")
    edit = g.stage("Edited", "SketchbridgeEditLayers", _NAME, image=picture[0], **sketch, palette=flats[0], **changed)
    g.stage("Changed area", "MaskToImage", mask=edit[1])


@template("Upload both: a photo, and either a copy with marks on it or the marks alone on a transparent layer.")
def paint_over_a_photo(g: Graph) -> None:
    photo, marks = g.load("picture", "Your photo"), g.layer("painted", "marks", "Your marks")
    edit = g.stage("Edited", "SketchbridgePaintOver", _NAME, image=photo[0], **marks)
    g.stage("Changed area", "MaskToImage", mask=edit[1])


@template(_UPLOAD + "The same layers and seed are rendered at five settings, from nearly flat to free.")
def realism_sweep(g: Graph) -> None:
    sketch = g.drawing()
    flats = g.flats(sketch)
    for realism in 0.0, 0.25, 0.5, 0.75, 1.0:
        group, name = f"Realism {realism:g}", f"{_NAME}_realism_{realism:.2f}"
        g.stage(group, "Palette2RGB", name, **sketch, palette=flats[0], realism=realism).collapsed = True


@template("Upload both your lines and your strokes. Painted areas keep their colour. The rest changes with the seed.")
def partial_strokes(g: Graph) -> None:
    layers = g.layer("sketch", "lines") | g.layer("palette", "strokes", "Your colours")
    for seed in 5, 6:
        g.stage(f"Seed {seed}", "Palette2RGB", f"{_NAME}_seed_{seed}", **layers, seed=seed)


@template(
    _UPLOAD + "ConditionTruncation adds noise to the flats, so that the picture trusts their details less. "
    "BridgeSampler replaces the picture's own steps and solver."
)
def sampler_and_truncation(g: Graph) -> None:
    sketch = g.drawing()
    noised = g.stage("Noised flats", "ConditionTruncation", image=g.flats(sketch)[0])
    sampler = g.add("Sampler", "BridgeSampler", steps=6, eta=1.0)
    layers: Inputs = {**sketch, "palette": noised[0], "sampler": sampler[0], "backbone": g.flowers("Sampler")}
    g.stage("3. Picture", "Palette2RGB", _NAME, **layers, seed=_SEED)


@template(
    "Make a folder my_pictures in ComfyUI's input folder, put your pictures in it, and press Run. Training takes "
    "30 minutes, and resumes if you cancel it. Later runs load the result, and only draw."
)
def train_your_own(g: Graph) -> None:
    trained = g.add("Training", "SketchbridgeTrain")
    for slot, title in (1, "Losses"), (2, "Samples"):
        g.add("Report", "PreviewImage", title, images=trained[slot])
    g.finish(g.generated(backbone=trained[0]), backbone=trained[0])


@template("The same three stages, drawn by your checkpoint from a prompt." + _CHOOSE)
def sd15_cascade(g: Graph) -> None:
    backbone = g.sd15(*g.prompts(_PROMPT))
    g.finish(g.generated(backbone=backbone), backbone=backbone)


@template(_UPLOAD + "Say in the prompt what it shows." + _CHOOSE)
def sd15_drawing_to_picture(g: Graph) -> None:
    backbone = g.sd15(*g.prompts(_PROMPT))
    g.finish(g.drawing(), backbone=backbone)


@template(_UPLOAD + "A scribble or line-art ControlNet holds the lines more firmly." + _CHOOSE)
def sd15_controlnet(g: Graph) -> None:
    prompts = g.prompts(_PROMPT)
    backbone = g.sd15(*prompts, control_net=g.add("Model", "ControlNetLoader", control_net_name=CONTROL_NET)[0])
    g.finish(g.drawing(), backbone=backbone)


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
    g.finish(g.generated(backbone=shapes), backbone=colours)


@template("An ordinary KSampler, held to the flats of a reference. The picture takes the reference's shape." + _CHOOSE)
def sd15_realism_control(g: Graph) -> None:
    checkpoint, positive, negative = g.prompts(_PROMPT)
    photo = g.load("picture", "Reference")
    small = g.add("Reference", "ImageScaleToTotalPixels", image=photo[0], upscale_method="area", megapixels=0.25)
    layers = g.add("Reference", "SketchbridgeExtract", image=small[0])
    g.add("Control", "PreviewImage", "Flats", images=layers[1])
    model = g.add("Control", "RealismControl", model=checkpoint[0], vae=checkpoint[2], reference=layers[1])
    size = g.add("Sampling", "GetImageSize", image=small[0])
    parts: Inputs = {
        "positive": positive[0],
        "negative": negative[0],
        "latent_image": g.add("Sampling", "EmptyLatentImage", width=size[0], height=size[1])[0],
    }
    latent = g.add("Sampling", "KSampler", model=model[0], **parts, cfg=7.0)
    g.stage("Picture", "VAEDecode", _NAME, samples=latent[0], vae=checkpoint[2])
