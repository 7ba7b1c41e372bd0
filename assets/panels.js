// The parts of a slide with which a learner drives the search. Each sends an event to explorer/stepper/view.py.

import { element } from "./theme.js";

const PANELS = { step: "This step", move: "Try a move", paper: "With the paper" };
const KINDS = { leaf: "A leaf and its parents", cluster: "A cluster", merge: "A merge" };
const TOOL_OF = { move: "moves", paper: "code" };
const LAST_TRIAL = 9999;
const MOST_CHANGES = 6;

const section = (name, title, ...children) => element(`section.${name}`, {}, element("h3", {}, title), ...children);

function choice(titles, current, onclick) {
  return Object.entries(titles).map(([name, title]) => element("button", { ariaPressed: name === current, onclick: () => onclick(name) }, title));
}

export function tabs(panel, show, send) {
  const offered = Object.entries(PANELS).filter(([name]) => name === "step" || show.includes(TOOL_OF[name]));
  return offered.length > 1 && element("div.tabs", {}, ...choice(Object.fromEntries(offered), panel, (name) => send({ type: "panel", panel: name })));
}

/** What was overruled can always be restored, whether or not the tool is on show. */
export function overruleButton({ overrule }, { show }, send) {
  const offered = overrule && (show.includes("overrule") || ["allow", "take back"].includes(overrule.event.type));
  return offered && element("button.overrule", { onclick: () => send(overrule.event) }, overrule.words);
}

/** The links under the graph. */
export function toolRow({ tools, beside, show }, send) {
  const link = (text, title, event) => element("button.link", { title, onclick: () => send(event) }, text);
  const parting = beside && (beside.parting === null
    ? element("b", {}, "The two runs take the same steps, perhaps in another order. Change something to make them differ.")
    : link(`They first differ at step ${beside.parting}`, "Jump there", { type: "go", index: beside.parting }));
  const pins = [
    link(beside ? "Unpin" : "Pin this run", "Keep it beside the run that you get by changing something", { type: "pin" }),
    !beside && tools.sampled && link("Exact beside sampled", "Pin the exact tests, and run on samples", { type: "exact" }),
    parting,
  ];
  const changes = tools.changed.slice(0, MOST_CHANGES).map((index) => link(`step ${index}`, "Jump there", { type: "go", index }));
  return [
    ...(show.includes("pin") ? pins : []),
    changes.length && element("span.changed", {}, "Your changes show in", ...changes),
    tools.steered && link("Undo my changes", "Go back to the search's own run", { type: "undo" }),
  ].filter(Boolean);
}

export function movePanel({ kind, prompt, units, ruling }, send) {
  const chips = units.map(({ id, label, latent, role }) =>
    element(
      `button.chip${latent ? ".latent" : ""}`,
      { ariaPressed: Boolean(role), onclick: () => send({ type: "pick", id }) },
      label,
      ["leaf", "parent"].includes(role) && element("small", {}, ` ${role}`),
    ),
  );
  const verdict = ruling && [
    element(`p.mark.${ruling.right ? "right" : ruling.known ? "wrong" : "fails"}`, { role: "status" }, element("b", {}, `${ruling.right ? "✓" : "✕"} ${ruling.head}: “${ruling.claim}”. `), ruling.why),
    element("div.buttons", {}, element(ruling.sound ? "button.main" : "button", { onclick: () => send({ type: "apply" }) }, ruling.sound ? "Apply it" : "Apply it anyway"), element("small", {}, "Then make another move, or press Next.")),
  ];
  return element(
    "section.move",
    {},
    element("div.buttons", {}, ...choice(KINDS, kind, (name) => send({ type: "kind", kind: name }))),
    element("p.reason", {}, prompt),
    element("div.chips", {}, ...chips),
    ...(verdict || []),
  );
}

export function paperPanel({ paper, index }, proof, listing, send) {
  const { at, count, values = [], theorem, surrogates } = paper;
  const back = () => send(at > 0 ? { type: "trial", at: at - 1 } : { type: "go", index: index - 1, trial: LAST_TRIAL });
  const next = () => send(at < count - 1 ? { type: "trial", at: at + 1 } : { type: "go", index: index + 1 });
  const controls = element(
    "div.buttons",
    {},
    element("button", { onclick: back, disabled: index === 0 }, "‹ Previous test"),
    element("button.main", { onclick: next, disabled: paper.last_step }, "One more test ›"),
    count ? `Test ${at + 1} of ${count}${paper.cut_short ? ", with some left out" : ""}` : "This step has no test.",
  );
  const live = element("dl", {}, ...values.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const table = element("table", {}, row("th", ["Unit", "a: stands in Z", "b: stands in Y"]), ...surrogates.map((cells) => row("td", cells)));
  return [
    element("section.walk", {}, controls, live),
    listing,
    proof,
    section("surrogates", "Surrogates", surrogates.length ? table : element("p.reason", {}, "None yet: a measured unit stands in for itself.")),
    theorem && section("theorem", theorem[0], element("p", {}, theorem[1])),
  ];
}
