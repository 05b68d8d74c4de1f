"""The false positive rate, recall, attribution accuracy and ranking quality of pp_outliers.

Arguments select among the parts "clean", "groups", "attribution", "labelled" and "reference".
--quick uses fewer simulated tables, and omits "reference".
"""

import io
import math
import sqlite3
import subprocess
from collections.abc import Callable

import numpy as np
from scipy import stats
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_rng, create_table, format_options, open_database
from labelled_tables import load_labelled_tables

ALPHA, MAX_FLAGGED_FRACTION = 0.05, 0.01
MIN_RECALL, MIN_ATTRIBUTION_ACCURACY, MIN_RANK_CORRELATION = 0.95, 0.95, 0.95
FLAGGED_FRACTION_TOLERANCE, ACCURACY_TOLERANCE = 0.005, 0.03
TABLE_TOLERANCE, MEAN_TOLERANCE = 0.05, 0.01  # of the area under the ROC curve


def get_group_sizes(row_count: int) -> list[int]:
    """15%, 5% and the rest. A group has at least 30 rows, and a small table has fewer groups."""
    sizes = [max(30, math.ceil(fraction * row_count)) * (row_count >= min_row_count)
             for fraction, min_row_count in ((0.15, 60), (0.05, 90))]
    return [*sizes, row_count - sum(sizes)]


CLEAN_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "Lognormal": np.exp,
    "Mildly lognormal": lambda rows: np.exp(rows / 4),
    "Clusters of 50 and 50%": lambda rows: rows + 8 * (np.arange(len(rows)) % 2)[:, None],
    "Clusters of 70 and 30%": lambda rows: rows + 8 * (np.arange(len(rows)) % 10 < 3)[:, None],
    "Clusters of 80, 15 and 5%": lambda rows: rows + 8 * np.repeat(
        [1, -1, 0], get_group_sizes(len(rows)))[:, None],
    "Counts": lambda rows: np.floor(np.exp(rows)),
    "90% zeros": lambda rows: np.maximum(rows - 1.28, 0),
    "Capped": lambda rows: np.minimum(rows, 0.5),
    "Ratings": lambda rows: np.clip(np.round(rows + 4), 1, 5),
}


def query_outliers(db: sqlite3.Connection, rows: Array, expression: str = "is_outlier") -> Array:
    create_table(db, rows)
    query = f"SELECT {expression} FROM pp_outliers('t', ?)"
    return np.array(db.execute(query, [format_options()]).fetchall())[:, 0]


def generate_correlated_rows(row_count: int, column_count: int, rng: Generator) -> Array:
    """Standard normal columns with correlations of 0.5."""
    noise = rng.standard_normal((row_count, column_count))
    return np.asarray((noise + rng.standard_normal((row_count, 1))) / 2 ** 0.5)


