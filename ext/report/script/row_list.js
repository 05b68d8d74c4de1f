// The panel that describes the selection, lists its rows and saves them.
"use strict";

const ROWS_PER_BATCH = 100;

/** @type {(body: HTMLElement, columns: Column[], rows: number[]) => void} */
function appendTableRows(body, columns, rows) {
  for (const row of rows) {
    const tableRow = appendElement(body, "tr");
    tableRow.dataset.row = String(row);
    for (const value of columns.map((column) => getValue(column, row)))
      appendElement(tableRow, "td", {
        textContent: String(value ?? ""),
        className: typeof value === "number" ? "number" : "",
      });
  }
}

function initializeRowList() {
  const [panel, list, listButton, moreButton] = [
    "#selection",
    "#row-list",
    "#list-rows",
    "#more-rows",
  ].map((selector) => findElement(selector));
  const body = findElement("tbody", list);
  const columns = getExportColumns();

  function appendBatch() {
    const [rows, start] = [getSelectedRows(), body.childElementCount];
    appendTableRows(body, columns, rows.slice(start, start + ROWS_PER_BATCH));
    moreButton.hidden = body.childElementCount === rows.length;
    markCurrentRow(list);
  }

  function renderPanel() {
    panel.hidden = !selection;
    listButton.ariaExpanded = String(!list.hidden);
    body.replaceChildren();
    if (!selection) return;
    findElement("#selection-name").textContent = selection.name;
    findElement("#selection-size").textContent =
      formatRowCount(selection.rows.size) + (data.isSample ? " in this page's sample" : "");
    if (!list.hidden) appendBatch();
  }

  for (const { name } of columns)
    appendElement(findElement("thead tr", list), "th", { textContent: name });
  listButton.onclick = () => {
    list.hidden = !list.hidden;
    renderPanel();
  };
  moreButton.onclick = appendBatch;
  findElement("#save-rows").onclick = () =>
    saveCsv(`${document.title} ${selection?.name}`, columns, getSelectedRows());
  findElement("#clear-selection").onclick = () => setSelection(null);
  stateEvents.addEventListener("selection", renderPanel);
  linkRowTable(list);
}
