// A route's example as shell commands: first whatever it needs to exist, then the request itself.
import { curlCommand } from "../clipboard.js";

/** @typedef {import("./openapi.js").Example} Example */

/**
 * @param {Example["steps"][number]} step
 * @param {boolean} needsToken
 */
function stepCommand({ method, path, body, gives_id, in_background }, needsToken) {
  const request = { method, body: body ? JSON.stringify(body) : undefined, needsToken };
  if (gives_id) return `ID=$(${curlCommand(path, { ...request, flags: "-fsS" })} | cut -d, -f1 | tr -dc 0-9)`;
  return curlCommand(path, { ...request, flags: "-sS -o /dev/null" }) + (in_background ? " &" : "");
}

/**
 * @param {Example} example
 * @param {boolean} isShared the server asks for its token
 */
export function commandsOf({ method, path, query, body, needsToken, steps }, isShared) {
  const waits = steps.some(({ is_slow }) => is_slow);
  const own = curlCommand(path + (query && `?${query}`), {
    method,
    body,
    needsToken: isShared && needsToken,
    idVariable: steps.some(({ gives_id }) => gives_id) ? "ID" : undefined,
    flags: waits ? "-fsS --retry 4 --retry-all-errors" : undefined,
  });
  const before = steps.map((step) => stepCommand(step, isShared && step.needsToken));
  return [...before, ...(waits ? ["sleep 0.2"] : []), own].join("\n");
}
