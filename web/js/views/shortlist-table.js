// Every format on every candidate, and the fewest of each that hold the first format.
import { el, table, tableRow } from "../dom.js";
import * as format from "../format.js";
import { inWords } from "../wording.js";
import { fitOf, memoryBar } from "./memory.js";
import { bestOf, heldIn, nameIn, nameOf, openInCost, otherCount, splitOf } from "./shortlist-trials.js";

/** @typedef {import("./shortlist-trials.js").Trial} Trial */
/** @typedef {import("./shortlist-trials.js").Device} Device */

const HEADINGS = ["Weights", "Fits", "Decode", "Memory", "Longest that fits", "First token", ""];

/**
 * @param {Trial} trial
 * @param {boolean} isBest
 */
function verdictMark({ fits, tight, obstacle }, isBest) {
  if (!fits) return obstacle ? "✕ Does not start" : tight ? "✕ Not quite" : "✕ No";
  return `✓ ${isBest ? "Widest" : "Yes"}${tight ? ", tight" : ""}`;
}

/**
 * @param {string} text
 * @param {string} title
 */
const below = (text, title) => el("small", { className: "below", title }, ` ${text}`);

/**
 * @param {Device} device
 * @param {Trial | import("./shortlist-trials.js").Fewest} trial
 * @param {number} fullBytes what a whole bar stands for
 * @param {string} [split]
 */
function trialRow(device, trial, fullBytes, split = "") {
  const { weights, fits, total_bytes, budget_bytes } = trial;
  const { per_token_seconds_low: low, per_token_seconds_high: high } = trial;
  const isCount = "changes" in trial;
  const isBest = trial === bestOf(device);
  const note = (/** @type {string} */ text) => el("small", {}, ` ${text}`);
  const band = low < high && note(`${format.number(1 / high)} to ${format.number(1 / low)}`);
  const about = `${format.number(trial.bits_per_weight)} bits${trial.engine === device.engine ? "" : `, ${trial.engine}`}`;
  const onclick = () => openInCost(isCount ? trial.changes : { hardware: device.hardware, weights });
  const ariaLabel = `Open ${isCount ? `${trial.devices} × ` : ""}${device.hardware_name} in ${nameOf(trial)}`;
  const row = tableRow(el("span", {}, nameOf(trial), note(about)), [
    el(
      "span",
      { className: fitOf(trial).tone, title: inWords(trial.obstacle ?? "") },
      isCount ? `✓ On ${trial.devices}${trial.tight ? ", tight" : ""}` : verdictMark(trial, isBest),
      split && below(split, "How the devices share it"),
      fits && heldIn(trial) && below("with the host", `The host holds ${heldIn(trial)}`),
      fits &&
        !trial.request_fits &&
        below("no room for the whole request", "The prompt and output are longer than the context"),
    ),
    fits ? el("span", { className: "effect" }, format.tokenRate(trial.tokens_per_s), band) : "–",
    el(
      "span",
      { className: "gauge" },
      format.bytes(total_bytes),
      memoryBar([total_bytes], budget_bytes, fullBytes),
    ),
    format.length(trial.longest_context),
    fits ? format.seconds(trial.first_token_seconds) : "–",
    el("button", { ariaLabel, onclick }, "Open"),
  ]);
  return Object.assign(row, { className: isBest ? "selected" : fits ? "" : "out" });
}

/** @param {Device} device */
function headingRow(device) {
  const { needed, formats, engine } = device;
  const parts = [
    `may use ${format.bytes((bestOf(device) ?? formats[0]).budget_bytes)}`,
    engine,
    needed && `${needed.devices} needed in ${nameOf(needed)}`,
  ];
  const about = el("small", {}, ` ${parts.filter(Boolean).join(" · ")}`);
  const heading = el("th", { colSpan: HEADINGS.length, scope: "colgroup" }, nameIn(device), about);
  return el("tr", { className: "group" }, heading);
}

/** @param {import("./shortlist-trials.js").Shortlist} reply */
export function trialTable({ devices, settings }) {
  const fullBytes = Math.max(
    ...devices.flatMap(({ formats }) => formats.flatMap((one) => [one.total_bytes, one.budget_bytes])),
  );
  const rows = devices.flatMap((device) => {
    const [first, ...others] = device.formats;
    const needed = otherCount(device, settings);
    return [
      headingRow(device),
      trialRow(device, first, fullBytes),
      ...(needed ? [trialRow(device, needed, fullBytes, splitOf(needed, settings))] : []),
      ...others
        .sort((a, b) => b.bits_per_weight - a.bits_per_weight)
        .map((trial) => trialRow(device, trial, fullBytes)),
    ];
  });
  return table(HEADINGS, rows);
}
