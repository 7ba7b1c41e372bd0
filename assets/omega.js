// Drag ω, and watch whether `target − ω·helper` is independent of `z`. Python has tested every ω; this only draws.

import { element, palette } from "./theme.js";

const SLICES = 7;
const CURVE_HEIGHT = 58;
const SWEEP_MILLISECONDS = 1600;
const THUMB = 16;

const decimal = (value) => value.toFixed(2).replace("-", "−");
const sorted = (values) => Float64Array.from(values).sort();
const quantile = (ascending, share) => ascending[Math.round(share * (ascending.length - 1))];

/** A canvas's context, cleared and measured in CSS pixels. */
function prepared(canvas, height, font) {
  const width = canvas.parentElement.clientWidth;
  canvas.style.height = `${height}px`;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `13px ${font}`;
  return [context, width];
}

function stroke(context, points, color, width, dashes = []) {
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  Object.assign(context, { strokeStyle: color, lineWidth: width, lineJoin: "round" });
  context.setLineDash(dashes);
  context.stroke();
}

class Panel {
  constructor(root, { omegas, columns, height }, trial) {
    Object.assign(this, { root, omegas, height, ...trial });
    [this.target, this.helper, this.z] = ["target", "helper", "z"].map((role) => columns[this.names[role]]);
    this.tried = new Set();
    this.cloud = element("canvas", { role: "img", ariaLabel: `The residual against ${this.names.z}` });
    this.curve = element("canvas", { role: "img", ariaLabel: "Dependence at each ω tried so far" });
    this.slider = element("input", { type: "range", min: 0, max: omegas.length - 1, ariaLabel: `ω: ${this.title}` });
    this.slider.oninput = () => {
      this.stop();
      this.moveTo(this.slider.valueAsNumber);
    };
    this.formula = element("span.formula");
    this.verdict = element("p.verdict", { role: "status" });
    const reveal = element("button", { onclick: () => this.sweep() }, "Try every ω");
    this.element = element(
      "section",
      {},
      element("header", {}, element("b", {}, this.title), this.formula),
      this.cloud,
      this.curve,
      this.slider,
      element("footer", {}, this.verdict, reveal),
    );
    const zs = sorted(this.z);
    this.span = [quantile(zs, 0.001), quantile(zs, 0.995)];
    const byZ = [...this.z.keys()].sort((a, b) => this.z[a] - this.z[b]);
    const cut = (slice) => Math.round((slice * byZ.length) / SLICES);
    this.slices = Array.from({ length: SLICES }, (_, slice) => byZ.slice(cut(slice), cut(slice + 1)));
    this.reach = 1.35 * quantile(sorted(this.target.map(Math.abs)), 0.99);
    this.index = 0;
    this.tried.add(this.index);
  }

  moveTo(index) {
    for (let at = Math.min(index, this.index); at <= Math.max(index, this.index); at++) this.tried.add(at);
    this.index = index;
    this.draw();
  }

  /** Run through every ω, and come to rest on the best. */
  sweep() {
    this.stop();
    const start = performance.now();
    const duration = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : SWEEP_MILLISECONDS;
    const last = this.omegas.length - 1;
    const frame = () => {
      const share = (performance.now() - start) / duration;
      if (share < 1) {
        this.moveTo(Math.round(share * last));
        this.animation = requestAnimationFrame(frame);
      } else {
        this.tried = new Set(this.omegas.keys());
        this.moveTo(this.dependence.indexOf(Math.min(...this.dependence)));
      }
    };
    frame();
  }

  stop() {
    cancelAnimationFrame(this.animation);
  }

