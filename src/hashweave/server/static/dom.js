// Every element is made here, and strings go in as text nodes: nothing is ever parsed as HTML.
export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

// Children may come in lists, and those that are null, false or empty are left out.
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export const byId = (id) => document.getElementById(id);

export const link = (onclick, ...children) =>
  element("button", { type: "button", className: "link", onclick }, children);

// Isolated, so that a value in a right-to-left script does not reorder the words around it.
export const isolated = (text) => element("bdi", {}, text);

export function on(target, type, handle) {
  target.addEventListener(type, (event) => {
    event.preventDefault();
    handle(event);
  });
}
