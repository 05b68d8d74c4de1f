// The extension in Node.js. Usage: node test_node.js node:sqlite|better-sqlite3
// Each driver bundles its own SQLite, so each is tested in a separate process.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const { test } = require('node:test');
const { Worker, isMainThread, parentPort } = require('node:worker_threads');

const TABLE_7_11 = [1.3433, 0.5825, 0.5222, 0.5008, 0.4352, 0.3936]; // Hui (2008), the cars

const driverName = process.argv[2] ?? 'node:sqlite';
const driver = require(driverName);
const db = driverName === 'node:sqlite'
  ? new driver.DatabaseSync(':memory:', { allowExtension: true })
  : new driver(':memory:');
db.loadExtension(process.env.PPFISHER_EXTENSION ?? './ppfisher.so');
db.exec(readFileSync('sql/data/samples.sql', 'utf8'));

const queryEigenvalues = (source) =>
  db.prepare('SELECT round(eigenvalue, 4) AS value FROM pp_eigen(?)').all(source)
    .map((row) => row.value);

if (isMainThread) {
  test(`${driverName}: the cars match the thesis`, () => {
    assert.deepEqual(queryEigenvalues('cars'), TABLE_7_11);
  });

  test(`${driverName}: the main thread reads a state from a worker thread`, async () => {
    const [state] = await once(new Worker(__filename, { argv: [driverName] }), 'message');
    assert.deepEqual(queryEigenvalues(state), TABLE_7_11);
  });

  test(`${driverName}: bad input throws`, () => {
    assert.throws(() => queryEigenvalues('missing_table'), /pp_eigen.*missing_table/);
  });
} else {
  parentPort.postMessage(db.prepare("SELECT pp_fit('cars') AS state").get().state);
}
