// An input that stands for one value of the actions file. Only what the user has changed is ever sent.

import { call, on } from "./server.js";

const fields = [];
let queue = Promise.resolve();

// One after another, so that a reading or a test comes after the changes before it.
export const inTurn = (work) => (queue = queue.catch(() => {}).then(work));

export class Field {
  problem = null;
  #property;
  #inFile;
  #send;
  #onProblem;

  constructor(input, name, route, place, onProblem) {
    Object.assign(this, { input, name });
    this.#property = input.type === "checkbox" ? "checked" : "value";
    this.#inFile = input[this.#property];
    this.#send = (value) => call("PUT", `actions/${route}`, { body: { ...place, [name]: value }, keepalive: true });
    this.#onProblem = onProblem;
    input.onchange = input.onblur = () => inTurn(() => this.save());
    fields.push(this);
  }

  // What is being typed, or was refused, stays.
  follow(value) {
    const edited = this.input[this.#property] !== this.#inFile;
    this.#inFile = this.#property === "checked" ? Boolean(value) : String(value ?? "");
    if (!edited) this.input[this.#property] = this.#inFile;
  }

  async save() {
    const value = this.input[this.#property];
    if (value === this.#inFile && !this.problem) return;
    try {
      if (value !== this.#inFile) await this.#send(value);
      [this.#inFile, this.problem] = [value, null];
    } catch (error) {
      this.problem = `Not saved. ${error.message}`;
    }
    this.input.ariaInvalid = Boolean(this.problem);
    this.#onProblem();
  }
}

const saveAtOnce = () => Promise.all(fields.map((field) => field.save()));
export const saveEveryField = () => inTurn(saveAtOnce);

// A page that is closed or hidden sends no change event, and has no time to wait its turn.
addEventListener("pagehide", saveAtOnce);
document.addEventListener("visibilitychange", () => document.hidden && saveAtOnce());
on("tab", saveEveryField);
on("connected", saveEveryField);
