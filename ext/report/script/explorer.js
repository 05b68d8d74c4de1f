// The plot of the views, with its view buttons, color menu and thumbnails.
"use strict";

function initializeExplorer() {
  const figure = findElement("#explorer");
  const menu = /** @type {HTMLSelectElement} */ (findElement("#coloring"));
  const cards = findElements("#views li");
  const thumbnails = cards.map((card) => appendElement(card, "canvas"));
  let viewIndex = 0;
  let hasSelectedColoring = false;

  /** @type {(index: number) => Coloring} */
  const getViewColoring = (index) =>
    data.colorings[hasSelectedColoring ? menu.selectedIndex : data.projections[index].coloring];
  const plot = new ScatterPlot(figure, data.projections[0], getViewColoring(0));

  /** @param {number} index */
  function showView(index) {
    viewIndex = index;
    cards.forEach((card, i) => (card.ariaCurrent = buttons[i].ariaPressed = String(i === index)));
    menu.selectedIndex = data.colorings.indexOf(getViewColoring(index));
    plot.canvas.ariaLabel = findElement(".description", cards[index]).textContent;
    plot.show(data.projections[index], getViewColoring(index));
  }

  function drawThumbnails() {
    thumbnails.forEach((canvas, i) =>
      drawRows(canvas, getCoordinates(data.projections[i]), getViewColoring(i)),
    );
  }

  const buttons = cards.map((card, index) => {
    card.onclick = () => {
      showView(index);
      figure.scrollIntoView({ block: "nearest", behavior: "smooth" });
    };
    return appendElement(findElement("#steps"), "button", {
      textContent: String(index + 1),
      ariaLabel: `View ${index + 1}`,
      onclick: () => showView(index),
    });
  });
  for (const { name } of data.colorings) appendElement(menu, "option", { textContent: name });
  menu.onchange = () => {
    hasSelectedColoring = true;
    drawThumbnails();
    showView(viewIndex);
  };
  stateEvents.addEventListener("selection", drawThumbnails);
  showView(0);
  drawThumbnails();
}
