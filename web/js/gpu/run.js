// Carries out a plan that the server laid out, as core/attention/webgpu/plan.h describes.
// native_run.c, beside it, is the same for wgpu-native.
import { MAX_TICKS, Resources } from "./resources.js";

/**
 * @typedef {import("./resources.js").Plan} Plan
 * @typedef {object} Batch passes `first` to `end`, `repeats` times over, and how far they have been encoded
 * @property {number} first
 * @property {number} end
 * @property {number} repeats
 * @property {number} next
 * @property {number} [skippedStage]
 */

const clockSeconds = () => performance.now() / 1000;

class Execution {
  nextCopy = 0;
  /** Real seconds for each one that the plan expects. */
  pace = 1;

  /**
   * @param {Resources} held
   * @param {AbortSignal} [signal]
   */
  constructor(held, signal) {
    this.held = held;
    this.device = held.device;
    this.plan = held.plan;
    this.signal = signal;
  }

  /**
   * @param {number} repeats
   * @param {number} [skippedStage]
   * @returns {Batch}
   */
  calls(repeats, skippedStage) {
    const { setup_passes: first, passes } = this.plan;
    return { first, end: passes.length, repeats, next: first, skippedStage };
  }

  /**
   * Encodes the batch's next pass, and goes on to the one after.
   * @param {GPUComputePassEncoder} compute
   * @param {Batch} work
   */
  dispatch(compute, work) {
    const { shader, groups, stage } = this.plan.passes[work.next];
    if (stage !== work.skippedStage) {
      compute.setPipeline(this.held.pipelines[shader]);
      compute.setBindGroup(0, this.held.bindGroups[work.next][this.nextCopy]);
      compute.dispatchWorkgroups(...groups);
    }
    if (++work.next < work.end) return;
    work.next = work.first;
    work.repeats--;
    this.nextCopy = (this.nextCopy + 1) % this.plan.copies;
  }

  /**
   * Whether the batch has a next pass that fits a submission with `seconds` in it. Any fits an empty one.
   * @param {Batch} work
   * @param {number} seconds
   */
  hasRoom({ repeats, next }, seconds) {
    const { passes, submission_seconds } = this.plan;
    return (
      repeats > 0 && (seconds === 0 || this.pace * (seconds + passes[next].seconds) <= submission_seconds)
    );
  }

  /**
   * One compute pass, which writes timestamps `tick` and `tick + 1`. It ends when the submission is full, or
   * `byStage` with the stage. Returns the submission's seconds.
   * @param {GPUCommandEncoder} encoder
   * @param {Batch} work
   * @param {{seconds?: number, tick: number, byStage?: boolean}} options
   */
  encodeStretch(encoder, work, { seconds = 0, tick, byStage = false }) {
    const { passes } = this.plan;
    const { timer } = this.held;
    const compute = encoder.beginComputePass({
      timestampWrites: timer && {
        querySet: timer.queries,
        beginningOfPassWriteIndex: tick,
        endOfPassWriteIndex: tick + 1,
      },
    });
    const { stage } = passes[work.next];
    do {
      seconds += passes[work.next].seconds;
      this.dispatch(compute, work);
    } while (this.hasRoom(work, seconds) && (!byStage || passes[work.next].stage === stage));
    compute.end();
    return seconds;
  }

  /**
   * All is encoded first, so that the GPU never waits for the next submission. The first writes timestamps 0
   * and 1, and each of the others 2 and 3.
   * @param {Batch} work
   */
  async runBatch(work) {
    this.signal?.throwIfAborted();
    const commands = [];
    while (work.repeats > 0) {
      const encoder = this.device.createCommandEncoder();
      this.encodeStretch(encoder, work, { tick: commands.length ? 2 : 0 });
      commands.push(encoder.finish());
    }
    const start = clockSeconds();
    for (const submission of commands) this.device.queue.submit([submission]);
    await this.device.queue.onSubmittedWorkDone();
    const wall = clockSeconds() - start;
    const last = commands.length > 1 ? 3 : 1;
    const gpu = (await this.held.readTicks(last + 1))[last];
    return { seconds: gpu > 0 ? gpu : wall, timestamps: gpu > 0 }; // a clock can stand still
  }

  async setUp() {
    const { setup_passes: end, copies } = this.plan;
    if (end > 0) await this.runBatch({ first: 0, end, repeats: copies, next: 0 });
  }

  /**
   * The time of one of them.
   * @param {number} calls
   */
  async runCalls(calls) {
    const { passes, setup_passes } = this.plan;
    await this.held.clearReads();
    const { seconds, timestamps } = await this.runBatch(this.calls(calls));
    this.pace = seconds / calls / passes.slice(setup_passes).reduce((sum, pass) => sum + pass.seconds, 0);
    return { seconds: seconds / calls, timestamps };
  }

