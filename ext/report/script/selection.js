// The state that all plots and tables share: a set of selected rows, and one current row.
"use strict";

/**
 * @typedef {{name: string, rows: Set<number>, group?: string}} RowSelection
 *   `group` is "coloring:level", as two indices, if the rows are one level of a coloring.
 */

/** @type {RowSelection | null} */
let selection = null;
let currentRow = -1;

/** Dispatches "selection" and "currentrow" after each change. */
const stateEvents = new EventTarget();

/** @param {RowSelection | null} newSelection */
function setSelection(newSelection) {
  selection = newSelection;
  updateGroupButtons();
  stateEvents.dispatchEvent(new Event("selection"));
}

/** @param {number} row -1 for none */
function setCurrentRow(row) {
  currentRow = row;
  stateEvents.dispatchEvent(new Event("currentrow"));
}

/** @returns {number[]} */
const getSelectedRows = () => (selection ? [...selection.rows] : allRows);

/** Selects the rows of `group`, or deselects them. @param {string} group */
function toggleGroup(group) {
  const [coloringIndex, level] = group.split(":").map(Number);
  const coloring = data.colorings[coloringIndex];
  const rows = new Set(allRows.filter((row) => getRowLevel(coloring, row) === level));
  const name = `${coloring.name} = ${coloring.levels[level].label}`;
  setSelection(selection?.group === group ? null : { name, rows, group });
}

function updateGroupButtons() {
  for (const button of findElements("[data-group]"))
    button.ariaPressed = String(button.dataset.group === selection?.group);
}

function initializeSelection() {
  updateGroupButtons();
  document.addEventListener("click", ({ target }) => {
    const group = /** @type {Element} */ (target).closest("[data-group]");
    if (group instanceof HTMLElement) toggleGroup(group.dataset.group ?? "");
  });
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    if (currentRow >= 0) setCurrentRow(-1);
    else setSelection(null);
  });
}
