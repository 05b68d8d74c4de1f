"""Tests of the comparison between a study and its baseline."""

import contextlib
import io
import math
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import baseline
from baseline import Metric, Study


def create_metric(value):
    return Metric(value, optimum=1, tolerance=0.05, minimum=0.9, format_spec=".1%")


def run_study(values, *arguments):
    """Runs a study with one row for each item of `values`, and returns its standard output."""
    with mock.patch("sys.argv", ["study", *arguments]), \
            contextlib.redirect_stdout(io.StringIO()) as output:
        study = Study("example")
        study.start_table("Power", ["Case", "Rate"])
        for label, value in values.items():
            study.add_row(label, create_metric(value))
        study.report_results()
    return output.getvalue()


class BaselineTest(unittest.TestCase):
    def setUp(self):
        directory = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.object(baseline, "BASELINE_DIRECTORY", Path(directory)))
        run_study({"met": 0.91, "unmet": 0.7}, "--record")

    def assert_study_fails(self, values, expected_message, *arguments):
        with self.assertRaisesRegex(SystemExit, expected_message):
            run_study(values, *arguments)

    def test_unmet_target_is_printed_without_failure(self):
        output = run_study({"met": 0.91, "unmet": 0.7})
        self.assertIn("unmet target: Power / unmet / Rate: 70.0%, target >= 0.9", output)
        self.assertNotIn("Power / met", output)

    def test_improvement_and_loss_within_tolerance_pass(self):
        run_study({"met": 1.0, "unmet": 0.65})

    def test_loss_beyond_tolerance_fails(self):
        self.assert_study_fails({"met": 0.91, "unmet": 0.649}, "regression: Power / unmet")

    def test_newly_unmet_target_fails_within_tolerance(self):
        self.assert_study_fails({"met": 0.89, "unmet": 0.7}, "regression: Power / met")

    def test_nan_fails(self):
        self.assert_study_fails({"met": 0.91, "unmet": math.nan}, "regression: Power / unmet")

    def test_added_or_removed_row_fails(self):
        self.assert_study_fails({"met": 0.91, "unmet": 0.7, "new": 1}, "no baseline: Power / new")
        self.assert_study_fails({"met": 0.91}, "not measured: Power / unmet")

    def test_quick_baseline_is_separate(self):
        self.assert_study_fails({"met": 0.91, "unmet": 0.7}, "no baseline", "--quick")


if __name__ == "__main__":
    unittest.main()
