// The tests behind a step: a list to pick from, and for the picked one Z, Y and a scatter or a cut.

import { element } from "./theme.js";

const HUES = { Z: "teal", Y: "pink", "Z Y": "grey" };
const MOST_NAMES = 14;
const SCATTER_PIXELS = 400;

/** The scene, with the columns of this test tagged Z or Y, and the path of any noise that leaks. */
export function testBadges(plain, test) {
  if (!test) return plain;
  const scene = test.leak ? withLeak(plain, test.leak) : plain;
  const [z, y] = [test.z, test.y].map((columns) => new Set(columns.map(([name]) => name)));
  const nodes = scene.nodes.map((node) => {
    const badge = [z.has(node.id) && "Z", y.has(node.id) && "Y"].filter(Boolean).join(" ");
    return badge ? { ...node, look: { ...node.look, badge, badgeColor: HUES[badge] } } : node;
  });
  return { ...scene, nodes };
}

function withLeak(scene, { source, edges, nodes }) {
  const unfound = nodes
    .filter(([id]) => !scene.nodes.some((node) => node.id === id))
    .map(([id, label, x, y]) => ({ id, label, x, y, shape: label.length > 3 ? "ellipse" : "circle", title: "Not found yet", look: { latent: true, ghost: true } }));
  const marked = (node) => (node.id === source ? { ...node, look: { ...node.look, color: "red", badge: "leaks", badgeColor: "red" } } : node);
  const lit = [...new Set(edges.map((edge) => JSON.stringify(edge)))].map((text) => JSON.parse(text));
  const others = scene.edges.filter((edge) => edge.twoHeaded || !lit.some(([from, to]) => edge.from === from && edge.to === to));
  const paths = lit.map(([from, to]) => ({ id: JSON.stringify(["leak", from, to]), from, to, twoHeaded: false, title: "The path of the noise that leaks", look: { color: "red", width: 4, leak: true } }));
  return { ...scene, nodes: [...scene.nodes, ...unfound].map(marked), edges: [...others, ...paths] };
}

export function evidenceSection(tests, picked, pick, colors, send) {
  const buttons = tests.map(({ claim, holds, role, overruled }, index) =>
    element(
      `button.${holds ? "holds" : "fails"}`,
      { ariaPressed: index === picked, title: claim, onclick: () => pick(index) },
      element("b", {}, holds ? "✓ accepted" : "✕ rejected"),
      element("span", {}, claim),
      element("small", {}, overruled ? "overruled" : role),
    ),
  );
  const test = tests[picked];
  const words = test.overruled ? "Restore this test" : `Overrule: ${test.holds ? "reject" : "accept"} it`;
  const overrule = send && test.overrule && element("button.link.overrule", { onclick: () => send(test.overrule) }, words);
  return element(
    "section.evidence",
    {},
    element("h3", {}, "Evidence ", tests.length > 1 && element("small", {}, "pick a test to see it"), overrule),
    element("div.tests", {}, ...buttons),
    test.cut ? exact(test) : sampled(test, colors),
  );
}

function columns(letter, list) {
  const names = list.slice(0, MOST_NAMES).flatMap(([name, unit], index) => [
    index > 0 && ", ",
    name,
    unit && element("small", { title: `${name} stands in for the hidden ${unit}` }, ` for ${unit}`),
  ]);
  const more = list.length > MOST_NAMES && ` and ${list.length - MOST_NAMES} more`;
  const title = list.map(([name]) => name).join(", ");
  return row(element(`b.tag.${letter}`, {}, letter), element("span", { title }, ...names, more));
}

const row = (...cells) => element("div.row", {}, ...cells);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function exact({ z, y, cut, leak }) {
  const chips = cut.slice(0, MOST_NAMES).map(([name, latent]) =>
    element(`span.chip${latent ? ".latent" : ""}`, {}, name),
  );
  const through = element("span.chips", {}, ...chips, cut.length > MOST_NAMES && "…");
  const reason = !cut.length
    ? "Nothing that drives Z reaches Y, so Y is independent of Z."
    : !leak
      ? `All that Y shares with Z passes through ${count(cut.length, "variable")}. A mix of Y’s ${count(y.length, "column")} can cancel that, and is then independent of Z.`
      : leak.text;
  return element(
    "div.facts",
    {},
    columns("Z", z),
    columns("Y", y),
    cut.length > 0 && !leak && row(element("b.tag", { title: "The fewest variables through which Z’s causes reach Y" }, "cut"), through),
    element("p.reason", {}, reason),
  );
}

function sampled({ z, y, omega, p, against, holds, doubtful, wrong, overruled, leak, scatter }, colors) {
  const terms = omega.map((weight, index) => {
    const sign = weight.startsWith("-") ? "− " : index ? "+ " : "";
    return `${sign}${weight.replace(/^-/, "")}·${y[index][0]}`.replace(" ", "\u00a0");
  });
  const reason = overruled ? "You overruled this test." : leak ? leak.text : doubtful
    ? "This mix depends on Z, but Z is too weak to rule out other mixes, so the test cannot reject."
    : holds
      ? "The test finds no link between this mix and Z. Independent ranks fill the square evenly."
      : "Even the best mix depends on Z. Independent ranks would fill the square evenly.";
  const facts = element(
    "div.facts",
    {},
    columns("Z", z),
    columns("Y", y),
    row(element("b.tag", { title: "The residual: the mix of Y with weights ω" }, "ωᵀY"), terms.join(" ")),
    row(element("b.tag", {}, "test"), element("span", {}, element("b", {}, p), ` ${against}`)),
    element("p.reason", {}, wrong && element("b.fails", {}, `A mistake: the exact test ${holds ? "rejects" : "accepts"} this. `), reason),
  );
  return element("div.sampled", {}, facts, scatterPlot(scatter, holds ? colors.green : colors.red));
}

function scatterPlot({ column, x, y }, color) {
  const size = SCATTER_PIXELS;
  const ariaLabel = `Ranks of the residual against ranks of ${column}`;
  const canvas = element("canvas", { width: size, height: size, role: "img", ariaLabel });
  const context = canvas.getContext("2d");
  Object.assign(context, { fillStyle: color, globalAlpha: 0.55 });
  x.forEach((_, index) => {
    context.beginPath();
    context.arc((x[index] / 1000) * size, (1 - y[index] / 1000) * size, size / 105, 0, 2 * Math.PI);
    context.fill();
  });
  const title = `Of the columns in Z, the residual depends most on ${column}.`;
  return element("div.scatter", { title }, element("span.up", {}, "rank of residual ωᵀY"), canvas, element("span.along", {}, `rank of ${column}`));
}
