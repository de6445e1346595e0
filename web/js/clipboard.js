// Handing text to the user: a command quoted for a shell, and copying that also works over plain HTTP.
import { el, openDialog } from "./dom.js";

/** @param {string} text */
const quoted = (text) => (/^[\w./:=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** Without the variable, the shell stops and says this. Authorization is left to a proxy's own sign-in. */
const TOKEN_HEADER = '-H "X-Pertoken-Token: ${PERTOKEN_TOKEN:?set it to the token of this server}"';

export const TOKEN_NOTE =
  "The server's token is not in this command. First run export PERTOKEN_TOKEN=… in that shell, with the token in place of the dots.";

/** Linux takes no argument over 128 KiB, and a character may be three bytes. */
const MAX_ARGUMENT_CHARACTERS = 40_000;

/** @param {string} body JSON on one line, if it is long */
const dataFlag = (body) =>
  body.length > MAX_ARGUMENT_CHARACTERS
    ? `--data-binary @- <<'END_OF_BODY'\n${body}\nEND_OF_BODY`
    : `--data-raw ${quoted(body)}`;

/**
 * The token itself is never written, since commands get pasted into chats.
 * @param {string} route with its query string
 * @param {object} [request]
 * @param {string} [request.method]
 * @param {string} [request.body]
 * @param {string} [request.file] the name of one to send as the body
 * @param {boolean} [request.needsToken]
 * @param {string} [request.idVariable] the shell's, which stands for the route's {id}
 * @param {string} [request.flags] curl's
 */
export function curlCommand(route, { method, body, file, needsToken, idVariable, flags } = {}) {
  const [start, end] = idVariable ? route.split("{id}") : [route];
  const address = new URL(`api/v1${start}`, document.baseURI).href;
  const target = quoted(address) + (idVariable ? `"\${${idVariable}:?}"${end && quoted(end)}` : "");
  const data = file ? `--data-binary ${quoted(`@./${file}`)}` : body !== undefined && dataFlag(body);
  const verb = method && method !== (data ? "POST" : "GET") && `-X ${method}`;
  const call = ["curl", flags, verb, /[[\]{}]/.test(address) && "--globoff", target];
  return [call.filter(Boolean).join(" "), needsToken && TOKEN_HEADER, data].filter(Boolean).join(" \\\n  ");
}

/**
 * navigator.clipboard is missing from a page that came over plain HTTP, where the older command still works.
 * @param {HTMLElement} holder of the text, which is left selected
 */
async function copy(holder) {
  const isArea = holder instanceof HTMLTextAreaElement;
  if (isArea) holder.select();
  else getSelection()?.selectAllChildren(holder);
  try {
    await navigator.clipboard.writeText(isArea ? holder.value : (holder.textContent ?? ""));
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

/**
 * @param {HTMLElement} holder of the text
 * @param {string} what it is
 */
export function copyButton(holder, what) {
  const status = el("span", { className: "muted", role: "status" });
  const onclick = async () => {
    status.textContent = (await copy(holder)) ? "Copied " : "Press Ctrl+C or ⌘C ";
  };
  return el("span", {}, status, el("button", { ariaLabel: `Copy ${what}`, onclick }, "Copy"));
}

/**
 * Copies the first text at once, and shows them all in case that fails or another is wanted.
 * @param {string} title
 * @param {{label: string, text: string, note?: string}[]} texts
 */
export function offerToCopy(title, texts) {
  const status = el("p", { className: "muted", role: "status" });
  const blocks = texts.map(({ label, text, note }) => {
    const rows = Math.min(8, 1 + text.split("\n").length + Math.floor(text.length / 80));
    const area = el("textarea", { value: text, readOnly: true, rows, ariaLabel: label, spellcheck: false });
    const onclick = async () => {
      status.textContent = (await copy(area))
        ? `Copied: ${label}`
        : "Press Ctrl+C or ⌘C to copy the selection.";
    };
    const button = el("button", { className: "quiet", onclick, ariaLabel: `Copy ${label}` }, "Copy");
    const head = el("div", { className: "card-head" }, el("code", {}, label), button);
    return { button, element: el("div", {}, head, area, note && el("p", { className: "muted" }, note)) };
  });
  const close = el("button", { onclick: () => dialog.close() }, "Close");
  const head = el("div", { className: "card-head" }, el("h2", {}, title), status, close);
  const none = !texts.length && el("p", { className: "empty" }, "This tab has asked the server nothing yet.");
  const dialog = openDialog(title, head, none, ...blocks.map(({ element }) => element));
  blocks[0]?.button.click();
}
