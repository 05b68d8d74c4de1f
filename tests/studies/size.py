"""The type I error rates of pp_test and pp_normality at the 5% level.

Arguments select the cases whose labels contain any of them.
"""

import argparse
import os
import sqlite3
import time
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pool
from typing import Any

import numpy as np
from scipy.stats import binom

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, compute_recovery, create_rng, create_table, format_options
from common import generate_outliers, generate_three_clusters, mix_with_noise, open_database
from common import query_scores

ALPHA, MIN_RATE, MAX_RATE = 0.05, 0.035, 0.065
MIN_RECOVERY, RECOVERY_TOLERANCE, RECOVERY_TABLE_COUNT = 0.8, 0.02, 100

# With DEFAULT_TABLE_COUNT tables, a rate's standard error is 0.005. With fewer, the target is
# widened to the counts whose tail probability is at least MIN_TAIL_PROBABILITY at its bounds.
DEFAULT_TABLE_COUNT, MIN_TAIL_PROBABILITY = 2000, 0.001

# After `signal_count` directions, the null hypothesis is true only if the fit recovered them. In
# these cases it does not, so a rejection is correct and their metrics have no target.
EXEMPT_LABELS = {
    "pp_test 300 x 50, behind 1",
    "pp_test 300 x 50, behind 2",
    "pp_test 200 x 8, 60 repeated, behind 1",
}

ROUNDING_STEPS = (0.01, 0.1, 0.5, 1.0)
# With 19 replicates, p <= 0.05 is still an exact test. The option alpha permits that count.
MIN_REPLICATE_OPTIONS = {"replicates": 19, "alpha": 0.16}
RANDOM_CHOICE = 0  # as column_count or rounding_step: drawn at random for each table


