// Saving what is on screen as a file.
import { el } from "./dom.js";
import { subject } from "./subject.js";

const BYTE_ORDER_MARK = "\uFEFF";

/**
 * @param {string} name
 * @param {Blob} content
 */
export function saveFile(name, content) {
  const href = URL.createObjectURL(content);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/**
 * A spreadsheet runs a cell that starts like a formula, so such text gets an apostrophe in front.
 * @param {unknown} value
 */
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * @typedef {object} Formats what to save, asked for at the click
 * @property {() => Promise<Blob>} [png]
 * @property {() => unknown[][]} csv rows, the headings first
 * @property {() => object} json
 * @property {() => import("./subject.js").Subject} [about] if it is not what the view is about
 */

/**
 * Repeats on every row what all of them are of, so that rows from several files can share a sheet.
 * @param {unknown[][]} rows the headings first
 * @param {Record<string, unknown>} columns
 */
function withColumns([headings, ...rows], columns) {
  const names = Object.keys(columns).filter((name) => !headings.includes(name));
  const cells = names.map((name) => columns[name]);
  return [
    [...headings, ...names],
    ...rows.map((row) => [...headings.map((_, index) => row[index]), ...cells]),
  ];
}

/**
 * A list has no room for a member, so each of its items gets it.
 * @param {object} content
 * @param {Record<string, unknown>} settings
 */
const withSettings = (content, settings) =>
  Array.isArray(content) ? content.map((item) => ({ settings, ...item })) : { settings, ...content };

/**
 * A button for each format.
 * @param {string} title names the files
 * @param {Formats} formats
 */
export function exportButtons(title, { png, csv, json, about = subject }) {
  const stem = `pertoken-${title.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`;
  const lines = () => withColumns(csv(), about().columns).map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const makers = {
    png,
    // Without the mark, Excel reads a µ or a × in the wrong encoding.
    csv: () => new Blob([BYTE_ORDER_MARK, ...lines()], { type: "text/csv" }),
    json: () =>
      new Blob([JSON.stringify(withSettings(json(), about().columns), null, 2), "\n"], {
        type: "application/json",
      }),
  };
  const buttons = Object.entries(makers).map(([extension, make]) => {
    if (!make) return null;
    const onclick = async () => saveFile(`${stem}.${extension}`, await make());
    const name = extension.toUpperCase();
    return el("button", { type: "button", className: "quiet", title: `Save as ${name}`, onclick }, name);
  });
  return el("div", { className: "exports", role: "group", ariaLabel: "Export" }, ...buttons);
}
