// Choosing the model: a preset, a file, pasted text or a Hugging Face id.
import { catalog, modelChoices, nameOfModel, sizeOf } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { el, field, fill, messageOf, notice } from "../dom.js";
import * as format from "../format.js";
import { acceptAnywhere } from "../intake.js";
import { specOfFiles, specOfHubId } from "../model-sources.js";
import { OVERRIDES, state, subscribe, update } from "../state.js";
import { createShape } from "./shape.js";

/**
 * @param {string} text
 * @returns {Promise<object>} the spec
 */
async function specOfText(text) {
  if (text.trim().startsWith(catalog.hub_url)) return specOfHubId(text, catalog.hub_url);
  if (!text.includes("{"))
    throw new Error("The pasted text is neither a config.json nor a Hugging Face address");
  return specOfFiles([new File([text], "Pasted config")]);
}

/** @param {HTMLElement} root */
export function mountModel(root) {
  const status = el("div", { role: "status", hidden: true });
  const facts = el("p", { className: "facts" });
  const shape = createShape();
  let latest = 0;

  /**
   * Changes of shape belong to the model that they were made to.
   * @param {string} model
   * @param {{tab?: string}} [view]
   */
  function choose(model, view) {
    latest++;
    status.hidden = true;
    update({ ...(model !== state.model && OVERRIDES), model, ...view });
  }

  /**
   * A failure keeps the model that was there.
   * @param {string} what
   * @param {Promise<object>} reading
   */
  async function load(what, reading) {
    const turn = ++latest;
    status.hidden = false;
    fill(status, el("p", { className: "muted" }, `Reading ${what}…`));
    try {
      const spec = await reading;
      if (turn === latest) choose(JSON.stringify(spec), "use" in spec ? { tab: "training" } : {});
    } catch (error) {
      if (turn === latest) fill(status, notice(messageOf(error), "error"));
    }
  }

  const picker = new Combobox({
    name: "model",
    label: "Model",
    placeholder: "Search the presets",
    choices: modelChoices,
    pick: choose,
  });
  subscribe(() => picker.show(state.model, nameOfModel(state.model)));

  const loadFiles = (/** @type {File[]} */ files) => load(files[0].name, specOfFiles(files));
  const chooser = el("input", { type: "file", multiple: true, hidden: true });
  chooser.addEventListener("change", () => {
    if (chooser.files?.length) loadFiles([...chooser.files]);
    chooser.value = "";
  });
  acceptAnywhere({ files: loadFiles, text: (text) => load("the pasted text", specOfText(text)) });

  const hubId = el("input", { name: "hub_id", placeholder: "Qwen/Qwen3-8B", spellcheck: false });
  const hubForm = el(
    "form",
    { className: "with-button" },
    field("Hugging Face id", hubId),
    el("button", {}, "Load"),
  );
  hubForm.addEventListener("submit", (event) => {
    event.preventDefault();
    load(hubId.value, specOfHubId(hubId.value, catalog.hub_url));
  });

  const drop = el(
    "button",
    { className: "drop", onclick: () => chooser.click() },
    "Drop, paste or choose a config.json or GGUF",
  );
  fill(root, picker.element, facts, drop, chooser, hubForm, status, shape.element);

  /** @param {{model: import("../replies.js").Model}} reply */
  return ({ model }) => {
    facts.textContent =
      `${sizeOf(model, " parameters")} · ${model.layers} layers · ` +
      `${model.main_format}, ${format.number(model.bits_per_weight)} bits a weight`;
    shape.show(model);
  };
}
