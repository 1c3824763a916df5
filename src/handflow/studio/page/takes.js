// A gesture's takes, each playing beside its motion template.

import { $, element, glyph, toast } from "./dom.js";
import { call, refresh, state } from "./server.js";

const undoings = [];
let cards = new Map();

async function change(text, work, reverse) {
  const result = await work();
  const undo = async () => {
    if (!undoings.includes(undo)) return;
    undoings.splice(undoings.indexOf(undo), 1);
    await reverse(result);
    await refresh();
  };
  undoings.push(undo);
  toast(text, { undo });
  await refresh();
}

export const undoLast = () => undoings.at(-1)?.();

const relabel = (take, to) => call("POST", "take/relabel", { query: take, body: { to } });

async function pictures(take) {
  if (take.name.toLowerCase().endsWith(".svg")) return [glyph(await call("GET", "take/path", { query: take }))];
  const picture = async (kind, alt) => {
    const src = URL.createObjectURL(await call("GET", `take/${kind}`, { query: take }));
    return element("img", { src, alt, title: alt, onload: () => URL.revokeObjectURL(src) });
  };
  return Promise.all([picture("film", `The take ${take.name}`), picture("template", "Its motion template")]);
}

function card(take) {
  const label = element("select", { className: "small", ariaLabel: `The gesture of ${take.name}` });
  label.onchange = () =>
    change(`Moved to ${label.value}.`, () => relabel(take, label.value), (moved) => relabel(moved, take.gesture));
  const remove = element("button", { className: "small", ariaLabel: `Remove ${take.name}` }, "Remove");
  remove.onclick = () =>
    change(
      "Removed the take.",
      () => call("POST", "take/remove", { query: take }),
      (ticket) => call("POST", "take/restore", { body: { ticket } }),
    );
  const waiting = element("div", { className: "broken hint" }, "Loading…");
  pictures(take).then(
    (shown) => waiting.replaceWith(...shown),
    (error) => (waiting.textContent = error.message),
  );
  return element("li", {}, waiting, label, remove);
}

export const takesOf = (gesture) => new Map(Object.entries(state.project.takes)).get(gesture) ?? [];

export function showTakes(gesture, gestures) {
  const keys = takesOf(gesture).map((name) => [`${gesture}/${name}`, name]);
  cards = new Map(keys.map(([key, name]) => [key, cards.get(key) ?? card({ gesture, name })]));
  for (const each of cards.values()) {
    each.querySelector("select").replaceChildren(...gestures.map((name) => new Option(name, name, false, name === gesture)));
  }
  $("takes").replaceChildren(...[...cards.values()].reverse());
}
