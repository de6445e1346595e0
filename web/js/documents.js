// A list of the user's stored documents, with an editor for their JSON. Profiles and calibrations both use it.
import { coalesced, request, requestTagged } from "./api.js";
import { DocumentEditor } from "./document-editor.js";
import { el, fill, messageOf, notice, refill, table, tableRow } from "./dom.js";
import { asText, readText, saveJson } from "./json-files.js";
import { replaceId } from "./state.js";
import { forPeople } from "./views/measure-words.js";

/**
 * @typedef {Record<string, any>} Stored
 *
 * @typedef {object} Kind
 * @property {string} name of its route, and of the list in that route's reply
 * @property {"hardware" | "engine"} key the setting that names one
 * @property {string} empty says what to do when there are none
 * @property {string[]} headings
 * @property {(stored: Stored) => string[]} cells
 * @property {(stored: Stored) => Promise<void> | void} use
 * @property {Record<string, string>} [entries] what the less plain keys of its JSON mean
 * @property {(id: string) => Promise<string[]>} [calibrationsOn] the ids of those that would go with it
 */

const MAX_DOCUMENT_MIB = 1;
/** Leaves room for a number within the limit on an id. */
const MAX_STEM_LENGTH = 58;
/** A change to a device reaches its calibrations, so both lists follow every change. */
const EVENTS = { hardware: "hardware-changed", engine: "engines-changed" };

export class Documents {
  #list = el("div", {}, el("p", { className: "empty" }, "Loading…"));
  #status = el("div", { role: "alert" });

  /** @param {Kind} kind */
  constructor(kind) {
    this.kind = kind;
    this.editor = new DocumentEditor({
      address: this.#address,
      attempt: this.attempt,
      entries: kind.entries ?? {},
      renamed: (id, newId) => replaceId(kind.key, id, newId),
    });
    this.elements = [this.#list, this.#status, this.editor.element];
    this.importButton = this.#createImport();
    const refresh = coalesced(() => this.#refresh());
    document.addEventListener(EVENTS[kind.key], refresh);
    refresh();
  }

  #address = (/** @type {string} */ id) => `/${this.kind.name}/${encodeURIComponent(id)}`;

  /** Makes a change. Even after a failure the lists are read again, since a teammate's change may be its cause. */
  attempt = async (/** @type {() => Promise<unknown> | void} */ change) => {
    fill(this.#status);
    try {
      await change();
    } catch (error) {
      fill(this.#status, notice(forPeople(messageOf(error)), "error"));
    }
    for (const event of Object.values(EVENTS)) document.dispatchEvent(new Event(event));
  };

  /** The wanted id, or the first after it that nothing is stored under: my-gpu, my-gpu-2 and so on. */
  freeId = async (/** @type {string} */ wanted) => {
    const { [this.kind.name]: all, damaged } = await request(`/${this.kind.name}`);
    const taken = new Set([...all.map((/** @type {Stored} */ { id }) => id), ...damaged]);
    const stem = wanted.slice(0, MAX_STEM_LENGTH).replace(/\.+$/, "");
    let id = stem;
    for (let number = 2; taken.has(id); number++) id = `${stem}-${number}`;
    return id;
  };

  /** @param {Stored} draft */
  create(draft) {
    this.editor.open(asText(draft));
  }

  /** @param {string} id */
  async #edit(id) {
    const { body, etag } = await requestTagged(this.#address(id));
    this.editor.open(asText(body), { id, etag });
  }

  /** @param {string} id */
  async #remove(id) {
    const calibrations = (await this.kind.calibrationsOn?.(id)) ?? [];
    const also = calibrations.length
      ? `, and the calibrations fitted on it (${calibrations.join(", ")})`
      : "";
    if (!confirm(`Delete ${id}${also}?`)) return;
    await request(this.#address(id) + (also ? "?with_calibrations=true" : ""), { method: "DELETE" });
    for (const calibration of calibrations) replaceId("engine", calibration, null);
    replaceId(this.kind.key, id, null);
  }

  /**
   * @param {string} id
   * @param {string[]} cells
   * @param {Record<string, () => Promise<unknown> | void>} actions besides Delete
   */
  #row(id, cells, actions) {
    const buttons = Object.entries({ ...actions, Delete: () => this.#remove(id) }).map(([label, action]) =>
      el("button", { id: `${label}-${this.kind.name}-${id}`, onclick: () => this.attempt(action) }, label),
    );
    return tableRow(id, [...cells, el("span", { className: "row-actions" }, ...buttons)]);
  }

  /** @param {Stored} stored */
  #wholeRow(stored) {
    return this.#row(stored.id, this.kind.cells(stored), {
      Use: () => this.kind.use(stored),
      Edit: () => this.#edit(stored.id),
      Export: () => saveJson(`${stored.id}.json`, stored),
    });
  }

  /** @param {string} id */
  #damagedRow(id) {
    const cells = this.kind.headings.map((_, index) => (index ? "–" : "Damaged: it cannot be read"));
    return this.#row(id, cells, {});
  }

  async #refresh() {
    const { name, headings, empty } = this.kind;
    try {
      /** @type {{[name: string]: any[], damaged: string[]}} */
      const { [name]: all, damaged } = await request(`/${name}`);
      const rows = [
        ...all.filter(({ stored }) => stored).map((one) => this.#wholeRow(one)),
        ...damaged.map((id) => this.#damagedRow(id)),
      ];
      refill(
        this.#list,
        rows.length
          ? table(["Saved as", ...headings, "Actions"], rows)
          : el("p", { className: "empty" }, empty),
      );
    } catch (error) {
      fill(this.#list, notice(forPeople(messageOf(error)), "error"));
    }
  }

  #createImport() {
    const chooser = el("input", { type: "file", name: `import_${this.kind.name}`, hidden: true });
    chooser.addEventListener("change", () =>
      this.attempt(async () => {
        const [file] = chooser.files ?? [];
        chooser.value = "";
        if (file) this.editor.open(await readText(file, MAX_DOCUMENT_MIB));
      }),
    );
    return el("span", {}, el("button", { onclick: () => chooser.click() }, "Import a file"), chooser);
  }
}
