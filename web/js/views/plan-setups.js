// A planned set-up: its words, its row of the table, and opening it in Serving.
import { nameOfDevice } from "../catalog.js";
import { el, table, tableRow } from "../dom.js";
import { keyOf, scenarioFields } from "../fields.js";
import { fleetSettings, PREFILL } from "../fleet.js";
import * as format from "../format.js";
import { workersText } from "../layout.js";
import { heldByHost, usesHost } from "../machine.js";
import { openResult } from "../opened.js";
import { exactMoney, money } from "../price.js";
import { settingsOf } from "../request-fields.js";
import { SETTINGS, state } from "../state.js";
import { NO_DRAFT } from "../sweeps.js";
import { SIMULATION } from "../tool-defaults.js";
import { launchButton } from "./launch.js";

/** @typedef {Record<string, any>} Setup or a point of the frontier */

/** @type {Record<string, string>} */
const LIMITS = {
  memory: "memory",
  max_sequences: "sequences",
  first_token_seconds: "first token",
  per_token_seconds: "token time",
  throughput: "throughput",
};

/** These stay as the user gave them. */
const KEPT = ["model", "host", "draft_model"];

/**
 * Shows it in Serving, from the fields that the plan gives for that. Any other setting goes back to its default.
 * @param {Setup} setup
 * @param {import("../state.js").Settings} [changes] to make with it
 */
export function openInServing({ scenario }, changes = {}) {
  const keys = scenarioFields().map(keyOf);
  const planned = scenarioFields("plan").map(keyOf);
  const fields = keys.flatMap((key) => {
    if (KEPT.includes(key)) return [];
    if (key in scenario) return [[key, scenario[key]]];
    return planned.includes(key) ? [] : [[key, null]];
  });
  const price = (/** @type {Setup | undefined} */ workers) =>
    workers?.price_per_hour ? exactMoney(workers.price_per_hour) : "";
  const atRate = scenario.requests_per_s !== undefined;
  openResult({
    ...settingsOf(Object.fromEntries(fields)),
    ...(!scenario.draft_tokens && NO_DRAFT),
    ...fleetSettings(scenario),
    ...SIMULATION,
    // Its engine would take up a host that the plan did not give it.
    ...(!scenario.host && usesHost(scenario.engine) && { host: "" }),
    ...(atRate
      ? { load: "rate", requests_per_s: String(scenario.requests_per_s) }
      : { load: "users", in_flight: String(scenario.batch) }),
    // The other tabs are about one replica.
    batch: atRate ? SETTINGS.batch : String(Math.ceil(scenario.batch / (scenario.replicas ?? 1))),
    price: price(scenario),
    [`${PREFILL}price_per_hour`]: price(scenario.prefill_fleet),
    tab: "serving",
    ...changes,
  });
}

/** @param {Setup} setup */
export function devicesOf({ devices, hardware, hardware_name, offload, prefill_fleet: prefill }) {
  if (prefill && prefill.hardware !== hardware)
    return `${devices - prefill.devices} × ${hardware_name} + ${prefill.devices} × ${nameOfDevice(prefill.hardware)} for prefill`;
  return `${devices} × ${hardware_name}${offload && heldByHost(offload) ? " and its host" : ""}`;
}

/** @param {Setup} setup */
export const weightsOf = ({ weights }) => `${weights === "auto" ? "the model's own" : weights} weights`;

/**
 * Such as "2 replicas of 8 devices (experts spread over 8), speculating 3 tokens ahead".
 * @param {Setup} setup
 */
export function layoutOf(setup) {
  const { prefill_fleet: prefill, draft_tokens } = setup;
  const decode = /** @type {import("../layout.js").Workers} */ (setup);
  const workers = prefill
    ? `${workersText(prefill, "prefill worker")} + ${workersText(decode, "decode worker")}`
    : workersText(decode, "replica");
  return workers + (draft_tokens ? `, speculating ${format.counted(draft_tokens, "token")} ahead` : "");
}

/**
 * @param {import("../dom.js").Child} main
 * @param {import("../dom.js").Child} detail
 */
const twoLines = (main, detail) => el("span", {}, main, detail && el("small", {}, detail));

/** @param {string} text */
const tag = (text) => el("span", { className: "tag" }, text);

/** @param {Setup} setup */
export const isBestCase = ({ fleet }) =>
  fleet.per_token_seconds > 0 && fleet.per_token_seconds_low === fleet.per_token_seconds_high;

