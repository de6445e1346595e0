// One route of the API: its fields, its replies and an example.
import { el } from "../dom.js";
import { jsonOf, needsToken } from "./openapi.js";
import { tryIt } from "./try-it.js";

/** @typedef {import("./openapi.js").Api} Api */

/**
 * Builds what a fold holds when it is first opened: schemas share parts, and unfolded they run to thousands of rows.
 * @param {HTMLDetailsElement} details
 * @param {() => Node} build
 */
function lazily(details, build) {
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/**
 * @param {Api} api
 * @param {import("./openapi.js").Member[]} members
 * @param {boolean} areFields only a request's members are marked as required
 * @returns {HTMLElement}
 */
function memberList(api, members, areFields) {
  const item = (/** @type {import("./openapi.js").Member} */ { name, schema, required }) => {
    const [inner, rules] = [api.membersOf(schema), api.rulesOf(schema)];
    const fold = el("details", {}, el("summary", {}, `Members of ${name}`));
    return el(
      "li",
      {},
      el(
        "p",
        { className: "signature" },
        el("code", {}, name),
        el("span", { className: "muted" }, api.typeOf(schema)),
        areFields && required && el("span", { className: "tag" }, "required"),
        rules.length > 0 && el("span", { className: "muted" }, rules.join("; ")),
      ),
      schema.description && el("p", {}, schema.description),
      inner.length > 0 && lazily(fold, () => memberList(api, inner, areFields)),
    );
  };
  return el("ul", { className: "members" }, ...members.map(item));
}

/**
 * @param {Api} api
 * @param {import("./openapi.js").Route} route
 */
function replies(api, { operation }) {
  return Object.entries(operation.responses).flatMap(([status, node]) => {
    const reply = api.resolve(node);
    const members = api.membersOf(jsonOf(reply)?.schema ?? {});
    const types = Object.keys(reply.content ?? {}).join(", ");
    return [
      el(
        "p",
        {},
        el("b", {}, status === "default" ? "Otherwise" : status),
        ` ${reply.description} `,
        el("code", { className: "muted" }, types),
      ),
      members.length > 0 && memberList(api, members, false),
    ];
  });
}

/**
 * @param {Api} api
 * @param {import("./openapi.js").Route} route
 */
function contents(api, route) {
  const fields = api.fieldsOf(route);
  const { description } = route.operation;
  const either = route.methods.length > 1 && "Send them as a JSON body, or in a query string.";
  return el(
    "div",
    { className: "contents" },
    el(
      "div",
      { className: "stack example" },
      ...(description?.split("\n\n") ?? []).map((/** @type {string} */ text) => el("p", {}, text)),
      needsToken(route) && el("p", { className: "muted" }, "On a shared server, this needs its token."),
      el("h3", {}, "Example"),
      tryIt(api, route),
    ),
    el(
      "div",
      { className: "stack" },
      el("h3", {}, "Fields"),
      el("p", { className: "muted" }, fields.length ? either : "None."),
      el("div", { className: "fields" }, fields.length > 0 && memberList(api, fields, true)),
      el("h3", {}, "Reply"),
      el("div", { className: "stack replies" }, ...replies(api, route)),
    ),
  );
}

/**
 * @param {Api} api
 * @param {import("./openapi.js").Route} route
 */
export function routeCard(api, route) {
  const summary = el(
    "summary",
    {},
    el(
      "span",
      { className: "methods" },
      ...route.methods.map((method) => el("span", { className: `method ${method.toLowerCase()}` }, method)),
    ),
    el("code", {}, route.path),
    el("span", { className: "muted" }, route.operation.summary),
  );
  return lazily(el("details", { id: route.id, className: "route" }, summary), () => contents(api, route));
}
