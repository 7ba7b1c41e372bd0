// A table that sorts by any heading, and reports the row that is picked with the mouse or the keyboard.

import { element, palette } from "./theme.js";

const order = new Intl.Collator(undefined, { numeric: true }).compare;
const compare = (a, b) => (typeof a === "number" ? a - b : order(a, b));

export default function (root, send) {
  const [head, body] = [element("tr"), element("tbody")];
  root.append(element("div.scroll", {}, element("table", {}, element("thead", {}, head), body)));
  let [table, drawn] = [null, null];
  let sort = { column: null, sign: 1 };

  function heading(words, column) {
    const sorted = sort.column === column;
    const onclick = () => {
      sort = { column, sign: sorted ? -sort.sign : 1 };
      draw();
    };
    const button = element("button", { onclick }, words, sorted && (sort.sign > 0 ? " ▲" : " ▼"));
    return element("th", { ariaSort: sorted ? (sort.sign > 0 ? "ascending" : "descending") : "none" }, button);
  }

  function line({ cells, names, current }) {
    const [first, ...rest] = cells.map(String);
    const words = element("span", {}, first);
    const lead = element("td", { title: first }, table.pickable ? element("button", {}, words) : words);
    const properties = table.pickable ? { ariaCurrent: String(current), onclick: () => send({ names }) } : {};
    const others = rest.map((text) => element("td", { title: text }, element("span", {}, text)));
    return element("tr", properties, lead, ...others);
  }

  function draw() {
    const focused = [...root.querySelectorAll("button")].indexOf(root.getRootNode().activeElement);
    const { column, sign } = sort;
    const rows = [...table.rows];
    if (column !== null) rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
    head.replaceChildren(...table.headings.map(heading));
    body.replaceChildren(...rows.map(line));
    root.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  }

  return {
    update(data) {
      palette(root);
      if (drawn === JSON.stringify(data)) return;
      [table, drawn] = [data, JSON.stringify(data)];
      draw();
    },
  };
}
