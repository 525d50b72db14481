// What follows a canvas in the graph.

// The farthest come first. A Set is walked in order, and as it grows.
function downstream(node) {
  const found = new Set([node]);
  for (const one of found) {
    for (const slot of (one.outputs ?? []).keys()) for (const next of one.getOutputNodes(slot) ?? []) found.add(next);
  }
  return [...found].filter((one) => one.mode === LiteGraph.ALWAYS).sort((a, b) => depth(b) - depth(a));
}

function depth(node, known = new Map()) {
  if (!known.has(node)) {
    known.set(node, 0);
    const sources = (node.inputs ?? []).map((_, slot) => node.getInputNode(slot)).filter(Boolean);
    known.set(node, Math.max(0, ...sources.map((source) => 1 + depth(source, known))));
  }
  return known.get(node);
}

// The nodes whose pictures can lie under the brush.
export function resultNodes(canvas) {
  return canvas.graph ? downstream(canvas).filter((node) => ["PreviewImage", "SaveImage"].includes(node.type)) : [];
}

// A live run updates only what is looked at, so that it does not save a file for every stroke. No ids means all.
export function liveTargets(canvas, shown) {
  if (!shown || !canvas.graph.isRootGraph) return {};
  const watched = (node) => node === shown || [canvas.type, "PreviewImage"].includes(node.type);
  return {
    ids: downstream(canvas)
      .filter(watched)
      .map((node) => String(node.id)),
  };
}
