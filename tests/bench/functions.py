"""The time of every function and index, by table name and by state, on numeric and text tables.

Each cell is the time of a query from Python, and in brackets its ratio to a table scan in C.
"""

from harness import Database, format_duration, generate_clustered_rows, print_header, print_row

TABLE_SIZES = [(997, 5), (30_011, 7), (500_009, 7)]
LDA_OPTIONS = """'{"index": "lda", "class": "label"}'"""
PROJECTION_INDICES = ["jf2", "q0", "qf", "jf", "af", "fobi", "pca"]
MAX_QF_ROW_COUNT = 100_000  # qf has no sampled mode

# COLUMNS is a placeholder for the table's columns. The table fits holds a state and a model.
QUERIES = {
    **{
        f"`pp_eigen`, {index}": f"SELECT * FROM pp_eigen('t', '{index}')"
        for index in PROJECTION_INDICES
    },
    "`pp_dimension`, lda": f"SELECT * FROM pp_dimension('t', {LDA_OPTIONS})",
    "`pp_state`, jf2": "SELECT length(pp_state('jf2', COLUMNS)) FROM t",
    "`pp_state`, pca": "SELECT length(pp_state('pca', COLUMNS)) FROM t",
    "`pp_state`, pca, JSON array": "SELECT length(pp_state('pca', json_array(COLUMNS))) FROM t",
    "`pp_state`, lda": "SELECT length(pp_state('lda', label, COLUMNS)) FROM t",
    "`pp_state`, jf2, groups of 50": "SELECT count(s) FROM (SELECT pp_state('jf2', COLUMNS) AS s "
    "FROM t GROUP BY rowid / 50)",
    "`pp_fit`, pca": "SELECT length(pp_fit('t', 'pca'))",
    "`pp_merge`, pca": "SELECT length(pp_merge(state)) FROM fits",
    "`pp_model` of a state": "SELECT length(pp_model(state)) FROM fits",
    "`pp_vectors` of a state": "SELECT v.* FROM fits, pp_vectors(state) v",
    "`pp_project`, pca": "SELECT sum(p1 + p2 + distance) FROM pp_project('t', 'pca')",
    "`pp_project`, joined": "SELECT sum(p1 * x1) FROM t LEFT JOIN pp_project('t', 'pca') "
    "ON id = t.rowid",
    "`pp_project`, leave-one-out":
    f"SELECT count(predicted_cv) FROM pp_project('t', {LDA_OPTIONS})",
    "`pp_score`": "SELECT sum(pp_score((SELECT model FROM fits), 1, COLUMNS)) FROM t",
    "`pp_distance`": "SELECT sum(pp_distance((SELECT model FROM fits), COLUMNS)) FROM t",
    "`pp_classify`": f"SELECT count(pp_classify(pp_model('t', {LDA_OPTIONS}), COLUMNS)) FROM t",
    "`pp_columns`": "SELECT * FROM pp_columns('t')",
    "`pp_marginals`, pca": "SELECT * FROM pp_marginals('t', 'pca')",
    "`pp_plot`, pca, SVG": """SELECT pp_plot('t', '{"index": "pca", "format": "svg"}')""",
    "`pp_test`": "SELECT * FROM pp_test('t')",
    "`pp_normality`": "SELECT * FROM pp_normality('t')",
    "`pp_bandwidth`": "SELECT * FROM pp_bandwidth('t')",
    "`refine`": """SELECT * FROM pp_eigen('t', '{"refine": 2}')""",
}


def main() -> None:
    cases = [(row_count, column_count, False)
             for row_count, column_count in TABLE_SIZES] + [(*TABLE_SIZES[0], True),
                                                            (*TABLE_SIZES[-1], True)]
    print_header(["Query"] + [
        f"{row_count:,} × {column_count}{', text' * as_text}"
        for row_count, column_count, as_text in cases
    ])
    databases = [
        Database(generate_clustered_rows(row_count, column_count), True, as_text)
        for row_count, column_count, as_text in cases
    ]
    scan_durations = [database.time_scan() for database in databases]
    print_row(["Scan", *map(format_duration, scan_durations)])
    for database in databases:
        database.db.execute("CREATE TABLE fits AS "
                            "SELECT pp_fit('t', 'pca') AS state, pp_model('t', 'pca') AS model")
    for name, query in QUERIES.items():
        cells = []
        for (row_count, _, _), database, scan_seconds in zip(cases, databases, scan_durations):
            if "qf" in name and row_count > MAX_QF_ROW_COUNT:
                cells.append("")
                continue
            seconds = database.time_query(query.replace("COLUMNS", database.columns),
                                          budget_seconds=0.1)
            cells.append(f"{format_duration(seconds)} ({seconds / scan_seconds:,.1f})")
        print_row([name, *cells])


if __name__ == "__main__":
    main()
