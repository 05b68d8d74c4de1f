"""The size and power of pp_compare at the 5% level.

`--tables DIRECTORY` also splits each CSV file of that directory at random. Those rows have no
baseline, so they are only printed.
"""

import argparse
import csv
import gzip
import sqlite3
from collections.abc import Callable
from pathlib import Path

import numpy as np

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_rng, create_table, format_options, open_database

ALPHA, ROW_COUNT, COLUMN_COUNT, MIN_POWER = 0.05, 500, 20, 0.9

# Each returns the rows of one table. The first argument is the row count.
TableGenerator = Callable[[int, Generator], Array]

# Each returns the first two columns of table a (False) or b (True).
ChangeGenerator = Callable[[bool, Generator], Array]


def generate_correlated(row_count: int, column_count: int, correlation: float,
                        rng: Generator) -> Array:
    covariance = np.where(np.eye(column_count), 1, correlation)
    return rng.multivariate_normal(np.zeros(column_count), covariance, row_count)


def remove_values(rows: Array, probability: float | Array, rng: Generator) -> Array:
    return np.where(rng.random(rows.shape) < probability, np.nan, rows)


def generate_rare_values(row_count: int, rng: Generator) -> Array:
    """Columns of zeros, with 0.2% to 10% of other values of either sign."""
    is_nonzero = rng.random((row_count, 8)) < np.geomspace(0.002, 0.1, 8)
    return np.asarray(is_nonzero * rng.normal([0, 3] * 4, 1, (row_count, 8)))


# The row counts of both tables, the count of leading categorical columns, and the generator.
NULL_CASES: dict[str, tuple[int, int, int, TableGenerator]] = {
    "normal": (200, 200, 0, lambda count, rng: generate_correlated(count, 5, 0.5, rng)),
    "12 rows a side": (12, 12, 0, lambda count, rng: generate_correlated(count, 5, 0.5, rng)),
    "Cauchy, unequal": (15, 400, 0, lambda count, rng: rng.standard_cauchy((count, 5))),
    "near copies": (100, 200, 0, lambda count, rng: generate_correlated(count, 5, 0.999, rng)),
    "ratings, 20% missing": (100, 300, 0, lambda count, rng: remove_values(
        np.clip(np.round(generate_correlated(count, 6, 0.6, rng)), -2, 2), 0.2, rng)),
    "rare values, unequal": (20, 600, 0, generate_rare_values),
    "rare levels, unequal": (40, 500, 4, lambda count, rng: remove_values(
        1.0 * rng.geometric([0.15, 0.3, 0.6, 0.9, 0.5], (count, 5)), 0.02, rng)),
}


def generate_levels(probabilities: list[float], rng: Generator) -> Array:
    levels = rng.choice(len(probabilities), ROW_COUNT, p=probabilities)
    return np.column_stack([levels, rng.standard_normal(ROW_COUNT)])


def generate_level_change(level_count: int) -> ChangeGenerator:
    """One level goes from 40% to 55%, and the others share the remainder equally."""
    def generate_rows(is_changed: bool, rng: Generator) -> Array:
        fraction = 0.55 if is_changed else 0.4
        return generate_levels(
            [fraction] + [(1 - fraction) / (level_count - 1)] * (level_count - 1), rng)
    return generate_rows


def generate_pair(correlation: float, rng: Generator) -> Array:
    return generate_correlated(ROW_COUNT, 2, correlation, rng)


def generate_diagonals(is_changed: bool, rng: Generator) -> Array:
    """Uncorrelated normal columns, which lie near the two diagonals if `is_changed`."""
    signs = rng.choice([-1, 1], ROW_COUNT)
    return generate_pair(0.95 * is_changed, rng) * np.column_stack([signs, np.ones(ROW_COUNT)])


# The expected kind, the column count, the target power, and the generator.
CHANGES: dict[str, tuple[str, int, float, ChangeGenerator]] = {
    "shift of 0.35 sd": ("location", COLUMN_COUNT, MIN_POWER, lambda is_changed, rng:
                         generate_pair(0.5, rng) + [0.35 * is_changed, 0]),
    "shift of 3 sd": ("location", COLUMN_COUNT, MIN_POWER, lambda is_changed, rng:
                      generate_pair(0.9, rng) + [3 * is_changed, 0]),
    "doubled spread": ("spread", COLUMN_COUNT, MIN_POWER, lambda is_changed, rng:
                       generate_pair(0.5, rng) * [1 + is_changed, 1]),
    "40% to 55%, 2 levels": ("levels", COLUMN_COUNT, MIN_POWER, generate_level_change(2)),
    "40% to 55%, 3 levels": ("levels", COLUMN_COUNT, MIN_POWER, generate_level_change(3)),
    "40% to 55%, 6 levels": ("levels", COLUMN_COUNT, MIN_POWER, generate_level_change(6)),
    "2% to 10% missing": ("missing", COLUMN_COUNT, MIN_POWER, lambda is_changed, rng: remove_values(
        generate_pair(0.5, rng), np.array([0.1 if is_changed else 0.02, 0]), rng)),
    "2% to 50% missing": ("missing", 5, MIN_POWER, lambda is_changed, rng: remove_values(
        generate_pair(0.9, rng), np.array([0.5 if is_changed else 0.02, 0]), rng)),
    "correlation 0.5 to -0.3": ("joint", COLUMN_COUNT, MIN_POWER, lambda is_changed, rng:
                                generate_pair(-0.3 if is_changed else 0.5, rng)),
    "independent to X-shaped": ("joint", 5, 0, generate_diagonals),
}


