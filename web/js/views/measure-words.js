// The server's sentences about measurements and stored documents, in the terms of the page's own controls.
import { fieldNamed } from "../fields.js";
import { inWords } from "../wording.js";

/** @type {[RegExp, string][]} Advice that only a script can follow goes, and the rest names what is on screen. */
const REWORDINGS = [
  [/, batch or timed_layers\b/g, " or batch"],
  [/, timed_layers\b/g, ""],
  [/; give q_heads and head_dim instead/g, ""],
  [/\blower kv_len\b/g, "lower “Longest sequence”"],
  [/\bat kv_len (\d+)/g, "at $1 tokens"],
  [/\bscope operator\b/g, "“With its QKV projection”"],
  [/\bscope core\b/g, "“Attention alone”"],
  [/\bscope token\b/g, "“Whole token”"],
  [/\bbackend webgpu\b/g, "Native WebGPU"],
  [/\bthere is no benchmark with id \d+/g, "there is no such run on this server"],
];

/** @param {string} text */
export const forPeople = (text) =>
  inWords(REWORDINGS.reduce((said, [from, to]) => said.replace(from, to), text)).replace(
    /^(kv|model|batch)(?= )/,
    (name) => fieldNamed(name).label,
  );
