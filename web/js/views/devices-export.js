// The files of both Devices views. Each has all the settings that its figures rest on.
import { exportButtons } from "../export.js";
import { currentLink } from "../state.js";
import { subject } from "../subject.js";

/**
 * @template Reply
 * @param {string} title
 * @param {string[]} columns the settings follow them
 * @param {(reply: Reply) => Record<string, unknown>[]} rowsOf a member of a row outranks the setting of its name
 */
export function deviceExports(title, columns, rowsOf) {
  /** @type {{request: object, reply: Reply & {settings: object}}} */
  let shown;
  function csv() {
    const settings = { ...shown.reply.settings, ...subject().columns };
    const headings = [...new Set([...columns, ...Object.keys(subject().columns)])];
    const rows = rowsOf(shown.reply).map((row) => ({ ...settings, ...row }));
    return [headings, ...rows.map((row) => headings.map((key) => row[key]))];
  }
  const json = () => ({ link: currentLink(), request: shown.request, ...shown.reply });
  return {
    element: exportButtons(title, { csv, json }),
    /** @param {typeof shown} answer */
    offer: (answer) => void (shown = answer),
  };
}
