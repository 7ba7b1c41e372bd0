// A chart from engine/formats/charts.py, which has escaped all of its text.

import { saveMenu } from "./saving.js";
import { element } from "./theme.js";

export default function (root, send) {
  const chart = element("div.chart");
  root.append(element("div.figure", {}, chart, saveMenu({ svg: "SVG", pdf: "PDF", png: "PNG" }, false, send)));
  let shown = {};
  chart.onclick = ({ target }) => {
    const [row, column] = target.dataset.cell?.split(" ").map(Number) ?? [];
    if (shown.clickable && row !== undefined) send({ row, column });
  };
  return {
    update(data) {
      if (data.svg !== shown.svg) chart.innerHTML = data.svg;
      chart.classList.toggle("clickable", data.clickable);
      shown = data;
    },
    destroy() {},
  };
}
