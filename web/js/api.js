// The server's API. Paths are relative, so the page also works behind a proxy's prefix.
import { askForToken, tokenHeaders } from "./token.js";

/**
 * The page always asks for an explanation, and shows no estimate on a device of unknown memory.
 * @typedef {import("./replies.js").Memory} AnyMemory
 * @typedef {Omit<{[Key in keyof AnyMemory]: NonNullable<AnyMemory[Key]>}, "obstacle"> & Pick<AnyMemory, "obstacle">} Memory
 * @typedef {import("./replies.js").Estimate} AnyEstimate
 * @typedef {Omit<Required<AnyEstimate>, "memory" | "speculation"> & Pick<AnyEstimate, "speculation"> & {memory: Memory}} Estimate
 */

/** What a proxy answers for a server that is down. */
const GATEWAY_STATUSES = [502, 503, 504];

export class ServerGone extends Error {
  constructor() {
    super("The pertoken server does not answer. Is it still running?");
  }
}

/** The server's answer to a request that it will not take. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} [field] at fault, as the API spells it: "overrides.kv_heads"
   * @param {number} [status]
   */
  constructor(message, field = "", status = 400) {
    super(message);
    this.field = field;
    this.status = status;
  }
}

/**
 * The field that an error blames, or "".
 * @param {unknown} error
 */
export const fieldOf = (error) => (error instanceof Refusal ? error.field : "");

/** The user was asked for the token, and gave none. */
export class TokenWithheld extends Error {
  constructor() {
    super("This server is shared, so that needs its token. Ask whoever runs it, then try again.");
  }
}

/** @type {Map<string, string>} The JSON last posted to each route, for "copy as curl". */
export const lastPosted = new Map();

/** @type {Map<string, {query: string, file: string}>} Likewise the last file's query string and name. */
export const lastUploaded = new Map();

/** @type {Set<string>} And the routes that were only read. */
export const routesRead = new Set();

/**
 * A proxy's own sign-in answers with the same status.
 * @param {Response} reply
 */
export const wantsToken = (reply) => Boolean(reply.headers.get("WWW-Authenticate")?.includes("pertoken"));

/**
 * Like fetch, but with the token, which it asks for if the server wants one.
 * @param {string} route
 * @param {RequestInit} [init]
 */
export async function send(route, init) {
  for (;;) {
    const headers = { ...init?.headers, ...tokenHeaders() };
    const reply = await fetch(`api/v1${route}`, { ...init, headers });
    if (!wantsToken(reply) || !(await askForToken())) return reply;
  }
}

/**
 * A reply's body, and the entity tag that a stored document comes with.
 * @param {string} route
 * @param {RequestInit} [init]
 * @returns {Promise<{body: any, etag: string}>}
 */
export async function requestTagged(route, init) {
  const lost = () => {
    init?.signal?.throwIfAborted();
    throw new ServerGone();
  };
  if (!init?.method) routesRead.add(route.split("?")[0]);
  const reply = await send(route, init).catch(lost);
  const body = await reply.json().catch((error) => (error.name === "SyntaxError" ? null : lost()));
  init?.signal?.throwIfAborted();
  if (!body?.detail && GATEWAY_STATUSES.includes(reply.status)) throw new ServerGone();
  if (reply.ok) return { body, etag: reply.headers.get("ETag") ?? "" };
  if (wantsToken(reply)) throw new TokenWithheld();
  const message = body?.detail ?? `The server answered with status ${reply.status}`;
  throw new Refusal(message, body?.field, reply.status);
}

/**
 * @param {string} route
 * @param {RequestInit} [init]
 * @returns {Promise<any>}
 */
export const request = async (route, init) => (await requestTagged(route, init)).body;

/**
 * @param {string} route
 * @param {unknown} body a Blob or a form goes as it is, anything else as JSON
 * @param {{signal?: AbortSignal, aside?: boolean}} [options] a question asked aside is not the one that
 *   "copy as curl" gives
 */
export function post(route, body, { signal, aside } = {}) {
  const sent = body instanceof Blob || body instanceof FormData ? body : JSON.stringify(body);
  if (typeof sent === "string" && !aside) lastPosted.set(route, sent);
  return request(route, { method: "POST", body: sent, signal });
}

const PROGRESS_MS = 250;

/**
 * Posts a file for long work, with the fields in the query string. To abort it cancels the work.
 * @param {string} route
 * @param {File} file
 * @param {Record<string, unknown>} fields
 * @param {{signal: AbortSignal, onProgress: (share: number) => void}} options
 */
export async function upload(route, file, fields, { signal, onProgress }) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(fields))
    if (value !== null && value !== undefined)
      query.set(name, typeof value === "object" ? JSON.stringify(value) : String(value));
  lastUploaded.set(route, { query: String(query), file: file.name });
  // randomUUID is missing from a page that came over plain HTTP.
  const id = `page-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  query.set("progress_id", id);
  // The work is not listed until the file has arrived, nor once it has ended.
  const ask = () =>
    request(`/simulations/${id}`, { signal }).then(
      ({ progress }) => onProgress(progress),
      () => {},
    );
  const timer = setInterval(coalesced(ask), PROGRESS_MS);
  try {
    return await request(`${route}?${query}`, { method: "POST", body: file, signal });
  } finally {
    clearInterval(timer);
  }
}

/**
 * @param {object} scenario
 * @param {{signal?: AbortSignal, aside?: boolean}} options
 * @returns {Promise<Estimate>}
 */
export async function explainedEstimate(scenario, options) {
  const estimate = await post("/estimate", { ...scenario, explain: true }, options);
  if (estimate.memory.budget_bytes !== null) return estimate;
  throw new Refusal(
    "This device's memory is not known. Pick it from the list to say how much it has",
    "hardware",
  );
}

/**
 * Makes `work` run once at a time. Calls that come meanwhile fold into one more run, so fast typing
 * neither floods the server nor lets an old answer land after a new one.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
