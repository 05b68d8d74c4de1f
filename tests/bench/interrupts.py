"""The interrupt latency on a million rows, for each interrupt mechanism."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from common import format_options
from harness import EXTENSION_PATH, Database, exit_on_unmet_targets, format_duration
from harness import generate_clustered_rows, print_header, print_row

MAX_LATENCY_SECONDS, ROW_COUNT, COLUMN_COUNT = 0.2, 1_000_000, 8
TIMEOUT_SECONDS = 6.0  # some queries would run for hours
INTERRUPT_FRACTIONS = (0.15, 0.5, 0.85)  # of a query's duration


def build_queries(columns: str) -> dict[str, str]:
    def build_count_query(function: str, source: str = "'t'", **options: object) -> str:
        return f"SELECT count(*) FROM {function}({source}, '{format_options(**options)}')"

    return {
        "reading, `pca`": build_count_query("pp_eigen", index="pca"),
        "whitening collinear columns": build_count_query("pp_eigen", "'collinear'", index="fobi"),
        "`lda`": f"SELECT max(predicted_cv) FROM pp_project('t', "
        f"'{format_options(index='lda', **{'class': 'label'})}')",
        "sampled pairs": build_count_query("pp_eigen"),
        "all pairs": build_count_query("pp_eigen", exact=True),
        "`qf`": build_count_query("pp_eigen", index="qf"),
        "`jf`": build_count_query("pp_eigen", index="jf"),
        "`af`": build_count_query("pp_eigen", index="af"),
        "`refine`": build_count_query("pp_eigen", refine=2),
        "`pp_test`": build_count_query("pp_test", replicates=1_000_000) + " WHERE is_noise",
        "`pp_normality`": build_count_query("pp_normality"),
        "`pp_bandwidth`": build_count_query("pp_bandwidth"),
        "`pp_marginals`": build_count_query("pp_marginals", index="pca"),
        "`pp_columns`": build_count_query("pp_columns"),
        "`pp_plot`":
        f"SELECT pp_plot('t', '{format_options(index='pca', color='label', format='svg')}')",
        "`sampling_error`": "SELECT sampling_error FROM pp_eigen('t')",
        "`pp_views`": build_count_query("pp_views"),
        "`pp_clusters`": build_count_query("pp_clusters"),
        "`pp_outliers`": build_count_query("pp_outliers"),
        "`pp_profiles`": "SELECT max(rule), max(stability), max(median) FROM pp_profiles('t')",
        "`pp_compare`": """SELECT * FROM pp_compare('t', '{"class": "label"}')""",
        "`pp_report`": "SELECT length(pp_report('t'))",
        "`pp_state`": f"SELECT length(pp_state('{format_options()}', {columns})) FROM t",
        "`pp_merge`": "SELECT length(pp_merge(state)) FROM halves",
    }


def measure_callback_interval(database: Database, query: str,
                              instruction_count: int) -> tuple[float, float]:
    """The maximum interval between progress callbacks, and the duration of `query`."""
    timestamps = [time.perf_counter()]

    def record_callback() -> bool:
        timestamps.append(time.perf_counter())
        return timestamps[-1] - timestamps[0] > TIMEOUT_SECONDS

    database.db.set_progress_handler(record_callback, instruction_count)
    try:
        database.fetch_rows(query)
    except sqlite3.OperationalError as error:
        if str(error) != "interrupted":
            raise
    timestamps.append(time.perf_counter())
    database.db.set_progress_handler(None, 0)
    return float(np.diff(timestamps).max()), timestamps[-1] - timestamps[0]


def measure_latency(delay_seconds: float, interrupt_workload: Callable[[], object],
                    workload: Callable[[], object]) -> float:
    """Seconds from `interrupt_workload` to the end of `workload`, or 0 if that ended first."""
    request_times: list[float] = []

    def request_interrupt() -> None:
        request_times.append(time.perf_counter())
        interrupt_workload()

    timer = threading.Timer(delay_seconds, request_interrupt)
    timer.start()
    with suppress(sqlite3.OperationalError):
        workload()
    end_time = time.perf_counter()
    timer.cancel()
    timer.join()
    return max(0.0, end_time - request_times[0]) if request_times else 0.0


def measure_interrupt_latency(database: Database, query: str, delay_seconds: float) -> float:
    return measure_latency(delay_seconds, database.db.interrupt, lambda: database.fetch_rows(query))


def measure_sigint_latency(database: Database, query: str, delay_seconds: float) -> float:
    with subprocess.Popen(["sqlite3", database.path, f".load {EXTENSION_PATH}", query],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as shell:
        return measure_latency(delay_seconds, lambda: shell.send_signal(signal.SIGINT), shell.wait)


def main() -> None:
    database = Database(generate_clustered_rows(ROW_COUNT, COLUMN_COUNT), has_labels=True)
    database.fetch_rows("CREATE VIEW collinear AS SELECT *, x1 + x2 AS total FROM t")
    database.fetch_rows(
        f"CREATE TABLE halves AS SELECT pp_state('pca', {database.columns}) AS state "
        "FROM t GROUP BY rowid % 2")
    print_header(["Workload", "Progress handler, N = 500", "N = 1,000,000",
                  "`sqlite3_interrupt`", "Ctrl-C"])
    unmet_targets = []
    for name, query in build_queries(database.columns).items():
        if not all(filter_text in name for filter_text in sys.argv[1:]):
            continue
        max_interval, duration = measure_callback_interval(database, query, 500)
        latencies = [
            max_interval,
            measure_callback_interval(database, query, 1_000_000)[0],
            max(
                measure_interrupt_latency(database, query, fraction * duration)
                for fraction in INTERRUPT_FRACTIONS),
            measure_sigint_latency(database, query, 0.6 * duration)
        ]
        print_row([name, *map(format_duration, latencies)])
        if max(latencies) > MAX_LATENCY_SECONDS:
            unmet_targets.append(f"{name} took {format_duration(max(latencies))} to stop")
    exit_on_unmet_targets(unmet_targets)


if __name__ == "__main__":
    main()
