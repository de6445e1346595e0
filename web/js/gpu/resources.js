// What a plan needs on a device. Plans are described in core/attention/webgpu/plan.h.

/**
 * @typedef {{buffer: number, offset_bytes: number, bytes: number}} Range
 * @typedef {object} Pass
 * @property {number} shader
 * @property {[number, number]} groups
 * @property {number[]} uniforms
 * @property {Range[]} bindings
 * @property {number} seconds
 * @property {number} stage
 * @typedef {object} Plan
 * @property {{bytes: number, rotated: boolean, words?: number[]}[]} buffers
 * @property {string[]} shaders
 * @property {Pass[]} passes
 * @property {Range[]} reads
 * @property {number} setup_passes
 * @property {number} copies
 * @property {number} stage_count
 * @property {number} submission_seconds
 * @property {{min_samples: number, max_samples: number, max_calls: number, batch_seconds: number,
 *   budget_seconds: number}} timing
 */

/** In one submission, as in native_resources.h. */
export const MAX_TICKS = 512;
const TICK_BYTES = 8;
const UNIFORM_STRIDE_BYTES = 512;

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

export class Resources {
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

  /**
   * @param {Pass} pass
   * @param {GPUBuffer} uniforms
   * @param {number} offset of the pass's own
   */
  createBindGroups(pass, uniforms, offset) {
    this.device.queue.writeBuffer(uniforms, offset, Uint32Array.from(pass.uniforms));
    const own = { buffer: uniforms, offset, size: 4 * pass.uniforms.length };
    const layout = this.pipelines[pass.shader].getBindGroupLayout(0);
    return Array.from({ length: this.plan.copies }, (_, copy) => {
      const storage = pass.bindings.map(({ buffer, offset_bytes, bytes }) => ({
        buffer: this.buffers[buffer][copy] ?? this.buffers[buffer][0],
        offset: offset_bytes,
        size: bytes,
      }));
      const entries = [own, ...storage].map((resource, binding) => ({ binding, resource }));
      return this.device.createBindGroup({ layout, entries });
    });
  }

  create() {
    const { device, plan } = this;
    const { STORAGE, COPY_SRC, QUERY_RESOLVE, UNIFORM } = GPUBufferUsage;
    this.buffers = plan.buffers.map(({ bytes, rotated, words }) =>
      Array.from({ length: rotated ? plan.copies : 1 }, () =>
        this.createBuffer(bytes, STORAGE | COPY_SRC, words),
      ),
    );
    this.pipelines = plan.shaders.map((code) => findPipeline(device, code));
    const uniforms = this.createBuffer(plan.passes.length * UNIFORM_STRIDE_BYTES, UNIFORM);
    this.bindGroups = plan.passes.map((pass, i) =>
      this.createBindGroups(pass, uniforms, i * UNIFORM_STRIDE_BYTES),
    );
    if (!device.features.has("timestamp-query")) return;
    const queries = device.createQuerySet({ type: "timestamp", count: MAX_TICKS });
    this.owned.push(queries);
    this.timer = { queries, ticks: this.createBuffer(MAX_TICKS * TICK_BYTES, QUERY_RESOLVE | COPY_SRC) };
  }

  destroy() {
    for (const resource of this.owned) resource.destroy();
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

  async clearReads() {
    const encoder = this.device.createCommandEncoder();
    for (const { buffer, offset, bytes } of this.reads) encoder.clearBuffer(buffer, offset, bytes);
    this.device.queue.submit([encoder.finish()]);
    await this.device.queue.onSubmittedWorkDone();
  }

  /**
   * The first `count` timestamps, in seconds after the first. Zeros where the device has no clock.
   * @param {number} count
   */
  async readTicks(count) {
    if (!this.timer) return Array.from({ length: count }, () => 0);
    const { queries, ticks } = this.timer;
    const encoder = this.device.createCommandEncoder();
    encoder.resolveQuerySet(queries, 0, count, ticks, 0);
    const bytes = await this.download([{ buffer: ticks, offset: 0, bytes: count * TICK_BYTES }], encoder);
    const nanoseconds = new BigUint64Array(bytes);
    return Array.from(nanoseconds, (tick) => Number(tick - nanoseconds[0]) / 1e9);
  }
}
