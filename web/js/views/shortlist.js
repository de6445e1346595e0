// Which devices run the scenario, how many it takes, in which format, and how fast.
import { post, Refusal } from "../api.js";
import { controlFor } from "../controls.js";
import { cardHead, el, fill, refill, toolbar } from "../dom.js";
import { fieldNamed } from "../fields.js";
import { scenario } from "../request-fields.js";
import { DEFAULTS } from "../state.js";
import { settingsInView } from "../view-settings.js";
import { deviceExports } from "./devices-export.js";
import { askedLists, candidatePicker, formatPicker, hasChosenWeights } from "./shortlist-lists.js";
import { trialTable } from "./shortlist-table.js";
import { nameOf, otherCount } from "./shortlist-trials.js";
import { smallestOf, verdictOf } from "./shortlist-verdict.js";
import { showShortlistWarnings } from "./shortlist-warnings.js";

/** @typedef {import("../replies.js").Shortlist} Shortlist */

const COLUMNS = [
  ...["hardware", "engine", "weights", "fits", "bits_per_weight", "total_bytes", "budget_bytes"],
  ...["max_context", "longest_context", "tokens_per_s", "per_token_seconds_low", "per_token_seconds_high"],
  ...["first_token_seconds", "model", "devices", "devices_needed", "row", "tight", "request_fits", "kv"],
  ...["context", "tensor_parallel", "pipeline_parallel", "expert_parallel"],
];

/** If even so few cannot be counted, the model is what is too large. */
const FEW = 16;
/** The refusals that fewer candidates at a time get round. */
const TOO_MANY = /fewer devices|devices to compare/;

/**
 * A count has its own split, and no host.
 * @param {Shortlist} reply
 */
function exportedRows({ devices, smallest, settings }) {
  /** @type {(row: string, fewest?: import("../replies.js").Fewest | null) => Record<string, unknown>[]} */
  const counted = (row, fewest) =>
    fewest
      ? [{ ...fewest.changes, ...fewest, weights: nameOf(fewest), devices_needed: fewest.devices, row }]
      : [];
  return [
    ...devices.flatMap((device) => [
      ...device.formats.map((trial, index) => ({
        ...trial,
        hardware: device.hardware,
        weights: nameOf(trial),
        devices_needed: index ? null : device.needed?.devices,
        row: "as asked",
      })),
      ...counted("fewest", otherCount(device, settings)),
    ]),
    ...counted("smallest", smallest),
  ];
}

/**
 * Asks in halves if the candidates are too many for one calculation, or for it to count devices too.
 * @param {{hardware: string[]}} request
 * @param {{signal: AbortSignal, aside?: boolean}} options
 * @returns {Promise<Shortlist>}
 */
async function ask(request, options) {
  const { hardware } = request;
  try {
    const reply = await post("/shortlist", request, options);
    if (reply.smallest !== undefined || hardware.length <= FEW) return reply;
  } catch (error) {
    if (!(error instanceof Refusal && TOO_MANY.test(error.message)) || hardware.length < 2) throw error;
  }
  const half = Math.ceil(hardware.length / 2);
  const first = await ask({ ...request, hardware: hardware.slice(0, half) }, options);
  const second = await ask({ ...request, hardware: hardware.slice(half) }, { ...options, aside: true });
  return {
    ...second,
    ...first,
    devices: [...first.devices, ...second.devices],
    left_out: [...first.left_out, ...second.left_out],
    warnings: [...new Set([...first.warnings, ...second.warnings])],
  };
}

/** @param {HTMLElement} root */
export function mountShortlist(root) {
  const [answer, warnings, holder] = [
    el("div", { className: "stack", role: "status" }),
    el("div", { className: "stack", hidden: true }),
    el("div"),
  ];
  const [candidates, formats] = [candidatePicker(), formatPicker()];
  const exports = deviceExports("shortlist", COLUMNS, exportedRows);
  const lists = el(
    "div",
    { className: "stack candidates" },
    toolbar(...candidates.controls),
    candidates.chips,
    toolbar(
      formats.control,
      controlFor(fieldNamed("context"), "At a context of"),
      controlFor(fieldNamed("kv"), "With a cache in"),
    ),
    formats.chips,
  );
  const caveat =
    "Speeds are for each sequence, with the range of four in five real runs. The first token follows the prompt, " +
    "not the whole context. Devices are counted for the first format, without a host. What a narrower format " +
    "costs in quality is not estimated.";
  const results = el(
    "div",
    { className: "card", hidden: true },
    cardHead("Every format on every candidate", exports.element),
    holder,
    el("p", { className: "muted" }, caveat),
  );
  fill(root, el("div", { className: "card" }, answer, lists), warnings, results);

  /** @type {import("../main.js").Search} */
  return async (signal) => {
    const { hardware, formats: tried, warnings: unknown } = askedLists();
    // With no candidate, any device will do to learn the smallest.
    const asked = hardware.length ? hardware : [DEFAULTS.hardware];
    const request = { ...scenario(settingsInView()), weights: undefined, ...tried, hardware: asked };
    const reply = await ask(request, { signal });
    results.hidden = !hardware.length;
    if (!hardware.length) {
      showShortlistWarnings(warnings, unknown, { ...reply, devices: [] });
      const invitation = el("p", { className: "empty" }, "Add the devices that you are choosing between.");
      return fill(answer, invitation, smallestOf(reply));
    }
    exports.offer({ request, reply });
    showShortlistWarnings(warnings, unknown, reply);
    fill(answer, ...verdictOf(reply, hasChosenWeights(), Boolean(answer.querySelector("details[open]"))));
    refill(holder, trialTable(reply));
  };
}