  draw() {
    const colors = palette(this.root);
    const omega = this.omegas[this.index];
    const independent = this.dependence[this.index] <= 1;
    const { target, helper, z } = this.names;
    this.slider.value = this.index;
    this.slider.ariaValueText = decimal(omega);
    this.formula.textContent = `ω = ${decimal(omega)}`;
    this.element.dataset.independent = independent;
    const hopeless = !this.passes && this.tried.size === this.omegas.length;
    const words = hopeless ? `✗ No ω works. ${this.conclusion}` : `✗ Still depends on ${z}.`;
    this.verdict.textContent = independent ? `✓ Independent. ${this.conclusion}` : words;
    const hue = independent ? colors.green : colors.orange;
    this.drawCloud(colors, hue, omega, `residual: ${target} − ω·${helper}`);
    this.drawCurve(colors, hue);
  }

  /** The rows, cut into slices along z. Independence means that the residual is spread alike in every slice. */
  drawCloud({ text, blue, tint, font }, hue, omega, label) {
    const [context, width] = prepared(this.cloud, this.height, font);
    const [low, high] = this.span;
    const x = (value) => 8 + ((value - low) / (high - low)) * (width - 16);
    const y = (value) => (this.height / 2) * (1 - value / this.reach);
    const residuals = this.target.map((value, row) => value - omega * this.helper[row]);
    context.fillStyle = blue;
    context.globalAlpha = 0.3;
    residuals.forEach((value, row) => context.fillRect(x(this.z[row]) - 1.2, y(value) - 1.2, 2.4, 2.4));
    context.globalAlpha = 1;
    const slices = this.slices.map((rows) => {
      const values = sorted(rows.map((row) => residuals[row]));
      return [x(this.z[rows[rows.length >> 1]]), ...[0.05, 0.5, 0.95].map((share) => y(quantile(values, share)))];
    });
    for (const [across, bottom, middle, top] of slices) {
      stroke(context, [[across, bottom], [across, top]], hue, 2.5);
      for (const level of [bottom, middle, top]) stroke(context, [[across - 6, level], [across + 6, level]], hue, 2.5);
    }
    for (const level of [1, 3]) stroke(context, slices.map((slice) => [slice[0], slice[level]]), hue, 1.2);
    context.fillStyle = tint(text, 0.8);
    context.fillText(`↑ ${label}`, 8, 17);
    context.textAlign = "right";
    context.fillText(`${this.names.z} →`, width - 8, this.height - 8);
  }

  /** The dependence at each ω tried, on a log scale, lined up with the slider below. */
  drawCurve({ text, green, tint, font }, hue) {
    const [context, width] = prepared(this.curve, CURVE_HEIGHT, font);
    const [low, high] = [Math.log(0.2), Math.log(Math.max(...this.dependence))];
    const x = (index) => THUMB / 2 + (index / (this.omegas.length - 1)) * (width - THUMB);
    const y = (value) => 5 + (CURVE_HEIGHT - 10) * Math.min(1, (high - Math.log(value)) / (high - low));
    context.fillStyle = tint(green, 0.16);
    context.fillRect(0, y(1), width, CURVE_HEIGHT);
    context.font = `12px ${font}`;
    context.textAlign = "right";
    context.fillStyle = tint(text, 0.75);
    context.fillText("independent", width - 6, CURVE_HEIGHT - 4);
    context.fillText("dependent", width - 6, y(1) - 4);
    const place = (index) => [x(index), y(this.dependence[index])];
    stroke(context, [...this.omegas.keys()].filter((index) => this.tried.has(index)).map(place), tint(text, 0.7), 1.5);
    context.beginPath();
    context.arc(...place(this.index), 4.5, 0, 2 * Math.PI);
    context.fillStyle = hue;
    context.fill();
  }
}

export default function (root) {
  const row = element("div.panels");
  root.append(row, element("p.key", {}, "Each bar spans the middle 90% of the residuals in one slice of the rows."));
  let [panels, shown] = [[], null];
  const draw = () => panels.forEach((panel) => panel.draw());
  const resizing = new ResizeObserver(draw);
  resizing.observe(root);
  return {
    update(data) {
      if (shown !== JSON.stringify(data.panels)) {
        shown = JSON.stringify(data.panels);
        panels.forEach((panel) => panel.stop());
        panels = data.panels.map((trial) => new Panel(root, data, trial));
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
