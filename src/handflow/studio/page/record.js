// Record: naming gestures, and adding takes from the camera, files or sketches.

import { camera } from "./camera.js";
import { $, counted, element, notice, toast } from "./dom.js";
import { call, on, refresh, send, state } from "./server.js";
import { sketch } from "./sketchpad.js";
import { showTakes, takesOf } from "./takes.js";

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
  $("shoot").disabled = !camera.live;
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

function choice(name, isNone) {
  const radio = element("input", { type: "radio", name: "gesture", checked: name === chosen });
  radio.onchange = () => ((chosen = name), show());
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

async function upload(files) {
  if (!chosen) return toast("Name a gesture first.", { bad: true });
  const query = { gesture: chosen, mirrored: $("mirrored").checked };
  for (const file of [...files]) {
    try {
      if (file.size > state.project.upload_mb * 1e6) throw new Error(`It is over the limit of ${state.project.upload_mb} MB.`);
      toast(`Adding ${file.name}…`);
      await call("POST", "uploads", { query, body: file });
      await refresh();
    } catch (error) {
      toast(`${file.name}: ${error.message}`, { bad: true });
    }
  }
}

$("new-gesture").onsubmit = async (event) => {
  event.preventDefault();
  chosen = await call("POST", "gestures", { body: { name: $("gesture-name").value } });
  $("gesture-name").value = "";
  await refresh();
  $(camera.live ? "shoot" : "sketch").focus();
};
$("shoot").onclick = () => (shooting ? cancelTake() : countDown(chosen, COUNT_FROM));
$("sketch").onclick = async () => {
  const points = await sketch(chosen);
  if (points) await call("POST", "sketches", { body: { gesture: chosen, points } }).then(refresh);
};
$("choose").onclick = () => $("files").click();
$("files").onchange = () => upload($("files").files).then(() => ($("files").value = ""));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop" && state.tab === "record") upload(event.dataTransfer.files);
  });
}

on("saved", ({ gesture }) => {
  if (shooting === true) setShooting(null);
  toast(state.tab === "try" ? "Kept as an example of no gesture. Teach again to use it." : `Saved a take of ${gesture}.`);
  refresh();
});
on("error", ({ text }) => (cancelTake(), toast(text, { bad: true })));
on("camera", () => (camera.live || cancelTake(), show()));
on("tab", () => (cancelTake(), show()));
on("connected", cancelTake);
on("project", show);