def measure_clean_tables(study: Study) -> None:
    """The fraction of normal tables with any flagged row, and of flagged rows in other tables."""
    study.start_table("False positive rate", ["Table", "Tables", "Normal", *CLEAN_TRANSFORMS])
    db = open_database()
    sizes = [(50, 5), (100, 10), (50, 20), (50, 100), (200, 2), (500, 5), (2000, 10), (20000, 5)]
    for size in sizes[:2] if study.is_quick else sizes:
        rng = create_rng("alarms {} {}".format(*size))
        table_count = 200 if study.is_quick else min(1000, max(60, 1000000 // (size[0] * size[1])))
        flagged_table_count = sum(query_outliers(db, generate_correlated_rows(*size, rng)).any()
                                  for _ in range(table_count))
        metrics = [Metric(int(flagged_table_count) / table_count, 0,
                          compute_rate_tolerance(ALPHA, table_count),
                          maximum=stats.binom.isf(0.02, table_count, ALPHA) / table_count)]
        for transform in CLEAN_TRANSFORMS.values():
            flags = [query_outliers(db, transform(generate_correlated_rows(*size, rng)))
                     for _ in range(table_count // 10)]
            metrics.append(Metric(float(np.mean(flags)), 0, FLAGGED_FRACTION_TOLERANCE,
                                  maximum=np.nextafter(MAX_FLAGGED_FRACTION, 0)))
        study.add_row("{} × {}".format(*size), table_count, *metrics)


def measure_outlier_groups(study: Study) -> None:
    """Recall of a group too small to be a population, ten standard deviations from the rest."""
    study.start_table("Group recall", ["Table", "Standard deviation 0.1", "Standard deviation 1"])
    db = open_database()
    for row_count, column_count in [(100, 3), (100, 10), (500, 5), (500, 20)]:
        rng = create_rng(f"groups {row_count} {column_count}")
        outlier_count = min(row_count // 5, 29)
        metrics = []
        for group_sd, minimum in (0.1, MIN_RECALL), (1, 0):
            tables = rng.standard_normal((5 if study.is_quick else 30, row_count, column_count))
            tables[:, :outlier_count] *= group_sd
            tables[:, :outlier_count] += 10 / column_count ** 0.5
            recall = float(np.mean([query_outliers(db, rows)[:outlier_count] for rows in tables]))
            metrics.append(Metric(recall, 1, ACCURACY_TOLERANCE, minimum))
        study.add_row(f"{row_count} × {column_count}", *metrics)


def measure_attribution(study: Study) -> None:
    """One value in each of 2% of the rows is shifted by six standard deviations."""
    study.start_table("Attribution accuracy", ["Table", "Normal", "Lognormal"])
    db = open_database()
    for row_count, column_count in [(100, 4), (500, 8), (500, 30)]:
        rng, outlier_count = create_rng(f"blame {row_count} {column_count}"), row_count // 50
        matches = []
        for _ in range(10 if study.is_quick else 50):
            rows = generate_correlated_rows(row_count, column_count, rng)
            shifted_columns = rng.choice(column_count, outlier_count)
            rows[np.arange(outlier_count), shifted_columns] += rng.choice([-6, 6], outlier_count)
            matches.append([query_outliers(db, table, "substr(variable, 2) - 1")[:outlier_count]
                            == shifted_columns for table in (rows, np.exp(rows / 2))])
        normal_accuracy, lognormal_accuracy = np.mean(matches, axis=(0, 2))
        study.add_row(f"{row_count} × {column_count}",
                      Metric(normal_accuracy, 1, ACCURACY_TOLERANCE, MIN_ATTRIBUTION_ACCURACY),
                      Metric(lognormal_accuracy, 1, ACCURACY_TOLERANCE))


def measure_labelled_tables(study: Study) -> None:
    """The larger half of the classes are inliers, with one row of the others per 15 inliers."""
    study.start_table("Area under the ROC curve", ["Table", "`score`", "Isolation Forest"])
    db, auc_scores = open_database(), {}
    for name, rows, labels in load_labelled_tables():
        class_sizes = np.bincount(labels)
        is_inlier = np.isin(labels, np.argsort(-class_sizes, kind="stable")[:len(class_sizes) // 2])
        outlier_count = max(5, is_inlier.sum() // 15)
        outlier_indices = create_rng(name).permutation(np.flatnonzero(~is_inlier))[:outlier_count]
        row_indices = np.concatenate([np.flatnonzero(is_inlier), outlier_indices])
        sample = rows[row_indices]
        peer_scores = -IsolationForest(random_state=0).fit(sample).score_samples(sample)
        auc, peer_auc = (roc_auc_score(~is_inlier[row_indices], scores)
                         for scores in (query_outliers(db, sample, "score"), peer_scores))
        auc_scores[name] = auc, peer_auc
        study.add_row(name, Metric(auc, 1, TABLE_TOLERANCE), peer_auc)
    for label, prefix in ("Mean", ""), ("Mean of the sklearn tables", "sklearn"):
        auc, peer_auc = np.mean([pair for name, pair in auc_scores.items()
                                 if name.startswith(prefix)], axis=0)
        study.add_row(label, Metric(auc, 1, MEAN_TOLERANCE, peer_auc), peer_auc)


def evaluate_r_expression(expression: str) -> Array:
    script = f"set.seed(1); write.table({expression}, row.names = FALSE, col.names = FALSE)"
    return np.loadtxt(io.BytesIO(subprocess.check_output(["Rscript", "-e", script])))


def measure_reference_tables(study: Study) -> None:
    study.start_table("Reference tables", ["Check", "Result"])
    db = open_database()
    for expression, expected_ids in [("robustbase::hbk", set(range(1, 15))),
                                     ("log(MASS::Animals)", {6, 16, 26})]:
        flagged_ids = set(np.flatnonzero(query_outliers(db, evaluate_r_expression(expression))) + 1)
        study.add_row(f"{expression}: misclassified rows",
                      Metric(len(flagged_ids ^ expected_ids), 0, 0, maximum=0, format_spec="d"))
    create_table(db, evaluate_r_expression("ggplot2::diamonds[c(1, 5:10)]"))
    variable, expected_value = db.execute(
        "SELECT variable, expected FROM pp_outliers('t') "
        "WHERE is_outlier AND value = 58.9 ORDER BY score DESC").fetchone()
    study.add_row("diamonds: expected value for y = 58.9",
                  Metric(expected_value if variable == "x6" else np.nan, 8, 0.5, 7.5, 8.5))
    reference = evaluate_r_expression(
        "{x <- matrix(rnorm(2500), 500) + rnorm(500); fit <- robustbase::covMcd(x); "
        "cbind(x, mahalanobis(x, fit$center, fit$cov))}")
    distances = query_outliers(db, reference[:, :-1], "distance")
    study.add_row("Rank correlation with covMcd, 500 × 5",
                  Metric(stats.spearmanr(distances, reference[:, -1])[0], 1, ACCURACY_TOLERANCE,
                         MIN_RANK_CORRELATION))


def main() -> None:
    study = Study("outliers")
    quick_parts = {"clean": measure_clean_tables, "groups": measure_outlier_groups,
                   "attribution": measure_attribution, "labelled": measure_labelled_tables}
    study.run_parts(quick_parts if study.is_quick
                    else {**quick_parts, "reference": measure_reference_tables})


if __name__ == "__main__":
    main()
