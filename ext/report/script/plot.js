// An interactive scatter plot, with pointer and keyboard input.
"use strict";

const TRANSITION_MILLISECONDS = 1400;
const HIT_RADIUS_PIXELS = 24;
const MIN_DRAG_PIXELS = 6;

class ScatterPlot {
  #animationFrameId = 0; // 0 if no frame is pending
  #previewRow = -1; // under the pointer, or reached with the keyboard

  /** In pixels from the top left of the canvas. @type {number[] | null} */
  #dragStart = null;

  /**
   * @param {HTMLElement} figure
   * @param {Projection} projection
   * @param {Coloring} coloring
   */
  constructor(figure, projection, coloring) {
    const template = /** @type {HTMLTemplateElement} */ (findElement("#plot-template"));
    figure.insertBefore(template.content.cloneNode(true), figure.querySelector("figcaption"));
    this.figure = findElement(".live", figure);
    this.canvas = /** @type {HTMLCanvasElement} */ (findElement("canvas", this.figure));
    this.projection = projection;
    this.coloring = coloring;
    this.coordinates = getCoordinates(projection);
    this.#addListeners();
    this.show(projection, coloring);
  }

  /**
   * Starts a transition from the current coordinates, even during another transition.
   * @param {Projection} projection
   * @param {Coloring} coloring
   */
  show(projection, coloring) {
    Object.assign(this, { projection, coloring });
    findElement(".x-title", this.figure).textContent = projection.x.title;
    findElement(".y-title", this.figure).textContent = projection.y.title;
    findElement(".note", this.figure).textContent = projection.note;
    renderLegend(findElement(".legend", this.figure), coloring);
    const target = getCoordinates(projection);
    const [from, to] = [computeFrame(this.coordinates), computeFrame(target)];
    const startTime = performance.now();
    const isImmediate =
      target[0] === this.coordinates[0] || matchMedia("(prefers-reduced-motion)").matches;
    const renderFrame = () => {
      const progress = isImmediate ? 1 : (performance.now() - startTime) / TRANSITION_MILLISECONDS;
      this.coordinates =
        progress < 1 ? interpolateFrames(from, to, (1 - Math.cos(Math.PI * progress)) / 2) : target;
      this.#animationFrameId = progress < 1 ? requestAnimationFrame(renderFrame) : 0;
      this.figure.ariaBusy = String(progress < 1);
      this.#draw();
    };
    cancelAnimationFrame(this.#animationFrameId);
    renderFrame();
  }

  #addListeners() {
    const { canvas } = this;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      this.#dragStart = this.#getPointerPosition(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => this.#handlePointerMove(this.#getPointerPosition(event));
    canvas.onpointerup = (event) => this.#handlePointerUp(this.#getPointerPosition(event));
    canvas.onpointercancel = () => this.#endDrag();
    canvas.onpointerleave = canvas.onblur = () => this.#setPreviewRow(-1);
    canvas.onkeydown = (event) => this.#handleKey(event);
    stateEvents.addEventListener("selection", () => this.#draw());
    stateEvents.addEventListener("currentrow", () => this.#setPreviewRow(-1));
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  #draw() {
    const context = drawRows(this.canvas, this.coordinates, this.coloring);
    if (!this.#animationFrameId) drawClipBounds(context, this.projection);
    this.#updateTooltip();
  }

  /** @param {PointerEvent} event */
  #getPointerPosition({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return [
      Math.max(0, Math.min(width, clientX - left)),
      Math.max(0, Math.min(height, clientY - top)),
    ];
  }

  /** Returns the x and y of each row, in pixels. @returns {number[][]} */
  #getPixelCoordinates() {
    return [this.canvas.clientWidth, this.canvas.clientHeight].map((size, axis) =>
      this.coordinates[axis].map((coordinate) => (coordinate / COORDINATE_RANGE) * size),
    );
  }

