"""The Dask example matches a single fit of the unsharded table."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path

import numpy as np
from distributed import Client

from sql.examples import dask_shards
from tests.clients.test_python import TABLE_7_11, TIMEOUT_SECONDS, open_database


class Dask(unittest.TestCase):
    def test_shards_are_scored_by_the_fit_of_all_rows(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        output = subprocess.check_output(
            [sys.executable, "sql/examples/dask_shards.py", directory], text=True,
            timeout=TIMEOUT_SECONDS)
        printed_values = re.findall(r"eigenvalue \d: (.*)", output)
        self.assertEqual([float(value) for value in printed_values], TABLE_7_11)

        scores = {}
        for shard in directory.glob("*.db"):
            with closing(sqlite3.connect(shard)) as db:
                scores.update(db.execute("SELECT id, p1 FROM scores WHERE p1 IS NOT NULL"))
        with closing(open_database()) as db:
            expected = dict(db.execute("SELECT id, p1 FROM pp_project('cars') WHERE p1 NOTNULL"))
            correlations = db.execute(
                "SELECT level, format('%.4f', correlation) FROM pp_vectors('cars', ?) "
                "WHERE k = 1 AND level NOT NULL", [dask_shards.MIXED_SPEC]).fetchall()
        self.assertEqual(len(correlations), 3)
        self.assertEqual(re.findall(r"origin = (\w+): correlation (\S+)", output), correlations)
        self.assertEqual(len(expected), 392)
        self.assertEqual(scores.keys(), expected.keys())
        for key, value in expected.items():
            self.assertAlmostEqual(scores[key], value, delta=1e-9)

    def test_merge_tree_recovers_from_a_killed_worker(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        rng = np.random.default_rng(0)
        shard_rows = [rng.normal(i / 8, 1, (20000, 3)) @ np.triu(np.ones((3, 3)))
                      for i in range(32)]
        shards = [directory / f"{i}.db" for i in range(len(shard_rows))]
        for shard, rows in zip(shards, shard_rows):
            with closing(sqlite3.connect(shard)) as db, db:
                db.execute("CREATE TABLE t(a, b, c)")
                db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows.tolist())
        query = """SELECT pp_state('{"index": "pca", "sample": 1000}', a, b, c) FROM t"""

        cluster = self.enterContext(dask_shards.create_loopback_cluster(directory))
        client = self.enterContext(Client(cluster))
        client.wait_for_workers(2)
        worker_pids = client.run(os.getpid)
        future = client.compute(dask_shards.build_merge_tree(shards, query))
        max_key_count, killed_pid, deadline = 0, None, time.monotonic() + TIMEOUT_SECONDS
        while not future.done() and time.monotonic() < deadline:
            keys_by_worker = client.has_what()
            max_key_count = max([max_key_count, *map(len, keys_by_worker.values())])
            for worker, keys in keys_by_worker.items():
                if killed_pid is None and any(key.startswith("merge_states") for key in keys):
                    killed_pid = worker_pids[worker]
                    os.kill(killed_pid, signal.SIGKILL)
                    self.assertFalse(future.done())
        state = future.result(timeout=TIMEOUT_SECONDS)
        client.wait_for_workers(2)  # or its replacement would be closed while it starts

        self.assertIsNotNone(killed_pid)
        self.assertLess(max_key_count, len(shards) // 2)
        self.assertLess(len(state), 40000)
        with closing(open_database()) as db:
            actual = db.execute("SELECT eigenvalue, n FROM pp_eigen(?)", [state]).fetchall()
        all_rows = np.vstack(shard_rows)
        eigenvalues = np.linalg.eigvalsh(np.corrcoef(all_rows.T))[::-1]
        np.testing.assert_allclose(actual, [(value, len(all_rows)) for value in eigenvalues],
                                   rtol=1e-10)
