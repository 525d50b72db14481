// The editor's controls, and what the pointer does. It knows nothing of ComfyUI.
import { Strokes } from "./strokes.js";
import { View } from "./view.js";

const MARKUP = `
  <div class="bar">
    <button name="pen" title="Draw lines (P)">Pen</button>
    <button name="dab" title="Dab a colour (D). Click a dab to recolour it.">Dab</button>
    <button name="eraser" title="Rub out lines and dabs (E)">Eraser</button>
    <button name="pick" title="Take a colour from the page (I, or Alt and click)">Pick</button>
    <button name="move" title="Move the page (H, or Shift and drag)">Move</button>
    <input name="colour" type="color" title="Colour">
    <input name="size" type="range" min="0" max="9" step="0.05" title="Brush size">
    <button name="undo" title="Ctrl+Z">Undo</button>
    <button name="redo" title="Ctrl+Shift+Z">Redo</button>
  </div>
  <div class="page"><canvas></canvas><input name="keys" readonly inputmode="none" aria-label="Canvas"></div>
  <div class="bar">
    <button name="upload" title="Draw on a picture of yours. You can also drop one here.">Upload</button>
    <button name="clear" title="Remove this picture's strokes">Clear</button>
    <select name="show" title="What lies under the lines"></select>
    <button name="out" title="Zoom out">−</button>
    <button name="in" title="Zoom in">+</button>
    <button name="fit" title="Show the whole page">Fit</button>
  </div>
  <div class="bar notice">
    <span role="status"></span>
    <button name="adopt" hidden>Use here</button>
    <button name="discard" hidden>Discard</button>
  </div>
  <input name="file" type="file" accept="image/*" hidden>`;
const TOOLS = { p: "pen", d: "dab", e: "eraser", i: "pick", h: "move" };
const ERASER_END = 32;
const tenths = (value) => Math.round(value * 10) / 10;

export class Editor {
  strokes = new Strokes();
  tool = "dab";
  brushes = { pen: { colour: "#000000", width: 4 }, dab: { colour: "#e63946", width: 14 }, eraser: { width: 24 } };

  constructor(host) {
    this.host = host;
    this.element = Object.assign(document.createElement("div"), {
      className: "sketchbridge-canvas",
      innerHTML: MARKUP,
    });
    this.controls = Object.fromEntries([...this.element.querySelectorAll("[name]")].map((one) => [one.name, one]));
    this.view = new View(this.element.querySelector("canvas"));
    this.wireControls();
    this.wirePage(this.view.canvas);
    new ResizeObserver(() => this.refresh()).observe(this.view.canvas);
  }

  wireControls() {
    const { controls, view, host } = this;
    const actions = {
      undo: () => this.edit(() => this.strokes.undo()),
      redo: () => this.edit(() => this.strokes.redo()),
      adopt: () => this.edit(() => this.strokes.adopt()),
      discard: () => this.edit(() => this.strokes.replace(this.strokes.current, [])),
      clear: () => this.clear(),
      upload: () => controls.file.click(),
      in: () => view.magnify(1.5),
      out: () => view.magnify(1 / 1.5),
      fit: () => view.fit(),
    };
    const act = (name) => {
      if (name in actions) actions[name]();
      else this.tool = name;
      this.refresh();
    };
    for (const button of this.element.querySelectorAll("button")) {
      button.onclick = () => {
        controls.keys.focus({ preventScroll: true });
        act(button.name);
      };
    }
    // While an input has the focus, ComfyUI leaves Ctrl+Z and the letter keys to it.
    controls.keys.onkeydown = (event) => {
      const key = event.key.toLowerCase();
      const withControl = { z: event.shiftKey ? "redo" : "undo", y: "redo" };
      const name = (event.ctrlKey || event.metaKey ? withControl : TOOLS)[key];
      if (!name) return;
      event.preventDefault();
      act(name);
    };
    controls.colour.oninput = () => this.setColour(controls.colour.value);
    controls.size.oninput = () => {
      this.brush.width = tenths(2 ** controls.size.value);
      this.refresh();
    };
    controls.show.onchange = () => host.show(controls.show.value);
    controls.file.onchange = () => {
      if (controls.file.files.length) host.upload(controls.file.files[0]);
      controls.file.value = "";
    };
    this.element.ondragover = (event) => event.preventDefault();
    this.element.ondrop = (event) => {
      const [file] = event.dataTransfer.files;
      if (!file?.type.startsWith("image/")) return;
      event.preventDefault();
      event.stopPropagation();
      host.upload(file);
    };
  }

