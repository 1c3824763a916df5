// What the user has chosen in the page. The browser keeps it for each project, so that a reload loses none.

import { state } from "./server.js";

const keyOf = (name) => `${name} of ${state.project.folder}`;

export const recall = (name) => JSON.parse(localStorage.getItem(keyOf(name)));
export const remember = (name, value) => localStorage.setItem(keyOf(name), JSON.stringify(value));
