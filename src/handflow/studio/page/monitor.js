// The preview of watch and serve: each camera's picture, and what its gestures did.

import { $, element, notice } from "./dom.js";
import { authorization } from "./token.js";
import { ZoneEditor } from "./zone.js";

const PICTURE_MILLISECONDS = 60;
const STATE_MILLISECONDS = 300;
const STOPPED = "handflow has stopped. Run it again with --preview, and open the link that it prints.";
const cameras = new Map();
let shownLog;

async function get(path) {
  const response = await fetch(`/api/${path}`, { headers: { authorization } }).catch(() => Promise.reject(new Error(STOPPED)));
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function repeat(milliseconds, work) {
  const failed = !document.hidden && (await work().catch((error) => notice($("outage"), error.message) ?? true));
  setTimeout(repeat, failed ? 2000 : milliseconds, milliseconds, work);
}

function addCamera(name) {
  const canvas = element("canvas", { role: "img", ariaLabel: `What ${name} sees` });
  const empty = element("div", { className: "empty" }, "No picture");
  const picture = element("div", { className: "picture" }, canvas, empty);
  const editor = new ZoneEditor(picture, { hint: "Drag on the picture, then copy this line to the camera's table." });
  $("cameras").append(element("div", { className: "card" }, element("h2", {}, name), picture, editor.field));
  repeat(PICTURE_MILLISECONDS, async () => {
    const jpeg = await (await get(`picture?${new URLSearchParams({ camera: name })}`)).blob();
    canvas.hidden = !(empty.hidden = jpeg.size > 0);
    if (!jpeg.size) return;
    const bitmap = await createImageBitmap(jpeg);
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0);
    editor.fit(bitmap.width, bitmap.height);
    bitmap.close();
  });
  return { editor };
}

repeat(STATE_MILLISECONDS, async () => {
  const state = await (await get("state")).json();
  notice($("outage"), null);
  for (const { name, zone } of state.cameras) {
    if (!cameras.has(name)) cameras.set(name, addCamera(name));
    const camera = cameras.get(name);
    if (camera.zone !== String(zone)) camera.editor.show(zone);
    camera.zone = String(zone);
  }
  if (shownLog === (shownLog = JSON.stringify(state.log))) return;
  $("no-log").hidden = state.log.length > 0;
  $("log").replaceChildren(...state.log.map((entry) => element("tr", {}, ...Object.values(entry).map((text) => element("td", {}, text)))));
});
