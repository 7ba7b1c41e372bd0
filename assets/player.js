// Back, Next, Play, and a slider drawn as a timeline. A click on a phase or a chapter jumps to its first step.

import { element, palette } from "./theme.js";

const SECONDS_A_STEP = { "1×": 2, "2×": 1, "4×": 0.5, "½×": 4 };

/** Stretches of equal values, as {value, start, length}. */
function stretches(values) {
  const found = [];
  values.forEach((value, start) => {
    if (found.at(-1)?.value === value) found.at(-1).length += 1;
    else found.push({ value, start, length: 1 });
  });
  return found;
}

export default function (root, send) {
  let data = { steps: [] };
  let [index, timer, drawn, waiting] = [0, null, null, false];
  const last = () => data.steps.length - 1;

  const button = (name, text, onclick, title) => element(`button.${name}`, { onclick, title }, text);
  const back = button("back", "‹ Back", () => walk(index - 1), "Back (←)");
  const next = button("next", "Next ›", () => walk(index + 1), "Next (→)");
  const play = button("play", "Play", () => (timer ? stop() : start()), "Play every step in turn");
  const speed = button("speed", "1×", changeSpeed, "How fast Play goes");
  const slider = element("input", { type: "range", min: 0, ariaLabel: "Step", oninput: () => walk(+slider.value) });
  const [chapters, phases, count] = [element("div.chapters"), element("div.phases"), element("output.count")];
  const track = element("div.track", {}, chapters, phases, slider);
  root.append(element("div.player", {}, back, next, play, speed, track, count));

  function go(wanted) {
    const target = Math.min(Math.max(wanted, 0), last());
    if (target === index) return;
    [index, waiting] = [target, true];
    draw();
    send({ index });
  }

  function walk(wanted) {
    stop();
    go(wanted);
  }

  function start() {
    go(index === last() ? 0 : index + 1);
    schedule();
  }

  function schedule() {
    clearInterval(timer);
    // A slow server slows the play down, and no step goes unseen.
    timer = setInterval(() => waiting || go(index + 1), SECONDS_A_STEP[speed.textContent] * 1000);
    draw();
  }

  function stop() {
    clearInterval(timer);
    timer = null;
    draw();
  }

  function changeSpeed() {
    const names = Object.keys(SECONDS_A_STEP);
    speed.textContent = names[(names.indexOf(speed.textContent) + 1) % names.length];
    if (timer) schedule();
  }

  function onKey(event) {
    const focus = event.composedPath()[0];
    const typing = focus.closest?.("input, textarea, select, [contenteditable], [role=slider], [role=tab], [role=radio], [role=grid], [role=dialog]");
    if (typing || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey || !root.offsetParent) return;
    const control = { ArrowLeft: back, ArrowRight: next }[event.key];
    if (!control) return;
    event.preventDefault();
    control.click();
  }

  function drawTimeline() {
    const colors = palette(root);
    const wanted = JSON.stringify([data.steps, data.chapters, colors.paper]);
    if (wanted === drawn) return;
    drawn = wanted;
    const jump = (text, title, { start, length }) => {
      const made = button("jump", text, () => walk(start), title);
      made.style.flexGrow = length;
      Object.assign(made, { start, end: start + length });
      return made;
    };
    chapters.replaceChildren(...stretches(data.chapters).map((part) => jump(part.value, `Jump to ${part.value || "here"}`, part)));
    const keys = data.steps.map((phase, step) => JSON.stringify([phase, data.chapters[step]]));
    phases.replaceChildren(
      ...stretches(keys).map((part) => {
        const phase = data.steps[part.start];
        const [title, hue] = data.phases[phase];
        const made = jump(phase, `Jump to ${[title, data.chapters[part.start]].filter(Boolean).join(", ")}`, part);
        made.style.setProperty("--hue", colors.hue(hue));
        return made;
      }),
    );
    track.style.setProperty("--steps", data.steps.length);
  }

  function draw() {
    if (timer && (index === last() || data.locked || data.plain)) return stop();
    for (const part of [play, speed, chapters, phases]) part.hidden = Boolean(data.plain);
    back.disabled = index === 0;
    next.disabled = index === last() || Boolean(data.locked);
    play.disabled = last() < 1 || Boolean(data.locked);
    play.textContent = timer ? "Pause" : index === last() ? "Replay" : "Play";
    slider.max = last();
    slider.value = index;
    count.textContent = `Step ${index} of ${last()}`;
    for (const part of track.querySelectorAll(".jump")) part.ariaCurrent = part.start <= index && index < part.end;
  }

  document.addEventListener("keydown", onKey);
  return {
    update(fresh, settled) {
      data = fresh;
      waiting = data.waiting || !settled;
      if (settled) index = data.index;
      drawTimeline();
      draw();
    },
    destroy() {
      clearInterval(timer);
      document.removeEventListener("keydown", onKey);
    },
  };
}
