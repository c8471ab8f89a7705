// @ts-check
// Updates the page in place to match a newer version, so that focus, selection, scroll positions and typed text are
// kept.

/**
 * @param {Node} node
 * @returns {string} What an old node and a new one must have in common to be the same.
 */
function key(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * @param {Element} parent
 * @param {ParentNode} wanted
 */
export function patchChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  // An error message was added by a script and is not in the server's page, so leave it in place.
  for (const node of [...parent.childNodes].reverse()) {
    if (node instanceof Element && node.matches("[role=alert]")) continue;
    const alike = spare.get(key(node)) ?? [];
    alike.push(node);
    spare.set(key(node), alike);
  }
  const pairs = [...wanted.childNodes].map((fresh) => ({ fresh, old: spare.get(key(fresh))?.pop() }));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const { fresh, old } of pairs) {
    const node = old ?? fresh;
    // Moving an element loses its focus and scroll position. So the focused element stays, and the others move around
    // it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (old) patch(old, fresh);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    const isSetInBrowser = name === "open" || name === "aria-busy" || name === "style";
    if (!isSetInBrowser && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-pane")) patchChildren(old, fresh);
}
