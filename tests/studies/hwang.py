"""The size of pp_dimension's tests: Hwang's Tables 1 and 2, and the same with skewed errors."""

import sqlite3
from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import fisher_exact

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_table, format_options, open_database

PUBLISHED_SAMPLE_COUNT, CLASS_COUNT, VARIABLE_COUNT = 500, 6, 4
DEGREES_OF_FREEDOM, SIGNIFICANCE_LEVELS = (50, 100, 200), (0.05, 0.10)

# For each set of nonzero roots, sizes in thousandths by level, then by degrees of freedom.
UNCONDITIONAL_SIZES: dict[tuple[float, ...], list[int]] = {
    (0.2,): [20, 38, 60, 52, 86, 116],
    (0.8,): [38, 40, 56, 90, 110, 114],
    (6,): [42, 44, 52, 94, 108, 108],
    (0.4, 0.2): [20, 52, 62, 50, 100, 114],
    (0.8, 0.4): [26, 62, 68, 84, 116, 118],
    (6, 2): [42, 62, 62, 110, 118, 124],
    (0.4, 0.2, 0.01): [4, 4, 6, 12, 14, 32],
    (2, 1, 0.8): [42, 52, 52, 90, 120, 118],
    (6, 4, 2): [60, 60, 66, 124, 126, 114],
}
CONDITIONAL_SIZES: dict[tuple[float, ...], list[int]] = {
    (0.2,): [62, 53, 61, 106, 103, 117],
    (0.8,): [41, 40, 56, 92, 110, 114],
    (6,): [42, 44, 52, 94, 108, 108],
    (0.4, 0.2): [58, 66, 63, 150, 113, 115],
    (0.8, 0.4): [36, 63, 68, 99, 117, 118],
    (6, 2): [42, 62, 62, 110, 118, 124],
    (0.4, 0.2, 0.01): [250, 222, 59, 250, 214, 174],
    (2, 1, 0.8): [67, 54, 52, 118, 122, 118],
    (6, 4, 2): [60, 60, 66, 124, 126, 114],
}

# Hwang prints 0.1 for that 0.01. The ratio of his tables says that 10% of his largest samples
# rejected the first three hypotheses, and with 0.1 about 90% do. The row is run both ways.
MISPRINTED_ROOTS = (0.4, 0.2, 0.1)
TABLE_COLUMNS = [(level, degrees_of_freedom) for level in SIGNIFICANCE_LEVELS
                 for degrees_of_freedom in DEGREES_OF_FREEDOM]

# The Bonferroni bound for a family-wise error rate of 5% over both tables.
MIN_AGREEMENT_P_VALUE = 0.05 / (2 * len(UNCONDITIONAL_SIZES) * len(TABLE_COLUMNS))

ErrorGenerator = Callable[[Array, Generator],
                          Array]  # of unit covariance, for rows in the given classes


def generate_elliptical_errors(classes: Array, rng: Generator) -> Array:
    normal_errors = rng.standard_normal((len(classes), VARIABLE_COUNT))
    return np.asarray(normal_errors * np.sqrt(3 / rng.chisquare(5, (len(classes), 1))))


def generate_skewed_errors(classes: Array, rng: Generator) -> Array:
    """The third moment that Hwang's proof needs to vanish: e4 follows the square of e1."""
    errors = rng.standard_normal((len(classes), VARIABLE_COUNT))
    errors[:, -1] = (errors[:, 0] ** 2 - 1) / np.sqrt(2)
    return errors


def generate_class_skewed_errors(classes: Array, rng: Generator) -> Array:
    errors = generate_skewed_errors(classes, rng)
    errors[classes % 2 == 1, -1] *= -1
    return errors


def compute_class_means(classes: Array, roots: Sequence[float]) -> Array:
    """A mean for each row, such that the between sums of squares are (n - p) diag(roots)."""
    contrasts = np.linalg.qr(np.vander(classes, len(roots) + 1, increasing=True))[0][:, 1:]
    means = np.zeros((len(classes), VARIABLE_COUNT))
    means[:, :len(roots)] = contrasts * np.sqrt((len(classes) - CLASS_COUNT) * np.array(roots))
    return means


def simulate_samples(db: sqlite3.Connection, sample_count: int, roots: Sequence[float],
                     degrees_of_freedom: int, generate_errors: ErrorGenerator,
                     rng: Generator) -> tuple[Array, Array]:
    """Each sample's first root, and its p-values up to that of the first true hypothesis."""
    classes = np.resize(np.arange(CLASS_COUNT, dtype=float), degrees_of_freedom + CLASS_COUNT)
    means = compute_class_means(classes, roots)
    query = "SELECT eigenvalue, p_likelihood_ratio FROM pp_dimension('t', ?)"
    options = format_options(**{"class": f"x{VARIABLE_COUNT + 1}"})
    results = np.empty((sample_count, VARIABLE_COUNT, 2))
    for result in results:
        create_table(db, np.column_stack([means + generate_errors(classes, rng), classes]))
        result[:] = db.execute(query, [options]).fetchall()
    return results[:, 0, 0], results[:, :len(roots) + 1, 1]


