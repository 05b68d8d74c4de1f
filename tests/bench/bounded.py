"""Time and memory when the row count exceeds `sample`, and of embeddings at a low rank."""

import subprocess
import sys
import time

import numpy as np
from common import format_options
from harness import EXTENSION_PATH, Database, exit_on_unmet_targets, format_duration
from harness import generate_clustered_rows, measure_min_time, print_header, print_row
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

MEGABYTE = 1e6
MAX_PEAK_BYTES = 300 * MEGABYTE


def benchmark_long_table() -> list[str]:
    database = Database(generate_clustered_rows(10_000_000, 10))
    scan_seconds, unmet_targets = database.time_scan(), []
    print_header(["10,000,000 × 10", "Time", "Ratio to scan", "Memory, MB"])
    for name, query in [
        ("`jf2`", "SELECT * FROM pp_eigen('t')"),
        ("`pca`", "SELECT * FROM pp_eigen('t', 'pca')"),
        ("`pp_state`", f"SELECT length(pp_state('jf2', {database.columns})) FROM t"),
    ]:
        seconds, peak_bytes = database.time_query(
            query, budget_seconds=0.1), database.measure_peak_bytes(query)
        print_row([
            name,
            format_duration(seconds), f"{seconds / scan_seconds:.2f}",
            round(peak_bytes / MEGABYTE)
        ])
        if seconds > 2 * scan_seconds or peak_bytes > MAX_PEAK_BYTES:
            unmet_targets.append(f"{name} of 10,000,000 rows")
    return unmet_targets


def benchmark_generated_rows() -> list[str]:
    expressions = ", ".join(["random()"] * 10)
    query = (f"SELECT n FROM pp_eigen((SELECT pp_state('pca', {expressions}) "
             "FROM generate_series(1, 100000000))) LIMIT 1")
    start = time.perf_counter()
    output = subprocess.check_output(["sqlite3", ":memory:", f".load {EXTENSION_PATH}", query,
                                      ".shell grep VmHWM /proc/$PPID/status"], text=True)
    peak_bytes = 1024 * int(output.split("VmHWM:")[1].split()[0])
    print_header(["Generated rows through `pp_state`", "Time", "Memory, MB"])
    print_row([
        "100,000,000 × 10",
        format_duration(time.perf_counter() - start),
        round(peak_bytes / MEGABYTE)
    ])
    return [] if "100000000" in output.split() and peak_bytes <= MAX_PEAK_BYTES else [
        "generated rows"
    ]


def benchmark_embeddings() -> list[str]:
    rng = np.random.default_rng(0)
    mixing_matrix = (rng.standard_normal(
        (768, 768)) / np.sqrt(np.arange(1, 769))[:, None]).astype("<f4")
    database = Database(np.zeros((1, 1)))
    database.db.execute("CREATE TABLE e(v BLOB)")
    database.db.execute("BEGIN")
    for _ in range(10):
        rows = rng.standard_normal((10_000, 768), np.float32) @ mixing_matrix
        database.db.executemany("INSERT INTO e VALUES (?)", ([row.tobytes()] for row in rows))
    database.db.execute("COMMIT")

    def fit_peer() -> None:
        blobs = b"".join(blob for (blob,) in database.db.execute("SELECT v FROM e"))
        with threadpool_limits(2):
            PCA(20, svd_solver="randomized").fit(np.frombuffer(blobs, "<f4").reshape(-1, 768))

    peer_seconds = measure_min_time(fit_peer)
    options = format_options(index="pca", vector="v", rank=20, scale=False)
    query = f"SELECT * FROM pp_eigen('e', '{options}')"
    seconds, peak_bytes = database.time_query(query), database.measure_peak_bytes(query)
    print_header(["100,000 × 768 at rank 20", "Time", "scikit-learn", "Memory, MB"])
    print_row([
        "`pca`",
        format_duration(seconds),
        format_duration(peer_seconds),
        round(peak_bytes / MEGABYTE)
    ])
    return [] if seconds <= peer_seconds and peak_bytes < 1000 * MEGABYTE else ["embeddings"]


def benchmark_categories() -> list[str]:
    database = Database(generate_clustered_rows(1_000_000, 5))
    levels = {f"c{count}": f"'level ' || (abs(random()) % {count})" for count in (2, 4, 8, 20, 50)}
    expressions = ", ".join(f"{expression} AS {name}" for name, expression in levels.items())
    database.db.executescript(f"""ALTER TABLE t RENAME TO plain;
        CREATE TABLE t AS SELECT *, {expressions} FROM plain;
        CREATE TABLE named AS SELECT *, hex(randomblob(20)) AS name FROM plain""")
    # pp_columns stores the categorical columns, and also standardizes the numeric ones.
    query = "SELECT count(variable) FROM pp_columns('{}', '{{\"threads\": 1}}')"
    ratio = database.time_query(query.format("t")) / database.time_scan(f", {', '.join(levels)}")
    text_bytes = (database.measure_peak_bytes(query.format("named"))
                  - database.measure_peak_bytes(query.format("plain")))
    print_header(["1,000,000 × 5 numeric", "Result"])
    print_row(["With 5 categorical columns: ratio to scan", f"{ratio:.2f}"])
    print_row(["With a column of distinct text: added MB", round(text_bytes / MEGABYTE)])
    return [] if ratio <= 1.5 and text_bytes < 10 * MEGABYTE else ["categorical columns"]


PARTS = {
    "categories": benchmark_categories,
    "long": benchmark_long_table,
    "generated": benchmark_generated_rows,
    "embeddings": benchmark_embeddings
}

if __name__ == "__main__":
    exit_on_unmet_targets([
        unmet_target for name in sys.argv[1:] or PARTS for unmet_target in PARTS[name]()
    ])
