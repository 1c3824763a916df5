// Choosing where a take starts and ends, by the pictures at those moments.

import { $ } from "./dom.js";
import { call } from "./server.js";

const SHORTEST_SECONDS = 0.3;
const [start, end] = [$("trim-start"), $("trim-end")];
const loading = new Set();
let take;

// One picture at a time for each slider, however fast it is dragged.
async function showMoment(slider) {
  const [seconds, asked] = [slider.value, take];
  $(`${slider.id}-seconds`).textContent = `${Number(seconds).toFixed(2)} s`;
  if (loading.has(slider)) return;
  loading.add(slider);
  const blob = await call("GET", "take/still", { query: { ...take, seconds } }).finally(() => loading.delete(slider));
  const picture = $(`${slider.id}-picture`);
  URL.revokeObjectURL(picture.src);
  picture.src = URL.createObjectURL(blob);
  if (slider.value !== seconds || take !== asked) await showMoment(slider);
}

start.oninput = () => ((start.value = Math.min(start.value, end.value - SHORTEST_SECONDS)), showMoment(start));
end.oninput = () => ((end.value = Math.max(end.value, start.valueAsNumber + SHORTEST_SECONDS)), showMoment(end));

// Resolves to the span in seconds, or to null if the user cancels.
export async function chooseSpan(chosen) {
  take = chosen;
  start.max = end.max = await call("GET", "take/length", { query: take });
  [start.value, end.value] = [0, end.max];
  [start, end].forEach(showMoment);
  $("trimmer").returnValue = "";
  $("trimmer").showModal();
  await new Promise((resolve) => ($("trimmer").onclose = resolve));
  return $("trimmer").returnValue === "keep" ? { start: start.valueAsNumber, end: end.valueAsNumber } : null;
}
