// The canvas plugin of the Draw page: a toolbar, and one event for each gesture. explorer/draw/edits.py applies them.

import { element } from "./theme.js";

const TOOLS = {
  move: ["Move", "Drag a node to move it. Click a node or an edge to change it, or to mark a cause."],
  measured: ["▢ Measured", "Click an empty spot to add a measured node."],
  latent: ["◯ Latent", "Click an empty spot to add a latent node."],
  edge: ["→ Edge", "Drag from a cause to its effect, or click one and then the other."],
  pair: ["↔ Edge", "Drag between two nodes that share an unnamed cause."],
};
const MARKS = {
  exposure: ["Cause", "Ask what changing this node does"],
  outcome: ["Outcome", "Ask what happens to this node"],
  adjusted: ["Adjust for", "See whether holding this node fixed blocks the biasing paths"],
};

export default function ({ network, view, root, send }) {
  const { surface } = view;
  let tool = "move";
  let state = { undo: false, redo: false, refusal: "", marks: [] };
  let wire = null; // the edge being drawn: {from, twoHeaded, to: a point on the canvas}
  let lastAdded = null;
  let pressedAt = null; // where the button went down, if that was on an empty spot
  let renaming = null;

  const button = (label, title, onclick) => element("button", { type: "button", title, onclick }, label);
  const tools = Object.entries(TOOLS).map(([name, [label, hint]]) => [name, button(label, hint, () => use(name))]);
  const undo = button("Undo", "Ctrl+Z", () => act({ type: "undo" }));
  const redo = button("Redo", "Ctrl+Shift+Z", () => act({ type: "redo" }));
  const tidy = button("Tidy", "Lay the graph out in layers", () => act({ type: "tidy" }));
  const rename = button("Rename", "F2, or a double click", () => startRenaming(selection().nodes[0]));
  const toggle = button("", "L", () => act({ type: "toggle", ...selection() }));
  const reverse = button("Reverse", "Turn the edge around", () => act({ type: "reverse", ...selection() }));
  const remove = button("Delete", "Delete", () => act({ type: "delete", ...selection() }));
  const marks = Object.entries(MARKS).map(([mark, words]) => [mark, button(...words, () => act({ type: "mark", mark, ...selection() }))]);
  const hint = element("span.hint", { role: "status" });
  const group = element("div.tools", { role: "group", ariaLabel: "Tool" }, ...tools.map(([, made]) => made));
  root.prepend(
    element("div.bar", {}, group, undo, redo, tidy),
    element("div.bar.context", {}, hint, ...marks.map(([, made]) => made), rename, toggle, reverse, remove),
  );
  root.tabIndex = -1;

  function act(event) {
    state = { ...state, refusal: "" };
    send(event);
    root.focus({ preventScroll: true });
    refresh();
  }

  function use(name) {
    tool = name;
    wire = null;
    state = { ...state, refusal: "" };
    network.unselectAll();
    refresh();
  }

  /** The selected node, or the two ends of the selected edge. */
  function selection() {
    const nodes = network.getSelectedNodes().filter((id) => view.nodes.get(id));
    const edge = !nodes.length && network.getSelectedEdges().map((id) => view.edges.get(id))[0];
    return edge ? { nodes: [edge.from, edge.to], twoHeaded: edge.twoHeaded } : { nodes };
  }

  function refresh() {
    const { nodes, twoHeaded } = selection();
    for (const [name, made] of tools) made.ariaPressed = String(name === tool);
    [undo.disabled, redo.disabled, tidy.disabled] = [!state.undo, !state.redo, !view.nodes.length];
    rename.hidden = toggle.hidden = nodes.length !== 1;
    for (const [mark, made] of marks) {
      made.hidden = nodes.length !== 1;
      made.ariaPressed = String(new Map(state.marks).get(nodes[0]) === mark);
    }
    reverse.hidden = nodes.length !== 2 || twoHeaded;
    remove.hidden = !nodes.length;
    if (nodes.length === 1) toggle.textContent = view.nodes.get(nodes[0]).look.latent ? "Make measured" : "Make latent";
    const empty = tool === "move" && !view.nodes.length && "Pick Measured or Latent above, then click on the canvas.";
    const selected = nodes.length && `Selected: ${nodes.join(twoHeaded ? " ↔ " : " → ")}`;
    hint.textContent = hint.title = state.refusal || selected || empty || TOOLS[tool][1];
    hint.classList.toggle("refusal", Boolean(state.refusal));
    surface.dataset.tool = tool;
    network.redraw();
  }

  function add(latent, { x, y }) {
    // The second click of a double click comes before the first one's node is there.
    const now = performance.now();
    if (lastAdded && now - lastAdded.now < 1000 && Math.hypot(x - lastAdded.x, y - lastAdded.y) < 15) return;
    lastAdded = { x, y, now };
    act({ type: "add", latent, at: [x, y] });
  }

  function startRenaming(id) {
    renaming?.blur();
    const { x, y } = network.canvasToDOM(network.getPosition(id));
    const input = (renaming = element("input.rename", { value: id, ariaLabel: "New name", maxLength: 200 }));
    input.style.left = `${Math.min(Math.max(x - 80, 0), surface.clientWidth - 160)}px`;
    input.style.top = `${surface.offsetTop + y - 17}px`;
    const finish = (keep) => {
      if (renaming !== input) return;
      renaming = null;
      input.remove();
      if (keep && input.value !== id) send({ type: "rename", nodes: [id], name: input.value });
    };
    input.onblur = () => finish(true);
    input.onkeydown = (event) => {
      event.stopPropagation();
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      finish(event.key === "Enter");
      root.focus({ preventScroll: true });
    };
    root.append(input);
    input.focus({ preventScroll: true });
    input.select();
  }

  // Nodes and edges are added here. vis-network misses a slow click, and leaves its edge mode when the data change.
  const pointer = (event) => {
    const box = surface.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  };
  function press(event) {
    if (event.button !== 0) return;
    const node = network.getNodeAt(pointer(event));
    pressedAt = node === undefined ? pointer(event) : null;
    if (node === undefined || !(["edge", "pair"].includes(tool) || event.shiftKey)) {
      wire = null;
      return;
    }
    event.stopPropagation();
    surface.setPointerCapture(event.pointerId);
    network.unselectAll();
    if (wire?.from === node) wire.again = true;
    wire ??= { from: node, twoHeaded: tool === "pair", to: network.DOMtoCanvas(pointer(event)) };
    refresh();
  }
  function drag(event) {
    if (!wire) return;
    wire.to = network.DOMtoCanvas(pointer(event));
    network.redraw();
  }
  function release(event) {
    const { x, y } = pointer(event);
    if (pressedAt && Math.hypot(x - pressedAt.x, y - pressedAt.y) < 6 && ["measured", "latent"].includes(tool)) {
      add(tool === "latent", network.DOMtoCanvas(pressedAt));
    }
    pressedAt = null;
    if (!wire) return;
    const { from, twoHeaded, again } = wire;
    const node = network.getNodeAt(pointer(event));
    if (node === from && !again) return; // a click on the cause: the next one names the effect
    wire = null;
    if (node !== undefined && node !== from) act({ type: "connect", nodes: [from, node], twoHeaded });
    network.redraw();
  }
  surface.addEventListener("pointerdown", press, true);
  surface.addEventListener("pointermove", drag);
  surface.addEventListener("pointerup", release);
  network.on("afterDrawing", (context) => {
    if (!wire || !view.nodes.get(wire.from)) return;
    const { x, y } = network.getPosition(wire.from);
    context.save();
    Object.assign(context, { strokeStyle: view.colors.blue, lineWidth: 2.5, globalCompositeOperation: "destination-over" });
    context.setLineDash([6, 5]);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(wire.to.x, wire.to.y);
    context.stroke();
    context.restore();
  });

  function clicked() {
    state = { ...state, refusal: "" };
    if (!renaming) root.focus({ preventScroll: true });
    refresh();
  }
  network.on("click", clicked);
  network.on("hold", clicked);
  network.on("doubleClick", ({ nodes, edges, pointer }) => {
    if (nodes.length) setTimeout(() => view.scene && startRenaming(nodes[0]));
    else if (tool === "move" && !edges.length) add(false, pointer.canvas);
  });
  network.on("dragEnd", ({ nodes }) => {
    for (const [id, { x, y }] of nodes.length ? Object.entries(network.getPositions(nodes)) : []) {
      act({ type: "move", nodes: [id], at: [x, y] });
    }
  });

  root.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const press = (made) => made.hidden || made.click();
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z" && key !== "y") return;
      act({ type: key === "y" || event.shiftKey ? "redo" : "undo" });
    } else if (key === "delete" || key === "backspace") press(remove);
    else if (key === "f2") press(rename);
    else if (key === "l") press(toggle);
    else if (key === "escape") use("move");
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  return {
    update(data, settled) {
      state = settled ? data : { ...data, refusal: "" };
      if (settled) lastAdded = null;
      if (wire && !view.nodes.get(wire.from)) wire = null;
      refresh();
    },
  };
}
