// Talking to the studio's server, and what the page knows of the project.

import { $, notice } from "./dom.js";

// The token leaves the address bar at once, and lasts as long as the tab.
if (location.hash) sessionStorage.token = location.hash.slice(1);
history.replaceState(null, "", "/");
addEventListener("hashchange", () => location.reload());
const token = sessionStorage.token ?? "none";

const STOPPED = "The studio has stopped. Run handflow studio again, and open the link that it prints.";

export const state = { project: null, model: null, tab: null };
const news = new EventTarget();
export const on = (type, listener) => news.addEventListener(type, (event) => listener(event.detail));
export const announce = (type, detail) => news.dispatchEvent(new CustomEvent(type, { detail }));

export async function call(method, path, { query, body } = {}) {
  const asJson = body !== undefined && !(body instanceof Blob);
  const headers = { authorization: `Bearer ${token}`, ...(asJson && { "content-type": "application/json" }) };
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, {
    method,
    headers,
    body: asJson ? JSON.stringify(body) : body,
  }).catch(() => Promise.reject(new Error(STOPPED)));
  const content = await (response.headers.get("content-type") === "application/json" ? response.json() : response.blob());
  if (!response.ok) throw new Error(typeof content.detail === "string" ? content.detail : "The studio could not do that.");
  return content;
}

export async function refresh() {
  state.project = await call("GET", "project");
  announce("project");
}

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
  socket.onopen = () => announce("connected");
  socket.onclose = () => again(STOPPED);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    announce(message.type, message);
  };
}

export const isClear = () => socket?.readyState === WebSocket.OPEN && socket.bufferedAmount < 100_000;

export function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}
