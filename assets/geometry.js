// Boxes, as {left, right, top, bottom}, and the curves that avoid them.

export const MAX_ZOOM = 1.3;

export const around = ({ x, y }, across, down) => ({ left: x - across, right: x + across, top: y - down, bottom: y + down });
export const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
export const pointBox = ([x, y]) => around({ x, y }, 23, 21);
export const grown = (box, by) => ({ left: box.left - by, right: box.right + by, top: box.top - by, bottom: box.bottom + by });
export const centre = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

/** 1 if `other` lies wholly to the right of `box`, -1 if to its left, and else 0. */
export const facingSide = (box, other) => (other.left > box.right) - (other.right < box.left);
export const sidePoint = (box, side) => ({ x: centre(box).x + (side * (box.right - box.left)) / 2, y: centre(box).y });

/** How far to stretch a layout of this span, across and down, so that it fills the surface with large nodes. */
export function stretch({ span, edges, nodes }, { clientWidth: width, clientHeight: height }) {
  if (!span || !width || !height) return [1, 1];
  const [margin, flattest] = [104, edges.some(({ label }) => label) || nodes.length > 20 ? 1 : 0.74];
  const scale = Math.min(MAX_ZOOM, width / (span[0] + margin), height / (flattest * span[1] + margin));
  const factor = (room, length, least, most) => Math.min(Math.max((room / scale - margin) / (length || 1), least), most);
  return [factor(width, span[0], 1, 1.7), factor(height, span[1], flattest, 1.3)];
}

export function union(boxes) {
  const side = (name, extreme) => extreme(...boxes.map((box) => box[name]));
  return { left: side("left", Math.min), right: side("right", Math.max), top: side("top", Math.min), bottom: side("bottom", Math.max) };
}

export function outline(context, { left, right, top, bottom }, radius) {
  context.beginPath();
  context.roundRect(left, top, right - left, bottom - top, radius);
}

/** The roundness nearest to `first` (clockwise when positive) at which an edge passes through the fewest nodes. */
export function clearBend(a, b, boxes, first) {
  if (!boxes.length) return first;
  const others = boxes.map((box) => grown(box, 3));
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
