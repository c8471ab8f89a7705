// @ts-check
// Helpers that make and find elements. Only markup from the server is ever parsed as HTML. Everything else is inserted
// as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** @param {string} html */
export function parse(html) {
  return element("template", { innerHTML: html }).content;
}

/**
 * The element that an event came from, or its nearest ancestor, that matches the selector.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function closest(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Shows an error at the end of an element and removes the previous one. With no error, it only removes that.
 * @param {Element} place
 * @param {unknown} [error]
 */
export function showError(place, error) {
  place.querySelector(":scope > [role=alert]")?.remove();
  if (error) place.append(element("p", { role: "alert", className: "bad" }, messageOf(error)));
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
