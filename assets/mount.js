// Turns a widget, `(root, send) => ({update(data, settled), destroy()})`, into a Streamlit component.
//
// Streamlit drops a trigger that arrives while another is in flight. So every event is numbered and sent again with
// the next one until Python has handled it. `settled` is false while any is on its way.

const mounted = new WeakMap();

export function adapt(widget) {
  return ({ parentElement, data: { data, handled, file }, setStateValue }) => {
    let state = mounted.get(parentElement);
    if (!state) {
      const root = parentElement.appendChild(document.createElement("div"));
      root.className = "widget";
      state = { root, waiting: [], last: 0 };
      mounted.set(parentElement, state);
    }
    state.last = Math.max(state.last, handled);
    state.waiting = state.waiting.filter(([number]) => number > handled);
    state.deliver = setStateValue;
    state.root.dataset.settled = !state.waiting.length;
    const send = (event) => {
      if (event.type === "save") state.saving = state.last + 1;
      state.waiting = [...state.waiting, [++state.last, event]];
      state.root.dataset.settled = false;
      state.deliver("events", state.waiting);
    };
    state.widget ??= widget(state.root, send);
    if (file && file.event === state.saving) {
      state.saving = null;
      const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(file.content), (letter) => letter.charCodeAt(0))]));
      Object.assign(document.createElement("a"), { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      send({ type: "saved" });
    }
    state.widget.update(data, !state.waiting.length);
    return () => {
      // Streamlit also calls this for a render that a newer one overtook while the scripts were loading.
      if (state.root.isConnected || !mounted.delete(parentElement)) return;
      state.widget.destroy?.();
    };
  };
}

/** Load one of the libraries that are served beside this file. Each defines a global. */
export function library(name) {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { onload: resolve, onerror: reject });
    script.src = new URL(name, import.meta.url);
    document.head.append(script);
  });
}
