// The exported slide show: the player and the slide, with this script in Python's place.

import makePlayer from "./player.js";
import makeSlide from "./slide.js";

const { timeline, slides } = JSON.parse(document.getElementById("run").textContent);
let index = 0;

function receive(event) {
  for (const node of event.type === "move" ? slides.flatMap(({ scene }) => scene.nodes) : []) {
    if (Object.hasOwn(event.positions, node.id)) [node.x, node.y] = event.positions[node.id];
  }
  index = event.index ?? index;
  show();
}

function show() {
  player.update({ ...timeline, index }, true);
  slide.update(slides[index], true);
}

const player = makePlayer(document.getElementById("player"), receive);
const slide = makeSlide(document.getElementById("slide"), receive);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
