// A layered file has no preview to save from, so its node gets a button that downloads the last run's files.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";

function download(file) {
  const link = document.createElement("a");
  link.href = api.apiURL(`/view?${new URLSearchParams(file)}`);
  link.download = file.filename;
  link.click();
}

app.registerExtension({
  name: "Sketchbridge.Downloads",
  nodeCreated(node) {
    if (node.comfyClass !== "SketchbridgeSaveLayers") return;
    let files = [];
    const button = node.addWidget("button", "download", null, () => files.forEach(download), { serialize: false });
    button.serialize = false;
    button.label = "Nothing saved yet";
    const onExecuted = node.onExecuted;
    node.onExecuted = function (output) {
      onExecuted?.call(this, output);
      files = output.files ?? [];
      button.label = `Download ${files.length === 1 ? files[0].filename : `${files.length} files`}`;
      this.setDirtyCanvas(true);
    };
  },
});
