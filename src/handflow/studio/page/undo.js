// Undoing changes to takes, the latest first. Each is kept as the requests that reverse it, so it outlasts a reload.

import { $, toast } from "./dom.js";
import { call, on, refresh, Refusal, state } from "./server.js";

const key = () => `changes to ${state.project.folder}`;
const changes = () => JSON.parse(sessionStorage.getItem(key())) ?? [];
let undoing = Promise.resolve();

function keep(list) {
  sessionStorage.setItem(key(), JSON.stringify(list));
  show();
}

function show() {
  const last = changes().at(-1);
  $("undo").hidden = !last;
  $("undo").textContent = `Undo ${last?.name}`;
}

export async function noteChange(name, ...requests) {
  keep([...changes(), { name, requests }]);
  await refresh();
}

async function undoOne() {
  const last = changes().at(-1);
  if (!last) return;
  keep(changes().slice(0, -1));
  try {
    for (const [path, options] of last.requests) await call("POST", path, options);
  } catch (error) {
    if (!(error instanceof Refusal)) keep([...changes(), last]);
    throw error;
  }
  toast(`Undid ${last.name}.`);
  await refresh();
}

export const undoLast = () => (undoing = undoing.catch(() => {}).then(undoOne));

$("undo").onclick = undoLast;
on("project", show);
