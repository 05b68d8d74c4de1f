"""`make install` and `make deb`, unpacked in a temporary directory and used from there."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def run_command(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def list_files(directory):
    return [path for path in directory.rglob("*") if not path.is_dir()]


class Install(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(" with spaces")))

    def assert_usable(self, prefix):
        """The bare name loads, and the installed demo finds the installed samples."""
        library, = prefix.rglob("libppfisher.so")
        data_directory = prefix / "share/ppfisher"
        environment = {**os.environ, "LD_LIBRARY_PATH": str(library.parent)}
        output = run_command("sqlite3", "-bail", ":memory:", ".load ppfisher", ".read sql/demo.sql",
                             cwd=data_directory, env=environment)
        self.assertIn("1.3433", output)
        self.assertEqual(sorted(os.listdir(data_directory / "sql/manual")),
                         sorted(os.listdir("sql/manual")))

    def test_install_then_uninstall(self):
        make_variables = [f"DESTDIR={self.root}", "PREFIX=/opt/statistics"]
        run_command("make", "install", *make_variables)
        self.assert_usable(self.root / "opt/statistics")
        run_command("make", "uninstall", *make_variables)
        self.assertEqual(list_files(self.root), [])

    def test_debian_package(self):
        package = max(Path("build").glob("ppfisher_*.deb"), key=os.path.getmtime)
        run_command("dpkg-deb", "--extract", package, self.root)
        self.assert_usable(self.root / "usr")
        depends = run_command("dpkg-deb", "--field", package, "Depends")
        self.assertRegex(depends, r"^libc6 [^,]*$")

    def test_only_the_entry_point_is_exported(self):
        # Hosts load extensions with RTLD_GLOBAL, so any other symbol could interpose on theirs.
        symbols = run_command("nm", "--dynamic", "--defined-only", "--just-symbols",
                              os.environ["PPFISHER_EXTENSION"])
        self.assertEqual(symbols.split(), ["sqlite3_ppfisher_init"])
