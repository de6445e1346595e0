// The error for one device and engine, against the published rows that it should rest on.
import assert from "node:assert/strict";
import { test } from "node:test";

import { assertNear, useServer } from "./harness.js";

const server = useServer();

const decodeOf = async (scenario) =>
  (await server.ask("/accuracy/device", { ...scenario, figure: "decode" })).figures[0];

test("a timed device is judged by its own timings, with its forecast's band", async () => {
  const { basis, error, band, verdict, detail } = await decodeOf({ hardware: "rtx-4090" });
  const { rows, errors } = await server.ask("/accuracy?hardware=rtx-4090&engine=llama.cpp&figure=decode");
  assert.deepEqual([basis, error, rows.length], ["device", errors.decode, error.count]);
  assert.match(verdict, new RegExp(`${error.count} published timings of this very device`));
  assert.match(detail, /fitted to those timings.*left out of the fit/);
  const { decode } = await server.ask("/estimate", { model: "qwen3-8b", hardware: "rtx-4090" });
  assertNear(decode.seconds_high / decode.seconds, band, 1e-9);
});

test("any other is judged by its class, or is said to have nothing like it", async () => {
  const host = "desktop-ddr5-6000";
  const spelt = await server.ask("/hardware/rtx-4090");
  for (const [scenario, basis, words] of [
    [{ hardware: spelt }, "class", /this device was not timed/],
    [{ hardware: "none", host }, "class", /other hosts alone/],
    [{ hardware: "rtx-4090", host, model: "gpt-oss-120b" }, "class", /other hosts beside a card/],
    [{ hardware: "rtx-4090", host }, "device", /this very device/],
    [{ hardware: "tpu-v4" }, "none", /nothing like it was measured/],
    [{ engine: "ideal" }, "roofline", /best case/],
  ]) {
    const found = await decodeOf(scenario);
    assert.equal(found.basis, basis);
    assert.match(found.verdict, words);
    assert.equal("error" in found, found.timed_on.length > 0);
  }
  assert.equal(
    (await server.ask("/accuracy/device", { weights: "q4_k_m", figure: "decode" })).engine,
    "llama.cpp",
  );
});

test("a calibration is judged by its own timings, and only on its own device", async () => {
  const lines = [512, 2048, 4096, 8192, 16384, 32768].map(
    (context) => `${context},${0.006 + context * 2e-7}`,
  );
  const timings = ["context,decode_seconds", ...lines].join("\n");
  const scenario = { model: "qwen3-8b", hardware: "rtx-4090", weights: "q4_k_m" };
  const { errors } = await server.ask("/calibrations", {
    ...scenario,
    id: "mine",
    engine: "llama.cpp",
    timings,
  });
  const own = await decodeOf({ ...scenario, engine: "mine" });
  assert.deepEqual(
    [own.basis, own.error, own.left_out],
    ["calibration", errors.after.decode, errors.left_out.decode],
  );
  const elsewhere = await decodeOf({ ...scenario, engine: "mine", hardware: "rtx-3090" });
  assert.match(elsewhere.verdict, /its error is not known/);
});
