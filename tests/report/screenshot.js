// Captures the README's screenshot of a report. Usage: node tests/report/screenshot.js FILE.png
"use strict";

const { launchChromium, executeSql, readReportData } = require("./browser.js");

async function main(outputPath) {
  const report = executeSql(`SELECT pp_report('cars', '{"title": "Cars, 1970 to 1982"}');`);
  const browser = await launchChromium();
  const page = await browser.newPage();
  await page.setViewport({ width: 1040, height: 1170 });
  await page.setContent(report);
  const { x, y } = (await readReportData(page)).projections[0];
  const row = y.coordinates.indexOf(Math.max(...y.coordinates));
  const bounds = await (await page.$("#explorer canvas")).boundingBox();
  await page.mouse.move(
    bounds.x + (x.coordinates[row] * bounds.width) / 1000,
    bounds.y + (y.coordinates[row] * bounds.height) / 1000,
  );
  await page.screenshot({ path: outputPath });
  await browser.close();
}

main(process.argv[2]);
