// Teach: progress, and then how the held-out takes fared.

import { recall, remember } from "./choices.js";
import { $, counted, element, folded, notice, setOptions } from "./dom.js";
import { announce, call, on, refresh, state } from "./server.js";

const POLL_MILLISECONDS = 300;
let status = { state: "idle" };
let timer;

function obstacle(stocked) {
  if (state.project.faults.teach) return `Teaching is not installed: ${state.project.faults.teach}`;
  if (!stocked.some(([name]) => name.toLowerCase() !== "none")) return "There is nothing to learn from yet. Add a take in Record.";
  if (stocked.length < 2 && !$("base").value) return "Record a second gesture, or keep some built-in ones.";
  return null;
}

const builtIns = () => Object.keys(state.project.models).filter((name) => name !== "mine");
const gesturesOf = (model) => state.project.models[model]?.gestures ?? [];
const without = (names, others) => names.filter((name) => !others.map(folded).includes(folded(name)));

// Read from the model, so that it is right in any browser, and for a model that was taught elsewhere.
function baseOfMine() {
  const borrowed = without(gesturesOf("mine"), Object.keys(state.project.takes));
  const isKept = (gestures) => !without(gestures, gesturesOf("mine")).length && without(gestures, borrowed).length < gestures.length;
  return builtIns().find((name) => isKept(gesturesOf(name))) ?? "";
}

function showBase() {
  setOptions($("base"), [["", "no other gestures"], ...builtIns().map((name) => [name, `the built-in ${name}`])]);
  const chosen = recall("base");
  $("base").value = chosen?.after === state.project.model_revision ? chosen.base : baseOfMine();
}

function losses(stocked) {
  const known = [...stocked.map(([name]) => name), ...gesturesOf($("base").value)];
  const [lost, orphans] = [gesturesOf("mine"), state.project.acting].map((names) => without(names, known).join(", "));
  return [
    lost && `Teaching now would drop ${lost} from your model.`,
    orphans && `The actions file uses ${orphans}, which teaching leaves out. Change that in Act, or handflow watch will refuse the file.`,
  ];
}

function show() {
  if (!state.project) return;
  const stocked = Object.entries(state.project.takes).filter(([, takes]) => takes.length);
  const running = status.state === "running";
  $("stock").textContent = stocked.map(([name, takes]) => `${name}: ${counted(takes.length, "take")}`).join(" · ");
  const news = { failed: status.text, cancelled: "Cancelled. Your takes are as they were." }[status.state];
  notice($("teach-problem"), obstacle(stocked) ?? news);
  notice($("teach-losses"), obstacle(stocked) ? null : losses(stocked).filter(Boolean).join("\n"));
  $("teach-problem").classList.toggle("bad", status.state === "failed");
  $("start-teaching").disabled = running || !state.connected || Boolean(obstacle(stocked));
  $("base").disabled = running;
  $("cancel-teaching").hidden = $("learning").hidden = !running;
  $("phase").textContent = status.phase ?? "";
  $("step").textContent = status.stage ? `${status.stage}, ${status.done} of ${status.total}` : "";
  if (status.stage) $("progress").value = status.share;
  else $("progress").removeAttribute("value");
  $("outcome").hidden = status.state !== "done";
}

function showOutcome({ answers, notes }) {
  const right = (some) => some.filter(({ gesture, answer }) => gesture.toLowerCase() === answer.toLowerCase());
  const row = (cell, ...texts) => element("tr", {}, ...texts.map((text) => element(cell, {}, text)));
  const rows = [...Map.groupBy(answers, ({ gesture }) => gesture)].map(([gesture, own]) => {
    const mistakes = Map.groupBy(own.filter((each) => !right(own).includes(each)), ({ answer }) => answer);
    const confusions = [...mistakes].map(([answer, some]) => `${answer} (${some.length})`).join(", ");
    return row("td", gesture, `${right(own).length} of ${own.length}`, confusions || "–");
  });
  const hint = (text) => element("p", { className: "hint" }, text);
  const figure = element("span", { className: "figure" }, `${Math.round((100 * right(answers).length) / answers.length)}%`);
  const measured = [
    element("p", {}, figure, ` right, on ${counted(answers.length, "held-out take")}`),
    element("table", {}, element("thead", {}, row("th", "Gesture", "Right", "Confused with")), element("tbody", {}, ...rows)),
    hint("That figure is from a trial model that never saw those takes. Your model has learnt from all of them."),
  ];
  $("outcome").replaceChildren(
    element("h2", {}, "Your model is ready"),
    ...(answers.length ? measured : [hint("Record two or more takes of a gesture to see how accurate it is.")]),
    ...notes.map(hint),
    element("div", { className: "row" }, element("button", { className: "primary", onclick: () => announce("go", "try") }, "Try it")),
  );
}

async function poll() {
  const latest = await call("GET", "teaching");
  const wasRunning = status.state === "running";
  if (latest.state === "done" && JSON.stringify(latest) !== JSON.stringify(status)) showOutcome(latest);
  status = latest;
  clearTimeout(timer);
  if (status.state === "running") timer = setTimeout(poll, POLL_MILLISECONDS);
  if (status.state === "done" && wasRunning) await refresh().then(() => announce("taught"));
  show();
}

$("start-teaching").onclick = () => call("POST", "teaching", { body: { base: $("base").value } }).then(poll);
$("cancel-teaching").onclick = () => call("DELETE", "teaching").then(poll);
$("base").onchange = () => {
  remember("base", { base: $("base").value, after: state.project.model_revision });
  show();
};
on("project", () => (showBase(), show(), poll()));
on("connected", show);
on("disconnected", () => {
  clearTimeout(timer);
  if (status.state === "running") status = { state: "cancelled" };
  show();
});
