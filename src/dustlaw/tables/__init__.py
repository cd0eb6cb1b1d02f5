"""Users' tables, as they really save them."""

from dustlaw.tables.columns import Columns
from dustlaw.tables.read import read_table

__all__ = ["Columns", "read_table"]
