"""A formula for a library of curves (section IV of the paper)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy.table import Table
from scipy.optimize import least_squares

from dustlaw.arrays import Array
from dustlaw.curves.library import CurveLibrary, read_curves, without_gaps
from dustlaw.curves.solver import Solver
from dustlaw.derive.algebra import folded, merged, substituted, without_offset, zero_at_v
from dustlaw.derive.bottleneck import Dimension, dimension
from dustlaw.derive.regression import search
from dustlaw.derive.split import split_by_galaxy
from dustlaw.errors import InputError
from dustlaw.laws import LAWS
from dustlaw.laws.expression import Expression
from dustlaw.laws.formula import FormulaLaw, FormulaParameter
from dustlaw.priors.law_file import LawFile, check_name
from dustlaw.seeds import seeded
from dustlaw.text import aligned

BUMP_AA = (1660.0, 2770.0)
OUTER, SHAPE = ("square,sqrt,log,pow,tanh", 30), ("square,sqrt,exp", 30)  # symbols, longest
CURVES, SEARCH_POINTS, SCORED_CURVES = 300, 2000, 1000
TRAINING_SHARE = 0.4  # of the time allowed, if the dimension has yet to be found
CLOSE_ENOUGH = 1.05  # take the shortest formula whose error is within this of the best


@dataclass(frozen=True)
class _Draft:
    """A formula, with each free parameter's value for each training curve, and its constants."""

    expression: Expression
    free: dict[str, Array]
    constants: dict[str, float]

    def law(self, wave_aa: Array, name: str = "draft") -> FormulaLaw:
        parameters = []
        for key, values in self.free.items():
            low, middle, high = np.percentile(values, [1, 50, 99])
            margin = 0.1 * (high - low) + 1e-6 * (abs(middle) + 1e-6)
            ends = (float(f"{value:.7g}") for value in (middle, low - margin, high + margin))
            parameters.append(FormulaParameter(key, *ends))
        expression = substituted(self.expression, self.constants)
        range_aa = wave_aa[0], max(wave_aa[-1], FormulaLaw.v_band_aa)
        return FormulaLaw(name, expression, tuple(parameters), range_aa)

    def curves(self, wave_aa: Array) -> Array:
        """Return its fit to each training curve."""
        values = (column[:, None] for column in self.free.values())
        return np.atleast_2d(self.law(wave_aa).formula(wave_aa, *values))

    def residuals(self, wave_aa: Array, curves: Array) -> tuple["_Draft", Array]:
        """Return this with its free parameters fitted to each curve, and what is left."""
        law = self.law(wave_aa)
        values = Solver(law, wave_aa).fit(curves)[0].T
        fitted = replace(self, free=dict(zip(self.free, values, strict=True)))
        return fitted, curves - law.formula(wave_aa, *values[..., None])

    def effect(self, wave_aa: Array, changed: str) -> Array:
        """Return how the typical curve moves when one free parameter moves by its spread."""
        values = {name: np.median(v) for name, v in self.free.items()} | self.constants
        values |= {"x": wave_aa / FormulaLaw.v_band_aa}
        moved = values | {changed: values[changed] + 1e-4 * np.std(self.free[changed])}
        return np.nan_to_num(self.expression(moved) - self.expression(values)) + 0 * wave_aa


def _draft(
    base: _Draft,
    wrap: str,
    found: Expression,
    latents: Mapping[str, Array],
    room: int,
    wave_aa: Array,
) -> _Draft:
    """Add a term to ``base``. Functions of the latents become up to ``room`` free parameters."""
    term, parts = merged(without_offset(found), f"c{len(base.free) + len(base.constants)}_")
    values = {name: np.nan_to_num(part(latents)) for name, part in parts.items()}
    text = wrap.format(base=base.expression.text, term=zero_at_v(term))
    varying = {name: value for name, value in values.items() if parts[name].names}
    fixed = base.constants | {name: float(np.median(value)) for name, value in values.items()}
    whole = _Draft(
        Expression(text), base.free | varying, {n: v for n, v in fixed.items() if n not in varying}
    )
    effects = {name: whole.effect(wave_aa, name) for name in varying}
    kept: dict[str, Array] = {}
    least = 1e-3 * max((np.linalg.norm(effect) for effect in effects.values()), default=0)
    while effects and len(kept) < room:  # each in turn that adds most to those before it
        name = max(effects, key=lambda key: np.linalg.norm(effects[key]))
        if (size := np.linalg.norm(direction := effects.pop(name))) <= least + 1e-14:
            break
        effects = {key: e - direction * (e @ direction) / size**2 for key, e in effects.items()}
        kept[name] = varying[name]
    return _Draft(
        whole.expression, base.free | kept, {n: v for n, v in fixed.items() if n not in kept}
    )


