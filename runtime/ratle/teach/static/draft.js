// Keeps the editor and the server's text in step. The server owns the text, and takes a new one only from a tab
// that has seen the last. Until it has, the browser holds a copy, which the run's next page will send.
import { ask, Conflict, Refusal } from "./common.js";

export class Draft {
  /** Whether the editor has text that the server has not kept. */
  unsent = false;
  /** Why it can't be sent: a version that this tab had not seen, or an error. */
  theirs = null;
  error = null;

  #editor; #onChange; #prefix; #key;
  #revision; // of the server's text, when this tab last saw it
  #sent; // the last text that was sent, which may have arrived without an answer
  #leftovers; // the keys of what other pages left unsent
  #loading = false;
  #exchanging = null;

  constructor(editor, { run, revision }, onChange) {
    [this.#editor, this.#revision, this.#onChange] = [editor, revision, onChange];
    this.#prefix = `ratle:${run}:`;
    this.#key = this.#prefix + crypto.randomUUID();
    this.#leftovers = Object.keys(localStorage).filter(key => key.startsWith(this.#prefix));
    addEventListener("beforeunload", event => (this.theirs || this.error) && this.unsent && event.preventDefault());
  }

  /** Whether the browser holds a copy of the unsent text. */
  get backedUp() {
    return localStorage.getItem(this.#key) !== null;
  }

  /** The editor's text has changed. */
  edited() {
    if (this.#loading) return;
    this.unsent = true;
    this.#backUp();
    this.sync();
  }

  /** The server says that its text is at this revision. */
  notice(revision) {
    if (revision !== (this.theirs?.revision ?? this.#revision) || this.error) this.sync();
  }

  /** Settle a conflict, by taking the other version or by writing over it. */
  async resolve(load) {
    const { text, revision } = this.theirs;
    await this.#exchanging;
    [this.#revision, this.theirs] = [revision, null];
    if (load) this.#editor.load(text);
    await this.sync();
  }

  /** Send or fetch until both sides agree, or can't. */
  sync() {
    return (this.#exchanging ??= this.#exchangeAll().finally(() => {
      this.#exchanging = null;
      this.#onChange();
    }));
  }

  async #exchangeAll() {
    try {
      while (!(await this.#exchange()) || this.#takeLeftover());
      this.theirs = this.error = null;
    } catch (error) {
      if (error instanceof Conflict) [this.theirs, this.error] = [error.theirs, null];
      else this.error = error instanceof Refusal ? error.message : "ratle-teach doesn't answer";
    }
  }

  /** One request. Returns whether the two sides agree after it. */
  async #exchange() {
    const { text } = this.#editor, sending = this.unsent;
    const reply = await (sending ? this.#send(text) : ask("draft"));
    const typedSince = this.#editor.text !== text;
    if (sending || !typedSince) this.#revision = reply.revision;
    if (typedSince) this.#backUp();
    else this.#load(reply.text);
    if (reply.fault && sending) throw new Refusal(reply.fault);
    if (typedSince) return false;
    this.unsent = false;
    localStorage.removeItem(this.#key);
    return true;
  }

  async #send(text) {
    const earlier = this.#sent, send = seen => ask("type", { text, seen });
    this.#sent = text;
    this.#backUp();
    return send(this.#revision).catch(error => {
      if (error instanceof Conflict && error.theirs.text === earlier) return send(error.theirs.revision);
      throw error;
    });
  }

  #load(text) {
    this.#loading = true;
    this.#editor.load(text);
    this.#loading = false;
  }

  #backUp() {
    try {
      localStorage.setItem(this.#key, JSON.stringify({ text: this.#editor.text, seen: this.#revision, sent: this.#sent }));
    } catch {
      localStorage.removeItem(this.#key); // The storage is full, and an older copy would mislead.
    }
  }

  /** Carry on with a text that another page could not send. Returns whether there was one. */
  #takeLeftover() {
    const key = this.#leftovers.find(key => localStorage.getItem(key) !== null);
    if (!key) return false;
    const { text, seen, sent } = JSON.parse(localStorage.getItem(key));
    this.#leftovers = this.#leftovers.filter(other => other !== key);
    this.#load(text);
    [this.unsent, this.#revision, this.#sent] = [true, seen, sent];
    localStorage.removeItem(key);
    return true;
  }
}
