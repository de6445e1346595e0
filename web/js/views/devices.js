// The Devices tab asks either way round: which devices run a model, or which models run on a machine.
import { el } from "../dom.js";
import { mountQuestions } from "../frame.js";
import { state, update } from "../state.js";

const MACHINE = ["hardware", "host", "host_memory_gib", "other_gpus", "tensor_parallel", "pipeline_parallel"];

/** "Here" is the machine on screen, even if that is an open result's. */
function askWhatRuns() {
  const machine = Object.fromEntries(MACHINE.map((key) => [key, state[key]]));
  update({ ...machine, tab: "devices", question: "models" });
}

/** @param {string} label */
export const runnableButton = (label) => el("button", { onclick: askWhatRuns }, label);

/** @param {HTMLElement} root */
export function mountDevices(root) {
  const questions = { candidates: "What runs this model?", models: "What runs here?" };
  mountQuestions(root, "question", questions);
}
