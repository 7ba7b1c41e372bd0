// Drag ω, and watch whether `target − ω·helper` is independent of each column of `z`.
// Python has tested every ω; this only draws, and reports when every slider has been tried out.

import { cloud, prepared, stroke } from "./cloud.js";
import { element, palette } from "./theme.js";

const CURVE_HEIGHT = 50;
const SWEEP_MILLISECONDS = 1600;
const THUMB = 16;
const SNAP = 2; // steps of the slider within which a drag takes the ω that works, as that may be a single step wide
const COVERED = 0.9; // of the slider, after which none is taken to work

const decimal = (value) => value.toFixed(2).replace("-", "−");

class Panel {
  constructor(root, { columns, height, solved }, trial, moved) {
    Object.assign(this, { root, columns, moved, ...trial });
    this.worst = this.omegas.map((_, index) => Math.max(...this.dependence.map((row) => row[index])));
    // Where no ω works, the best is one that frees the mix of the most columns.
    const rank = this.worst.map((worst, index) => this.dependence.filter((row) => row[index] > 1).length + worst / (1 + worst));
    this.best = rank.indexOf(Math.min(...rank));
    const rows = this.z.length > 4 ? 2 : 1;
    this.height = this.z.length > 1 ? Math.min(height / rows - 18, 150) : height;
    this.pictures = this.z.map((name) => {
      const [canvas, sign] = [element("canvas", { role: "img", ariaLabel: `The mix against ${name}` }), element("b")];
      const caption = element("figcaption", {}, sign, this.z.length > 1 ? ` against ${this.label(name)}` : `${this.label(name)}, ranked from low to high →`);
      return { canvas, sign, draw: cloud(columns[name]), element: element("figure", {}, canvas, caption) };
    });
    this.curve = element("canvas", { role: "img", ariaLabel: "Dependence at each ω tried so far" });
    this.slider = element("input", { type: "range", min: 0, max: this.omegas.length - 1, ariaLabel: `ω ${this.title}`.trim() });
    this.slider.oninput = () => {
      const near = this.passes && this.slider.matches(":active") && Math.abs(this.slider.valueAsNumber - this.best) <= SNAP;
      this.stop();
      this.moveTo(near ? this.best : this.slider.valueAsNumber);
    };
    [this.formula, this.verdict] = [element("span.formula"), element("p.verdict", { role: "status" })];
    const grid = element("div.clouds", {}, ...this.pictures.map((picture) => picture.element));
    grid.style.setProperty("--across", Math.ceil(this.z.length / rows));
    const reveal = element("button", { onclick: () => this.sweep() }, "Try every ω");
    const header = element("header", {}, this.title && element("b", {}, this.title), this.formula);
    this.element = element("section", {}, header, grid, this.curve, this.slider, element("footer", {}, this.verdict, reveal));
    [this.index, this.tried, this.found] = solved ? [this.best, new Set(this.omegas.keys()), this.passes] : [0, new Set([0]), false];
  }

  label(name) {
    return this.labels[name] ?? name;
  }

  get independent() {
    return this.worst[this.index] <= 1;
  }

  get hopeless() {
    return !this.passes && this.tried.size >= COVERED * this.omegas.length;
  }

  moveTo(index) {
    for (let at = Math.min(index, this.index); at <= Math.max(index, this.index); at++) this.tried.add(at);
    this.index = index;
    this.found ||= this.independent;
    this.draw();
    this.moved();
  }

  /** Run through every ω, and come to rest on the best. */
  sweep() {
    this.stop();
    const start = performance.now();
    const duration = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : SWEEP_MILLISECONDS;
    const frame = () => {
      const share = Math.min((performance.now() - start) / duration, 1);
      this.moveTo(Math.round(share * (this.omegas.length - 1)));
      if (share < 1) this.animation = requestAnimationFrame(frame);
      else this.moveTo(this.best);
    };
    frame();
  }

  stop() {
    cancelAnimationFrame(this.animation);
  }

