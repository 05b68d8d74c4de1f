// Browser tests of the report: all in Chromium, and the main paths in Firefox too.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { after, before, describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { pathToFileURL } = require("node:url");
const browsers = require("./browser.js");

const { executeSql, locatePlot, readReportData } = browsers;

const OUTPUT_DIRECTORY = path.resolve(process.env.REPORT_DIRECTORY ?? "build/report");
const DOWNLOAD_DIRECTORY = path.join(OUTPUT_DIRECTORY, "downloads");
const DOWNLOAD_TIMEOUT_MILLISECONDS = 60000;
const PHONE = { width: 390, height: 760, hasTouch: true };
const DESKTOP = { width: 1280, height: 900 };

// Text that would end a script, a comment, a string or an attribute if it were not escaped.
const SPECIAL_TEXT = `</script><!--<b>"'\\&lt;`;
const sqlLiteral = `'${SPECIAL_TEXT.replaceAll("'", "''")}'`;
const quoteIdentifier = (suffix) => `"${SPECIAL_TEXT.replaceAll('"', '""')}${suffix}"`;

// The iris with one large error, a missing value, and values that are easily corrupted.
const CREATE_FLOWERS = `
  CREATE TABLE flowers AS SELECT rowid + 9007199254740992 AS id,
    CASE rowid % 10 WHEN 1 THEN '=1+' WHEN 2 THEN '@a' WHEN 3 THEN ' -b' WHEN 4 THEN 'é, "c"' ||
      char(10) ELSE 'flower ' END || rowid AS name, species,
    sepal_length * 1e6 + 138 AS sepal_length_in_hundredths_of_microns,
    -sepal_width / 3 AS "=width", iif(rowid = 51, 470, petal_length) AS petal_length,
    iif(rowid = 60, NULL, petal_width) AS PETAL_WIDTH_MEASUREMENT FROM iris;`;

const REPORT_QUERIES = {
  cars: `SELECT pp_report('cars', '{"label": "name"}');`,
  flowers: `${CREATE_FLOWERS}
    SELECT pp_report('flowers', '{"label": "name", "key": "id", "class": "species"}');`,
  markup: `
    CREATE TEMP VIEW v AS SELECT sepal_length AS ${quoteIdentifier(1)},
      petal_length AS ${quoteIdentifier(2)},
      petal_width + 90 * (rowid = 7) AS ${quoteIdentifier(3)},
      ${sqlLiteral} || species AS ${quoteIdentifier(4)},
      ${sqlLiteral} || char(8232, 10) || rowid AS tag FROM iris;
    SELECT pp_report('v', json_object('label', 'tag', 'title', ${sqlLiteral},
      'class', ${sqlLiteral} || 4));`,
  line: `CREATE TABLE t AS SELECT petal_length AS a, 2 * petal_length AS b FROM iris;
    SELECT pp_report('t');`,
};

let browser;
const getOutputPath = (name) => path.join(OUTPUT_DIRECTORY, name);

before(() => {
  for (const [name, statements] of Object.entries(REPORT_QUERIES))
    fs.writeFileSync(getOutputPath(`${name}.html`), executeSql(statements));
});

// Defines a test that runs `checkPage` on a report, which must raise no error and fetch nothing.
function testReport(title, name, checkPage, { viewport = DESKTOP, configurePage } = {}) {
  test(title, async () => {
    const page = await browser.newPage();
    const url = pathToFileURL(getOutputPath(`${name}.html`)).href;
    const unexpectedEvents = [];
    page.on("pageerror", (error) => unexpectedEvents.push(error.message));
    page.on("console", (message) => unexpectedEvents.push(message.text()));
    page.on("request", (request) => {
      if (!/^(file|blob|data):/.test(request.url())) unexpectedEvents.push(request.url());
    });
    try {
      await page.setViewport(viewport);
      await configurePage?.(page);
      await page.goto(url);
      await checkPage(page);
    } finally {
      await page.close();
    }
    assert.deepEqual(unexpectedEvents, []);
  });
}

const readText = (page, selector) => page.$eval(selector, ({ textContent }) => textContent);
const readTexts = (page, selector) =>
  page.$$eval(selector, (elements) => elements.map(({ textContent }) => textContent));
const readTooltip = async (page, figure) =>
  (await readText(page, `${figure} .tooltip`)).split("\n");
const captureCanvas = (page, figure) =>
  page.$eval(`${figure} canvas`, (canvas) => canvas.toDataURL());
const queryLines = (statements) => executeSql(statements).trim().split("\n");

// The selection panel covers the bottom of the viewport.
async function clickElement(page, selector) {
  await page.$eval(selector, (element) => element.scrollIntoView({ block: "center" }));
  await page.click(selector);
}