  /**
   * Returns -1 if no row is within HIT_RADIUS_PIXELS. Of coincident rows, an outlier is preferred.
   * @param {number[]} position
   */
  #findNearestRow([pointerX, pointerY]) {
    const [x, y] = this.#getPixelCoordinates();
    let [nearestRow, minDistance] = [-1, HIT_RADIUS_PIXELS];
    for (const row of [...outlierReasons.keys(), ...allRows]) {
      const distance = Math.hypot(x[row] - pointerX, y[row] - pointerY);
      if (distance < minDistance) [nearestRow, minDistance] = [row, distance];
    }
    return nearestRow;
  }

  /**
   * Returns the rectangle from the start of the drag to `position`, or null if it is a click.
   * @param {number[]} position
   */
  #getDragRegion([x, y]) {
    const [startX, startY] = this.#dragStart ?? [x, y];
    return Math.hypot(x - startX, y - startY) < MIN_DRAG_PIXELS
      ? null
      : new DOMRect(startX, startY, x - startX, y - startY);
  }

  /** @param {number[]} position */
  #handlePointerMove(position) {
    const region = this.#getDragRegion(position);
    const outline = findElement(".region", this.figure);
    this.#setPreviewRow(region ? -1 : this.#findNearestRow(position));
    outline.hidden = !region;
    if (region)
      Object.assign(outline.style, {
        left: `${region.left}px`,
        top: `${region.top}px`,
        width: `${Math.abs(region.width)}px`,
        height: `${Math.abs(region.height)}px`,
      });
  }

  /** @param {number[]} position */
  #handlePointerUp(position) {
    if (!this.#dragStart) return;
    const region = this.#getDragRegion(position);
    this.#endDrag();
    if (!region) return setCurrentRow(this.#findNearestRow(position));
    const [x, y] = this.#getPixelCoordinates();
    const { left, right, top, bottom } = region;
    const rows = allRows.filter(
      (row) => x[row] >= left && x[row] <= right && y[row] >= top && y[row] <= bottom,
    );
    setSelection(rows.length ? { name: "dragged region", rows: new Set(rows) } : null);
  }

  #endDrag() {
    this.#dragStart = null;
    findElement(".region", this.figure).hidden = true;
  }

  /**
   * The arrow keys step through the selected rows in the order of one coordinate, so that they
   * reach coincident rows too.
   * @param {KeyboardEvent} event
   */
  #handleKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const values = this.coordinates[["ArrowUp", "ArrowDown"].includes(event.key) ? 1 : 0];
    const rows = getSelectedRows().toSorted((a, b) => values[a] - values[b]);
    const index = getNavigationTarget(event.key, rows.indexOf(this.#getMarkedRow()), rows.length);
    if (index !== undefined) this.#setPreviewRow(rows[index]);
    else if (event.key === "Enter" || event.key === " ") setCurrentRow(this.#getMarkedRow());
    else return;
    event.preventDefault();
  }

  #getMarkedRow() {
    return this.#previewRow >= 0 ? this.#previewRow : currentRow;
  }

  /** @param {number} row */
  #setPreviewRow(row) {
    this.#previewRow = row;
    this.#updateTooltip();
  }

  #updateTooltip() {
    const row = this.#getMarkedRow();
    const [ring, tooltip] = [".ring", ".tooltip"].map((name) => findElement(name, this.figure));
    ring.hidden = tooltip.hidden = row < 0;
    if (row < 0) return;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [x, y] = [width, height].map(
      (size, axis) => (this.coordinates[axis][row] / COORDINATE_RANGE) * size,
    );
    const text = describeRow(row, this.coloring).join("\n");
    if (tooltip.textContent !== text) tooltip.textContent = text; // a live region
    tooltip.ariaLive = document.activeElement === this.canvas ? "polite" : "off";
    Object.assign(ring.style, { left: `${x}px`, top: `${y}px` });
    const { offsetWidth, offsetHeight } = tooltip;
    const gap = ring.offsetHeight;
    Object.assign(tooltip.style, {
      left: `${Math.max(0, Math.min(width - offsetWidth, x - offsetWidth / 2))}px`,
      top: `${y < offsetHeight + gap ? y + gap : y - offsetHeight - gap}px`,
    });
  }
}
