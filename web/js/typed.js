// Values as people type them.

/**
 * A comma is the decimal mark, unless it parts whole thousands: "2,50" and "0,125", but "1,250". NaN if it is no number.
 * @param {string} digits
 */
export function numberIn(digits) {
  if (/^[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?$/.test(digits)) return Number(digits.replace(/[, ]/g, ""));
  if (/^[1-9]\d{0,2}([. ]\d{3})+,\d+$/.test(digits))
    return Number(digits.replace(/[. ]/g, "").replace(",", "."));
  return /^\d*[.,]?\d+$|^\d+[.,]$/.test(digits) ? Number(digits.replace(",", ".")) : NaN;
}

/** @type {Record<string, number>} */
const SUFFIXES = { "": 1, k: 1024, m: 1024 ** 2 };

/**
 * Reads "8192", "8,192" and "8k" alike, and "90%" as 0.9. Other text is left for the server to refuse.
 * @param {string} text
 * @returns {unknown}
 */
export function typed(text) {
  const [, digits = "", suffix = ""] = /^([\d., ]*\d) *([km%]?)$/i.exec(text.trim()) ?? [];
  const number = numberIn(digits);
  if (Number.isFinite(number)) return suffix === "%" ? number / 100 : number * SUFFIXES[suffix.toLowerCase()];
  try {
    // The server reads null as "not given", and JSON sends an infinity as null.
    const value = JSON.parse(text);
    return JSON.stringify(value) === "null" ? text : value;
  } catch {
    return text;
  }
}

/**
 * The items of "3,1", of "3 1", or of a list in JSON.
 * @param {string} text
 * @returns {unknown[]}
 */
export function listOf(text) {
  const value = typed(text);
  return Array.isArray(value) ? value : text.split(/[\s,]+/).filter(Boolean);
}

/** @param {string} text an id, or a document as JSON */
export const idOrDocument = (text) => (text.startsWith("{") ? typed(text) : text);

/**
 * A value of the API as the state holds it.
 * @param {unknown} value
 */
export function textOf(value) {
  if (!Array.isArray(value)) return typeof value === "object" ? JSON.stringify(value) : String(value);
  const items = value.map((item) => (typeof item === "string" ? idOrDocument(item) : item));
  return items.some((item) => typeof item === "object") ? JSON.stringify(items) : items.join();
}
