// @ts-check
// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | undefined} Child */

const svgTags = new Set(["svg", "path"]);

/**
 * @param {string} selector A tag, and its classes after dots.
 * @param {Record<string, string | number> | Child} [first] The attributes, or the first child.
 * @param {...Child} children
 * @returns {Element}
 */
export function el(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  if (typeof first === "object" && !(first instanceof Node)) {
    for (const [name, value] of Object.entries(first)) element.setAttribute(name, String(value));
  } else {
    children.unshift(first);
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Gives an element new content, and leaves alone what has not changed. So a
 * refresh keeps the focus, the selected text and the details that are open.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, children) {
  const wanted = present(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  wanted.forEach((fresh, at) => {
    const old = [...parent.childNodes].slice(at).find((node) => keyOf(node) === keyOf(fresh));
    const node = old ?? fresh;
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
    if (old) update(old, fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {Node} node */
const keyOf = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  show(old, [...fresh.childNodes]);
}
