// Fitting an engine's constants to the user's own timings.
import { lastPosted, post, Refusal } from "../api.js";
import { catalog, NO_GPU } from "../catalog.js";
import { Documents } from "../documents.js";
import { el, field, fill, notice, toolbar } from "../dom.js";
import { readText } from "../json-files.js";
import { scenario } from "../request-fields.js";
import { state, update } from "../state.js";
import { errorText, FIGURES } from "./accuracy.js";
import { forPeople } from "./measure-words.js";
import { createVerdict } from "./tool-parts.js";

const MAX_TIMINGS_MIB = 2;
const USUAL_ID = "my-machine";

/**
 * @param {Record<string, any>} calibration
 * @param {string} when
 */
function errorsAt(calibration, when) {
  const errors = Object.entries(calibration.errors?.[when] ?? {});
  return (
    errors.map(([figure, error]) => `${FIGURES[figure] ?? figure} ${errorText(error)}`).join("\n") || "–"
  );
}

/**
 * What it was timed on, as far as the panel can name that.
 * @param {Record<string, any>} calibration
 * @returns {import("../state.js").Settings}
 */
function machineOf({ hardware, host }) {
  const isHost = (/** @type {unknown} */ id) => catalog.hosts.some((one) => one.id === id);
  if (isHost(hardware) && !catalog.hardware.some(({ id }) => id === hardware))
    return { hardware: NO_GPU, host: hardware };
  return { ...(hardware && { hardware }), ...(isHost(host) && { host }) };
}

/**
 * Takes the place of another calibration only if the user says so.
 * @param {{id: string}} fields
 */
async function fit(fields) {
  try {
    return await post("/calibrations", fields, { aside: true });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409 && error.field === "id")) throw error;
    if (confirm(`The name ${fields.id} is taken. Replace what is stored under it?`))
      return post("/calibrations", { ...fields, replace: true }, { aside: true });
    throw new Error(`${fields.id} is taken, so nothing was stored. Give another name under “Save as”.`, {
      cause: error,
    });
  }
}

/** @param {HTMLElement} root */
export function mountCalibrations(root) {
  const documents = new Documents({
    name: "calibrations",
    key: "engine",
    empty: "None yet. Fit one to a file of timings, and it joins the engines.",
    headings: ["Engine", "Machine", "Error before", "After", "On rows left out"],
    cells: (one) => [
      one.engine,
      [one.hardware, one.host].filter(Boolean).join("\n") || "–",
      ...["before", "after", "left_out"].map((when) => errorsAt(one, when)),
    ],
    use: (one) => update({ engine: one.id, ...machineOf(one), tab: "cost" }),
  });
  const id = el("input", { name: "calibration_id", placeholder: USUAL_ID, spellcheck: false });
  const chooser = el("input", { type: "file", hidden: true, name: "timings" });
  const warnings = el("div", { className: "stack" });
  chooser.addEventListener("change", () =>
    documents.attempt(async () => {
      const [file] = chooser.files ?? [];
      chooser.value = "";
      if (!file) return;
      fill(warnings);
      const fields = {
        // Each timed run says where its own layers were.
        ...scenario({ ...state, gpu_layers: "", cpu_moe_layers: "" }),
        id: id.value.trim() || (await documents.freeId(USUAL_ID)),
        // The file goes inside JSON, because a dropped model's spec can be too long for a query string.
        timings: await readText(file, MAX_TIMINGS_MIB),
      };
      const made = await fit(fields);
      // The name is now taken, so a script that asks the same must replace it.
      lastPosted.set("/calibrations", JSON.stringify({ ...fields, replace: true }));
      fill(warnings, ...made.warnings.map((/** @type {string} */ text) => notice(forPeople(text))));
    }),
  );
  const verdict = createVerdict();
  verdict.show({
    lead: "Fit an engine to your own timings, or describe a device or a host that is not listed.",
    rest: "Either is kept on this server, and can then be chosen in any scenario.",
  });
  fill(
    root,
    verdict.element,
    el("h2", {}, "Calibrate on your own timings"),
    el(
      "p",
      { className: "muted" },
      "Choose the model, the device and any host that you timed, then give the output of llama-bench, llama-batched-bench, " +
        "vllm bench serve, SGLang's serving benchmark or GuideLLM, or a table of " +
        "your own. Errors are the median and the 90th percentile.",
    ),
    el(
      "details",
      {},
      el("summary", {}, "A table of your own"),
      el(
        "p",
        { className: "muted" },
        "Save it as CSV. This one gives the seconds that a token took at two lengths:",
      ),
      el("pre", {}, el("code", {}, "context,decode_seconds\n512,0.020\n8192,0.022")),
    ),
    toolbar(
      field("Save as", id),
      el("button", { className: "primary", onclick: () => chooser.click() }, "Fit to a file"),
      chooser,
      documents.importButton,
    ),
    warnings,
    ...documents.elements,
  );
}
