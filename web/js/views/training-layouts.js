// Finding a layout: the fastest on the run's devices, or the fewest devices for a deadline.
import { fieldOf, post, Refusal } from "../api.js";
import { nameOfDevice } from "../catalog.js";
import { choiceField, numberField, segments, shownIf } from "../controls.js";
import { el, fill, messageOf, notice, refill, table, tableRow, toolbar } from "../dom.js";
import { fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { state } from "../state.js";
import { typed } from "../typed.js";
import { capitalised } from "../wording.js";
import { takeUp } from "./training-run.js";
import {
  amount,
  bandText,
  changesText,
  cost,
  forThePage,
  share,
  SPLIT,
  splitWords,
} from "./training-words.js";

/** @typedef {import("../replies.js").TrainingLayout} Layout */
/** @typedef {import("../replies.js").TrainingLayouts} Layouts */
/** @typedef {Record<string, unknown>} Fields */

const KNOBS = [...SPLIT, "virtual_stages", "zero_stage", "micro_batch", "recompute"];
/** @type {Record<string, string[]>} The search holds whichever of the knobs it is sent. */
const KEPT = { nothing: [], split: SPLIT, layout: KNOBS };
const LISTED = 6;

/**
 * With what was taken for the fields that are empty.
 * @param {Fields} run
 * @param {import("../replies.js").TrainingForecast} forecast
 * @returns {Fields}
 */
const settled = (run, { devices, global_batch, zero_stage }) => ({
  ...Object.fromEntries(KNOBS.map((name) => [name, run[name] ?? fieldNamed(name).default])),
  devices,
  global_batch,
  zero_stage,
});

/**
 * @param {Fields} run
 * @param {Fields} layout the run's own
 */
const questionOf = (run, layout) => ({
  ...run,
  ...Object.fromEntries(
    KNOBS.map((name) => [name, KEPT[state.keep].includes(name) ? layout[name] : undefined]),
  ),
  devices: state.find === "fastest" ? layout.devices : undefined,
  days: state.find === "fastest" ? undefined : typed(state.deadline.replace(/\s*d(ays?)?\s*$/i, "")),
  limit: LISTED,
});

/**
 * How the model is split, and under that how each part runs.
 * @param {Layout} layout
 */
function wordsOf({ changes, forecast }) {
  const { zero_stage, micro_batch, recompute } = changes;
  const rest = changesText({ zero_stage, micro_batch, ...(recompute !== "none" && { recompute }) });
  return [
    capitalised(splitWords(changes)) || "The model is not split",
    `${format.counted(forecast.replicas, "replica")}, ${rest}`,
  ];
}

/**
 * @param {Layout[]} layouts
 * @param {Fields} current the run's own layout
 */
function layoutTable(layouts, current) {
  const { days, price } = layouts[0].forecast;
  const rows = layouts.map((layout, index) => {
    const { changes, forecast, memory } = layout;
    const [split, rest] = wordsOf(layout);
    const isInUse = Object.entries(changes).every(([name, value]) => current[name] === value);
    const use = el(
      "button",
      { id: `use-layout-${index}`, ariaLabel: `Use: ${split}; ${rest}`, onclick: () => takeUp(changes) },
      "Use",
    );
    const figures = [
      forecast.days ? format.days(forecast.days) : `${amount(forecast.tokens_per_s)} tokens/s`,
      ...(forecast.price ? [cost(forecast.price)] : []),
      share(forecast.mfu),
      format.bytes(memory.total_bytes),
    ];
    const row = tableRow(el("span", {}, split, el("small", { className: "below" }, rest)), [
      ...figures,
      isInUse ? "In use" : use,
    ]);
    return Object.assign(row, { className: isInUse ? "selected" : "" });
  });
  return table(
    ["Layout", days ? "The whole run" : "Speed", ...(price ? ["Price"] : []), "MFU", "Memory", ""],
    rows,
  );
}

/** @param {Layouts} found */
function finding({ layouts: [{ forecast }], devices = 0 }) {
  const machine = `${format.number(devices)} × ${nameOfDevice(state.hardware)}`;
  const batch = `${format.counted(forecast.global_batch, "sequence")} a step`;
  const time = forecast.days
    ? `${format.days(forecast.days)} (${bandText(forecast, "days", format.days)})`
    : `${format.seconds(forecast.step_seconds)} a step`;
  if (state.find === "fastest") return `On ${machine}, at ${batch}, the fastest takes ${time}.`;
  return `${machine} is the smallest set-up found that is in time. At ${batch}, it takes ${time}. Leave room for that range, and for restarts.`;
}

/** @param {Refusal} refusal */
const refusalText = (refusal) =>
  forThePage(messageOf(refusal).replace(/; give tensor_parallel.*/, "; keep your split."))
    .replace(/^days is "".*/, "Type a deadline.")
    .replace(/^days\b/, "The deadline")
    .replace(/with days\b/, "with a deadline");

export function createFinder() {
  const [said, holder] = [el("div", { role: "status" }), el("div")];
  const deadline = numberField("deadline", "Deadline (days)");
  const results = el("div", { className: "stack results" }, said, holder);
  const element = el(
    "div",
    { id: "layouts", className: "card", tabIndex: -1 },
    el("h2", {}, "Find a layout"),
    toolbar(
      segments("find", "Find", { fastest: "Fastest on these devices", fewest: "Fewest for a deadline" }),
      shownIf(() => state.find === "fewest", deadline),
      choiceField("keep", "Keep", {
        nothing: "Nothing: try all",
        split: "My parallel split",
        layout: "My whole layout",
      }),
    ),
    results,
    el(
      "p",
      { className: "prose muted" },
      "Each is the best of its split, and fits with a tenth to spare. Layouts a few percent apart are as good as " +
        "equal.",
    ),
  );

  /** @type {{asked: string, answer: Layouts | Refusal} | undefined} Most changes of layout ask the same again. */
  let last;

  /**
   * A search that is refused says so here, since the run's own figures still hold.
   * @param {Fields} run
   * @param {import("../replies.js").TrainingForecast} forecast
   * @param {AbortSignal} signal
   */
  async function show(run, forecast, signal) {
    const current = settled(run, forecast);
    const question = questionOf(run, current);
    const asked = JSON.stringify(question);
    if (last?.asked !== asked || last.answer instanceof Refusal) {
      holder.inert = true;
      const answer = await post("/training/layouts", question, { signal }).catch((error) => {
        if (error instanceof Refusal) return error;
        throw error;
      });
      last = { asked, answer };
    }
    const { answer } = last;
    holder.inert = false;
    deadline.querySelector("input")?.setAttribute("aria-invalid", String(fieldOf(answer) === "days"));
    if (answer instanceof Refusal) {
      fill(said, notice(refusalText(answer), "error"));
      return fill(holder);
    }
    const text =
      answer.reason?.replace("with the fields that are given", "with what you keep") ?? finding(answer);
    if (said.textContent !== text) fill(said, el("p", {}, text));
    refill(holder, answer.layouts.length > 0 && layoutTable(answer.layouts, current));
  }
  return { element, show };
}
