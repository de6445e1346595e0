// A model on the Hugging Face Hub, which the browser reads itself: the server never goes online.
import { checkpointOf, ggufModels, specOfFile } from "./checkpoint.js";

const TIMEOUT_MS = 60_000;
const USUAL_TAG = "Q4_K_M"; // which llama.cpp also takes when it is given none
const HOST = /^(?:https?:\/\/)?(?:www\.)?(?:huggingface|hf)\.co\//i;
const NAME = /^(\w[\w.-]*(?:\/\w[\w.-]*)?)(?::([\w.-]+)$|(\/[^?#]*)?(?:[?#].*)?$)/;
const PAGE = /^\/(?:tree|blob|resolve|raw)\/(refs\/pr\/\d+|\w[\w.%+-]*)\/?(.*?)\/?$/;

/** @typedef {{id: string, revision: string, path: string, tag: string}} HubName */

/** The Hub has the model, but will not show it to this page, or cannot be reached. */
export class HubClosed extends Error {}

/**
 * @param {string} text
 * @param {string} hubUrl
 */
export const isHubAddress = (text, hubUrl) => HOST.test(text.trim()) || text.trim().startsWith(hubUrl);

/**
 * @param {string} text "Qwen/Qwen3-8B", "owner/repo:Q4_K_M", or the address of one of its pages
 * @param {string} hubUrl
 * @returns {HubName}
 */
export function readHubName(text, hubUrl) {
  const [, id, tag = "", page = ""] =
    NAME.exec(text.trim().replace(new URL("/", hubUrl).href, "").replace(HOST, "")) ?? [];
  if (!id || page.includes("..")) throw new Error("A Hugging Face id looks like Qwen/Qwen3-8B");
  const [, revision = "main", path = ""] = PAGE.exec(page) ?? [];
  return { id, revision: revision.replaceAll("/", "%2F"), path, tag };
}

/**
 * The Hub answers 401 both for a gated model and for one that does not exist; its own code tells them apart.
 * @param {HubName} name
 * @param {URL} address
 * @param {HeadersInit} [headers]
 * @returns {Promise<Response | null>} null if the repository has no such file
 */
async function get({ id, revision }, address, headers) {
  const reply = await fetch(address, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new HubClosed(
      `${address.host} cannot be reached. If you are offline, choose a preset or drop a config.json here`,
    );
  });
  const code = reply.headers.get("X-Error-Code");
  if (code === "GatedRepo" || reply.status === 403)
    throw new HubClosed(
      `${id} is gated. Sign in to Hugging Face, accept its terms, download config.json and drop it here`,
    );
  if (code === "RevisionNotFound") throw new Error(`${id} has no branch or revision "${revision}"`);
  if (code === "RepoNotFound" || reply.status === 401)
    throw new Error(
      `${id} was not found. Check the spelling; if it is private or gated, drop its config.json here`,
    );
  if (reply.status === 404) return null;
  if (!reply.ok) throw new Error(`${address.host} answered with status ${reply.status}; try again later`);
  return reply;
}

/**
 * A mirror that ignores ranges sends the whole file, and is cut off.
 * @param {Response} reply
 * @param {number} bytes
 */
async function startOf(reply, bytes) {
  const reader = reply.body?.getReader();
  const pieces = [];
  for (let size = 0; reader && size < bytes;) {
    const { value } = await reader.read();
    if (!value) break;
    pieces.push(value);
    size += value.length;
  }
  await reader?.cancel();
  return new Blob(pieces).slice(0, bytes);
}

/**
 * @param {HubName} name
 * @param {string} folder with its slash; or empty
 * @param {string} hubUrl
 * @returns {import("./checkpoint.js").Source}
 */
function sourceOf(name, folder, hubUrl) {
  const { id, revision } = name;
  return {
    async names() {
      const reply = await get(
        name,
        new URL(`/api/models/${id}${revision === "main" ? "" : `/revision/${revision}`}`, hubUrl),
      );
      if (!reply) throw new Error(`${id} was not found`);
      /** @type {{siblings?: {rfilename: string}[]}} */
      const { siblings = [] } = await reply.json();
      return siblings.flatMap(({ rfilename: path }) =>
        path.startsWith(folder) && !path.includes("..") ? path.slice(folder.length) : [],
      );
    },
    async start(file, bytes) {
      const path = folder + file.split("/").map(encodeURIComponent).join("/");
      const reply = await get(name, new URL(`/${id}/resolve/${revision}/${path}`, hubUrl), {
        Range: `bytes=0-${bytes - 1}`,
      });
      return reply && startOf(reply, bytes);
    },
  };
}

/**
 * A tag is a word of its own: F16 is not in "BF16", nor Q2_K in "Q2_K_L". Of several, the plainest name is taken.
 * @param {HubName} name
 * @param {string[][]} models
 */
function chooseGguf({ id, tag }, models) {
  if (!models.length) throw new Error(`${id} has no ${tag ? "" : "config.json and no "}GGUF file`);
  if (models.length === 1 && !tag) return { parts: models[0], checkpoint: models[0][0] };
  const wanted = tag || USUAL_TAG;
  const word = new RegExp(`(^|[-._/])${wanted.replaceAll(".", "\\.")}[-./]`, "i");
  const [parts] = models.filter(([file]) => word.test(file)).sort(([a], [b]) => a.length - b.length);
  if (parts) return { parts, checkpoint: `${id}:${wanted}` };
  const tags = models.map(([file]) => /([^-./]*)\.gguf$/i.exec(file.replace(/-\d+-of-\d+/, ""))?.[1]);
  throw new Error(`${id} has no GGUF file in ${wanted}; after a colon, name one of ${tags.join(", ")}`);
}

/**
 * @param {HubName} name
 * @param {string} hubUrl
 * @returns {Promise<object>} its spec
 */
export async function specOfHubName(name, hubUrl) {
  const { id, revision, path, tag } = name;
  const [, before = "", file = ""] = /^(.*\/)?([^/]+\.(?:gguf|json|safetensors|md))$/i.exec(path) ?? [];
  const folder = file || !path ? before : `${path}/`;
  const source = sourceOf(name, folder, hubUrl);
  if (/\.gguf$/i.test(file)) {
    const stem = (/** @type {string} */ part) => part.replace(/-\d+-of-/, "");
    const isSplit = stem(file) !== file;
    const parts = isSplit
      ? (await source.names()).filter((other) => stem(other) === stem(file)).sort()
      : [file];
    return { ...(await specOfFile(source, parts)), name: file, checkpoint: parts[0] };
  }
  // An engine that is given the id loads the main branch.
  const isMain = revision === "main";
  const named = (/** @type {object} */ spec, /** @type {string} */ checkpoint, isLoadable = isMain) => ({
    ...spec,
    name: isMain ? checkpoint : `${checkpoint} (${decodeURIComponent(revision)})`,
    checkpoint: isLoadable ? checkpoint : "",
  });

  // A repository of GGUF files may have a config.json too, but no safetensors.
  const found = tag ? null : await checkpointOf(source);
  const models = found?.hasWeights
    ? []
    : ggufModels(await (found ? source.names().catch(() => []) : source.names()));
  if (found && !models.length) return named(await found.read(), id, isMain && !folder);
  const { parts, checkpoint } = chooseGguf(name, models);
  return named(await specOfFile(source, parts), checkpoint);
}
