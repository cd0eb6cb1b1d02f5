"""A law defined by a formula in text, as symbolic regression gives."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.laws.base import AttenuationLaw, bounded
from dustlaw.laws.expression import Expression
from dustlaw.laws.extension import OPAQUE, Conventions, extend
from dustlaw.laws.sommovigo26 import V_BAND_AA


@dataclass(frozen=True)
class FormulaParameter:
    """A parameter's name, typical value and flat prior."""

    name: str
    default: float
    low: float
    high: float


@dataclass(frozen=True)
class FormulaLaw:
    """A/A_V as a function of x = λ / 5542 Å and some parameters."""

    name: str
    expression: Expression
    parameters: tuple[FormulaParameter, ...]
    range_aa: tuple[float, float]

    v_band_aa: ClassVar[float] = V_BAND_AA

    @property
    def param_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def flat_prior(self) -> dict[str, tuple[float, float]]:
        return {parameter.name: (parameter.low, parameter.high) for parameter in self.parameters}

    def limits(self) -> dict[str, tuple[float, float]]:
        """Return the values that each parameter may take."""
        return dict.fromkeys(self.param_names, (-np.inf, np.inf))

    def formula(self, wave_aa: Array, *parameters: Number) -> Array:
        """Return A/A_V within the law's range."""
        values = dict(zip(self.param_names, parameters, strict=True), x=wave_aa / V_BAND_AA)
        return self.expression(values) + np.zeros(np.broadcast(wave_aa, *parameters).shape)

    def extended_formula(
        self, wave_aa: Array, *parameters: Number, conventions: Conventions
    ) -> Array:
        """Return A/A_V at any wavelength. Where the formula has no finite value, it is opaque."""

        def finite(wave: Array) -> Array:
            return np.fmin(self.formula(wave, *parameters), OPAQUE)

        return extend(finite, wave_aa, self.range_aa, conventions.nir_index)

    @cached_property
    def linear_parameters(self) -> tuple[str, ...]:
        """Parameters in which the formula is jointly linear, found by trial."""
        wave_aa, linear = np.geomspace(*self.range_aa, 30), np.zeros(len(self.parameters), bool)
        middle = np.array([p.default for p in self.parameters])
        reach = np.array([p.high - p.low for p in self.parameters]) * np.random.default_rng(
            0
        ).uniform(0.1, 0.3, len(middle))
        for i in range(len(linear)):
            linear[i] = True
            low, centre, high = (
                self.formula(wave_aa, *(middle + side * reach * linear)) for side in (-1, 0, 1)
            )
            linear[i] = np.allclose(low + high, 2 * centre, rtol=1e-11, atol=1e-11)
        return tuple(np.array(self.param_names)[linear].tolist())


def _rebuilt(law: FormulaLaw, values: list[Array], options: dict[str, Any]) -> AttenuationLaw:
    return model_class(law)(*values, **options)


class _FormulaModel(AttenuationLaw):
    definition: ClassVar[FormulaLaw]

    @classmethod
    def extended_formula(
        cls, wave_aa: Array, *parameters: Number, conventions: Conventions
    ) -> Array:
        return cls.definition.extended_formula(wave_aa, *parameters, conventions=conventions)

    def __reduce__(self) -> tuple[Any, ...]:
        values = [getattr(self, name).value for name in self.param_names]
        options = {"name": self.name, "fixed": dict(self.fixed), "bounds": dict(self.bounds)}
        options |= {"n_models": len(self)} if len(self) > 1 else {}
        return _rebuilt, (self.definition, values, options)


@cache
def model_class(law: FormulaLaw) -> type[AttenuationLaw]:
    """Return the law as a dust_extinction model."""
    members = {
        **{p.name: bounded(p.default, -np.inf, np.inf, p.name) for p in law.parameters},
        "__doc__": f"A/A_V = {law.expression.text}, where x = λ / 5542 Å.",
        "definition": law,
        "formula": staticmethod(law.formula),
        "x_range": [1e4 / law.range_aa[1], 1e4 / law.range_aa[0]],
        "flat_prior": law.flat_prior,
        "v_band_aa": V_BAND_AA,
    }
    return type(law.name, (_FormulaModel,), members)
