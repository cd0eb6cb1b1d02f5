"""Writing a table a part at a time, in the format that its file name asks for."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.table import Table
from astropy.utils.exceptions import AstropyWarning

from dustlaw.errors import InputError
from dustlaw.files import atomic_stream, ecsv_text, make_folder

SUFFIXES = (".ecsv", ".csv", ".fits", ".h5", ".hdf5")
FITS_BLOCK = 2880


def check_output(path: str | PathLike[str], *inputs: str | PathLike[str]) -> Path:
    """Return ``path`` if a table can be written there without replacing any of ``inputs``."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The name {path.name} must end in one of {', '.join(SUFFIXES)}.")
    if path.exists() and any(Path(one).exists() and path.samefile(one) for one in inputs):
        raise InputError(f"{path} is the input; write to another file.")
    make_folder(path.parent)
    return path


def _write_text(parts: Iterator[Table], stream: BinaryIO, ecsv: bool) -> None:
    for number, part in enumerate(parts):
        if ecsv:
            text = ecsv_text(part)
        else:
            part.write(buffer := io.StringIO(), format="ascii.csv")
            text = buffer.getvalue()
        start = 0
        while number and ecsv and text.startswith("#", start):
            start = text.index("\n", start) + 1
        stream.write(text[text.index("\n", start) + 1 if number else 0 :].encode())


def _write_fits(parts: Iterator[Table], stream: BinaryIO, rows: int) -> None:
    stream.write(fits.PrimaryHDU().header.tostring().encode())
    for number, part in enumerate(parts):
        hdu = fits.table_to_hdu(part, character_as_bytes=True)
        hdu.writeto(buffer := io.BytesIO())
        size, header = hdu.size, hdu.header.copy()
        if not number:
            header["NAXIS2"] = rows
            stream.write(header.tostring().encode())
        end = buffer.tell() - -size % FITS_BLOCK
        stream.write(buffer.getbuffer()[end - size : end])
    stream.write(bytes(-stream.tell() % FITS_BLOCK))


class _OneError(AbstractContextManager):
    """A stream that keeps its first error for the end: h5py cannot close a file after one."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._error: OSError | None = None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._stream, name)

        def guarded(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except OSError as error:
                self._error = self._error or error
                return 0

        return guarded

    def __exit__(self, *_: Any) -> None:
        if self._error:
            raise self._error


def _without_masks(part: Table) -> Table:
    """HDF5 has no mark for a missing cell, so use NaN, or no text."""
    for column in part.itercols():
        if hasattr(column, "mask"):
            is_text = column.dtype.kind == "S"
            if column.dtype.kind in "iu" and np.any(abs(column.filled(0)) > 2**53):
                raise InputError(
                    f"HDF5 cannot hold both the blanks and the long integers of {column.name}; "
                    "write FITS or ECSV."
                )
            part[column.name] = (
                column.filled("") if is_text else column.astype(float).filled(np.nan)
            )
    return part


def _write_hdf5(parts: Iterator[Table], stream: BinaryIO, rows: int) -> None:
    import h5py

    with _OneError(stream) as guarded, h5py.File(guarded, "w") as file:
        start = 0
        for part in parts:
            part = _without_masks(part)
            records = part.as_array()
            if not start:  # for astropy's record of the units
                part[:1].write(file, format="hdf5", path="table", serialize_meta=True)
                del file["table"]
                file.create_dataset("table", (rows,), records.dtype)
            file["table"][start : start + len(part)] = records
            start += len(part)


def _for_binary(parts: Iterable[Table]) -> Iterator[Table]:
    for part in parts:
        part = part.copy(copy_data=False)
        for column in part.itercols():
            if column.dtype.kind == "U":
                try:
                    part[column.name] = column.astype(f"S{column.dtype.itemsize // 4}")
                except UnicodeEncodeError:
                    raise InputError(
                        f"The column {column.name} has text that is not ASCII; write ECSV or CSV."
                    ) from None
        yield part


def write_parts(parts: Iterable[Table], rows: int, path: str | PathLike[str]) -> None:
    """Write tables with the same columns, and ``rows`` rows in all, as one; or write nothing."""
    suffix = check_output(path).suffix.lower()
    with atomic_stream(Path(path)) as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore", AstropyWarning)  # about style, not content
        if suffix.endswith("csv"):
            _write_text(iter(parts), stream, ecsv=suffix == ".ecsv")
        else:
            (_write_fits if suffix == ".fits" else _write_hdf5)(_for_binary(parts), stream, rows)


def beside(given: Table, added: Table) -> Table:
    """Return both tables' columns. One of ``given`` whose name is taken becomes input_<name>."""
    taken = {name.lower() for name in added.colnames}
    names = []
    for name in given.colnames:
        while name.lower() in taken:
            name = f"input_{name}"
        names.append(name)
        taken.add(name.lower())
    return Table([*given.itercols(), *added.itercols()], names=names + added.colnames, copy=False)
