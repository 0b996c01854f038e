// Puts the page together, and keeps its counts, curve and buttons up to date.
import { Advice } from "./advice.js";
import { $, ask, count, download, element, figure, press, Refusal, repeat, setText, toast } from "./common.js";
import { Curve } from "./curve.js";
import { Playback } from "./playback.js";
import { Picture, Verdicts } from "./rules.js";

const opening = await ask("opening");
document.body.inert = false;
document.title = `${opening.environment} · RATLE`;
setText($("environment"), opening.environment);
setText($("file"), opening.name);

let version = null, status = { fault: "" }, resume;
const advice = new Advice(opening, warn), curve = new Curve($("curve"), opening.threshold);
const picture = new Picture(), verdicts = new Verdicts(rule => picture.goTo(rule));
const playback = new Playback(opening, frame => {
  advice.editor.light(frame.rules);
  verdicts.light(frame.rules);
  picture.light(frame);
  document.body.dataset.version = frame.version;
  notice(frame.version);
});

/** Whenever the agent's advice has changed, here or in another tab, fetch all that depends on it. */
function notice(latest) {
  if (version !== null && latest > version) [advice.check, verdicts.refresh, picture.refresh].forEach(call => call());
  version = Math.max(version, latest);
}

/** The banner: what is wrong, and where the text is. `status` is null while the server doesn't answer. */
function warn() {
  const { unsent, error, backedUp } = advice.draft, command = element("code", "", resume ?? opening.resume);
  let parts = [];
  if (!status && !unsent) parts = ["ratle-teach has stopped. Your text is in the run's folder. Go on with ", command];
  else if (!status && backedUp) {
    parts = ["ratle-teach has stopped, and your latest edits are only in this browser. Download them, or go on with ", command];
  } else if (!status) parts = ["ratle-teach has stopped. Download your latest edits before you close this tab."];
  else if (unsent && error) parts = [`Your latest edits are only in this browser: ${error}.`];
  else if (status.fault) parts = [`Training has stopped: ${status.fault}. Mend the advice, undo it, or choose a pace to try again.`];
  $("fault").hidden = !parts.length;
  $("download").hidden = Boolean(status) && !(unsent && error);
  const message = element("span", "", ...parts);
  if (message.textContent !== $("fault-message").textContent) $("fault-message").replaceChildren(message);
}

const refresh = repeat(async () => {
  status = await ask("status").catch(() => null);
  warn();
  if (!status) return 2;
  resume = status.resume;
  advice.draft.notice(status.revision);
  for (const key of ["steps", "episodes"]) {
    setText($(key), count(status[key]));
    setText($(key).nextSibling, status[key] === 1 ? key.slice(0, -1) : key);
  }
  setText($("speed"), count(Number(status.speed.toPrecision(2))));
  setText($("return"), status.curve.length ? figure(status.curve.at(-1)[1]) : "");
  setText($("basis"), status.basis ? basis(status.basis) : "");
  press($("pace"), status.pace);
  $("undo").disabled = !status.undo;
  $("redo").disabled = !status.redo;
  $("refined").disabled = !status.rules && !status.steps;
  curve.show(status);
  notice(status.version);
  return 0.3;
});

/** Do what a control asks, and show the outcome at once. A double click or a held key does it once. */
function control(id, work) {
  const node = $(id);
  node.onkeydown = event => event.repeat && event.key === "Enter" && event.preventDefault();
  node.onclick = async event => {
    if (id !== "pace" && (node.ariaBusy === "true" || event.detail > 1)) return;
    node.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      toast(error instanceof Refusal ? error.message : "ratle-teach doesn't answer.", true);
    }
    node.ariaBusy = "false";
    playback.refresh();
    refresh();
  };
}

control("apply", () => advice.apply());
control("pace", ({ target: { value } }) => value && ask("pace", { pace: value }));
control("save", () => advice.save());
control("load", () => advice.resolve(true));
control("overwrite", () => advice.resolve(false));
control("download", () => download(opening.name, advice.editor.text));
control("undo", async () => {
  await ask("undo");
  toast("The agent is as it was before. Your text is untouched.");
});
control("redo", async () => {
  await ask("redo");
  toast("The agent is as it was before Undo. Your text is untouched.");
});
control("restart", async () => {
  await ask("restart");
  toast("The agent has forgotten all but the advice. Undo takes this back.");
});
control("refined", async () => download("refined.rtl", (await ask("refined")).text));

addEventListener("keydown", event => {
  const id = (event.ctrlKey || event.metaKey) && { Enter: "apply", s: "save" }[event.key];
  if (!id) return;
  event.preventDefault();
  if (!event.repeat) $(id).click();
});

/** What the latest return rests on. */
function basis({ margin, episodes, cut_at }) {
  const luck = margin ? `± ${figure(margin, margin, 2)} ` : "";
  const where = cut_at ? `in the first ${count(cut_at)} steps of` : "on";
  return `${luck}${where} ${count(episodes)} test episode${episodes === 1 ? "" : "s"}`;
}
