// Building elements. Children that are strings become text nodes, so no user's text is ever parsed as HTML.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children, skipping the empty ones.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Like `fill`, for children that are made anew: the focus goes back to the element of the same id.
 * @param {Element} element
 * @param {...Child} children
 */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement?.id;
  fill(element, ...children);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/**
 * A card's heading, with its controls at the other end.
 * @param {string} title
 * @param {...Child} controls
 */
export const cardHead = (title, ...controls) =>
  el("div", { className: "card-head" }, el("h2", {}, title), ...controls);

/** @param {...Child} controls */
export const toolbar = (...controls) => el("div", { className: "toolbar" }, ...controls);

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [className]
 */
export function field(label, control, className = "") {
  return el("label", { className: `field ${className}` }, el("span", {}, label), control);
}

/**
 * @param {string} text
 * @param {"warning" | "error"} [tone]
 */
export function notice(text, tone = "warning") {
  return el("p", { className: `notice ${tone}` }, text);
}

/**
 * @param {HTMLElement} element
 * @param {string[]} warnings
 */
export function showWarnings(element, warnings) {
  fill(element, ...warnings.map((text) => notice(text)));
  element.hidden = !warnings.length;
}

/**
 * Where its columns lack room they are squeezed, and failing that each row stacks its cells under their headings.
 * @param {Child[]} headings
 * @param {HTMLTableRowElement[]} rows
 */
export function table(headings, rows) {
  const head = el(
    "thead",
    {},
    el("tr", {}, ...headings.map((heading) => (heading ? el("th", { scope: "col" }, heading) : el("td")))),
  );
  for (const { cells } of rows)
    if (cells.length === headings.length)
      [...cells].forEach(
        (cell, index) => (cell.dataset.heading = head.rows[0].cells[index].textContent ?? ""),
      );
  // This has the frame's width and no height, so stacking does not call its observer again.
  const ruler = el("div");
  const frame = el("div", { className: "scroller" }, ruler, el("table", {}, head, el("tbody", {}, ...rows)));
  new ResizeObserver(() => {
    for (const look of ["", "squeezed", "stacked"]) {
      frame.className = `scroller ${look}`;
      if (frame.scrollWidth <= frame.clientWidth) break;
    }
  }).observe(ruler);
  return frame;
}

/**
 * One headline figure; put several in a `.tiles`.
 * @param {string} title
 * @param {string} figure
 * @param {string} detail
 * @param {string} [tone]
 */
export function tile(title, figure, detail, tone = "") {
  return el(
    "div",
    { className: "card" },
    el("h3", {}, title),
    el("strong", { className: tone }, figure),
    el("p", { className: "muted" }, detail),
  );
}

/**
 * @param {Child} heading
 * @param {Child[]} cells
 */
export function tableRow(heading, cells) {
  return el("tr", {}, el("th", { scope: "row" }, heading), ...cells.map((cell) => el("td", {}, cell)));
}

/**
 * A modal dialog that closes on Escape or a click outside it, and then leaves the page.
 * @param {string} label
 * @param {...Child} children
 */
export function openDialog(label, ...children) {
  const dialog = el("dialog", { ariaLabel: label }, el("div", { className: "card" }, ...children));
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return /[.?]$/.test(text) ? text : `${text}.`;
}

/** A label that reads on into its field, and so cannot be the subject of a sentence. */
const PHRASE = /^or |^(From|To)$| (of|in|within|by ±)$/;

/**
 * Puts a control's label in place of the field's name, where that opens the sentence or one of its clauses.
 * @param {string} message
 * @param {string} path of the field, such as "overrides.kv_heads"; a message may leave out its start
 * @param {HTMLElement} control
 */
export function withLabel(message, path, control) {
  const label = control.closest(".field")?.querySelector("span")?.textContent;
  if (!label) return message;
  const names = [path, path.slice(path.lastIndexOf(".") + 1)];
  const clauses = message.split(", ");
  for (const [i, clause] of clauses.entries()) {
    const name = names.find((one) => clause.startsWith(`${one} `));
    if (!name) continue;
    clauses[i] = (PHRASE.test(label) ? `“${label}”` : label) + clause.slice(name.length);
    break;
  }
  return clauses.join(", ");
}
