"""The power of the tests at the 5% level, on signals mixed with noise and on discrete tables."""

import sqlite3
from collections.abc import Callable

import numpy as np

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_table, format_options, generate_mixed_table
from common import open_database

ROW_COUNT, COLUMN_COUNT, ALPHA = 200, 8, 0.05

# The power of a direct NumPy implementation of the combined test, on 400 tables each.
REFERENCE_POWER = {"t5": 0.61, "exponential": 1.0, "uniform": 0.44, "outliers": 0.99,
                   "clusters": 1.0, "spiral": 0.67, "cross": 0.91, "sine": 0.97}

# The largest accepted loss of power, against the reference or the baseline. Every run tests the
# same tables, so only Monte Carlo error separates it from the baseline, at any table count.
POWER_TOLERANCE = 0.05

DISCRETE_ROW_COUNT, MIN_DISCRETE_POWER = 3000, 0.95

# The first argument is the group of each row, 0 or 1.
DISCRETE_GENERATORS: dict[str, Callable[[Array, Generator], Array]] = {
    "8 binary columns in two groups":
        lambda group, rng: 1.0 * (rng.random((len(group), 8)) < 0.1 + 0.8 * group),
    "integers in two clusters":
        lambda group, rng: np.round(rng.normal(10 * group)),
    "three 1-to-5 ratings in two groups":
        lambda group, rng: np.clip(np.round(rng.normal(2 + 2 * group, 1, (len(group), 3))), 1, 5),
    "90% of rows all zero":
        lambda group, rng: rng.standard_normal((len(group), 3)) * (rng.random(group.shape) < 0.1),
}

P_VALUE_QUERY = """SELECT t.p_value, p_lambda, n.p_value, p_bowman_foster
                   FROM pp_normality('t', ?1) n, pp_test('t', ?1) t WHERE k = 1"""


def measure_rejection_rates(db: sqlite3.Connection, table_count: int,
                            generate_rows: Callable[[], Array]) -> Array:
    p_values = []
    for seed in range(table_count):
        create_table(db, generate_rows())
        p_values.append(db.execute(P_VALUE_QUERY, [format_options(seed=seed)]).fetchone())
    return np.asarray((np.array(p_values) <= ALPHA).mean(axis=0))


def measure_power(study: Study) -> None:
    table_count, discrete_table_count = (60, 2) if study.is_quick else (1000, 60)
    db, rng = open_database(), np.random.default_rng(0)
    study.start_table("Rejection rate", ["Table", "Tables", "`p_value`", "`p_lambda`",
                                         "`pp_normality`", "`p_bowman_foster`"])
    for shape in ["normal", *REFERENCE_POWER]:
        rates = measure_rejection_rates(
            db, table_count, lambda: generate_mixed_table(shape, ROW_COUNT, COLUMN_COUNT, rng)[1])
        if shape == "normal":
            tolerance = compute_rate_tolerance(ALPHA, table_count)
            metrics = [Metric(rate, ALPHA, tolerance) for rate in rates]
        else:
            metrics = [Metric(rate, 1, POWER_TOLERANCE) for rate in rates]
            metrics[0].minimum = REFERENCE_POWER[shape] - POWER_TOLERANCE
        study.add_row(shape, table_count, *metrics)
    for name, generate_rows in DISCRETE_GENERATORS.items():
        rates = measure_rejection_rates(db, discrete_table_count, lambda: generate_rows(
            1.0 * rng.integers(2, size=(DISCRETE_ROW_COUNT, 1)), rng))
        metrics = [Metric(rate, 1, POWER_TOLERANCE) for rate in rates]
        metrics[0].minimum = metrics[2].minimum = MIN_DISCRETE_POWER
        study.add_row(name, discrete_table_count, *metrics)


if __name__ == "__main__":
    Study("power").run_parts({"power": measure_power})
