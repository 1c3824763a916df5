// Drawing a zone on a camera's picture, and giving it as a line of the service's file.

import { element } from "./dom.js";

const WHOLE = [0, 0, 1, 1];
const SMALLEST_SHARE = 0.1;

const isZone = (edges) =>
  edges.length === 4 && edges.every((edge) => edge >= 0 && edge <= 1) && [0, 1].every((axis) => edges[axis + 2] - edges[axis] > SMALLEST_SHARE - 1e-6);

// Edges are shares of the frame as the camera gives it, even where the picture is shown mirrored.
export class ZoneEditor {
  zone = WHOLE;
  #canvas = element("canvas", { className: "zone", ariaHidden: true });
  #line = element("input", { className: "grow", spellcheck: false, placeholder: "the whole picture" });
  #mirrored;

  constructor(picture, { hint, mirrored = false, onChange = () => {} }) {
    this.#mirrored = mirrored;
    this.#canvas.classList.toggle("mirrored", mirrored);
    picture.querySelector("canvas").after(this.#canvas);
    const label = element("label", { className: "inline grow" }, "Zone", this.#line);
    this.field = element("div", { className: "row zone-field" }, label, element("span", { className: "hint" }, hint));
    const choose = (edges) => {
      this.show(isZone(edges) ? edges : this.zone);
      onChange();
    };
    this.#line.onchange = () => choose(this.#line.value.match(/-?[\d.]+/g)?.map(Number) ?? WHOLE);
    this.#canvas.onpointerdown = (down) => {
      this.#canvas.setPointerCapture(down.pointerId);
      this.#canvas.onpointermove = (move) => this.#draw(this.#between(down, move));
      this.#canvas.onpointerup = this.#canvas.onpointercancel = (up) => {
        this.#canvas.onpointermove = this.#canvas.onpointerup = this.#canvas.onpointercancel = null;
        choose(up.type === "pointerup" ? this.#between(down, up) : this.zone);
      };
    };
  }

  set hidden(hidden) {
    this.#canvas.hidden = this.field.hidden = hidden;
  }

  fit(width, height) {
    if (this.#canvas.width === width && this.#canvas.height === height) return;
    Object.assign(this.#canvas, { width, height });
    this.#draw(this.zone);
  }

  show(zone) {
    this.zone = zone;
    this.#line.value = String(zone) === String(WHOLE) ? "" : `zone = [${zone.join(", ")}]`;
    this.#draw(zone);
  }

  #between(...corners) {
    const { width, height } = this.#canvas;
    const box = this.#canvas.getBoundingClientRect();
    const scale = Math.min(box.width / width, box.height / height); // The picture is fitted inside its box.
    const share = (offset, side) => Math.round(100 * Math.min(Math.max(0.5 + offset / scale / side, 0), 1)) / 100;
    const xs = corners.map(({ clientX }) => share((clientX - box.x - box.width / 2) * (this.#mirrored ? -1 : 1), width));
    const ys = corners.map(({ clientY }) => share(clientY - box.y - box.height / 2, height));
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  #draw([left, top, right, bottom]) {
    const { width, height } = this.#canvas;
    const pen = this.#canvas.getContext("2d");
    const inside = [left * width, top * height, (right - left) * width, (bottom - top) * height];
    pen.reset();
    if (right - left === 1 && bottom - top === 1) return;
    Object.assign(pen, { fillStyle: "#0007", strokeStyle: "#ffc94d", lineWidth: 2 }).fillRect(0, 0, width, height);
    pen.clearRect(...inside);
    pen.strokeRect(...inside);
  }
}
