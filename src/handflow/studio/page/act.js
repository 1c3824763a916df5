// Act: what each gesture does, and the files to take away.

import { $, element, notice, toast } from "./dom.js";
import { call, on, state } from "./server.js";

const EXAMPLES = { key: "ctrl+right", run: "playerctl next", webhook: "http://homeassistant.local:8123/api/webhook/…" };
const FOCUS_SECONDS = 3;
let saving = Promise.resolve();

// One after another, so that a test comes after the change that its click has caused.
function save(path, body) {
  saving = saving.catch(() => {}).then(() => call("PUT", `actions/${path}`, { body }));
  return saving;
}

function row(gesture, binding = {}, first) {
  const fields = Object.fromEntries(
    Object.entries(EXAMPLES).map(([kind, example]) => [
      kind,
      element("input", { type: "text", value: binding[kind] ?? "", placeholder: first ? example : "", ariaLabel: `${kind} for ${gesture}`, spellcheck: false }),
    ]),
  );
  const mqtt = element("input", { type: "checkbox", checked: Boolean(binding.mqtt), ariaLabel: `mqtt for ${gesture}` });
  const test = element("button", { className: "small", ariaLabel: `Test ${gesture}` }, "Test");
  test.onclick = async () => {
    await saving;
    if (fields.key.value) {
      toast(`The keys are pressed in ${FOCUS_SECONDS} seconds. Click the window that should get them.`);
      await new Promise((resolve) => setTimeout(resolve, 1000 * FOCUS_SECONDS));
    }
    toast(`Done: ${(await call("POST", "actions/test", { body: { gesture } })).join(", ")}.`);
  };
  const cells = [...Object.values(fields), mqtt, test].map((each) => element("td", {}, each));
  const values = () => Object.fromEntries(Object.entries(fields).map(([kind, input]) => [kind, input.value]));
  const onchange = () => save("binding", { gesture, ...values(), mqtt: mqtt.checked });
  return element("tr", { onchange }, element("th", { scope: "row" }, gesture), ...cells);
}

async function show() {
  if (state.tab !== "act" || !state.project) return;
  const own = state.model === "mine";
  $("folder").textContent = state.project.folder;
  $("command").textContent = `handflow watch 0 --model ${own ? "model.handflow" : state.model} --actions actions.toml`;
  $("get-model").hidden = !own;
  try {
    const { bindings, settings } = await call("GET", "actions");
    const [tables, { gestures }] = [new Map(Object.entries(bindings)), state.project.models[state.model]];
    const strays = [...tables.keys()].filter((name) => !gestures.some((each) => each.toLowerCase() === name.toLowerCase()));
    notice($("act-problem"), strays.length ? `This model does not know ${strays.join(", ")}. Clear those rows, or choose another model.` : null);
    const names = gestures.map((each) => [...tables.keys()].find((name) => name.toLowerCase() === each.toLowerCase()) ?? each);
    $("bindings").replaceChildren(...[...names, ...strays].map((name, index) => row(name, tables.get(name), !index)));
    const wakers = new Set([...gestures, settings.wake].filter(Boolean));
    $("settings").wake.replaceChildren(new Option("nothing: always act", ""), ...[...wakers].map((name) => new Option(name, name)));
    for (const [name, value] of Object.entries(settings)) $("settings")[name].value = value;
  } catch (error) {
    notice($("act-problem"), error.message);
  }
}

async function download(which, name) {
  await saving;
  const href = URL.createObjectURL(await call("GET", `download/${which}`));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

$("settings").onchange = () => save("settings", Object.fromEntries(new FormData($("settings"))));
$("settings").onsubmit = (event) => event.preventDefault();
$("get-model").onclick = () => download("model", "model.handflow");
$("get-actions").onclick = () => download("actions", "actions.toml");
on("tab", show);
on("model", show);
