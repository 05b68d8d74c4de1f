// The data that script_data.c embeds in the page, and accessors for one row of it.
"use strict";

/**
 * @typedef {string | number | null} Value  An integer beyond 2^53 is a string.
 * @typedef {{name: string, values: Value[], dictionary?: Value[], isDerived?: boolean}} Column
 *   With a dictionary, `values` are indices into it. A derived column is a result of the analysis.
 * @typedef {{title: string, coordinates: number[], clipBounds: number[]}} Axis
 *   Coordinates run from 0 to 1000, right or down. Beyond a clip bound, the axis is not to scale.
 * @typedef {{x: Axis, y: Axis, coloring: number, note: string}} Projection
 * @typedef {{color: string, label?: string}} ColorLevel  Gradient levels have no label.
 * @typedef {{name: string, levels: ColorLevel[], order: number[], rowLevels: string,
 *   ramp?: string[], column?: Column}} Coloring
 *   `rowLevels` has a letter for each row, from A.
 * @typedef {{isSample: boolean, key: Column, label?: Column, sizes: number[],
 *   imputedRows: number[], projections: Projection[], colorings: Coloring[]}} ReportData
 *   Only weighted rows have sizes. The projections are the views, then that of the clusters.
 * @typedef {[number[], number[]]} Coordinates
 */

const COORDINATE_RANGE = 1000;

/** @type {ReportData} */
const data = JSON.parse(findElement("#data").textContent ?? "");
const allRows = data.key.values.map((_, row) => row);
const imputedRows = new Set(data.imputedRows);

/** The reason of each row in the outlier table. */
const outlierReasons = new Map(
  findElements("#outliers [data-row]").map((tableRow) => [
    Number(tableRow.dataset.row),
    findElement(".reason", tableRow).textContent ?? "",
  ]),
);

/** @type {(column: Column, row: number) => Value} */
const getValue = ({ values, dictionary }, row) =>
  dictionary ? dictionary[Number(values[row])] : values[row];

/** @type {(coloring: Coloring, row: number) => number} */
const getRowLevel = (coloring, row) => coloring.rowLevels.charCodeAt(row) - "A".charCodeAt(0);

/** @type {(projection: Projection) => Coordinates} */
const getCoordinates = ({ x, y }) => [x.coordinates, y.coordinates];

/** @type {(column: Column, row: number) => string} */
const formatField = (column, row) => `${column.name}: ${getValue(column, row) ?? "missing"}`;

/**
 * Returns the lines of a row's tooltip.
 * @type {(row: number, coloring: Coloring) => string[]}
 */
function describeRow(row, coloring) {
  return [
    String((data.label && getValue(data.label, row)) ?? ""),
    formatField(data.key, row),
    coloring.column ? formatField(coloring.column, row) : "",
    outlierReasons.get(row) ?? "",
    imputedRows.has(row) ? "Its missing values were estimated." : "",
  ].filter(Boolean);
}

/**
 * Returns the columns of the row list and of the CSV file, with distinct names.
 * @returns {Column[]}
 */
function getExportColumns() {
  const reasons = allRows.map((row) => outlierReasons.get(row) ?? null);
  const columns = [data.key, data.label, ...data.colorings.map(({ column }) => column)].filter(
    (column) => column !== undefined,
  );
  columns.push({ name: "reason", values: reasons, isDerived: true });
  const userNames = new Set(
    columns.filter(({ isDerived }) => !isDerived).map(({ name }) => name.toLowerCase()),
  );
  return columns
    .map((column) =>
      column.isDerived && userNames.has(column.name)
        ? { ...column, name: `pp_${column.name}` }
        : column,
    )
    .filter((column, i, renamed) => renamed.findIndex(({ name }) => name === column.name) === i);
}
