"""A law in the making: adding a term to it, and refitting it to curves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from dustlaw.arrays import Array
from dustlaw.curves.solver import Solver
from dustlaw.derive.algebra import merged, substituted, without_offset, zero_at_v
from dustlaw.laws.expression import Expression
from dustlaw.laws.formula import FormulaLaw, FormulaParameter


@dataclass(frozen=True)
class Draft:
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

    def residuals(self, wave_aa: Array, curves: Array) -> tuple["Draft", Array]:
        """Return this with its free parameters fitted to each curve, and what is left."""
        law = self.law(wave_aa)
        values = Solver(law, wave_aa).fit(curves)[0].T
        fitted = replace(self, free=dict(zip(self.free, values, strict=True)))
        return fitted, curves - law.formula(wave_aa, *values[..., None])


NOTHING = Draft(Expression("0"), {}, {})


def with_term(
    base: Draft, found: Expression, latents: Mapping[str, Array], wave_aa: Array
) -> Draft:
    """Add a term to ``base``; the first is a logarithm.

    Its function of the latents that moves the curve most becomes a free parameter.
    """
    term, parts = merged(without_offset(found), f"c{len(base.free) + len(base.constants)}_")
    values = {name: np.nan_to_num(part(latents)) for name, part in parts.items()}
    at_v = zero_at_v(term)
    whole = Expression(f"exp({at_v})" if base is NOTHING else f"{base.expression.text} + {at_v}")
    constants = base.constants | {name: float(np.median(value)) for name, value in values.items()}
    typical = constants | {name: np.median(value) for name, value in base.free.items()}
    typical["x"] = wave_aa / FormulaLaw.v_band_aa

    def effect(name: str) -> float:
        moved = typical | {name: typical[name] + 1e-4 * np.std(values[name])}
        return float(np.linalg.norm(np.nan_to_num(whole(moved) - whole(typical))))

    strongest = max(values, key=effect, default="")
    if not strongest or effect(strongest) < 1e-14:
        return Draft(whole, base.free, constants)
    del constants[strongest]
    return Draft(whole, base.free | {strongest: values[strongest]}, constants)


def rms(residuals: Array, curves: Array) -> float:
    """Return the rms residual where there are data; an undefined one counts as huge."""
    return float(np.sqrt(np.mean(np.nan_to_num(residuals[np.isfinite(curves)], nan=1e3) ** 2)))


def is_smooth(draft: Draft, wave_aa: Array) -> bool:
    """Return whether the curves stay near their neighbours between the library's wavelengths."""
    fine = np.geomspace(wave_aa[0], wave_aa[-1], 1000)
    between, at = draft.curves(fine), draft.curves(wave_aa)
    bridged = np.array([np.interp(fine, wave_aa, curve) for curve in at])
    return bool(
        np.mean(np.all(abs(between - bridged) < 0.1 * abs(at).max(axis=1)[:, None], axis=1)) > 0.98
    )


def with_tuned_constants(draft: Draft, wave_aa: Array, curves: Array) -> Draft:
    """Re-optimise the constants, with the free parameters refitted to every curve."""

    def with_constants(values: Array) -> Draft:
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
    better = rms(left, curves) < rms(draft.residuals(wave_aa, curves)[1], curves)
    return tuned if better and is_smooth(tuned, wave_aa) else draft