@dataclass
class Case:
    """Tables with `signal_count` non-normal directions and `duplicate_count` duplicate rows."""

    row_count: int
    column_count: int
    signal_count: int = 0
    duplicate_count: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    function: str = "pp_test"
    rounding_step: float | None = None  # in standard deviations
    significant_digits: int = 0  # applied to columns that cross a power of ten
    correlation: float | None = None  # between all columns, instead of a mixing matrix
    missing_fraction: float = 0
    is_lognormal: bool = False
    uses_default_replicates: bool = False  # with early stopping

    def format_label(self) -> str:
        """The label also seeds the data, so editing it invalidates the baseline."""
        qualifiers = [f"{name} {value}" for name, value in self.options.items()]
        qualifiers += [f"{self.duplicate_count} repeated"] if self.duplicate_count else []
        if self.rounding_step is not None:
            qualifiers += [f"step {self.rounding_step or 'any'}"]
        qualifiers += [f"digits {self.significant_digits}"] if self.significant_digits else []
        qualifiers += [f"correlation {self.correlation}"] if self.correlation is not None else []
        qualifiers += [f"{self.missing_fraction:.0%} missing"] if self.missing_fraction else []
        qualifiers += ["lognormal"] if self.is_lognormal else []
        qualifiers += ["default replicates"] if self.uses_default_replicates else []
        qualifiers += [f"behind {self.signal_count}"] if self.signal_count else []
        size = f"{self.row_count} x {self.column_count or 'any'}"
        return ", ".join([f"{self.function} {size}", *qualifiers])

    def get_table_count(self) -> int:
        is_continuous = self.rounding_step is None and not self.significant_digits
        is_small = self.row_count * self.column_count <= 400
        is_fast = is_continuous and is_small and not self.uses_default_replicates
        return 10000 if is_fast else DEFAULT_TABLE_COUNT

    def generate_signal(self, row_count: int, rng: Generator) -> Array:
        if self.options.get("index") == "qf":  # qf detects outliers, not clusters
            return generate_outliers(row_count, rng)[:, :self.signal_count]
        if self.signal_count == 2:
            return generate_three_clusters(row_count, rng)
        return np.asarray(rng.normal(rng.choice([-3.0, 3.0], (row_count, self.signal_count))))

    def mix_signal(self, signal: Array, rng: Generator) -> Array:
        row_count, column_count = len(signal), self.column_count or int(rng.integers(1, 9))
        if self.options.get("index") == "af":  # af assumes a known noise variance
            noise = rng.standard_normal((row_count, column_count - self.signal_count))
            return np.hstack([signal, noise])
        if self.correlation is None:
            return mix_with_noise(signal, column_count, rng)
        common_factor = np.sqrt(self.correlation) * rng.standard_normal((row_count, 1))
        return np.asarray(common_factor + np.sqrt(1 - self.correlation)
                          * rng.standard_normal((row_count, column_count)))

    def apply_measurement_model(self, rows: Array, rng: Generator) -> Array:
        """Applies the skew, rounding and missing values of the case to `rows`."""
        if self.is_lognormal:
            rows = np.exp(rows / rows.std(axis=0))
        if self.rounding_step is not None:
            steps = (self.rounding_step or rng.choice(ROUNDING_STEPS)) * rows.std(axis=0)
            rows = np.round(rows / steps + rng.random(len(steps))) * steps
        if self.significant_digits:
            rows = rng.choice([0, 8, 10]) + rng.uniform(1, 3) * rows / rows.std(axis=0)
            steps = 10 ** (np.floor(np.log10(abs(rows))) + 1 - self.significant_digits)
            rows = np.round(rows / steps) * steps
        if self.missing_fraction:
            is_missing = rng.random(rows.shape) < self.missing_fraction
            rows = np.where(is_missing & ~is_missing.all(axis=1, keepdims=True), np.nan, rows)
        return rows

    def generate_table(self, rng: Generator) -> tuple[Array, Array]:
        """The signal, and its mixture with noise."""
        row_count = self.row_count - self.duplicate_count
        signal = self.generate_signal(row_count, rng)
        rows = self.apply_measurement_model(self.mix_signal(signal, rng), rng)
        duplicate_indices = rng.integers(row_count, size=self.duplicate_count)
        row_indices = np.concatenate([np.arange(row_count), duplicate_indices])
        return signal[row_indices], rows[row_indices]

    def query_p_values(self, db: sqlite3.Connection, seed: int) -> Array:
        query = f"SELECT p_value FROM pp_test('t', ?) WHERE k = {self.signal_count + 1}"
        if self.function == "pp_normality":
            query = "SELECT p_value, p_bowman_foster FROM pp_normality('t', ?)"
        # 59 is the minimum replicate count at alpha = 0.05: the fastest, with the most ties.
        replicates = {} if self.uses_default_replicates else {"replicates": 59}
        options = format_options(seed=seed, threads=1, **{**replicates, **self.options})
        return np.array(db.execute(query, [options]).fetchone())


def create_normality_case(row_count: int, column_count: int, **fields: Any) -> Case:
    return Case(row_count, column_count, function="pp_normality", **fields)


def create_case_pair(row_count: int, column_count: int, **fields: Any) -> list[Case]:
    return [
        Case(row_count, column_count, **fields),
        create_normality_case(row_count, column_count, **fields)
    ]


CONTINUOUS_CASES = [
    *(Case(30, 2, signal_count) for signal_count in (0, 1)),
    *(Case(row_count, column_count, signal_count)
      for row_count, column_count in [(100, 4), (200, 8), (1000, 8), (5000, 8), (300, 50)]
      for signal_count in (0, 1, 2)),
    Case(200, 16, duplicate_count=1),
    *(Case(200, 8, signal_count, duplicate_count=60) for signal_count in (0, 1)),
    *(Case(200, 4, signal_count, duplicate_count=60) for signal_count in (1, 2)),
    Case(30000, 2, 1),
    *(Case(row_count, column_count, uses_default_replicates=True)
      for row_count, column_count in [(100, 4), (200, 8), (6000, 2), (30000, 4)]),
    Case(100, 4, 1, uses_default_replicates=True),
    Case(200, 4, options={"h": "auto"}),
    Case(200, 4, options={"estimator": "u"}),
    *(Case(100, 5, signal_count, options={"refine": 2}) for signal_count in (0, 1, 2)),
    *(Case(200, 4, signal_count, options={"index": index})
      for index in ("qf", "jf", "fobi", "af", "q0") for signal_count in (0, 1)),
    *(create_normality_case(row_count, column_count)
      for row_count, column_count in [(30, 2), (50, 7), (100, 4), (200, 8), (400, 20), (5000, 8),
                                      (100, 20), (300, 50), (1100, 40), (20000, 4)]),
    create_normality_case(200, 8, duplicate_count=60),
]

