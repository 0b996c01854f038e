// Puts the page together, and keeps its counts, curve and buttons up to date.
import { Advice } from "./advice.js";
import { $, ask, count, element, figure, press, Refusal, repeat, setText, toast } from "./common.js";
import { Curve } from "./curve.js";
import { Picture, Verdicts } from "./rules.js";
import { Stage } from "./stage.js";

const opening = await ask("opening");
document.body.inert = false;
document.title = `${opening.environment} · RATLE`;
setText($("environment"), opening.environment);
setText($("file"), opening.name);

let version = null;
const advice = new Advice(opening.text), curve = new Curve($("curve"), opening.threshold);
const picture = new Picture(), verdicts = new Verdicts(rule => picture.goTo(rule));
const stage = new Stage(opening, frame => {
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

function warn(message) {
  $("fault").hidden = !message;
  setText($("fault"), message);
}

const refresh = repeat(async () => {
  const status = await ask("status").catch(() => null);
  if (!status) {
    warn("ratle-teach has stopped. Its terminal says where the agent and your text were saved.");
    return 2;
  }
  warn(status.fault && `Training has stopped: ${status.fault}. Mend the advice, undo it, or choose a pace to try again.`);
  for (const key of ["steps", "episodes"]) {
    setText($(key), count(status[key]));
    setText($(key).nextSibling, status[key] === 1 ? key.slice(0, -1) : key);
  }
  setText($("speed"), count(Number(status.speed.toPrecision(2))));
  setText($("return"), status.curve.length ? figure(status.curve.at(-1)[1]) : "");
  press($("pace"), status.pace);
  $("undo").disabled = !status.undo;
  $("refined").disabled = !status.rules;
  curve.show(status);
  notice(status.version);
  return 0.3;
});

/** Do what a control asks, and show the outcome at once. A double click doesn't do it twice. */
function control(id, work) {
  const node = $(id);
  node.onclick = async event => {
    if (node.ariaBusy === "true" && id !== "pace") return;
    node.ariaBusy = "true";
    try {
      await work(event);
    } catch (error) {
      toast(error instanceof Refusal ? error.message : "ratle-teach doesn't answer.", true);
    }
    node.ariaBusy = "false";
    stage.refresh();
    refresh();
  };
}

control("apply", () => advice.apply());
control("pace", ({ target: { value } }) => value && ask("pace", { pace: value }));
control("save", async () => toast((await ask("save", { text: advice.editor.text })).message));
control("undo", async () => {
  await ask("undo");
  toast("The agent is as it was before. Your text is untouched.");
});
control("restart", async () => {
  await ask("restart");
  toast("The agent has forgotten all but the advice. Undo takes this back.");
});
control("refined", async () => {
  const href = URL.createObjectURL(new Blob([(await ask("refined")).text], { type: "text/plain" }));
  Object.assign(element("a", ""), { href, download: "refined.rtl" }).click();
  URL.revokeObjectURL(href);
});

addEventListener("keydown", event => {
  const id = (event.ctrlKey || event.metaKey) && { Enter: "apply", s: "save" }[event.key];
  if (!id) return;
  event.preventDefault();
  $(id).click();
});
