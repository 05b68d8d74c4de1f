/** The path of the extension's file. */
export function getLoadablePath(): string;

/** Adds the pp_ functions to a connection of node:sqlite (opened with allowExtension) or better-sqlite3. */
export function load(db: { loadExtension(path: string): unknown }): void;

/** Creates the manual's tables in the database: cars, iris, iris_fisher and states. */
export function loadSamples(db: { exec(sql: string): unknown }): void;
