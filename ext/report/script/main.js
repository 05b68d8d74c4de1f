// Replaces the static plots with interactive ones, and enables the controls.
"use strict";

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

document.documentElement.classList.add("interactive");
findElement("#theme").onclick = toggleTheme;
initializeExplorer();
for (const figure of findElements("[data-projection]")) {
  const { projection, coloring } = figure.dataset;
  new ScatterPlot(figure, data.projections[Number(projection)], data.colorings[Number(coloring)]);
}
linkRowTable(findElement("#outlier-table"));
initializeRowList();
initializeSelection();
