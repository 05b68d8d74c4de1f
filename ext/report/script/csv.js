// Saves rows as a CSV file (RFC 4180).
"use strict";

// A spreadsheet evaluates text that matches FORMULA_PATTERN, even in quotes, unless an apostrophe
// precedes it. The pattern includes the full-width forms of =, +, - and @.
const FORMULA_PATTERN = /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r]/;
const NEGATIVE_NUMBER_PATTERN = /^-\d+(\.\d+)?$/;

// Without it, Excel decodes the file in a legacy code page.
const BYTE_ORDER_MARK = "\ufeff";

/** @type {(value: Value) => string} */
function formatCsvField(value) {
  if (typeof value !== "string") return String(value ?? "");
  const isFormula = FORMULA_PATTERN.test(value) && !NEGATIVE_NUMBER_PATTERN.test(value);
  return `"${isFormula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** @type {(columns: Column[], rows: number[]) => string} */
function formatCsv(columns, rows) {
  const records = [
    columns.map(({ name }) => name),
    ...rows.map((row) => columns.map((column) => getValue(column, row))),
  ];
  return records.map((record) => `${record.map(formatCsvField).join()}\r\n`).join("");
}

/** @type {(fileName: string, columns: Column[], rows: number[]) => void} */
function saveCsv(fileName, columns, rows) {
  const blob = new Blob([BYTE_ORDER_MARK, formatCsv(columns, rows)], { type: "text/csv" });
  const link = appendElement(document.body, "a", {
    href: URL.createObjectURL(blob),
    download: `${fileName.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80)}.csv`,
  });
  link.click();
  link.remove();
}
