// Reading and writing the files that hold profiles, calibrations, timings and saved runs.
import { saveFile } from "./export.js";

/** @param {object} stored */
export const asText = (stored) => `${JSON.stringify({ ...stored, stored: undefined }, null, 2)}\n`;

/**
 * @param {string} name
 * @param {object} content
 */
export function saveJson(name, content) {
  saveFile(name, new Blob([asText(content)], { type: "application/json" }));
}

/**
 * A file's text, whether it was saved as UTF-8 or UTF-16, with a byte order mark or without.
 * @param {File} file
 * @param {number} maxMib
 */
export async function readText(file, maxMib) {
  if (file.size > maxMib * 2 ** 20) throw new Error(`${file.name} is over the limit of ${maxMib} MiB`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder("utf-16be").decode(bytes);
  return new TextDecoder(bytes[0] === 0xff || bytes[1] === 0 ? "utf-16le" : "utf-8").decode(bytes);
}
