// The advice editor: highlighting, completion, diagnostics, and a mark on the rules that fire.
import * as cm from "./vendor/libraries.min.js";

const WORD = /[\p{L}\p{M}\p{N}_]+/u;
/** The highlight for each kind of word that the compiler lists. Where a word is of two kinds, the later wins. */
const STYLES = {
  rule: "labelName", vocabulary: "namespace", value: "atom", descriptor: "propertyName", property: "propertyName",
  group: "className", quantifier: "className", term: "propertyName", keyword: "keyword", action: "typeName",
  field: "variableName", parameter: "variableName", input: "variableName",
};
/** Keywords that only one kind of word can follow. */
const FOLLOWERS = { use: "vocabulary", forget: "rule" };

function language(words) {
  const styles = new Map(
    Object.keys(STYLES).flatMap(kind => (words[kind] ?? []).map(word => [word.toLowerCase(), STYLES[kind]])),
  );
  return cm.StreamLanguage.define({
    languageData: { commentTokens: { line: "#" } },
    token(stream) {
      if (stream.match(/^#.*/)) return "comment";
      if (stream.match(/^"[^"]*"?/)) return "string";
      if (stream.match(/^(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?/i)) return "number";
      const word = stream.match(/^[\p{L}_][\p{L}\p{M}\p{N}_]*/u);
      if (!word) stream.next();
      return word ? styles.get(word[0].toLowerCase()) ?? null : null;
    },
  });
}

function complete(context, words) {
  const typed = context.matchBefore(WORD), from = typed?.from ?? context.pos;
  const before = context.state.sliceDoc(context.state.doc.lineAt(from).from, from);
  if ((!typed && !context.explicit) || /^\d/.test(typed?.text) || /#|^[^"]*"[^"]*$/.test(before)) return null;
  const previous = before.match(/(\w+)\s+$/)?.[1].toLowerCase();
  if (["rule", "input", "action", "param", "const"].includes(previous)) return null; // A new name comes next.
  const usual = Object.keys(words).filter(kind => !Object.values(FOLLOWERS).includes(kind));
  const options = (Object.hasOwn(FOLLOWERS, previous) ? [FOLLOWERS[previous]] : usual).flatMap(kind =>
    words[kind].map(label => ({ label, detail: kind, boost: kind === "keyword" ? 0 : 1 })),
  );
  // A word that is already whole needs no list, which would take the Enter that ends the line.
  if (!context.explicit && options.some(({ label }) => label.toLowerCase() === typed.text.toLowerCase())) return null;
  return { from, options };
}

const setRules = cm.StateEffect.define(), setFiring = cm.StateEffect.define();

/** Where each rule stands, kept up as the text changes, and which rules fire. */
const rules = cm.StateField.define({
  create: () => ({ places: [], firing: new Set() }),
  update(value, { changes, docChanged, effects }) {
    if (docChanged) {
      const move = place => ({ ...place, from: changes.mapPos(place.from, 1), to: changes.mapPos(place.to, -1) });
      value = { ...value, places: value.places.map(move).filter(({ from, to }) => from < to) };
    }
    for (const effect of effects) {
      if (effect.is(setRules)) value = { ...value, places: effect.value };
      if (effect.is(setFiring)) value = { ...value, firing: new Set(effect.value) };
    }
    return value;
  },
});

const marks = cm.EditorView.decorations.compute([rules], state => {
  const { places, firing } = state.field(rules), lines = new Map();
  for (const { id, live, from, to } of places.filter(({ id, live }) => !live || firing.has(id))) {
    for (let line = state.doc.lineAt(from).number; line <= state.doc.lineAt(to).number; line++) {
      lines.set(state.doc.line(line).from, live ? "firing" : "unapplied");
    }
  }
  return cm.Decoration.set([...lines].map(([at, name]) => cm.Decoration.line({ class: name }).range(at)), true);
});

export class Editor {
  #words = {};
  #language = new cm.Compartment();
  #firing = "";

  constructor(parent, text, onChange) {
    const keys = [{ key: "Tab", run: cm.acceptCompletion }, ...cm.historyKeymap];
    this.view = new cm.EditorView({
      parent,
      doc: text,
      selection: { anchor: text.length },
      extensions: [
        cm.lintGutter(), cm.lineNumbers(), cm.history(), cm.drawSelection(), cm.bracketMatching(), rules, marks,
        cm.EditorView.lineWrapping,
        this.#language.of(language({})),
        cm.syntaxHighlighting(cm.classHighlighter),
        cm.autocompletion({ icons: false, override: [context => complete(context, this.#words)] }),
        cm.keymap.of([...keys, ...cm.defaultKeymap.filter(({ key }) => key !== "Mod-Enter")]),
        cm.EditorView.contentAttributes.of({ "aria-label": "Advice" }),
        cm.EditorView.updateListener.of(update => update.docChanged && onChange()),
      ],
    });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  /** Change to another text, as one edit that Ctrl+Z takes back. The cursor keeps its place outside what differs. */
  load(text) {
    const old = this.text, shorter = Math.min(old.length, text.length);
    if (old === text) return;
    let head = 0, tail = 0;
    while (head < shorter && old[head] === text[head]) head++;
    while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    const changes = { from: head, to: old.length - tail, insert: text.slice(head, text.length - tail) };
    this.view.dispatch({ changes, userEvent: "load" });
  }

  /** The compiler counts lines and characters from 1, and the editor counts UTF-16 units from 0. */
  #offset([number, column]) {
    const { doc } = this.view.state, line = doc.line(Math.min(number, doc.lines));
    return line.from + [...line.text].slice(0, column - 1).join("").length;
  }

  /** Show the compiler's review of the text as it now stands. */
  review({ valid, diagnostics, completions, rules: places }) {
    const effects = [];
    if (JSON.stringify(completions) !== JSON.stringify(this.#words)) {
      effects.push(this.#language.reconfigure(language((this.#words = completions))));
    }
    const span = ({ from, to, ...rest }) => ({ ...rest, from: this.#offset([from, 1]), to: this.#offset([to, Infinity]) });
    if (valid) effects.push(setRules.of(places.map(span)));
    const found = diagnostics.filter(({ from }) => from).map(({ from, to, severity, message, hint }) => (
      { from: this.#offset(from), to: this.#offset(to), severity, message: `${message}\n${hint}`.trim() }
    ));
    this.view.dispatch(cm.setDiagnostics(this.view.state, found), { effects });
  }

  light(firing) {
    if (this.#firing !== (this.#firing = firing.join())) this.view.dispatch({ effects: setFiring.of(firing) });
  }

  goTo(from, to) {
    this.view.dispatch({ selection: { anchor: this.#offset(from), head: this.#offset(to) }, scrollIntoView: true });
    this.view.focus();
  }
}
