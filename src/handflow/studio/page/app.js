// The tabs, the choice of model, and the keyboard.

import "./act.js";
import "./teach.js";
import "./try.js";
import { recall, remember } from "./choices.js";
import { $, setOptions, toast } from "./dom.js";
import { cancelTake } from "./record.js";
import { announce, connect, on, state } from "./server.js";
import { undoLast } from "./undo.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const nameOf = (tab) => tab.getAttribute("aria-controls");

function go(name) {
  state.tab = sessionStorage.tab = name;
  for (const tab of tabs) {
    const current = nameOf(tab) === name;
    Object.assign(tab, { ariaSelected: current, tabIndex: current ? 0 : -1 });
    $(nameOf(tab)).hidden = !current;
  }
  $("stage").hidden = $(name).classList.contains("alone");
  announce("tab");
}

function chooseModel(name) {
  state.model = $("model").value = name;
  remember("model", name);
  announce("model");
}

tabs.forEach((tab, index) => {
  tab.onclick = () => go(nameOf(tab));
  tab.onkeydown = ({ key }) => {
    const next = tabs.at((index + { ArrowLeft: -1, ArrowRight: 1 }[key]) % tabs.length);
    if (key === "ArrowLeft" || key === "ArrowRight") next.focus(), next.click();
  };
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") return cancelTake();
  if (document.querySelector("dialog[open]") || event.target.matches("input:not([type=radio], [type=checkbox])")) return;
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && state.tab === "record") undoLast();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  if (/^[1-4]$/.test(event.key)) tabs[event.key - 1].click();
  if (event.key.toLowerCase() === "r" && state.tab === "record") $("shoot").click();
});
// The second click of a double click would land on whatever has taken the first one's place.
const isRepeated = ({ detail, target }) => detail > 1 && target.closest("button:not(#undo)");
addEventListener("click", (event) => isRepeated(event) && (event.preventDefault(), event.stopPropagation()), { capture: true });
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, { bad: true }));

$("model").onchange = () => chooseModel($("model").value);
on("go", go);
on("taught", () => chooseModel("mine"));
on("project", () => {
  const names = Object.keys(state.project.models);
  setOptions($("model"), names.map((name) => [name, name === "mine" ? "my gestures" : name]));
  if (names.includes(state.model)) return;
  if (state.project.faults.model) toast(state.project.faults.model, { bad: true });
  chooseModel(names.includes(recall("model")) ? recall("model") : names[0]);
});

await connect();
go(sessionStorage.tab ?? "try");
