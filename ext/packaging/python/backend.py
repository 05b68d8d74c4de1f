"""The PEP 517 build backend, also run by `make wheel` and `make sdist`.

A wheel contains the package in this directory and the output of `make bundle`. A source
distribution contains the files that `make bundle` needs, at their paths in the repository.
"""

import base64
import gzip
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

BACKEND_DIRECTORY = Path(__file__).resolve().parent
PROJECT_ROOT = BACKEND_DIRECTORY.parents[2]
VERSION = re.findall(r"(?m)^VERSION := (.*)", (PROJECT_ROOT / "Makefile").read_text("utf-8"))[0]
SDIST_PATHS = ["Makefile", "README.md", "core", "ext", "sql"]

METADATA = f"""\
Metadata-Version: 2.2
Name: ppfisher
Version: {VERSION}
Summary: Projection pursuit for SQLite
Requires-Python: >=3.8
"""

WHEEL = """\
Wheel-Version: 1.0
Generator: ppfisher
Root-Is-Purelib: false
Tag: {tag}
"""

ENTRY_POINTS = """\
[datasette]
ppfisher = ppfisher.datasette_plugin

[sqlite_utils]
ppfisher = ppfisher.sqlite_utils_plugin
"""


def read_files(path: Path, base_directory: Path, prefix: str = "") -> "dict[str, bytes]":
    """Map each file at or under `path` to its content, keyed by `prefix` + relative path."""
    return {prefix + file.relative_to(base_directory).as_posix(): file.read_bytes()
            for file in [path, *sorted(path.rglob("*"))]
            if file.is_file() and "__pycache__" not in file.parts}


def format_record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(output_directory: str, bundle_directory: str,
                platform: str = sysconfig.get_platform()) -> str:
    tag = "py3-none-" + re.sub("[-.]", "_", platform)
    dist_info = f"ppfisher-{VERSION}.dist-info"
    files = {**read_files(BACKEND_DIRECTORY / "ppfisher", BACKEND_DIRECTORY),
             **read_files(Path(bundle_directory), Path(bundle_directory), "ppfisher/"),
             f"{dist_info}/METADATA": METADATA.encode(),
             f"{dist_info}/WHEEL": WHEEL.format(tag=tag).encode(),
             f"{dist_info}/entry_points.txt": ENTRY_POINTS.encode()}
    record = "".join(format_record_line(*item) for item in files.items())
    files[f"{dist_info}/RECORD"] = f"{record}{dist_info}/RECORD,,\n".encode()
    path = Path(output_directory, f"ppfisher-{VERSION}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # has a fixed timestamp, for reproducible builds
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path.name


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    """Compile against this system's glibc and OpenBLAS, and return the wheel's file name."""
    command = ["make", f"-j{os.cpu_count() or 1}", "bundle", "BUILD=build/pip", "OLDEST_GLIBC=",
               "OPENBLAS_VERSION="]
    if subprocess.run(command, cwd=PROJECT_ROOT).returncode != 0:
        sys.exit("make failed. ppfisher needs GCC 16 or Clang 22 (set CC to select it), SQLite's "
                 "headers, LAPACKE and OpenBLAS. On Debian:\n"
                 "  apt-get install make libsqlite3-dev liblapacke-dev libopenblas-pthread-dev")
    return write_wheel(wheel_directory, str(PROJECT_ROOT / "build/pip/bundle"))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Write the source distribution, and return its file name."""
    backend_path = BACKEND_DIRECTORY.relative_to(PROJECT_ROOT).as_posix()
    pyproject = (BACKEND_DIRECTORY / "pyproject.toml").read_text()
    files = {"PKG-INFO": METADATA.encode(),
             "pyproject.toml": pyproject.replace('["."]', f'["{backend_path}"]').encode()}
    for name in SDIST_PATHS:
        files.update(read_files(PROJECT_ROOT / name, PROJECT_ROOT))
    path = Path(sdist_directory, f"ppfisher-{VERSION}.tar.gz")
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.GzipFile(path, "wb", mtime=0) as stream, tarfile.TarFile(None, "w", stream) as sdist:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"ppfisher-{VERSION}/{name}")
            entry.size = len(content)
            sdist.addfile(entry, io.BytesIO(content))
    return path.name


if __name__ == "__main__":
    # Usage: backend.py sdist OUTPUT_DIRECTORY | wheel OUTPUT_DIRECTORY BUNDLE_DIRECTORY [PLATFORM]
    _, package_type, *arguments = sys.argv
    file_name = build_sdist(*arguments) if package_type == "sdist" else write_wheel(*arguments)
    print("wrote", Path(arguments[0], file_name))
