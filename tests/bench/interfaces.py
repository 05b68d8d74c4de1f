"""The time of each function through Python, the sqlite3 shell and node:sqlite, on numeric and mixed
tables of a usual size, and with ten times the rows, columns or levels.

A cell is the time from Python, and in brackets the ratio of the slower other client to it. Every
result row is fetched. Arguments select among the functions.
"""

import json
import re
import subprocess
import sys

from harness import EXTENSION_PATH, Database, exit_on_unmet_targets, format_duration
from harness import generate_clustered_rows, print_header, print_row

MAX_CLIENT_RATIO, NEGLIGIBLE_SECONDS = 2, 0.25

# The row, column and level counts. With levels, every other column is categorical.
TABLE_SHAPES = [(3001, 12, 0), (30_011, 12, 0), (3001, 120, 0),
                (3001, 12, 5), (30_011, 12, 5), (3001, 120, 5), (3001, 12, 50)]

OPTIONS = """'{"categorical": true, "exclude": "label"}'"""
CLASS_OPTIONS = """'{"categorical": true, "class": "label"}'"""
LDA_OPTIONS = """'{"categorical": true, "class": "label", "index": "lda"}'"""
QUERIES = {
    **{name: f"SELECT * FROM {name}('t', {OPTIONS})"
       for name in ["pp_views", "pp_clusters", "pp_outliers", "pp_profiles", "pp_columns",
                    "pp_eigen", "pp_vectors", "pp_project", "pp_marginals", "pp_normality",
                    "pp_bandwidth"]},
    "pp_test": f"SELECT * FROM pp_test('t', {OPTIONS}) LIMIT 1",
    "pp_compare": f"SELECT * FROM pp_compare('t', {CLASS_OPTIONS})",
    "pp_dimension": f"SELECT * FROM pp_dimension('t', {LDA_OPTIONS})",
    **{name: f"SELECT {name}('t', {OPTIONS})" for name in ["pp_report", "pp_plot"]},
    "pp_fit": f"SELECT length(pp_fit('t', {LDA_OPTIONS}))",
    "pp_merge": """SELECT length(pp_merge(state)) FROM (SELECT pp_state('{"index": "pca", """
                """"categorical": true}', COLUMNS) AS state FROM t GROUP BY rowid % 4)""",
    **{name: f"SELECT {name}(pp_model('t', {LDA_OPTIONS}), {direction}COLUMNS) FROM t"
       for name, direction in [("pp_score", "1, "), ("pp_distance", ""), ("pp_classify", "")]},
}

NODE_SCRIPT = """
const [path, extensionPath, query] = JSON.parse(process.argv[1]);
const db = new (require('node:sqlite').DatabaseSync)(path, { allowExtension: true });
db.loadExtension(extensionPath);
const start = performance.now();
db.prepare(query).all();
console.log((performance.now() - start) / 1000);
"""


def create_database(row_count: int, column_count: int, level_count: int) -> Database:
    database = Database(generate_clustered_rows(row_count, column_count), has_labels=True)
    assignments = ", ".join(f"{name} = 'level ' || (CAST(abs({name}) * {level_count} / 3 AS INT)"
                            f" % {level_count})" for name in database.columns.split(", ")[::2])
    if level_count:
        database.db.execute(f"UPDATE t SET {assignments}")
    return database


def time_shell(database: Database, query: str) -> float:
    output = subprocess.check_output(["sqlite3", "-bail", database.path], text=True,
                                     input=f".load {EXTENSION_PATH}\n.timer on\n{query};\n")
    return float(re.findall(r"Run Time: real ([\d.]+)", output)[-1])


def time_node(database: Database, query: str) -> float:
    return float(subprocess.check_output(
        ["node", "-e", NODE_SCRIPT, json.dumps([database.path, EXTENSION_PATH, query])]))


def main() -> None:
    labels = [f"{rows:,} × {columns}" + f", {levels} levels" * (levels > 0)
              for rows, columns, levels in TABLE_SHAPES]
    databases, unmet_targets = [create_database(*shape) for shape in TABLE_SHAPES], []
    print_header(["Function", *labels])
    for name in sys.argv[1:] or QUERIES:
        cells = []
        for label, database in zip(labels, databases):
            query = QUERIES[name].replace("COLUMNS", database.columns)
            seconds = database.time_query(query, budget_seconds=0.02)
            other_seconds = max(time_shell(database, query), time_node(database, query))
            cells.append(f"{format_duration(seconds)} ({other_seconds / seconds:.1f})")
            if other_seconds > max(MAX_CLIENT_RATIO * seconds, NEGLIGIBLE_SECONDS):
                unmet_targets.append(f"{name}, {label}")
        print_row([f"`{name}`", *cells])
    exit_on_unmet_targets(unmet_targets)


if __name__ == "__main__":
    main()
