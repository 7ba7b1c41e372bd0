// Draws a scene from explorer/widgets/canvas.py with vis-network, changing only what differs from the last one.
// Both the app's canvas and the exported slide show use it.

import { MAX_ZOOM, around, centre, clearBend, facingSide, grown, outline, overlap, pointBox, sidePoint, stretch, union } from "./geometry.js";
import { element, palette } from "./theme.js";

const BALL_MILLISECONDS = 350;
const COMPASS = "→↘↓↙←↖↑↗";
const CORNERS = [[1, -1], [1, 1], [-1, 1], [-1, -1]];
const LABEL_SHARES = [0.5, 0.62, 0.38, 0.72, 0.28, 0.8, 0.2];
const VERDICTS = {
  right: { hue: "green" },
  missing: { hue: "violet", dashes: [2, 6], strength: 0.7 },
  extra: { hue: "red", mark: "✕" },
  causal: { hue: "green", width: 3.6 },
  biasing: { hue: "orange", dashes: [2, 6], width: 2.6 },
};

export class GraphView {
  constructor(root) {
    this.root = root;
    this.frame = element("div.frame");
    this.surface = element("div.surface", { role: "img" });
    this.legend = element("div.legend");
    const tool = (text, title, onclick) => element("button.tool", { title, onclick }, text);
    const zoom = (factor) => () => this.network.moveTo({ scale: this.network.getScale() * factor });
    const tools = [
      tool("−", "Zoom out", zoom(1 / 1.4)),
      tool("+", "Zoom in (or scroll with Ctrl held)", zoom(1.4)),
      tool("Fit", "Fit the graph in view", () => this.fit()),
    ];
    this.frame.append(this.surface, element("div.foot", {}, this.legend, ...tools));
    root.append(this.frame);
    this.nodes = new vis.DataSet();
    this.edges = new vis.DataSet();
    this.drawn = new Map();
    this.network = new vis.Network(this.surface, { nodes: this.nodes, edges: this.edges }, { autoResize: false });
    this.network.on("beforeDrawing", (context) => this.paintable && (this.attach(), this.paintBelow(context)));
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
    this.network.interactionHandler.popup?.hide();
    if (!before) this.network.setOptions(scene.options);
    this.frame.style.height = typeof scene.height === "number" ? `${scene.height}px` : scene.height;
    this.surface.ariaLabel = scene.description;
    this.legend.replaceChildren(...scene.legend.map(([key, words]) => this.legendEntry(key, words)));
    const [across, down] = (this.stretch = stretch(scene, this.surface));
    const items = scene.nodes.map((node) => this.nodeItem({ ...node, x: Math.round(node.x * across), y: Math.round(node.y * down) }));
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
    const arcs = Object.values(this.network.body.edges).filter((edge) => edge.options.smooth.enabled);
    const crests = arcs.map((edge) => around(edge.edgeType.getPoint(0.5), 0, 0));
    const withBadge = ({ id, look }) => grown(this.box(id), look.badge?.length > 4 ? 30 : 0);
    const boxes = [...this.scene.nodes.map(withBadge), ...toCome, ...crests];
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
      widthConstraint: { minimum: look.stacked ? 0.92 * look.stacked - 20 : shape === "ellipse" ? 30 : 24 },
      shapeProperties: { borderDashes: look.ghost ? [4, 4] : false, borderRadius: 4 },
      font: { color: tint(text, strength), size: Math.round(15 * this.colors.size), face: font },
    };
  }

  drawEdges() {
    const { edges, nodes } = this.scene;
    const boxes = new Map(nodes.map(({ id }) => [id, this.box(id)]));
    const ends = new Set(edges.filter((edge) => !edge.twoHeaded).map(({ from, to }) => JSON.stringify([from, to])));
    const stacked = new Set(nodes.filter(({ look }) => look.stacked).map(({ id }) => id));
    const side = (id, other) => (stacked.has(id) ? facingSide(boxes.get(id), boxes.get(other)) : 0);
    const point = (id, other) => sidePoint(boxes.get(id), side(id, other));
    const bend = ({ from, to, twoHeaded }) => {
      const [a, b] = [point(from, to), point(to, from)];
      // An arc bows upwards, or to the left between nodes that stand one above the other.
      const first = !twoHeaded ? 0 : Math.abs(b.x - a.x) > 2 ? 0.3 * Math.sign(b.x - a.x) : 0.44 * Math.sign(a.y - b.y);
      const doubled = !twoHeaded && ends.has(JSON.stringify([to, from]));
      const others = edges.length * nodes.length < 30000 ? [...boxes].filter(([id]) => id !== from && id !== to) : [];
      return clearBend(a, b, others.map(([, box]) => box), doubled ? 0.18 : first);
    };
    const items = edges.map((edge) => this.edgeItem(edge, bend(edge)));
    this.labelled = items.filter(({ label, leaning }) => label || leaning);
    this.sync(this.edges, items);
    this.sides = edges.map(({ id, from, to }) => [id, side(from, to), side(to, from)]);
  }

  /** An edge meets a stacked box at its side, where the boxes above and below cannot hide the arrowhead. */
  attach() {
    for (const [id, ...sides] of this.sides) {
      const edge = this.network.body.edges[id];
      const [from, to] = [edge.from, edge.to].map((node, end) => {
        const port = { x: { value: node.x + (sides[end] * node.shape.width) / 2 }, distanceToBorder: { value: () => 1 } };
        return sides[end] ? Object.create(node, port) : node;
      });
      const line = Object.assign(edge.edgeType, { from, to });
      const { getDistanceToEdge } = Object.getPrototypeOf(line);
      line.getDistanceToEdge = (...place) => getDistanceToEdge.call(line, from.x, from.y, to.x, to.y, ...place.slice(4));
    }
  }

  /** The edge at this point of the surface, by its label or its line. */
  edgeAt(pointer) {
    const at = this.network.DOMtoCanvas(pointer);
    const labelled = this.spots.find(([, box]) => overlap(box, around(at, 2, 2)));
    const { from, to } = this.edges.get(labelled?.[0] ?? this.network.getEdgeAt(pointer) ?? "") ?? {};
    return from === undefined ? null : [from, to];
  }

  edgeItem({ id, from, to, twoHeaded, label, leaning, title, look }, bend) {
    const { hue, tint, text, orange, blue } = this.colors;
    const verdict = VERDICTS[look.verdict] ?? {};
    const own = look.picked ? blue : (hue(verdict.hue ?? look.color) ?? (look.changed ? orange : null));
    const color = tint(own ?? text, look.faded ? 0.22 : own ? (verdict.strength ?? 1) : 0.6);
    const head = { enabled: true, scaleFactor: 0.62 };
    return {
      id, from, to, twoHeaded, leaning, title, look,
      label: [label, verdict.mark].filter(Boolean).join(" "),
      color: { color, hover: color, highlight: blue, inherit: false },
      width: look.changed || look.picked ? 3.4 : (look.width ?? verdict.width ?? (own ? 2.2 : 1.5)),
      dashes: verdict.dashes ?? (look.undetermined ? [9, 6] : false),
      arrows: { to: { ...head, enabled: !look.undetermined }, from: { ...head, enabled: twoHeaded } },
      arrowStrikethrough: false,
      smooth: { enabled: bend !== 0, type: bend > 0 ? "curvedCW" : "curvedCCW", roundness: Math.abs(bend) },
      // vis-network would put the label halfway between the centres, often under a node: see paintLabels.
      font: { color: own ?? text, size: 0 },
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
    context.textAlign = "center";
    context.textBaseline = "middle";
    context.strokeStyle = paper;
    this.paintLabels(context);
    context.font = `700 11.5px ${font}`;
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

  /**
   * Each edge's label goes near the middle of the part that shows, where it covers no node and no other label.
   * A leaning has a line of its own, and points across the screen from the edge's tail to its head.
   */
  paintLabels(context) {
    context.font = `13px ${this.colors.font}`;
    this.spots = [];
    const taken = this.labelled.length ? this.scene.nodes.map(({ id }) => this.box(id)) : [];
    for (const { id, from, to, label, leaning, font } of this.labelled) {
      const path = Array.from({ length: 25 }, (_, index) => this.network.body.edges[id].edgeType.getPoint(index / 24));
      const ends = [this.box(from), this.box(to)];
      const open = path.filter((point) => !ends.some((box) => overlap(box, around(point, 0, 0))));
      if (!open.length) continue;
      const angle = Math.atan2(path[24].y - path[0].y, path[24].x - path[0].x);
      const lines = [label, leaning && `${COMPASS.at(Math.round((4 * angle) / Math.PI))} ${leaning}`].filter(Boolean);
      const half = Math.max(...lines.map((line) => context.measureText(line).width)) / 2 + 1;
      const [tall, cos, sin] = [7 * lines.length, Math.cos(angle), Math.sin(angle)];
      // A short line with no arrowhead would vanish under its label, which then stands to one side.
      const length = Math.hypot(open.at(-1).x - open[0].x, open.at(-1).y - open[0].y);
      const aside = Math.abs(sin) * half + Math.abs(cos) * tall + 5;
      const short = leaning && length < 2 * (Math.abs(cos) * half + Math.abs(sin) * tall) + 30;
      const spots = LABEL_SHARES.flatMap((share) => {
        const { x, y } = open[Math.floor(share * open.length)];
        return (short ? [aside, -aside] : [0]).map((by) => around({ x: x + by * sin, y: y - by * cos }, half, tall));
      });
      const crowding = (box) => taken.filter((other) => overlap(box, other)).length;
      const spot = spots.reduce((best, box) => (crowding(box) < crowding(best) ? box : best));
      const { x, y } = centre(spot);
      taken.push(spot);
      this.spots.push([id, spot]);
      // A patch, not a halo: an edge that came near the digits would read as a decimal point or a minus.
      context.fillStyle = this.colors.paper;
      outline(context, around({ x, y }, half + 3, tall + 1), 5);
      context.fill();
      context.fillStyle = font.color;
      lines.forEach((line, row) => context.fillText(line, x, y + 14 * row - 7 * (lines.length - 1)));
    }
  }

  /** The first corner of a node, as [across, down], where a badge hides no arrowhead. */
  freeCorner(id) {
    const node = this.network.body.nodes[id];
    const arriving = node.edges.filter((edge) => edge.options.arrows[edge.toId === id ? "to" : "from"].enabled);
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
