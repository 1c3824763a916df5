// Act: what each gesture does, and the files to take away.

import { $, element, folded, notice, setChildren, setOptions } from "./dom.js";
import { Field, inTurn, saveEveryField } from "./fields.js";
import { call, on, state } from "./server.js";

const EXAMPLES = { key: "ctrl+right", run: "playerctl next", webhook: "http://homeassistant.local:8123/api/webhook/…" };
const FOCUS_SECONDS = 3;
const KEYS_ARRIVE_MILLISECONDS = 2000;
const rows = new Map();

const settings = ["wake", "broker"].map((name) => new Field($("settings")[name], name, "settings", {}, showSettingsProblems));
const problemsOf = (fields) => fields.flatMap(({ problem }) => problem ?? []).join("\n");

function showSettingsProblems() {
  notice($("settings-problem"), problemsOf(settings));
}

// The keys come to this page if it still has the focus, where they would press its buttons.
function ignoreKeysForAMoment() {
  const options = { capture: true, signal: AbortSignal.timeout(KEYS_ARRIVE_MILLISECONDS) };
  for (const type of ["keydown", "keyup"]) addEventListener(type, (event) => (event.preventDefault(), event.stopPropagation()), options);
}

function makeRow(gesture) {
  const message = element("p", { role: "status" });
  const below = element("tr", { className: "message", hidden: true }, element("td", { colSpan: 6 }, message));
  const say = (text, bad = false) => {
    Object.assign(message, { textContent: text, className: bad ? "notice bad" : "notice" });
    below.hidden = !text;
  };
  const field = (kind, properties) => {
    const input = element("input", { ariaLabel: `${kind} for ${gesture}`, ...properties });
    return new Field(input, kind, "binding", { gesture }, () => say(problemsOf(fields), true));
  };
  const texts = Object.keys(EXAMPLES).map((kind) => field(kind, { type: "text", spellcheck: false }));
  const fields = [...texts, field("mqtt", { type: "checkbox" })];
  const test = element("button", { className: "small", ariaLabel: `Test ${gesture}` }, "Test");
  test.onclick = async () => {
    test.disabled = true;
    try {
      await saveEveryField();
      if (problemsOf(fields)) throw new Error(problemsOf(fields));
      if (fields[0].input.value) {
        test.blur();
        say(`The keys are pressed in ${FOCUS_SECONDS} seconds. Click the window that should get them.`);
        await new Promise((resolve) => setTimeout(resolve, 1000 * FOCUS_SECONDS));
        ignoreKeysForAMoment();
      }
      say("Testing…");
      say((await call("POST", "actions/test", { body: { gesture } })).join("\n"));
    } catch (error) {
      say(error.message, true);
    }
    test.disabled = false;
  };
  const cells = [...fields.map(({ input }) => input), test].map((each) => element("td", {}, each));
  const topic = cells[3].appendChild(element("span", { className: "hint" }));
  return { fields, topic, lines: [element("tr", {}, element("th", { scope: "row" }, gesture), ...cells), below] };
}

function showRow(gesture, binding = {}, first) {
  if (!rows.has(folded(gesture))) rows.set(folded(gesture), makeRow(gesture));
  const { fields, topic, lines } = rows.get(folded(gesture));
  for (const field of fields) {
    field.follow(binding[field.name]);
    field.input.placeholder = (first && EXAMPLES[field.name]) || "";
  }
  topic.textContent = typeof binding.mqtt === "string" ? ` ${binding.mqtt}` : "";
  return lines;
}

function showFile({ bindings, settings: values }) {
  const { gestures } = state.project.models[state.model];
  const tables = new Map(Object.entries(bindings).map(([name, binding]) => [folded(name), binding]));
  const isStray = (name) => !gestures.map(folded).includes(folded(name));
  const strays = Object.keys(bindings).filter((name) => isStray(name) && Object.values(bindings[name]).some(Boolean));
  setChildren($("bindings"), [...gestures, ...strays].flatMap((name, index) => showRow(name, tables.get(folded(name)), !index)));
  const wakers = new Set([...gestures, values.wake].filter(Boolean));
  setOptions($("settings").wake, [["", "nothing: always act"], ...[...wakers].map((name) => [name, name])]);
  for (const field of settings) field.follow(values[field.name]);
}

const checkFile = () => call("GET", "actions/check", { query: { model: state.model } });

async function show() {
  if (state.tab !== "act" || !state.project?.models[state.model]) return;
  const own = state.model === "mine";
  $("folder").textContent = state.project.folder;
  $("command").textContent = `handflow watch 0 --model ${own ? "model.handflow" : state.model} --actions actions.toml`;
  $("get-model").hidden = !own;
  try {
    await inTurn(() => call("GET", "actions").then(showFile).then(checkFile));
    notice($("act-problem"), null);
  } catch (error) {
    notice($("act-problem"), error.message);
  }
}

async function download(which, name) {
  const href = URL.createObjectURL(await call("GET", `download/${which}`));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

$("settings").onsubmit = (event) => event.preventDefault();
$("get-model").onclick = () => download("model", "model.handflow");
$("get-actions").onclick = async () => {
  await saveEveryField();
  await checkFile();
  const { bindings } = await call("GET", "actions");
  if (!Object.values(bindings).flatMap(Object.values).some(Boolean)) throw new Error("Give a gesture an action first.");
  await download("actions", "actions.toml");
};
for (const news of ["tab", "model", "project"]) on(news, show);
