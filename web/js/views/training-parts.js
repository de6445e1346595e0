// Where a training step's time goes, and what fills a device at its peak. Each is a table with a bar in each row.
import { cardHead, el, table, tableRow } from "../dom.js";
import * as format from "../format.js";
import { memoryBar } from "./memory.js";

/** @typedef {import("../replies.js").Training} Training */

/** The colours of the three kinds of time. */
const [WORK, TRAFFIC, WAITING] = [1, 2, 5];

/** @type {Record<string, [string, number]>} */
const SPENDING = {
  forward: ["Forward pass", WORK],
  backward: ["Backward pass", WORK],
  recompute: ["Recomputing activations", WORK],
  optimiser: ["Updating the weights", WORK],
  tensor_traffic: ["Traffic within split layers", TRAFFIC],
  context_traffic: ["Traffic along split sequences", TRAFFIC],
  expert_traffic: ["Sending tokens to experts", TRAFFIC],
  pipeline_traffic: ["Traffic between stages", TRAFFIC],
  data_traffic: ["Keeping replicas in step", TRAFFIC],
  offload: ["Offloading to the host", TRAFFIC],
  bubble: ["Idle in the pipeline's bubble", WAITING],
  launch: ["Waiting for kernels to launch", WAITING],
  stragglers: ["Waiting for the slowest device", WAITING],
};

const MEMORY = /** @type {const} */ ([
  ["weight_bytes", "Weights"],
  ["gradient_bytes", "Gradients"],
  ["optimiser_bytes", "The optimiser's state"],
  ["activation_bytes", "Activations"],
  ["gathered_bytes", "Whole copies of layers in use"],
  ["buffer_bytes", "Working buffers"],
  ["overhead_bytes", "The framework's own"],
]);

/**
 * @param {string[]} headings
 * @param {{label: string, colour: number, size: number, figures: string[]}[]} parts
 */
function barTable(headings, parts) {
  const largest = Math.max(...parts.map(({ size }) => size));
  const rows = parts.map(({ label, colour, size, figures }) => {
    const length = el("span", { className: `part-${colour}` });
    length.style.width = `${(100 * size) / largest}%`;
    return tableRow(
      el("span", {}, label, el("span", { className: "bar", ariaHidden: "true" }, length)),
      figures,
    );
  });
  return table(headings, rows);
}

/** A part that is smaller would show as 0.0%. */
const LEAST_SHARE = 0.0005;

/** @param {Training} reply */
export function stepParts({ forecast, mfu }) {
  const parts = forecast.spent
    .filter(({ share }) => share >= LEAST_SHARE)
    .map(({ name, seconds, share }) => {
      const [label, colour] = SPENDING[name];
      return { label, colour, size: seconds, figures: [format.seconds(seconds), format.percent(share)] };
    });
  const replicas = forecast.replicas > 1 ? `Each of ${format.number(forecast.replicas)} replicas` : "It";
  const turns = forecast.micro_batches;
  return [
    cardHead(
      "Where the step goes",
      el("p", { className: "muted" }, `${format.seconds(forecast.step_seconds)} in all`),
    ),
    barTable(["Spent on", "Time", "Share"], parts),
    el(
      "p",
      { className: "muted" },
      mfu ? "This is the forecast's step, not yours. " : "",
      `${replicas} runs ${format.number(turns)} micro-batch${turns === 1 ? "" : "es"} a step.`,
      parts.some(({ colour }) => colour === TRAFFIC) && " Traffic counts only where work does not hide it.",
    ),
  ];
}

/** @param {Training} reply */
export function memoryParts({ memory, forecast }) {
  const { total_bytes: total, budget_bytes: budget, host_bytes: onHost } = memory;
  const sizes = MEMORY.map(([key]) => memory[key]);
  const parts = MEMORY.map(([key, label], index) => ({
    label,
    colour: index + 1,
    size: memory[key],
    figures: [format.bytes(memory[key])],
  }));
  return [
    cardHead(
      "Memory at its peak",
      el(
        "p",
        { className: total > budget ? "bad" : "muted" },
        `${format.bytes(total)} of ${format.bytes(budget)}`,
      ),
    ),
    memoryBar(sizes, budget),
    barTable(
      [forecast.devices > 1 ? "On the fullest device" : "On the device", "Size"],
      parts.filter(({ size }) => size > 0),
    ),
    onHost > 0 &&
      el(
        "p",
        { className: "muted" },
        `Each host holds another ${format.bytes(onHost)}, for all of its devices.`,
      ),
  ];
}
