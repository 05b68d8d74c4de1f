'use strict';

const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const SUFFIXES = new Map([['win32', 'dll'], ['darwin', 'dylib']]);

/** @type {typeof import('./index').getLoadablePath} */
function getLoadablePath() {
  return join(__dirname, `ppfisher.${SUFFIXES.get(process.platform) ?? 'so'}`);
}

/** @type {typeof import('./index').load} */
function load(db) {
  db.loadExtension(getLoadablePath());
}

/** @type {typeof import('./index').loadSamples} */
function loadSamples(db) {
  db.exec(readFileSync(join(__dirname, 'samples.sql'), 'utf8'));
}

module.exports = { getLoadablePath, load, loadSamples };
