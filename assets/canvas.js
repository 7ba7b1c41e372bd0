// The graph canvas: a GraphView that reports clicks and drags, or leaves the mouse to a plugin.

import { GraphView } from "./graph_view.js";
import { library } from "./mount.js";
import { element } from "./theme.js";

await library("vis-network.min.js");

export default function (root, send) {
  const view = new GraphView(root);
  const { network } = view;
  const style = root.appendChild(element("style"));
  let plugin = null;
  let dragging = false;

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
    if (view.scene.clickable) send({ type: "click", node: network.getNodeAt(pointer.DOM) ?? null });
  });
  network.on("hoverNode", () => view.surface.classList.toggle("pointing", view.scene.clickable));
  network.on("blurNode", () => view.surface.classList.remove("pointing"));

  return {
    update(scene, settled) {
      view.holdPlaces = dragging || !settled;
      view.show(scene);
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
