// How long the search for a training layout takes, in the server's CPU time. The goal is a second.
// Usage: node tests/bench/layouts.js, on an idle Linux machine. It exits with 1 if the goal is missed.
//
// On one core of a 2.6 GHz Xeon, the median preset took 0.005 s for 1,024 H100s and 0.03 s for a deadline.
// The slowest, a deadline for Kimi K3, took 0.88 s.
import { cpuSeconds, report, withServer } from "./load-helpers.js";

const RUN = { sequence: 8192, total_tokens: 15e12, price_per_hour: 2, limit: 20 };

/** Counts with many divisors have the most layouts, and a rack of 72 the most splits of the tensors. */
const QUESTIONS = {
  "1,024 H100s": { devices: 1024 },
  "4,608 GB200s at 128K tokens": { devices: 4608, hardware: "gb200", sequence: 131072 },
  "the fewest H100s for 90 days": { days: 90 },
  "the fewest GB200s for 30 days at 32K tokens": { days: 30, hardware: "gb200", sequence: 32768 },
};

await withServer(async (server) => {
  const { models } = await server.ask("/models");
  for (const [name, question] of Object.entries(QUESTIONS)) {
    const runs = [];
    for (const { id } of models) {
      const before = await cpuSeconds(server);
      await server.ask("/training/layouts", { model: id, ...RUN, ...question });
      runs.push({ id, seconds: (await cpuSeconds(server)) - before });
    }
    runs.sort((a, b) => b.seconds - a.seconds);
    const [slowest, middle] = [runs[0], runs[runs.length >> 1]];
    report(
      slowest.seconds < 1,
      `${name}: ${middle.seconds.toFixed(3)} s in the median of ${runs.length} presets, ` +
        `and at most ${slowest.seconds.toFixed(3)} s (${slowest.id})`,
    );
  }
});
