// Teach: progress, and then how the held-out takes fared.

import { $, counted, element, notice } from "./dom.js";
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

function show() {
  if (!state.project) return;
  const stocked = Object.entries(state.project.takes).filter(([, takes]) => takes.length);
  const running = status.state === "running";
  $("stock").textContent = stocked.map(([name, takes]) => `${name}: ${counted(takes.length, "take")}`).join(" · ");
  const news = { failed: status.text, cancelled: "Cancelled. Your takes and any earlier model are as they were." }[status.state];
  notice($("teach-problem"), obstacle(stocked) ?? news);
  $("teach-problem").classList.toggle("bad", status.state === "failed");
  $("start-teaching").disabled = running || Boolean(obstacle(stocked));
  $("base").disabled = running;
  $("cancel-teaching").hidden = $("learning").hidden = !running;
  $("phase").textContent = status.phase ?? "";
  $("step").textContent = status.stage ? `${status.stage}, ${status.done} of ${status.total}` : "";
  if (status.total) Object.assign($("progress"), { max: status.total, value: status.done });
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
  clearTimeout(timer);
  const wasRunning = status.state === "running";
  status = await call("GET", "teaching");
  if (status.state === "running") timer = setTimeout(poll, POLL_MILLISECONDS);
  if (status.state === "done") showOutcome(status);
  if (status.state === "done" && wasRunning) await refresh().then(() => announce("taught"));
  show();
}

$("start-teaching").onclick = () => call("POST", "teaching", { body: { base: $("base").value } }).then(poll);
$("cancel-teaching").onclick = () => call("DELETE", "teaching").then(poll);
$("base").onchange = show;
on("project", show);
on("connected", poll);
