// The rules that the agent holds: their verdicts, and their picture.
import { $, ask, count, element, figure, press, repeat, setText } from "./common.js";

/** A wide picture shrinks to this share of its size, and then scrolls. */
const SMALLEST = 0.42;
const percent = share => (share === null ? "" : `${Math.round(100 * share)}%`);

export class Verdicts {
  #firing = new Set();

  /** `onPick` is told the position of a rule that is clicked. */
  constructor(onPick) {
    this.refresh = repeat(() => this.#fetch());
    $("verdicts").onpointerdown = ({ target }) => onPick(target.closest("tr").dataset.position);
  }

  async #fetch() {
    const { rules, more, wait } = await ask("verdicts");
    $("verdicts").replaceChildren(...rules.map(rule => {
      const cells = [
        [element("i", "lamp"), rule.name],
        [element("span", `verdict ${rule.verdict.replace(" ", "-")}`, rule.verdict)],
        [percent(rule.fires)],
        [percent(rule.followed)],
        [`${figure(rule.strength_then, 1, 3)} → ${figure(rule.strength_now, 1, 3)}`],
      ];
      const row = element("tr", "", ...cells.map(parts => element("td", "", ...parts)));
      [row.title, row.cells[1].title, row.dataset.position, row.rules] = [rule.text, rule.remark, rule.position, rule.rules];
      return row;
    }));
    setText($("verdicts-note"), more ? `and ${count(more)} more` : rules.length ? "" : "Apply a rule to see what the agent makes of it.");
    this.light(this.#firing);
    return Math.max(1, wait);
  }

  light(firing) {
    this.#firing = new Set(firing);
    for (const row of $("verdicts").rows) row.querySelector(".lamp").classList.toggle("on", row.rules.some(rule => this.#firing.has(rule)));
  }
}

export class Picture {
  #version = null;
  #trained = false;
  #frame = null;
  #groups = [];

  constructor() {
    this.refresh = repeat(() => this.#fetch());
    $("weights").onclick = ({ target: { value } }) => {
      if (!value) return;
      press($("weights"), value);
      this.#trained = value === "trained";
      this.refresh();
    };
    $("zoom").onclick = () => ($("zoom").ariaPressed = String($("picture").classList.toggle("full")));
  }

  async #fetch() {
    const { version, svg } = await ask("picture", { trained: this.#trained });
    const drawn = svg && new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    $("picture").replaceChildren(drawn || element("p", "empty", "Advice becomes units and links of the agent's network. They will be drawn here, and light up as they fire."));
    if (drawn) drawn.style.minWidth = `${SMALLEST * drawn.width.baseVal.value}px`;
    this.#version = version;
    this.#groups = [...$("picture").querySelectorAll("[data-unit], [data-action]")];
    if (this.#frame) this.light(this.#frame);
    return Infinity;
  }

  goTo(rule) {
    $("picture").querySelector(`[data-rule="${rule}"]`)?.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "smooth" });
  }

  light(frame) {
    const { version, units, actions } = (this.#frame = frame), firing = new Set(version === this.#version ? units : []);
    for (const { classList, dataset: { unit, action } } of this.#groups) {
      if (unit) classList.toggle("firing", firing.has(Number(unit)));
      else classList.toggle("chosen", Boolean(actions[action]?.chosen));
    }
  }
}
