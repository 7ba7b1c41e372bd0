// The picture of a GIN test, in the lesson and in the stepper: a mix against one column, in slices of the rows.
// Independence means that the mix is spread alike in every slice.

const BAR = [0.2, 0.5, 0.8];

export const sorted = (values) => Float64Array.from(values).sort();
export const quantile = (ascending, share) => ascending[Math.round(share * (ascending.length - 1))];

/** A canvas's context, cleared and measured in CSS pixels. */
export function prepared(canvas, width, height, font) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `13px ${font}`;
  return context;
}

export function stroke(context, points, color, width) {
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  Object.assign(context, { strokeStyle: color, lineWidth: width, lineJoin: "round" });
  context.stroke();
}

/** Sorts the rows along `across` once, and gives a function that draws any mix of them. */
export function cloud(across) {
  const order = [...across.keys()].sort((a, b) => across[a] - across[b]);
  const count = across.length < 500 ? 3 : 5;
  const cut = (slice) => Math.round((slice * order.length) / count);
  const slices = Array.from({ length: count }, (_, slice) => order.slice(cut(slice), cut(slice + 1)));

  return (context, [width, height], mix, dots, bars) => {
    const values = sorted(mix);
    const spans = slices.map((rows) => sorted(rows.map((row) => mix[row]))).map((own) => BAR.map((share) => quantile(own, share)));
    const [low, high] = [Math.min(quantile(values, 0.06), ...spans.flat()), Math.max(quantile(values, 0.94), ...spans.flat())];
    const y = (value) => height * (0.88 - (0.76 * (value - low)) / (high - low || 1));
    const x = (share) => 4 + share * (width - 8);
    const size = width < 240 ? 1.6 : 2.4;
    Object.assign(context, { fillStyle: dots, globalAlpha: Math.min(0.6, 0.12 + 200 / across.length) });
    order.forEach((row, rank) => context.fillRect(x(rank / order.length) - size / 2, y(mix[row]) - size / 2, size, size));
    context.globalAlpha = 1;
    const marks = spans.map((span, slice) => [x((slice + 0.5) / count), ...span.map(y)]);
    for (const [at, bottom, middle, top] of marks) {
      stroke(context, [[at, bottom], [at, top]], bars, 2.5);
      for (const level of [bottom, middle, top]) stroke(context, [[at - 6, level], [at + 6, level]], bars, 2.5);
    }
    for (const level of [1, 3]) stroke(context, marks.map((mark) => [mark[0], mark[level]]), bars, 1.2);
  };
}
