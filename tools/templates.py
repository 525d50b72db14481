"""What each template holds. `tools.publish` lays them out and saves them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from . import examples

type Inputs = dict[str, Any]

_SEED, _NAME = 5, "Sketchbridge"
# Their full titles, made for the node search, are wider than a column.
_STAGES = "SketchGen", "Sketch2Palette", "Palette2RGB"
CHECKPOINT, CONTROL_NET = "v1-5-pruned-emaonly-fp16.safetensors", "control_v11p_sd15_scribble_fp16.safetensors"
SDXL, LCM_LORA = "sd_xl_base_1.0.safetensors", "pytorch_lora_weights.safetensors"
DOWNLOADS = {
    CHECKPOINT: ("checkpoints", "Comfy-Org/stable-diffusion-v1-5-archive"),
    SDXL: ("checkpoints", "stabilityai/stable-diffusion-xl-base-1.0"),
    LCM_LORA: ("loras", "latent-consistency/lcm-lora-sdv1-5"),
    CONTROL_NET: ("controlnet", "comfyanonymous/ControlNet-v1-1_fp16_safetensors"),
}
"""For each model file, its folder in ComfyUI and its repository on Hugging Face."""
CANVAS = "SketchbridgeCanvas"


@dataclass
class Node:
    id: int
    type: str
    title: str
    inputs: dict[str, Any]
    collapsed: bool = False
    example: str = ""
    """For a canvas, the example that it opens with."""
    show: str = ""
    """For a canvas, the title of the picture under its lines, if that is not the last one."""

    def __getitem__(self, slot: int) -> tuple[Self, int]:
        return self, slot


def _sketch_and_hints(canvas: Node) -> tuple[Inputs, Inputs]:
    return {"sketch": canvas[0]}, {"hints": canvas[1]}


@dataclass
class Graph:
    """Named groups from left to right, each a column of nodes. Short groups share a column."""

    note: str = ""
    groups: dict[str, list[Node]] = field(default_factory=dict)

    def add(self, group: str, kind: str, title: str = "", **inputs: Any) -> Node:
        node = Node(1 + sum(map(len, self.groups.values())), kind, title, inputs)
        self.groups.setdefault(group, []).append(node)
        return node

    def canvas(self, example: str, strokes: list[Any], group: str = "Your drawing", **inputs: Any) -> Node:
        """With no example, a blank page."""
        named = {"picture": f"(example {example})"} if example and "image" not in inputs else {}
        node = self.add(group, CANVAS, **named, strokes=examples.as_json(example, strokes), **inputs)
        node.example = example
        return node

    def save(self, node: Node, group: str) -> None:
        """Beside a preview, as a live run updates only that."""
        self.add(group, "SaveImage", "Saved by Run", images=node[0], filename_prefix=_NAME).collapsed = True

    def stage(self, group: str, kind: str, save: str = "", **inputs: Any) -> Node:
        """A node with its first output on show, and saved if there is a name to `save` it under."""
        node, title = self.add(group, kind, kind if kind in _STAGES else "", **inputs), group.lstrip("123. ")
        if save:
            self.add(group, "SaveImage", title, images=node[0], filename_prefix=save)
        else:
            self.add(group, "PreviewImage", title, images=node[0])
        return node

    def prompts(self, positive: str, file: str = CHECKPOINT) -> tuple[Node, Node, Node]:
        checkpoint = self.add("Model", "CheckpointLoaderSimple", ckpt_name=file)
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
        return self.add(group, "SketchbridgeSD15", **parts | more)[0]

    def flats(self, sketch: Inputs, **more: Any) -> Node:
        return self.stage("2. Flats", "Sketch2Palette", **sketch, seed=_SEED, **more)

    def finish(self, sketch: Inputs, flats: Inputs | None = None, save: str = _NAME, **both: Any) -> tuple[Node, Node]:
        """Both stages read the sketch itself, as the first one's `lines` has lost the ink's colour."""
        palette = self.flats(sketch, **flats or {}, **both)
        return palette, self.stage("3. Picture", "Palette2RGB", save, **sketch, palette=palette[0], seed=_SEED, **both)

    def drawing(self, **inputs: Any) -> tuple[Inputs, Inputs]:
        """The example lines as a sketch, and their dabs as hints."""
        return _sketch_and_hints(self.canvas("lines", examples.DABS, **inputs))

    def flowers(self, group: str = "Weights") -> tuple[Node, int]:
        return self.add(group, "SketchbridgeWeights", subject="flowers")[0]

    def generated(self, **backbone: Any) -> Inputs:
        return {"sketch": self.stage("1. Sketch", "SketchGen", seed=_SEED, **backbone)[0]}


TEMPLATES: dict[str, Graph] = {}
_CHOOSE = " Choose your own SD-v1.5 checkpoint first."
_UPLOAD = "Press Upload on the canvas for your own drawing, and dab colours on it. "
_LIVE = "\n\nThe picture follows each stroke. Run saves it."
_PROMPT = "a photo of a flower in a garden, soft light"


def template(note: str) -> Callable[[Callable[[Graph], None]], None]:
    return lambda build: build(TEMPLATES.setdefault(build.__name__, Graph(note)))


@template("Press Run. Each stage has its own seed: change one, and the stages before it stay as they are.")
def cascade(g: Graph) -> None:
    backbone = g.flowers()
    g.finish(g.generated(backbone=backbone), backbone=backbone)


@template("Draw closed shapes with Pen, then click in each with Dab. Clear removes the sun." + _LIVE)
def draw_on_a_blank_page(g: Graph) -> None:
    g.save(g.finish(*_sketch_and_hints(g.canvas("", examples.SUN, live=True)), save="")[1], "3. Picture")


@template(_UPLOAD + "Each dab fills its region." + _LIVE)
def drawing_to_picture(g: Graph) -> None:
    g.save(g.finish(*g.drawing(live=True), save="")[1], "3. Picture")


@template(_UPLOAD + "Run saves a file with the ink, the shading and each flat colour on layers of their own.")
def drawing_to_layers(g: Graph) -> None:
    sketch, hints = g.drawing(live=True)
    flats, picture = g.finish(sketch, hints, save="")
    g.add("Layered file", "SketchbridgeSaveLayers", **sketch, palette=flats[0], image=picture[0])


@template(
    "Six colourings of one drawing. Type hex colours into swatches to limit them.\n\n"
    "To keep one, count from 0 in reading order. Set studies to 1, and first_item to that number in both stages."
)
def six_colour_studies(g: Graph) -> None:
    sketch, hints = _sketch_and_hints(g.canvas("lines", []))
    g.finish(sketch, hints | {"studies": 6})


@template(
    _UPLOAD + "Press Run to start with the example.\n\n"
    "On the second canvas, add or erase a line, or dab a new colour. The rest of the picture stays as it is."
)
def change_one_thing(g: Graph) -> None:
    sketch, hints = g.drawing(live=True)
    sketch["sketch"][0].show = "Picture"
    flats = g.add("Picture", "Sketch2Palette", "Sketch2Palette", **sketch, **hints, seed=_SEED)
    picture = g.stage("Picture", "Palette2RGB", **sketch, palette=flats[0], seed=_SEED)
    changes = g.canvas("lines", examples.EDIT, "Your edit", image=sketch["sketch"], live=True)
    changed: Inputs = {"new_sketch": changes[0], "new_palette": changes[1]}
    flats.collapsed = picture.collapsed = True
    edit = g.stage("Edited", "SketchbridgeEditLayers", image=picture[0], **sketch, palette=flats[0], **changed)
    g.save(edit, "Edited")


@template("Press Upload on the canvas for your own photo, and paint on it with Dab or Pen." + _LIVE)
def paint_over_a_photo(g: Graph) -> None:
    canvas = g.canvas("photo", examples.BUD, "Your photo", live=True)
    g.save(g.stage("Edited", "SketchbridgePaintOver", image=canvas[2], painted=canvas[3]), "Edited")


@template(_UPLOAD + "The same layers and seed are rendered at five settings, from nearly flat to free.")
def realism_sweep(g: Graph) -> None:
    sketch, hints = g.drawing()
    flats = g.flats(sketch, **hints)
    for realism in 0.0, 0.25, 0.5, 0.75, 1.0:
        group, name = f"Realism {realism:g}", f"{_NAME}_realism_{realism:.2f}"
        g.stage(group, "Palette2RGB", name, **sketch, palette=flats[0], realism=realism).collapsed = True


@template(_UPLOAD + "Painted areas keep their shape and colour. The rest changes with the seed.")
def partial_strokes(g: Graph) -> None:
    canvas = g.canvas("lines", examples.PATCHES)
    for seed in 5, 6:
        g.stage(f"Seed {seed}", "Palette2RGB", f"{_NAME}_seed_{seed}", sketch=canvas[0], palette=canvas[1], seed=seed)


@template(
    _UPLOAD + "ConditionTruncation adds noise to the flats, so that the picture trusts their details less. "
    "BridgeSampler replaces the picture's own steps and solver."
)
def sampler_and_truncation(g: Graph) -> None:
    sketch, hints = g.drawing()
    noised = g.stage("Noised flats", "ConditionTruncation", image=g.flats(sketch, **hints)[0])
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
    g.finish(*g.drawing(), backbone=backbone)


@template(_UPLOAD + "Say in the prompt what it shows. Any other image model connects in the same way.")
def sdxl_drawing_to_picture(g: Graph) -> None:
    backbone = g.sd15(*g.prompts(_PROMPT, SDXL))
    g.finish(*g.drawing(), backbone=backbone)


@template(_UPLOAD + "An LCM LoRA draws each stage in four passes. Keep cfg at 1." + _CHOOSE)
def sd15_four_steps(g: Graph) -> None:
    checkpoint, *texts = g.prompts(_PROMPT)
    distilled = g.add("Four steps", "LoraLoaderModelOnly", model=checkpoint[0], lora_name=LCM_LORA)
    model = g.add("Four steps", "ModelSamplingDiscrete", model=distilled[0], sampling="lcm")[0]
    both: Inputs = {
        "sampler": g.add("Four steps", "KSamplerSelect", sampler_name="lcm")[0],
        "backbone": g.sd15(checkpoint, texts[0], texts[1], model=model, cfg=1.0),
    }
    sigmas = g.add("Four steps", "BasicScheduler", model=model, scheduler="sgm_uniform", steps=4)
    sketch, hints = g.drawing()
    flats = g.flats(sketch, **hints, **both, sigmas=sigmas[0])
    g.stage("3. Picture", "Palette2RGB", _NAME, **sketch, palette=flats[0], seed=_SEED, steps=4, **both)


@template(_UPLOAD + "A scribble or line-art ControlNet holds the lines more firmly." + _CHOOSE)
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
    g.finish(g.generated(backbone=shapes), backbone=colours)


@template("An ordinary KSampler, held to the flats of a reference. The picture takes the reference's shape." + _CHOOSE)
def sd15_realism_control(g: Graph) -> None:
    checkpoint, positive, negative = g.prompts(_PROMPT)
    photo = g.canvas("photo", [], "Reference")
    small = g.add("Control", "ImageScaleToTotalPixels", image=photo[2], upscale_method="area", megapixels=0.25)
    layers = g.add("Control", "SketchbridgeExtract", image=small[0])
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