def _rms(residuals: Array, curves: Array) -> float:
    return float(np.sqrt(np.mean(np.nan_to_num(residuals[np.isfinite(curves)], nan=1e3) ** 2)))


def _is_smooth(draft: _Draft, wave_aa: Array) -> bool:
    """Return whether the curves stay near their neighbours between the library's wavelengths."""
    fine = np.geomspace(wave_aa[0], wave_aa[-1], 1000)
    between, at = draft.curves(fine), draft.curves(wave_aa)
    bridged = np.array([np.interp(fine, wave_aa, curve) for curve in at])
    return bool(
        np.mean(np.all(abs(between - bridged) < 0.1 * abs(at).max(axis=1)[:, None], axis=1)) > 0.98
    )


def _tuned(draft: _Draft, wave_aa: Array, curves: Array) -> _Draft:
    """Re-optimise the constants, with the free parameters refitted to every curve."""

    def with_constants(values: Array) -> _Draft:
        return replace(draft, constants=dict(zip(draft.constants, values.tolist(), strict=True)))

    def residuals(values: Array) -> Array:
        return np.clip(
            np.nan_to_num(with_constants(values).residuals(wave_aa, curves)[1]), -1e3, 1e3
        ).ravel()

    if not draft.constants:
        return draft
    start = np.array(list(draft.constants.values()))
    found = least_squares(residuals, start, diff_step=1e-4, x_scale=abs(start) + 1e-3, max_nfev=15)
    tuned, left = with_constants(np.array([float(f"{v:.7g}") for v in found.x])).residuals(
        wave_aa, curves
    )
    better = _rms(left, curves) < _rms(draft.residuals(wave_aa, curves)[1], curves)
    return tuned if better and _is_smooth(tuned, wave_aa) else draft


def _chosen(
    stage: str, drafts: list[tuple[int, _Draft]], wave_aa: Array, training: Array, validation: Array
) -> tuple[_Draft, list[dict[str, Any]]]:
    rows, fitted = [], []
    for length, draft in drafts:
        draft, left = draft.residuals(wave_aa, training)
        if _is_smooth(draft, wave_aa):
            held_out = _rms(draft.residuals(wave_aa, validation)[1], validation)
            rows.append({"stage": stage, "length": length, "parameters": len(draft.free)})
            rows[-1] |= {"training_rmse": _rms(left, training), "validation_rmse": held_out}
            fitted.append(draft)
    if not rows:
        raise InputError(f"The search found no usable {stage} term; allow more rounds.")
    errors = np.array([row["validation_rmse"] for row in rows])
    best = int(np.argmax(errors <= CLOSE_ENOUGH * errors.min()))
    rows = [row | {"chosen": i == best} for i, row in enumerate(rows)]
    return _tuned(fitted[best], wave_aa, training), rows


def _leading_component(residuals: Array) -> tuple[Array, Array]:
    """Return each curve's amplitude, and the one shape, that leave the least of some residuals."""
    shape = np.linalg.svd(residuals, full_matrices=False)[2][0]
    shape /= shape[np.argmax(abs(shape))]
    return residuals @ shape / (shape @ shape), shape


def _scores(library: CurveLibrary, rows: Array, laws: Mapping[str, Any]) -> Table:
    scores = []
    for name, law in laws.items():
        rmse = Solver(law, library.wave_aa).fit(library.normalised(rows, law.v_band_aa)[0])[2]
        scores.append((name, len(law.param_names), np.median(rmse)))
    return Table(
        rows=sorted(scores, key=lambda row: row[2]), names=["law", "parameters", "median_rmse"]
    )


@dataclass(frozen=True, eq=False)
class LawSearch:
    """A derived law. Print it for a summary.

    Attributes
    ----------
    law
        Pass it wherever a law is taken, or save it with ``law.write(path)``.
    front
        The Pareto front of each stage, with the errors once the parameters are refitted.
    scores
        The median RMSE on held-out galaxies of this law and of the built-in ones.
    """

    law: LawFile
    front: Table
    scores: Table

    def __str__(self) -> str:
        assert isinstance(self.law.law, FormulaLaw)
        cells = [["law", "parameters", "median RMSE, held out"]]
        cells += [[name, str(count), f"{rmse:.3g}"] for name, count, rmse in self.scores]
        return f"A/A_V = {self.law.law.expression.text}\nwhere x = λ / 5542 Å.\n\n{aligned(cells)}"


