// Colours for the current theme, and the one way that widgets build elements.

const HUES = {
  blue: ["#2563c9", "#74a9ff"],
  orange: ["#c95f00", "#ffab52"],
  green: ["#14804a", "#55cf8e"],
  violet: ["#7a45c7", "#bb9bff"],
  red: ["#cc2f45", "#ff8090"],
  teal: ["#0b7f8c", "#4fd0de"],
  pink: ["#b83a8b", "#f58fd0"],
  olive: ["#7a7200", "#d2c957"],
  grey: ["#667085", "#98a2b3"],
};

export const LIGHT = Object.values(HUES).map(([light]) => light);

const probe = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

function channels(color) {
  probe.clearRect(0, 0, 1, 1);
  probe.fillStyle = color;
  probe.fillRect(0, 0, 1, 1);
  return [...probe.getImageData(0, 0, 1, 1).data].slice(0, 3);
}

/** The colours in force at `root`. The hues also become CSS variables there: --blue, --orange and so on. */
export function palette(root) {
  const style = getComputedStyle(root);
  const read = (name, fallback) => style.getPropertyValue(name).trim() || fallback;
  const paper = read("--st-background-color", "#ffffff");
  const ground = channels(paper);
  const dark = ground[0] + ground[1] + ground[2] < 384;
  const hues = Object.fromEntries(Object.entries(HUES).map(([name, pair]) => [name, pair[+dark]]));
  for (const [name, color] of Object.entries(hues)) root.style.setProperty(`--${name}`, color);
  const series = Object.values(hues).slice(0, -1);
  const tints = new Map();
  return {
    ...hues,
    dark,
    size: Number(read("--projector", "1")),
    paper,
    series,
    text: read("--st-text-color", "#1d2433"),
    font: read("--st-font", "sans-serif"),
    /** A hue by name, or by its place in the categorical series. */
    hue: (key) => (typeof key === "number" ? series[key % series.length] : hues[key]),
    /** An opaque blend of `share` of this colour with the background. */
    tint(color, share) {
      if (!tints.has(color)) tints.set(color, channels(color));
      return `rgb(${tints.get(color).map((value, i) => Math.round(value * share + ground[i] * (1 - share)))})`;
    },
  };
}

/** `element("p.note", {title}, "text", child)`. Strings become text, never markup. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}
