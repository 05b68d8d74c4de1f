"""The ratio of `sampling_error` to the empirical standard deviation over repeated tables.

Arguments select the cases whose labels contain all of them.
"""

import sqlite3
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from baseline import Metric, Study
from common import Array, Generator, create_table, format_options, open_database

MIN_RATIO, MAX_RATIO = 0.75, 1.25

# Another seed changes one error by up to 16%, and a ratio uses the median of at least 10 errors.
RATIO_TOLERANCE, NON_NULL_TOLERANCE = 0.1, 0.1

TableGenerator = Callable[[int, int, Generator], Array]


def mix_adjacent_columns(rows: Array) -> Array:
    """Adds half of the previous column to each, so that a direction has several loadings."""
    return rows + 0.5 * np.column_stack([np.zeros(len(rows)), rows[:, :-1]])


def generate_unequal_clusters(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = rng.standard_normal((row_count, column_count))
    rows[:, 0] += 4 * (rng.random(row_count) < 0.3)
    return mix_adjacent_columns(rows)


def generate_skewed(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = rng.standard_normal((row_count, column_count))
    rows[:, 0] = rng.standard_exponential(row_count)
    return mix_adjacent_columns(rows)


def generate_equal_clusters(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = rng.standard_normal((row_count, column_count))
    rows[:, 0] += 6 * (rng.random(row_count) < 0.5)
    return mix_adjacent_columns(rows)


def generate_factor(row_count: int, column_count: int, rng: Generator) -> Array:
    """One factor, with t(8) errors."""
    return rng.standard_t(8, (row_count, column_count)) + np.outer(
        rng.standard_normal(row_count), np.linspace(1.5, 0.3, column_count))


def generate_ratings(row_count: int, column_count: int, rng: Generator) -> Array:
    return np.asarray(
        np.clip(np.round(3 + 0.7 * generate_factor(row_count, column_count, rng)), 1, 5))


def generate_classes(row_count: int, column_count: int, rng: Generator) -> Array:
    """The first column is the class. The errors are skewed."""
    labels = np.searchsorted([0.2 * row_count, 0.5 * row_count], np.arange(row_count), side="right")
    rows = rng.gamma(4, 0.5, (row_count, column_count))
    rows[:, 0] += 2 * labels
    rows[:, 1] += labels == 1
    return np.column_stack([labels, mix_adjacent_columns(rows)])


class Case(NamedTuple):
    generate_rows: TableGenerator
    row_count: int
    column_count: int
    options: dict[str, Any]
    is_quick: bool = False


JF2_OPTIONS, Q0_OPTIONS, FOBI_OPTIONS, PCA_OPTIONS = ({
    "index": name
} for name in ("jf2", "q0", "fobi", "pca"))
LDA_OPTIONS = {"class": "x1"}
# A case's index is its seed.
CASES = [
    Case(generate_unequal_clusters, 300, 3, JF2_OPTIONS, True),
    Case(generate_unequal_clusters, 300, 6, JF2_OPTIONS),
    Case(generate_unequal_clusters, 1000, 10, JF2_OPTIONS),
    Case(generate_unequal_clusters, 300, 6, {
        **JF2_OPTIONS, "estimator": "u"
    }),
    Case(generate_skewed, 1000, 4, JF2_OPTIONS, True),
    Case(generate_unequal_clusters, 300, 3, Q0_OPTIONS, True),
    Case(generate_unequal_clusters, 300, 6, Q0_OPTIONS),
    Case(generate_skewed, 1000, 10, Q0_OPTIONS, True),
    Case(generate_equal_clusters, 2000, 3, FOBI_OPTIONS, True),
    Case(generate_equal_clusters, 5000, 6, FOBI_OPTIONS),
    Case(generate_factor, 200, 5, PCA_OPTIONS, True),
    Case(generate_factor, 500, 20, {
        **PCA_OPTIONS, "scale": False
    }),
    Case(generate_ratings, 300, 5, PCA_OPTIONS),
    Case(generate_classes, 150, 4, LDA_OPTIONS, True),
    Case(generate_classes, 1000, 12, LDA_OPTIONS),
    Case(generate_unequal_clusters, 20_000, 4, Q0_OPTIONS),
    Case(generate_unequal_clusters, 150_000, 4, JF2_OPTIONS),
]


def query_first_direction(db: sqlite3.Connection, case: Case, rng: Generator,
                          returns_errors: bool) -> Array:
    """The first eigenvalue and its loadings in a new table, or their standard errors."""
    create_table(db, case.generate_rows(case.row_count, case.column_count, rng))
    state = db.execute("SELECT pp_fit('t', ?)", [format_options(**case.options)]).fetchone()
    eigenvalue_column, loading_column = ("sampling_error", ) * 2 if returns_errors else (
        "eigenvalue", "standardized")
    query = (f"SELECT {eigenvalue_column} FROM pp_eigen(?1) WHERE k = 1 UNION ALL "
             f"SELECT {loading_column} FROM pp_vectors(?1) WHERE k = 1")
    return np.array(db.execute(query, state).fetchall(), dtype=float).ravel()


def measure_ratios(db: sqlite3.Connection, case: Case, rng: Generator) -> tuple[Array, float]:
    """Median error / empirical standard deviation, and the fraction of non-NULL loading errors."""
    fit_count, error_count = ((500, 40) if case.row_count < 1000 else
                              (300, 16) if case.row_count < 10_000 else (100, 10))
    fits = np.array([query_first_direction(db, case, rng, False) for _ in range(fit_count)])
    fits[:, 1:] *= np.sign(fits[:, 1:] @ fits[0, 1:])[:, None]
    errors = np.array([query_first_direction(db, case, rng, True) for _ in range(error_count)])
    ratios = np.nanmedian(errors, axis=0) / fits.std(axis=0, ddof=1)
    return ratios, float(np.isfinite(errors[:, 1]).mean())


def format_label(case: Case) -> str:
    options = " ".join(f"{key}={value}" for key, value in case.options.items())
    distribution = case.generate_rows.__name__.removeprefix("generate_").replace("_", " ")
    return f"{options}, {distribution}, {case.row_count:,} × {case.column_count}"


def main() -> None:
    study, db = Study("sampling-error"), open_database()
    study.start_table("Error ratio", ["Case", "Eigenvalue", "Loadings: median", "Minimum",
                                      "Maximum", "Not NULL"])
    for seed, case in enumerate(CASES):
        label = format_label(case)
        if (study.is_quick and not case.is_quick) or any(
                text not in label for text in study.filters):
            continue
        ratios, non_null_fraction = measure_ratios(db, case, np.random.default_rng(seed))
        summary = ratios[0], np.median(ratios[1:]), ratios[1:].min(), ratios[1:].max()
        metrics = [Metric(ratio, 1, RATIO_TOLERANCE, MIN_RATIO, MAX_RATIO, ".2f")
                   for ratio in summary]
        study.add_row(label, *metrics,
                      Metric(non_null_fraction, 1, NON_NULL_TOLERANCE, format_spec=".2f"))
    study.report_results()


if __name__ == "__main__":
    main()
