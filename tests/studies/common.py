"""Shared by studies and benchmarks: database access, data generators and Markdown formatting."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Generator = np.random.Generator
SignalGenerator = Callable[[int, Generator], Array]


def open_database() -> sqlite3.Connection:
    """An empty in-memory database, with $PPFISHER_EXTENSION or ./ppfisher.so loaded."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.enable_load_extension(True)
    db.load_extension(os.environ.get("PPFISHER_EXTENSION", "./ppfisher.so"))
    return db


def create_table(db: sqlite3.Connection, rows: Array, table_name: str = "t") -> None:
    """Replaces the table `table_name` with `rows`, in columns x1, x2, ..."""
    column_names = [f"x{j + 1}" for j in range(rows.shape[1])]
    placeholders = ", ".join("?" * len(column_names))
    db.execute("BEGIN")
    db.execute(f"DROP TABLE IF EXISTS {table_name}")
    db.execute(f"CREATE TABLE {table_name}({', '.join(column_names)})")
    db.executemany(f"INSERT INTO {table_name} VALUES ({placeholders})",
                   (row.tolist() for row in rows))
    db.execute("COMMIT")


def format_options(**options: Any) -> str:
    """`options` as JSON. $PPFISHER_THREADS, if set, is the default thread count."""
    if "PPFISHER_THREADS" in os.environ:
        options.setdefault("threads", int(os.environ["PPFISHER_THREADS"]))
    return json.dumps(options)


def query_scores(db: sqlite3.Connection, score_count: int = 2, **options: Any) -> Array:
    """The first `score_count` projection scores of every row of the table t."""
    columns = ", ".join(f"p{k + 1}" for k in range(score_count))
    query = f"SELECT {columns} FROM pp_project('t', ?)"
    return np.array(db.execute(query, [format_options(**options)]).fetchall())


def create_rng(seed_text: str) -> Generator:
    """A generator seeded by the CRC-32 of `seed_text`. Editing that text changes the data."""
    return np.random.default_rng(zlib.crc32(seed_text.encode()))


def add_noise(x: Array, y: Array, noise_sd: float, rng: Generator) -> Array:
    return rng.normal(np.column_stack([x, y]), noise_sd)


def add_polar_noise(radius: Array, angle: Array, noise_sd: float, rng: Generator) -> Array:
    """Converts polar to Cartesian coordinates, and adds normal noise."""
    return add_noise(radius * np.cos(angle), radius * np.sin(angle), noise_sd, rng)


def generate_spiral(row_count: int, rng: Generator) -> Array:
    radius = rng.rayleigh(size=row_count)
    return add_polar_noise(radius, 4 * radius, 0.05, rng)


def generate_cross(row_count: int, rng: Generator) -> Array:
    x = rng.standard_normal(row_count)
    return add_noise(x, np.where(rng.random(row_count) < 0.5, x, -x), 0.1, rng)


def generate_sine(row_count: int, rng: Generator) -> Array:
    x = rng.standard_normal(row_count)
    return np.column_stack([x, rng.normal(np.sin(3 * x), 0.15)])


def generate_outliers(row_count: int, rng: Generator) -> Array:
    """Normal rows, of which 2% are shifted by six standard deviations."""
    rows = rng.standard_normal((row_count, 2))
    rows[:row_count // 50, 0] += 6
    return rows


def generate_three_clusters(row_count: int, rng: Generator) -> Array:
    angle = rng.choice(3, row_count) * 2 * np.pi / 3
    return add_polar_noise(np.full(row_count, 3.0), angle, 0.8, rng)


def generate_ring(row_count: int, rng: Generator) -> Array:
    return add_polar_noise(np.ones(row_count), 2 * np.pi * rng.random(row_count), 0.1, rng)


# Each generates two columns.
SIGNAL_GENERATORS: dict[str, SignalGenerator] = {
    "normal": lambda row_count, rng: rng.standard_normal((row_count, 2)),
    "t5": lambda row_count, rng: rng.standard_t(5, (row_count, 2)),
    "exponential": lambda row_count, rng: rng.standard_exponential((row_count, 2)),
    "uniform": lambda row_count, rng: rng.random((row_count, 2)),
    "outliers": generate_outliers,
    "clusters": generate_three_clusters,
    "spiral": generate_spiral,
    "ring": generate_ring,
    "cross": generate_cross,
    "sine": generate_sine,
}


def mix_with_noise(signal: Array, column_count: int, rng: Generator) -> Array:
    """Pads `signal` to `column_count` with normal columns, and multiplies by a random matrix."""
    noise = rng.standard_normal((len(signal), column_count - signal.shape[1]))
    mixing_matrix = rng.standard_normal((column_count, column_count))
    return np.asarray(np.hstack([signal, noise]) @ mixing_matrix)


def generate_mixed_table(shape: str, row_count: int, column_count: int,
                         rng: Generator) -> tuple[Array, Array]:
    """The signal named `shape`, and its mixture with noise."""
    signal = SIGNAL_GENERATORS[shape](row_count, rng)
    return signal, mix_with_noise(signal, column_count, rng)


def compute_recovery(signal: Array, scores: Array) -> float:
    """The mean squared canonical correlation: 1 if `scores` span `signal`."""
    signal_basis = np.linalg.qr(signal - signal.mean(axis=0))[0]
    score_basis = np.linalg.qr(scores - scores.mean(axis=0))[0]
    return float(np.linalg.norm(signal_basis.T @ score_basis) ** 2 / signal.shape[1])


def format_row(cells: Iterable[object]) -> str:
    """One row of a Markdown table, with floats to three decimals."""
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "| " + " | ".join(texts) + " |"


def format_header(column_names: Sequence[str]) -> str:
    return f"{format_row(column_names)}\n|" + "---|" * len(column_names)
