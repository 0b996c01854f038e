// The learning curve, marked where advice arrived.
import { describe, figure } from "./common.js";
import { uPlot } from "./vendor/libraries.min.js";

const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const FONT = "system-ui, sans-serif";

export class Curve {
  #arrivals = [];
  #shown = "";

  constructor(parent, threshold) {
    this.threshold = threshold;
    const axis = { stroke: colour("faint"), font: `11px ${FONT}`, ticks: { show: false }, grid: { stroke: colour("line"), width: 1 } };
    const values = (_, ticks) => ticks.map(tick => short.format(tick).replace("-", "−"));
    this.plot = new uPlot({
      width: 300, height: 150, padding: [22, 18, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: (_, low, high) => [-0.015 * Math.max(high, 100), 1.03 * Math.max(high, 100)] },
        y: { range: (_, low, high) => this.#span(low ?? 0, high ?? 0) },
      },
      axes: [{ ...axis, size: 26, values }, { ...axis, size: 48, values }],
      series: [{}, { stroke: colour("accent"), width: 2, points: { show: false }, paths: uPlot.paths.stepped({ align: 1 }) }],
      hooks: { drawAxes: [plot => this.#annotate(plot)], setCursor: [plot => this.#point(plot)] },
    }, [[], []], parent);
    new ResizeObserver(() => this.plot.setSize({ width: parent.clientWidth, height: parent.clientHeight })).observe(parent);
  }

  #span(low, high) {
    high = Math.max(high, this.threshold ?? high);
    const margin = 0.1 * (high - low) || 1;
    return [low - margin, high + margin];
  }

  #point({ cursor: { idx }, data, over }) {
    over.title = idx == null ? "" : `${figure(data[1][idx])} at step ${data[0][idx].toLocaleString("en")}`;
  }

  #annotate(plot) {
    const { ctx, bbox } = plot, unit = uPlot.pxRatio, right = bbox.left + bbox.width;
    const rule = (stroke, ...ends) => {
      ctx.strokeStyle = ctx.fillStyle = colour(stroke);
      ctx.stroke(new Path2D(`M${ends}`));
    };
    ctx.save();
    Object.assign(ctx, { font: `${11 * unit}px ${FONT}`, lineWidth: unit, textAlign: "left", textBaseline: "bottom" });
    ctx.setLineDash([4 * unit, 3 * unit]);
    if (this.threshold !== null) {
      const y = plot.valToPos(this.threshold, "y", true);
      rule("good", bbox.left, y, right, y);
      ctx.fillText("solved", right - ctx.measureText("solved").width, y + 15 * unit);
    }
    let free = right + 14 * unit; // The latest advice gets its label first.
    for (const arrival of this.#arrivals.toReversed()) {
      const x = plot.valToPos(arrival.step, "x", true), label = describe(arrival), { width } = ctx.measureText(label);
      rule("advice", x, bbox.top - 3 * unit, x, bbox.top + bbox.height);
      const left = Math.max(4 * unit, Math.min(x - width / 2, right - width));
      if (left + width > free) continue;
      ctx.fillText(label, left, bbox.top - 5 * unit);
      free = left - 8 * unit;
    }
    ctx.restore();
  }

  show({ curve, arrivals, steps, version }) {
    if (this.#shown === (this.#shown = `${version} ${steps} ${curve.length}`)) return;
    const points = curve.length ? [...curve, [steps, curve.at(-1)[1]]] : [];
    this.#arrivals = arrivals;
    this.plot.setData([points.map(([step]) => step), points.map(([, score]) => score)]);
  }
}
