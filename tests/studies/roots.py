"""pp_dimension: the coverage of its eigenvalue intervals, and its size under unequal variances."""

import sqlite3

import numpy as np

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_table, format_options, open_database
from hwang import VARIABLE_COUNT, ErrorGenerator, compute_class_means, generate_elliptical_errors

ROOTS, ROW_COUNTS = (3, 0.8), (156, 606)
MIN_COVERAGE, ALPHA, MAX_SIZE = 0.90, 0.05, 0.065
OPTIONS = format_options(**{"class": f"x{VARIABLE_COUNT + 1}"})


def generate_normal_errors(classes: Array, rng: Generator) -> Array:
    return rng.standard_normal((len(classes), VARIABLE_COUNT))


def generate_exponential_errors(classes: Array, rng: Generator) -> Array:
    return rng.standard_exponential((len(classes), VARIABLE_COUNT)) - 1


def generate_signed_exponential_errors(classes: Array, rng: Generator) -> Array:
    signs = np.where(classes > 2, -1, 1)[:, None]
    return np.asarray(generate_exponential_errors(classes, rng) * signs)


ERROR_GENERATORS: dict[str, ErrorGenerator] = {
    "normal": generate_normal_errors,
    "t(5)": generate_elliptical_errors,
    "skewed": generate_exponential_errors,
    "skewed by class": generate_signed_exponential_errors,
}


def query_dimension(db: sqlite3.Connection, columns: str, rows: Array, classes: Array) -> Array:
    """`columns` of the first two rows of pp_dimension."""
    create_table(db, np.column_stack([rows, classes]))
    query = f"SELECT {columns} FROM pp_dimension('t', ?) LIMIT 2"
    return np.array(db.execute(query, [OPTIONS]).fetchall(), dtype=float)


def compute_target_margin(rate: float, table_count: int) -> float:
    """Two binomial standard errors of `rate`."""
    return 2 * float(np.sqrt(rate * (1 - rate) / table_count))


def measure_coverage(study: Study, table_count: int, rng: Generator) -> None:
    study.start_table("Coverage", ["Errors, rows", *(f"Root {root}" for root in ROOTS)])
    db = open_database()
    minimum = MIN_COVERAGE - compute_target_margin(MIN_COVERAGE, table_count)
    tolerance = compute_rate_tolerance(0.95, table_count)
    for name, generate_errors in ERROR_GENERATORS.items():
        for row_count in ROW_COUNTS:
            classes = np.resize(np.arange(6.0), row_count)
            means = compute_class_means(classes, ROOTS)
            bounds = np.array([query_dimension(db, "eigenvalue_low, eigenvalue_high",
                                               means + generate_errors(classes, rng), classes)
                               for _ in range(table_count)])
            coverages = ((bounds[:, :, 0] <= ROOTS) & (bounds[:, :, 1] >= ROOTS)).mean(axis=0)
            study.add_row(f"{name}, {row_count}",
                          *(Metric(coverage, 0.95, tolerance, minimum) for coverage in coverages))


def measure_size(study: Study, table_count: int, rng: Generator) -> None:
    """The true dimension is 1, so rejecting the second hypothesis is a type I error."""
    study.start_table("Size under unequal variances",
                      ["Standard deviations", "`p_value`", "`p_unequal`", "`is_noise` = 0", "Box"])
    db, class_sizes = open_database(), (14, 25, 60, 120)
    columns = "p_value, p_unequal, is_noise, p_equal_covariance"
    classes = np.repeat(np.arange(4.0), class_sizes)
    maximum = MAX_SIZE + compute_target_margin(ALPHA, table_count)
    tolerance = compute_rate_tolerance(ALPHA, table_count)
    for class_sds in (1, 1, 1, 1), (2.2, 1.6, 1, 1), (1, 1, 1.6, 2.2):
        results = np.empty((table_count, 4))
        for result in results:
            rows = generate_normal_errors(classes, rng) * np.repeat(class_sds, class_sizes)[:, None]
            rows[:, 0] += 2 * classes
            result[:] = query_dimension(db, columns, rows, classes)[1]
        pooled_rate, unequal_rate, combined_rate, box_rate = (results <= ALPHA).mean(axis=0)
        study.add_row(", ".join(map(str, class_sds)), Metric(pooled_rate, ALPHA, tolerance),
                      Metric(unequal_rate, ALPHA, tolerance),
                      Metric(combined_rate, ALPHA, tolerance, maximum=maximum),
                      Metric(box_rate, ALPHA if max(class_sds) == 1 else 1, tolerance))


def main() -> None:
    study, rng = Study("roots"), np.random.default_rng(0)
    # The interval coverage runs at full size in both modes, since it has unmet targets.
    measure_coverage(study, 3000, rng)
    measure_size(study, 500 if study.is_quick else 3000, rng)
    study.report_results()


if __name__ == "__main__":
    main()
