// Record: naming gestures, and adding takes from the camera, files or sketches.

import { camera } from "./camera.js";
import { recall, remember } from "./choices.js";
import { $, counted, element, notice, toast } from "./dom.js";
import { call, on, refresh, send, state } from "./server.js";
import { sketch } from "./sketchpad.js";
import { showTakes, takesOf } from "./takes.js";
import { upload } from "./uploads.js";

const NONE = "none";
const COUNT_FROM = 3;
const COUNT_MILLISECONDS = 700;
let chosen = null;
let shooting = null; // The countdown's timer, and then true while the server records.

function show() {
  if (!state.project) return;
  const named = Object.keys(state.project.takes).filter((name) => name.toLowerCase() !== NONE);
  const none = Object.keys(state.project.takes).find((name) => !named.includes(name)) ?? NONE;
  const gestures = [...named, none];
  if (!gestures.includes(chosen)) chosen = named[0] ?? null;
  const hadFocus = $("gestures").contains(document.activeElement);
  $("gestures").replaceChildren(...gestures.map((name) => choice(name, name === none)));
  if (hadFocus) $("gestures").querySelector(":checked")?.focus();
  $("ways").disabled = !chosen;
  $("shoot").disabled = !camera.live || !state.connected;
  $("shoot").firstChild.textContent = shooting ? "Cancel " : "Record a take ";
  $("sketch").disabled = chosen === none;
  $("record-hint").textContent = !chosen
    ? "Start by naming a gesture."
    : chosen === none
      ? "Optional: everyday movements that must not count as a gesture."
      : "Make the gesture once in each take. One take is enough for a path; record five for a hand shape.";
  $("takes-title").textContent = chosen ? `Takes of ${chosen}` : "Takes";
  const advice = `No takes yet. Record one, sketch a path, or drop videos of up to ${state.project.upload_mb} MB here.`;
  notice($("no-takes"), takesOf(chosen).length ? null : chosen ? advice : "Your takes will play here.");
  if (state.tab === "record") showTakes(chosen, gestures);
}

function choose(gesture) {
  chosen = gesture;
  remember("gesture", gesture);
}

function choice(name, isNone) {
  const radio = element("input", { type: "radio", name: "gesture", checked: name === chosen });
  radio.onchange = () => (choose(name), show());
  const count = takesOf(name).length;
  const forget = element("button", { className: "small", ariaLabel: `Delete ${name}` }, "Delete");
  forget.onclick = () => call("DELETE", "gestures", { body: { name } }).then(refresh);
  const tail = count || isNone ? element("span", { className: "hint" }, counted(count, "take")) : forget;
  return element("label", {}, radio, element("span", { className: "grow" }, name), tail);
}

function setShooting(value, text = "") {
  shooting = value;
  $("countdown").textContent = text;
  $("countdown").className = value === true ? "rolling" : "";
  show();
}

function countDown(gesture, count) {
  if (count) return setShooting(setTimeout(countDown, COUNT_MILLISECONDS, gesture, count - 1), count);
  send({ type: "record", gesture, seconds: Number($("length").value) });
  setShooting(true, `● Make ${gesture} now`);
}

export function cancelTake() {
  if (!shooting) return;
  if (shooting === true) send({ type: "cancel" });
  else clearTimeout(shooting);
  setShooting(null);
}

function abandonTake(cause) {
  if (shooting) toast(`${cause}, so the take was not recorded.`, { bad: true });
  cancelTake();
  show();
}

const destination = () => ({ gesture: chosen, mirrored: $("mirrored").checked });

function addDropped(items) {
  if (items.length && (state.tab !== "record" || !chosen)) return toast("Choose a gesture in Record first.", { bad: true });
  for (const item of items) upload(item.getAsFile(), destination(), item.webkitGetAsEntry()?.isDirectory);
}

$("new-gesture").onsubmit = async (event) => {
  event.preventDefault();
  const added = await call("POST", "gestures", { body: { name: $("gesture-name").value } });
  $("gesture-name").value = "";
  await refresh();
  choose(added);
  show();
  $(camera.live ? "shoot" : "sketch").focus();
};
$("shoot").onclick = () => (shooting ? cancelTake() : countDown(chosen, COUNT_FROM));
$("sketch").onclick = async () => {
  const gesture = chosen;
  const points = await sketch(gesture);
  if (points) await call("POST", "sketches", { body: { gesture, points } }).then(refresh);
};
$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  for (const file of $("files").files) upload(file, destination());
  $("files").value = "";
};
$("length").onchange = () => remember("length", $("length").value);
$("mirrored").onchange = () => remember("mirrored", $("mirrored").checked);
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") addDropped([...event.dataTransfer.items].filter(({ kind }) => kind === "file"));
  });
}

on("saved", ({ gesture }) => {
  if (shooting === true) setShooting(null);
  toast(`Saved a take of ${gesture}.`);
  refresh();
});
on("error", ({ text }) => (cancelTake(), toast(text, { bad: true })));
on("camera", () => (camera.live || cancelTake(), show()));
on("tab", () => (cancelTake(), show()));
on("connected", show);
on("disconnected", () => abandonTake("The studio stopped"));
// A hidden page gets no frames.
document.addEventListener("visibilitychange", () => document.hidden && abandonTake("The page was hidden"));
on("opened", () => {
  chosen = recall("gesture");
  $("length").value = recall("length") ?? $("length").value;
  $("mirrored").checked = recall("mirrored");
});
on("project", show);
