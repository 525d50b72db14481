"""Nodes that choose what draws."""

from typing import Any

from comfy_api.latest import io

from ..backbones.diss import Diss
from ..backbones.small import FLOWERS, SmallNetworks
from ..host import folders
from ..host.checkpoint import Checkpoint
from ..host.memory import ManagedPlacement
from ..networks.stage_table import STAGES
from ..networks.weights import read_architecture
from . import common as c

BUNDLED, ANY_SUBJECT = "bundled", "(any)"


def _output() -> Any:
    return c.Backbone.Output(display_name="backbone", tooltip="For a stage or an edit.")


def _stamps(*names: str | None) -> list[int]:
    """Changes when a file is trained anew under its old name, so that ComfyUI loads it again."""
    return [folders.model_path(name).stat().st_mtime_ns for name in names if name and name != BUNDLED]


class SketchbridgeSD15(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeSD15",
            display_name="Sketchbridge Checkpoint (SD-v1.5, SDXL, Flux)",
            category=c.CATEGORY,
            description="Lets the stages draw with your checkpoint, prompt, LoRAs and ControlNet.",
            inputs=[
                io.Model.Input("model", tooltip="Any image model, after any LoRAs."),
                io.Vae.Input("vae", tooltip="Its VAE."),
                io.Conditioning.Input("positive", tooltip="What to draw."),
                io.Conditioning.Input("negative", tooltip="What to avoid."),
                c.number("cfg", 7.0, 30, "How strongly the prompt guides.", step=0.1),
                io.ControlNet.Input(
                    "control_net",
                    optional=True,
                    tooltip="A scribble, line-art or Canny ControlNet. The stages give it their lines.",
                ),
                c.advanced(c.number("control_strength", 1.0, 2, "The ControlNet's strength.")),
            ],
            outputs=[_output()],
        )

    @classmethod
    def execute(cls, **inputs: Any) -> io.NodeOutput:
        return io.NodeOutput(Checkpoint(inputs.pop("model"), **inputs))


class SketchbridgeWeights(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeWeights",
            display_name="Sketchbridge Weights",
            category=c.CATEGORY,
            description="Loads small stage networks, bundled or your own, and chooses their subject.",
            inputs=[
                *(
                    c.choice(
                        stage,
                        [BUNDLED, *folders.stage_files(stage)],
                        f"The {stage} stage's file in models/sketchbridge.",
                    )
                    for stage in STAGES
                ),
                c.choice(
                    "subject",
                    list(dict.fromkeys([ANY_SUBJECT, FLOWERS, *folders.known_subjects()])),
                    "(any) is the illustration look, and flowers are photographic. Others come from your training.",
                ),
            ],
            outputs=[_output()],
        )

    @classmethod
    def validate_inputs(cls, sketch: str | None, palette: str | None, image: str | None) -> bool | str:
        """In place of ComfyUI's "value not in list", says why a file that a workflow names is not offered."""
        try:
            for stage, name in zip(STAGES, (sketch, palette, image), strict=True):
                if name and name != BUNDLED:
                    read_architecture(folders.model_path(name), stage)
        except (ValueError, OSError) as error:
            return str(error)
        return True

    @classmethod
    def fingerprint_inputs(cls, **inputs: str) -> list[int]:
        return _stamps(*map(inputs.get, STAGES))

    @classmethod
    def execute(cls, subject: str, **names: str) -> io.NodeOutput:
        files = {stage: folders.model_path(name) for stage, name in names.items() if name != BUNDLED}
        return io.NodeOutput(SmallNetworks(files, "" if subject == ANY_SUBJECT else subject, ManagedPlacement()))


class SketchbridgeTunedBridge(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeTunedBridge",
            display_name="Sketchbridge Tuned Bridge",
            category=c.CATEGORY,
            description="Loads a stage that you tuned over an SD-v1.5 backbone. Chain one for each stage.",
            inputs=[
                c.Backbone.Input("backbone", tooltip="From Sketchbridge Checkpoint, on SD-v1.5."),
                c.choice(
                    "bridge",
                    folders.files_of("bridge"),
                    "A file from the tune command, in models/sketchbridge.",
                ),
            ],
            outputs=[_output()],
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> list[int]:
        return _stamps(inputs.get("bridge"))

    @classmethod
    def execute(cls, backbone: Any, bridge: str) -> io.NodeOutput:
        if not isinstance(backbone, Checkpoint):
            raise ValueError("A tuned bridge goes over an SD-v1.5 backbone. Connect Sketchbridge Checkpoint.")
        return io.NodeOutput(backbone.with_bridge(folders.model_path(bridge)))


class SketchbridgeDiSS(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        ours = {*folders.files_of("stage"), *folders.files_of("bridge")}
        return io.Schema(
            node_id="SketchbridgeDiSS",
            display_name="Sketchbridge DiSS",
            category=c.CATEGORY,
            description="Loads one of the checkpoints that DiSS's authors released.",
            inputs=[
                c.choice(
                    "checkpoint",
                    [name for name in folders.model_files(".pt", ".safetensors") if name not in ours],
                    "Such as flower512.pt, in models/sketchbridge.",
                ),
            ],
            outputs=[_output()],
        )

    @classmethod
    def execute(cls, checkpoint: str) -> io.NodeOutput:
        return io.NodeOutput(Diss(folders.model_path(checkpoint), ManagedPlacement()))


NODES = [SketchbridgeSD15, SketchbridgeWeights, SketchbridgeTunedBridge, SketchbridgeDiSS]
