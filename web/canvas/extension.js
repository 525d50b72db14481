// Ties the editor to a SketchbridgeCanvas node: its widgets, its page and the results after it.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";
import { Editor } from "./editor.js";
import { liveTargets, resultNodes } from "./graph.js";
import { queueWhenIdle } from "./live.js";

const bindings = new Set();

async function loadImage(route) {
  const image = new Image();
  image.src = api.apiURL(route);
  await image.decode();
  return image;
}

function after(object, name, callback) {
  const original = object[name];
  object[name] = function (...args) {
    const result = original?.apply(this, args);
    callback(...args);
    return result;
  };
}

class Binding {
  asked = 0;
  run = {};
  outputs = new Map();

  constructor(node, name) {
    this.node = node;
    this.editor = new Editor({
      changed: () => this.changed(),
      upload: (file) => this.guarded(this.upload(file)),
      reload: () => this.reload(),
      show: (title) => {
        node.properties.show = title;
        this.guarded(this.showResult());
      },
    });
    this.widget = node.addDOMWidget(name, "sketchbridge_strokes", this.editor.element, {
      getValue: () => this.editor.strokes.text,
      setValue: (text) => {
        if (text === this.editor.strokes.text) return;
        this.editor.setText(text);
        this.reload();
      },
      getMinHeight: () => 420,
      hideOnZoom: false,
      socketless: true,
      selectOn: [],
    });
    for (const name of ["picture", "width", "height"]) after(this.named(name), "callback", () => this.reload(true));
    after(this.named("live"), "callback", () => this.runIfLive());
    after(node, "onAdded", () => {
      bindings.add(this);
      this.reload();
    });
    after(node, "onRemoved", () => bindings.delete(this));
    after(node, "onConnectionsChange", () => this.reload());
  }

  named(name) {
    return this.node.widgets.find((widget) => widget.name === name);
  }

  get linked() {
    const deciding = ["image", "picture", "width", "height"];
    return this.node.inputs.some((input) => deciding.includes(input.name) && input.link != null);
  }

  guarded(promise) {
    return promise.catch((error) => this.editor.say(error.message));
  }

  // Opening a workflow sets each widget and link in turn, so this waits for the last.
  reload(thenRun = false) {
    clearTimeout(this.timer);
    this.timer = setTimeout(async () => {
      if (!bindings.has(this)) return;
      await this.guarded(this.askForPage());
      if (thenRun) this.runIfLive();
    });
  }

  async askForPage() {
    const [picture, width, height] = ["picture", "width", "height"].map((name) => this.named(name).value);
    const body = JSON.stringify({ picture: this.linked ? null : picture, width, height, strokes: this.widget.value });
    const turn = ++this.asked;
    const answer = await (await api.fetchApi("/sketchbridge/page", { method: "POST", body })).json();
    if (turn !== this.asked) return;
    this.malformed = answer.malformed;
    const page = answer.error ? null : (answer.page ?? this.ran ?? app.nodeOutputs[this.node.id]?.page?.[0]);
    if (page) return this.showPage(page, turn);
    this.editor.close(answer.error ?? "Press Run to see the connected picture.", answer.malformed);
  }

  async showPage(page, turn) {
    const [image, lines] = await Promise.all(
      [page.previews.page, page.previews.lines].map((one) => one && loadImage(one)),
    );
    if (turn !== this.asked || this.malformed) return;
    this.editor.open({ ...page, image, lines, lined: this.node.isOutputConnected(0) });
    await this.showResult();
  }

  async upload(file) {
    if (this.linked) throw new Error("The picture comes from another node. Disconnect it first.");
    const body = new FormData();
    body.append("image", file);
    const reply = await api.fetchApi("/upload/image", { method: "POST", body });
    if (!reply.ok) throw new Error(`ComfyUI refused ${file.name}: ${reply.statusText}`);
    const { name } = await reply.json();
    const picture = this.named("picture");
    if (!picture.options.values.includes(name)) picture.options.values.push(name);
    picture.value = name;
    this.record();
    this.reload(true);
  }

  // ComfyUI then counts the workflow as changed, and keeps it over a reload.
  record() {
    app.canvas.emitBeforeChange();
    app.canvas.emitAfterChange();
    this.node.setDirtyCanvas(true);
  }

  changed() {
    this.record();
    this.runIfLive();
  }

  runIfLive() {
    const wanted = () => bindings.has(this) && this.named("live").value && this.editor.hasSketch;
    if (wanted()) this.guarded(queueWhenIdle(this, () => wanted() && liveTargets(this.node, this.shown)));
  }

  get shown() {
    const nodes = resultNodes(this.node);
    return nodes.find((node) => node.title === this.node.properties.show) ?? nodes[0];
  }

  // A result belongs with the page of its own run. ComfyUI reports cached nodes in any order.
  executed({ prompt_id, node, output }) {
    if (this.run.id !== prompt_id) this.run = { id: prompt_id, files: new Map() };
    const id = String(node).split(":").at(-1);
    if (output?.images?.length) this.run.files.set(id, output.images[0]);
    if (output?.page && id === String(this.node.id)) {
      [this.ran] = output.page;
      this.run.page = this.ran;
      if (this.linked) this.guarded(this.showPage(this.ran, ++this.asked));
    }
    const { page, files } = this.run;
    for (const one of page ? resultNodes(this.node) : []) {
      const file = files.get(String(one.id));
      if (!files.delete(String(one.id))) continue;
      this.outputs.set(one, { route: `/view?${new URLSearchParams(file)}`, page });
      if (one === this.shown) this.guarded(this.showResult());
    }
  }

  async showResult() {
    const titles = resultNodes(this.node).map((node) => node.title);
    this.editor.offer(titles, this.node.properties.show === "" ? "" : this.shown?.title);
    const current = () => this.node.properties.show !== "" && this.outputs.get(this.shown);
    const output = current();
    const image = output && (await loadImage(output.route));
    if (output === current()) this.editor.setResult(output ? { ...output, image } : null);
  }
}

app.registerExtension({
  name: "Sketchbridge.Canvas",
  getCustomWidgets: () => ({
    SKETCHBRIDGE_STROKES: (node, name) => ({ widget: new Binding(node, name).widget, minWidth: 520 }),
  }),
  setup() {
    const href = new URL("canvas.css", import.meta.url);
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
    api.addEventListener("executed", ({ detail }) => {
      for (const binding of bindings) binding.executed(detail);
    });
  },
});