def select_conditional_p_values(p_values: Array, level: float) -> Array:
    """The last p-value of the samples in which every earlier hypothesis is rejected."""
    return np.asarray(p_values[(p_values[:, :-1] <= level).all(axis=1), -1])


def create_size_metric(p_values: Array, level: float = 0.05) -> Metric | str:
    """The rejection rate at `level`, or an empty cell if `p_values` is empty."""
    if len(p_values) == 0:
        return ""
    tolerance = compute_rate_tolerance(level, len(p_values))
    return Metric(float(np.mean(p_values <= level)), level, tolerance)


def compute_agreement_p_value(p_values: Array, sample_count: int, level: float,
                              published_rate: float) -> float:
    """Fisher's exact test against `published_rate`, assuming equal fractions of samples tested."""
    trial_count = max(1, round(PUBLISHED_SAMPLE_COUNT * len(p_values) / sample_count))
    published_count = round(published_rate * trial_count)
    rejection_count = int(np.sum(p_values <= level))
    return float(fisher_exact([[published_count, trial_count - published_count],
                               [rejection_count, len(p_values) - rejection_count]])[1])


def format_roots(roots: Sequence[float]) -> str:
    return ", ".join(map(str, roots))


def replicate_tables(study: Study, db: sqlite3.Connection, sample_count: int,
                     rng: Generator) -> None:
    samples = {(roots, degrees_of_freedom): simulate_samples(
        db, sample_count, roots, degrees_of_freedom, generate_elliptical_errors, rng)[1]
               for roots in [*UNCONDITIONAL_SIZES, MISPRINTED_ROOTS]
               for degrees_of_freedom in DEGREES_OF_FREEDOM}
    column_names = [f"{level:.0%}, {count}" for level, count in TABLE_COLUMNS]
    agreement_p_values = []
    for title, sizes in ("Unconditional", UNCONDITIONAL_SIZES), ("Conditional", CONDITIONAL_SIZES):
        study.start_table(f"{title} size", ["Roots", *column_names])
        for roots in [*sizes, MISPRINTED_ROOTS]:
            metrics = []
            for column_index, (level, degrees_of_freedom) in enumerate(TABLE_COLUMNS):
                p_values = samples[roots, degrees_of_freedom]
                last_p_values = (select_conditional_p_values(p_values, level)
                                 if sizes is CONDITIONAL_SIZES else p_values[:, -1])
                metric = create_size_metric(last_p_values, level)
                if roots in sizes and isinstance(metric, Metric):
                    published_rate = sizes[roots][column_index] / 1000
                    metric.suffix = f" ({published_rate:.3f})"
                    agreement_p_values.append(compute_agreement_p_value(
                        last_p_values, sample_count, level, published_rate))
                metrics.append(metric)
            study.add_row(format_roots(roots), *metrics)
    study.start_table("Agreement with Hwang", ["Statistic", "Value"])
    for roots in (0.4, 0.2, 0.01), MISPRINTED_ROOTS:
        study.add_row(f"Fraction that reaches the last test: {format_roots(roots)}, n − p = 200",
                      len(select_conditional_p_values(samples[roots, 200], 0.05)) / sample_count)
    study.add_row(f"Cells of {len(agreement_p_values)} that differ at the 5% level",
                  sum(p_value < 0.05 for p_value in agreement_p_values))
    study.add_row("Minimum p-value", Metric(min(agreement_p_values), 1, np.inf,
                                            MIN_AGREEMENT_P_VALUE, format_spec=".2g"))


def compare_error_distributions(study: Study, db: sqlite3.Connection, sample_count: int,
                                rng: Generator) -> None:
    """If the test is independent of the first root, conditioning on it leaves the size equal."""
    generators = {"t(5)": generate_elliptical_errors, "skewed": generate_skewed_errors,
                  "skewed by class": generate_class_skewed_errors}
    study.start_table("Size by error distribution", ["Errors, root, n − p", "Unconditional",
                                                     "Conditional", "Extreme first root"])
    for name, generate_errors in generators.items():
        for root, degrees_of_freedom in (0.2, 50), (0.2, 200), (6, 200):
            first_roots, p_values = simulate_samples(db, sample_count, [root], degrees_of_freedom,
                                                     generate_errors, rng)
            lower_bound, upper_bound = np.quantile(first_roots, [0.1, 0.9])
            is_extreme = (first_roots < lower_bound) | (first_roots > upper_bound)
            study.add_row(f"{name}, {root}, {degrees_of_freedom}",
                          create_size_metric(p_values[:, -1]),
                          create_size_metric(select_conditional_p_values(p_values, 0.05)),
                          create_size_metric(p_values[is_extreme, -1]))


def measure_sizes(study: Study) -> None:
    db, rng = open_database(), np.random.default_rng(0)
    sample_count = 500 if study.is_quick else 4000
    replicate_tables(study, db, sample_count, rng)
    if not study.is_quick:
        compare_error_distributions(study, db, sample_count, rng)


if __name__ == "__main__":
    Study("hwang").run_parts({"sizes": measure_sizes})
