// The candidates' warnings, each said once, with the devices that it concerns.
import { el, fill, notice } from "../dom.js";
import * as format from "../format.js";
import { inWords } from "../wording.js";
import { nameIn } from "./shortlist-trials.js";

const [WARNINGS_IN_VIEW, NAMED_DEVICES] = [4, 3];

/**
 * Those that concern the most devices lead.
 * @param {import("../replies.js").ShortlistDevice[]} devices
 */
function gathered(devices) {
  /** @type {Map<string, string[]>} */
  const concerned = new Map();
  for (const device of devices)
    for (const text of device.warnings) concerned.set(text, [...(concerned.get(text) ?? []), nameIn(device)]);
  return [...concerned]
    .sort((a, b) => b[1].length - a[1].length)
    .map(([text, names]) => {
      if (names.length === devices.length || names.every((name) => text.includes(name))) return text;
      const more = names.length > NAMED_DEVICES ? ` and ${names.length - NAMED_DEVICES} more` : "";
      return `${names.slice(0, NAMED_DEVICES).join(", ")}${more}: ${text}`;
    });
}

/**
 * @param {HTMLElement} element
 * @param {string[]} own the page's
 * @param {import("../replies.js").Shortlist} reply
 */
export function showShortlistWarnings(element, own, { devices, left_out, smallest }) {
  const texts = [
    ...own,
    ...(smallest === undefined ? ["Devices are not counted: with this model, that is too much work."] : []),
    ...left_out.map((device) => inWords(`${nameIn(device)} is left out: ${device.reason}.`)),
    ...gathered(devices).map((text) => inWords(text)),
  ];
  const notices = texts.map((text) => notice(text));
  const folded = notices.splice(WARNINGS_IN_VIEW);
  const summary = el("summary", {}, format.counted(folded.length, "more warning"));
  fill(
    element,
    ...notices,
    folded.length > 0 && el("details", {}, summary, el("div", { className: "stack" }, ...folded)),
  );
  element.hidden = !texts.length;
}