  async takeSamples() {
    const { timing } = this.plan;
    const deadline = clockSeconds() + timing.budget_seconds;
    const samples = [];
    let timestamps = true;
    for (let calls = 1; samples.length < timing.max_samples;) {
      const call = await this.runCalls(calls);
      if (samples.length === 0 && calls * call.seconds < timing.batch_seconds && calls < timing.max_calls) {
        calls *= 2;
        continue;
      }
      timestamps &&= call.timestamps;
      samples.push(call.seconds);
      if (samples.length >= timing.min_samples && clockSeconds() > deadline) break;
    }
    return { sample_seconds: samples, timestamps };
  }

  /**
   * Runs one submission. Each stretch counts from the end of the one before, so no time is lost between them,
   * and the rounding of one timestamp is made up by the next.
   * @param {Batch} work
   * @param {number[]} totals by stage
   */
  async stampSubmission(work, totals) {
    this.signal?.throwIfAborted();
    const encoder = this.device.createCommandEncoder();
    const stages = [];
    for (let seconds = 0; 2 * stages.length < MAX_TICKS && this.hasRoom(work, seconds);) {
      const { stage } = this.plan.passes[work.next];
      seconds = this.encodeStretch(encoder, work, { seconds, tick: 2 * stages.length, byStage: true });
      stages.push(stage);
    }
    this.device.queue.submit([encoder.finish()]);
    const ticks = await this.held.readTicks(2 * stages.length);
    stages.forEach((stage, i) => (totals[stage] += ticks[2 * i + 1] - ticks[i ? 2 * i - 1 : 0]));
  }

  /**
   * A mean, since a clock that ticks more slowly than a stage runs is right only on average.
   * @param {number} calls
   */
  async stampStages(calls) {
    const deadline = clockSeconds() + this.plan.timing.budget_seconds;
    const totals = Array.from({ length: this.plan.stage_count }, () => 0);
    let done = 0;
    do {
      for (const work = this.calls(calls); work.repeats > 0;) await this.stampSubmission(work, totals);
      done += calls;
    } while (clockSeconds() < deadline);
    return totals.map((total) => total / done);
  }

  /** @param {number} calls */
  async leaveStagesOut(calls) {
    const without = Array.from({ length: this.plan.stage_count }, () => Infinity);
    let whole = Infinity;
    for (let round = 0; round < this.plan.timing.min_samples; round++) {
      whole = Math.min(whole, (await this.runBatch(this.calls(calls))).seconds);
      for (const stage of without.keys())
        without[stage] = Math.min(without[stage], (await this.runBatch(this.calls(calls, stage))).seconds);
    }
    return without.map((seconds) => (whole - seconds) / calls);
  }

  /** @param {{sample_seconds: number[], timestamps: boolean}} samples */
  async timeStages({ sample_seconds, timestamps }) {
    const { stage_count, submission_seconds, timing } = this.plan;
    if (stage_count === 0) return [];
    const calls = Math.min(Math.ceil(submission_seconds / sample_seconds[0]), timing.max_calls);
    return timestamps ? this.stampStages(calls) : this.leaveStagesOut(calls);
  }
}

/** @param {ArrayBuffer} buffer */
function toBase64(buffer) {
  const bytes = new Uint8Array(buffer);
  const step = 3 << 12; // whole groups of three, and few enough to pass as arguments
  let text = "";
  for (let at = 0; at < bytes.length; at += step)
    text += btoa(String.fromCharCode(...bytes.subarray(at, at + step)));
  return text;
}

/**
 * Runs `work`, and throws the first error that the device reports meanwhile: it explains any that follow.
 * @template T
 * @param {GPUDevice} device
 * @param {() => T | Promise<T>} work
 */
async function checked(device, work) {
  /** @type {GPUErrorFilter[]} */
  const filters = ["validation", "internal", "out-of-memory"];
  for (const filter of filters) device.pushErrorScope(filter);
  const [outcome] = await Promise.allSettled([(async () => work())()]);
  const reported = (await Promise.all(filters.map(() => device.popErrorScope()))).find(Boolean);
  if (reported instanceof GPUOutOfMemoryError) throw new Error(`out of memory: ${reported.message}`);
  if (reported) throw new Error(reported.message);
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

/**
 * @param {GPUDevice} device
 * @param {Plan} plan
 * @param {AbortSignal} [signal]
 */
export async function runPlan(device, plan, signal) {
  const held = new Resources(device, plan);
  const run = new Execution(held, signal);
  const lost = device.lost.then(({ message }) =>
    Promise.reject(new Error(`the device was lost: ${message}`)),
  );
  const carryOut = async () => {
    await checked(device, () => held.create());
    return checked(device, async () => {
      await run.setUp();
      await run.runCalls(1);
      const samples = await run.takeSamples();
      const base64 = toBase64(await held.download(held.reads));
      return { ...samples, base64, stage_seconds: await run.timeStages(samples) };
    });
  };
  try {
    return await Promise.race([carryOut(), lost]);
  } finally {
    held.destroy();
  }
}
