// The Devices tab asks either way round: which devices run a model, or which models run on a machine.
import { segments } from "../controls.js";
import { el } from "../dom.js";
import { state, subscribe, update } from "../state.js";

/** @param {string} label */
export const runnableButton = (label) =>
  el("button", { onclick: () => update({ tab: "devices", question: "models" }) }, label);

/** @param {HTMLElement} root */
export function mountDevices(root) {
  const questions = { candidates: "What runs this model?", models: "What runs here?" };
  root.prepend(el("div", {}, segments("question", "Question", questions)));
  const panels = /** @type {HTMLElement[]} */ ([...root.querySelectorAll("[data-question]")]);
  subscribe(() => {
    for (const panel of panels) {
      panel.hidden = panel.dataset.question !== state.question;
      if (!panel.hidden) root.dataset.routes = panel.dataset.route;
    }
  });
}
