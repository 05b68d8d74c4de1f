"""The Python and npm packages, installed in a temporary directory and run from there.

clients.mk builds them, and passes their paths and the tools' paths in environment variables.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path
from urllib.parse import urlencode

TABLE_7_11 = [1.3433, 0.5825, 0.5222, 0.5008, 0.4352, 0.3936]  # Hui (2008), the cars
QUERY = "SELECT round(eigenvalue, 4) FROM pp_eigen('cars')"
PROJECT_ROOT = Path.cwd()
WHEEL, SDIST, NPM_PACKAGE, SYSROOT, HOSTS = (
    Path(os.environ[name]).resolve()
    for name in ("WHEEL", "SDIST", "NPM_PACKAGE", "SYSROOT", "HOSTS"))

CARS_SCRIPT = f"""
import sqlite3, ppfisher
db = sqlite3.connect("cars.db")
ppfisher.load(db)
ppfisher.load_samples(db)
print([value for value, in db.execute("{QUERY}")])
"""


def read_manual_blocks(language):
    page = (PROJECT_ROOT / "sql/manual/clients.md").read_text()
    return "\n".join(re.findall(f"^```{language}\n(.*?)^```$", page, re.DOTALL | re.MULTILINE))


class TemporaryDirectoryTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory(" with spaces")))

    def run_command(self, *command, **variables):
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith("MAKE")}
        environment = {**inherited, "PYTHONPATH": str(self.directory / "site"), **variables}
        return subprocess.check_output(command, text=True, cwd=self.directory, env=environment)

    def pip_install(self, source, **variables):
        self.run_command(sys.executable, "-m", "pip", "install", "--quiet", "--no-index",
                         "--no-cache-dir", "--root-user-action=ignore", "--target=site", source,
                         **variables)

    def run_python(self, script):
        return self.run_command(sys.executable, "-c", script)


class Wheel(TemporaryDirectoryTest):
    def setUp(self):
        super().setUp()
        self.pip_install(WHEEL)
        self.cars = json.loads(self.run_python(CARS_SCRIPT))

    def test_the_cars(self):
        self.assertEqual(self.cars, TABLE_7_11)

    def test_load_preserves_enable_load_extension(self):
        script = ("import sqlite3, ppfisher\n"
                  "db = sqlite3.connect('cars.db')\n"
                  "db.enable_load_extension({})\n"
                  "ppfisher.load(db)\n"
                  "db.execute('SELECT pp_version()')\n"
                  "try:\n  db.load_extension(ppfisher.loadable_path())\n"
                  "except sqlite3.Error as error:\n  print(error)")
        self.assertEqual(self.run_python(script.format(True)), "")
        self.assertIn("not authorized", self.run_python(script.format(False)))

    def test_missing_extension_support_names_the_configure_option(self):
        output = self.run_python("import ppfisher\ntry:\n  ppfisher.load(object())\n"
                                 "except Exception as error:\n  print(error)")
        self.assertIn("--enable-loadable-sqlite-extensions", output)

    def test_wheel_includes_types_and_licences(self):
        with zipfile.ZipFile(WHEEL) as wheel:
            self.assertIn("ppfisher/py.typed", wheel.namelist())
            for name in ("OpenBLAS", "LAPACK"):
                self.assertIn(b"Redistribution", wheel.read(f"ppfisher/licenses/{name}.txt"))

    def test_glibc_2_28_runs_it(self):
        libraries = SYSROOT / "lib64"
        output = self.run_command(libraries / "ld-2.28.so", "--library-path", libraries,
                                  HOSTS / "bin/sqlite3", "cars.db", ".load site/ppfisher/ppfisher",
                                  QUERY)
        self.assertEqual(list(map(float, output.split())), TABLE_7_11)

    def test_datasette_finds_the_plugin(self):
        url = "/cars.json?" + urlencode({"sql": QUERY, "_shape": "arrayfirst"})
        output = self.run_command(HOSTS / "bin/datasette", "cars.db", "--get", url)
        self.assertEqual(json.loads(output), TABLE_7_11)

    def test_datasette_stops_a_long_query(self):
        query = "SELECT * FROM pp_test('cars', '{\"replicates\": 1000000}')"
        with self.assertRaises(subprocess.CalledProcessError) as raised:
            self.run_command(HOSTS / "bin/datasette", "cars.db", "--get",
                             "/cars.json?" + urlencode({"sql": query}))
        self.assertIn("SQL query took too long", raised.exception.output)

    def test_sqlite_utils_finds_the_plugin(self):
        output = self.run_command(HOSTS / "bin/sqlite-utils", "cars.db", QUERY, "--raw-lines")
        self.assertEqual(list(map(float, output.split())), TABLE_7_11)

    def test_the_manual(self):
        """Run as a notebook's cell, whose last value is the plot."""
        output = self.run_python(
            "from IPython.core.interactiveshell import InteractiveShell\n"
            "shell = InteractiveShell.instance()\n"
            f"cell = shell.run_cell({read_manual_blocks('python')!r})\n"
            "cell.raise_error()\n"
            "print(shell.display_formatter.format(cell.result)[0]['image/svg+xml'])")
        self.assertRegex(output, r"(?s)1\.3432.*<svg")


class SourceInstall(TemporaryDirectoryTest):
    @unittest.skipUnless((PROJECT_ROOT / ".git").exists(), "this is not a git checkout")
    def test_git_url_runs_the_cars(self):
        """This installs the last commit, not the working tree."""
        url = f"git+{PROJECT_ROOT.as_uri()}#subdirectory=ext/packaging/python"
        self.pip_install(url, CFLAGS="-O0")
        self.assertEqual(json.loads(self.run_python(CARS_SCRIPT)), TABLE_7_11)

    def test_sdist_runs_the_cars(self):
        self.pip_install(SDIST, CFLAGS="-O0")
        self.assertEqual(json.loads(self.run_python(CARS_SCRIPT)), TABLE_7_11)


class Npm(TemporaryDirectoryTest):
    def test_the_manual(self):
        self.run_command("npm", "install", "--offline", "--no-audit", "--no-fund", NPM_PACKAGE)
        self.assertIn("1.3432", self.run_command("node", "-e", read_manual_blocks("js")))
        licences = self.directory / "node_modules/ppfisher/licenses"
        self.assertLessEqual({"OpenBLAS.txt", "LAPACK.txt"}, set(os.listdir(licences)))
