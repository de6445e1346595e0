// Fitting an engine's constants to the user's own timings.
import { post } from "../api.js";
import { createDocuments, readText } from "../documents.js";
import { el, field, fill, notice, toolbar } from "../dom.js";
import { scenario, update } from "../state.js";
import { errorText, FIGURES } from "./accuracy.js";
import { createVerdict } from "./tool-parts.js";

const MAX_TIMINGS_MIB = 2;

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

/** @param {HTMLElement} root */
export function mountCalibrations(root) {
  const documents = createDocuments({
    name: "calibrations",
    event: "engines-changed",
    empty: "None yet. Fit one to a file of timings, and it joins the engines.",
    headings: ["Engine", "Device", "Error before", "After", "On rows left out"],
    cells: (one) => [
      one.engine,
      one.hardware ?? "–",
      ...["before", "after", "left_out"].map((when) => errorsAt(one, when)),
    ],
    use: ({ id, hardware }) => update({ engine: id, ...(hardware && { hardware }), tab: "cost" }),
  });
  const id = el("input", { value: "my-machine", spellcheck: false });
  const chooser = el("input", { type: "file", hidden: true, name: "timings" });
  const warnings = el("div", { className: "stack" });
  chooser.addEventListener("change", () =>
    documents.attempt(async () => {
      const [file] = chooser.files ?? [];
      chooser.value = "";
      if (!file) return;
      fill(warnings);
      const made = await post("/calibrations", {
        ...scenario(),
        id: id.value.trim(),
        // The file goes inside JSON, because a dropped model's spec can be too long for a query string.
        timings: await readText(file, MAX_TIMINGS_MIB),
      });
      fill(warnings, ...made.warnings.map((/** @type {string} */ text) => notice(text)));
    }),
  );
  const verdict = createVerdict();
  verdict.show({
    lead: "Fit an engine to your own timings, or describe a device that is not listed.",
    rest: "Either is kept on this server, and can then be chosen in any scenario.",
  });
  fill(
    root,
    verdict.element,
    el("h2", {}, "Calibrate on your own timings"),
    el(
      "p",
      { className: "muted" },
      "Choose the model and device that you timed, then give llama-bench's output (Markdown, CSV or JSON), or a CSV with " +
        "columns such as context and decode_seconds. Errors are the median and the 90th percentile.",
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
