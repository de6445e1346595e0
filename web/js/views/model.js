// Choosing the model: a preset, files, a folder, pasted text or a Hugging Face id.
import { catalog, modelChoices, nameOfModel, sizeOf } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { el, field, fill, messageOf, notice } from "../dom.js";
import * as format from "../format.js";
import { HubClosed, isHubAddress, readHubName, specOfHubName } from "../hub.js";
import { acceptAnywhere } from "../intake.js";
import { OPEN_PLACEMENT } from "../machine.js";
import { specOfFiles } from "../model-sources.js";
import { OVERRIDES, state, subscribe, update } from "../state.js";
import { counts } from "../view-settings.js";
import { createShape } from "./shape.js";

/**
 * A preset is made from its repository's config, so it serves when that is gated or out of reach.
 * @param {string} text
 * @returns {Promise<object | string>} the spec, or a preset's id
 */
async function modelOfHubId(text) {
  const name = readHubName(text, catalog.hub_url);
  const isPlain = name.revision === "main" && !name.path && !name.tag;
  const preset =
    isPlain && catalog.models.find(({ repository }) => repository.toLowerCase() === name.id.toLowerCase());
  return specOfHubName(name, catalog.hub_url).catch((error) => {
    if (preset && error instanceof HubClosed) return preset.id;
    throw error;
  });
}

/** @param {string} text */
async function modelOfText(text) {
  if (isHubAddress(text, catalog.hub_url)) return modelOfHubId(text);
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
   * Changes of shape, and counts of layers, belong to the model that they were made to.
   * @param {string} model
   * @param {{tab?: string, weights?: string}} [view]
   */
  function choose(model, view) {
    latest++;
    status.hidden = true;
    update({ ...(model !== state.model && { ...OVERRIDES, ...OPEN_PLACEMENT }), model, ...view });
  }

  /**
   * A failure keeps the model that was there. A checkpoint is costed as it is stored, not in the last one's format.
   * @param {string} what
   * @param {Promise<object | string>} reading
   */
  async function load(what, reading) {
    const turn = ++latest;
    // A file may be dropped on a view that has no model.
    if (!counts("model")) update({ tab: "cost" });
    status.hidden = false;
    fill(status, el("p", { className: "muted" }, `Reading ${what}…`));
    try {
      const model = await reading;
      if (turn !== latest) return;
      const isPreset = typeof model === "string";
      choose(isPreset ? model : JSON.stringify(model), {
        weights: "auto",
        ...(!isPreset && "use" in model && { tab: "training" }),
      });
      status.hidden = !isPreset;
      if (isPreset)
        fill(
          status,
          el("p", { className: "muted" }, `${what} is gated or out of reach, so its preset is used.`),
        );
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

  /** @type {import("../intake.js").Takers["files"]} */
  const loadFiles = (files, folder) => {
    const reading = Promise.resolve(files).then((all) => specOfFiles(all, folder));
    load(folder ?? "the files", reading);
  };
  const chooser = el("input", { type: "file", multiple: true, hidden: true, name: "files" });
  const folderChooser = el("input", { type: "file", webkitdirectory: true, hidden: true, name: "folder" });
  for (const input of [chooser, folderChooser])
    input.addEventListener("change", () => {
      const files = [...(input.files ?? [])];
      const folder = files[0]?.webkitRelativePath.split("/")[0] || undefined;
      if (files.length)
        loadFiles(
          files.filter((file) => file.webkitRelativePath.split("/").length <= 2),
          folder,
        );
      input.value = "";
    });
  acceptAnywhere({ files: loadFiles, text: (text) => load("the pasted text", modelOfText(text)) });

  const hubId = el("input", { name: "hub_id", placeholder: "Qwen/Qwen3-8B", spellcheck: false });
  const hubForm = el(
    "form",
    { className: "with-button" },
    field("Hugging Face id", hubId),
    el("button", {}, "Load"),
  );
  hubForm.addEventListener("submit", (event) => {
    event.preventDefault();
    load(hubId.value.trim(), modelOfHubId(hubId.value));
  });

  const drop = el(
    "div",
    { className: "drops" },
    el(
      "button",
      { className: "drop", onclick: () => chooser.click() },
      "Drop or choose a config.json, safetensors or GGUF",
    ),
    el("button", { className: "drop", onclick: () => folderChooser.click() }, "or a folder"),
  );
  fill(root, picker.element, facts, drop, chooser, folderChooser, hubForm, status, shape.element);

  // A model that is refused must not stand over the last one's size. The line keeps its room, so nothing jumps.
  let described = state.model;
  const hideOthersFacts = () => root.classList.toggle("of-another-model", described !== state.model);
  subscribe(() => {
    hideOthersFacts();
    root.hidden = !counts("model");
  });

  /** @param {{model: import("../replies.js").Model}} reply */
  return ({ model }) => {
    described = state.model;
    hideOthersFacts();
    facts.textContent =
      `${sizeOf(model, " parameters")} · ${model.layers} layers · ` +
      `${model.main_format}, ${format.number(model.bits_per_weight)} bits a weight`;
    shape.show(model);
  };
}