  wirePage(canvas) {
    this.element.dataset.captureWheel = "true";
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.release(event);
    canvas.onpointerenter = canvas.onpointerleave = (event) => {
      this.hovered = event.type === "pointerenter";
      this.refresh();
    };
    // The page would otherwise take the focus from the keys.
    canvas.onmousedown = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (this.view.page) this.view.magnify(2 ** (-event.deltaY / 400), event);
      this.refresh();
    };
  }

  get brush() {
    return this.brushes[this.tool] ?? this.brushes.dab;
  }

  // A blank page has nothing to colour until a line is on it.
  get hasSketch() {
    const { page } = this.view;
    return (
      Boolean(page) && (!page.blank || !page.lined || this.strokes.current.some((stroke) => stroke.tool === "pen"))
    );
  }

  setColour(colour) {
    if (this.tool !== "pen") this.tool = "dab";
    this.brush.colour = colour;
    this.refresh();
  }

  setText(text) {
    this.strokes = new Strokes(String(text ?? ""));
    this.close("");
  }

  open(page) {
    const old = this.view.page;
    if (old?.previews.page !== page.previews.page) {
      const side = Math.sqrt(page.width * page.height);
      const widths = { pen: page.pen, dab: side / 36, eraser: side / 20 };
      for (const tool in widths) this.brushes[tool].width = Math.max(1, Math.round(widths[tool]));
      this.brushes.pen.colour = page.ink;
      if (page.blank) this.tool = "pen";
      this.view.fit();
    }
    this.strokes.open(page.picture);
    this.view.page = page;
    this.malformed = false;
    this.say("");
  }

  close(message, malformed = false) {
    this.view.page = this.gesture = null;
    this.malformed = malformed;
    this.say(message);
  }

  say(message) {
    this.message = message;
    this.refresh();
  }

  offer(titles, chosen) {
    const options = [...new Set(titles)].map((title) => new Option(`Show: ${title}`, title));
    this.controls.show.replaceChildren(...options, new Option("Show: my strokes", ""));
    this.controls.show.value = chosen ?? "";
  }

  setResult(result) {
    this.result = result && { ...result, settled: result.page.drawn };
    this.refresh();
  }

  clear() {
    if (!this.malformed) return this.edit(() => this.strokes.replace([]));
    this.setText("");
    this.host.changed();
    this.host.reload();
  }

  edit(change) {
    if (!this.view.page) return;
    const { text, current } = this.strokes;
    change();
    if (this.strokes.text === text) return;
    const first = current.findIndex((stroke, index) => stroke !== this.strokes.current[index]);
    if (this.result && first >= 0) this.result.settled = Math.min(this.result.settled, first);
    this.host.changed();
  }

  dabAt(point) {
    const last = this.strokes.current.findLast((stroke) => stroke.tool !== "pen" && this.view.touches(stroke, point));
    return last?.tool === "dab" ? last : null;
  }

  press(event) {
    event.stopPropagation();
    if (!this.view.page || this.gesture || event.button === 2) return;
    this.controls.keys.focus({ preventScroll: true });
    const point = this.view.pointOf(event);
    let tool = event.buttons & ERASER_END ? "eraser" : this.tool;
    if (event.shiftKey || event.button === 1) tool = "move";
    if (event.altKey || tool === "pick") return this.setColour(this.dabAt(point)?.colour ?? this.view.colourAt(point));
    this.view.canvas.setPointerCapture(event.pointerId);
    const stroke = tool !== "move" && { tool, ...this.brushes[tool], points: [] };
    this.gesture = { pointer: event.pointerId, point, stroke };
    if (stroke) this.reach(stroke, event);
  }

  reach(stroke, event) {
    const point = this.view.pointOf(event).map(tenths);
    const last = stroke.points.at(-1);
    if (last && Math.hypot(point[0] - last[0], point[1] - last[1]) * this.view.matrix.a < 1.5) return;
    // Half pressure gives the brush's own width, and the lightest touch still leaves a line that holds colour.
    if (event.pointerType === "pen" && stroke.tool === "pen") point.push(tenths(0.5 + event.pressure));
    this.view.extend(stroke, stroke.points.push(point) - 1);
  }

  move(event) {
    if (this.gesture?.pointer !== event.pointerId) return;
    const { stroke, point } = this.gesture;
    const between = event.getCoalescedEvents?.() ?? [];
    if (stroke) for (const one of between.length ? between : [event]) this.reach(stroke, one);
    else {
      this.view.drag(point, event);
      this.refresh();
    }
  }

  release(event) {
    if (this.gesture?.pointer !== event.pointerId) return;
    const { stroke, point } = this.gesture;
    this.gesture = null;
    if (stroke && event.type === "pointerup") {
      const { current } = this.strokes;
      const clicked = stroke.tool === "dab" && stroke.points.length === 1 && this.dabAt(point);
      const recoloured = current.map((one) => (one === clicked ? { ...one, colour: stroke.colour } : one));
      this.edit(() => this.strokes.replace(clicked ? recoloured : [...current, stroke]));
    }
    this.refresh();
  }

  refresh() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.drawPage();
      this.drawControls();
    });
  }

  drawPage() {
    const { view, strokes, gesture } = this;
    const fits = this.hasSketch && this.result?.page.previews.page === view.page.previews.page;
    const result = fits ? this.result : null;
    view.draw(strokes.current, result?.image, result?.settled ?? 0, this.hovered && this.tool !== "pen");
    if (gesture?.stroke) view.extend(gesture.stroke, 0);
    // What is on screen, for a program that drives the page.
    Object.assign(view.canvas.dataset, {
      picture: view.page?.picture ?? "",
      size: view.page ? `${view.page.width}x${view.page.height}` : "",
      result: result?.route ?? "",
      pending: strokes.current.length - (result?.settled ?? 0),
    });
  }

  drawControls() {
    const { controls, brush, view } = this;
    for (const tool of Object.values(TOOLS)) controls[tool].ariaPressed = String(tool === this.tool);
    controls.colour.value = brush.colour ?? this.brushes.dab.colour;
    controls.size.value = Math.log2(brush.width);
    const aside = view.page ? this.strokes.aside.reduce((sum, page) => sum + page.strokes.length, 0) : 0;
    const notice = aside ? `Strokes from another picture are set aside (${aside}).` : "";
    this.element.querySelector("[role=status]").textContent = this.message || notice;
    controls.discard.hidden = !aside;
    controls.adopt.hidden = !aside || !this.strokes.adoptable;
    view.canvas.style.cursor = this.cursor();
  }

  cursor() {
    if (!this.view.page || !(this.tool in this.brushes)) return this.tool === "move" ? "grab" : "crosshair";
    // Browsers take no cursor over 128 pixels.
    const radius = Math.min(62, Math.max(2, Math.round((this.brush.width * this.view.matrix.a) / 2)));
    const ring = (colour, width) => `<circle r="${radius}" fill="none" stroke="${colour}" stroke-width="${width}"/>`;
    const half = radius + 2;
    const box = `width="${2 * half}" height="${2 * half}" viewBox="${-half} ${-half} ${2 * half} ${2 * half}"`;
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${box}>${ring("white", 3)}${ring("black", 1)}</svg>`;
    return `url('data:image/svg+xml,${svg}') ${half} ${half}, crosshair`;
  }
}
