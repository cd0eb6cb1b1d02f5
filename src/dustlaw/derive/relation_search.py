"""Relations that predict a law's parameters from galaxy properties (section VI.3 of the paper)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.derive.regression import search
from dustlaw.derive.split import split_by_galaxy
from dustlaw.errors import InputError
from dustlaw.laws import Sommovigo26
from dustlaw.laws.tabulated import TabulatedLaw
from dustlaw.priors import Host, dust_model
from dustlaw.priors.host import host_properties
from dustlaw.priors.law_file import FittedMean, LawFile, check_name
from dustlaw.priors.relations import Relation
from dustlaw.seeds import seeded
from dustlaw.tables import Columns, read_table
from dustlaw.tables.galaxies import GalaxyColumns
from dustlaw.text import aligned

TRAINING, VALIDATION, MIN_GALAXIES = 20_000, 4000, 100
TYPICAL, EXTREME = 1400, 400  # of the training rows, those that the search sees
SYMBOLS = "pow,log,tanh"  # the paper's, and tanh for relations that level off
SPANS_DECADES = ("sigma_sfr", "ssfr", "z_gas", "a_v")
LEAST = 1e-5  # stands in for zero in a logarithm, as in the paper's clips
CLOSE_ENOUGH = 0.005  # take the shortest formula whose R² is within this of the best


@dataclass(frozen=True, eq=False)
class RelationSearch:
    """Derived relations. Print them for a summary.

    Attributes
    ----------
    law
        The law with its relations. Pass it wherever a law is taken, or ``law.write(path)``.
    scores
        A row per parameter: training and validation R², scatter and formula.
    """

    law: LawFile
    scores: Table

    def __str__(self) -> str:
        cells = [["parameter", "training R²", "validation R²", "scatter"]]
        cells += [[row[0], *(f"{value:.3f}" for value in tuple(row)[1:4])] for row in self.scores]
        formulae = "\n".join(f"{row['parameter']} = {row['formula']}" for row in self.scores)
        return f"{aligned(cells)}\n\n{formulae}"


def _properties(table: Table, columns: Mapping[str, str] | None) -> dict[str, Array]:
    galaxies = GalaxyColumns(table, columns)
    found = {name: galaxies.find(name) for name in ("z_gas", "sigma_sfr", "inclination")}
    given = {name: values for name, values in found.items() if values is not None}
    host = Host(galaxies["log_mstar"], galaxies["sfr"], np.zeros(1))
    return host_properties(given, host)


def _usable_rows(table: Table, label: str, values: Mapping[str, Array]) -> Array:
    usable, columns = np.all(np.isfinite(list(values.values())), axis=0), Columns(table)
    if column := columns.find("flags"):
        usable &= np.isin(np.ma.filled(table[column].astype(str), ""), ["", "outside_tng"])
    if column := columns.find("law"):
        if label not in (laws := np.unique(table[column]).astype(str)):
            raise InputError(f"The table has fits of {', '.join(laws)}, and none of {label}.")
        usable &= table[column] == label
    return np.flatnonzero(usable & (values["a_v"] > 0))


def _searched_rows(inputs: Mapping[str, Array]) -> Array:
    """Return typical rows, and those with extreme inputs, which hold much of the variance."""
    distance = np.max([abs(v - v.mean()) / v.std() for v in inputs.values()], axis=0)
    return np.union1d(np.arange(len(distance))[:TYPICAL], np.argsort(distance)[-EXTREME:])


def _r_squared(predicted: Array, target: Array) -> float:
    return float(1 - np.mean((predicted - target) ** 2) / np.var(target))


def derive_relations(
    table: Any,
    law: Any = "sommovigo26",
    name: str = "derived",
    *,
    order: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    galaxy_column: str | None = None,
    rounds: int = 4,
    seconds: float = 600,
    seed: int = 0,
    progress: bool = True,
) -> RelationSearch:
    """Fit A_V, then each of a law's parameters in turn, to galaxy properties and those before it.

    Parameters
    ----------
    table
        What `fit_curves` gives for curves in magnitudes, with the galaxy columns of `assign`.
    order
        The order of the law's parameters; for `Sommovigo26`, the paper's by default.
    rounds, seconds
        The most independent searches for each relation, and the time allowed for them all.
    """
    table, dust = table if isinstance(table, Table) else read_table(table), dust_model(law)
    check_name(name)
    names = dust.law.param_names
    order = order or (("b1s", "b3", "b0", "b2s") if dust.law is Sommovigo26 else names)
    if sorted(order) != sorted(names) or isinstance(dust.law, TabulatedLaw):
        raise InputError(f"The order must name each parameter of {dust.label}: {', '.join(names)}.")
    for key in ("a_v", *order):
        Columns(table).require(key, f"The table must be what fit-curves writes for {dust.label}.")
    known = _properties(table, columns)
    targets = {key: Columns(table).numbers(key) for key in ("a_v", *order)}
    usable = _usable_rows(table, dust.label, known | targets)
    training, validation, galaxies = split_by_galaxy(table, usable, galaxy_column, seed)
    if galaxies < MIN_GALAXIES:
        raise InputError(
            f"Relations need {MIN_GALAXIES} galaxies with every column, not {galaxies}."
        )
    if np.std(targets["a_v"][usable]) < 0.02 * np.mean(targets["a_v"][usable]):
        raise InputError("A_V hardly varies. Fit curves in magnitudes, not normalised ones.")
    training, validation, rng = (
        training[:TRAINING],
        validation[:VALIDATION],
        seeded(seed, "relations"),
    )
    relations, scores = [], []
    for key, values in targets.items():
        log = key == "a_v" or (key == "b0" and dust.law is Sommovigo26)
        target = np.log10(np.maximum(values, LEAST)) if log else values
        if not np.ptp(target[validation]):
            raise InputError(f"{key} is the same for every galaxy, so it has no relation.")
        ranges = {n: (float(v[training].min()), float(v[training].max())) for n, v in known.items()}
        logged = [n for n in known if n in (*SPANS_DECADES, "b0")]
        ranges |= {n: (max(ranges[n][0], LEAST**2), ranges[n][1]) for n in logged}
        ranges = {n: span for n, span in ranges.items() if span[0] < span[1]}
        inputs = {n: np.clip(known[n][training], *span) for n, span in ranges.items()}
        inputs |= {f"log10({n})": np.log10(inputs[n]) for n in logged if n in ranges}
        budget, clip = (
            (rounds, seconds / len(targets)),
            (target[usable].min(), target[usable].max()),
        )
        candidates: list[Any] = []
        seen = _searched_rows(inputs)
        inputs = {n: v[seen] for n, v in inputs.items()}
        front = search(key, inputs, target[training[seen]], SYMBOLS, 20, budget, rng, progress)
        for _, formula in front:
            used = tuple(sorted((n, ranges[n]) for n in formula.names))
            relation = Relation(key, FittedMean(formula, used, sum(clip) / 2), 0.0, clip)
            predicted = relation.draw(known, 0.0)
            quality = [_r_squared(predicted[rows], target[rows]) for rows in (training, validation)]
            scatter = float(np.sqrt(np.mean((predicted - target)[training] ** 2)))
            candidates.append((relation.mean, *quality, max(scatter, 1e-9), formula.text))
        best = max(candidate[2] for candidate in candidates)
        mean, *row = next(c for c in candidates if c[2] >= best - CLOSE_ENOUGH)
        relations.append(Relation(key, mean, row[2], (float(clip[0]), float(clip[1])), log))
        scores.append((f"log10({key})" if log else key, *row))
        known[key] = values
    headings = ["parameter", "training_r2", "validation_r2", "scatter", "formula"]
    return RelationSearch(
        LawFile(name, dust.law, tuple(relations)), Table(rows=scores, names=headings)
    )
