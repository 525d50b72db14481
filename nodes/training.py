"""The training node."""

from typing import Any

from comfy_api.latest import io

from ..host import folders
from ..networks.stage_table import STAGES
from . import common as c


def _chosen(stages: str) -> list[str]:
    return list(STAGES) if stages == "all" else [stages]


class SketchbridgeTrain(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="SketchbridgeTrain",
            display_name="Sketchbridge Train",
            category=c.CATEGORY,
            description="Trains the small stage networks on a folder of your pictures.",
            inputs=[
                io.String.Input(
                    "folder",
                    default="my_pictures",
                    tooltip="A folder inside ComfyUI's input folder. Subfolders become subjects.",
                ),
                io.String.Input(
                    "name",
                    default="my_weights",
                    tooltip="Its folder in models/sketchbridge. A cancelled run resumes, and a finished one loads.",
                ),
                c.number("minutes", 30.0, 10000, "Training time, for all the stages together.", step=0.01, low=0.01),
                c.choice("stages", ["all", *STAGES], "What to train. Other stages stay bundled."),
                c.advanced(
                    c.integer("training_seed", 0, 0, 2**31, "Sets the first weights and the order of the examples.")
                ),
            ],
            outputs=[
                c.Backbone.Output(display_name="backbone", tooltip="The trained stages."),
                c.image_output("loss_plot", "Each loss over the run."),
                c.image_output("samples", "For each stage, examples above its own drawings."),
            ],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, name: str = "", stages: str = "all", **unused: Any) -> list[int] | float:
        """A new NaN matches nothing in ComfyUI's cache, so the node runs whenever its weights are not on disk."""
        files = [folders.models_folder() / (name or "") / f"{stage}.safetensors" for stage in _chosen(stages)]
        return [file.stat().st_mtime_ns for file in files] if all(file.is_file() for file in files) else float("nan")

    @classmethod
    def execute(cls, folder: str, name: str, minutes: float, stages: str, training_seed: int = 0) -> io.NodeOutput:
        # Imported here, as training needs a newer torch than drawing does.
        from ..host.training import train_in_comfyui

        return c.outputs(*train_in_comfyui(folder, name, minutes, _chosen(stages), training_seed))


NODES = [SketchbridgeTrain]
