// DOM helpers. The files of this directory share one global scope, in the order of report.c. User
// text is inserted with textContent, never as markup.
"use strict";

/** @type {(selector: string, parent?: ParentNode) => HTMLElement} */
const findElement = (selector, parent = document) =>
  /** @type {HTMLElement} */ (parent.querySelector(selector));

/** @type {(selector: string, parent?: ParentNode) => HTMLElement[]} */
const findElements = (selector, parent = document) =>
  /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function appendElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

/** @type {(count: number) => string} */
const formatRowCount = (count) => `${count.toLocaleString("en")} row${count === 1 ? "" : "s"}`;

/**
 * Returns the index that a navigation key moves to in a list of `count` items, or undefined for
 * any other key. `index` is -1 if no item is current.
 * @type {(key: string, index: number, count: number) => number | undefined}
 */
function getNavigationTarget(key, index, count) {
  const pageSize = Math.ceil(count / 20);
  const target = {
    ArrowLeft: index - 1,
    ArrowUp: index - 1,
    ArrowRight: index + 1,
    ArrowDown: index + 1,
    PageUp: index - pageSize,
    PageDown: index + pageSize,
    Home: 0,
    End: count - 1,
  }[key];
  return target === undefined ? undefined : Math.max(0, Math.min(count - 1, target));
}
