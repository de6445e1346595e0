// Writes web/js/replies.js, the types that the page is checked against. They come from server/api/replies/ by
// way of the built program's OpenAPI document, which spells out its shorthand and adds the stored documents.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string} [type]
 * @property {Schema[]} [anyOf]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {string[]} [required]
 * @property {Schema | boolean} [additionalProperties]
 */

/** @returns {Promise<Record<string, Schema>>} */
async function fetchSchemas() {
  const folder = mkdtempSync(join(tmpdir(), "pertoken-types-"));
  const server = spawn("build/pertoken", ["serve", "--port", "0", "--data-dir", folder]);
  try {
    const [greeting] = await once(server.stdout, "data");
    const port = /:(\d+) /.exec(String(greeting))?.[1];
    const reply = await fetch(`http://127.0.0.1:${port}/api/v1/openapi.json`);
    return (await reply.json()).components.schemas;
  } finally {
    server.kill();
    await once(server, "exit");
    rmSync(folder, { recursive: true });
  }
}

/** @type {(schema: Schema) => string} */
function typeOf({ $ref, type, anyOf, items, properties, required = [], additionalProperties }) {
  if ($ref) return $ref.slice($ref.lastIndexOf("/") + 1);
  if (anyOf) return `(${anyOf.map(typeOf).join(" | ")})`;
  if (items) return `${typeOf(items)}[]`;
  if (properties) {
    const members = Object.entries(properties).map(
      ([name, member]) => `${name}${required.includes(name) ? "" : "?"}: ${typeOf(member)}`,
    );
    return `{${members.join(", ")}}`;
  }
  if (typeof additionalProperties === "object") return `Record<string, ${typeOf(additionalProperties)}>`;
  if (type === "object") return "Record<string, any>";
  return type === "integer" ? "number" : (type ?? "any");
}

const types = Object.entries(await fetchSchemas()).map(
  ([name, schema]) => `/** @typedef {${typeOf(schema)}} ${name} */\n`,
);
writeFileSync("web/js/replies.js", `// Made by scripts/reply-types.js.\n${types.join("")}export {};\n`);
