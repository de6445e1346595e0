// Carries out a plan that the server laid out, as core/attention/webgpu/plan.h describes.
// native_run.c, beside it, is the same for wgpu-native. Bytes travel as arrays of 32-bit words.

/**
 * @typedef {{buffer: number, offset_bytes: number, bytes: number}} Range
 * @typedef {{shader: number, groups: [number, number], uniforms: number[], bindings: Range[]}} Pass
 * @typedef {object} Plan
 * @property {{bytes: number, rotated: boolean, words?: number[]}[]} buffers
 * @property {string[]} shaders
 * @property {Pass[]} passes
 * @property {Range[]} reads
 * @property {number} setup_passes
 * @property {number} copies
 * @property {{min_samples: number, max_samples: number, max_calls: number, batch_seconds: number,
 *   budget_seconds: number}} timing
 */

const TICK_BYTES = 16;

const clockSeconds = () => performance.now() / 1000;

/** @type {WeakMap<GPUDevice, Map<string, GPUComputePipeline>>} kept from plan to plan */
const compiled = new WeakMap();

/**
 * @param {GPUDevice} device
 * @param {string} code
 */
function findPipeline(device, code) {
  const pipelines = compiled.get(device) ?? new Map();
  compiled.set(device, pipelines);
  if (!pipelines.has(code)) {
    const compute = { module: device.createShaderModule({ code }), entryPoint: "main" };
    pipelines.set(code, device.createComputePipeline({ layout: "auto", compute }));
  }
  return pipelines.get(code);
}

class Execution {
  /** @type {{destroy(): void}[]} */
  owned = [];
  /** @type {GPUBuffer[][]} by buffer, then copy */
  buffers = [];
  /** @type {GPUComputePipeline[]} */
  pipelines = [];
  /** @type {GPUBindGroup[][]} by pass, then copy */
  bindGroups = [];
  /** @type {{queries: GPUQuerySet, ticks: GPUBuffer} | undefined} */
  timer;
  nextCopy = 0;

  /**
   * @param {GPUDevice} device
   * @param {Plan} plan
   */
  constructor(device, plan) {
    this.device = device;
    this.plan = plan;
  }

  /**
   * @param {number} size
   * @param {number} usage
   * @param {number[]} [words]
   */
  createBuffer(size, usage, words) {
    const buffer = this.device.createBuffer({ size, usage: usage | GPUBufferUsage.COPY_DST });
    if (words) this.device.queue.writeBuffer(buffer, 0, Uint32Array.from(words));
    this.owned.push(buffer);
    return buffer;
  }

  /** @param {Pass} pass */
  createBindGroups(pass) {
    const uniforms = this.createBuffer(4 * pass.uniforms.length, GPUBufferUsage.UNIFORM, pass.uniforms);
    const layout = this.pipelines[pass.shader].getBindGroupLayout(0);
    return Array.from({ length: this.plan.copies }, (_, copy) => {
      const storage = pass.bindings.map(({ buffer, offset_bytes, bytes }) => ({
        buffer: this.buffers[buffer][copy] ?? this.buffers[buffer][0],
        offset: offset_bytes,
        size: bytes,
      }));
      const entries = [{ buffer: uniforms }, ...storage].map((resource, binding) => ({ binding, resource }));
      return this.device.createBindGroup({ layout, entries });
    });
  }

  createAll() {
    const { device, plan } = this;
    const { STORAGE, COPY_SRC, QUERY_RESOLVE } = GPUBufferUsage;
    this.buffers = plan.buffers.map(({ bytes, rotated, words }) =>
      Array.from({ length: rotated ? plan.copies : 1 }, () =>
        this.createBuffer(bytes, STORAGE | COPY_SRC, words),
      ),
    );
    this.pipelines = plan.shaders.map((code) => findPipeline(device, code));
    this.bindGroups = plan.passes.map((pass) => this.createBindGroups(pass));
    if (!device.features.has("timestamp-query")) return;
    const queries = device.createQuerySet({ type: "timestamp", count: 2 });
    this.owned.push(queries);
    this.timer = { queries, ticks: this.createBuffer(TICK_BYTES, QUERY_RESOLVE | COPY_SRC) };
  }

