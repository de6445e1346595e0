// Getting a model's description from a file or from Hugging Face. Either way the server does the reading.
import { post } from "./api.js";

const FIRST_SLICE_BYTES = 2 ** 20;
const LATER_PART_BYTES = 2 ** 18;
const MAX_HEADER_BYTES = 64 * 2 ** 20;
const HUB_TIMEOUT_MS = 20_000;

/**
 * Sends only the file's start, and more if the header turns out longer, so a 40 GB GGUF costs a few MiB.
 * @param {File[]} files one, or the parts of a split GGUF
 * @returns {Promise<object>} the spec
 */
export async function specOfFiles(files) {
  const [file, ...others] = [...files].sort((a, b) => a.name.localeCompare(b.name));
  const isGguf = (await file.slice(0, 4).text()) === "GGUF";
  if (others.length && !(isGguf && /-\d+-of-\d+\.gguf$/i.test(file.name)))
    throw new Error("Drop one file, or the parts of one split GGUF");

  // A first part cannot grow by trial: cut short, its header would run into the next part's.
  const rest = others.map((part) => part.slice(0, LATER_PART_BYTES));
  for (let size = isGguf && !others.length ? FIRST_SLICE_BYTES : MAX_HEADER_BYTES / 2; ; size *= 4) {
    try {
      const { spec } = await post("/models/inspect?encoders=true", new Blob([file.slice(0, size), ...rest]));
      const name = spec.name === spec.family ? `${file.name} (${spec.family})` : spec.name;
      return { ...spec, name, ...(isGguf && { checkpoint: file.name }) };
    } catch (error) {
      const hasMore = isGguf && size < Math.min(file.size, MAX_HEADER_BYTES);
      if (!hasMore || !String(error).includes("cut short")) throw error;
    }
  }
}

/**
 * @param {string} text "Qwen/Qwen3-8B", or the address of that model's page
 * @param {string} hubUrl
 * @returns {Promise<object>} its spec
 */
export async function specOfHubId(text, hubUrl) {
  const id = /^(?:https?:\/\/[^/]+\/)?(\w[\w.-]*(?:\/\w[\w.-]*)?)(?:[/?#].*)?$/.exec(text.trim())?.[1];
  if (!id) throw new Error("A Hugging Face id looks like Qwen/Qwen3-8B");

  const address = new URL(`/${id}/resolve/main/config.json`, hubUrl);
  const reply = await fetch(address, { signal: AbortSignal.timeout(HUB_TIMEOUT_MS) }).catch(() => {
    throw new Error(
      `${address.host} cannot be reached. If you are offline, choose a preset or drop a config.json here`,
    );
  });
  // The hub answers 401 both for a gated model and for one that does not exist; this header tells them apart.
  const code = reply.headers.get("X-Error-Code");
  if (code === "GatedRepo" || reply.status === 403)
    throw new Error(
      `${id} is gated. Sign in to Hugging Face, accept its terms, download config.json and drop it here`,
    );
  if (code === "EntryNotFound")
    throw new Error(`${id} has no config.json. If it holds GGUF files, drop one here`);
  if (reply.status === 401 || reply.status === 404)
    throw new Error(
      `${id} was not found. Check the spelling; if it is private or gated, drop its config.json here`,
    );
  if (!reply.ok) throw new Error(`${address.host} answered with status ${reply.status}; try again later`);

  const { spec } = await post("/models/inspect?encoders=true", await reply.blob());
  return { ...spec, name: id, checkpoint: id };
}
