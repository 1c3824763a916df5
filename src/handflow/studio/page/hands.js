// Each hand that the model follows, drawn over the camera's picture as a ring round its palm and a trail.

import { $ } from "./dom.js";

const TRAIL_SECONDS = 1;
const GAP_SECONDS = 0.2;
const COLOURS = ["#3ce6a0", "#ffc94d", "#6cb8ff", "#ff8ad4"];

const pen = $("trail").getContext("2d");
let points = [];

export function clearHands() {
  points = [];
  pen.reset();
}

// Positions are unflipped shares of the frame. The style sheet mirrors the canvas together with the video.
export function drawHands(seconds, hands) {
  const { videoWidth: width, videoHeight: height } = $("video");
  if (pen.canvas.width !== width || pen.canvas.height !== height) Object.assign(pen.canvas, { width, height });
  const stroke = (id, lineWidth, path) => Object.assign(pen, { strokeStyle: COLOURS[id % COLOURS.length], lineWidth, lineCap: "round" }).stroke(path);
  pen.clearRect(0, 0, width, height);
  points = points.filter((point) => point.seconds > seconds - TRAIL_SECONDS);
  for (const { id, x, y, size } of hands) {
    const at = [x * width, y * height];
    const last = points.findLast((point) => point.id === id && point.seconds > seconds - GAP_SECONDS);
    points.push({ id, seconds, at: last ? at.map((value, axis) => (value + last.at[axis]) / 2) : at, from: last?.at });
    const ring = new Path2D();
    ring.arc(...at, (size * height) / 2, 0, 2 * Math.PI);
    stroke(id, width / 160, ring);
  }
  for (const point of points.filter(({ from }) => from)) {
    stroke(point.id, (width / 70) * (1.1 - (seconds - point.seconds) / TRAIL_SECONDS), new Path2D(`M${point.from}L${point.at}`));
  }
}