ROUNDED_CASES = [
    *(case for column_count in (1, 2, 4, 8) for rounding_step in ROUNDING_STEPS
      for case in create_case_pair(100, column_count, rounding_step=rounding_step)),
    *(case for rounding_step in ROUNDING_STEPS
      for case in create_case_pair(1000, RANDOM_CHOICE, rounding_step=rounding_step)),
    *(case for row_count in (10000, 100000) for case in create_case_pair(
        row_count, RANDOM_CHOICE, rounding_step=RANDOM_CHOICE, uses_default_replicates=True)),
    *(Case(row_count, RANDOM_CHOICE, rounding_step=RANDOM_CHOICE, options=MIN_REPLICATE_OPTIONS)
      for row_count in (10000, 100000)),
    *create_case_pair(20000, 3, rounding_step=0.1, uses_default_replicates=True),
    create_normality_case(3000, 1, rounding_step=0.01),
    create_normality_case(10000, 2, rounding_step=1),
    *create_case_pair(1000, 2, rounding_step=1, correlation=0.99),
    *create_case_pair(200, 8, rounding_step=0.1, duplicate_count=1),
    *create_case_pair(200, 4, rounding_step=0.1, duplicate_count=60),
    *(Case(200, 4, signal_count, rounding_step=0.1) for signal_count in (1, 2)),
    Case(200, 4, 1, rounding_step=0.3),
    Case(100, 2, rounding_step=1, options={"h": "auto"}),
    Case(100, 2, rounding_step=1, options={"refine": 1}),
    *(Case(100, 2, rounding_step=1, options={"index": index}) for index in ("q0", "fobi")),
    create_normality_case(100, 20, rounding_step=0.5),
    *(case for significant_digits in (2, 3)
      for case in create_case_pair(300, 1, significant_digits=significant_digits)),
    *create_case_pair(1000, 2, significant_digits=2),
    *(create_normality_case(3000, column_count, significant_digits=significant_digits)
      for column_count, significant_digits in [(1, 4), (2, 2)]),
]

PREPROCESSED_CASES = [
    *create_case_pair(200, 4, missing_fraction=0.15, options={"missing": "impute"}),
    *create_case_pair(200, 2, missing_fraction=0.15, rounding_step=0.5,
                      options={"missing": "impute"}),
    Case(200, 4, 1, missing_fraction=0.05, options={"missing": "impute"}),
    *create_case_pair(200, 4, options={"transform": "auto"}),
    *create_case_pair(200, 4, is_lognormal=True, options={"transform": "auto"}),
    *create_case_pair(60, 100, options={"rank": 4}),
    *create_case_pair(200, 8, rounding_step=1, options={"rank": 3}),
    *create_case_pair(2000, 3, options={"sample": 300}),
    *create_case_pair(2000, 3, rounding_step=0.5, options={"sample": 300}),
]

ALL_CASES = CONTINUOUS_CASES + ROUNDED_CASES + PREPROCESSED_CASES

