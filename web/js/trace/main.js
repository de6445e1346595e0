// The trace page: asks for the trace that the form describes, and steps through its tiles.
import { fieldOf, coalesced, request, send, ServerGone, TokenWithheld, wantsToken } from "../api.js";
import { byId, el, fill, messageOf, notice, tile, withLabel } from "../dom.js";
import { saveFile } from "../export.js";
import { cellAt, short } from "./heat-map.js";
import { control, form, query, readLink, writeLink } from "./settings.js";
import { drawTiles, originOf, stepsOf } from "./steps.js";

const tiles = /** @type {HTMLCanvasElement} */ (byId("tiles"));
const fieldError = el("p", { id: "field-error", className: "field-error", role: "alert" });

/** @type {import("./steps.js").Trace | undefined} the last that the server gave */
let shown;
let linkWarnings = readLink();
let linkTimer = 0;

/** @param {import("./steps.js").Trace} trace */
function showPosition(trace) {
  const { settings, query_tiles, key_tiles, tensors } = trace;
  const [index, count] = [settings.query_tile * key_tiles + settings.key_tile, query_tiles * key_tiles];
  const [queries, keys] = originOf(trace).map(
    (first, axis) => `${first} to ${first + tensors.scores.dims[axis] - 1}`,
  );
  byId("position").textContent = `Tile ${index + 1} of ${count}`;
  byId("span").textContent = `Queries ${queries} meet keys ${keys}.`;
  byId("previous").toggleAttribute("disabled", index === 0);
  byId("next").toggleAttribute("disabled", index === count - 1);
  drawTiles(tiles, trace);
}

function show() {
  if (!shown) return;
  const figure = (/** @type {number | null} */ value) => (value === null ? "not finite" : short(value));
  const { error, warnings } = shown;
  showPosition(shown);
  byId("errors").hidden = false;
  fill(
    byId("errors"),
    tile("Largest error", figure(error.max_abs), "of the output, against exact attention"),
    tile("Relative error", figure(error.relative), "the difference's norm over the exact one"),
    tile("Error of exp", figure(error.max_abs_exp), "the largest in this tile's P"),
  );
  fill(byId("warnings"), ...[...linkWarnings, ...warnings].map((text) => notice(text)));
  fill(byId("steps"), ...stepsOf(shown));
}

/**
 * A refusal that names a field stands beside it. The last good maps stay, greyed.
 * @param {string} message empty when all is well
 * @param {string} [field]
 */
function showProblem(message, field = "") {
  const culprit = [...form.querySelectorAll("input")].find(({ name }) => name === field);
  if (culprit) message = withLabel(message, field, culprit);
  Object.assign(byId("problem"), { textContent: message, hidden: !message || Boolean(culprit) });
  document.body.classList.toggle("stale", Boolean(message));
  byId("download").toggleAttribute("disabled", Boolean(message));
  for (const input of form.querySelectorAll("input")) {
    input.ariaInvalid = String(input === culprit);
    input.removeAttribute("aria-describedby");
  }
  fieldError.remove();
  fieldError.textContent = message;
  culprit?.closest("label")?.after(fieldError);
  culprit?.setAttribute("aria-describedby", fieldError.id);
}

const route = () => `/attention/trace?${query()}`;

/** A plain link could not carry the token. */
async function download() {
  const reply = await send(`${route()}&format=tar`).catch(() => null);
  if (reply?.ok) saveFile("trace.tar", await reply.blob());
  else if (reply && wantsToken(reply)) showProblem(new TokenWithheld().message);
  else showProblem(reply ? `The download failed with status ${reply.status}.` : new ServerGone().message);
}

const refresh = coalesced(async () => {
  control("order").disabled = control("exp").value === "exact";
  try {
    shown = await request(route());
    show();
    showProblem("");
  } catch (error) {
    showProblem(messageOf(error), fieldOf(error));
    if (error instanceof ServerGone)
      byId("problem").append(
        " ",
        el("button", { type: "button", className: "quiet", onclick: refresh }, "Try again"),
      );
  }
});

function changed() {
  clearTimeout(linkTimer);
  linkTimer = setTimeout(writeLink, 150); // a held arrow key would pass the browser's limit on rewrites
  refresh();
}

/** @param {number[]} position a query tile and a key tile */
function goTo(position) {
  [control("query_tile").value, control("key_tile").value] = position.map(String);
  changed();
}

/** @param {number} steps in the order in which a kernel takes the tiles */
function advance(steps) {
  if (!shown) return;
  const { query_tiles, key_tiles } = shown;
  const index = Number(control("query_tile").value) * key_tiles + Number(control("key_tile").value) + steps;
  if (index >= 0 && index < query_tiles * key_tiles) goTo([Math.floor(index / key_tiles), index % key_tiles]);
}

form.addEventListener("input", ({ target }) =>
  target instanceof HTMLElement && "retiles" in target.dataset ? goTo([0, 0]) : changed(),
);
byId("download").onclick = download;
byId("previous").onclick = () => advance(-1);
byId("next").onclick = () => advance(1);
tiles.addEventListener(
  "click",
  (event) => shown && goTo(cellAt(event, tiles, [shown.query_tiles, shown.key_tiles])),
);
addEventListener("keydown", ({ key, target, altKey, metaKey, defaultPrevented }) => {
  if (
    defaultPrevented ||
    altKey ||
    metaKey ||
    target instanceof HTMLInputElement ||
    target instanceof HTMLSelectElement
  )
    return;
  if (key === "ArrowLeft" || key === "ArrowRight") advance(key === "ArrowLeft" ? -1 : 1);
});
addEventListener("hashchange", () => {
  linkWarnings = readLink();
  refresh();
});
document.addEventListener("theme-changed", show);
refresh();
