"""One-dimensional priors. They do what scipy.stats does, without its 100 µs a call."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from dustlaw.arrays import Array, Number
from dustlaw.errors import InputError, unknown

LN_SQRT_2PI = 0.5 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Distribution:
    """A prior on one number."""

    def __post_init__(self) -> None:
        low, high = self.support
        if np.isnan(astuple(self)).any() or not (low < high or isinstance(self, Fixed)):
            raise InputError(f"{self} is empty: its lower limit must be below its upper limit.")
        if getattr(self, "sigma", 1) <= 0:
            raise InputError(f"{self} needs a positive width.")

    @property
    def support(self) -> tuple[float, float]:
        """The lowest and highest possible values."""
        return getattr(self, "low", -math.inf), getattr(self, "high", math.inf)

    def quantile(self, fraction: Array) -> Array:
        """Map the unit interval on to the distribution."""
        raise NotImplementedError

    def log_density(self, value: Number) -> Number:
        """Return the log of the density, for values within the support."""
        raise NotImplementedError


@dataclass(frozen=True)
class Fixed(Distribution):
    """A known value."""

    value: float

    @property
    def support(self) -> tuple[float, float]:
        return self.value, self.value


@dataclass(frozen=True)
class Uniform(Distribution):
    """Uniform between ``low`` and ``high``."""

    low: float
    high: float

    def quantile(self, fraction: Array) -> Array:
        return self.low + (self.high - self.low) * fraction

    def log_density(self, value: Number) -> Number:
        return 0 * value - math.log(self.high - self.low)


@dataclass(frozen=True)
class LogUniform(Distribution):
    """Uniform in the logarithm, between ``low`` and ``high``."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise InputError(f"{self} needs positive limits.")

    def quantile(self, fraction: Array) -> Array:
        return self.low * np.exp(math.log(self.high / self.low) * fraction)

    def log_density(self, value: Number) -> Number:
        return -np.log(value * math.log(self.high / self.low))


@dataclass(frozen=True)
class Normal(Distribution):
    """A Gaussian."""

    mean: float = 0.0
    sigma: float = 1.0

    def quantile(self, fraction: Array) -> Array:
        return self.mean + self.sigma * ndtri(fraction)

    def log_density(self, value: Number) -> Number:
        return -0.5 * ((value - self.mean) / self.sigma) ** 2 - math.log(self.sigma) - LN_SQRT_2PI


@dataclass(frozen=True)
class TruncatedNormal(Normal):
    """A Gaussian, cut at ``low`` and ``high``."""

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._kept()[1] < 1e-9:
            raise InputError(f"The mean of {self} is far outside its limits.")

    def _kept(self) -> tuple[float, float]:
        below, upto = (ndtr((edge - self.mean) / self.sigma) for edge in self.support)
        return below, upto - below

    def quantile(self, fraction: Array) -> Array:
        below, kept = self._kept()
        return np.minimum(
            np.maximum(super().quantile(below + kept * fraction), self.low), self.high
        )

    def log_density(self, value: Number) -> Number:
        return super().log_density(value) - math.log(self._kept()[1])


@dataclass(frozen=True)
class StudentT(Distribution):
    """Student's t with two degrees of freedom, the continuity prior of Leja et al. (2019)."""

    mean: float = 0.0
    sigma: float = 0.3

    def quantile(self, fraction: Array) -> Array:
        return self.mean + self.sigma * (2 * fraction - 1) / np.sqrt(2 * fraction * (1 - fraction))

    def log_density(self, value: Number) -> Number:
        return -1.5 * np.log(2 + ((value - self.mean) / self.sigma) ** 2) - math.log(self.sigma)


KINDS: dict[str, type[Distribution]] = {
    "uniform": Uniform,
    "log_uniform": LogUniform,
    "normal": Normal,
    "truncated_normal": TruncatedNormal,
    "student_t": StudentT,
}


def as_distribution(spec: Any, name: str) -> Distribution:
    """Read a prior: a number fixes it, ``[low, high]`` is uniform, ``{kind: [...]}`` names one."""
    if isinstance(spec, Distribution):
        return spec
    try:
        if isinstance(spec, Mapping):
            ((kind, arguments),) = spec.items()
            if kind not in KINDS:
                raise unknown("distribution", kind, KINDS)
            return KINDS[kind](*map(float, arguments))
        return Uniform(*map(float, spec)) if np.ndim(spec) else Fixed(float(spec))
    except InputError as error:
        raise InputError(f"Prior on {name}: {error}") from None
    except (TypeError, ValueError):
        raise InputError(
            f"Cannot read {spec!r} as a prior on {name}. Give a number, [low, high], "
            "or for example {normal = [mean, sigma]}."
        ) from None


class UnitCube:
    """Maps points of the unit cube on to named, independent priors."""

    def __init__(self, priors: Mapping[str, Distribution]) -> None:
        self.free = {name: p for name, p in priors.items() if not isinstance(p, Fixed)}
        self.fixed = {name: p.value for name, p in priors.items() if isinstance(p, Fixed)}

    def __call__(self, cube: Array) -> dict[str, Array]:
        """Return each parameter's values at points of shape (points, free parameters)."""
        columns = zip(self.free.items(), cube.T, strict=True)
        values = {name: prior.quantile(column) for (name, prior), column in columns}
        return values | {name: np.full(len(cube), value) for name, value in self.fixed.items()}
