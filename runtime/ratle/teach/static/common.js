// Requests, and the few helpers that every part of the page uses. Text reaches the page only as text nodes.

export const $ = id => document.getElementById(id);
export const count = number => Math.round(number).toLocaleString("en");

/** The server understood, and said no. */
export class Refusal extends Error {}

/** It refused to write over `theirs`, a version of the text that this tab has not seen. */
export class Conflict extends Refusal {
  constructor({ message, theirs }) {
    super(message);
    this.theirs = theirs;
  }
}

/** Half of a surrogate pair is not Unicode, and no file could hold it. */
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

export async function ask(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body, wellFormed) });
  if (response.status === 412) throw new Conflict(await response.json());
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(element("a", ""), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A return or a Q value, with `digits` figures of `scale`. */
export function figure(number, scale = number, digits = 4) {
  const places = Math.min(6, Math.max(0, digits - 1 - Math.floor(Math.log10(Math.abs(scale) || 1))));
  const shape = { minimumFractionDigits: places, maximumFractionDigits: places, signDisplay: "negative" };
  return number.toLocaleString("en", shape).replace("-", "−");
}

/** "2 rules added, 1 forgotten", in the past or the future. */
export function describe(changes, verbs = ["added", "replaced", "forgotten"]) {
  const parts = [changes.added, changes.replaced, changes.forgotten].map((n, at) => [n, verbs[at]]).filter(([n]) => n);
  return parts.map(([n, verb], at) => `${count(n)}${at ? "" : n === 1 ? " rule" : " rules"} ${verb}`).join(", ");
}

export function press(group, value) {
  for (const button of group.children) button.ariaPressed = String(button.value === value);
}

let fading;
export function toast(message, bad = false) {
  Object.assign($("toast"), { textContent: message, hidden: false, className: bad ? "bad" : "" });
  clearTimeout(fading);
  fading = setTimeout(() => ($("toast").hidden = true), bad ? 10000 : 3500);
}

/**
 * Call `work` again and again, never twice at once, and not while the page is hidden. It returns the seconds to wait,
 * or Infinity. The function that comes back cuts the wait short.
 */
export function repeat(work) {
  let wake, woken;
  const hurry = () => { woken = true; wake?.(); };
  document.addEventListener("visibilitychange", hurry);
  (async () => {
    await null; // Let the caller finish setting up.
    for (;;) {
      woken = false;
      const wait = document.hidden ? Infinity : await work().catch(error => {
        if (error instanceof Refusal) toast(error.message, true);
        else if (!(error instanceof TypeError && /fetch|load/i.test(error.message))) reportError(error);
        return 2;
      });
      if (woken) continue;
      let timer;
      await new Promise(resolve => {
        wake = resolve;
        if (wait < Infinity) timer = setTimeout(resolve, 1000 * wait);
      });
      clearTimeout(timer);
    }
  })();
  return hurry;
}
