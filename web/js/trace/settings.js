// The page's form is its state. Its controls have the API's names, and the address holds those that were changed.

const LINK_VERSION = "1";

export const form = document.forms[0];

/** @param {string} name */
export const control = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

const entries = () => [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
const defaults = Object.fromEntries(entries());

/** The settings as the API's query string. An empty control leaves the API's default. */
export const query = () => new URLSearchParams(entries().filter(([, value]) => value));

export function writeLink() {
  const changed = entries().filter(([name, value]) => value !== defaults[name]);
  history.replaceState(null, "", `#${new URLSearchParams([["v", LINK_VERSION], ...changed])}`);
}

/**
 * @param {string} name
 * @param {string} value
 * @returns {boolean} whether a control took it
 */
function set(name, value) {
  const found = control(name);
  if (found?.name !== name) return false;
  if (found.type === "checkbox") return (found.checked = value === "true") || value === "false";
  const before = found.value;
  found.value = value;
  if (found.value === value) return true;
  found.value = before;
  return false;
}

/** Sets the form from the address. Returns warnings of what it had to leave out. */
export function readLink() {
  const { v: version = LINK_VERSION, ...given } = Object.fromEntries(
    new URLSearchParams(location.hash.slice(1)),
  );
  form.reset();
  const warnings = Object.entries(given)
    .filter(([name, value]) => !set(name, value))
    .map(([name, value]) => `The link's ${name}=${value} is not known here and was left out.`);
  if (version !== LINK_VERSION)
    warnings.push(`This link is of version ${version}; it may not show the same here.`);
  return warnings;
}