def derive_law(
    curves: Any,
    name: str = "derived",
    *,
    found: Dimension | None = None,
    parameters: int | None = None,
    galaxy_column: str | None = None,
    rounds: int = 8,
    seconds: float = 600,
    seed: int = 0,
    progress: bool = True,
) -> LawSearch:
    """Search for a formula: first an outer term with the bump masked, then one for what is left.

    Parameters
    ----------
    found
        The result of `dimension` for these curves, which is otherwise run first.
    parameters
        The most free parameters that the law may have; by default, the intrinsic dimension.
    rounds, seconds
        The most independent searches for each term, and the time allowed for everything.
    """
    library, rng = read_curves(curves), seeded(seed, "law")
    check_name(name)
    if found is None:
        allowed, seconds = TRAINING_SHARE * seconds, (1 - TRAINING_SHARE) * seconds
        found = dimension(
            library, galaxy_column=galaxy_column, seconds=allowed, seed=seed, progress=progress
        )
    count = parameters or found.dimension
    if found.latents is None or not count:
        advice = " Or give the number of parameters." * (found.latents is not None)
        reason = found.reason or "the curves are all alike"
        raise InputError(f"No dimension was found: {reason}.{advice}")
    if not (1 <= count <= found.latents.shape[1] and len(found.latents) == len(library)):
        raise InputError("parameters must be from 1 to 8, and the latents those of these curves.")
    rows, held_out, _ = split_by_galaxy(library.table, library.clean, galaxy_column, seed)
    wave_aa = library.wave_aa
    x, outer = wave_aa / FormulaLaw.v_band_aa, (wave_aa < BUMP_AA[0]) | (wave_aa > BUMP_AA[1])
    training, validation = (library.normalised(r[:CURVES])[0] for r in (rows, held_out))
    latents = {f"i{i + 1}": found.latents[rows[:CURVES], i].astype(float) for i in range(count)}

    budget = rounds, seconds / max(count, 2)
    masked = [np.where(outer & (c > 0), c, np.nan) for c in (training, validation)]
    curve, point = rng.permutation(np.argwhere(np.isfinite(masked[0])))[:SEARCH_POINTS].T
    inputs = {"x": x[point]} | {name: values[curve] for name, values in latents.items()}
    target, nothing = np.log(masked[0][curve, point]), _Draft(Expression("0"), {}, {})
    drafts = [
        (length, _draft(nothing, "exp({term})", formula, latents, 1, wave_aa))
        for length, formula in search("outer", inputs, target, *OUTER, budget, rng, progress)
        if "x" in formula.names
    ]
    best, front = _chosen("outer", drafts, wave_aa, *masked)

    # Each further term is an amplitude times a shape, as in Eq. 6. The last sees the bump.
    for remaining in range(max(count - len(best.free), 1), 0, -1):
        stage = "residual" if remaining == 1 else f"outer {len(best.free) + 1}"
        seen, both = (x > 0, (training, validation)) if remaining == 1 else (outer, masked)
        amplitude, shape = _leading_component(
            without_gaps(training - best.curves(wave_aa))[:, seen]
        )
        room, drafts = min(count - len(best.free), 1), [(0, best)]
        for length, formula in search(stage, {"x": x[seen]}, shape, *SHAPE, budget, rng, progress):
            if formula.names:
                term = Expression(f"r * ({without_offset(formula).text})")
                drafts.append(
                    (length, _draft(best, "{base} + {term}", term, {"r": amplitude}, room, wave_aa))
                )
        best, more = _chosen(stage, drafts, wave_aa, *both)
        front += more

    names = {old: f"p{i + 1}" for i, old in enumerate(best.free)}
    free = {names[old]: values for old, values in best.free.items()}
    law = _Draft(substituted(best.expression, names), free, best.constants).law(wave_aa, name)
    law = replace(law, expression=folded(law.expression))
    scores = _scores(
        library,
        held_out[:SCORED_CURVES],
        {name: law} | {k: v for k, v in LAWS.items() if k != name},
    )
    return LawSearch(LawFile(name, law), Table(rows=front), scores)
