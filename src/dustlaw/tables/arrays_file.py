"""Named arrays, with their units, from an HDF5 or FITS file that is more than one table."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Table
from astropy.utils.exceptions import AstropyWarning

from dustlaw.errors import InputError
from dustlaw.tables.columns import parse_unit

SIGNATURES = {b"\x89HDF": "hdf5", b"SIMP": "fits"}


@dataclass(frozen=True)
class Stored:
    """An array that is read only when it is sliced, and the unit that the file gives it."""

    name: str
    data: Any
    stated_unit: str | None

    def unit(self, given: Any, how_to_give: str) -> u.UnitBase:
        """Return the unit, on which the file and the user must agree."""
        units = {parse_unit(unit, self.name) for unit in (self.stated_unit, given) if unit}
        if not units:
            raise InputError(f"{self.name} has no unit. {how_to_give}")
        if len(units) > 1:
            raise InputError(f"The file has {self.name} in {self.stated_unit}, not {given}.")
        return units.pop()


def base_name(name: str) -> str:
    """Return an array's name in lower case, without its HDF5 groups."""
    return name.rpartition("/")[2].lower()


def table_of(arrays: Iterable[Stored], rows: int) -> Table:
    """Return, as a table, those arrays that have one value for each of ``rows`` rows."""
    table = Table()
    for array in (array for array in arrays if array.data.shape == (rows,)):
        values = np.array(array.data)
        table[array.name] = values.astype(str) if values.dtype.kind in "SO" else values
        table[array.name].unit = array.stated_unit
    return table


def binary_format(path: Path) -> str | None:
    """Return "hdf5" or "fits" if the file is one."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with path.open("rb") as stream:
        return SIGNATURES.get(stream.read(4))


def _from_hdf5(file: Any) -> Iterator[Stored]:
    names: list[str] = []
    file.visit(names.append)
    for name in names:
        dataset = file[name]
        if not hasattr(dataset, "dtype") or "__table_column_meta__" in name:
            continue
        if dataset.dtype.names:
            columns = Table.read(file, path=name, format="hdf5").itercols()
            yield from (Stored(c.name, np.asarray(c), c.unit and str(c.unit)) for c in columns)
            continue
        stated = [value for key, value in dataset.attrs.items() if key.lower() in ("unit", "units")]
        yield Stored(name, dataset, np.asarray(stated[0]).astype(str).item() if stated else None)


def _from_fits(hdus: Any) -> Iterator[Stored]:
    for hdu in hdus:
        if isinstance(hdu, fits.BinTableHDU):
            yield from (Stored(c.name, np.asarray(hdu.data[c.name]), c.unit) for c in hdu.columns)
        elif hdu.is_image and hdu.data is not None:
            yield Stored(hdu.name.lower(), hdu.data, hdu.header.get("BUNIT"))


@contextmanager
def stored_arrays(path: Path) -> Iterator[dict[str, Stored]]:
    """Yield every dataset, image and table column in a file, by name."""
    import h5py

    is_hdf5 = binary_format(path) == "hdf5"
    try:
        with (
            warnings.catch_warnings(action="ignore", category=AstropyWarning),
            h5py.File(path, "r", locking=False) if is_hdf5 else fits.open(path) as file,
        ):
            arrays: dict[str, Stored] = {}
            for array in (_from_hdf5 if is_hdf5 else _from_fits)(file):
                if arrays.setdefault(array.name, array) is not array:
                    raise InputError(f"{path} has more than one {array.name}; split it.")
            yield arrays
    except (OSError, TypeError) as error:
        raise InputError(f"{path} cannot be read; is it complete? {error}") from None
