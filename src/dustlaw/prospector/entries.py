"""The priors and dependency functions that `use_law` puts into a model's parameters."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from prospect.models.priors import Prior

from dustlaw.arrays import Array
from dustlaw.priors import Distribution, Fixed, Host
from dustlaw.priors.shape import ShapePrior
from dustlaw.prospector.history import PARAMETRIC, History, as_batch
from dustlaw.sed import TAU_PER_MAG


class DustPrior(Prior):
    """One of dustlaw's distributions as a Prospector prior."""

    prior_params: list[str] = []

    def __init__(self, wrapped: Distribution) -> None:
        super().__init__()
        self.wrapped = wrapped

    def __repr__(self) -> str:
        return repr(self.wrapped)

    def __len__(self) -> int:
        return 1

    def __call__(self, x: Any, **_: Any) -> Array:
        (low, high), x = self.wrapped.support, np.asarray(x)
        if x.size == 1:  # nearly every call, so spare it the array operations
            value = x.item()
            density = self.wrapped.log_density(value) if low <= value <= high else -np.inf
            return np.array(density, ndmin=x.ndim)
        inside = (x >= low) & (x <= high)
        return np.where(inside, self.wrapped.log_density(np.clip(x, low, high)), -np.inf)

    def unit_transform(self, x: Any, **_: Any) -> Array:
        return self.wrapped.quantile(np.asarray(x))

    def sample(self, nsample: int | None = None, **_: Any) -> Array:
        return self.unit_transform(np.random.random(nsample or 1))  # noqa: NPY002 (as Prospector)

    def bounds(self, **_: Any) -> tuple[float, float]:
        return self.wrapped.support

    @property
    def range(self) -> tuple[float, ...]:
        return tuple(self.unit_transform([1e-4, 1 - 1e-4]))


def entry(prior: Distribution) -> dict[str, Any]:
    """Return the model_params entry of a sampled or fixed parameter."""
    if isinstance(prior, Fixed):
        return {"N": 1, "isfree": False, "init": prior.value}
    low, middle, high = map(float, prior.quantile(np.array([0.35, 0.5, 0.65])))
    scatter = {"init_disp": (high - low) / 2, "disp_floor": (high - low) / 4}
    return {"N": 1, "isfree": True, "init": middle, "prior": DustPrior(prior), **scatter}


class DerivedShape:
    """The function on which ``dust_shape`` depends: a prior's relations, for the sample's galaxy.

    ``defaults`` stand in for the FSPS parameters that the model does not set.
    """

    def __init__(
        self,
        prior: ShapePrior,
        sampled: Sequence[str],
        outputs: Sequence[str],
        defaults: Mapping[str, float],
        tabular: bool,
        solar_z: float,
    ) -> None:
        self._prior, self._sampled, self._outputs = prior, list(sampled), list(outputs)
        self._defaults = {name: np.array([value]) for name, value in defaults.items()}
        self._tabular, self._solar_z = tabular, solar_z
        self._inputs = ["mass", "zred", "gas_logz", *(["agebins"] if tabular else PARAMETRIC)]
        self._inputs += ["dust2"] * (not prior.sets_a_v) + [f"dust_{name}" for name in sampled]
        self._last: tuple[list[bytes], Array] = ([], np.empty(0))

    def __repr__(self) -> str:
        return repr(self._prior)

    @property
    def __signature__(self) -> inspect.Signature:
        """The inputs by name, from which Prospector 2 orders the dependants."""
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Signature([inspect.Parameter(name, kind) for name in self._inputs])

    def __call__(self, **params: Any) -> Array:
        given = {name: np.asarray(params[name]) for name in self._inputs if name in params}
        key = [value.tobytes() for value in given.values()]
        if key != self._last[0]:  # Prospector asks twice for each likelihood
            batch = {name: as_batch(name, np.atleast_1d(value)) for name, value in given.items()}
            self._last = key, self.batch(batch)[:, 0]
        return self._last[1].copy()

    def batch(self, values: Mapping[str, Array]) -> Array:
        """Return the (outputs, samples) values."""
        values = self._defaults | dict(values)
        history = History(values, self._tabular)
        galaxy = [
            history.approximate_log_mstar,
            history.sfr,
            values["zred"],
            None if self._prior.sets_a_v else values["dust2"] / TAU_PER_MAG,
            self._solar_z * 10.0 ** values["gas_logz"] if "gas_logz" in values else None,
        ]
        sampled = {name: values[f"dust_{name}"] for name in self._sampled}
        single = all(value is None or len(value) == 1 for value in (*galaxy, *sampled.values()))
        if single:
            galaxy = [None if value is None else value[0] for value in galaxy]  # scalars are faster
            sampled = {name: value[0] for name, value in sampled.items()}
        derived = self._prior.derive(sampled, Host(*galaxy))  # type: ignore[arg-type]
        if "a_v" in self._outputs:
            derived["a_v"] = derived["a_v"] * TAU_PER_MAG
        rows = [derived[name] for name in self._outputs]
        return np.array(rows if single else np.broadcast_arrays(*rows), float).reshape(
            len(rows), -1
        )


class ShapeElement:
    """The function on which one of the law's parameters depends."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __repr__(self) -> str:
        return f"dust_shape[{self._index}]"

    def __call__(self, dust_shape: Array, **extras: Any) -> Array:
        return dust_shape[self._index : self._index + 1]


def inputs_of(function: Any) -> list[str]:
    """Return the parameters that a dependency function names."""
    return list(inspect.signature(function).parameters)
