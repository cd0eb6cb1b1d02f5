"""Opening a table of any format."""

import warnings
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from statistics import mode

import numpy as np
from astropy.io import fits, registry
from astropy.table import Table
from astropy.utils.exceptions import AstropyWarning

from dustlaw.errors import InputError
from dustlaw.tables.arrays_file import stored_arrays, table_of
from dustlaw.tables.text import MISSING_TEXT, parse_text

MAX_BYTES = 8 * 2**30
MAX_TEXT_BYTES = 2 * 2**30
BINARY_FORMATS = {"fits", "hdf5", "votable", "parquet"}
ID_COLUMNS = ("id", "name", "galaxy_id", "objid")


def _read_fits(path: Path) -> Table:
    with fits.open(path, memmap=False, character_as_bytes=False) as hdus:
        hdu = next((h for h in hdus if isinstance(h, fits.BinTableHDU | fits.TableHDU)), None)
        if hdu is None:
            raise InputError(f"{path} has no table in it.")
        if isinstance(hdu, fits.BinTableHDU):
            return Table.read(hdu, unit_parse_strict="silent")
        # astropy cannot convert VizieR's '---' in an ASCII table, so take those fields as text.
        raw = hdu.data.view(type=np.ndarray)
        table = Table()
        for column in hdu.columns:
            try:
                table[column.name] = hdu.data[column.name]
            except ValueError:
                cells = [cell.decode().strip() for cell in raw[column.name]]
                table[column.name] = [float("nan" if c in MISSING_TEXT else c) for c in cells]
            if column.null is not None and table[column.name].dtype.kind == "f":
                nulls = [
                    cell.decode().strip() == str(column.null).strip() for cell in raw[column.name]
                ]
                table[column.name][nulls] = float("nan")
            table[column.name].unit = column.unit
        return table


def _read_hdf5(path: Path) -> Table:
    """Read the file's table, or else the datasets of the commonest length as its columns."""
    try:
        return Table.read(path, format="hdf5")
    except ValueError:
        with stored_arrays(path) as arrays:
            lengths = [len(array.data) for array in arrays.values() if array.data.ndim == 1]
            if sum(lengths) * 8 > MAX_BYTES:
                raise InputError("its columns are over 8 GB; keep only those needed.") from None
            return table_of(arrays.values(), mode(lengths or [0]))


def _read_text(path: Path, text_columns: Collection[str]) -> Table:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is over 2 GB of text; save it as FITS or HDF5.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text, FITS, HDF5 or a VOTable. From a spreadsheet, save it as "
            "'CSV UTF-8'."
        ) from None
    if text.startswith("# %ECSV"):
        return Table.read(text.splitlines(), format="ascii.ecsv")
    if "byte-by-byte description" in text[:100_000].lower():
        return Table.read(text.splitlines(), format="ascii.cds")
    readme = path.with_name("ReadMe")
    if path.suffix == ".dat" and readme.exists() and path.name in readme.read_text("latin-1"):
        return Table.read(path, format="ascii.cds", readme=str(readme))
    return parse_text(text, text_columns)


def read_table(path: str | PathLike[str], text_columns: Collection[str] = ID_COLUMNS) -> Table:
    """Read a FITS, HDF5, VOTable, ECSV, CDS or delimited text table.

    In delimited text, ``text_columns`` stay as written, so that an id of 007 does not become 7.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 8 GB; split it, or keep only the columns needed.")
    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore", AstropyWarning)  # about style, not content
            found = registry.identify_format("read", Table, str(path), stream, [], {})
            binary = sorted(BINARY_FORMATS.intersection(found))
            if not binary:
                table = _read_text(path, text_columns)
            elif reader := {"fits": _read_fits, "hdf5": _read_hdf5}.get(binary[0]):
                table = reader(path)
            else:
                table = Table.read(path, format=binary[0])
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    except (OSError, ValueError, TypeError, KeyError, IndexError) as error:
        raise InputError(f"{path} cannot be read as a table; is it complete? {error}") from None
    if not len(table):
        raise InputError(f"{path} has no rows.")
    table.convert_bytestring_to_unicode()
    return table