  /**
   * @param {{buffer: GPUBuffer, offset: number, bytes: number}[]} pieces
   * @param {GPUCommandEncoder} encoder
   */
  async download(pieces, encoder = this.device.createCommandEncoder()) {
    const staging = this.createBuffer(
      pieces.reduce((sum, piece) => sum + piece.bytes, 0),
      GPUBufferUsage.MAP_READ,
    );
    let filled = 0;
    for (const { buffer, offset, bytes } of pieces) {
      encoder.copyBufferToBuffer(buffer, offset, staging, filled, bytes);
      filled += bytes;
    }
    this.device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    return staging.getMappedRange().slice(0);
  }

  get reads() {
    return this.plan.reads.map(({ buffer, offset_bytes, bytes }) => ({
      buffer: this.buffers[buffer][0],
      offset: offset_bytes,
      bytes,
    }));
  }

  /**
   * Runs passes `first` to `end` on each of the next `repeats` copies. Returns the seconds that it took.
   * @param {number} first
   * @param {number} end
   * @param {number} repeats
   */
  async runPasses(first, end, repeats) {
    const encoder = this.device.createCommandEncoder();
    for (const { buffer, offset, bytes } of this.reads) encoder.clearBuffer(buffer, offset, bytes);
    const compute = encoder.beginComputePass({
      timestampWrites: this.timer && {
        querySet: this.timer.queries,
        beginningOfPassWriteIndex: 0,
        endOfPassWriteIndex: 1,
      },
    });
    for (let repeat = 0; repeat < repeats; repeat++) {
      for (let i = first; i < end; i++) {
        const { shader, groups } = this.plan.passes[i];
        compute.setPipeline(this.pipelines[shader]);
        compute.setBindGroup(0, this.bindGroups[i][this.nextCopy]);
        compute.dispatchWorkgroups(...groups);
      }
      this.nextCopy = (this.nextCopy + 1) % this.plan.copies;
    }
    compute.end();
    const commands = encoder.finish();
    const start = clockSeconds();
    this.device.queue.submit([commands]);
    await this.device.queue.onSubmittedWorkDone();
    return clockSeconds() - start;
  }

  /** The GPU's own time for the last runPasses. 0 where it has no clock, or the clock stood still. */
  async gpuSeconds() {
    if (!this.timer) return 0;
    const { queries, ticks } = this.timer;
    const encoder = this.device.createCommandEncoder();
    encoder.resolveQuerySet(queries, 0, 2, ticks, 0);
    const bytes = await this.download([{ buffer: ticks, offset: 0, bytes: TICK_BYTES }], encoder);
    const [start, end] = new BigUint64Array(bytes);
    return Math.max(Number(end - start) / 1e9, 0);
  }

  /** @param {AbortSignal} [signal] */
  async takeSamples(signal) {
    const { timing, setup_passes, passes } = this.plan;
    const deadline = clockSeconds() + timing.budget_seconds;
    const samples = [];
    let timestamps = true;
    for (let calls = 1; samples.length < timing.max_samples;) {
      signal?.throwIfAborted();
      const wall = await this.runPasses(setup_passes, passes.length, calls);
      const gpu = await this.gpuSeconds();
      const seconds = gpu || wall;
      if (samples.length === 0 && seconds < timing.batch_seconds && calls < timing.max_calls) {
        calls *= 2;
        continue;
      }
      timestamps &&= gpu > 0;
      samples.push(seconds / calls);
      if (samples.length >= timing.min_samples && clockSeconds() > deadline) break;
    }
    return { sample_seconds: samples, timestamps };
  }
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
  const run = new Execution(device, plan);
  const lost = device.lost.then(({ message }) =>
    Promise.reject(new Error(`the device was lost: ${message}`)),
  );
  const carryOut = async () => {
    await checked(device, () => run.createAll());
    return checked(device, async () => {
      await run.runPasses(0, plan.setup_passes, plan.copies);
      await run.runPasses(plan.setup_passes, plan.passes.length, 1);
      const samples = await run.takeSamples(signal);
      return { ...samples, words: Array.from(new Uint32Array(await run.download(run.reads))) };
    });
  };
  try {
    return await Promise.race([carryOut(), lost]);
  } finally {
    for (const resource of run.owned) resource.destroy();
  }
}
