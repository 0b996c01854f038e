// The advice panel: keeps the text safe, has it checked as it is typed, and applies it.
import { $, ask, describe, element, repeat, setText, toast } from "./common.js";
import { Editor } from "./editor.js";

/** Seconds after a keystroke until the text is checked. */
const PATIENCE = 0.25;
/** Text that the server may not have yet waits under this key, in case the page is reloaded or closed. */
const UNSENT = `ratle:${location.pathname}`;

export class Advice {
  #timer;
  #sending = false;

  constructor(text) {
    const unsent = localStorage.getItem(UNSENT);
    this.editor = new Editor($("editor"), unsent ?? text, () => this.#typed());
    this.check = repeat(() => this.#check());
    if (unsent !== null) this.#send();
    this.editor.view.focus();
  }

  #typed() {
    this.#send();
    $("apply").disabled = false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.check, 1000 * PATIENCE);
    localStorage.setItem(UNSENT, this.editor.text);
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      for (let sent; sent !== this.editor.text;) await ask("type", { text: (sent = this.editor.text) });
      localStorage.removeItem(UNSENT);
    } catch {
      // It stays under UNSENT, and the banner says that the server has gone.
    } finally {
      this.#sending = false;
    }
  }

  async #check() {
    const { text } = this.editor, review = await ask("check", { text });
    if (text === this.editor.text) this.#show(review);
    return Infinity;
  }

  #show(review) {
    this.editor.review(review);
    $("problems").replaceChildren(...review.diagnostics.map(found => this.#problem(found)));
    const errors = review.diagnostics.filter(({ severity }) => severity === "error").length;
    const pending = describe(review.changes, ["to add", "to replace", "to forget"]);
    $("apply").disabled = !review.valid || (review.applied && !pending);
    const settled = review.applied ? "The agent has this advice" : "No rule has changed";
    setText($("pending"), errors ? `${errors} error${errors > 1 ? "s" : ""} to mend first` : pending || settled);
  }

  #problem({ severity, code, message, hint, from, to }) {
    const quoted = text => text.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));
    const button = element("button", severity,
      element("b", "", from ? `Line ${from[0]}` : severity),
      element("span", "", ...quoted(message), " ", element("span", "hint", ...quoted(hint))),
      element("small", "", code));
    if (from) button.onclick = () => this.editor.goTo(from, to);
    return element("li", "", button);
  }

  async apply() {
    clearTimeout(this.#timer);
    const review = await ask("apply", { text: this.editor.text });
    if (review.valid) toast(describe(review.changes) || "Applied. No rule has changed.");
    this.check();
  }
}
