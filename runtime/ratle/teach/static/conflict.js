// Shows a version of the text that this tab has not seen, and asks which to keep. It takes no keystrokes from the editor.
import { $, element, setText } from "./common.js";

let shown = null;

/** `conflict` has the `message`, their `text`, and the labels of the two `choices`. Null hides it. */
export function showConflict(conflict, ours) {
  $("conflict").hidden = !conflict;
  if (!conflict) return void (shown = null);
  setText($("conflict-message"), conflict.message);
  ["load", "overwrite"].forEach((id, at) => setText($(id), conflict.choices[at]));
  const known = new Set(ours.split("\n")), isNew = shown !== conflict.text;
  const lines = conflict.text.split("\n").map(line => (known.has(line) ? `${line}\n` : element("mark", "", `${line}\n`)));
  const fragment = new DocumentFragment();
  lines.forEach(line => fragment.append(line));
  $("theirs").replaceChildren(fragment);
  if (isNew) $("theirs").scrollTop = ($("theirs").querySelector("mark")?.offsetTop ?? 0) - 24;
  shown = conflict.text;
}
