"""Reading numbers out of a table whose names and cells are as a person typed them."""

import re
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.errors import InputError, unknown
from dustlaw.tables.text import MISSING_TEXT

TRUE_TEXT = {"true": 1.0, "t": 1.0, "yes": 1.0, "y": 1.0, "<": 1.0}
FALSE_TEXT = {"false": 0.0, "f": 0.0, "no": 0.0, "n": 0.0}


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().lower())


def parse_unit(text: Any, name: str) -> u.UnitBase:
    """Return the unit that a user has named for something."""
    try:
        return u.Unit(text)
    except (ValueError, TypeError):
        raise InputError(f"{text!r}, given for {name}, is not a unit that astropy knows.") from None


class Columns:
    """A table's columns, found whatever their letter case.

    Attributes
    ----------
    problems
        For each row with a cell that is not a number, what it holds.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.problems: dict[int, str] = {}
        self._by_plain_name: dict[str, list[str]] = {}
        for name in table.colnames:
            self._by_plain_name.setdefault(_plain(name), []).append(name)

    def find(self, *names: str) -> str | None:
        """Return the table's spelling of the first of ``names`` that it has."""
        for name in names:
            if name in self.table.colnames:
                return name
            matches = self._by_plain_name.get(_plain(name), [])
            if len(matches) > 1:
                raise InputError(f"Both {' and '.join(matches)} could be the column {name}.")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, hint: str = "") -> str:
        """Return the table's spelling of a column that must be there."""
        if (found := self.find(name)) is None:
            raise unknown("column", name, self.table.colnames, hint)
        return found

    def numbers(self, name: str, words: dict[str, float] | None = None) -> Array:
        """Return a column as floats, with NaN for an empty cell or one noted in `problems`."""
        column = self.table[self.require(name)]
        if column.ndim != 1:
            raise InputError(f"The column {name} holds arrays, where one number a row is needed.")
        cells = np.asarray(getattr(column, "unmasked", np.ma.getdata(column)))
        if cells.dtype.kind in "biuf":
            values = cells.astype(float)
        else:
            values = np.array([self._number(name, *cell, words or {}) for cell in enumerate(cells)])
        values[np.broadcast_to(getattr(column, "mask", False), len(values))] = np.nan
        return values

    def _number(self, name: str, row: int, cell: Any, words: dict[str, float]) -> float:
        text = str(cell).strip().replace("\N{MINUS SIGN}", "-")
        if text in MISSING_TEXT:
            return np.nan
        try:
            return float(words.get(text.lower(), text))
        except ValueError:
            self.problems.setdefault(row, f"{text[:40]!r} in the column {name} is not a number.")
            return np.nan

    def flags(self, name: str) -> Array:
        """Return a column of yes and no. A blank, or a marker such as -99, is no."""
        return np.nan_to_num(self.numbers(name, TRUE_TEXT | FALSE_TEXT)) > 0

    def quantity(self, name: str, wanted: u.UnitBase, given: Any, how_to_give: str) -> Array:
        """Return a column in ``wanted``, from its unit in the file or else the one ``given``."""
        name = self.require(name)
        in_file = self.table[name].unit
        unit = in_file if given is None else parse_unit(given, name)
        if unit is None:
            raise InputError(f"The column {name} has no unit. {how_to_give}")
        if in_file is not None and not isinstance(in_file, u.UnrecognizedUnit) and in_file != unit:
            raise InputError(f"The file has {name} in {in_file}, but {unit} was given.")
        try:
            return (self.numbers(name) * unit).to_value(wanted)
        except (ValueError, TypeError):
            raise InputError(
                f"The column {name} is in {unit}, which is not like {wanted}."
            ) from None
