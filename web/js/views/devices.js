// The Devices tab asks either way round: which devices run a model, or which models run on a machine.
import { el } from "../dom.js";
import { mountQuestions } from "../frame.js";
import { update } from "../state.js";

/** @param {string} label */
export const runnableButton = (label) =>
  el("button", { onclick: () => update({ tab: "devices", question: "models" }) }, label);

/** @param {HTMLElement} root */
export function mountDevices(root) {
  const questions = { candidates: "What runs this model?", models: "What runs here?" };
  mountQuestions(root, "question", questions);
}
