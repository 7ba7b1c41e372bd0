// One step of a search: its sentence, its graph, and beside them the active set, the algorithm and the evidence.

import makeCanvas from "./canvas.js";
import { evidenceSection, testBadges } from "./evidence.js";
import { element, palette } from "./theme.js";

const section = (name, title, ...children) => element(`section.${name}`, {}, element("h3", {}, title), ...children);
const definitions = (rows) =>
  element("dl", {}, ...rows.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));

function heading({ phase, chapter, beyond, summary, tally }) {
  return element(
    "div.heading",
    {},
    element("b.phase", {}, phase),
    chapter && element("span", {}, chapter),
    beyond && element("span.beyond", {}, "beyond the paper"),
    element("span.summary", {}, tally && element("b.tally", {}, tally), summary),
  );
}

function activeSection({ active }) {
  const notes = { left: "Leaves the active set in this step.", new: "Joins the active set in this step." };
  const chips = active.map(({ label, latent, change, title }) => {
    const tag = { left: "del", new: "ins" }[change] ?? "span";
    return element(`${tag}.chip${latent ? ".latent" : ""}`, { title: `${notes[change] ?? ""} ${title}`.trim() }, label);
  });
  const title = element("span", {}, "Active set ", element("small", {}, "units whose parents are not known yet"));
  return section("active", title, element("div.chips", {}, ...(chips.length ? chips : ["Empty: every unit is placed."])));
}

function listingSection({ title, lines, running }) {
  const items = lines.map(([number, text]) =>
    element("li", { ariaCurrent: number === running }, element("span.number", {}, `${number}`), text),
  );
  return section("listing", title, element("ol", {}, ...items));
}

function questionSection({ key, options }, send) {
  const button = (name, text, choice) => element(`button.${name}`, { onclick: () => send({ type: "answer", key, choice }) }, text);
  const choices = options.map((text, choice) => button("option", text, choice));
  return section("question", "Your prediction", ...choices, button("link", "Just show me", -1));
}

function markSection({ right, chosen, answer }) {
  const words = right ? ["✓ Right. ", answer] : ["✕ Not so. ", `You chose “${chosen}” The answer is “${answer}”`];
  return element(`p.mark.${right ? "right" : "wrong"}`, { role: "status" }, element("b", {}, words[0]), words[1]);
}

function scoreBar({ metrics, sampled, contradiction }, send) {
  const figures = metrics.map(([name, value, title]) => element("span", { title }, `${name} `, element("b", {}, value)));
  const jump = () => send({ type: "go", index: contradiction });
  const verdict =
    contradiction === null
      ? element("span.end", {}, "The exact tests agree with every deciding test.")
      : element("button.link.end", { onclick: jump }, `Jump to the first wrong test: step ${contradiction}`);
  return [element("span", {}, "Final result:"), ...figures, sampled && verdict].filter(Boolean);
}

export default function (root, send) {
  const [top, why] = [element("div"), element("p.why", { ariaLive: "polite" })];
  const [score, graph, side] = [element("div.score"), element("div.graph"), element("aside")];
  const slide = element("div.slide", {}, element("header", {}, top, why), element("figure", {}, graph, score), side);
  root.append(slide);
  const canvas = makeCanvas(graph, send);
  let [data, settled, picked, drawn] = [null, true, 0, null];

  function pick(index) {
    picked = index;
    draw();
    side.querySelector(".tests [aria-pressed=true]")?.focus();
  }

  function draw() {
    const colors = palette(slide);
    const tests = data.evidence ?? [];
    picked = Math.min(picked, Math.max(tests.length - 1, 0));
    canvas.update(testBadges(data.scene, tests[picked]), settled);
    const wanted = JSON.stringify([{ ...data, scene: null }, picked, colors.paper]);
    if (wanted === drawn) return;
    drawn = wanted;
    slide.dataset.index = data.index;
    slide.style.setProperty("--hue", colors.hue(data.hue));
    top.replaceChildren(heading(data));
    why.textContent = data.why;
    why.classList.toggle("long", data.why.length > 195);
    score.replaceChildren(...(data.score ? scoreBar(data.score, send) : []));
    const parts = [
      data.intro && element("p.intro", {}, data.intro),
      data.mark && markSection(data.mark),
      data.active && activeSection(data),
      data.warnings?.length && section("warnings", "Take care", ...data.warnings.map((text) => element("p", {}, text))),
      data.result && section("result", "What was found", definitions(data.result)),
      data.terms && section("terms", "How the search works", definitions(data.terms)),
      data.labels?.length && section("labels", "The columns", definitions(data.labels)),
      data.listing && listingSection(data.listing),
      data.about && section("about", data.about[0], element("p", {}, data.about[1])),
      data.changes?.length && section("changes", "What changed", definitions(data.changes)),
      data.question && questionSection(data.question, send),
      tests.length && evidenceSection(tests, picked, pick, colors),
    ];
    side.replaceChildren(...parts.filter(Boolean));
  }

  return {
    update(fresh, isSettled) {
      if (fresh.index !== data?.index) picked = side.scrollTop = 0;
      [data, settled] = [fresh, isSettled];
      draw();
    },
    destroy: canvas.destroy,
  };
}
