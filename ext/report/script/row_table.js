// Links a table to the current row. Each of its rows has the attribute data-row.
"use strict";

/**
 * Marks the current row, and scrolls `container` to it without scrolling the page. The table has
 * one tab stop.
 * @param {HTMLElement} container
 */
function markCurrentRow(container) {
  const tableRows = findElements("[data-row]", container);
  const current = tableRows.find(({ dataset }) => Number(dataset.row) === currentRow);
  for (const tableRow of tableRows) {
    tableRow.ariaCurrent = String(tableRow === current);
    tableRow.tabIndex = tableRow === (current ?? tableRows[0]) ? 0 : -1;
  }
  if (!current) return;
  const { top, bottom } = current.getBoundingClientRect();
  const bounds = container.getBoundingClientRect();
  if (top < bounds.top || bottom > bounds.bottom)
    container.scrollTop += (top + bottom - bounds.top - bounds.bottom) / 2;
}

/** @param {HTMLElement} container a scroll container with one table */
function linkRowTable(container) {
  container.onclick = ({ target }) => {
    const tableRow = /** @type {Element} */ (target).closest("[data-row]");
    if (tableRow instanceof HTMLElement) setCurrentRow(Number(tableRow.dataset.row));
  };
  container.onkeydown = (event) => {
    const tableRows = findElements("[data-row]", container);
    const focusIndex = tableRows.findIndex((tableRow) => tableRow === event.target);
    if (focusIndex < 0 || ["ArrowLeft", "ArrowRight"].includes(event.key)) return;
    const index = ["Enter", " "].includes(event.key)
      ? focusIndex
      : getNavigationTarget(event.key, focusIndex, tableRows.length);
    if (index === undefined) return;
    event.preventDefault();
    setCurrentRow(Number(tableRows[index].dataset.row));
    tableRows[index].focus();
  };
  stateEvents.addEventListener("currentrow", () => markCurrentRow(container));
  markCurrentRow(container);
}
