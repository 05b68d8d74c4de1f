"""The accuracy of pp_clusters on real and simulated groups, and its false positive rate.

Arguments select among the parts "labelled", "simulated" and "unimodal".
--quick uses fewer simulated tables.
"""

import sqlite3
from collections.abc import Callable

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_rng, create_table, format_options, open_database
from labelled_tables import Labels, load_labelled_tables

MAX_FALSE_POSITIVE_RATE, MIN_SUCCESS_RATE, MIN_SEPARATION = 0.05, 0.9, 6
TABLE_TOLERANCE, MEAN_TOLERANCE = 0.1, 0.01  # of the adjusted Rand index

MARGINAL_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "normal": lambda normal_rows: normal_rows,
    "uniform": stats.norm.cdf,
    "lognormal": np.exp,
    "70% zeros": lambda normal_rows: np.maximum(normal_rows - 0.5, 0),
    "capped": lambda normal_rows: np.minimum(normal_rows, 0.5),
    "ratings": lambda normal_rows: np.clip(np.round(3.5 + normal_rows), 1, 5),
}


def query_clusters(db: sqlite3.Connection, rows: Array) -> Labels:
    create_table(db, rows)
    query = "SELECT cluster FROM pp_clusters('t', ?)"
    return np.array(db.execute(query, [format_options()]).fetchall())[:, 0]


def fit_kmeans(rows: Array) -> Labels:
    """The k-means partition into 2 to 10 clusters that has the highest silhouette score."""
    z_scores = stats.zscore(rows)
    partitions = (KMeans(cluster_count, n_init=4, random_state=0).fit_predict(z_scores)
                  for cluster_count in range(2, 11))
    return np.asarray(max(partitions, key=lambda labels: silhouette_score(z_scores, labels)))


def measure_labelled_tables(study: Study) -> None:
    study.start_table("Adjusted Rand index",
                      ["Table", "Groups", "Clusters", "`pp_clusters`", "k-means"])
    db, scores = open_database(), []
    for name, rows, labels in load_labelled_tables():
        cluster_ids = query_clusters(db, rows)
        score, peer_score = (adjusted_rand_score(labels, partition)
                             for partition in (cluster_ids, fit_kmeans(rows)))
        scores.append([score, peer_score])
        study.add_row(name, len(set(labels)), cluster_ids.max(), Metric(score, 1, TABLE_TOLERANCE),
                      peer_score)
    score, peer_score = np.mean(scores, axis=0)
    study.add_row("Mean", "", "", Metric(score, 1, MEAN_TOLERANCE, peer_score), peer_score)


def generate_groups(row_count: int, group_count: int, noise_column_count: int,
                    rng: Generator) -> tuple[Array, Labels]:
    """Unit normal groups in a plane, at least MIN_SEPARATION apart, and columns of noise."""
    centres = np.zeros((group_count, 2))
    while pdist(centres).min() < MIN_SEPARATION:
        centres = rng.uniform(0, 1.5 * MIN_SEPARATION * group_count ** 0.5, (group_count, 2))
    labels = rng.choice(group_count, row_count)
    rows = rng.standard_normal((row_count, 2 + noise_column_count))
    rows[:, :2] += centres[labels]
    return rows, labels


def measure_simulated_groups(study: Study) -> None:
    study.start_table("Simulated groups", ["Table", "Noise columns", "Success rate"])
    db, table_count = open_database(), 10 if study.is_quick else 50
    for row_count, group_count, noise_column_count in [(100, 2, 0), (150, 3, 17), (600, 3, 17),
                                                       (400, 5, 3), (800, 8, 0)]:
        label = f"{group_count} groups in {row_count} rows"
        rng, success_count = create_rng(label), 0
        for _ in range(table_count):
            rows, labels = generate_groups(row_count, group_count, noise_column_count, rng)
            cluster_ids = query_clusters(db, rows)
            success_count += (cluster_ids.max() == group_count
                              and adjusted_rand_score(labels, cluster_ids) > 0.9)
        study.add_row(label, noise_column_count,
                      Metric(success_count / table_count, 1, 2 / table_count, MIN_SUCCESS_RATE))


def measure_unimodal_tables(study: Study) -> None:
    """Every second table has correlations of 0.5 before the marginal transform."""
    study.start_table("False positive rate", ["Table", *MARGINAL_TRANSFORMS])
    db = open_database()
    sizes = [(50, 2), (50, 5), (100, 10), (200, 2), (200, 5), (500, 8), (2000, 4)]
    for row_count, column_count in sizes[1:4] if study.is_quick else sizes:
        table_count = 40 if study.is_quick or row_count > 500 else 200
        max_rate = stats.binom.isf(0.02, table_count, MAX_FALSE_POSITIVE_RATE) / table_count
        tolerance = compute_rate_tolerance(MAX_FALSE_POSITIVE_RATE, table_count)
        metrics = []
        for name, transform in MARGINAL_TRANSFORMS.items():
            rng, split_count = create_rng(f"{name} {row_count} {column_count}"), 0
            for table_index in range(table_count):
                common_factor = table_index % 2 * rng.standard_normal((row_count, 1))
                normal_rows = stats.zscore(rng.normal(common_factor, 1, (row_count, column_count)))
                split_count += query_clusters(db, transform(normal_rows)).max() > 1
            metrics.append(Metric(split_count / table_count, 0, tolerance, maximum=max_rate))
        study.add_row(f"{row_count} × {column_count}", *metrics)


if __name__ == "__main__":
    Study("clusters").run_parts({"labelled": measure_labelled_tables,
                                 "simulated": measure_simulated_groups,
                                 "unimodal": measure_unimodal_tables})
