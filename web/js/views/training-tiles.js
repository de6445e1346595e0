// A training run's headline figures. A speed that was given comes first, with the forecast under it.
import { tile } from "../dom.js";
import * as format from "../format.js";
import { fitOf } from "./memory.js";
import { givenStep, isAbovePeak } from "./training-speed.js";
import { amount, bandText, cost, share } from "./training-words.js";

/** @typedef {import("../replies.js").Training} Training */

/** @param {...unknown} parts */
const lines = (...parts) => parts.filter(Boolean).join("\n");

/** @param {Training} reply */
function memoryTile({ memory, forecast }) {
  const { word, tone } = fitOf({ ...memory, obstacle: null });
  return tile(
    forecast.devices > 1 ? "Memory, each" : "Memory",
    word,
    lines(
      `${format.bytes(memory.total_bytes)} of ${format.bytes(memory.budget_bytes)}`,
      memory.host_bytes && `${format.bytes(memory.host_bytes)} on the host`,
    ),
    tone,
  );
}

/** @param {Training} reply */
export function tilesOf(reply) {
  const { forecast, possible, total_flops } = reply;
  const isGiven = reply.mfu !== undefined;
  const isTooFast = isAbovePeak(reply.mfu) || isAbovePeak(reply.hfu);
  const runs = possible && !isTooFast;
  /** @type {Partial<Training> | Training["forecast"]} */
  const used = isGiven ? { ...reply, step_seconds: givenStep(reply) } : forecast;

  /**
   * @param {string} title
   * @param {Parameters<typeof bandText>[1]} name
   * @param {(value: number) => string} show
   * @param {{more?: unknown, lacking?: string}} [words] a last line, and what it takes to have the figure
   */
  function figure(title, name, show, { more, lacking } = {}) {
    const [value, expected] = [used[name], possible && forecast[name]];
    const beside = expected && (isGiven ? `forecast ${show(expected)}` : bandText(forecast, name, show));
    // A speed that was given has its MFU whatever else is wrong, but there is no time to a run that cannot happen.
    if (value && (runs || (isGiven && name !== "days" && name !== "price")))
      return tile(title, show(value), lines(beside, more), name === "mfu" && isTooFast ? "bad" : "");
    return tile(title, "–", lines(beside || (possible ? lacking : "none until it runs"), more));
  }

  const hasShares = isGiven || possible;
  return [
    figure("The whole run", "days", format.days, {
      more: total_flops && `${format.powerOfTen(total_flops)} FLOPs`,
      lacking: "needs a token budget",
    }),
    figure("Price", "price", cost, {
      more: runs && used.device_hours && `${amount(used.device_hours)} device-hours`,
      lacking: total_flops ? "needs a price" : "needs a budget and a price",
    }),
    figure("MFU", "mfu", share, { more: hasShares && `HFU ${share(used.hfu ?? 0)}` }),
    figure("Tokens a second", "tokens_per_s", amount),
    figure("A step", "step_seconds", format.seconds, {
      more: format.counted(forecast.global_batch, "sequence"),
    }),
    memoryTile(reply),
  ];
}
