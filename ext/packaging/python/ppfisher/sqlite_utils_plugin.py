"""sqlite-utils finds this through an entry point, and loads ppfisher on each connection."""

import sqlite3

from sqlite_utils import hookimpl

from . import load


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    load(conn)
