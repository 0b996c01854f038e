// The advice panel: has the text checked as it is typed, applies it and saves it.
import { $, ask, Conflict, describe, element, Refusal, repeat, setText, toast } from "./common.js";
import { showConflict } from "./conflict.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";

/** Seconds after a keystroke until the text is checked. */
const CHECK_DELAY = 0.25;

export class Advice {
  #timer;
  #name;
  #changedFile = null; // a version of the teacher's file that has not been seen here

  /** `onSync` is called whenever the text has reached the server, or has failed to. */
  constructor(opening, onSync) {
    this.#name = opening.name;
    this.editor = new Editor($("editor"), opening.text, () => this.#edited());
    this.draft = new Draft(this.editor, opening, () => {
      this.#showConflict();
      onSync();
    });
    this.draft.sync();
    this.check = repeat(() => this.#check());
    this.checkFile = repeat(() => this.#checkFile());
    addEventListener("focus", this.checkFile);
    this.editor.view.focus();
  }

  #edited() {
    this.draft.edited();
    $("apply").disabled = false;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.check, 1000 * CHECK_DELAY);
  }

  async #checkFile() {
    this.#changedFile = await ask("changed_file");
    this.#showConflict();
    return this.#changedFile ? 2 : Infinity; // Another tab may settle it.
  }

  #showConflict() {
    const { theirs } = this.draft, file = this.#changedFile;
    const inTab = theirs && {
      message: "The text was changed elsewhere while you typed here. The other version is:",
      choices: ["Load that version", "Keep mine"],
    };
    const inFile = file && {
      message: `${this.#name} has been changed by another program. It holds:`,
      choices: ["Load the file", "Overwrite the file"],
    };
    showConflict(inTab || inFile ? { ...(inTab || inFile), text: (theirs ?? file).text } : null, this.editor.text);
  }

  /** Settle the conflict that is shown, by loading the other version or by writing over it. */
  async resolve(load) {
    if (this.draft.theirs) await this.draft.resolve(load);
    else await this.#resolveFile(load);
    if (load) toast("Loaded. Ctrl+Z in the editor brings your text back.");
    this.editor.view.focus();
  }

  async #resolveFile(load) {
    const { text, revision } = this.#changedFile;
    if (load) this.editor.load(text);
    await this.draft.sync();
    if (this.draft.theirs) return;
    await ask("acknowledge", { revision });
    if (!load) await this.save();
    await this.#checkFile();
  }

  async save() {
    await this.draft.sync();
    if (this.draft.theirs) throw new Refusal("Not saved: first choose which version to keep.");
    try {
      toast((await ask("save", { text: this.editor.text })).message);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      this.checkFile();
      throw new Refusal(`Not saved: ${error.message}.`);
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
