"""Query times relative to the fastest alternatives, in one run. Arguments select among PARTS."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import numpy_fit
from common import generate_mixed_table
from harness import Database, format_duration, generate_clustered_rows, measure_min_time
from harness import print_header, print_row
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

EIGENVALUE_QUERY = "SELECT eigenvalue FROM pp_eigen('t', ?)"
MILLION = 1_000_000


def open_sample_database() -> Database:
    database = Database(np.zeros((1, 1)))
    database.db.executescript(Path("sql/data/samples.sql").read_text())
    return database


def query_car_rows(database: Database) -> numpy_fit.Array:
    return np.array(
        database.fetch_rows("SELECT mpg, cylinders, displacement, horsepower, weight, "
                            "acceleration FROM cars WHERE mpg + horsepower NOTNULL"))


def time_numpy_fit(precision: str, row_count: int,
                   column_count: int) -> tuple[float, numpy_fit.Array]:
    """The time and the eigenvalues, from $PEER_PYTHON if it is set, with OpenBLAS autodetection."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    command = [
        os.environ.get("PEER_PYTHON", sys.executable), numpy_fit.__file__,
        str(row_count),
        str(column_count)
    ]
    output_values = np.array(
        subprocess.check_output([*command, precision], env=environment).split(), float)
    return output_values[0], output_values[1:]


def benchmark_fits() -> None:
    print_header(["Normal rows", "NumPy, single", "Default", "Ratio", "NumPy, double", "`exact`",
                  "Ratio", "Scan"])
    sizes = [(20_000, 3), (20_000, 7), (20_000, 15), (20_000, 35), (10_000, 100), (5001, 300)]
    for row_count, column_count in sizes:
        database, cells = Database(numpy_fit.generate_normal_rows(row_count, column_count)), []
        for precision, options in [("single", "jf2"), ("double", '{"exact": true}')]:
            peer_seconds, eigenvalues = time_numpy_fit(precision, row_count, column_count)
            np.testing.assert_allclose(np.ravel(database.fetch_rows(EIGENVALUE_QUERY, options)),
                                       eigenvalues, 1e-4)
            elapsed_seconds = database.time_query(EIGENVALUE_QUERY, options, budget_seconds=0.6)
            cells += [
                format_duration(peer_seconds),
                format_duration(elapsed_seconds), f"{peer_seconds / elapsed_seconds:.1f}"
            ]
        print_row([f"{row_count:,} × {column_count}", *cells,
                   format_duration(database.time_scan())])


def benchmark_small_tables() -> None:
    print_header(["Workload", "NumPy", "ppfisher", "Ratio"])
    database = open_sample_database()
    numpy_fit_seconds = measure_min_time(partial(numpy_fit.fit_jf2, query_car_rows(database)))
    spiral_rows = generate_mixed_table("spiral", 800, 20, np.random.default_rng(0))[1]
    cases = [
        ("The cars", numpy_fit_seconds, database.time_query("SELECT * FROM pp_eigen('cars')")),
        ("The cars' test, 6 × 999 replicates", 6 * 999 * numpy_fit_seconds,
         database.time_query("SELECT * FROM pp_test('cars', '{\"replicates\": 999}')")),
        ("Refinement, 800 × 20", measure_min_time(partial(numpy_fit.fit_refined, spiral_rows)),
         Database(spiral_rows).time_query(EIGENVALUE_QUERY, '{"refine": 2}')),
    ]
    for name, peer_seconds, elapsed_seconds in cases:
        print_row([
            name,
            format_duration(peer_seconds),
            format_duration(elapsed_seconds), f"{peer_seconds / elapsed_seconds:.1f}"
        ])


def print_comparison(name: str, elapsed_seconds: float, reference_name: str,
                     reference_seconds: float) -> None:
    speedup = reference_seconds / elapsed_seconds
    ratio = f"{1 / speedup:.2f} times" if speedup < 20 else f"1/{speedup:,.0f}"
    print_row([
        name,
        format_duration(elapsed_seconds), f"{reference_name}: {format_duration(reference_seconds)}",
        ratio
    ])


