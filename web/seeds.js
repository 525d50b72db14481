// A new node's seed stays fixed, so that adding a dab changes the picture only there.
// A schema can ask for this only in recent front ends. A saved workflow's own choice is applied afterwards.
import { app } from "../../scripts/app.js";

app.registerExtension({
  name: "Sketchbridge.Seeds",
  nodeCreated(node) {
    if (node.constructor.nodeData?.category !== "Sketchbridge") return;
    const control = node.widgets?.find((widget) => widget.name === "seed")?.linkedWidgets?.[0];
    if (control) control.value = "fixed";
  },
});
