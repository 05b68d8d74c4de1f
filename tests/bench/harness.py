"""The benchmark harness: temporary databases, timers and result printing."""

import os
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from common import Array, create_table, format_header, format_row, generate_three_clusters
from common import mix_with_noise

EXTENSION_PATH = os.environ.get("PPFISHER_EXTENSION", "./ppfisher.so")
READER_PATH = os.environ.get("PPFISHER_READER", "build/tests/bench/read")


def measure_min_time(workload: Callable[[], object], budget_seconds: float = 1.0) -> float:
    """The minimum time of the runs that fit in `budget_seconds`. There are at least two runs,
    unless the first exceeds ten times the budget."""
    durations: list[float] = []
    while len(durations) < 200 and (
            sum(durations) < budget_seconds * (10 if len(durations) < 2 else 1)):
        start = time.perf_counter()
        workload()
        durations.append(time.perf_counter() - start)
    return min(durations)


def format_duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def print_row(cells: Iterable[object]) -> None:
    print(format_row(cells), flush=True)


def print_header(column_names: Sequence[str]) -> None:
    print(f"\n{format_header(column_names)}")


def exit_on_unmet_targets(unmet_targets: Sequence[str]) -> None:
    if unmet_targets:
        raise SystemExit("\n".join(f"unmet target: {target}" for target in unmet_targets))


def generate_clustered_rows(row_count: int, column_count: int) -> Array:
    """Three clusters in a plane, mixed with normal columns."""
    rng = np.random.default_rng([row_count, column_count])
    return mix_with_noise(generate_three_clusters(row_count, rng), column_count, rng)


class Database:
    """A temporary database file with `rows` as table t, in columns x1, x2, ..."""

    def __init__(self, rows: Array, has_labels: bool = False, as_text: bool = False) -> None:
        self.temporary_directory = tempfile.TemporaryDirectory()
        self.path = os.path.join(self.temporary_directory.name, "bench.db")
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.db.enable_load_extension(True)
        self.db.load_extension(EXTENSION_PATH)
        self.db.execute("PRAGMA synchronous = OFF")
        column_names = [f"x{j + 1}" for j in range(rows.shape[1])]
        self.columns = ", ".join(column_names)
        create_table(self.db, rows, "plain" if has_labels or as_text else "t")
        if has_labels or as_text:
            expressions = [
                f"format('%.6f', {name}) AS {name}" if as_text else name for name in column_names
            ]
            if has_labels:
                expressions.append("'class ' || ((x1 > 0) + (x2 > 0)) AS label")
            self.db.execute(f"CREATE TABLE t AS SELECT {', '.join(expressions)} FROM plain")

    def fetch_rows(self, query: str, *parameters: object) -> list[tuple[float, ...]]:
        return self.db.execute(query, parameters).fetchall()

    def time_query(self, query: str, *parameters: object, budget_seconds: float = 1.0) -> float:
        return measure_min_time(partial(self.fetch_rows, query, *parameters), budget_seconds)

    def time_scan(self, extra_columns: str = "") -> float:
        """The seconds that a C program takes to scan the columns."""
        query = f"SELECT {self.columns}{extra_columns} FROM t"
        return float(subprocess.check_output([READER_PATH, self.path, query]))

    def measure_peak_bytes(self, query: str) -> int:
        """The peak resident memory of a sqlite3 shell that runs `query`."""
        memory_command = ".shell grep VmHWM /proc/$PPID/status"
        output = subprocess.check_output(
            ["sqlite3", self.path, f".load {EXTENSION_PATH}", query, memory_command], text=True)
        return 1024 * int(output.split("VmHWM:")[1].split()[0])
