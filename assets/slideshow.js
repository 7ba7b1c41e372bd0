// The exported slide show: the stepper with every slide at hand, and this script in Python's place.

import makeStepper from "./stepper.js";

const data = JSON.parse(document.getElementById("run").textContent);

function receive(event) {
  for (const node of event.type === "move" ? data.slides.flatMap(({ scene }) => scene.nodes) : []) {
    if (Object.hasOwn(event.positions, node.id)) [node.x, node.y] = event.positions[node.id];
  }
  data.index = event.index ?? data.index;
  history.replaceState(null, "", `#step=${data.index}`);
  stepper.update(data, true);
}

function followAddress() {
  const step = /^#step=(\d+)$/.exec(location.hash)?.[1];
  receive({ type: "go", index: Math.min(Number(step ?? data.index), data.slides.length - 1) });
}

const stepper = makeStepper(document.querySelector("main"), receive);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => stepper.update(data, true));
addEventListener("hashchange", followAddress);
document.getElementById("print").onclick = () => print();
document.getElementById("larger").onclick = () => {
  const { style } = document.documentElement;
  style.setProperty("--projector", style.getPropertyValue("--projector") === "1.3" ? "1" : "1.3");
  stepper.update(data, true);
};
followAddress();
