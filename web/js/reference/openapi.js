// Reads the server's OpenAPI document into routes, and its schemas into words.

/**
 * @typedef {Record<string, any>} Schema
 * @typedef {{name: string, schema: Schema, required: boolean}} Member
 *
 * @typedef {object} Route
 * @property {string} id
 * @property {string[]} methods GET and POST of one calculation are one route; the last is used in examples
 * @property {string} path
 * @property {string} group
 * @property {Record<string, any>} operation of the last method
 *
 * @typedef {{method: string, path: string, body: unknown, gives_id?: boolean, in_background?: boolean, is_slow?: boolean}} Step
 *
 * @typedef {object} Example
 * @property {string} method
 * @property {string} path which keeps its {id} if a step gives that
 * @property {string} query
 * @property {string} [body]
 * @property {boolean} needsToken on a shared server
 * @property {(Step & {needsToken: boolean})[]} steps to take first
 */

const METHODS = ["get", "post", "put", "delete"];

/** Counts and lengths have limits such as 2^30, which are hard to recognise in digits. */
export function figure(/** @type {number} */ value) {
  if (value >= 2 ** 20 && Number.isInteger(Math.log2(value))) return `2^${Math.log2(value)}`;
  const isPlain = !value || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e10);
  return isPlain ? value.toLocaleString("en") : value.toExponential().replace("+", "");
}

export class Api {
  /**
   * @param {Record<string, any>} document
   * @param {boolean} isShared the server asks for its token
   */
  constructor(document, isShared) {
    this.isShared = isShared;
    this.document = document;
  }

  /** @returns {Route[]} */
  get routes() {
    return Object.entries(this.document.paths).flatMap(([path, item]) => {
      const isOne = item.get && item.post && item.get.summary === item.post.summary;
      return METHODS.filter((method) => item[method] && !(isOne && method === "get")).map((method) => ({
        id: `${method}${path}`.replace(/\W+/g, "-").replace(/-$/, ""),
        methods: isOne && method === "post" ? ["GET", "POST"] : [method.toUpperCase()],
        path,
        group: item[method].tags?.[0] ?? "Other",
        operation: item[method],
      }));
    });
  }

  /**
   * Follows `$ref`. What stands beside a reference wins over what it refers to.
   * @param {Schema} [node]
   * @returns {Schema}
   */
  resolve({ $ref, ...own } = {}) {
    if (!$ref) return own;
    const keys = String($ref).split("/").slice(1);
    return { ...this.resolve(keys.reduce((found, key) => found[key], this.document)), ...own };
  }

  /**
   * @param {Schema} schema
   * @returns {Schema[]}
   */
  #alternatives(schema) {
    return (schema.oneOf ?? schema.anyOf ?? []).map((/** @type {Schema} */ one) => this.resolve(one));
  }

  /**
   * @param {Schema} node
   * @returns {string}
   */
  typeOf(node) {
    const schema = this.resolve(node);
    const own = [schema.type ?? []].flat().map((type) => {
      const items = type === "array" && schema.items && this.typeOf(schema.items);
      return items ? `array of ${items.includes(" or ") ? `(${items})` : items}` : type;
    });
    const types = own.length ? own : this.#alternatives(schema).map((one) => this.typeOf(one));
    return [...new Set(types)].join(" or ") || (this.membersOf(schema).length ? "object" : "any");
  }

  /**
   * The members of an object, of the objects in an array, or of whichever alternatives are objects.
   * @param {Schema} node
   * @returns {Member[]}
   */
  membersOf(node) {
    const schema = this.resolve(node);
    const own = Object.entries(schema.properties ?? {}).map(([name, member]) => ({
      name,
      schema: this.resolve(member),
      required: Boolean(schema.required?.includes(name)),
    }));
    const parts = [
      ...(schema.allOf ?? []),
      ...this.#alternatives(schema),
      schema.items,
      schema.additionalProperties,
    ];
    const all = [...own, ...parts.flatMap((part) => (part instanceof Object ? this.membersOf(part) : []))];
    return all.filter((member) => member === all.find(({ name }) => name === member.name));
  }

  /**
   * A value's default and limits, in words.
   * @param {Schema} node
   * @returns {string[]}
   */
  rulesOf(node) {
    const schema = this.resolve(node);
    /** @type {(least: number | undefined, most: number | undefined, unit?: string) => string | false} */
    const span = (least, most, unit = "") => {
      if (most === undefined) return least !== undefined && `at least ${figure(least)}${unit}`;
      return `${least === undefined ? "at most" : `${figure(least)} to`} ${figure(most)}${unit}`;
    };
    const rules = [
      "default" in schema && `default ${JSON.stringify(schema.default)}`,
      span(schema.minimum, schema.maximum),
      "exclusiveMinimum" in schema && `above ${figure(schema.exclusiveMinimum)}`,
      span(schema.minLength, schema.maxLength, " characters"),
      span(schema.minItems, schema.maxItems, " items"),
      schema.enum && `one of ${schema.enum.map(String).join(", ")}`,
    ].filter(Boolean);
    return [...new Set([...rules, ...this.#alternatives(schema).flatMap((one) => this.rulesOf(one))])];
  }

  /**
   * The fields of a request: those of its path, then those of its JSON body or else of its query string.
   * @param {Route} route
   * @returns {Member[]}
   */
  fieldsOf({ operation }) {
    const inBody = this.membersOf(jsonOf(this.resolve(operation.requestBody))?.schema ?? {});
    /** @type {Member[]} */
    const parameters = (operation.parameters ?? []).map((/** @type {Schema} */ node) => {
      const { name, description, required = false, schema, ...rest } = this.resolve(node);
      const resolved = this.resolve(schema ?? jsonOf(rest)?.schema);
      return { name, required, schema: { ...resolved, description: description ?? resolved.description } };
    });
    const isInBody = (/** @type {Member} */ { name }) =>
      inBody.some((member) => member.name === name.split(".")[0]);
    return [...parameters.filter((parameter) => !isInBody(parameter)), ...inBody];
  }

  /**
   * @param {Route} route
   * @returns {Example}
   */
  exampleOf(route) {
    const { operation } = route;
    const content = this.resolve(operation.requestBody).content ?? {};
    const json = content["application/json"]?.example;
    const query = new URLSearchParams();
    let { path } = route;
    for (const parameter of operation.parameters ?? []) {
      const value = parameter.example ?? jsonOf(parameter)?.example;
      if (value === undefined) continue;
      if (parameter.in === "path") path = path.replace("{id}", value);
      else query.set(parameter.name, typeof value === "string" ? value : JSON.stringify(value));
    }
    return {
      method: route.methods[route.methods.length - 1],
      path,
      query: String(query),
      body: json ? JSON.stringify(json, null, 2) : content["application/octet-stream"]?.example,
      needsToken: needsToken(route),
      steps: (operation["x-example-steps"] ?? []).map((/** @type {Step} */ step) => ({
        ...step,
        needsToken: needsToken(this.#routeOf(step)),
      })),
    };
  }

  /** @param {Step} step */
  #routeOf({ method, path }) {
    const [bare] = path.split("?");
    const paths = [bare, bare.replace(/[^/]*$/, "{id}")];
    return this.routes.filter((route) => route.methods.includes(method) && paths.includes(route.path))[0];
  }
}

/** @param {Schema} holder a request's body or a reply */
export const jsonOf = (holder) => holder.content?.["application/json"];

/** @param {Route} route */
export const needsToken = ({ operation }) => operation.security.length > 0;
