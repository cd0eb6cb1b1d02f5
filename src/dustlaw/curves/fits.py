"""Fitting laws to a library of curves, and converting one law to another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.curves.library import CurveLibrary, read_curves
from dustlaw.curves.solver import Solver
from dustlaw.errors import InputError
from dustlaw.flags import flag_column
from dustlaw.laws import AttenuationLaw, Conventions, Law
from dustlaw.laws.formula import FormulaLaw, model_class
from dustlaw.priors import dust_model, dust_models
from dustlaw.priors.shape import IndependentShape
from dustlaw.progress import progress_bar
from dustlaw.tables.write import beside
from dustlaw.workers import threads

PART_ROWS = 250_000
CONVERSION_AA = np.geomspace(1000, 1e4, 200)


def named_laws(laws: Any) -> dict[str, Law]:
    """Resolve laws as `dust_model` does; their priors play no part here."""
    return {model.label: model.law for model in dust_models(laws, Conventions())}


def _columns(law: Law) -> list[str]:
    names = law.param_names
    pairs = [f"cov_{first}_{second}" for first, second in combinations(names, 2)]
    return ["a_v", *names, *(f"{name}_err" for name in names), *pairs, "rmse"]


def _fit_batch(library: CurveLibrary, law: Law, solver: Solver, rows: slice) -> Array:
    """Return `_columns` for some rows, with NaN where there is too little to fit."""
    curves, a_v = library.normalised(rows, law.v_band_aa)
    curves[abs(curves) > 1e30] = np.nan
    found = np.full((len(_columns(law)), len(curves)), np.nan)
    found[0] = a_v
    enough = np.count_nonzero(np.isfinite(curves), axis=1) > len(law.param_names)
    if enough.any():
        parameters, covariance, rmse = solver.fit(curves if enough.all() else curves[enough])
        errors = np.sqrt(abs(np.einsum("nii->ni", covariance)))
        above = covariance[:, *np.triu_indices(parameters.shape[1], 1)]
        found[1:, enough] = np.column_stack([parameters, errors, above, rmse]).T
    return found


def fitted_parts(
    library: CurveLibrary, laws: dict[str, Law], jobs: int | None, progress: bool
) -> Iterator[Table]:
    """Yield the table of `fit_curves`, a part at a time."""
    solvers = {label: Solver(law, library.wave_aa) for label, law in laws.items()}
    names = list(dict.fromkeys(name for law in laws.values() for name in _columns(law)[:-1]))
    points = np.concatenate(
        [np.isfinite(library.normalised(rows)[0]).sum(axis=1) for rows in library.batches()]
    )
    sizes = np.array([len(law.param_names) for law in laws.values()])
    raised = {name: mask.repeat(len(laws)) for name, mask in library.flags.items()}
    raised["too_few_points"] = (points[:, None] <= sizes).ravel() & ~raised["bad_a_v"]
    bar = progress_bar("Fitting", len(library) * len(laws), "curves", progress, unit_scale=True)
    with bar, threads(jobs) as pool:
        for start in range(0, len(library), size := PART_ROWS // len(laws)):
            rows = slice(start, min(start + size, len(library)))
            count = rows.stop - start
            columns = {name: np.full((count, len(laws)), np.nan) for name in [*names, "rmse"]}
            for i, (label, law) in enumerate(laws.items()):
                batches = library.batches(rows)
                fit = partial(_fit_batch, library, law, solvers[label])
                for batch, found in zip(batches, pool.map(fit, batches), strict=True):
                    for name, values in zip(_columns(law), found, strict=True):
                        columns[name][batch.start - start : batch.stop - start, i] = values
                    bar.update(found.shape[1])
            index = np.arange(start, rows.stop).repeat(len(laws))
            added = {"row": index, "law": np.tile(list(laws), count)}
            added |= {name: values.ravel() for name, values in columns.items()}
            added["flags"] = flag_column(raised, slice(start * len(laws), rows.stop * len(laws)))
            given = library.table[index] if library.table.colnames else Table()
            yield beside(given, Table(added, copy=False))


def fit_curves(
    curves: Any, laws: Any = "sommovigo26", *, jobs: int | None = None, progress: bool = True
) -> Table:
    """Fit each law to each curve, by least squares in A/A_V within the law's bounds.

    Parameters
    ----------
    curves
        A `CurveLibrary`, or anything that `read_curves` takes.
    jobs
        The number of threads; by default, one a core.

    Returns
    -------
    astropy.table.Table
        A row per curve and law, in input order: the input's other columns, ``row``, ``law``,
        ``a_v``, the parameters, their ``_err`` and ``cov_``, ``rmse`` and ``flags``.
    """
    return stacked(fitted_parts(read_curves(curves), named_laws(laws), jobs, progress))


def stacked(parts: Iterator[Table]) -> Table:
    """Return the parts of a table as one."""
    from astropy.table import vstack

    tables = list(parts)
    return tables[0] if len(tables) == 1 else vstack(tables)


def fitted_curves(law: Law, wave_aa: Array, fits: Table) -> Array:
    """Return the A/A_V of some rows of `fit_curves`, which are all of one law."""
    parameters = (np.asarray(fits[name])[:, None] for name in law.param_names)
    return law.formula(wave_aa, *parameters) + np.zeros((len(fits), 1))


@dataclass(frozen=True)
class Conversion:
    """The closest match to a curve, and how far off it is in A/A_V from 0.1 to 1 µm.

    Attributes
    ----------
    a_v_ratio
        What to multiply A_V by, since the laws put V at different wavelengths.
    """

    model: AttenuationLaw
    a_v_ratio: float
    rmse: float
    max_residual: float


def convert_law(curve: Any, to: Any = "sommovigo26") -> Conversion:
    """Return the curve of the law ``to`` closest to another, such as ``Noll09(-0.3, 2)``."""
    source, ((label, law),) = dust_model(curve), named_laws(to).items()
    priors = source.prior.priors if isinstance(source.prior, IndependentShape) else {}
    for name in source.law.param_names:
        if name not in priors or np.ptp(priors[name].support):
            raise InputError(f"To convert {source.label}, give a value for {name}.")
    if not law.param_names:
        raise InputError(f"{label} has no parameters to fit.")
    values = source.curve(CONVERSION_AA, {name: p.support[0] for name, p in priors.items()})
    library = CurveLibrary(CONVERSION_AA * u.AA, values)
    fit = stacked(fitted_parts(library, {label: law}, 1, progress=False))
    residual = fitted_curves(law, CONVERSION_AA, fit) - values / fit["a_v"][0]
    make: Any = model_class(law) if isinstance(law, FormulaLaw) else law
    model = make(*(fit[name][0] for name in law.param_names))
    return Conversion(
        model, float(fit["a_v"][0]), float(fit["rmse"][0]), float(abs(residual).max())
    )
