"""The time of joins with a stored state, relative to the same join by table name."""

from harness import Database, exit_on_unmet_targets, format_duration, generate_clustered_rows
from harness import print_header, print_row

MAX_TIME_RATIO, ROW_COUNT, COLUMN_COUNT = 2.0, 40_000, 3
STATE_SUBQUERY = "(SELECT state FROM fit)"


def build_join_query(source: str, key: str = "id") -> str:
    return f"SELECT sum(p1) FROM t LEFT JOIN pp_project({source}) ON {key} = t.rowid"


def build_correlated_query(source: str) -> str:
    return f"SELECT sum((SELECT p1 FROM pp_project({source}) WHERE id = t.rowid)) FROM t"


QUERIES = {
    "LEFT JOIN on `row_position`": build_join_query("'t', 'pca'", "row_position"),
    "LEFT JOIN, state as a parameter": build_join_query("?1"),
    "Correlated subquery, state as a parameter": build_correlated_query("?1"),
    "LEFT JOIN, table and stored model": build_join_query("'t', (SELECT model FROM models)"),
    "JOIN, state from a subquery": build_join_query(STATE_SUBQUERY).replace("LEFT ", ""),
}

# No extension can meet the target here, because SQLite copies a subquery's value for each row
# before it calls the function. The last query measures only that copy.
EXEMPT_QUERIES = {
    "LEFT JOIN, state from a subquery": build_join_query(STATE_SUBQUERY),
    "Correlated subquery, state from a subquery": build_correlated_query(STATE_SUBQUERY),
    "The same value passed to `nullif`": f"SELECT count(nullif(rowid, {STATE_SUBQUERY})) FROM t",
}


def main() -> None:
    database = Database(generate_clustered_rows(ROW_COUNT, COLUMN_COUNT))
    database.fetch_rows("CREATE TABLE fit AS SELECT pp_fit('t', 'pca') AS state")
    database.fetch_rows("CREATE TABLE models AS SELECT pp_model(state) AS model FROM fit")
    state = database.fetch_rows("SELECT state FROM fit")[0]
    reference_seconds = database.time_query(build_join_query("'t', 'pca'"), budget_seconds=0.2)
    print_header(["Query", "Time", "Ratio to the LEFT JOIN by name"])
    unmet_targets = []
    for name, query in (QUERIES | EXEMPT_QUERIES).items():
        seconds = database.time_query(query, *(state if "?1" in query else ()), budget_seconds=0.1)
        print_row([name, format_duration(seconds), f"{seconds / reference_seconds:.1f}"])
        if seconds > MAX_TIME_RATIO * reference_seconds and name not in EXEMPT_QUERIES:
            unmet_targets.append(name)
    exit_on_unmet_targets(unmet_targets)


if __name__ == "__main__":
    main()
