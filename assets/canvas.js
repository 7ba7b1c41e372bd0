// The graph canvas: a GraphView that reports clicks and drags, or leaves the mouse to a plugin.

import { GraphView } from "./graph_view.js";
import { library } from "./mount.js";
import { saveMenu } from "./saving.js";
import { element } from "./theme.js";

await library("vis-network.min.js");

const DOUBLE_CLICK_MILLISECONDS = 280;

export default function (root, send) {
  const view = new GraphView(root);
  const { network } = view;
  const style = root.appendChild(element("style"));
  const places = () => Object.fromEntries(Object.entries(network.getPositions()).map(([id, { x, y }]) => [id, [x, y]]));
  const menu = saveMenu({ svg: "SVG", pdf: "PDF", png: "PNG", tikz: "TikZ" }, true, (chosen) => send({ ...chosen, places: places(), scene: view.scene }));
  view.frame.querySelector(".foot").append(menu);
  let plugin = null;
  let dragging = false;
  const pending = Object.create(null);

  network.on("dragStart", ({ nodes }) => (dragging = nodes.length > 0));
  network.on("dragEnd", ({ nodes }) => {
    dragging = false;
    if (plugin || !nodes.length) return;
    network.unselectAll();
    const places = Object.entries(network.getPositions(nodes));
    const [across, down] = view.stretch;
    send({ type: "move", positions: Object.fromEntries(places.map(([id, { x, y }]) => [id, [x / across, y / down]])) });
  });
  network.on("click", ({ pointer }) => {
    if (plugin) return;
    network.unselectAll();
    const node = network.getNodeAt(pointer.DOM) ?? null;
    const edge = node === null ? view.edgeAt(pointer.DOM) : null;
    const report = () => view.scene?.clickable && send({ type: "click", node, edge });
    clearTimeout(pending[node]);
    // A click on a node that can be renamed may be the first half of a double click.
    if (!view.scene.renamable?.includes(node)) report();
    else if (!view.surface.querySelector(".rename")) pending[node] = setTimeout(report, DOUBLE_CLICK_MILLISECONDS);
  });
  view.surface.addEventListener("dblclick", (event) => {
    const { left, top } = view.surface.getBoundingClientRect();
    const node = network.getNodeAt({ x: event.clientX - left, y: event.clientY - top });
    if (plugin || !view.scene.renamable?.includes(node)) return;
    clearTimeout(pending[node]);
    const { x, y } = network.canvasToDOM(network.getPosition(node));
    const box = element("input.rename", { value: view.nodes.get(node).label, maxLength: 32, ariaLabel: `New name for ${node}` });
    Object.assign(box.style, { left: `${x}px`, top: `${y}px` });
    const close = (keep) => {
      box.onblur = null;
      box.remove();
      if (keep) send({ type: "rename", node, name: box.value });
    };
    box.onblur = () => close(true);
    box.onkeydown = (pressed) => {
      pressed.stopPropagation();
      if (["Enter", "Escape"].includes(pressed.key)) close(pressed.key === "Enter");
    };
    view.surface.append(box);
    box.focus();
    box.select();
  });
  network.on("hoverNode", () => view.surface.classList.toggle("pointing", view.scene.clickable));
  network.on("hoverEdge", () => view.surface.classList.toggle("pointing", view.scene.clickable));
  network.on("blurEdge", () => view.surface.classList.remove("pointing"));
  network.on("blurNode", () => view.surface.classList.remove("pointing"));

  return {
    update(scene, settled) {
      view.holdPlaces = dragging || !settled;
      view.show(scene);
      menu.hidden = Boolean(scene.offline);
      if (!scene.plugin) return;
      const { name, css, data } = scene.plugin;
      if (!scene.nodes.every(({ id }) => view.inView(id)) && !dragging) view.fit();
      if (style.textContent !== css) style.textContent = css;
      plugin ??= import(`./${name}.js`).then((module) => module.default({ network, view, root: view.frame, send }));
      plugin.then((loaded) => view.scene && loaded.update(data, settled));
    },
    destroy() {
      if (plugin) plugin.then((loaded) => loaded.destroy?.()).finally(() => view.destroy());
      else view.destroy();
    },
  };
}