async function locateRow(page, figure, row) {
  const index = await page.$eval(figure, ({ dataset }) => dataset.projection ?? 0);
  const { x, y } = (await readReportData(page)).projections[index];
  return (await locatePlot(page, figure))(x.coordinates[row], y.coordinates[row]);
}

async function readListedRows(page) {
  if (await page.$eval("#row-list", ({ hidden }) => hidden)) await page.click("#list-rows");
  while (!(await page.$eval("#more-rows", ({ hidden }) => hidden)))
    await page.$eval("#more-rows", (button) => button.click());
  return readTexts(page, "#row-list td:first-child");
}

async function downloadCsv(page) {
  fs.rmSync(DOWNLOAD_DIRECTORY, { recursive: true, force: true });
  fs.mkdirSync(DOWNLOAD_DIRECTORY);
  await page.click("#save-rows");
  for (const start = Date.now(); Date.now() - start < DOWNLOAD_TIMEOUT_MILLISECONDS; ) {
    await sleep(100);
    const paths = fs.readdirSync(DOWNLOAD_DIRECTORY).map((n) => path.join(DOWNLOAD_DIRECTORY, n));
    if (paths.length === 1 && paths[0].endsWith(".csv") && fs.statSync(paths[0]).size)
      return paths[0];
  }
  assert.fail(`no CSV file in ${DOWNLOAD_DIRECTORY}`);
}

async function assertNoHorizontalOverflow(page) {
  const measureOverflow = () => document.documentElement.scrollWidth - innerWidth;
  assert.ok((await page.evaluate(measureOverflow)) <= 0, "scrollWidth exceeds innerWidth");
}

