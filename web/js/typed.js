// Values as people type them.

/**
 * Reads "8192", "8,192" and "8k" alike. Other text is left for the server to refuse.
 * @param {string} text
 * @returns {unknown}
 */
export function typed(text) {
  const [, digits, suffix] = /^\s*(\d{1,3}(?:[, ]\d{3})+|\d*\.?\d+)\s*([km]?)\s*$/i.exec(text) ?? [];
  if (digits)
    return (
      Number(digits.replace(/[, ]/g, "")) * 1024 ** (suffix ? "km".indexOf(suffix.toLowerCase()) + 1 : 0)
    );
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
