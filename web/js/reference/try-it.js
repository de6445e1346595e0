// An example request that can be edited, copied as curl and, where it changes nothing, sent.
import { send, ServerGone } from "../api.js";
import { curlCommand, offerToCopy } from "../clipboard.js";
import { el, field, fill, notice, toolbar } from "../dom.js";
import * as format from "../format.js";
import { needsToken } from "./openapi.js";

/** @typedef {import("./openapi.js").Route} Route */

const MAX_SHOWN_CHARACTERS = 100_000;
/** These take a POST only, and yet store nothing. */
const PURE_POSTS = ["/attention", "/models/inspect"];

/** @param {Route} route */
const isReadOnly = ({ methods, path }) =>
  (methods.includes("GET") && !path.includes("{")) || PURE_POSTS.includes(path);

/** @param {string} text JSON goes on one line; other text stays as it is, for the server to refuse */
function compact(text) {
  try {
    return JSON.stringify(JSON.parse(text));
  } catch {
    return text;
  }
}

/**
 * @param {string} text
 * @param {string} label
 */
const block = (text, label) =>
  el("pre", { tabIndex: 0, role: "group", ariaLabel: label }, el("code", {}, text));

/** @param {Response} reply */
async function describeReply(reply) {
  const type = reply.headers.get("Content-Type") ?? "";
  const content = await reply.blob();
  const status = el(
    "p",
    { className: reply.ok ? "good" : "bad" },
    `${reply.status} ${reply.statusText}, ${format.bytes(content.size)}`,
  );
  if (!/json|text/.test(type))
    return [status, notice(`The reply is ${type}. Fetch it with the command above.`)];
  const raw = await content.text();
  if (type.includes("problem+json")) return [status, notice(JSON.parse(raw).detail, "error")];
  const text = type.includes("json") ? JSON.stringify(JSON.parse(raw), null, 2) : raw;
  return [
    status,
    block(text.slice(0, MAX_SHOWN_CHARACTERS), "The reply"),
    text.length > MAX_SHOWN_CHARACTERS && notice("This is only the start. The command above fetches it all."),
  ];
}

/**
 * @param {Route} route
 * @param {unknown} example its body
 * @param {boolean} hasFields
 */
export function tryIt(route, example, hasFields) {
  const method = route.methods[route.methods.length - 1];
  const text = JSON.stringify(example, null, 2) ?? "";
  const rows = Math.min(text.split("\n").length, 14);
  const body = el("textarea", { value: text, rows, spellcheck: false });
  const query = el("input", { placeholder: "name=value&name=value", spellcheck: false });
  const [command, outcome] = [el("div"), el("div", { className: "stack outcome", role: "status" })];
  const takesFile = example === undefined && Boolean(route.operation.requestBody);

  function target() {
    const search = query.value.trim().replace(/^\?/, "").replaceAll("#", "%23");
    return route.path.replace("{id}", "ID") + (search && `?${search}`);
  }

  const curl = () =>
    curlCommand(target(), {
      method,
      body: example === undefined ? undefined : compact(body.value),
      takesFile,
      needsToken: needsToken(route),
    });

  const showCommand = () => fill(command, block(curl(), "As curl"));
  const onclick = () =>
    offerToCopy("Ask the same from a script", [{ label: `${method} ${route.path}`, text: curl() }]);
  const copy = el("button", { type: "button", onclick }, "Copy as curl");

  let turn = 0;
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const own = ++turn;
    fill(outcome, el("p", { className: "muted" }, "Waiting for the server…"));
    const shown = await send(target(), { method, body: example === undefined ? null : body.value })
      .then(describeReply)
      .catch(() => [notice(new ServerGone().message, "error")]);
    if (own === turn) fill(outcome, ...shown);
  }

  showCommand();
  if (!isReadOnly(route) || takesFile) return el("div", { className: "stack" }, command, el("div", {}, copy));
  return el(
    "form",
    { className: "stack", oninput: showCommand, onsubmit: submit },
    example !== undefined ? field("Body", body) : hasFields && field("Query string", query),
    command,
    toolbar(el("button", { className: "primary" }, "Try it"), copy),
    outcome,
  );
}
