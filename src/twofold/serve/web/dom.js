// Strings become text nodes and are never parsed, so indexed text stays inert.
export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const byId = (id) => document.getElementById(id);

export function panel(title, ...body) {
  return el("section", { className: "panel" }, el("h2", {}, title), ...body);
}
