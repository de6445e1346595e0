// An example request that can be edited, copied as curl and, where it changes nothing, sent.
import { send, ServerGone, TokenWithheld, wantsToken } from "../api.js";
import { offerToCopy, TOKEN_NOTE } from "../clipboard.js";
import { el, field, fill, notice, toolbar } from "../dom.js";
import * as format from "../format.js";
import { commandsOf } from "./example.js";

/** @typedef {import("./openapi.js").Route} Route */

const MAX_SHOWN_CHARACTERS = 100_000;
/** These take a POST only, and yet store nothing. */
const PURE_POSTS = ["/attention", "/models/inspect", "/serving/trace"];

/** @param {Route} route */
const isReadOnly = ({ methods, path }) => methods.includes("GET") || PURE_POSTS.includes(path);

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
  if (wantsToken(reply)) return [status, notice(new TokenWithheld().message, "error")];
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
 * @param {import("./openapi.js").Api} api
 * @param {Route} route
 */
export function tryIt(api, route) {
  const example = api.exampleOf(route);
  const { method, path, steps } = example;
  const hasBody = example.body !== undefined;
  const rows = Math.min((example.body ?? "").split("\n").length, 14);
  const body = el("textarea", { value: example.body ?? "", rows, spellcheck: false });
  const query = el("input", {
    value: example.query,
    placeholder: "name=value&name=value",
    spellcheck: false,
  });
  const [command, outcome] = [el("div"), el("div", { className: "stack outcome", role: "status" })];

  const search = () => query.value.trim().replace(/^\?/, "").replaceAll("#", "%23");
  const curl = () =>
    commandsOf(
      { ...example, query: search(), body: hasBody ? compact(body.value) : undefined },
      api.isShared,
    );

  const showCommand = () => fill(command, block(curl(), "As curl"));
  const note = api.isShared && [example, ...steps].some((one) => one.needsToken) ? TOKEN_NOTE : undefined;
  const onclick = () =>
    offerToCopy("Ask the same from a script", [{ label: `${method} ${route.path}`, text: curl(), note }]);
  const copy = el("button", { type: "button", onclick }, "Copy as curl");
  const notes = [
    steps.length > 0 && "The last command is the example; the others give it something to work on.",
    note,
  ]
    .filter(Boolean)
    .map((text) => el("p", { className: "muted" }, text));

  let turn = 0;
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const own = ++turn;
    fill(outcome, el("p", { className: "muted" }, "Waiting for the server…"));
    const shown = await send(path + (search() && `?${search()}`), {
      method,
      body: hasBody ? body.value : null,
    })
      .then(describeReply)
      .catch(() => [notice(new ServerGone().message, "error")]);
    if (own === turn) fill(outcome, ...shown);
  }

  showCommand();
  if (!isReadOnly(route) || steps.length)
    return el("div", { className: "stack" }, command, ...notes, el("div", {}, copy));
  const takesQuery = route.operation.parameters.some((/** @type {{in: string}} */ one) => one.in === "query");
  return el(
    "form",
    { className: "stack", oninput: showCommand, onsubmit: submit },
    takesQuery && field("Query string", query),
    hasBody && field("Body", body),
    command,
    ...notes,
    toolbar(el("button", { className: "primary" }, "Try it"), copy),
    outcome,
  );
}