def benchmark_large_tables() -> None:
    print_header(["1,000,000 × 10, three clusters", "Time", "Reference", "Ratio"])
    rows = generate_clustered_rows(MILLION, 10)
    database = Database(rows)
    jf2_seconds = database.time_query(EIGENVALUE_QUERY, "jf2")
    sample_seconds = measure_min_time(partial(numpy_fit.fit_jf2, rows[:20_000], True))
    extrapolated_seconds = sample_seconds * (MILLION / 20_000) ** 2
    print_comparison("jf2", jf2_seconds, "pca", database.time_query(EIGENVALUE_QUERY, "pca"))
    print_comparison("jf2", jf2_seconds, "NumPy at 20,000 rows, scaled by n²", extrapolated_seconds)
    print_comparison("q0", database.time_query(EIGENVALUE_QUERY, "q0"), "jf2", jf2_seconds)
    print_comparison("`refine`", database.time_query(EIGENVALUE_QUERY, '{"refine": 2}'), "jf2",
                     jf2_seconds)
    print_comparison("`pp_test`", database.time_query("SELECT * FROM pp_test('t')"), "jf2",
                     jf2_seconds)
    sum_seconds = database.time_query(f"SELECT sum({database.columns.replace(',', ' +')}) FROM t")
    database.db.execute("CREATE TABLE models AS SELECT pp_model('t', 'pca') AS model")
    for name, model, tables in [("a subquery", "(SELECT model FROM models)", "t"),
                                ("a join", "model", "models, t")]:
        scoring_seconds = database.time_query(
            f"SELECT sum(pp_score({model}, 1, {database.columns})) FROM {tables}")
        print_comparison(f"`pp_score`, model from {name}", scoring_seconds, "a plain sum",
                         sum_seconds)

    print_header(["Peak memory", "MB", "3 × 8nd + 50 MB"])
    exact_database = Database(rows[:20_000, :8])
    for name, value_count, peak_bytes in [
        ("20,000 × 8, `exact`", 160_000,
         exact_database.measure_peak_bytes("SELECT * FROM pp_eigen('t', '{\"exact\": true}')")),
        ("1,000,000 × 10", 10 * MILLION,
         database.measure_peak_bytes("SELECT * FROM pp_eigen('t')")),
    ]:
        print_row([name, f"{peak_bytes / 1e6:,.0f}", f"{24 * value_count / 1e6 + 50:,.0f}"])


def benchmark_worst_cases() -> None:
    print_header(["Workload", "Time", "Reference", "Ratio"])
    database = Database(generate_clustered_rows(500_000, 7))
    print_comparison("jf, 500,000 × 7", database.time_query(EIGENVALUE_QUERY, "jf"), "jf2",
                     database.time_query(EIGENVALUE_QUERY, "jf2"))
    for row_count in (400_000, 800_000):
        rows = numpy_fit.generate_normal_rows(row_count, 8)
        zero_inflated_database = Database(
            np.where(np.random.default_rng(row_count).random(rows.shape) > 0.7, np.exp(rows), 0))
        print_comparison(f"jf2, {row_count:,} × 8, lognormal with 70% zeros",
                         zero_inflated_database.time_query(EIGENVALUE_QUERY, "jf2"), "normal rows",
                         Database(rows).time_query(EIGENVALUE_QUERY, "jf2"))


def benchmark_linear_methods() -> None:
    print_header(["1,000,000 × 10", "Time", "Ratio to scan", "scikit-learn", "Ratio"])
    database = Database(generate_clustered_rows(MILLION, 10), has_labels=True)

    def fetch_matrix() -> numpy_fit.Array:
        return np.array(database.fetch_rows(f"SELECT {database.columns} FROM t"))

    def fit_peer_fobi() -> object:
        whitened_rows = PCA(whiten=True).fit_transform(fetch_matrix())
        squared_norms = (whitened_rows * whitened_rows).sum(axis=1)
        return np.linalg.eigh(whitened_rows.T * squared_norms @ whitened_rows)

    def fit_peer_lda() -> object:
        labels = [row[0] for row in database.fetch_rows("SELECT label FROM t")]
        return LinearDiscriminantAnalysis(solver="eigen").fit(fetch_matrix(), labels)

    for index, fit_peer in [("pca", lambda: PCA().fit(scale(fetch_matrix()))),
                            ("fobi", fit_peer_fobi), ("lda", fit_peer_lda)]:
        label_option = "class" if index == "lda" else "exclude"
        options = json.dumps({"index": index, label_option: "label"})
        elapsed_seconds = database.time_query(EIGENVALUE_QUERY, options)
        scan_seconds = database.time_scan(", label" if index == "lda" else "")
        peer_seconds = measure_min_time(fit_peer)
        print_row([
            index,
            format_duration(elapsed_seconds), f"{elapsed_seconds / scan_seconds:.2f}",
            format_duration(peer_seconds), f"{peer_seconds / elapsed_seconds:.1f}"
        ])


def benchmark_threads() -> None:
    print_header(["Workload", "One thread", "Two", "Ratio"])
    for name, row_count, query in [("jf2, 50,000 × 8", 50_000, EIGENVALUE_QUERY),
                                   ("jf2, 1,000,000 × 8", MILLION, EIGENVALUE_QUERY),
                                   ("`pp_test`, 1,000 × 8", 1000, "SELECT * FROM pp_test('t', ?)")]:
        database = Database(generate_clustered_rows(row_count, 8))
        one_thread_seconds, two_thread_seconds = (database.time_query(
            query, json.dumps({"threads": thread_count})) for thread_count in (1, 2))
        print_row([
            name,
            format_duration(one_thread_seconds),
            format_duration(two_thread_seconds), f"{one_thread_seconds / two_thread_seconds:.2f}"
        ])


PARTS = {"fits": benchmark_fits, "small": benchmark_small_tables, "large": benchmark_large_tables,
         "worst-cases": benchmark_worst_cases, "linear": benchmark_linear_methods,
         "threads": benchmark_threads}

if __name__ == "__main__":
    print(f"\n{open_sample_database().fetch_rows('SELECT pp_version()')[0][0]}")
    for part_name in sys.argv[1:] or PARTS:
        PARTS[part_name]()
