// Draws a scene from explorer/canvas.py with vis-network, changing only what differs from the last one.
// Both the app's canvas and the exported slide show use it.

import { element, palette } from "./theme.js";

const MAX_ZOOM = 1.3;
const BALL_MILLISECONDS = 350;
const CORNERS = [[1, -1], [1, 1], [-1, 1], [-1, -1]];
const VERDICTS = {
  right: { hue: "green" },
  missing: { hue: "violet", dashes: [2, 6], strength: 0.7 },
  extra: { hue: "red", mark: "✕" },
};

export class GraphView {
  constructor(root) {
    this.root = root;
    this.frame = element("div.frame");
    this.surface = element("div.surface", { role: "img" });
    this.legend = element("div.legend");
    const refit = element("button.refit", { title: "Fit the graph in view", onclick: () => this.fit() }, "Fit");
    this.frame.append(this.surface, element("div.foot", {}, this.legend, refit));
    root.append(this.frame);
    this.nodes = new vis.DataSet();
    this.edges = new vis.DataSet();
    this.drawn = new Map();
    this.network = new vis.Network(this.surface, { nodes: this.nodes, edges: this.edges }, { autoResize: false });
    this.network.on("beforeDrawing", (context) => this.paintable && this.paintBelow(context));
    this.network.on("afterDrawing", (context) => this.paintable && this.paintAbove(context));
    this.network.on("dragEnd", ({ nodes }) => nodes.length && this.drawEdges());
    this.resizing = new ResizeObserver(() => {
      this.network.setSize("100%", "100%");
      if (this.scene) this.show(this.scene);
      this.fit();
    });
    this.resizing.observe(this.surface);
    // The wheel scrolls the page. With Ctrl, or as a pinch, it zooms the graph.
    this.surface.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), true);
    document.fonts.ready.then(() => this.scene && this.network.redraw());
    this.surface.view = this;
  }

  show(scene) {
    const before = this.scene;
    this.scene = scene;
    this.paintable = false; // vis-network redraws in the middle of an update
    this.colors = palette(this.root);
    if (!before) this.network.setOptions(scene.options);
    this.frame.style.height = typeof scene.height === "number" ? `${scene.height}px` : scene.height;
    this.surface.ariaLabel = scene.description;
    this.legend.replaceChildren(...scene.legend.map(([key, words]) => this.legendEntry(key, words)));
    const [across, down] = (this.stretch = stretch(scene.span, this.surface));
    const items = scene.nodes.map((node) => this.nodeItem({ ...node, x: node.x * across, y: node.y * down }));
    this.sync(this.nodes, items);
    // A node that was dragged, and that the scene has elsewhere, goes back.
    const places = this.network.getPositions();
    for (const { id, x, y } of this.holdPlaces ? [] : items) {
      if (Math.hypot(places[id].x - x, places[id].y - y) > 1) this.network.moveNode(id, x, y);
    }
    this.drawEdges();
    if (JSON.stringify(before?.ball) !== JSON.stringify(scene.ball)) this.rolledAt = performance.now();
    this.paintable = true;
    if (!before || before.fit !== scene.fit) this.fit();
    this.network.redraw();
  }

  destroy() {
    this.scene = null;
    this.resizing.disconnect();
    this.network.destroy();
  }

  /** Bring every node into view, with those that `scene.extent` says are still to come. */
  fit() {
    const { clientWidth: width, clientHeight: height } = this.surface;
    if (!this.scene || !width || !height) return;
    this.network.redraw();
    const toCome = this.scene.extent.map(([x, y]) => pointBox([x * this.stretch[0], y * this.stretch[1]]));
    const boxes = [...this.scene.nodes.map(({ id }) => this.box(id)), ...toCome];
    const { left, right, top, bottom } = boxes.length ? union(boxes) : pointBox([0, 0]);
    const scale = Math.min(width / (right - left + 56), height / (bottom - top + 56), MAX_ZOOM);
    this.network.moveTo({ position: { x: (left + right) / 2, y: (top + bottom) / 2 }, scale });
  }

  inView(id) {
    const { x, y } = this.network.canvasToDOM(this.network.getPosition(id));
    return x >= 0 && y >= 0 && x <= this.surface.clientWidth && y <= this.surface.clientHeight;
  }

  box(id) {
    const { x, y, shape } = this.network.body.nodes[id];
    const [width, height] = [shape.width ?? 46, shape.height ?? 34];
    return { left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 };
  }

  sync(set, items) {
    const last = this.drawn.get(set) ?? new Map();
    const now = new Map(items.map((item) => [item.id, JSON.stringify(item)]));
    set.remove([...last.keys()].filter((id) => !now.has(id)));
    set.update(items.filter((item) => last.get(item.id) !== now.get(item.id)));
    this.drawn.set(set, now);
  }

  nodeItem({ id, label, shape, x, y, title, look }) {
    const { hue, tint, text, paper, font, blue, violet } = this.colors;
    const own = look.color === undefined ? null : hue(look.color);
    const strength = look.faded || look.ghost ? 0.62 : 1;
    const border = look.active ? blue : tint(own ?? (look.latent ? violet : text), 0.75 * strength);
    const background = look.ghost ? paper : own ? tint(own, 0.26) : look.latent ? tint(violet, 0.16) : paper;
    const color = { border, background };
    return {
      id, label, shape, x, y, look,
      title: title ?? (label === id ? undefined : id),
      color: { ...color, hover: color, highlight: { border: blue, background: tint(blue, 0.2) } },
      borderWidth: look.active ? 3.5 : 1.5,
      borderWidthSelected: 3,
      margin: shape === "circle" ? 9 : { top: 8, bottom: 8, left: 10, right: 10 },
      widthConstraint: { minimum: shape === "ellipse" ? 30 : 24 },
      shapeProperties: { borderDashes: look.ghost ? [4, 4] : false, borderRadius: 4 },
      font: { color: tint(text, strength), size: 15, face: font },
    };
  }

  drawEdges() {
    const { edges, nodes } = this.scene;
    const boxes = new Map(nodes.map(({ id }) => [id, this.box(id)]));
    const ends = new Set(edges.filter((edge) => !edge.twoHeaded).map(({ from, to }) => JSON.stringify([from, to])));
    const bend = ({ from, to, twoHeaded }) => {
      const first = twoHeaded ? (boxes.get(from).left <= boxes.get(to).left ? 0.3 : -0.3) : 0;
      const doubled = !twoHeaded && ends.has(JSON.stringify([to, from]));
      return clearBend(from, to, boxes, doubled ? 0.18 : first, edges.length * nodes.length < 30000);
    };
    this.sync(this.edges, edges.map((edge) => this.edgeItem(edge, bend(edge))));
  }

  edgeItem({ id, from, to, twoHeaded, label, title, look }, bend) {
    const { hue, tint, text, paper, font, orange, blue } = this.colors;
    const verdict = VERDICTS[look.verdict] ?? {};
    const own = hue(verdict.hue ?? look.color) ?? (look.changed ? orange : null);
    const color = tint(own ?? text, look.faded ? 0.22 : own ? (verdict.strength ?? 1) : 0.6);
    const head = { enabled: true, scaleFactor: 0.62, type: look.undetermined ? "vee" : "arrow" };
    return {
      id, from, to, twoHeaded, title, look,
      // vis-network keeps an edge's old label when the new one is empty.
      label: [label, look.undetermined && "?", verdict.mark].filter(Boolean).join(" ") || " ",
      color: { color, hover: color, highlight: blue, inherit: false },
      width: look.changed ? 3.4 : (look.width ?? (own ? 2.2 : 1.5)),
      dashes: verdict.dashes ?? (look.undetermined ? [9, 6] : false),
      arrows: { to: head, from: { ...head, enabled: twoHeaded } },
      arrowStrikethrough: false,
      smooth: { enabled: bend !== 0, type: bend > 0 ? "curvedCW" : "curvedCCW", roundness: Math.abs(bend) },
      font: { color: own ?? text, size: 13, face: font, strokeWidth: 5, strokeColor: paper, align: "horizontal" },
    };
  }

  paintBelow(context) {
    const { hue, tint, orange, font } = this.colors;
    context.save();
    this.scene.groups.forEach(({ members, label, color }, index) => {
      // Groups that share a member are drawn one around the other.
      const depth = this.scene.groups.slice(0, index).filter((other) => other.members.some((m) => members.includes(m)));
      const box = grown(union(members.map((id) => this.box(id))), 11 + 5 * depth.length);
      context.fillStyle = context.strokeStyle = hue(color ?? "violet");
      outline(context, box, 22);
      context.globalAlpha = 0.08;
      context.fill();
      context.globalAlpha = 0.8;
      context.lineWidth = 1.2;
      context.setLineDash([5, 4]);
      context.stroke();
      context.font = `600 13px ${font}`;
      context.textAlign = "left";
      context.textBaseline = "bottom";
      context.fillText(label, box.left + 10, box.top - 2);
    });
    context.globalAlpha = 1;
    context.fillStyle = tint(orange, 0.42);
    for (const { id, shape } of this.scene.nodes.filter(({ look }) => look.changed)) {
      outline(context, grown(this.box(id), 8), shape === "box" ? 11 : 999);
      context.fill();
    }
    context.restore();
  }

  paintAbove(context) {
    const { hue, text, paper, font, red } = this.colors;
    context.save();
    context.setLineDash([]);
    context.font = `700 11.5px ${font}`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    context.strokeStyle = paper;
    for (const { id, look } of this.scene.nodes.filter(({ look }) => look.badge)) {
      const box = this.box(id);
      const [across, down] = this.freeCorner(id);
      const half = Math.max(16, context.measureText(look.badge).width + 9) / 2;
      const x = across > 0 ? box.right - 9 + half : box.left + 9 - half;
      const y = down > 0 ? box.bottom - 1 : box.top + 1;
      outline(context, { left: x - half, right: x + half, top: y - 8, bottom: y + 8 }, 8);
      context.fillStyle = hue(look.badgeColor ?? look.color) ?? text;
      context.lineWidth = 2;
      context.stroke();
      context.fill();
      context.fillStyle = paper;
      context.fillText(look.badge, x, y + 0.5);
    }
    if (this.scene.ball) {
      const { x, y } = this.ballPlace();
      context.beginPath();
      context.arc(x, y, 9, 0, 2 * Math.PI);
      context.fillStyle = red;
      context.lineWidth = 4;
      context.stroke();
      context.fill();
    }
    context.restore();
  }

  /** The first corner of a node, as [across, down], where a badge hides no arrowhead. */
  freeCorner(id) {
    const node = this.network.body.nodes[id];
    const arriving = node.edges.filter((edge) => edge.toId === id || edge.options.arrows.from.enabled);
    const crowding = ([across, down]) => {
      const cosines = arriving.map((edge) => {
        const other = edge.toId === id ? edge.from : edge.to;
        const [x, y] = [other.x - node.x, other.y - node.y];
        return (0.8 * across * x + 0.6 * down * y) / Math.hypot(x, y);
      });
      return Math.max(0.7, ...cosines);
    };
    return CORNERS.reduce((best, corner) => (crowding(corner) < crowding(best) ? corner : best));
  }

  /** The ball rolls along its edge, and rests at the upper left of its node. */
  ballPlace() {
    const { at, came_from: from } = this.scene.ball;
    const rest = { x: this.box(at).left + 2, y: this.box(at).top };
    const still = from === null || matchMedia("(prefers-reduced-motion: reduce)").matches;
    const share = still ? 1 : (performance.now() - this.rolledAt) / BALL_MILLISECONDS;
    if (share >= 1) return rest;
    requestAnimationFrame(() => this.scene && this.network.redraw());
    const joins = (edge) => [edge.fromId, edge.toId].includes(at) && [edge.fromId, edge.toId].includes(from);
    const edge = Object.values(this.network.body.edges).find(joins);
    return edge ? edge.edgeType.getPoint(edge.fromId === from ? share : 1 - share) : rest;
  }

  legendEntry(key, words) {
    const hue = this.colors.hue(key);
    const swatch = element(`i.${hue ? "hue" : key}`);
    if (hue) swatch.style.color = hue;
    return element("span", {}, swatch, words);
  }
}

