// The device, the formats and the workload.
import { catalog, deviceChoices, figuresOf, nameOfDevice } from "../catalog.js";
import { Combobox } from "../combobox.js";
import { boundSelect, checkField, choiceField, folded, numberField, setChoices } from "../controls.js";
import { el, field, fill } from "../dom.js";
import { state, subscribe, update } from "../state.js";

function devicePicker() {
  const picker = new Combobox({
    name: "hardware",
    label: "Device",
    placeholder: "Search the devices",
    choices: deviceChoices,
    pick: (hardware) => update({ hardware }),
  });
  const [figures, provenance] = [el("summary"), el("p")];
  const facts = el("details", { className: "facts" }, figures, provenance);
  subscribe(() => {
    picker.show(state.hardware, nameOfDevice(state.hardware));
    const profile = catalog.hardware.find(({ id }) => id === state.hardware);
    facts.hidden = !profile;
    if (!profile) return;
    figures.textContent = `${figuresOf(profile)} · source`;
    provenance.textContent = [profile.source, profile.notes].filter(Boolean).join(". ") || "None is given.";
  });
  return [picker.element, facts];
}

function enginePicker() {
  const choices = () => [
    { value: "", label: "the usual" },
    ...catalog.engines.map(({ id }) => ({ value: id, label: id })),
  ];
  const select = boundSelect("engine", choices());
  let listed = catalog.engines;
  subscribe(() => {
    if (listed !== catalog.engines) setChoices(select, choices());
    listed = catalog.engines;
  });
  return field("Engine", select);
}

/** @param {HTMLElement} root */
export function mountScenario(root) {
  fill(
    root,
    ...devicePicker(),
    el(
      "div",
      { className: "pair" },
      numberField("context", "Context", "such as 64k"),
      numberField("batch", "Batch"),
      choiceField("weights", "Weights", catalog.weights),
      choiceField("kv", "KV cache", catalog.kv),
      numberField("prompt_tokens", "Prompt tokens"),
      numberField("output_tokens", "Output tokens"),
      numberField("tensor_parallel", "Tensor parallel"),
      enginePicker(),
    ),
    folded(
      "More settings",
      [
        "pipeline_parallel",
        "expert_parallel",
        "cached_tokens",
        "chunk_tokens",
        "memory_fraction",
        "flash_attention",
        "kv_cache",
      ],
      numberField("pipeline_parallel", "Pipeline parallel"),
      numberField("expert_parallel", "Expert parallel"),
      numberField("cached_tokens", "Cached tokens", "0"),
      numberField("chunk_tokens", "Prefill chunk", "the engine's"),
      numberField("memory_fraction", "Memory fraction"),
      checkField("flash_attention", "Flash attention"),
      checkField("kv_cache", "Keep a cache"),
    ),
  );
}
