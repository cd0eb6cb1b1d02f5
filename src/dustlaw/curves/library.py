"""A library of attenuation curves on one wavelength grid."""

import re
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array, angstroms
from dustlaw.errors import InputError
from dustlaw.laws.sommovigo26 import V_BAND_AA
from dustlaw.tables import Columns, read_table
from dustlaw.tables.arrays_file import Stored, base_name, binary_format, stored_arrays, table_of
from dustlaw.tables.read import MAX_BYTES

FITTED_AA = (912.0, 1e4)  # the paper fits 0.1-1 µm
MAX_JUMP = 0.5  # in A/A_V between neighbours redward of V (section IV.2)
MARKER = -98.0  # magnitudes; anything below stands for a missing value
MAX_POINTS = 20_000
CELLS = 100_000  # worked on at a time, which keeps them in the processor's cache
CURVE_COLUMN = re.compile(r"a[_ ](\d+(?:\.\d*)?)", re.IGNORECASE)
WAVELENGTH_NAMES = ("wavelength", "wavelengths", "wave", "lam", "lambda")
MATRIX_NAMES = ("attenuation", "curves", "a_lambda")


def _value_at(wave_aa: Array, curves: Array, at_aa: float) -> Array:
    """Interpolate each curve as a power law between its nearest points either side."""
    finite, rows = np.isfinite(curves), np.arange(len(curves))
    distance = np.log(wave_aa / at_aa)
    distance[abs(distance) < 1e-4] = 0  # a column's name is rounded to 1 Å
    to_blue, to_red = finite & (distance <= 0), finite & (distance >= 0)
    blue, red = len(wave_aa) - 1 - np.argmax(to_blue[:, ::-1], axis=1), np.argmax(to_red, axis=1)
    low, high = curves[rows, blue], curves[rows, red]
    share = -distance[blue] / np.maximum(distance[red] - distance[blue], 1e-300)
    with np.errstate(all="ignore"):
        value = np.where(low * high > 0, low * (high / low) ** share, low + (high - low) * share)
    return np.where(to_blue[rows, blue] & to_red[rows, red], value, np.nan)


class CurveLibrary:
    """Attenuation curves, in magnitudes or normalised. NaN is a gap.

    Only points from 912 Å to 1 µm are used, as in the paper.

    Parameters
    ----------
    wavelength
        A Quantity, which must reach either side of the V band.
    attenuation
        An array of shape (curves, wavelengths).
    table
        Other columns, a row per curve.
    """

    def __init__(
        self, wavelength: u.Quantity, attenuation: Any, table: Table | None = None
    ) -> None:
        wave_aa, matrix = np.atleast_1d(angstroms(wavelength)), np.atleast_2d(attenuation)
        matrix = np.asarray(np.ma.filled(matrix, np.nan))
        self.table = Table() if table is None else table
        if matrix.shape[1:] != wave_aa.shape or len(self.table) not in (0, len(matrix)):
            raise InputError(
                f"There are {wave_aa.size} wavelengths and {len(self.table)} table rows, "
                f"for curves of shape {matrix.shape}."
            )
        if not len(matrix) or matrix.dtype.kind not in "fiu":
            raise InputError("The curves must be numbers, and there must be some.")
        if len(np.unique(wave_aa)) < len(wave_aa) or not np.isfinite(wave_aa).all():
            raise InputError("The wavelengths must be finite, and all different.")
        order = np.argsort(wave_aa)
        fitted = (wave_aa[order] >= FITTED_AA[0] - 0.5) & (wave_aa[order] <= FITTED_AA[1] + 0.5)
        self.wave_aa = wave_aa[order][fitted]
        if not (np.any(self.wave_aa < 5500.5) and np.any(self.wave_aa > 5499.5)):
            raise InputError(
                f"The wavelengths span {wave_aa.min():g} to {wave_aa.max():g} Å, with no points "
                "either side of V between 912 Å and 1 µm. Is their unit right? A_<number> means Å."
            )
        if len(self.wave_aa) > MAX_POINTS:
            raise InputError(f"A curve may have at most {MAX_POINTS} points; rebin them.")
        self._matrix, self._used = matrix, order[fitted]

    def __len__(self) -> int:
        return len(self._matrix)

    def __repr__(self) -> str:
        return f"<CurveLibrary of {len(self)} curves at {len(self.wave_aa)} wavelengths>"

    def batches(self, rows: slice = slice(None)) -> list[slice]:
        """Split some rows into batches of a convenient size."""
        (start, stop, _), size = rows.indices(len(self)), max(CELLS // len(self.wave_aa), 1)
        return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]

    def _attenuation(self, rows: Any) -> Array:
        curves = self._matrix[rows].take(self._used, axis=1).astype(float, copy=False)
        curves[(curves < MARKER) & (curves > -np.inf)] = np.nan
        return curves

    def normalised(
        self, rows: Any = slice(None), v_band_aa: float = V_BAND_AA
    ) -> tuple[Array, Array]:
        """Return A/A_V and A_V for some rows. A curve with no positive A_V is all NaN."""
        curves = self._attenuation(rows)
        at_aa = float(np.clip(v_band_aa, self.wave_aa[0], self.wave_aa[-1]))
        a_v = _value_at(self.wave_aa, curves, at_aa)
        with np.errstate(over="ignore"):
            curves /= np.where(a_v > 0, a_v, np.nan)[:, None]
        return curves, a_v

    @cached_property
    def flags(self) -> dict[str, Array]:
        """For each of the paper's reasons to set a curve aside, which curves it applies to."""
        found = []
        for rows in self.batches():
            curves, a_v = self.normalised(rows)
            red = curves[:, self.wave_aa >= V_BAND_AA - 0.5]
            if np.isnan(red).any():  # a jump may be across a gap
                red = np.take_along_axis(red, np.argsort(np.isnan(red), kind="stable"), axis=1)
            with np.errstate(invalid="ignore"):
                jump = np.any(abs(np.diff(red)) > MAX_JUMP, axis=1)
            found.append([~(a_v > 0), (curves < 0).any(axis=1), np.isinf(curves).any(axis=1), jump])
        names = ("bad_a_v", "negative", "non_finite", "jump")
        return dict(zip(names, np.concatenate(found, axis=1), strict=True))

    @property
    def clean(self) -> Array:
        """The rows that have no flag."""
        return np.flatnonzero(~np.any(list(self.flags.values()), axis=0))


