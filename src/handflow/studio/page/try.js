// Try: the hands, the scores and the events.

import { camera } from "./camera.js";
import { $, element, glyph, toast } from "./dom.js";
import { clearHands, drawHands } from "./hands.js";
import { announce, on, send, state } from "./server.js";
import { ZoneEditor } from "./zone.js";

const EVENTS_SHOWN = 30;

let bars = new Map();
let lags = [];

const editor = new ZoneEditor($("video").parentElement, { hint: "Drag on the picture to limit where gestures count.", mirrored: true, onChange: useModel });
$("stage").append(editor.field);
$("video").onresize = () => editor.fit($("video").videoWidth, $("video").videoHeight);

function useModel() {
  send({ type: "use", model: state.tab === "try" ? state.model : null, zone: editor.zone });
  editor.hidden = state.tab !== "try";
  clearHands();
  $("pace").textContent = "";
  const { gestures = [], paths = {} } = state.project?.models[state.model] ?? {};
  const ways = new Map(Object.entries(paths));
  bars = new Map(gestures.map((label) => [label, element("i")]));
  $("scores").replaceChildren(
    ...gestures.map((label) =>
      element("li", {}, glyph(ways.get(label)), element("span", {}, label), element("div", { className: "bar" }, bars.get(label))),
    ),
  );
}

function logEvent({ id, label, score }) {
  $("banner").textContent = label;
  $("banner").animate({ opacity: [1, 1, 0] }, 1400);
  const mistake = element("button", { className: "small", title: "Keep it as an example of no gesture" }, "Not a gesture");
  mistake.onclick = () => {
    send({ type: "mistake", event: id });
    mistake.disabled = true;
  };
  const hint = (text) => element("span", { className: "hint" }, text);
  const row = element("li", {}, hint(new Date().toLocaleTimeString()), element("b", {}, label), hint(score.toFixed(2)), mistake);
  $("events").prepend(row);
  $("events").children[EVENTS_SHOWN]?.remove();
  $("no-events").hidden = true;
}

function notePace(seconds) {
  const lag = performance.now() - camera.sentAt.get(seconds);
  if (Number.isNaN(lag)) return;
  announce("drawn", lag);
  if (lags.push(lag) < 30) return;
  $("pace").textContent = `${Math.round(lags.sort((a, b) => a - b)[15])} ms from frame to result`;
  lags = [];
}

on("result", ({ seconds, scores, hands, events }) => {
  if (state.tab !== "try") return;
  for (const [label, bar] of bars) bar.style.transform = `scaleX(${scores[label] ?? 0})`;
  drawHands(seconds, hands);
  events.forEach(logEvent);
  requestAnimationFrame(() => notePace(seconds));
});
on("kept", () => toast("Kept as an example of no gesture. Teach again to use it."));
on("disconnected", () => {
  // The server forgets the frames of earlier events.
  for (const button of $("events").querySelectorAll("button")) button.disabled = true;
});
on("connected", useModel);
on("retaught", () => state.model === "mine" && useModel());
on("tab", useModel);
on("model", useModel);