  draw() {
    const colors = palette(this.root);
    const omega = this.omegas[this.index];
    const [target, helper] = [this.columns[this.target], this.columns[this.helper]];
    const mix = target.map((value, row) => value - omega * helper[row]);
    const linked = this.z.filter((_, at) => this.dependence[at][this.index] > 1);
    this.slider.value = this.index;
    this.slider.ariaValueText = decimal(omega);
    this.formula.replaceChildren(`↑ the mix: ${this.label(this.target)} − ω × ${this.label(this.helper)}, `, element("b", {}, `ω = ${decimal(omega)}`));
    this.element.dataset.independent = this.independent;
    const still = `Still depends on ${linked.length > 1 ? `${linked.length} columns` : this.label(linked[0])}.`;
    const missed = this.passes && this.tried.has(this.best) ? " Go back to the dip." : "";
    this.verdict.textContent = this.independent ? `✓ The test passes. ${this.conclusion}` : this.hopeless ? `✕ No ω works. ${this.conclusion}` : `✕ ${still}${missed}`;
    this.pictures.forEach(({ canvas, sign, draw }, at) => {
      const [size, free] = [[canvas.parentElement.clientWidth, this.height], !linked.includes(this.z[at])];
      canvas.style.height = `${this.height}px`;
      sign.textContent = this.z.length > 1 ? (free ? "✓" : "✕") : "";
      sign.style.color = free ? colors.green : colors.orange;
      draw(prepared(canvas, ...size, colors.font), size, mix, colors.blue, free ? colors.green : colors.orange);
    });
    this.drawCurve(colors);
  }

  /** The strongest dependence at each ω tried, on a log scale, lined up with the slider below. */
  drawCurve({ text, green, orange, tint, font }) {
    const width = this.element.clientWidth;
    this.curve.style.height = `${CURVE_HEIGHT}px`;
    const context = prepared(this.curve, width, CURVE_HEIGHT, font);
    const [low, high] = [Math.log(0.1), Math.log(Math.max(...this.worst))];
    const x = (index) => THUMB / 2 + (index / (this.omegas.length - 1)) * (width - THUMB);
    const y = (value) => 5 + (CURVE_HEIGHT - 10) * Math.min(1, (high - Math.log(value)) / (high - low));
    context.fillStyle = tint(green, 0.16);
    context.fillRect(0, y(1), width, CURVE_HEIGHT);
    Object.assign(context, { font: `12px ${font}`, textAlign: "right", fillStyle: tint(text, 0.75) });
    context.fillText("independent", width - 6, CURVE_HEIGHT - 4);
    context.fillText("dependent", width - 6, y(1) - 4);
    context.textAlign = "left";
    context.fillText("the link at each ω →", 6, CURVE_HEIGHT - 4);
    const place = (index) => [x(index), y(this.worst[index])];
    stroke(context, [...this.omegas.keys()].filter((index) => this.tried.has(index)).map(place), tint(text, 0.7), 1.5);
    context.beginPath();
    context.arc(...place(this.index), 4.5, 0, 2 * Math.PI);
    context.fillStyle = this.independent ? green : orange;
    context.fill();
  }
}

export default function (root, send) {
  const row = element("div.panels");
  root.append(row, element("p.key", {}, "Each dot is a student, and each bar spans the middle 60% of a group. The dots are spread evenly across, which bends a straight link into a curve."));
  let [panels, shown, reported] = [[], null, false];
  const draw = () => panels.forEach((panel) => panel.draw());
  const resizing = new ResizeObserver(draw);
  resizing.observe(root);

  function moved() {
    if (reported || !panels.every((panel) => panel.found || panel.hopeless)) return;
    reported = true;
    send({ type: "tried" });
  }

  return {
    update(data) {
      if (shown !== JSON.stringify(data.panels)) {
        [shown, reported] = [JSON.stringify(data.panels), false];
        panels.forEach((panel) => panel.stop());
        panels = data.panels.map((trial) => new Panel(root, data, trial, moved));
        row.replaceChildren(...panels.map((panel) => panel.element));
      }
      draw();
    },
    destroy() {
      resizing.disconnect();
      panels.forEach((panel) => panel.stop());
    },
  };
}
