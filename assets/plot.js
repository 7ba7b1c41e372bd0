// A Plotly figure, redrawn in place with Plotly.react.

import { library } from "./mount.js";
import { saveMenu } from "./saving.js";
import { LIGHT, element, palette } from "./theme.js";

await library("plotly.min.js");

const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false };

function template({ text, tint, font, series, paper }) {
  const axis = { gridcolor: tint(text, 0.1), linecolor: tint(text, 0.3), zerolinecolor: tint(text, 0.25), automargin: true };
  return {
    layout: {
      font: { family: font, color: text, size: 13 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      colorway: series,
      margin: { l: 10, r: 10, t: 30, b: 10 },
      title: { font: { size: 14 }, x: 0, xref: "paper" },
      hoverlabel: { bgcolor: paper, bordercolor: tint(text, 0.3), font: { family: font, color: text } },
      shapedefaults: { line: { color: text } },
      xaxis: axis,
      yaxis: axis,
    },
  };
}

/** Plotly puts its own rules in the document, where a shadow tree cannot see them. */
function plotlyStyle() {
  const rules = [...document.querySelectorAll("style[id^='plotly.js-style']")].flatMap((style) => [...style.sheet.cssRules]);
  return element("style", {}, rules.map((rule) => rule.cssText).join("\n"));
}

export default function (root, send) {
  const chart = element("div.chart");
  const menu = saveMenu({ svg: "SVG", pdf: "PDF", png: "PNG" }, false, save);
  root.append(plotlyStyle(), chart, menu);
  let [figure, drawn] = [null, null];

  /** A file is black on white, whatever the theme. */
  async function save(chosen) {
    const { data, layout, height } = structuredClone(figure);
    const tint = (_, share) => `rgb(${Array(3).fill(Math.round(255 - 225 * share))})`;
    const light = template({ text: "#1d2433", tint, font: "Helvetica, Arial, sans-serif", series: LIGHT, paper: "#fff" });
    const whole = { data: data ?? [], layout: { ...layout, template: light, paper_bgcolor: "#fff" } };
    send({ ...chosen, svg: await Plotly.toImage(whole, { format: "svg", width: root.clientWidth, height, imageDataOnly: true }) });
  }

  function draw() {
    const colors = palette(root);
    const wanted = JSON.stringify([figure, colors.paper, root.clientWidth]);
    if (!figure || !root.clientWidth || wanted === drawn) return;
    const first = drawn === null;
    drawn = wanted;
    const { data, layout, height } = structuredClone(figure);
    Plotly.react(chart, data ?? [], { ...layout, template: template(colors), height, width: root.clientWidth }, CONFIG);
    if (!first) return;
    chart.on("plotly_click", ({ points: [{ x, y, curveNumber, customdata }] }) => {
      if (figure.clickable) send({ x, y, curve: curveNumber, customdata });
    });
  }

  const resizing = new ResizeObserver(draw);
  resizing.observe(root);
  return {
    update(data) {
      figure = data;
      root.style.cssText += `height: ${data.height}px; contain: inline-size; position: relative;`;
      draw();
    },
    destroy() {
      resizing.disconnect();
      Plotly.purge(chart);
    },
  };
}
