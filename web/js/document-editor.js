// Edits a profile's or a calibration's JSON. Saving takes the place of nothing that the user has not seen.
import { Refusal, requestTagged } from "./api.js";
import { el, fill, messageOf, notice, toolbar } from "./dom.js";

/** @param {string} text */
function idIn(text) {
  let id;
  try {
    id = JSON.parse(text)?.id;
  } catch (error) {
    throw new Error(`The document is not JSON: ${messageOf(error)}`, { cause: error });
  }
  if (!id) throw new Error('The document needs an "id"');
  return String(id);
}

export class DocumentEditor {
  /** @type {{id: string, etag: string} | null} the stored one that is being edited; null for a new one */
  #original = null;

  #text = el("textarea", { rows: 14, spellcheck: false, ariaLabel: "The document as JSON" });
  #clash = el("div", { className: "stack", role: "alert" });
  element = el("div", { className: "stack", hidden: true });

  /**
   * @param {object} list
   * @param {(id: string) => string} list.address
   * @param {(change: () => Promise<unknown>) => Promise<void>} list.attempt
   * @param {Record<string, string>} list.entries
   * @param {(id: string, newId: string) => void} list.renamed
   */
  constructor(list) {
    this.list = list;
    const meanings = Object.entries(list.entries).map(([key, meaning]) =>
      el("li", {}, el("code", {}, key), ` ${meaning}`),
    );
    fill(
      this.element,
      this.#text,
      meanings.length > 0 &&
        el("details", {}, el("summary", {}, "What the entries mean"), el("ul", {}, ...meanings)),
      this.#clash,
      toolbar(
        el("button", { className: "primary", onclick: () => list.attempt(() => this.#save()) }, "Save"),
        el("button", { onclick: () => (this.element.hidden = true) }, "Cancel"),
      ),
    );
  }

  /**
   * @param {string} text
   * @param {{id: string, etag: string} | null} [original]
   */
  open(text, original = null) {
    this.#original = original;
    this.#text.value = text;
    fill(this.#clash);
    this.element.hidden = false;
    this.#text.setSelectionRange(0, 0);
    this.#text.focus();
  }

  /** After any failure the editor keeps its text. */
  async #save(overwrites = false) {
    const id = idIn(this.#text.value);
    fill(this.#clash);
    try {
      await this.#put(this.#original?.id ?? id, overwrites);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 412)) throw this.#pointTo(error);
      return this.#offerChoices(id);
    }
    await this.#rename(id);
    this.element.hidden = true;
  }

  /**
   * Selects the entry that a refusal blames, and calls it by its meaning.
   * @param {unknown} error
   */
  #pointTo(error) {
    if (!(error instanceof Refusal) || !error.field) return error;
    const key = error.field.split(".").at(-1) ?? "";
    const at = this.#text.value.indexOf(`"${key}"`);
    if (at >= 0) {
      this.#text.setSelectionRange(at, at + key.length + 2);
      this.#text.focus();
    }
    if (!error.message.startsWith(`${error.field} `)) return error;
    const { entries } = this.list;
    const name = Object.hasOwn(entries, key) ? entries[key] : `The entry "${key}"`;
    return new Error(`Not saved: ${name}${error.message.slice(error.field.length)}`, { cause: error });
  }

  /**
   * @param {string} id
   * @param {boolean} overwrites
   */
  async #put(id, overwrites) {
    /** @type {Record<string, string>} */
    const condition = this.#original ? { "If-Match": this.#original.etag } : { "If-None-Match": "*" };
    const init = { method: "PUT", headers: overwrites ? {} : condition, body: this.#text.value };
    this.#original = { id, etag: (await requestTagged(this.list.address(id), init)).etag };
  }

  /** @param {string} to */
  async #rename(to) {
    if (!this.#original || this.#original.id === to) return;
    const { id, etag } = this.#original;
    const init = { method: "POST", headers: { "If-Match": etag }, body: JSON.stringify({ to }) };
    await requestTagged(`${this.list.address(id)}/rename`, init);
    this.list.renamed(id, to);
  }

  /** @param {string} id */
  #offerChoices(id) {
    const cause = this.#original
      ? `Not saved: ${this.#original.id} was changed or deleted after you opened it. Edit it afresh, or overwrite that change.`
      : `Not saved: the id ${id} is taken. Give this one another id, or overwrite what is stored.`;
    const overwrite = el("button", { onclick: () => this.list.attempt(() => this.#save(true)) }, "Overwrite");
    fill(this.#clash, notice(cause, "error"), toolbar(overwrite));
  }
}
