"""Fit one model to a table that is sharded over several database files, with Dask.

Each worker computes a state from its own shard, and the states are merged pairwise in a tree. A
state has a bounded size, so a worker's memory does not grow with the number of rows or shards. The
model is fitted from the merged state, and is sent back to the workers to score each shard.

    python3 sql/examples/dask_shards.py DIRECTORY

creates the shards in DIRECTORY from the sample cars, and starts two local workers. On a real
cluster, connect the Client to its scheduler instead. If a worker dies, Dask recomputes its states.
"""

import json
import logging
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dask.delayed import Delayed, delayed
from distributed import Client, Nanny, Scheduler, SpecCluster

EXTENSION = os.environ.get("PPFISHER_EXTENSION", "./ppfisher.so")
SAMPLES = Path(__file__).parent.parent / "data" / "samples.sql"

# pp_state defers the fit until the states are merged; pp_fit would fit every shard.
VARIABLES = ["mpg", "cylinders", "displacement", "horsepower", "weight", "acceleration"]
SPEC = json.dumps({"columns": VARIABLES})
STATE_QUERY = f"SELECT pp_state('{SPEC}', {', '.join(VARIABLES)}) FROM cars"

# Each shard has its own level of origin. Levels merge by name, and `types` gives every shard the
# same column types, whatever its rows.
MIXED_SPEC = json.dumps({"index": "pca", "columns": ["mpg", "weight", "origin"],
                         "categorical": True, "types": {"origin": "categorical"}})
MIXED_STATE_QUERY = f"SELECT pp_state('{MIXED_SPEC}', mpg, weight, origin) FROM cars"


@contextmanager
def open_database(path: Path | str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.enable_load_extension(True)
        db.load_extension(EXTENSION)
        yield db


def create_shard(directory: Path, origin: str) -> Path:
    shard = directory / f"{origin}.db"
    with open_database(shard) as db:
        db.executescript(SAMPLES.read_text())
        db.execute("DELETE FROM cars WHERE origin <> ?", [origin])
    return shard


def compute_state(shard: Path, query: str) -> bytes:
    with open_database(shard) as db:
        return db.execute(query).fetchone()[0]


def merge_states(first: bytes, second: bytes) -> bytes:
    with open_database(":memory:") as db:
        query = "SELECT pp_merge(column1) FROM (VALUES (?), (?))"
        return db.execute(query, [first, second]).fetchone()[0]


def fit_model(state: bytes) -> bytes:
    with open_database(":memory:") as db:
        return db.execute("SELECT pp_model(?)", [state]).fetchone()[0]


def build_merge_tree(shards: list[Path], query: str) -> Delayed:
    """Return the task that merges the states of `shards`. Dask frees each state once merged."""
    if len(shards) == 1:
        return delayed(compute_state)(shards[0], query)
    middle_index = len(shards) // 2
    return delayed(merge_states)(build_merge_tree(shards[:middle_index], query),
                                 build_merge_tree(shards[middle_index:], query))


def score_shard(shard: Path, model: bytes) -> int:
    """Write the shard's table `scores`, and return the number of rows with a score."""
    with open_database(shard) as db:
        db.execute("DROP TABLE IF EXISTS scores")
        db.execute("CREATE TABLE scores AS SELECT id, p1, p2 FROM pp_project('cars', ?)", [model])
        return db.execute("SELECT count(p1) FROM scores").fetchone()[0]


def create_loopback_cluster(directory: Path) -> SpecCluster:
    """Start two workers. LocalCluster would bind their status ports on every interface."""
    loopback_options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {"cls": Nanny, "options": {**loopback_options, "nthreads": 1,
                                        "local_directory": str(directory),
                                        "silence_logs": logging.WARNING}}
    return SpecCluster(scheduler={"cls": Scheduler, "options": loopback_options},
                       workers={"first": worker, "second": worker}, silence_logs=logging.WARNING)


def main(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    shards = [create_shard(directory, origin) for origin in ("Europe", "Japan", "USA")]
    with create_loopback_cluster(directory) as cluster, Client(cluster) as client:
        model = client.compute(delayed(fit_model)(build_merge_tree(shards, STATE_QUERY)))
        row_counts = client.gather(client.map(score_shard, shards, model=model))
        mixed_state = client.compute(build_merge_tree(shards, MIXED_STATE_QUERY))
        with open_database(":memory:") as db:
            for k, value in db.execute("SELECT k, eigenvalue FROM pp_eigen(?)", [model.result()]):
                print(f"eigenvalue {k}: {value:.4f}")
            query = "SELECT level, correlation FROM pp_vectors(?) WHERE k = 1 AND level NOT NULL"
            for level, correlation in db.execute(query, [mixed_state.result()]):
                print(f"origin = {level}: correlation {correlation:.4f} with the first component")
    for shard, row_count in zip(shards, row_counts):
        print(f"{shard.name}: {row_count} rows scored")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
