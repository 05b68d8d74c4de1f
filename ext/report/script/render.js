// Draws markers and legends. The extension computes each row's coordinates and color.
"use strict";

const MARKER_OPACITY = 0.78;
const UNSELECTED_OPACITY = 0.1;

// With at most three groups, one under this fraction of the rows has larger markers.
const RARE_FRACTION = 0.02;
const RARE_ROW_COUNT = 100; // their size is that of a plot with this many rows

/** Also resizes `canvas` to its CSS size. @param {HTMLCanvasElement} canvas */
function clearCanvas(canvas) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Returns the rows in drawing order: selected rows last, and otherwise large groups first.
 * @type {(coloring: Coloring) => number[]}
 */
function sortRowsForDrawing(coloring) {
  const ranks = coloring.levels.map((_, level) => coloring.order.indexOf(level));
  const priorities = allRows.map(
    (row) => ranks[getRowLevel(coloring, row)] + (selection?.rows.has(row) ? ranks.length : 0),
  );
  return allRows.toSorted((a, b) => priorities[a] - priorities[b]);
}

/**
 * Returns the radius in pixels for each level.
 * @type {(coloring: Coloring, width: number) => number[]}
 */
function computeMarkerRadii(coloring, width) {
  const rowCounts = coloring.levels.map(() => 0);
  for (const row of allRows) rowCounts[getRowLevel(coloring, row)]++;
  return rowCounts.map((rowCount) => {
    const isRare = coloring.order.length <= 3 && rowCount < RARE_FRACTION * allRows.length;
    const density = isRare ? Math.min(RARE_ROW_COUNT, allRows.length) : allRows.length;
    return Math.min(5, 0.55 * Math.sqrt(width) * density ** -0.23);
  });
}

/**
 * Clears `canvas` and draws every row. An imputed row is hollow.
 * @type {(canvas: HTMLCanvasElement, coordinates: Coordinates, coloring: Coloring) =>
 *   CanvasRenderingContext2D}
 */
function drawRows(canvas, [x, y], coloring) {
  const context = clearCanvas(canvas);
  const [scaleX, scaleY] = [canvas.clientWidth, canvas.clientHeight].map(
    (size) => size / COORDINATE_RANGE,
  );
  const radii = computeMarkerRadii(coloring, canvas.clientWidth);
  for (const row of sortRowsForDrawing(coloring)) {
    const level = getRowLevel(coloring, row);
    const radius = radii[level];
    context.lineWidth = radius / 2.5;
    context.fillStyle = context.strokeStyle = coloring.levels[level].color;
    context.globalAlpha =
      !selection || selection.rows.has(row) ? MARKER_OPACITY : UNSELECTED_OPACITY;
    context.beginPath();
    context.arc(x[row] * scaleX, y[row] * scaleY, radius * (data.sizes[row] ?? 1), 0, 2 * Math.PI);
    if (imputedRows.has(row)) context.stroke();
    else context.fill();
  }
  context.globalAlpha = 1;
  return context;
}

/** @type {(context: CanvasRenderingContext2D, projection: Projection) => void} */
function drawClipBounds(context, { x, y }) {
  const { clientWidth: width, clientHeight: height } = context.canvas;
  Object.assign(context, { strokeStyle: "#888", lineWidth: 1 });
  context.setLineDash([3, 3]);
  for (const bound of x.clipBounds)
    context.strokeRect((bound / COORDINATE_RANGE) * width, -1, width, height + 2);
  for (const bound of y.clipBounds)
    context.strokeRect(-1, (bound / COORDINATE_RANGE) * height, width + 2, height);
}

/**
 * Each categorical entry is a button that selects its rows.
 * @type {(legend: HTMLElement, coloring: Coloring) => void}
 */
function renderLegend(legend, coloring) {
  const { name, levels, ramp, order, column } = coloring;
  legend.replaceChildren();
  if (column) appendElement(legend, "small", { textContent: `${name}:` });
  if (ramp) {
    const colors = levels.filter(({ label }) => label === undefined).map(({ color }) => color);
    appendElement(legend, "span", { textContent: ramp[0] });
    const gradient = appendElement(legend, "span", { className: "ramp" });
    gradient.style.background = `linear-gradient(to right, ${colors.join()})`;
    appendElement(legend, "span", { textContent: ramp[1] });
  }
  levels.forEach(({ color, label }, level) => {
    if (label === undefined || !order.includes(level)) return;
    const button = appendElement(legend, "button");
    button.dataset.group = `${data.colorings.indexOf(coloring)}:${level}`;
    appendElement(button, "span", { className: "dot" }).style.background = color;
    button.append(label);
  });
  updateGroupButtons();
}
