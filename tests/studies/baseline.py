"""Prints a study's Markdown tables, and compares their metrics with a recorded baseline.

A baseline is the Markdown of an earlier run, in baselines/NAME.md or baselines/NAME-quick.md. A
metric is identified by its table's title, the first cell of its row, and its column. A study fails
on a regression, and if its metrics are not those of the baseline. An unmet target is only printed.
"""

import argparse
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from common import format_header, format_row

BASELINE_DIRECTORY = Path(__file__).with_name("baselines")


@dataclass
class Metric:
    """A measured `value`, whose target is the interval from `minimum` to `maximum`.

    It regresses if its distance from `optimum` exceeds the baseline's by more than `tolerance`, or
    if it misses a target that the baseline met. Both tests use the printed digits.
    """

    value: float
    optimum: float
    tolerance: float
    minimum: float = -math.inf
    maximum: float = math.inf
    format_spec: str = ".3f"
    suffix: str = ""

    def __str__(self) -> str:
        return format(self.value, self.format_spec) + self.suffix

    def meets_target(self, value: float) -> bool:
        return self.minimum <= value <= self.maximum

    def is_regression(self, baseline: float) -> bool:
        value = parse_number(str(self))
        loss = abs(value - self.optimum) - abs(baseline - self.optimum)
        is_within_tolerance = loss <= self.tolerance * (1 + 1e-9)  # false for NaN
        return not is_within_tolerance or (
            self.meets_target(baseline) and not self.meets_target(value)
            and not self.meets_target(self.value))

    def format_target(self) -> str:
        bounds = (">=", self.minimum), ("<=", self.maximum)
        return " and ".join(f"{sign} {bound:.3g}" for sign, bound in bounds if math.isfinite(bound))


def compute_rate_tolerance(rate: float, trial_count: float) -> float:
    """Three binomial standard errors of `rate`."""
    return 3 * math.sqrt(rate * (1 - rate) / trial_count)


def parse_number(text: str) -> float:
    """The number or percentage at the start of `text`, or NaN."""
    match = re.match(r"(-?[\d.]+(?:e[-+]\d+)?)(%?)", text)
    return float(match[1] + ("e-2" if match[2] else "")) if match else math.nan


def parse_tables(markdown: str) -> dict[tuple[str, str], dict[str, str]]:
    """Maps each table title and row label to the row's cells, by column name."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    title = ""
    column_names: list[str] = []
    for line in markdown.splitlines():
        if line.startswith("## "):
            title, column_names = line[3:], []
        elif line.startswith("| "):
            cells = [cell.strip() for cell in line[1:-1].split("|")]
            if column_names:
                rows[title, cells[0]] = dict(zip(column_names, cells, strict=True))
            else:
                column_names = cells
    return rows


class Study:
    """One run of the study `name`, configured by the command line."""

    def __init__(self, name: str, parser: argparse.ArgumentParser | None = None) -> None:
        parser = parser or argparse.ArgumentParser()
        parser.add_argument("filters", nargs="*", help="run only the parts or cases named")
        parser.add_argument("--quick", action="store_true", help="run the subset that CI runs")
        parser.add_argument("--record", action="store_true", help="replace the baseline")
        self.arguments = parser.parse_args()
        self.filters: list[str] = self.arguments.filters
        self.is_quick: bool = self.arguments.quick
        if self.arguments.record and self.filters:
            parser.error("--record replaces the whole baseline, so it accepts no filters")
        self.path = BASELINE_DIRECTORY / f"{name}{'-quick' * self.is_quick}.md"
        self.baseline = parse_tables(self.path.read_text("utf-8") if self.path.exists() else "")
        self.unmeasured_rows = set(self.baseline)
        self.title = ""
        self.column_names: Sequence[str] = []
        self.output_lines: list[str] = []
        self.unmet_targets: list[str] = []
        self.failures: list[str] = []

    def print_line(self, line: str) -> None:
        self.output_lines.append(line)
        print(line, flush=True)

    def start_table(self, title: str, column_names: Sequence[str]) -> None:
        self.title, self.column_names = title, column_names
        self.print_line(f"\n## {title}\n\n{format_header(column_names)}")

    def get_baseline(self, label: str, column_name: str) -> float:
        """The recorded value of a cell of the current table, or NaN."""
        return parse_number(self.baseline.get((self.title, label), {}).get(column_name, ""))

    def add_row(self, label: str, *cells: object) -> None:
        """Prints a row of the current table, and checks each cell that is a Metric."""
        self.print_line(format_row([label, *cells]))
        self.unmeasured_rows.discard((self.title, label))
        for column_name, cell in zip(self.column_names[1:], cells, strict=True):
            if not isinstance(cell, Metric):
                continue
            description = f"{self.title} / {label} / {column_name}: {cell}"
            baseline = self.get_baseline(label, column_name)
            if not cell.meets_target(cell.value):
                self.unmet_targets.append(f"{description}, target {cell.format_target()}")
            if math.isnan(baseline):
                self.failures.append(f"no baseline: {description}")
            elif cell.is_regression(baseline):
                self.failures.append(f"regression: {description}, baseline {baseline:g}, "
                                     f"tolerance {cell.tolerance:.2g}")

    def run_parts(self, parts: Mapping[str, Callable[["Study"], None]]) -> None:
        """Runs the parts that the filters name, or all of them, then reports the results."""
        if not set(self.filters) <= set(parts):
            sys.exit(f"unknown part in {self.filters}; expected any of {list(parts)}")
        for name in self.filters or parts:
            parts[name](self)
        self.report_results()

    def report_results(self) -> None:
        """Prints the unmet targets. Exits with status 1 on a failure, unless recording."""
        print()
        for description in self.unmet_targets:
            print(f"unmet target: {description}")
        if not self.filters:
            self.failures += [f"in the baseline but not measured: {title} / {label}"
                              for title, label in sorted(self.unmeasured_rows)]
        elif len(self.unmeasured_rows) == len(self.baseline):
            self.failures.append(f"no row of the baseline matches the filters {self.filters}")
        if self.arguments.record:
            self.path.write_text("\n".join(self.output_lines).lstrip() + "\n", "utf-8")
            print(*self.failures if self.baseline else [], f"recorded {self.path.name}", sep="\n")
        elif self.failures:
            sys.exit("\n".join(self.failures))
