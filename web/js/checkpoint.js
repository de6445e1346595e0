// Choosing which of a model's files the server needs, and how much of each. The server does the reading.
import { post } from "./api.js";

/**
 * Dropped files, or a repository on the Hub.
 * @typedef {object} Source
 * @property {() => Promise<string[]>} names
 * @property {(name: string, bytes: number) => Promise<Blob | null>} start of a file; null if there is none
 */

const INSPECT = "/models/inspect?spec_only=true";
const MIB = 2 ** 20;
const MAX_BODY_BYTES = 64 * MIB;
const MAX_INDEX_BYTES = 128 * MIB;
const LATER_PART_BYTES = MIB / 4;
const FIRST_SHARD_BYTES = MIB / 32;
const QUANTISER_FILES = ["hf_quant_config", "quantize_config", "quant_config", "quantization_config"].map(
  (name) => `${name}.json`,
);
const PART = /-\d+-of-(\d+)\.gguf$/i;

/** @param {string} name */
export const goesWithConfig = (name) =>
  QUANTISER_FILES.includes(name) || /\.safetensors(\.index\.json)?$/.test(name);

/**
 * Each model's parts. A projector only goes with a model.
 * @param {string[]} names
 */
export function ggufModels(names) {
  /** @type {Map<string, string[]>} */
  const models = new Map();
  for (const name of [...names].sort())
    if (/\.gguf$/i.test(name) && !/mmproj|imatrix\.|^\./i.test(name)) {
      const key = name.replace(PART, "-$1");
      models.set(key, [...(models.get(key) ?? []), name]);
    }
  return [...models.values()];
}

/**
 * Sends only the start, and more if the header turns out longer, so a 40 GB GGUF costs a few MiB.
 * @param {Source} source
 * @param {string[]} parts one file of any kind, or the parts of a split GGUF in order
 * @returns {Promise<any>} the spec
 */
export async function specOfFile(source, [first, ...others]) {
  const rest = await Promise.all(others.map((name) => source.start(name, LATER_PART_BYTES)));
  for (let size = MIB; ; size *= 4) {
    const start = await source.start(first, size);
    if (!start) throw new Error(`${first} was not found`);
    const hasMore = start.size === size && size < MAX_BODY_BYTES;
    const isJson = /^\s*\{|^\uFFFD/.test(await start.slice(0, 8).text());
    if (hasMore && isJson) continue;
    try {
      // The first part goes last: cut short, its header would run into the next one's.
      return (await post(INSPECT, new Blob([...rest.map((part) => part ?? ""), start]))).spec;
    } catch (error) {
      if (!hasMore || !String(error).includes("cut short")) throw error;
    }
  }
}

/**
 * A safetensors file starts with its header's length. What is wrong with one is left for the server to say.
 * @param {Source} source
 * @param {string} name
 */
async function headerOf(source, name) {
  const start = await source.start(name, FIRST_SHARD_BYTES);
  if (!start || start.size < 8) return start;
  const size = 8 + Number(new DataView(await start.slice(0, 8).arrayBuffer()).getBigUint64(0, true));
  if (size > MAX_BODY_BYTES) return start;
  return size <= start.size ? start.slice(0, size) : source.start(name, size);
}

/** @param {Blob | null} file */
async function parsed(file) {
  try {
    return JSON.parse((await file?.text()) ?? "");
  } catch {
    return null;
  }
}

/**
 * Every shard's header. If one is missing, or they are too much to send, the index gives their total.
 * @param {Source} source
 * @param {string} stem
 * @returns {Promise<[string, Blob | null][]>}
 */
async function weightFiles(source, stem) {
  const indexName = `${stem}.safetensors.index.json`;
  const indexFile = await source.start(indexName, MAX_INDEX_BYTES);
  const index = await parsed(indexFile);
  const listed = index?.weight_map ? Object.values(index.weight_map) : await source.names().catch(() => []);
  const names = [...new Set(listed)].filter((name) => /^[^/]+\.safetensors$/.test(name));
  const headers = await Promise.all(names.map((name) => headerOf(source, name).catch(() => null)));
  const fits = (/** @type {(Blob | null)[]} */ files) =>
    files.reduce((sum, file) => sum + (file?.size ?? Infinity), 0) < 0.9 * MAX_BODY_BYTES;
  /** @type {[string, Blob | null][]} */
  const shards = names.map((name, i) => [name, headers[i]]);
  if (fits([indexFile, ...headers])) return [[indexName, indexFile], ...shards];
  if (fits(headers) || !indexFile) return shards;
  return [
    [indexName, fits([indexFile]) ? indexFile : new Blob([JSON.stringify({ metadata: index?.metadata })])],
  ];
}

/**
 * The first of `configs` that is there, with what goes with it; null if none is.
 * @param {Source} source
 * @param {string[]} [configs]
 */
export async function checkpointOf(source, configs = ["config.json", "params.json"]) {
  for (const name of configs) {
    const config = await source.start(name, MAX_BODY_BYTES);
    if (!config) continue;
    const [weights, settings] = await Promise.all([
      weightFiles(source, name === "params.json" ? "consolidated" : "model"),
      Promise.all(QUANTISER_FILES.map((file) => source.start(file, MAX_BODY_BYTES / 4))),
    ]);
    const form = new FormData();
    form.append("file", config, name);
    settings.forEach((file, i) => file && form.append("file", file, QUANTISER_FILES[i]));
    for (const [shard, header] of weights) if (header) form.append("file", header, shard);
    return { hasWeights: weights.length > 0, read: async () => (await post(INSPECT, form)).spec };
  }
  return null;
}
