"""Datasette finds this through an entry point, and loads ppfisher on each connection."""

import sqlite3

from datasette import hookimpl

from . import load


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    load(conn)
