"""The recovery of a two-dimensional signal by refined fits, unrefined fits and FastICA.

Arguments select among the parts "shapes", "held-out", "thesis", "outliers" and "randu".
"""

import sqlite3
import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from baseline import Metric, Study
from common import SIGNAL_GENERATORS, Array, Generator, SignalGenerator, add_noise, add_polar_noise
from common import compute_recovery, create_rng, create_table, format_options, generate_mixed_table
from common import mix_with_noise, open_database, query_scores

TABLE_COUNT, MAX_PEER_DEFICIT = 20, 0.03

# Refinement is a randomized search, and one failed table lowers a mean by up to 1 / TABLE_COUNT.
REFINED_TOLERANCE, UNREFINED_TOLERANCE = 1 / TABLE_COUNT, 0.01
STRUCTURED_SHAPES = ("spiral", "ring", "clusters", "cross", "sine")
MIN_RECOVERY_BY_COLUMN_COUNT = {16: 0.95, 20: 0.90}
COLUMN_NAMES = ["Table", "`refine`", "`jf2`", "`q0`", "`fobi`", "FastICA"]


def generate_moons(row_count: int, rng: Generator) -> Array:
    angle, sign = np.pi * rng.random(row_count), rng.choice([-1.0, 1.0], row_count)
    return add_noise(sign * (np.cos(angle) - 0.5), sign * (np.sin(angle) - 0.25), 0.1, rng)


def generate_chessboard(row_count: int, rng: Generator) -> Array:
    """The black squares of a board of four by four."""
    board_row = rng.integers(4, size=row_count)
    return np.column_stack([board_row, 2 * rng.integers(2, size=row_count) + board_row % 2
                            ]) + rng.random((row_count, 2))


def generate_parabola(row_count: int, rng: Generator) -> Array:
    x = rng.uniform(-1, 1, row_count)
    return add_noise(x, x**2, 0.08, rng)


def generate_funnel(row_count: int, rng: Generator) -> Array:
    """One normal column sets the standard deviation of the other."""
    x = rng.standard_normal(row_count)
    return np.column_stack([x, rng.normal(0, np.exp(x / 2))])


def generate_figure_eight(row_count: int, rng: Generator) -> Array:
    angle = 2 * np.pi * rng.random(row_count)
    return add_noise(np.sin(angle), np.sin(2 * angle), 0.07, rng)


def generate_three_stripes(row_count: int, rng: Generator) -> Array:
    x = rng.random(row_count)
    return add_noise(x, rng.integers(3, size=row_count) + x, 0.06, rng)


# The refinement's constants were not tuned on these signals.
HELD_OUT_GENERATORS: dict[str, SignalGenerator] = {
    "moons":
    generate_moons,
    "chessboard":
    generate_chessboard,
    "parabola":
    generate_parabola,
    "funnel":
    generate_funnel,
    "two rings":
    lambda row_count, rng: add_polar_noise(rng.choice([1.0, 2.0], row_count), 2 * np.pi * rng.
                                           random(row_count), 0.1, rng),
    "five spokes":
    lambda row_count, rng: add_polar_noise(rng.random(row_count),
                                           rng.choice(5, row_count) * 2 * np.pi / 5, 0.04, rng),
    "triangle":
    lambda row_count, rng: rng.dirichlet([1, 1, 1], row_count)[:, :2],
    "Laplace":
    lambda row_count, rng: rng.laplace(size=(row_count, 2)),
    "figure of eight":
    generate_figure_eight,
    "nine clusters":
    lambda row_count, rng: rng.normal(rng.integers(3, size=(row_count, 2)), 0.2),
    "three stripes":
    generate_three_stripes,
    "L":
    lambda row_count, rng: rng.normal(
        np.eye(2)[rng.integers(2, size=row_count)] * rng.random((row_count, 1)), 0.05),
    "core and halo":
    lambda row_count, rng: rng.normal(0, rng.choice([0.2, 1], (row_count, 1)), (row_count, 2)),
    "rare cluster":
    lambda row_count, rng: rng.normal(
        np.eye(2)[rng.integers(2, size=row_count)] * 5 * (rng.random((row_count, 1)) < 0.1)),
}


