"""Real tables with class labels, from R packages and scikit-learn."""

import csv
import functools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets

from common import Array, create_rng

Labels = NDArray[np.int64]

MAX_ROW_COUNT = 1500


def read_r_tables(subset: str) -> Iterator[tuple[str, Array, Labels]]:
    with tempfile.TemporaryDirectory() as output_directory:
        script_path = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script_path, output_directory, subset], check=True)
        for path in sorted(Path(output_directory).iterdir(), key=lambda path: path.name.lower()):
            fields = np.array(list(csv.reader(path.read_text().splitlines()))[1:])
            labels = np.unique(fields[:, -1], return_inverse=True)[1]
            yield path.stem, fields[:, :-1].astype(float), labels


@functools.cache
def load_labelled_tables(subset: str = "tuning") -> list[tuple[str, Array, Labels]]:
    """The "tuning" or "held-out" tables, sampled to MAX_ROW_COUNT, without constant columns."""
    tables = list(read_r_tables(subset))
    for name in ("breast_cancer", "digits", "wine") if subset == "tuning" else ():
        dataset = getattr(datasets, f"load_{name}")()
        tables.append((f"sklearn {name}", dataset.data, dataset.target))
    sampled_tables = []
    for name, rows, labels in tables:
        row_indices = np.sort(create_rng(name).permutation(len(rows))[:MAX_ROW_COUNT])
        sample = rows[row_indices]
        sampled_tables.append((name, sample[:, sample.std(axis=0) > 0], labels[row_indices]))
    return sampled_tables
