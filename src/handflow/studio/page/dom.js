// Building the page. Names only ever become text nodes, never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function notice(target, text) {
  target.textContent = text ?? "";
  target.hidden = !text;
}

// As the server compares names.
export const folded = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();

// Putting the same children back would take the focus from them.
export function setChildren(parent, children) {
  const same = children.length === parent.children.length && children.every((each, index) => each === parent.children[index]);
  if (!same) parent.replaceChildren(...children);
}

// From pairs of value and text. What is chosen stays chosen, and an open menu stays open.
export function setOptions(select, pairs) {
  if (JSON.stringify(pairs) === JSON.stringify([...select.options].map(({ value, textContent }) => [value, textContent]))) return;
  const chosen = select.value;
  select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value, false, value === chosen)));
}

export function toast(text, { bad = false } = {}) {
  const note = element("div", { className: bad ? "toast bad" : "toast" }, text);
  $("toasts").append(note);
  setTimeout(() => note.remove(), bad ? 10000 : 3000);
}

// A small drawing of a path, with a dot where it starts and an arrowhead near its end.
export function glyph(points = []) {
  const svg = (tag, attributes) => {
    const made = document.createElementNS($("paper").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const ranges = [0, 1].map((axis) => [Math.min, Math.max].map((pick) => pick(...points.map((each) => each[axis]))));
  const size = Math.max(...ranges.map(([low, high]) => high - low));
  const fitted = points.map((point) => point.map((value, axis) => (value - (ranges[axis][0] + ranges[axis][1]) / 2) / size));
  const [cx, cy] = fitted[0] ?? [0, 0];
  const [[x0, y0] = [], [x1, y1] = []] = fitted.slice(Math.floor(0.8 * (fitted.length - 1)));
  const barb = (turn) => [x1 - 0.28 * Math.cos(turn), y1 - 0.28 * Math.sin(turn)];
  const heading = Math.atan2(y1 - y0, x1 - x0);
  const arrow = fitted.length ? [barb(heading - 0.6), [x1, y1], barb(heading + 0.6)] : [];
  const drawing = svg("svg", { class: "glyph", viewBox: "-.7 -.7 1.4 1.4", "aria-hidden": true });
  drawing.append(...[fitted, arrow].map((line) => svg("polyline", { points: line.join(" ") })), svg("circle", { cx, cy, r: 0.11 }));
  return drawing;
}
