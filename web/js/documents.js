// A list of the user's stored documents, with an editor for their JSON. Profiles and calibrations both use it.
// Saved runs share its reading and writing of files.
import { coalesced, request } from "./api.js";
import { el, fill, messageOf, notice, table, tableRow, toolbar } from "./dom.js";
import { saveFile } from "./export.js";

/** @typedef {Record<string, any>} Stored */

const MAX_DOCUMENT_MIB = 1;

/** @param {object} stored */
const asText = (stored) => `${JSON.stringify({ ...stored, stored: undefined }, null, 2)}\n`;

/**
 * @param {string} name
 * @param {object} content
 */
export function saveJson(name, content) {
  saveFile(name, new Blob([asText(content)], { type: "application/json" }));
}

/**
 * A file's text, whether it was saved as UTF-8 or UTF-16, with a byte order mark or without.
 * @param {File} file
 * @param {number} maxMib
 */
export async function readText(file, maxMib) {
  if (file.size > maxMib * 2 ** 20) throw new Error(`${file.name} is over the limit of ${maxMib} MiB`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder("utf-16be").decode(bytes);
  return new TextDecoder(bytes[0] === 0xff || bytes[1] === 0 ? "utf-16le" : "utf-8").decode(bytes);
}

/** @param {string} text */
function idIn(text) {
  let id;
  try {
    id = JSON.parse(text)?.id;
  } catch (error) {
    throw new Error(`The document is not JSON: ${messageOf(error)}`, { cause: error });
  }
  if (!id) throw new Error('The document needs an "id"');
  return id;
}

/**
 * @param {object} kind
 * @param {string} kind.name of its route, and of the list in that route's reply
 * @param {string} kind.event tells the rest of the page of a change
 * @param {string} kind.empty says what to do when there are none
 * @param {string[]} kind.headings
 * @param {(stored: Stored) => string[]} kind.cells
 * @param {(stored: Stored) => void} kind.use
 */
export function createDocuments({ name, event, empty, headings, cells, use }) {
  const list = el("div", {}, el("p", { className: "empty" }, "Loading…"));
  const status = el("div", { role: "alert" });
  const text = el("textarea", { rows: 14, spellcheck: false, ariaLabel: "The document as JSON" });
  const editor = el(
    "div",
    { className: "stack", hidden: true },
    text,
    toolbar(
      el("button", { className: "primary", onclick: () => attempt(save) }, "Save"),
      el("button", { onclick: () => (editor.hidden = true) }, "Cancel"),
    ),
  );
  const address = (/** @type {string} */ id) => `/${name}/${encodeURIComponent(id)}`;

  /**
   * Makes a change. After a failure the editor keeps its text.
   * @param {() => Promise<unknown>} change
   */
  async function attempt(change) {
    fill(status);
    try {
      await change();
      document.dispatchEvent(new Event(event));
    } catch (error) {
      fill(status, notice(messageOf(error), "error"));
    }
  }

  async function save() {
    await request(address(idIn(text.value)), { method: "PUT", body: text.value });
    editor.hidden = true;
  }

  /** @param {Stored} stored */
  function edit(stored) {
    text.value = asText(stored);
    editor.hidden = false;
    text.focus();
  }

  /** @param {Stored} stored */
  function row(stored) {
    const remove = () =>
      confirm(`Delete ${stored.id}?`) && attempt(() => request(address(stored.id), { method: "DELETE" }));
    const actions = {
      Use: () => use(stored),
      Edit: () => edit(stored),
      Export: () => saveJson(`${stored.id}.json`, stored),
      Delete: remove,
    };
    const buttons = Object.entries(actions).map(([label, onclick]) => el("button", { onclick }, label));
    return tableRow(stored.id, [...cells(stored), el("span", {}, ...buttons)]);
  }

  const refresh = coalesced(async () => {
    try {
      const { [name]: all, warnings } = await request(`/${name}`);
      const own = all.filter((/** @type {Stored} */ one) => one.stored);
      fill(
        list,
        ...warnings.map((/** @type {string} */ text) => notice(text)),
        own.length
          ? table(["Id", ...headings, "Actions"], own.map(row))
          : el("p", { className: "empty" }, empty),
      );
    } catch (error) {
      fill(list, notice(messageOf(error), "error"));
    }
  });

  const chooser = el("input", { type: "file", name: `import_${name}`, hidden: true });
  chooser.addEventListener("change", () =>
    attempt(async () => {
      const [file] = chooser.files ?? [];
      chooser.value = "";
      if (!file) return;
      text.value = await readText(file, MAX_DOCUMENT_MIB);
      editor.hidden = false;
      text.focus();
    }),
  );
  const importButton = el(
    "span",
    {},
    el("button", { onclick: () => chooser.click() }, "Import a file"),
    chooser,
  );

  document.addEventListener(event, refresh);
  refresh();
  return { elements: [list, status, editor], importButton, attempt, edit };
}