/** @param {Setup} setup */
function evidenceOf(setup) {
  const { device_rows_measured: rows, engine } = setup;
  if (isBestCase(setup)) return tag("a best case");
  return rows ? format.counted(rows, "published timing") : tag(`never timed with ${engine}`);
}

/** @param {Setup} setup */
export const lacksMemory = ({ misses_by, limited_by }) => Boolean(misses_by) && limited_by === "memory";

/** Serving simulates a rate or a percentile. */
const isSimulated = () => state.plan_load === "rate" || Boolean(state.percentile);

/**
 * The means as Serving gives them, if the plan has those.
 * @param {Setup} setup
 */
const meansOf = ({ fleet, confirmed }) => (isSimulated() && confirmed) || fleet;

/**
 * @param {Setup} setup
 * @param {string} name of a time
 */
function timeCell(setup, name) {
  const [mean, { confirmed }] = [meansOf(setup)[name], setup];
  if (lacksMemory(setup)) return "–";
  if (mean === null) return "overloaded";
  if (isSimulated() && !confirmed) return twoLines(`≈ ${format.seconds(mean)}`, "Open simulates it");
  const judged = state.percentile && confirmed?.percentiles[name].judged;
  return twoLines(format.seconds(mean), judged && `${state.percentile}%: ${format.seconds(judged)}`);
}

/** @param {Setup} setup */
function outcomeCell({ confirmed, misses_by, limited_by }) {
  const limit = LIMITS[limited_by];
  if (misses_by)
    return twoLines(el("span", { className: "bad" }, `${format.number(misses_by)}× over`), limit);
  const [className, word] = !confirmed
    ? ["muted", "not simulated"]
    : confirmed.meets
      ? ["good", "confirmed"]
      : ["", "confirmed to 5%"];
  return twoLines(el("span", { className }, word), limit && `limit: ${limit}`);
}

/** @param {Setup} setup */
const priceCell = ({
  price_per_hour,
  fleet: { input_price_per_million: input, output_price_per_million: output },
}) =>
  el(
    "span",
    {},
    money(price_per_hour),
    output && el("small", {}, `${money(input)}/M in`),
    output && el("small", {}, `${money(output)}/M out`),
  );

/**
 * Its figures, and under them its layout.
 * @param {Setup} setup
 */
function rows(setup) {
  const name = `${devicesOf(setup)} with ${weightsOf(setup)}`;
  const onclick = () => openInServing(setup);
  const figures = tableRow(twoLines(devicesOf(setup), evidenceOf(setup)), [
    twoLines(el("span", {}, `${setup.engine} `, setup.tight && tag("tight")), weightsOf(setup)),
    timeCell(setup, "first_token_seconds"),
    timeCell(setup, "per_token_seconds"),
    ...(setup.price_per_hour ? [priceCell(setup)] : []),
    outcomeCell(setup),
    el(
      "span",
      { className: "actions" },
      !setup.misses_by && launchButton(name, setup),
      el("button", { className: "quiet", ariaLabel: `Open in Serving: ${name}`, onclick }, "Open"),
    ),
  ]);
  const layout = el(
    "td",
    { colSpan: figures.cells.length, className: "prose muted" },
    el("p", {}, layoutOf(setup)),
  );
  return [figures, el("tr", { className: "layout-words" }, layout)];
}

/** @param {Setup[]} setups */
export const setupTable = (setups) =>
  table(
    [
      "Devices",
      "Engine",
      "First token",
      "Each token",
      ...(setups[0].price_per_hour ? ["An hour"] : []),
      "Targets",
      "",
    ],
    setups.flatMap(rows),
  );

/**
 * For a CSV, the headings first.
 * @param {Setup[]} setups
 */
export function setupRows(setups) {
  const own = ["hardware", "devices", "engine", "weights", "price_per_hour", "misses_by"];
  const times = ["first_token_seconds", "per_token_seconds"];
  const row = (/** @type {Setup} */ one) => [
    ...own.map((name) => one[name]),
    layoutOf(one),
    ...times.map((name) => (lacksMemory(one) ? null : meansOf(one)[name])),
    one.fleet.output_price_per_million,
  ];
  return [
    [...own, "layout", ...times.map((name) => `mean_${name}`), "output_price_per_million"],
    ...setups.map(row),
  ];
}