function defineMainTests() {
  testReport("the tooltip has the label, the key and the exact value", "flowers", async (page) => {
    const column = "sepal_length_in_hundredths_of_microns";
    await page.select("#coloring", column);
    await page.mouse.move(...(await locateRow(page, "#explorer", 50)));
    const [label, key, value] = await readTooltip(page, "#explorer");
    assert.deepEqual([label, key, value], ["=1+51", "id: 9007199254741043", `${column}: 7000138`]);
  });

  testReport("a cluster's card selects the rows of pp_clusters", "cars", async (page) => {
    await clickElement(page, "#clusters .group:nth-child(2) button");
    const expected = queryLines("SELECT id FROM pp_clusters('cars') WHERE cluster = 2;");
    assert.deepEqual(await readListedRows(page), expected);
    assert.equal(await readText(page, "#selection-size"), `${expected.length} rows`);
    await page.click("#clear-selection");
    assert.ok(await page.$eval("#selection", ({ hidden }) => hidden));
  });

  testReport("a dragged region selects the rows inside it", "cars", async (page) => {
    const { x, y } = (await readReportData(page)).projections[0];
    const convertToPixels = await locatePlot(page, "#explorer");
    await page.mouse.move(...convertToPixels(600, 700));
    await page.mouse.down();
    await page.mouse.move(...convertToPixels(100, 200), { steps: 2 });
    await page.mouse.up();
    const selectedRows = new Set((await readListedRows(page)).map((rowid) => rowid - 1));
    assert.ok(selectedRows.size > 10);
    x.coordinates.forEach((rowX, row) => {
      const rowY = y.coordinates[row];
      const margin = Math.min(rowX - 100, 600 - rowX, rowY - 200, 700 - rowY);
      if (Math.abs(margin) > 3) assert.equal(selectedRows.has(row), margin > 0, `row ${row}`);
    });
  });

  testReport("the CSV file has exact values and no formula", "flowers", async (page) => {
    await clickElement(page, "#explorer .legend button");
    const counts = executeSql(`${CREATE_FLOWERS}
.import --csv '${await downloadCsv(page)}' saved
      SELECT count(*), sum(s.species = 'setosa'),
        sum(s.name = iif(f.name GLOB '[=@ ]*', '''', '') || f.name),
        sum(abs(s."'=width" / f."=width" - 1) < 3e-16),
        sum(s.sepal_length_in_hundredths_of_microns + 0 = f.sepal_length_in_hundredths_of_microns)
      FROM saved s LEFT JOIN flowers f ON CAST(f.id AS TEXT) = s.id;`);
    assert.equal(counts.trim(), "50|50|50|50|50");
  });

  testReport("the outlier table and the plots mark the same row", "flowers", async (page) => {
    const [figure, tableRow] = ["#outliers figure", '#outlier-table [data-row="50"]'];
    await clickElement(page, tableRow);
    const reason = await readText(page, `${tableRow} .reason`);
    assert.match(reason, /^petal_length is 470/);
    for (const plot of [figure, "#explorer"]) {
      const lines = await readTooltip(page, plot);
      assert.deepEqual([lines[1], lines.at(-1)], ["id: 9007199254741043", reason]);
    }
    await page.keyboard.press("Escape");
    assert.equal(await page.$("#outlier-table [aria-current=true]"), null);
    await page.mouse.click(...(await locateRow(page, figure, 50)));
    assert.ok(await page.$(`${tableRow}[aria-current=true]`));
  });

  testReport("the arrow keys reach every selected row", "flowers", async (page) => {
    await clickElement(page, "#explorer .legend button:nth-of-type(2)");
    await page.focus("#explorer canvas");
    const keys = new Set();
    for (let i = 0; i < 50; i++) {
      await page.keyboard.press("ArrowRight");
      const lines = await readTooltip(page, "#explorer");
      const key = lines.find((line) => line.startsWith("id: "));
      keys.add(key);
      assert.ok(lines.includes("species: versicolor"), lines.join());
      assert.equal(lines.at(-1).includes("were estimated"), key === "id: 9007199254741052");
    }
    assert.equal(keys.size, 50);
    await page.keyboard.press("Enter");
    assert.deepEqual(
      (await readTooltip(page, "#outliers figure")).slice(0, 2),
      (await readTooltip(page, "#explorer")).slice(0, 2),
    );
  });

  testReport("a selection survives changes of view and color", "cars", async (page) => {
    await page.select("#coloring", "origin");
    const origins = queryLines("SELECT DISTINCT origin FROM cars ORDER BY 1;");
    assert.deepEqual(await readTexts(page, "#explorer .legend button"), origins);
    await clickElement(page, "#explorer .legend button");
    await clickElement(page, "#steps button:nth-child(2)");
    await page.waitForSelector("#explorer [aria-busy=false]");
    assert.deepEqual(await readTexts(page, "#explorer .legend [aria-pressed=true]"), [origins[0]]);
    await page.select("#coloring", "weight");
    assert.deepEqual(await readTexts(page, "#explorer .legend span"), ["1613", "", "5140"]);
    assert.deepEqual(
      await readListedRows(page),
      queryLines(`SELECT rowid FROM cars WHERE origin = '${origins[0]}';`),
    );
    const isolatedImage = await captureCanvas(page, "#explorer");
    await page.click("#clear-selection");
    assert.notEqual(await captureCanvas(page, "#explorer"), isolatedImage);
  });

  testReport("the theme button switches to dark and back", "cars", async (page) => {
    assert.ok(await hasLightBackground(page));
    await page.click("#theme");
    assert.ok(!(await hasLightBackground(page)));
    await page.click("#theme");
    assert.ok(await hasLightBackground(page));
  });

  testReport("user text stays text", "markup", async (page) => {
    assert.equal(await page.title(), SPECIAL_TEXT);
    assert.equal(await readText(page, "h1"), SPECIAL_TEXT);
    await page.mouse.move(...(await locateRow(page, "#outliers figure", 6)));
    const lines = await readTooltip(page, "#outliers figure");
    assert.deepEqual(lines.slice(0, 2), [`${SPECIAL_TEXT}\ufffd`, "7"]);
    await clickElement(page, "#classes button");
    assert.equal((await readListedRows(page)).length, 50);
    assert.ok((await readTexts(page, "#row-list td")).includes(`${SPECIAL_TEXT}setosa`));
    assert.equal((await page.$$("b")).length, 0);
    assert.equal((await page.$$("script")).length, 2);
    await assertNoHorizontalOverflow(page);
  });
}

const hasLightBackground = (page) =>
  page.$eval(".card", (card) => getComputedStyle(card).backgroundColor === "rgb(255, 255, 255)");

// Runs in the page. Returns the words that span two lines, and the text that is cut off.
function findLayoutFaults() {
  const faults = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); )
    for (const { 0: word, index } of node.data.matchAll(/\p{L}+/gu)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      if (range.getClientRects().length > 1) faults.push(word);
    }
  for (const title of document.querySelectorAll(".x-title, .y-title")) {
    const isCutOff = title.scrollWidth > title.clientWidth || title.textContent.includes("…");
    if (isCutOff) faults.push(title.textContent);
  }
  for (const card of document.querySelectorAll(".card"))
    if (card.scrollWidth > card.clientWidth) faults.push(card.textContent);
  return faults;
}

const computeDistance = (a, b) =>
  Math.hypot(...a.flatMap((axis, i) => axis.map((p, j) => p - b[i][j])));