const pointBox = ([x, y]) => ({ left: x - 23, right: x + 23, top: y - 21, bottom: y + 21 });
const grown = (box, by) => ({ left: box.left - by, right: box.right + by, top: box.top - by, bottom: box.bottom + by });
const centre = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

/** How far to stretch a layout of this span, across and down, so that it fills the surface with large nodes. */
function stretch(span, { clientWidth: width, clientHeight: height }) {
  if (!span || !width || !height) return [1, 1];
  const [margin, flattest] = [104, 0.74];
  const scale = Math.min(MAX_ZOOM, width / (span[0] + margin), height / (flattest * span[1] + margin));
  const factor = (room, length, least, most) => Math.min(Math.max((room / scale - margin) / (length || 1), least), most);
  return [factor(width, span[0], 1, 1.7), factor(height, span[1], flattest, 1.3)];
}

function union(boxes) {
  const side = (name, extreme) => extreme(...boxes.map((box) => box[name]));
  return { left: side("left", Math.min), right: side("right", Math.max), top: side("top", Math.min), bottom: side("bottom", Math.max) };
}

function outline(context, { left, right, top, bottom }, radius) {
  context.beginPath();
  context.roundRect(left, top, right - left, bottom - top, radius);
}

/** The roundness nearest to `first` (clockwise when positive) at which an edge passes through the fewest nodes. */
function clearBend(from, to, boxes, first, search) {
  if (!search) return first;
  const [a, b] = [centre(boxes.get(from)), centre(boxes.get(to))];
  const others = [...boxes].filter(([id]) => id !== from && id !== to).map(([, box]) => grown(box, 5));
  const hits = (bend) => {
    // The control point that vis-network gives a curved edge.
    const reach = (0.5 + Math.abs(bend) / 2) * Math.hypot(b.x - a.x, b.y - a.y);
    const angle = Math.atan2(a.y - b.y, b.x - a.x) + (0.5 + bend / 2) * Math.PI;
    const via = { x: a.x + reach * Math.sin(angle), y: a.y + reach * Math.cos(angle) };
    const points = Array.from({ length: 31 }, (_, index) => {
      const t = (index + 1) / 32;
      const along = (axis) => (1 - t) ** 2 * a[axis] + 2 * t * (1 - t) * via[axis] + t ** 2 * b[axis];
      return [along("x"), along("y")];
    });
    const inside = (box) => points.some(([x, y]) => x > box.left && x < box.right && y > box.top && y < box.bottom);
    return others.filter(inside).length;
  };
  let best = { bend: first, count: hits(first) };
  const sizes = [0.08, 0.14, 0.2, 0.27, 0.35, 0.45].filter((size) => size > Math.abs(first));
  for (const bend of sizes.flatMap((size) => (first ? [size * Math.sign(first)] : [size, -size]))) {
    if (!best.count) break;
    const count = hits(bend);
    if (count < best.count) best = { bend, count };
  }
  return best.bend;
}
