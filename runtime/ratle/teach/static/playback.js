// The agent playing, and what it sees and values at the step on the screen.
import { $, ask, count, element, figure, Refusal, repeat, setText } from "./common.js";

/** The most frames a second, and the seconds for which an episode's end stays up at normal speed. */
const MOST_FPS = 30, END_PAUSE = 0.6;

/** Give a list of meters this many rows, and return each one's parts. */
function meters(list, length) {
  while (list.children.length > length) list.lastChild.remove();
  while (list.children.length < length) {
    const track = element("span", "track", element("i", ""));
    list.append(element("div", "", element("span", "name"), track, element("span", "value"), element("span", "share")));
  }
  return [...list.children].map(row => [row, ...row.children]);
}

function fill(track, from, to) {
  const [left, right] = [from, to].map(share => 100 * Math.min(1, Math.max(0, share || 0))).sort((a, b) => a - b);
  Object.assign(track.firstChild.style, { left: `${left}%`, width: `${right - left}%` });
}

function showInputs({ inputs, hidden_inputs: hidden }) {
  meters($("inputs"), inputs.length).forEach(([, name, track, value], at) => {
    const input = inputs[at], share = number => (number - input.low) / (input.high - input.low);
    setText(name, (name.title = input.name));
    setText(value, input.word ?? figure(input.value, Math.max(input.high - input.low, Math.abs(input.value))));
    fill(track, share(0), share(input.value));
  });
  setText($("hidden-inputs"), hidden ? `and ${count(hidden)} more; those at 0 are left out first` : "");
}

function showActions({ actions }) {
  const values = actions.map(({ q }) => q), low = Math.min(...values), high = Math.max(...values);
  const scale = Math.max(-low, high, 1);
  meters($("actions"), actions.length).forEach(([row, name, track, value, share], at) => {
    const action = actions[at], advice = figure(action.advice, scale);
    row.className = action.chosen ? "chosen" : action.legal ? "" : "forbidden";
    setText(name, (name.title = action.name));
    setText(value, figure(action.q, scale));
    setText(share, /[1-9]/.test(advice) ? advice.replace(/^\d/, "+$&") : "");
    fill(track, 0, high > low ? 0.12 + (0.88 * (action.q - low)) / (high - low) : 0.12);
  });
}

function showScreen({ image, text, episode, length, score, last_score: last, over }) {
  $("image").hidden = !image;
  if (image) $("image").src = image;
  setText($("printout"), text ?? "");
  setText($("episode"), `episode ${count(episode)}, ${over ? "ended at " : ""}step ${count(length)}`);
  const shown = number => figure(number, Math.max(1, Math.abs(number)), 3);
  setText($("score"), `Score ${shown(score)}${last === null ? "" : ` · last ${shown(last)}`}`);
}

export class Playback {
  #playing = true;
  #due = 0; // steps that are due, with a fraction
  #waits = [0, 0]; // the seconds that the server asked us to wait after the last few frames
  #then = performance.now();

  /** `onFrame` is told of each frame, to light up the rules that fire in it. */
  constructor({ fps, players }, onFrame) {
    Object.assign(this, { fps, onFrame, refresh: repeat(() => this.#frame()) });
    $("player").hidden = players < 2;
    for (let at = 0; at < players; at++) $("player").add(new Option(`Player ${at + 1}`, at));
    $("player").onchange = $("tempo").onchange = this.refresh;
    $("play").onclick = () => this.#play(!this.#playing, 0);
    $("step").onclick = () => this.#play(false, (this.#playing ? 0 : Math.floor(this.#due)) + 1);
    $("image").onload = ({ target }) => target.classList.toggle("small", target.naturalWidth < 200);
  }

  #play(playing, due) {
    [this.#playing, this.#due, this.#then] = [playing, due, performance.now()];
    $("play").textContent = playing ? "Pause" : "Play";
    this.refresh();
  }

  async #frame() {
    const tempo = Number($("tempo").value), rate = this.fps * tempo, now = performance.now();
    if (this.#playing) this.#due += Math.min((now - this.#then) / 1000, Math.max(0.5, 1 / rate)) * rate;
    const steps = Math.max(0, Math.min(Math.round(this.#due), 1000));
    [this.#due, this.#then] = [Math.min(this.#due - steps, 1), now];
    const frame = await ask("frame", { steps, player: Number($("player").value) }).catch(error => {
      if (error instanceof Refusal) showScreen({ text: error.message, episode: 0, length: 0, score: 0, last_score: null });
      else throw error;
    });
    if (!frame) return 2;
    [showScreen, showInputs, showActions, this.onFrame].forEach(show => show(frame));
    this.#waits = [...this.#waits.slice(-2), frame.wait];
    const wait = this.#waits.toSorted((a, b) => a - b)[1]; // One slow frame shouldn't freeze the picture.
    if (!this.#playing) return Math.max(1, wait); // The values go on changing while it trains.
    const gap = Math.max(1 / Math.min(rate, MOST_FPS), wait, frame.over ? END_PAUSE / tempo : 0);
    return gap - (performance.now() - now) / 1000;
  }
}
