// One made-up trace of requests, in each layout that /serving/trace reads.

/** @typedef {{ms: number, input: number, output: number, ids: number[]}} Request */

const BLOCK_TOKENS = 512;

/**
 * Poisson arrivals with long-tailed lengths. Each request opens with one of a few documents.
 * @param {number} count
 * @param {number} perSecond
 * @returns {Generator<Request>}
 */
export function* madeUp(count, perSecond) {
  let state = 1;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  for (let i = 0, ms = 0, fresh = 1000; i < count; i++, ms += (-Math.log(uniform()) * 1000) / perSecond) {
    const input = Math.round(60 * 100 ** uniform());
    const document = 10 * Math.floor(20 * uniform());
    const blocks = Math.ceil(input / BLOCK_TOKENS);
    const ids = Array.from({ length: blocks }, (_, at) =>
      at < Math.min(4, blocks - 1) ? document + at : fresh++,
    );
    yield { ms: Math.round(ms), input, output: Math.round(10 * 80 ** uniform()), ids };
  }
}

/** @param {number} ms */
const date = (ms) =>
  new Date(Date.UTC(2023, 11, 31, 23, 59, 50) + ms).toISOString().slice(0, -1).replace("T", " ");

/** @type {Record<string, {header: string, row: (request: Request) => string}>} */
export const LAYOUTS = {
  azure: {
    header: "TIMESTAMP,ContextTokens,GeneratedTokens\n",
    row: ({ ms, input, output }) => `${date(ms)}0000,${input},${output}\n`,
  },
  burstgpt: {
    header: "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n",
    row: ({ ms, input, output }) => `${ms / 1000},ChatGPT,${input},${output},${input + output},API log\n`,
  },
  mooncake: {
    header: "",
    row: ({ ms, input, output, ids }) =>
      `{"timestamp": ${ms}, "input_length": ${input}, "output_length": ${output}, "hash_ids": [${ids.join(", ")}]}\n`,
  },
  plain: {
    header: "time,prompt_tokens,output_tokens\n",
    row: ({ ms, input, output }) => `${ms / 1000},${input},${output}\n`,
  },
};

/**
 * @param {string} layout
 * @param {Iterable<Request>} requests
 */
export const traceFile = (layout, requests) =>
  LAYOUTS[layout].header + Array.from(requests, LAYOUTS[layout].row).join("");
