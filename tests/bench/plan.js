// How long a plan over every built-in device takes, in the server's CPU time.
// Usage: node tests/bench/plan.js [PART]..., on an idle Linux machine. It exits with 1 if a goal is missed.
//
// On a virtual core of an AMD EPYC, with the frontier, DeepSeek-V3 took 0.9 to 1.8 s and Llama 3.1 70B 0.1 to
// 1.3 s.
import { EIGHT_FORMATS } from "../api/work-helpers.js";
import { cpuSeconds, report, withServer } from "./load-helpers.js";

/** @typedef {import("../api/harness.js").Server} Server */

/** @param {Server} server @param {object} question */
async function timed(server, question) {
  const before = await cpuSeconds(server);
  const plan = await server.ask("/plan", question);
  const isWhole = !/limit of work/.test(plan.warnings.join());
  return { plan, isWhole, seconds: (await cpuSeconds(server)) - before };
}

const DEMANDS = {
  "one user": {},
  "2,000 users at 20 tokens a second": { users: 2000, tokens_per_s_per_user: 20 },
  "40 requests a second, 95% of first tokens in 1 s": {
    requests_per_s: 40,
    first_token_seconds: 1,
    percentile: 95,
  },
  "400 a second of spread lengths, 99% within both targets": {
    requests_per_s: 400,
    length_spread: 0.5,
    first_token_seconds: 1,
    tokens_per_s_per_user: 40,
    percentile: 99,
  },
};

/** With the frontier and the simulator, within 2 s. @param {Server} server */
async function usual(server) {
  for (const model of ["deepseek-v3", "llama-3.1-70b"])
    for (const [name, demand] of Object.entries(DEMANDS)) {
      const { plan, isWhole, seconds } = await timed(server, { model, ...demand, frontier: true });
      const confirmed = plan.setups.filter((setup) => setup.confirmed).length;
      report(
        isWhole && seconds < 2,
        `${model}, ${name}: ${seconds.toFixed(2)} s, ${confirmed} of ${plan.setups.length} confirmed`,
      );
    }
}

/** Every preset in 8 formats is accepted, and takes no more than its 5 million units. @param {Server} server */
async function largest(server) {
  const { models } = await server.ask("/models");
  const demand = { ...DEMANDS["2,000 users at 20 tokens a second"], weights: EIGHT_FORMATS, frontier: true };
  const runs = [];
  for (const { id } of models) runs.push({ id, ...(await timed(server, { model: id, ...demand })) });
  const [slowest] = runs.sort((a, b) => b.seconds - a.seconds);
  const cut = runs.filter(({ isWhole }) => !isWhole).map(({ id }) => id);
  report(
    slowest.seconds < 5,
    `${runs.length} presets in 8 formats: ${runs[runs.length >> 1].seconds.toFixed(2)} s in the median, and ` +
      `${slowest.seconds.toFixed(2)} s for ${slowest.id}; cut short: ${cut.join(", ") || "none"}`,
  );
}

const asked = process.argv.slice(2);
for (const part of [usual, largest]) if (!asked.length || asked.includes(part.name)) await withServer(part);
