// The settings of the compared scenarios, as Compare's table and files give them.
import { inEffect } from "../machine.js";
import { captionsOf } from "../pins.js";
import { SETTINGS } from "../state.js";
import { subjectOf } from "../subject.js";

/** @typedef {import("./compare.js").Result} Result */

/** @param {Result} result */
function columnsIn({ settings, estimate }) {
  const { columns } = subjectOf(inEffect(settings), Object.keys(SETTINGS));
  return { ...columns, engine: estimate?.scenario.engine, context: estimate?.scenario.context };
}

/**
 * Every row has all its settings. A scenario that does not fit has no times.
 * @param {Result[]} results
 */
export function csvRows(results) {
  const figures = ["context", "fits", "total_bytes", "per_token_seconds", "first_token_seconds"];
  const rows = results.map((result) => {
    const { memory, decode, request } = result.estimate ?? {};
    const times = memory?.fits && {
      per_token_seconds: decode?.seconds,
      first_token_seconds: request?.first_token_seconds,
    };
    return {
      scenario: result.label,
      ...columnsIn(result),
      fits: memory?.fits,
      total_bytes: memory?.total_bytes,
      ...times,
    };
  });
  const names = [...new Set(["scenario", ...figures, ...rows.flatMap(Object.keys)])];
  return [names, ...rows.map((one) => names.map((name) => Object(one)[name]))];
}

/**
 * What all have alike, which their labels leave out.
 * @param {Result[]} results
 */
export function sharedSubject(results) {
  const [first, ...others] = results.map(({ settings }) => inEffect(settings));
  const alike = Object.keys(SETTINGS).filter((key) => others.every((other) => other[key] === first[key]));
  const { columns } = subjectOf(first, alike);
  const captions = captionsOf(first, alike).join(", ");
  return { caption: captions && `All have ${captions}`, columns };
}