def compute_ica_scores(rows: Array, seed: int) -> Array:
    """The two components whose mean log cosh differs most from that of a normal variable."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # normal components do not converge
        sources = FastICA(whiten="unit-variance", random_state=seed).fit_transform(rows)
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    normal_contrast = np.average(np.log(np.cosh(nodes)), weights=weights)
    contrast_differences = abs(np.log(np.cosh(sources)).mean(axis=0) - normal_contrast)
    return np.asarray(sources[:, np.argsort(contrast_differences)[-2:]])


def compare_methods(study: Study, shape: str, generate_signal: SignalGenerator, row_count: int,
                    column_count: int, min_recovery: float = 0, min_q0_recovery: float = 0) -> None:
    """Adds one row of mean recoveries. `refine` must be within MAX_PEER_DEFICIT of the best."""
    db, rng = open_database(), create_rng(f"{shape} {row_count} x {column_count}")
    recoveries = []
    for seed in range(TABLE_COUNT):
        signal = generate_signal(row_count, rng)
        rows = mix_with_noise(signal, column_count, rng)
        create_table(db, rows)
        projections = [query_scores(db, refine=2), query_scores(db), query_scores(db, index="q0"),
                       query_scores(db, index="fobi"), compute_ica_scores(rows, seed)]
        recoveries.append([compute_recovery(signal, scores) for scores in projections])
    refined, jf2, q0, fobi, ica = np.mean(recoveries, axis=0)
    minimum = max(min_recovery, max(jf2, q0, fobi, ica) - MAX_PEER_DEFICIT)
    study.add_row(f"{shape}, {row_count} × {column_count}",
                  Metric(refined, 1, REFINED_TOLERANCE, minimum),
                  Metric(jf2, 1, UNREFINED_TOLERANCE),
                  Metric(q0, 1, UNREFINED_TOLERANCE, min_q0_recovery),
                  Metric(fobi, 1, UNREFINED_TOLERANCE), ica)


def measure_tuning_shapes(study: Study) -> None:
    study.start_table("Tuning shapes", COLUMN_NAMES)
    all_shapes = [*STRUCTURED_SHAPES, "uniform", "exponential", "t5", "outliers"]
    for shape in ["spiral", "cross"] if study.is_quick else all_shapes:
        for column_count in [16] if study.is_quick else [16, 20, 24]:
            minimum = MIN_RECOVERY_BY_COLUMN_COUNT.get(column_count, 0)
            compare_methods(study, shape, SIGNAL_GENERATORS[shape], 800, column_count,
                            minimum if shape in STRUCTURED_SHAPES else 0,
                            0.9 if (shape, column_count) == ("cross", 16) else 0)


def measure_held_out_shapes(study: Study) -> None:
    study.start_table("Held-out shapes", COLUMN_NAMES)
    for shape, generate_signal in HELD_OUT_GENERATORS.items():
        for column_count in (16, 24):
            compare_methods(study, shape, generate_signal, 800, column_count)


def measure_thesis_cases(study: Study) -> None:
    study.start_table("Thesis cases", COLUMN_NAMES)
    for row_count, column_count in [(400, 8), (800, 10)]:
        compare_methods(study, "spiral", SIGNAL_GENERATORS["spiral"], row_count, column_count, 0.99)


def measure_contaminated_shapes(study: Study) -> None:
    """1% of the rows have one value multiplied by 100. Recovery is computed on the other rows."""
    study.start_table("Contaminated shapes", COLUMN_NAMES[:4])
    db = open_database()
    for shape in STRUCTURED_SHAPES:
        rng, recoveries = create_rng(shape), []
        for _ in range(TABLE_COUNT):
            signal, rows = generate_mixed_table(shape, 800, 16, rng)
            rows[np.arange(8), rng.integers(16, size=8)] *= 100
            create_table(db, rows)
            projections = query_scores(db, refine=2), query_scores(db), query_scores(db, index="q0")
            recoveries.append([compute_recovery(signal[8:], scores[8:]) for scores in projections])
        refined, *unrefined = np.mean(recoveries, axis=0)
        study.add_row(f"{shape}, 800 × 16",
                      Metric(refined, 1, REFINED_TOLERANCE, MIN_RECOVERY_BY_COLUMN_COUNT[16]),
                      *(Metric(recovery, 1, UNREFINED_TOLERANCE) for recovery in unrefined))


def generate_randu_triples(seed: int) -> Array:
    """400 triples, in each of which 9x - 6y + z is an integer."""
    return np.reshape([seed * pow(65539, i, 2**31) % 2**31 for i in range(1, 1201)],
                      (400, 3)) / 2**31


def measure_lattice_direction(db: sqlite3.Connection, rows: Array) -> list[float]:
    """The angle between the first direction and (9, -6, 1), the chosen h, and the highest z of
    the bandwidths that are small enough to resolve the lattice planes."""
    create_table(db, rows)
    query = "SELECT coefficient FROM pp_vectors('t', ?) WHERE k = 1"
    direction = np.ravel(db.execute(query, [format_options(h="auto", estimator="u")]).fetchall())
    cosine = abs(direction @ [9, -6, 1]) / np.linalg.norm(direction) / np.sqrt(118)
    query = """SELECT max(bandwidth * is_best), max(z) FILTER (WHERE bandwidth < 0.15)
               FROM pp_bandwidth('t', ?)"""
    return [
        np.degrees(np.arccos(min(cosine, 1))), *db.execute(query, [format_options()]).fetchone()
    ]


def format_median_and_range(values: Array) -> str:
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def measure_randu(study: Study) -> None:
    db, rng = open_database(), create_rng("randu")
    seeds = [1, *(2 * rng.integers(2**30, size=TABLE_COUNT - 1) + 1).tolist()]
    randu_results = np.array([measure_lattice_direction(db, generate_randu_triples(seed))
                              for seed in seeds])
    pcg_results = np.array([measure_lattice_direction(db, rng.random((400, 3))) for _ in seeds])
    study.start_table("RANDU", ["Generator", "Angle in degrees", "Selected h",
                                "Maximum z below h = 0.15", "Maximum angle", "Minimum h"])
    study.add_row("RANDU", *map(format_median_and_range, randu_results.T),
                  Metric(max(randu_results[:, 0]), 0, 0.1, maximum=1, format_spec=".2f"), "")
    study.add_row("PCG64", *map(format_median_and_range, pcg_results.T), "",
                  Metric(min(pcg_results[:, 1]), 1, np.inf, minimum=0.15, format_spec=".2f"))


def main() -> None:
    study = Study("recovery")
    quick_parts = {"shapes": measure_tuning_shapes, "randu": measure_randu}
    study.run_parts(quick_parts if study.is_quick else {
        **quick_parts, "held-out": measure_held_out_shapes, "thesis": measure_thesis_cases,
        "outliers": measure_contaminated_shapes})


if __name__ == "__main__":
    main()
