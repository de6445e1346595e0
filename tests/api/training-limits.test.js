// Training at the edges of its fields, and that whatever it offers works when it is asked for.
import assert from "node:assert/strict";
import { test } from "node:test";

import { useServer } from "./harness.js";

const server = useServer();

/**
 * Puts each remedy and layout of the reply back to /training, and returns the reply.
 * @param {string} route
 * @param {object} asked
 */
async function offersWork(route, asked) {
  const reply = await server.ask(route, asked);
  const offers = [...reply.remedies, ...(reply.layouts ?? [])];
  assert.ok(offers.length, `nothing is offered for ${JSON.stringify(asked)}`);
  for (const { changes, tokens_per_s, total_bytes, forecast, memory } of offers) {
    const taken = await server.ask("/training", { ...asked, days: undefined, ...changes });
    assert.deepEqual(
      [taken.obstacles, taken.forecast.tokens_per_s, taken.memory.total_bytes],
      [[], tokens_per_s ?? forecast.tokens_per_s, total_bytes ?? memory.total_bytes],
      JSON.stringify({ asked, changes }),
    );
  }
  return reply;
}

const kindsOf = ({ remedies }) => remedies.map(({ kind }) => kind);

test("the remedies of a search with no batch do not rest on the one that it assumed", async () => {
  const asked = { model: "llama-3.1-70b", sequence: 4096, devices: 2 };
  assert.ok(kindsOf(await offersWork("/training/layouts", asked)).includes("devices"));
});

test("LoRA is offered on the weights that it would really have", async () => {
  for (const [model, hardware] of [
    ["gpt-oss-20b", "rtx-4090"],
    ["llama-3.1-70b", "h100-sxm"],
  ])
    assert.ok(kindsOf(await offersWork("/training", { model, hardware, sequence: 1024 })).includes("lora"));
});
