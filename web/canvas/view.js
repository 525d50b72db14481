// What the editor shows. It is only a preview: Python draws the strokes that the nodes receive.
const MOST_ZOOM = 32;

function trace(context, stroke, colour = stroke.colour ?? "#000000", wider = 0, from = 0) {
  context.strokeStyle = context.fillStyle = colour;
  context.lineCap = "round";
  for (let index = from; index < stroke.points.length; index++) {
    const [x, y, scale = 1] = stroke.points[index];
    const [left, top] = stroke.points[Math.max(0, index - 1)];
    context.lineWidth = stroke.width * scale + wider;
    context.beginPath();
    context.moveTo(left, top);
    // A line of no length gets no caps in some browsers.
    context.lineTo(x + 0.01, y);
    context.stroke();
  }
}

function cut(context, stroke) {
  context.globalCompositeOperation = "destination-out";
  trace(context, stroke, "#000000");
  context.globalCompositeOperation = "source-over";
}

export class View {
  layer = document.createElement("canvas");

  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.fit();
  }

  // The middle is the point of the page that is in the middle of the view, as shares of its sides.
  fit() {
    this.zoom = 1;
    this.middle = [0.5, 0.5];
  }

  // From the page's pixels to the screen's.
  get matrix() {
    const { width, height } = this.canvas.getBoundingClientRect();
    const scale = this.zoom * Math.min(width / this.page.width, height / this.page.height);
    return new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(scale)
      .translate(-this.middle[0] * this.page.width, -this.middle[1] * this.page.height);
  }

  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { x, y } = this.matrix.inverse().transformPoint({ x: event.clientX - left, y: event.clientY - top });
    return [x, y];
  }

  // Moves the page so that its `point` is under the pointer.
  drag(point, event) {
    const now = this.pointOf(event);
    const sides = [this.page.width, this.page.height];
    this.middle = this.middle.map((old, axis) =>
      Math.min(1, Math.max(0, old + (point[axis] - now[axis]) / sides[axis])),
    );
  }

  magnify(factor, event) {
    const point = event && this.pointOf(event);
    this.zoom = Math.min(MOST_ZOOM, this.zoom * factor);
    if (this.zoom <= 1) this.fit();
    else if (event) this.drag(point, event);
  }

  colourAt([x, y]) {
    const at = this.context.getTransform().transformPoint({ x, y });
    const levels = this.context.getImageData(at.x, at.y, 1, 1).data.slice(0, 3);
    return `#${[...levels].map((level) => level.toString(16).padStart(2, "0")).join("")}`;
  }

  touches(stroke, point) {
    const path = new Path2D();
    for (const [x, y] of [stroke.points[0], ...stroke.points]) path.lineTo(x, y);
    path.lineTo(stroke.points.at(-1)[0] + 0.01, stroke.points.at(-1)[1]);
    const context = this.layer.getContext("2d");
    context.resetTransform();
    Object.assign(context, { lineWidth: stroke.width, lineCap: "round", lineJoin: "round" });
    return context.isPointInStroke(path, ...point);
  }

  extend(stroke, from) {
    trace(this.context, stroke, stroke.tool === "eraser" ? this.page.paper : stroke.colour, 0, from);
  }

  // The context of an emptied canvas, in the page's coordinates and clipped to it.
  cleared(canvas) {
    const { width, height } = this.canvas.getBoundingClientRect();
    const sharpness = Math.min(devicePixelRatio, 2048 / Math.max(width, height));
    canvas.width = Math.max(1, width * sharpness);
    canvas.height = Math.max(1, height * sharpness);
    const context = canvas.getContext("2d");
    if (!this.page || !width || !height) return null;
    context.setTransform(new DOMMatrix().scale(sharpness).multiply(this.matrix));
    context.imageSmoothingQuality = "high";
    context.rect(0, 0, this.page.width, this.page.height);
    context.clip();
    return context;
  }

  overlay(draw) {
    draw(this.cleared(this.layer));
    this.context.save();
    this.context.resetTransform();
    this.context.drawImage(this.layer, 0, 0);
    this.context.restore();
  }

  // The first `settled` strokes are in the result already. Their dabs show only as outlines, if at all.
  draw(strokes, result, settled, outlined) {
    if (!this.cleared(this.canvas)) return;
    const { page, context } = this;
    const whole = [0, 0, page.width, page.height];
    context.drawImage(result ?? page.image, ...whole);
    for (const stroke of strokes.slice(settled)) if (stroke.tool === "eraser" && page.lined) this.extend(stroke, 0);
    this.overlay((layer) => {
      for (const [index, stroke] of strokes.entries()) {
        if (stroke.tool === "eraser") cut(layer, stroke);
        else if (stroke.tool === "dab" && index >= settled) trace(layer, stroke);
        else if (stroke.tool === "dab" && outlined) {
          trace(layer, stroke, "#555555", 2 / this.matrix.a);
          cut(layer, stroke);
        }
      }
    });
    this.overlay((layer) => {
      if (result && page.lined && page.lines) layer.drawImage(page.lines, ...whole);
      for (const [index, stroke] of strokes.entries()) {
        if (stroke.tool === "eraser") cut(layer, stroke);
        else if (stroke.tool === "pen" && (page.lined || index >= settled)) trace(layer, stroke);
      }
    });
  }
}