const computeDispersion = (a) =>
  computeDistance(
    a,
    a.map((axis) => axis.map((_, j) => axis.at(j - 1))),
  );

function defineChromiumTests() {
  for (const hasScript of [true, false])
    testReport(
      `nothing is broken or cut off at 390 px, ${hasScript ? "with" : "without"} JavaScript`,
      "flowers",
      async (page) => {
        assert.deepEqual(await page.evaluate(findLayoutFaults), []);
        await assertNoHorizontalOverflow(page);
        const widths = await page.$$eval("svg", (plots) => plots.map((plot) => plot.clientWidth));
        assert.ok(widths.length > 2 && widths.every((width) => width > 280 !== hasScript));
        assert.equal(await (await page.$("#explorer")).isVisible(), hasScript);
      },
      { viewport: PHONE, configurePage: (page) => page.setJavaScriptEnabled(hasScript) },
    );

  testReport(
    "a tap marks the row that pp_project puts there",
    "cars",
    async (page) => {
      const [rowid, name] = queryLines(`
        SELECT p.id, name FROM pp_views('cars') v, pp_project('cars', v.model) p
        JOIN cars ON cars.rowid = p.id WHERE view = 1 ORDER BY p2 LIMIT 1;`)[0].split("|");
      const { y } = (await readReportData(page)).projections[0];
      assert.equal(y.coordinates[rowid - 1], Math.max(...y.coordinates));
      await page.touchscreen.tap(...(await locateRow(page, "#explorer", rowid - 1)));
      const lines = await readTooltip(page, "#explorer");
      assert.deepEqual(lines.slice(0, 2), [name, `rowid: ${rowid}`]);
    },
    { viewport: PHONE },
  );

  testReport(
    "the theme follows the system, and print is light and names the outliers",
    "flowers",
    async (page) => {
      assert.ok(!(await hasLightBackground(page)));
      await page.emulateMediaType("print");
      assert.ok(await hasLightBackground(page));
      for (const selector of ["#outliers svg text", "#outlier-table th"]) {
        const visibleTexts = await page.$$eval(selector, (elements) =>
          elements.filter((e) => e.checkVisibility()).map((e) => e.firstChild?.textContent),
        );
        assert.ok(visibleTexts.includes("=1+51"), `${selector}: ${visibleTexts}`);
      }
    },
    {
      configurePage: (page) =>
        page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]),
    },
  );

  testReport("the SQL of each section runs", "markup", async (page) => {
    const queries = await readTexts(page, "details code");
    assert.equal(queries.length, 5);
    const createView = REPORT_QUERIES.markup.split("SELECT pp_report")[0];
    for (const query of queries) assert.notEqual(executeSql(createView + query), "", query);
  });

  testReport("a table of rank one is interactive", "line", async (page) => {
    await page.mouse.click(...(await locateRow(page, "#explorer", 118)));
    assert.ok((await readTooltip(page, "#explorer")).includes("rowid: 119"));
  });

  testReport("transitions are continuous and preserve dispersion", "cars", async (page) => {
    const { projections } = await readReportData(page);
    const [from, to] = projections.map(({ x, y }) => [x.coordinates, y.coordinates]);
    const reflected = [from[0].map((x) => 1000 - x), from[1]];
    for (const target of [to, reflected]) {
      const frames = await page.evaluate(`Array.from({ length: 33 }, (_, i) =>
        interpolateFrames(...${JSON.stringify([from, target])}.map(computeFrame), i / 32))`);
      const totalDistance = computeDistance(from, target);
      assert.ok(computeDistance(frames[0], from) < totalDistance / 100);
      assert.ok(computeDistance(frames[32], target) < totalDistance / 100);
      for (let i = 1; i < frames.length; i++)
        assert.ok(computeDistance(frames[i - 1], frames[i]) < totalDistance / 6, `frame ${i}`);
      if (target === to)
        assert.ok(
          Math.min(...frames.map(computeDispersion)) >
            0.8 * Math.min(computeDispersion(from), computeDispersion(to)),
        );
    }
  });
}

describe("Chromium", () => {
  before(async () => {
    browser = await browsers.launchChromium();
    const session = await browser.target().createCDPSession();
    await session.send("Browser.setDownloadBehavior", {
      behavior: "allow",
      downloadPath: DOWNLOAD_DIRECTORY,
    });
  });
  after(() => browser.close());
  defineMainTests();
  defineChromiumTests();
});

describe("Firefox", () => {
  before(async () => {
    browser = await browsers.launchFirefox({
      "browser.download.folderList": 2,
      "browser.download.dir": DOWNLOAD_DIRECTORY,
    });
  });
  after(() => browser.close());
  defineMainTests();
});