def compare_tables(db: sqlite3.Connection, first: Array, second: Array, categorical_count: int,
                   **options: int) -> dict[str | None, str]:
    """Maps each variable that differs to its kind. The joint row's variable is None."""
    create_table(db, first, "a")
    create_table(db, second, "b")
    types = {f"x{j + 1}": "categorical" if j < categorical_count else "numeric"
             for j in range(first.shape[1])}
    return dict(db.execute("SELECT variable, kind FROM pp_compare('a', 'b', ?) WHERE is_different",
                           [format_options(types=types, **options)]))


def make_size_metric(rate: float, trial_count: int) -> Metric:
    tolerance = compute_rate_tolerance(ALPHA, trial_count)
    return Metric(rate, 0, tolerance, maximum=ALPHA + tolerance)


def measure_size(study: Study) -> None:
    trial_count, db = 40 if study.is_quick else 400, open_database()
    study.start_table("Size", ["Table", "Rows", "Splits", "Any difference"])
    for name, (first_count, second_count, categorical_count, generate_rows) in NULL_CASES.items():
        rng, alarm_count = create_rng(name), 0
        for seed in range(trial_count):
            rows = generate_rows(first_count + second_count, rng)
            alarm_count += bool(compare_tables(db, rows[:first_count], rows[first_count:],
                                               categorical_count, seed=seed))
        study.add_row(name, f"{first_count} and {second_count}", trial_count,
                      make_size_metric(alarm_count / trial_count, trial_count))


def run_trials(name: str, trial_count: int, **options: int) -> Array:
    """The rates at which the change `name` is found, is found with its kind, and comes with a false
    joint row or a false column."""
    kind, column_count, _, generate_change = CHANGES[name]
    db, rng, outcomes = open_database(), create_rng(name), []
    variable = None if kind == "joint" else "x1"
    for seed in range(trial_count):
        first, second = (np.hstack([generate_change(is_changed, rng),
                                    rng.standard_normal((ROW_COUNT, column_count - 2))])
                         for is_changed in (False, True))
        kinds = compare_tables(db, first, second, int(kind == "levels"), seed=seed, **options)
        outcomes.append([variable in kinds, kinds.pop(variable, "") == kind,
                         kinds.pop(None, "") != "", bool(kinds)])
    return np.asarray(np.mean(outcomes, axis=0))


def measure_column_power(study: Study) -> None:
    """One permutation saves most of the time. The joint row keeps its fraction of `alpha`."""
    trial_count = 30 if study.is_quick else 300
    tolerance = compute_rate_tolerance(MIN_POWER, trial_count)
    study.start_table("Columns", ["Change", "Columns", "Trials", "Found", "With its kind"])
    for name, (kind, column_count, min_power, _) in CHANGES.items():
        if kind != "joint":
            found, named, *_ = run_trials(name, trial_count, replicates=1)
            study.add_row(name, column_count, trial_count, Metric(found, 1, tolerance, min_power),
                          Metric(named, 1, tolerance))


def measure_joint_power(study: Study) -> None:
    trial_count = 4 if study.is_quick else 40
    tolerance = compute_rate_tolerance(MIN_POWER, trial_count)
    study.start_table("Joint row", ["Change", "Columns", "Trials", "Joint row", "False column"])
    for name, (kind, column_count, min_power, _) in CHANGES.items():
        if kind == "levels":  # the changed column is independent of the others
            continue
        found, _, false_joint, false_column = run_trials(name, trial_count)
        study.add_row(name, column_count, trial_count,
                      Metric(found, 1, tolerance, min_power) if kind == "joint"
                      else make_size_metric(false_joint, trial_count),
                      Metric(false_column, 0, tolerance))


def count_false_alarms(path: Path, split_count: int) -> tuple[int, int]:
    """Returns the row count, and the splits that differ. Every other split is 1 to 4."""
    with (gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz"
          else open(path, encoding="utf-8")) as file:
        names, *rows = csv.reader(file)
    db, rng, alarm_count = open_database(), create_rng(path.name), 0
    columns = ", ".join('"' + name.replace('"', '""') + '" TEXT' for name in names)
    db.executescript(f"CREATE TABLE a({columns}); CREATE TABLE b({columns})")
    for seed in range(split_count):
        order = rng.permutation(len(rows))
        for table_name, indices in zip("ab", np.split(order, [len(rows) // (2, 5)[seed % 2]])):
            db.executescript(f"BEGIN; DELETE FROM {table_name}")
            db.executemany(f"INSERT INTO {table_name} VALUES ({', '.join('?' * len(names))})",
                           (rows[i] for i in indices))
            db.execute("COMMIT")
        alarm_count += db.execute("SELECT max(is_different) FROM pp_compare('a', 'b', ?)",
                                  [format_options(seed=seed)]).fetchone()[0]
    return len(rows), alarm_count


def split_real_tables(study: Study) -> None:
    if not study.arguments.tables:
        return
    split_count, total_alarm_count = study.arguments.splits, 0
    paths = sorted(study.arguments.tables.glob("*.csv*"))
    study.start_table("Random splits", ["Table", "Rows", "Splits", "With any difference"])
    for path in paths:
        row_count, alarm_count = count_false_alarms(path, split_count)
        total_alarm_count += alarm_count
        study.add_row(path.name.split(".")[0], row_count, split_count, alarm_count)
    study.add_row("All", "", split_count * len(paths), total_alarm_count)


if __name__ == "__main__":
    PARSER = argparse.ArgumentParser()
    PARSER.add_argument("--tables", type=Path, help="a directory of CSV files, plain or gzip")
    PARSER.add_argument("--splits", type=int, default=40, help="the split count for each file")
    Study("compare", PARSER).run_parts(
        {"size": measure_size, "columns": measure_column_power, "joint": measure_joint_power,
         "tables": split_real_tables})