# The quick study runs the cases that miss the target at their full table count.
UNMET_CASES = [Case(200, 4, options={"transform": "auto"})]
QUICK_TABLE_COUNT = 200
QUICK_CASES = [
    Case(100, 4, uses_default_replicates=True),
    Case(100, 4, 1),
    Case(200, 16, duplicate_count=1),
    *create_case_pair(100, 2, rounding_step=1),
    create_normality_case(1000, 2, rounding_step=1, correlation=0.99),
    create_normality_case(3000, 1, rounding_step=0.01),
    create_normality_case(300, 1, significant_digits=3),
    create_normality_case(100, 20),
    *create_case_pair(200, 2, missing_fraction=0.15, rounding_step=0.5,
                      options={"missing": "impute"}),
]


def simulate_p_values(db: sqlite3.Connection, case: Case, table_count: int,
                      timeout_seconds: float) -> Array:
    """One row of p-values for each table tested within `timeout_seconds` of CPU time."""
    rng, deadline = create_rng(case.format_label()), time.process_time() + timeout_seconds
    p_values: list[Array] = []
    while len(p_values) < table_count and time.process_time() < deadline:
        create_table(db, case.generate_table(rng)[1])
        p_values.append(case.query_p_values(db, len(p_values)))
    return np.array(p_values)


def measure_recovery(db: sqlite3.Connection, case: Case) -> float:
    rng = create_rng(case.format_label())
    recoveries = []
    for _ in range(RECOVERY_TABLE_COUNT):
        signal, rows = case.generate_table(rng)
        create_table(db, rows)
        scores = query_scores(db, case.signal_count, threads=1, **case.options)
        recoveries.append(compute_recovery(signal, scores))
    return float(np.mean(recoveries))


def compute_target_bounds(table_count: int) -> tuple[float, float]:
    if table_count >= DEFAULT_TABLE_COUNT:
        return MIN_RATE, MAX_RATE
    return (binom.ppf(MIN_TAIL_PROBABILITY, table_count, MIN_RATE) / table_count,
            binom.isf(MIN_TAIL_PROBABILITY, table_count, MAX_RATE) / table_count)


def measure_case(case: Case, is_quick: bool, timeout_seconds: float) -> tuple[Array, float]:
    """The p-values of `case`, and its mean recovery if it has a signal."""
    db = open_database()
    is_reduced = is_quick and case not in UNMET_CASES
    table_count = QUICK_TABLE_COUNT if is_reduced else case.get_table_count()
    return (simulate_p_values(db, case, table_count, timeout_seconds),
            measure_recovery(db, case) if case.signal_count else np.nan)


def add_case_row(study: Study, case: Case, p_values: Array, recovery: float) -> None:
    label, table_count = case.format_label(), len(p_values)
    is_exempt = label in EXEMPT_LABELS
    minimum, maximum = (-np.inf, np.inf) if is_exempt else compute_target_bounds(table_count)
    # A timeout may have shortened either run, and the smaller count sets the tolerance.
    min_table_count = np.fmin(table_count, study.get_baseline(label, "Tables"))
    tolerance = compute_rate_tolerance(ALPHA, min_table_count)
    rates = [Metric(rate, ALPHA, tolerance, minimum, maximum, ".1%")
             for rate in (p_values <= ALPHA).mean(axis=0)]
    recovery_metric = Metric(recovery, 1, RECOVERY_TOLERANCE, MIN_RECOVERY)
    recovery_cell = "" if not case.signal_count else recovery if is_exempt else recovery_metric
    study.add_row(label, table_count, *[*rates, ""][:2], recovery_cell)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=np.inf, help="CPU timeout of each case")
    study = Study("size", parser)
    cases = [case for case in (QUICK_CASES + UNMET_CASES if study.is_quick else ALL_CASES)
             if any(text in case.format_label() for text in study.filters or [""])]
    study.start_table("Rejection rate",
                      ["Case", "Tables", "`p_value`", "`p_bowman_foster`", "Recovery"])
    with Pool(len(os.sched_getaffinity(0))) as pool:
        run_case = partial(measure_case, is_quick=study.is_quick,
                           timeout_seconds=study.arguments.seconds)
        for case, result in zip(cases, pool.imap(run_case, cases)):
            add_case_row(study, case, *result)
    study.report_results()


if __name__ == "__main__":
    main()