def without_gaps(curves: Array) -> Array:
    """Return curves whose gaps are bridged by straight lines."""
    filled, points = curves.copy(), np.arange(curves.shape[1])
    for i in np.flatnonzero(~np.isfinite(curves).all(axis=1)):
        known = np.isfinite(curves[i])
        filled[i] = np.interp(points, points[known], curves[i, known])
    return filled


def _from_columns(table: Table) -> CurveLibrary:
    named = {name: CURVE_COLUMN.fullmatch(name.strip()) for name in table.colnames}
    wave_aa = {name: float(match[1]) for name, match in named.items() if match}
    if not wave_aa:
        raise InputError(
            "The table needs columns A_<Å>, such as A_1500; or, in FITS or HDF5, an array called "
            "wavelength beside a matrix of curves."
        )
    columns = Columns(table)
    single = all(table[name].dtype.kind == "f" and table[name].itemsize == 4 for name in wave_aa)
    matrix = np.empty((len(wave_aa), len(table)), np.float32 if single else float)
    for points, name in zip(matrix, wave_aa, strict=True):
        points[:] = columns.numbers(name)
    for row, problem in sorted(columns.problems.items())[:1]:
        raise InputError(f"In row {row}, counting from 0, {problem}")
    others = Table([table[name] for name in table.colnames if name not in wave_aa])
    return CurveLibrary(list(wave_aa.values()) * u.AA, matrix.T, others)


def _from_arrays(arrays: list[Stored], wavelength: Stored, unit: Any) -> CurveLibrary:
    wave = np.asarray(wavelength.data, dtype=float)
    if wave.ndim == 2 and np.all(wave == wave[0]):  # repeated in each row of a table
        wave = wave[0]
    others = [array for array in arrays if array is not wavelength]
    matrices = [a for a in others if a.data.ndim == 2 and wave.size in a.data.shape]
    matrices = [a for a in matrices if base_name(a.name) in MATRIX_NAMES] or matrices
    if wave.ndim != 1 or len(matrices) != 1:
        raise InputError(
            f"The file needs one grid of wavelengths, and one matrix that matches its {wave.shape} "
            "shape. If there are several, call the right one attenuation."
        )
    if matrices[0].data.nbytes > MAX_BYTES:
        raise InputError(f"{matrices[0].name} is over 8 GB; split it.")
    matrix = np.array(matrices[0].data)
    matrix = matrix if matrix.shape[1] == wave.size else matrix.T
    table = table_of(others, len(matrix))
    return CurveLibrary(
        wave * wavelength.unit(unit, "Give one with --wavelength-unit."), matrix, table
    )


def read_curves(
    source: CurveLibrary | Table | str | PathLike[str], wavelength_unit: Any = None
) -> CurveLibrary:
    """Read a table with columns ``A_<Å>``, or a FITS or HDF5 file with a matrix of curves.

    ``wavelength_unit`` is that of the file's ``wavelength`` array, if it does not say.
    """
    if isinstance(source, CurveLibrary):
        return source
    if not isinstance(source, Table) and binary_format(Path(source)):
        with stored_arrays(Path(source)) as arrays:
            for array in arrays.values():
                if base_name(array.name) in WAVELENGTH_NAMES:
                    return _from_arrays(list(arrays.values()), array, wavelength_unit)
    if wavelength_unit is not None and u.Unit(wavelength_unit, parse_strict="silent") != u.AA:
        raise InputError("Columns called A_<number> are in Å, and take no other wavelength unit.")
    return _from_columns(source if isinstance(source, Table) else read_table(source))
