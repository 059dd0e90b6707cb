// Builds the page. Text only ever becomes text nodes, so a label cannot carry markup.

/** h("button.primary", {onclick}, "Save"). Children may be nested arrays; null and false are left out. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const options = children[0]?.constructor === Object ? children.shift() : {};
  fill(element, children);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || value === null) continue;
    if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const number = (value) => value.toLocaleString("en-US");
export const figure = (value) => Number(value.toPrecision(4)).toLocaleString("en-US", { maximumFractionDigits: 8, useGrouping: "min2" });
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const field = (label, ...control) => h("label.field", h("span", label), control);
export const check = (label, input) => h("label.check", input, h("span", label));
export const empty = (title, text, ...actions) => h(".empty", h("h2", title), h("p", text), h(".actions", actions));
export const loading = (text) => h(".empty", { role: "status" }, h(".spinner"), h("p", text));
export const problem = (error) => h("p.note.bad", { role: "alert" }, error.message);

/** A button whose `key` also presses it, from anywhere but a text field. */
export function keyed(key, label, onclick, spec = "button", options = {}) {
  return h(spec, { onclick, "data-key": key, "aria-keyshortcuts": key, ...options }, label, h("kbd", { "aria-hidden": true }, key));
}

/** Calls `run` once calls have paused. `run` gets a function that says whether a newer call has come since. */
export function settled(milliseconds, run) {
  let timer;
  return () => {
    clearTimeout(timer);
    const own = (timer = setTimeout(() => run(() => own !== timer), milliseconds));
  };
}

let toastTimer;
export function toast(...content) {
  const box = fill(document.getElementById("toast"), h("div", content));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(box), box.querySelector("button") ? 30_000 : 6000);
}

export function alertBar(title, text, ...actions) {
  const bar = h(".alert", h("p", h("strong", title), " ", text), actions, h("button", { onclick: () => bar.remove() }, "Dismiss"));
  document.getElementById("alerts").append(bar);
}

/** A modal form. It closes when `submit` succeeds, and otherwise shows why not. */
export function dialog(title, body, label, submit) {
  const fault = h("div");
  const go = label && h("button.primary", label);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!go || go.disabled) return;
    go.disabled = true;
    try {
      await submit();
      box.close();
    } catch (error) {
      fill(fault, problem(error));
    }
    go.disabled = false;
  };
  const cancel = h("button", { type: "button", onclick: () => box.close() }, label ? "Cancel" : "Close");
  const form = h("form", { onsubmit }, h("h2", title), body, fault, h(".actions.end", cancel, go));
  const box = h("dialog", { onclose: () => box.remove(), "aria-label": title }, form);
  document.body.append(box);
  box.showModal();
  return go;
}
