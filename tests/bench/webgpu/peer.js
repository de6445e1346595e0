// Runs in the page: times onnxruntime-web in its fastest arrangement, with every tensor on the GPU and the cache
// updated in place. Like pertoken it is timed by the GPU's clock, so its JavaScript costs it nothing.
import { attentionModel } from "./model.js";
import * as ort from "./node_modules/onnxruntime-web/dist/ort.webgpu.min.mjs";

const CHECKED_ROWS = 16;
const MAX_QUERIES = 4096;
const BATCH_SECONDS = 0.02;
const MAX_CALLS = 256;
const SAMPLES = 3;

const seen = { device: null, queries: null, passes: 0, dispatches: 0 };

function wrap(prototype, name, wrapper) {
  const original = prototype[name];
  prototype[name] = function (...given) {
    return wrapper(original.bind(this), ...given);
  };
}

/** Puts timestamps on the peer's passes, and counts its dispatches: with none, it has fallen back to the CPU. */
function watchDevice(subgroups) {
  const offered = (feature) => subgroups || !feature.includes("subgroup");
  wrap(GPUSupportedFeatures.prototype, "has", (has, feature) => offered(feature) && has(feature));
  wrap(GPUAdapter.prototype, "requestDevice", async (request, wanted) => {
    const requiredFeatures = [...wanted.requiredFeatures, "timestamp-query"].filter(offered);
    seen.device = await request({ ...wanted, requiredFeatures });
    seen.queries = seen.device.createQuerySet({ type: "timestamp", count: MAX_QUERIES });
    return seen.device;
  });
  wrap(GPUCommandEncoder.prototype, "beginComputePass", (begin, wanted) => {
    const first = 2 * seen.passes++;
    return begin({
      ...wanted,
      timestampWrites: {
        querySet: seen.queries,
        beginningOfPassWriteIndex: first,
        endOfPassWriteIndex: first + 1,
      },
    });
  });
  for (const name of ["dispatchWorkgroups", "dispatchWorkgroupsIndirect"])
    wrap(GPUComputePassEncoder.prototype, name, (dispatch, ...given) => {
      seen.dispatches++;
      dispatch(...given);
    });
}

async function download(buffer, encoder = seen.device.createCommandEncoder()) {
  const staging = seen.device.createBuffer({
    size: buffer.size,
    usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
  });
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  seen.device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  return staging.getMappedRange();
}

/** The seconds that the GPU spends in the passes of `calls` calls. */
async function gpuSeconds(call, calls) {
  seen.passes = seen.dispatches = 0;
  for (let i = 0; i < calls; i++) await call();
  if (!seen.dispatches) throw new Error("onnxruntime-web did not run on the GPU");
  const buffer = seen.device.createBuffer({
    size: 16 * seen.passes,
    usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC,
  });
  const encoder = seen.device.createCommandEncoder();
  encoder.resolveQuerySet(seen.queries, 0, 2 * seen.passes, buffer, 0);
  const ticks = new BigUint64Array(await download(buffer, encoder));
  return Number(ticks.reduce((sum, tick, i) => (i % 2 ? sum + tick : sum - tick), 0n)) / 1e9;
}

function upload(values, dims) {
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const size = Math.max(values.byteLength, 16);
  const buffer = seen.device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
  seen.device.queue.writeBuffer(buffer, 0, values);
  return ort.Tensor.fromGpuBuffer(buffer, {
    dataType: values instanceof Int32Array ? "int32" : "float32",
    dims,
  });
}

const random = (length, amplitude) =>
  Float32Array.from({ length }, () => amplitude * (2 * Math.random() - 1));

/** Queries and new keys are token-major, and the cache is head-major. */
function makeData({ q_heads, kv_heads, head_dim, q_len, kv_len }) {
  const [key, value] = [0, 1].map(() => random(q_len * kv_heads * head_dim, 1));
  const [past_key, past_value] = [0, 1].map(() => random(kv_heads * kv_len * head_dim, 1));
  return { query: random(q_len * q_heads * head_dim, 4), key, value, past_key, past_value };
}

function largestError({ q_heads, kv_heads, head_dim, q_len, kv_len }, data, output) {
  const rowOf = (values, row) => values.subarray(row * head_dim, (row + 1) * head_dim);
  const past = kv_len - q_len;
  let largest = 0;
  for (let i = 0; i < CHECKED_ROWS; i++) {
    const row = Math.floor((i * (q_len * q_heads - 1)) / (CHECKED_ROWS - 1));
    const head = Math.floor((row % q_heads) / (q_heads / kv_heads));
    const cached = (name, key) =>
      key < past
        ? rowOf(data[`past_${name}`], head * kv_len + key)
        : rowOf(data[name], (key - past) * kv_heads + head);
    const query = rowOf(data.query, row);
    const weights = Array.from({ length: past + Math.floor(row / q_heads) + 1 }, (_, key) =>
      Math.exp(cached("key", key).reduce((sum, x, j) => sum + x * query[j], 0) / Math.sqrt(head_dim)),
    );
    const total = weights.reduce((a, b) => a + b);
    for (const [j, got] of rowOf(output, row).entries()) {
      const wanted = weights.reduce((sum, weight, key) => sum + weight * cached("value", key)[j], 0) / total;
      largest = Math.max(largest, Math.abs(got - wanted));
    }
  }
  return largest;
}

export async function timePeer(shape, subgroups) {
  const { q_heads, kv_heads, head_dim, q_len, kv_len } = shape;
  watchDevice(subgroups);
  const session = await ort.InferenceSession.create(attentionModel(shape), {
    executionProviders: [{ name: "webgpu", powerPreference: "high-performance" }],
    preferredOutputLocation: "gpu-buffer",
  });
  const data = makeData(shape);
  const inputs = {
    seqlens_k: upload(Int32Array.of(kv_len - 1), [1]),
    total_length: new ort.Tensor("int32", [kv_len], [1]),
  };
  for (const [name, values] of Object.entries(data))
    inputs[name] = upload(
      values,
      name.startsWith("past") ? [1, kv_heads, kv_len, head_dim] : [1, q_len, values.length / q_len],
    );
  const output = upload(new Float32Array(data.query.length), [1, q_len, q_heads * head_dim]);
  const call = () =>
    session.run(inputs, { output, present_key: inputs.past_key, present_value: inputs.past_value });

  await gpuSeconds(call, 1); // compiles
  const samples = [];
  let calls = 1;
  while (samples.length < SAMPLES) {
    const seconds = await gpuSeconds(call, calls);
    if (!samples.length && seconds < BATCH_SECONDS && calls < MAX_CALLS) calls *= 2;
    else samples.push(seconds / calls);
  }
  const error = largestError(shape, data, new Float32Array(await download(output.gpuBuffer)));
  return { samples, error, dispatches: seen.dispatches / calls, version: ort.env.versions.web };
}
