// @ts-check
// Making elements. Only markup from the server is ever parsed; all else goes in as text.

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
 * The element that an event came from, or the nearest one round it, that matches.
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
 * Shows an error at the end of an element until the next call for it. With no error, only takes the last one away.
 * @param {Element} place
 * @param {unknown} [error]
 */
export function complain(place, error) {
  place.querySelector(":scope > [role=alert]")?.remove();
  if (error) place.append(element("p", { role: "alert", className: "bad" }, messageOf(error)));
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
