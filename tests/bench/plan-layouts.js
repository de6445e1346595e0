// How often a plan that is allowed fewer `layouts` finds fewer devices than one that is allowed them all.
// Usage: node tests/bench/plan-layouts.js [QUESTIONS]. It exits with 1 if a plan is far out, and does not warn.
//
// Of 91 questions that had an answer, a narrower search found fewer devices in one, by 2%.
import { report, withServer } from "./load-helpers.js";

const NARROWER = [
  [],
  ["tensor_parallel"],
  ["tensor_parallel", "expert_parallel"],
  ["tensor_parallel", "pipeline_parallel"],
  ["tensor_parallel", "expert_parallel", "pipeline_parallel", "data_parallel_attention"],
  ["tensor_parallel", "expert_parallel", "prefill_fleet"],
];

/** A plan may leave 6% in a fleet's size, and as much again between two layouts. */
const [NOTABLE, FAR] = [1.06, 1.25];

let seed = 20260301;
/** @template T @param {T[]} list */
const pick = (list) => list[Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * list.length)];

function drawQuestion() {
  const targets = {
    first_token_seconds: pick([undefined, 0.5, 2, 10]),
    per_token_seconds: pick([undefined, 0.015, 0.03, 0.08]),
  };
  return {
    model: pick([
      "llama-3.1-8b",
      "llama-3.1-70b",
      "gpt-oss-120b",
      "qwen3-next-80b-a3b",
      "qwen3-32b",
      "deepseek-v3",
    ]),
    hardware: pick(["h100-sxm", "h200-sxm", "gb200", "l40s"]),
    weights: "auto",
    prompt_tokens: pick([500, 2000, 8000, 30000]),
    output_tokens: pick([20, 256, 1000]),
    ...pick([{ users: pick([100, 1000, 5000]) }, { requests_per_s: pick([3, 20, 100]) }]),
    ...targets,
    percentile: Object.values(targets).some(Boolean) ? pick([undefined, 95, 99]) : undefined,
  };
}

await withServer(async (server) => {
  const excesses = [];
  let silent = 0;
  for (let left = Number(process.argv[2] ?? 100); left > 0; left--) {
    const question = drawQuestion();
    const { setups, warnings } = await server.ask("/plan", question);
    let least = Infinity;
    for (const layouts of NARROWER) {
      const [other] = (await server.ask("/plan", { ...question, layouts })).setups;
      if (other && (other.confirmed || !setups[0]?.confirmed)) least = Math.min(least, other.devices);
    }
    if (least === Infinity) continue;
    const excess = (setups[0]?.devices ?? Infinity) / least;
    const warns = /may now be cheaper/.test(warnings.join());
    excesses.push(excess);
    silent += excess > FAR && !warns ? 1 : 0;
    if (excess > NOTABLE)
      console.log(
        `${setups[0]?.devices} for ${least}${warns ? ", with a warning" : ""}: ${JSON.stringify(question)}`,
      );
  }
  const over = (/** @type {number} */ factor) => excesses.filter((excess) => excess > factor).length;
  report(
    !silent,
    `of ${excesses.length} plans, ${over(1)} are beaten, ${over(NOTABLE)} by over 6%; ` +
      `the worst has ${Math.max(...excesses).toFixed(2)} times the devices`,
  );
});
