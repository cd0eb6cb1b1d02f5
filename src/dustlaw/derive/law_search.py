"""A formula for a library of curves (section IV of the paper)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.curves.library import CurveLibrary, read_curves, without_gaps
from dustlaw.curves.solver import Solver
from dustlaw.derive.algebra import folded, substituted, without_offset
from dustlaw.derive.bottleneck import Dimension, dimension
from dustlaw.derive.draft import NOTHING, Draft, is_smooth, rms, with_term, with_tuned_constants
from dustlaw.derive.regression import search
from dustlaw.derive.split import split_by_galaxy
from dustlaw.errors import InputError
from dustlaw.laws import LAWS
from dustlaw.laws.expression import Expression
from dustlaw.laws.formula import FormulaLaw
from dustlaw.priors.law_file import LawFile, check_name
from dustlaw.seeds import seeded
from dustlaw.text import aligned

BUMP_AA = (1660.0, 2770.0)
OUTER, SHAPE = ("square,sqrt,log,pow,tanh", 30), ("square,sqrt,exp", 30)  # symbols, longest
CURVES, SEARCH_POINTS, SCORED_CURVES = 300, 2000, 1000
TRAINING_SHARE = 0.4  # of the time allowed, if the dimension has yet to be found
CLOSE_ENOUGH = 1.05  # take the shortest formula whose error is within this of the best


def _chosen(
    stage: str, drafts: list[tuple[int, Draft]], wave_aa: Array, training: Array, validation: Array
) -> tuple[Draft, list[dict[str, Any]]]:
    rows, fitted = [], []
    for length, draft in drafts:
        draft, left = draft.residuals(wave_aa, training)
        if is_smooth(draft, wave_aa):
            held_out = rms(draft.residuals(wave_aa, validation)[1], validation)
            rows.append({"stage": stage, "length": length, "parameters": len(draft.free)})
            rows[-1] |= {"training_rmse": rms(left, training), "validation_rmse": held_out}
            fitted.append(draft)
    if not rows:
        raise InputError(f"The search found no usable {stage} term; allow more rounds.")
    errors = np.array([row["validation_rmse"] for row in rows])
    best = int(np.argmax(errors <= CLOSE_ENOUGH * errors.min()))
    rows = [row | {"chosen": i == best} for i, row in enumerate(rows)]
    return with_tuned_constants(fitted[best], wave_aa, training), rows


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
    """Search for a formula: first an outer term with the bump masked, then terms for what is left.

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
    target = np.log(masked[0][curve, point])
    drafts = [
        (length, with_term(NOTHING, formula, latents, wave_aa))
        for length, formula in search("outer", inputs, target, *OUTER, budget, rng, progress)
        if "x" in formula.names
    ]
    best, front = _chosen("outer", drafts, wave_aa, *masked)

    # Each further term is an amplitude times a shape, as in Eq. 6. The last sees the bump.
    for remaining in range(max(count - len(best.free), 1), 0, -1):
        stage = "residual" if remaining == 1 else f"outer {len(best.free) + 1}"
        seen, both = (x > 0, (training, validation)) if remaining == 1 else (outer, masked)
        left = without_gaps(training - best.curves(wave_aa))
        amplitude, shape = _leading_component(left[:, seen])
        scale = {"r": amplitude if len(best.free) < count else np.median(amplitude)}
        drafts = [(0, best)]
        for length, formula in search(stage, {"x": x[seen]}, shape, *SHAPE, budget, rng, progress):
            if formula.names:
                term = Expression(f"r * ({without_offset(formula).text})")
                drafts.append((length, with_term(best, term, scale, wave_aa)))
        best, more = _chosen(stage, drafts, wave_aa, *both)
        front += more

    names = {old: f"p{i + 1}" for i, old in enumerate(best.free)}
    free = {names[old]: values for old, values in best.free.items()}
    law = Draft(substituted(best.expression, names), free, best.constants).law(wave_aa, name)
    law = replace(law, expression=folded(law.expression))
    scores = _scores(
        library,
        held_out[:SCORED_CURVES],
        {name: law} | {k: v for k, v in LAWS.items() if k != name},
    )
    return LawSearch(LawFile(name, law), Table(rows=front), scores)
