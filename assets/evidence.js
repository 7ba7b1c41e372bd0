// The tests behind a step: a list to pick from, and for the picked one Z, Y and a scatter or a cut.

import { cloud, prepared } from "./cloud.js";
import { element } from "./theme.js";

const HUES = { Z: "teal", Y: "pink", "Z Y": "grey" };
const ROLES = { Y: "In the mix: ", Z: "Tested against: " };
const MOST_NAMES = 14;
const CLOUD = [440, 150];
const TITLES = { deciding: "The deciding test", rival: "The test that came nearest", missed: "The test that went wrong" };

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
  const marked = (node) => (node.id === source ? { ...node, look: { ...node.look, color: "olive", badge: "leaks", badgeColor: "olive" } } : node);
  const lit = [...new Set(edges.map((edge) => JSON.stringify(edge)))].map((text) => JSON.parse(text));
  const others = scene.edges.filter((edge) => edge.twoHeaded || !lit.some(([from, to]) => edge.from === from && edge.to === to));
  const paths = lit.map(([from, to]) => ({ id: JSON.stringify(["leak", from, to]), from, to, twoHeaded: false, title: "The path of the noise that leaks", look: { color: "olive", width: 4, leak: true } }));
  return { ...scene, nodes: [...scene.nodes, ...unfound].map(marked), edges: [...others, ...paths] };
}

export function evidenceSection(tests, picked, pick, colors, overrule) {
  const several = tests.length > 1;
  const rows = tests.map(({ claim, holds, role, overruled }, index) =>
    element(
      `${several ? "button" : "div"}.test.${holds ? "holds" : "fails"}`,
      several ? { ariaPressed: index === picked, title: claim, onclick: () => pick(index) } : {},
      element("b", {}, holds ? "✓ passes" : "✕ fails"),
      element("span", {}, `“${claim}”`),
      (several || overruled) && element("small", {}, overruled ? "overruled" : role),
    ),
  );
  const test = tests[picked];
  return element(
    "section.evidence",
    {},
    element("h3", {}, several ? "The tests " : (TITLES[test.role] ?? "The test"), several && element("small", {}, "pick one to see it"), overrule),
    element("div.tests", {}, ...rows),
    test.cut ? exact(test) : sampled(test, colors),
    test.earlier && element("p.reason", {}, "“The rest” is all that was active as Phase II began."),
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
  return row(element(`b.tag.${letter}`, {}, letter), element("span", { title }, element("i", {}, ROLES[letter]), ...names, more));
}

const row = (...cells) => element("div.row", {}, ...cells);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function exact({ z, y, cut, leak }) {
  const through = cut.slice(0, MOST_NAMES).map(([name]) => name).join(", ");
  const reason = !cut.length
    ? "Nothing that drives Z reaches Y, so Y is independent of Z."
    : !leak
      ? `All that Y shares with Z passes through ${through}. A mix of Y’s ${count(y.length, "column")} can cancel that, and is then independent of Z.`
      : leak.text;
  return element(
    "div.facts",
    {},
    columns("Y", y),
    columns("Z", z),
    element("p.reason", {}, reason),
  );
}

function sampled({ z, y, mix, p, against, holds, doubtful, wrong, overruled, leak, scatter }, colors) {
  const reason = overruled ? "The link overrules this test." : leak ? leak.text : doubtful
    ? "This mix depends on Z, but Z is too weak to rule out other mixes, so the test cannot reject."
    : holds
      ? "The bars line up, as far as these rows can tell, for this column and for the others."
      : "Even the best mix depends on Z: the bars differ by more than chance.";
  return element(
    "div.facts",
    {},
    scatterPlot(scatter, mix, colors, holds ? colors.green : colors.orange),
    element("p.reason", {}, wrong && element("b.mistaken", {}, `With endless rows it would ${holds ? "fail" : "pass"}. `), reason, p && element("span", { title: "A test fails when its p-value is below α" }, ` (${`${p} ${against}`.trim()})`)),
    columns("Y", y),
    columns("Z", z),
  );
}

function scatterPlot({ column, x, y }, mix, colors, hue) {
  const canvas = element("canvas", { role: "img", ariaLabel: `The mix against ${column}` });
  cloud(x)(prepared(canvas, ...CLOUD, colors.font), CLOUD, y, colors.blue, hue);
  return element("div.scatter", {}, element("span", {}, `↑ the mix: ${mix}`), canvas, element("span.along", {}, `${column}, ranked from low to high →`));
}
