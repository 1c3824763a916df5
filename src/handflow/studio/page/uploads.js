// Adding video files, one after another. Each has a line with its progress, which stays if it is refused.

import { $, element } from "./dom.js";
import { refresh, sendFile, state } from "./server.js";

let queue = Promise.resolve();

async function add(file, query, isFolder, line) {
  const [, step, bar] = line.children;
  const onProgress = (share) => {
    step.textContent = share < 1 ? "Sending" : "Converting";
    if (share < 1) bar.value = share;
    else bar.removeAttribute("value");
  };
  try {
    if (isFolder) throw new Error(`${file.name} is a folder. Open it, and drop the videos that are in it.`);
    if (file.size > state.project.upload_mb * 1e6) throw new Error(`${file.name} is over the limit of ${state.project.upload_mb} MB.`);
    await sendFile({ ...query, name: file.name }, file, onProgress);
    line.remove();
    await refresh();
  } catch ({ message }) {
    const text = element("span", { className: "grow" }, message.startsWith(file.name) ? message : `${file.name}: ${message}`);
    line.replaceChildren(text, element("button", { className: "small", onclick: () => line.remove() }, "Dismiss"));
    line.classList.add("bad");
  }
}

export function upload(file, query, isFolder = false) {
  const line = element(
    "li",
    { className: "notice row" },
    element("span", { className: "grow" }, file.name),
    element("span", { className: "hint" }, "Waiting"),
    element("progress", { value: 0, ariaLabel: `Adding ${file.name}` }),
  );
  $("uploads").append(line);
  queue = queue.then(() => add(file, query, isFolder, line));
}
