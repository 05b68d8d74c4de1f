"""The extension in Python. Library load order matters, so each test runs in a new process."""

import ctypes
import json
import multiprocessing
import os
import sqlite3
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import threadpoolctl

TABLE_7_11 = [1.3433, 0.5825, 0.5222, 0.5008, 0.4352, 0.3936]  # Hui (2008), the cars
TIMEOUT_SECONDS = 120  # a process that runs longer is treated as hung

# Enough rows that a fit starts threads.
BIG_TABLE = """
CREATE TABLE big AS
WITH RECURSIVE counter(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter LIMIT 3000)
SELECT i * i % 101 AS a, i * i % 103 AS b, i * i % 107 AS c FROM counter
"""


def open_database():
    db = sqlite3.connect(":memory:")
    db.enable_load_extension(True)
    db.load_extension(os.environ.get("PPFISHER_EXTENSION", "./ppfisher.so"))
    db.executescript(Path("sql/data/samples.sql").read_text() + BIG_TABLE)
    return db


def query_eigenvalues(table):
    with closing(open_database()) as db:
        rows = db.execute("SELECT eigenvalue FROM pp_eigen(?, ?)",
                          [table, json.dumps({"threads": 2})])
        return [value for value, in rows]


def check_cars():
    assert [round(value, 4) for value in query_eigenvalues("cars")] == TABLE_7_11


def check_numpy():
    """A product large enough for OpenBLAS's threads."""
    import numpy as np
    ones = np.ones((400, 400))
    assert (ones @ ones == 400).all()


def run_in_process(start_method, function):
    process = multiprocessing.get_context(start_method).Process(target=function)
    process.start()
    process.join(TIMEOUT_SECONDS)
    exit_code = process.exitcode
    process.kill()
    return exit_code


def list_numpy_blas_pools():
    """Return the path and thread count of each BLAS library in the process."""
    check_numpy()
    return [(pool["filepath"], pool["num_threads"]) for pool in threadpoolctl.threadpool_info()]


def assert_no_global_blas_symbols():
    """A library loaded later binds to global symbols before those of its own BLAS."""
    assert not any(hasattr(ctypes.CDLL(None), name) for name in ("cblas_dgemm", "dgemm_"))


def check_numpy_imported_first():
    before = list_numpy_blas_pools()
    check_cars()
    assert list_numpy_blas_pools() == before


def check_numpy_imported_second():
    os.environ["OPENBLAS_NUM_THREADS"] = "2"
    check_cars()
    assert_no_global_blas_symbols()
    thread_counts = [thread_count for _, thread_count in list_numpy_blas_pools()]
    assert thread_counts == [min(2, len(os.sched_getaffinity(0)))]
    check_cars()


def check_concurrent_fits():
    expected = query_eigenvalues("big")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(query_eigenvalues, ["big"] * 12)) == [expected] * 12


def check_fit_after_fork():
    check_numpy()
    before = query_eigenvalues("big")

    def fit_again():
        assert query_eigenvalues("big") == before
        check_numpy()

    assert run_in_process("fork", fit_again) == 0
    fit_again()


class Python(unittest.TestCase):
    def assert_exits_successfully(self, function):
        self.assertEqual(run_in_process("spawn", function), 0)

    def test_numpy_imported_before(self):
        self.assert_exits_successfully(check_numpy_imported_first)

    def test_numpy_imported_after(self):
        self.assert_exits_successfully(check_numpy_imported_second)

    def test_concurrent_fits_are_bit_identical(self):
        self.assert_exits_successfully(check_concurrent_fits)

    def test_parent_and_child_fit_after_a_fork(self):
        self.assert_exits_successfully(check_fit_after_fork)

    def test_bad_input_raises(self):
        with self.assertRaisesRegex(sqlite3.Error, "pp_eigen.*missing_table"):
            query_eigenvalues("missing_table")
