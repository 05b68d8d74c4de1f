// Runs SQL in the sqlite3 shell, and launches a headless browser.
"use strict";

const { execFileSync } = require("node:child_process");
const puppeteer = require("puppeteer-core");

// Returns the output of `statements`, with the sample tables and the extension loaded.
function executeSql(statements) {
  const extension = process.env.PPFISHER_EXTENSION ?? "./ppfisher";
  return execFileSync(
    process.env.SQLITE_SHELL ?? "sqlite3",
    ["-bail", "-cmd", `.load ${extension}`, "-cmd", ".read sql/data/samples.sql", ":memory:"],
    { input: `.mode list\n${statements}`, encoding: "utf8", maxBuffer: 1 << 26 },
  );
}

const findProgram = (command) => execFileSync("sh", ["-c", command], { encoding: "utf8" }).trim();

// Chromium does not start as root with its sandbox.
const launchChromium = () =>
  puppeteer.launch({
    executablePath: process.env.CHROMIUM ?? findProgram("command -v chromium"),
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update"].concat(
      process.getuid?.() === 0 ? ["--no-sandbox"] : [],
    ),
  });

const launchFirefox = (extraPrefsFirefox) =>
  puppeteer.launch({
    browser: "firefox",
    executablePath:
      process.env.FIREFOX ?? findProgram("command -v firefox-esr || command -v firefox"),
    extraPrefsFirefox,
  });

// Scrolls the plot in `figure` into view, and returns a function that converts the coordinates of
// the page's data to viewport pixels.
async function locatePlot(page, figure) {
  const { x, y, width, height } = await page.$eval(`${figure} canvas`, (canvas) => {
    canvas.scrollIntoView({ block: "center" });
    return canvas.getBoundingClientRect().toJSON();
  });
  return (dataX, dataY) => [x + (dataX * width) / 1000, y + (dataY * height) / 1000];
}

const readReportData = async (page) =>
  JSON.parse(await page.$eval("#data", ({ textContent }) => textContent));

module.exports = { executeSql, launchChromium, launchFirefox, locatePlot, readReportData };
