// One step of a search: its sentence, its graph, and beside them the active set, the algorithm and the evidence.

import makeCanvas from "./canvas.js";
import { evidenceSection, testBadges } from "./evidence.js";
import { movePanel, overruleButton, paperPanel, tabs, toolRow } from "./panels.js";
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
  const title = element("span", {}, "Active set ", element("small", {}, "those whose parents are not known yet"));
  return section("active", title, element("div.chips", {}, ...(chips.length ? chips : ["Empty: all are placed."])));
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

function markSection({ right, chosen, answer, note }) {
  const words = right ? ["✓ Right. ", answer] : ["✕ Not so. ", `You chose “${chosen}” The answer is “${answer}”`];
  return element(`p.mark.${right ? "right" : "wrong"}`, { role: "status" }, element("b", {}, words[0]), words[1], note && ` ${note}`);
}

function scoreBar({ metrics, fallible, mistake }, send) {
  const figures = metrics.map(([name, value, title]) => element("span", { title }, `${name} `, element("b", {}, value)));
  const jump = () => send({ type: "go", index: mistake });
  const verdict =
    mistake === null
      ? element("span.end", {}, "Exact tests would take every one of these steps.")
      : element("button.link.end", { onclick: jump }, `Jump to the first mistake: step ${mistake}`);
  return [element("span", {}, "Final result:"), ...figures, fallible && verdict].filter(Boolean);
}

export default function (root, send) {
  const [top, why] = [element("div"), element("p.why", { ariaLive: "polite" })];
  const [score, graph, side] = [element("div.score"), element("div.graph"), element("aside")];
  const [tools, other] = [element("div.tools"), element("div.beside")];
  const slide = element("div.slide", {}, element("header", {}, top, why), element("figure", {}, graph, score), side, other, tools);
  const [otherTop, otherGraph, otherScore] = [element("header"), element("div.graph"), element("div.score")];
  const otherParts = [otherTop, element("figure", {}, otherGraph, otherScore)];
  let otherCanvas = null;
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
    slide.classList.toggle("paired", Boolean(data.beside));
    // Two wide graphs are easier to read one above the other.
    slide.classList.toggle("stacked", Boolean(data.beside) && data.scene.span?.[0] > 2.5 * data.scene.span?.[1]);
    canvas.update(testBadges(data.scene, tests[picked]), settled);
    if (Boolean(data.beside) !== other.hasChildNodes()) other.replaceChildren(...(data.beside ? otherParts : []));
    if (data.beside) (otherCanvas ??= makeCanvas(otherGraph, (event) => event.type === "save" && send(event))).update({ ...data.beside.scene, clickable: false, renamable: [] }, true);
    const wanted = JSON.stringify([{ ...data, scene: null }, picked, colors.paper]);
    if (wanted === drawn) return;
    drawn = wanted;
    slide.dataset.index = data.index;
    slide.style.setProperty("--hue", colors.hue(data.hue));
    top.replaceChildren(heading(data));
    why.textContent = data.why;
    why.classList.toggle("long", data.why.length > 195);
    score.replaceChildren(...(data.score ? scoreBar(data.score, send) : []));
    tools.replaceChildren(...(data.tools ? toolRow(data, send) : []));
    if (data.beside) {
      const { why: sentence, chapter, index, score: marks } = data.beside;
      otherTop.style.setProperty("--hue", colors.hue(data.beside.hue));
      otherTop.replaceChildren(heading({ ...data.beside, chapter: `Pinned, step ${index}` }), element("p.sentence", { title: chapter }, sentence));
      otherScore.replaceChildren(...(marks ? scoreBar({ ...marks, fallible: false }, send) : []));
    }
    const panel = data.tools && !data.question ? data.tools.panel : "step";
    const proof = tests.length && evidenceSection(tests, picked, pick, colors, data.tools && overruleButton(tests[picked], data, send));
    const own = {
      move: () => (data.move ? [movePanel(data.move, send), proof] : []),
      paper: () => (data.paper ? paperPanel(data, proof, data.listing && listingSection(data.listing), send) : []),
    }[panel];
    const parts = own?.() ?? [
      data.intro && element("p.intro", {}, data.intro),
      data.mark && markSection(data.mark),
      data.wrong && element("p.mark.wrong", {}, element("b", {}, data.wrong[0]), ` ${data.wrong[1]}`),
      data.active && activeSection(data),
      data.warnings?.length && section("warnings", "Take care", ...data.warnings.map((text) => element("p", {}, text))),
      data.result && section("result", "What was found", definitions(data.result)),
      data.terms && section("terms", "How the search works", definitions(data.terms)),
      data.labels?.length && section("labels", "The columns", definitions(data.labels)),
      data.listing && data.show.includes("code") && listingSection(data.listing),
      data.about && section("about", data.about[0], element("p", {}, data.about[1])),
      data.changes?.length && section("changes", "What changed", definitions(data.changes)),
      data.question && questionSection(data.question, send),
      proof,
    ];
    side.replaceChildren(...[data.tools && !data.question && tabs(panel, data.show, send), ...parts].filter(Boolean));
  }

  return {
    update(fresh, isSettled) {
      if (fresh.index !== data?.index || fresh.move?.ruling?.claim !== data?.move?.ruling?.claim) picked = side.scrollTop = 0;
      [data, settled] = [fresh, isSettled];
      draw();
    },
    destroy() {
      canvas.destroy();
      otherCanvas?.destroy();
    },
  };
}
