// Drawing a path with the mouse, a finger or the arrow keys.

import { $ } from "./dom.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOST_POINTS = 5000;
let points = [];

function show(drawn) {
  points = drawn.slice(0, MOST_POINTS);
  $("ink").setAttribute("points", points.join(" "));
  $("keep").disabled = points.length < 2;
}

function place({ clientX, clientY }) {
  const { left, top, width, height } = $("paper").getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

$("paper").onpointerdown = (event) => {
  $("paper").setPointerCapture(event.pointerId);
  show([place(event)]);
};
$("paper").onpointermove = (event) => $("paper").hasPointerCapture(event.pointerId) && show([...points, place(event)]);
$("paper").onkeydown = (event) => {
  if (!Object.hasOwn(STEPS, event.key)) return;
  event.preventDefault();
  const start = points.length ? points : [[0.5, 0.5]];
  show([...start, start.at(-1).map((value, axis) => value + 0.08 * STEPS[event.key][axis])]);
};
$("wipe").onclick = () => show([]);

// Resolves to the points, or to null if the user cancels.
export function sketch(gesture) {
  show([]);
  $("pad-title").textContent = `Sketch ${gesture}`;
  $("pad").returnValue = "";
  $("pad").showModal();
  return new Promise((resolve) => ($("pad").onclose = () => resolve($("pad").returnValue === "keep" ? points : null)));
}
