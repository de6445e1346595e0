// How the browser's host times a plan, on a pretend device whose every dispatch takes a known time.
import assert from "node:assert/strict";
import { test } from "node:test";

import { runPlan } from "../../web/js/gpu/run.js";

Object.assign(globalThis, { GPUBufferUsage: {}, GPUMapMode: {}, GPUOutOfMemoryError: class {} });

const TICK_MICROSECONDS = 100; // as Chrome rounds
const WAIT_MICROSECONDS = 1037;

/** A dispatch takes as many microseconds as it has workgroups. `submissions` has the length of each. */
function pretendDevice(t, { timestamps, failure = null }) {
  let now = 0;
  t.mock.method(performance, "now", () => now / 1000);
  const submissions = [];
  const nothing = () => {};
  const stamp = (writes, index) =>
    writes && (writes.querySet.ticks[index] = BigInt(1000 * (now - (now % TICK_MICROSECONDS))));
  const createCommandEncoder = () => {
    const commands = [];
    return {
      beginComputePass({ timestampWrites: writes }) {
        commands.push(() => stamp(writes, writes?.beginningOfPassWriteIndex));
        return {
          setPipeline: nothing,
          setBindGroup: nothing,
          dispatchWorkgroups: (count) => commands.push(() => (now += count)),
          end: () => commands.push(() => stamp(writes, writes?.endOfPassWriteIndex)),
        };
      },
      clearBuffer: nothing,
      resolveQuerySet: (set, first, count, to) => commands.push(() => to.ticks.set(set.ticks)),
      copyBufferToBuffer: (from, at, to) =>
        commands.push(() => to.ticks.set(from.ticks.subarray(0, to.ticks.length))),
      finish: () => commands,
    };
  };
  const device = {
    features: new Set(timestamps ? ["timestamp-query"] : []),
    lost: new Promise(nothing),
    pushErrorScope: nothing,
    popErrorScope: async () => failure,
    createShaderModule: nothing,
    createComputePipeline: () => ({ getBindGroupLayout: nothing }),
    createBindGroup: nothing,
    createCommandEncoder,
    createQuerySet: ({ count }) => ({ ticks: new BigUint64Array(count), destroy: nothing }),
    createBuffer({ size }) {
      const ticks = new BigUint64Array(size / 8);
      const mapAsync = async () => (now += WAIT_MICROSECONDS);
      return { ticks, mapAsync, getMappedRange: () => ticks.buffer, destroy: nothing };
    },
    queue: {
      writeBuffer: nothing,
      onSubmittedWorkDone: async () => (now += WAIT_MICROSECONDS),
      submit([commands]) {
        const start = now;
        for (const command of commands) command();
        if (now > start) submissions.push((now - start) / 1e6);
      },
    },
  };
  return { device, submissions };
}

/** After `setup`, `layers` times over a pass for each stage. The plan expects `share` of the real times. */
function planOf({ setup = [], stages, layers, share }) {
  const pass = (microseconds, stage, expected) => ({
    shader: 0,
    groups: [microseconds, 1],
    uniforms: [],
    bindings: [],
    seconds: (expected * microseconds) / 1e6,
    stage,
  });
  const layer = stages.map((microseconds, stage) => pass(microseconds, stage, share));
  return {
    buffers: [{ bytes: 16, rotated: false }],
    shaders: [""],
    passes: [...setup.map((microseconds) => pass(microseconds, 0, 1)), ...Array(layers).fill(layer).flat()],
    reads: [{ buffer: 0, offset_bytes: 0, bytes: 16 }],
    setup_passes: setup.length,
    copies: 1,
    stage_count: stages.length,
    submission_seconds: 0.1,
    timing: { min_samples: 3, max_samples: 15, max_calls: 2048, batch_seconds: 0.02, budget_seconds: 0.6 },
  };
}

const assertNear = (got, wanted, seconds) =>
  assert.ok(Math.abs(got - wanted) <= seconds, `${got} is not ${wanted}`);

for (const timestamps of [true, false]) {
  const clock = timestamps ? "rounded timestamps" : "a wall clock";

  test(`a long call is cut into short submissions, and timed whole by ${clock}`, async (t) => {
    const { device, submissions } = pretendDevice(t, { timestamps });
    const plan = planOf({ setup: Array(9).fill(40_000), stages: [9000, 1000], layers: 50, share: 0.1 });
    const outcome = await runPlan(device, plan);
    assert.equal(outcome.timestamps, timestamps);
    for (const seconds of outcome.sample_seconds) assertNear(seconds, 0.5, 0.002);
    const long = submissions.filter((seconds) => seconds > 0.101);
    assert.deepEqual(long, [0.5], "only the warm-up trusts the plan's estimate");
  });

  test(`stages far shorter than a tick are timed to 1% of a call by ${clock}`, async (t) => {
    const stages = [7, 160, 23, 411];
    const { device } = pretendDevice(t, { timestamps });
    const { stage_seconds } = await runPlan(device, planOf({ stages, layers: 3, share: 4 }));
    stages.forEach((microseconds, stage) => assertNear(stage_seconds[stage], 3e-6 * microseconds, 18e-6));
  });
}

test("a lack of memory is named", async (t) => {
  const failure = Object.assign(new globalThis.GPUOutOfMemoryError(), { message: "no heap" });
  const { device } = pretendDevice(t, { timestamps: true, failure });
  await assert.rejects(
    runPlan(device, planOf({ stages: [1], layers: 1, share: 1 })),
    /out of memory: no heap/,
  );
});
