// Which presets run on the panel's machine, in which format, and how fast.
import { post } from "../api.js";
import { nameOfHost, NO_GPU, sizeOf } from "../catalog.js";
import { controlFor, numberField } from "../controls.js";
import { cardHead, el, fill, refill, showWarnings, table, tableRow, toolbar } from "../dom.js";
import { fieldNamed } from "../fields.js";
import * as format from "../format.js";
import { cardsIn, heldByHost, idle, inEffect, nameOfMachine } from "../machine.js";
import { openResult } from "../opened.js";
import { scenario } from "../request-fields.js";
import { state } from "../state.js";
import { settingsInView } from "../view-settings.js";
import { inWords } from "../wording.js";
import { deviceExports } from "./devices-export.js";
import { launchButton } from "./launch.js";
import { thisMachine } from "./this-machine.js";
import { createVerdict } from "./tool-parts.js";

/** @typedef {import("../replies.js").Runnable} Runnable */
/** @typedef {Required<import("../replies.js").RunnableModel>} Row one that fits */

const HEADINGS = ["Model", "Decode", "Weights", "Runs on", "Longest context", "First token", ""];
const COLUMNS = [
  "model",
  "fits",
  "tight",
  "weights",
  "engine",
  "runs_on",
  "context",
  "longest_context",
  "tokens_per_s",
  "tokens_per_s_low",
  "tokens_per_s_high",
  "first_token_seconds",
  "request_fits",
  "kv",
  "devices",
];
/** @type {Record<string, string>} */
const PLACES = { gpu: "GPU", gpu_and_host: "GPU and host", host: "Host" };

/** @param {Row[]} rows */
const contextOf = (rows) => Math.max(...rows.map(({ context }) => context));

/**
 * @param {Row} one
 * @param {number} context that was asked for, which a model may be too short for
 */
function row(one, context) {
  const { model, name, weights, tokens_per_s_low: low, tokens_per_s_high: high } = one;
  const note = (/** @type {string} */ text) => el("small", {}, ` ${text}`);
  const onclick = () => openResult({ model, weights, context: String(one.context), tab: "cost" });
  const held = one.offload ? heldByHost(one.offload) : "";
  const opener = el(
    "button",
    { id: `open-${model}`, className: "quiet", title: "Open in Cost", onclick },
    name,
  );
  return tableRow(el("span", {}, opener, note(sizeOf(one))), [
    el(
      "span",
      { className: "effect" },
      format.tokenRate(one.tokens_per_s),
      note(
        (low < high ? `${format.number(low)} to ${format.number(high)}` : "at best") +
          (one.context < context ? `, at ${format.tokens(one.context)}` : ""),
      ),
    ),
    el(
      "span",
      {},
      weights === "auto" ? "as stored" : weights,
      note(`${format.number(one.bits_per_weight)} bits`),
    ),
    el(
      "span",
      { title: held && `The host holds ${held}` },
      `${PLACES[one.runs_on]} `,
      one.tight && el("span", { className: "tag" }, "tight"),
      !one.request_fits && note("no room for the whole request"),
    ),
    format.length(one.longest_context),
    format.seconds(one.first_token_seconds),
    launchButton(name, one),
  ]);
}

/**
 * @param {Row[]} fitting the largest first
 * @param {number} count of all presets
 * @param {number} devices
 * @returns {import("./tool-parts.js").Verdict}
 */
function verdictOf(fitting, count, devices) {
  const { hardware, host, other_gpus, weights } = inEffect(state);
  const beside = host && hardware !== NO_GPU ? ` with ${nameOfHost(host)}` : "";
  const share = `${fitting.length || "None"} of the ${count} presets`;
  const machine = nameOfMachine(state, devices > cardsIn(other_gpus).length + 1 ? devices : undefined);
  const told = (/** @type {Row} */ one) => `${one.name}, at ${format.tokenRate(one.tokens_per_s)}`;
  const [largest, onGpu] = [fitting[0], fitting.find(({ runs_on }) => runs_on === "gpu")];
  return {
    lead: `${share} run on ${machine}${beside}${weights === "auto" ? "" : `, in ${weights}`}.`,
    keys: [share],
    rest: [
      largest && `At a context of ${format.length(contextOf(fitting))}, the largest is ${told(largest)}.`,
      onGpu && onGpu !== largest && `The largest that stays on the GPU is ${told(onGpu)}.`,
      weights !== "auto" && "With the weights on auto, each gets its best format here.",
      !host &&
        !("host" in idle(state)) &&
        "Choose a host in the side panel, and its memory holds larger ones.",
    ]
      .filter(Boolean)
      .join(" "),
  };
}

/** @param {HTMLElement} root */
export function mountRunnable(root) {
  const verdict = createVerdict();
  const [holder, misfits] = [el("div"), el("p", { className: "muted" })];
  const warnings = el("div", { className: "stack", hidden: true });
  const exports = deviceExports("runnable", COLUMNS, (/** @type {Runnable} */ { models }) => models);
  const caveat =
    "Speeds are for each sequence, with the range of four in five real runs. The longest context is what it has " +
    "room for without moving more to the host. What a narrower format costs in quality is not estimated.";
  const results = el(
    "div",
    { className: "card", hidden: true },
    cardHead("Each preset that runs: click one to open it", exports.element),
    holder,
    misfits,
    el("p", { className: "muted" }, caveat),
  );
  const { button, found } = thisMachine();
  const controls = toolbar(
    numberField("context", "At a context of", "8k"),
    controlFor(fieldNamed("kv"), "With a cache in"),
    button,
  );
  fill(
    root,
    el(
      "div",
      { className: "card" },
      verdict.element,
      el("div", { className: "stack candidates" }, controls, found),
    ),
    warnings,
    results,
  );

  /** @type {import("../main.js").Search} */
  return async (signal) => {
    const request = { ...scenario(settingsInView()), model: undefined, overrides: undefined };
    /** @type {Runnable} */
    const reply = await post("/runnable", request, { signal });
    const shown = reply.models;
    exports.offer({ request, reply });
    const fitting = /** @type {Row[]} */ (shown.filter(({ fits }) => fits));
    const others = shown.filter(({ fits }) => !fits).map(({ name }) => name);
    verdict.show(verdictOf(fitting, shown.length, Number(reply.settings.devices)));
    showWarnings(
      warnings,
      reply.warnings.map((text) => inWords(text)),
    );
    results.hidden = !fitting.length;
    refill(
      holder,
      table(
        HEADINGS,
        fitting.map((one) => row(one, contextOf(fitting))),
      ),
    );
    Object.assign(misfits, {
      textContent: `These ${state.weights === "auto" ? "fit in no format" : `do not run in ${state.weights}`}: ${others.join(", ")}.`,
      hidden: !others.length,
    });
  };
}
