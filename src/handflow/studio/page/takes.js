// A gesture's takes, each playing beside its motion template.

import { $, element, glyph, setChildren, setOptions, toast } from "./dom.js";
import { call, state } from "./server.js";
import { chooseSpan } from "./trim.js";
import { noteChange } from "./undo.js";

let cards = new Map();

const isSketch = (take) => take.name.toLowerCase().endsWith(".svg");
const restoring = (ticket) => ["take/restore", { body: { ticket } }];

async function move(take, to) {
  const moved = await call("POST", "take/relabel", { query: take, body: { to } });
  toast(`Moved to ${to}.`);
  await noteChange(`the move to ${to}`, ["take/relabel", { query: moved, body: { to: take.gesture } }]);
}

async function remove(take) {
  const ticket = await call("POST", "take/remove", { query: take });
  await noteChange(`the removal from ${take.gesture}`, restoring(ticket));
}

async function trim(take) {
  const span = await chooseSpan(take);
  if (!span) return;
  const trimmed = await call("POST", "take/trim", { query: take, body: span });
  await noteChange(`the trim in ${take.gesture}`, restoring(trimmed.ticket), ["take/remove", { query: trimmed.take }]);
}

async function pictures(take) {
  if (isSketch(take)) return [glyph(await call("GET", "take/path", { query: take }))];
  const picture = async (kind, alt) => {
    const src = URL.createObjectURL(await call("GET", `take/${kind}`, { query: take }));
    return element("img", { src, alt, title: alt, onload: () => URL.revokeObjectURL(src) });
  };
  return Promise.all([picture("film", `The take ${take.name}`), picture("template", "Its motion template")]);
}

function card(take) {
  const button = (text, work) => {
    const made = element("button", { className: "small", ariaLabel: `${text} ${take.name}` }, text);
    made.onclick = () => {
      made.disabled = true;
      return work(take).finally(() => (made.disabled = false));
    };
    return made;
  };
  const label = element("select", { className: "small grow", ariaLabel: `The gesture of ${take.name}` }, new Option(take.gesture, take.gesture));
  // Arrow keys change a menu's value as they pass over it, so moving has a button of its own.
  const mover = Object.assign(button("Move", () => move(take, label.value)), { hidden: true });
  const trimmer = Object.assign(button("Trim", trim), { hidden: isSketch(take) });
  label.onchange = () => {
    mover.hidden = label.value === take.gesture;
    trimmer.hidden = isSketch(take) || !mover.hidden;
  };
  const waiting = element("div", { className: "broken hint" }, "Loading…");
  pictures(take).then(
    (shown) => waiting.replaceWith(...shown),
    (error) => (waiting.textContent = error.message),
  );
  return element("li", {}, waiting, element("div", { className: "row" }, label, mover, trimmer, button("Remove", remove)));
}

export const takesOf = (gesture) => new Map(Object.entries(state.project.takes)).get(gesture) ?? [];

export function showTakes(gesture, gestures) {
  const keys = takesOf(gesture).map((name) => [`${gesture}/${name}`, name]);
  cards = new Map(keys.map(([key, name]) => [key, cards.get(key) ?? card({ gesture, name })]));
  for (const each of cards.values()) setOptions(each.querySelector("select"), gestures.map((name) => [name, name]));
  setChildren($("takes"), [...cards.values()].reverse());
}
