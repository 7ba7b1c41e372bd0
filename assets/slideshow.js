// The exported slide show: the stepper with every slide at hand, and this script in Python's place.

import makeStepper from "./stepper.js";

const data = JSON.parse(document.getElementById("run").textContent);

function receive(event) {
  for (const node of event.type === "move" ? data.slides.flatMap(({ scene }) => scene.nodes) : []) {
    if (Object.hasOwn(event.positions, node.id)) [node.x, node.y] = event.positions[node.id];
  }
  data.index = event.index ?? data.index;
  stepper.update(data, true);
}

const stepper = makeStepper(document.querySelector("main"), receive);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => stepper.update(data, true));
stepper.update(data, true);
