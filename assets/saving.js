// The small "Save" menu of a graph or a chart. Python writes the file: see explorer/widgets/saving.py.

import { element } from "./theme.js";

const ORIENTATIONS = { screen: "As on screen", auto: "To fit a page", down: "Top to bottom", right: "Left to right" };

export function saveMenu(formats, isGraph, save) {
  const options = Object.entries(ORIENTATIONS).map(([value, text]) => element("option", { value }, text));
  const orientation = element("select", { ariaLabel: "Orientation" }, ...options);
  const [weights, labels] = [0, 1].map(() => element("input", { type: "checkbox", checked: true }));
  const choose = (format) => () => {
    menu.open = false;
    save({ type: "save", format, orientation: orientation.value, weights: weights.checked, labels: labels.checked });
  };
  const buttons = Object.entries(formats).map(([format, title]) => element("button", { onclick: choose(format) }, title));
  const choices = [orientation, element("label", {}, weights, "Weights on edges"), element("label", {}, labels, "Labels and tags")];
  const sheet = element("div.sheet", {}, ...(isGraph ? choices : []), element("div.formats", {}, ...buttons));
  const menu = element("details.saving", {}, element("summary", { title: "Save this picture as a file" }, "Save"), sheet);
  return menu;
}
