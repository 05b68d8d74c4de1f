"""Projection pursuit for SQLite.

    db = sqlite3.connect(":memory:")
    ppfisher.load(db)
    ppfisher.load_samples(db)
    db.execute("SELECT k, eigenvalue FROM pp_eigen('cars')").fetchall()
"""

import sqlite3
from pathlib import Path

__all__ = ["load", "load_samples", "loadable_path"]

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
__version__ = (_PACKAGE_DIRECTORY / "VERSION").read_text().strip()


def loadable_path() -> str:
    """The extension's path, without the suffix that SQLite adds."""
    return str(_PACKAGE_DIRECTORY / "ppfisher")


def load(db: sqlite3.Connection) -> None:
    """Adds the pp_ functions to a connection. Extension loading stays disabled if it was."""
    if not hasattr(db, "load_extension"):
        raise sqlite3.NotSupportedError(
            "This Python cannot load SQLite extensions. Use one that can, such as your Linux "
            "distribution's, Homebrew's or conda-forge's, or build it with "
            "--enable-loadable-sqlite-extensions (in PYTHON_CONFIGURE_OPTS, for pyenv).")
    try:
        db.load_extension(loadable_path())
        return
    except Exception as error:  # drivers other than sqlite3 raise their own exception types
        if "not authorized" not in str(error):
            raise
    db.enable_load_extension(True)
    try:
        db.load_extension(loadable_path())
    finally:
        db.enable_load_extension(False)


def load_samples(db: sqlite3.Connection) -> None:
    """Creates the manual's tables in the database: cars, iris, iris_fisher and states."""
    db.executescript((_PACKAGE_DIRECTORY / "samples.sql").read_text(encoding="utf-8"))
