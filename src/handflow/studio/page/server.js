// Talking to the studio's server, and what the page knows of the project.

import { $, notice } from "./dom.js";
import { authorization, token } from "./token.js";

const STOPPED = "The studio has stopped. Run handflow studio again, and open the link that it prints.";
const FOLLOW_MILLISECONDS = 1000;

// The studio has answered, so asking again would not help.
export class Refusal extends Error {}
const refusal = (content) => new Refusal(typeof content?.detail === "string" ? content.detail : "The studio could not do that.");

export const state = { project: null, model: null, tab: null, connected: false };
const news = new EventTarget();
export const on = (type, listener) => news.addEventListener(type, (event) => listener(event.detail));
export const announce = (type, detail) => news.dispatchEvent(new CustomEvent(type, { detail }));

export async function call(method, path, { query, body, keepalive } = {}) {
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, {
    method,
    headers: { authorization, ...(body && { "content-type": "application/json" }) },
    body: JSON.stringify(body),
    keepalive,
  }).catch(() => Promise.reject(new Error(STOPPED)));
  const content = await (response.headers.get("content-type") === "application/json" ? response.json() : response.blob());
  if (!response.ok) throw refusal(content);
  return content;
}

// fetch cannot tell how much has been sent.
export function sendFile(query, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onload = () => (request.status === 200 ? resolve() : reject(refusal(request.response)));
    // The browser gives the same error for a file that it cannot read.
    request.onerror = () => call("GET", "revision").then(() => reject(new Error("It cannot be read.")), reject);
    request.open("POST", `/api/uploads?${new URLSearchParams(query)}`);
    request.setRequestHeader("authorization", authorization);
    request.send(file);
  });
}

export async function refresh() {
  const project = await call("GET", "project");
  const earlier = state.project;
  state.project = project;
  if (!earlier) announce("opened");
  else if (project.model_revision !== earlier.model_revision) announce("retaught");
  announce("project");
}

// Another tab, an editor or a file manager may change the project.
async function follow() {
  try {
    if (state.connected && !document.hidden && (await call("GET", "revision")) !== state.project.revision) await refresh();
  } catch {
    // The socket tells of a studio that has stopped.
  }
  setTimeout(follow, FOLLOW_MILLISECONDS);
}
follow();

let socket;

export async function connect() {
  const again = (reason) => {
    notice($("outage"), reason);
    setTimeout(connect, 2000);
  };
  try {
    await refresh();
  } catch (error) {
    return again(error.message);
  }
  notice($("outage"), null);
  socket = new WebSocket(`ws://${location.host}/api/live`, ["handflow", token]);
  socket.onopen = () => {
    state.connected = true;
    announce("connected");
  };
  socket.onclose = () => {
    state.connected = false;
    announce("disconnected");
    again(STOPPED);
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    announce(message.type, message);
  };
}

export const isClear = () => socket?.readyState === WebSocket.OPEN && socket.bufferedAmount < 100_000;

export function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}
