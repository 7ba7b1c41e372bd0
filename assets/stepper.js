// The player above a slide. A step whose slide is already here is shown at once, before Python hears of it.

import makePlayer from "./player.js";
import makeSlide from "./slide.js";
import { element } from "./theme.js";

export default function (root, send) {
  const [controls, below] = [element("div"), element("div")];
  root.append(element("div.stepper", {}, controls, below));
  const player = makePlayer(controls, (event) => go(event.index));
  const slide = makeSlide(below, (event) => (event.type === "go" ? go(event.index, event.trial) : send(event)));
  let [data, index] = [null, 0];

  function go(target, trial = 0) {
    index = target;
    show(false);
    send({ type: "go", index, trial });
  }

  function show(settled) {
    const ready = data.slides[index];
    player.update({ ...data.timeline, index, plain: !data.show.includes("timeline"), locked: Boolean(ready?.question), waiting: !ready }, true);
    if (ready) slide.update({ ...ready, show: data.show }, settled);
  }

  return {
    update(fresh, settled) {
      data = fresh;
      if (settled) index = data.index;
      show(settled);
    },
    destroy() {
      player.destroy();
      slide.destroy();
    },
  };
}
