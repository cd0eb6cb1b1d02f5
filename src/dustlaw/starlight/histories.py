"""The star formation histories of dustlaw's own model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dustlaw.arrays import Array
from dustlaw.priors.distributions import Distribution, LogUniform, StudentT, Uniform
from dustlaw.starlight.ages import episode_weights, masses_from_sfr_ratios, recent_fraction


class History(Protocol):
    """A family of histories, each forming unit mass within the age of the universe."""

    def priors(self) -> dict[str, Distribution]:
        """Return the default prior of each parameter."""

    def basis(self, ages_yr: Array, universe_yr: float) -> Array | None:
        """Return fixed (components, ages) weights of which every history is a sum, if any."""

    def weights(
        self, values: Mapping[str, Array], ages_yr: Array | None, universe_yr: Array
    ) -> tuple[Array, Array]:
        """Return the weight of each age, and the fraction formed in the last 100 Myr.

        With no ``ages_yr``, the weights are those of the components of `basis`.
        """


@dataclass(frozen=True)
class Continuity:
    """Constant rates in fixed bins, tied by the continuity prior of Leja et al. (2019)."""

    n_bins: int = 7

    def priors(self) -> dict[str, Distribution]:
        return {f"logsfr_ratio_{i}": StudentT(0.0, 0.3) for i in range(1, self.n_bins)}

    def edges_yr(self, universe_yr: Array) -> Array:
        """Return 0, 30 and 100 Myr, equal steps in log age to 85% of the universe, then all."""
        steps = np.linspace(0, 1, self.n_bins - 2)
        edges = np.empty((len(universe_yr), self.n_bins + 1))
        edges[:, :2] = 0.0, 3e7
        edges[:, 2:-1] = 1e8 * (0.85e-8 * universe_yr[:, None]) ** steps
        edges[:, -1] = universe_yr
        return edges

    def basis(self, ages_yr: Array, universe_yr: float) -> Array:
        edges = self.edges_yr(np.array([universe_yr])).T
        return episode_weights(ages_yr, edges[:-1], edges[1:])

    def weights(
        self, values: Mapping[str, Array], ages_yr: Array | None, universe_yr: Array
    ) -> tuple[Array, Array]:
        ratios = np.array([values[f"logsfr_ratio_{i}"] for i in range(1, self.n_bins)]).T
        edges = self.edges_yr(universe_yr)
        mass = masses_from_sfr_ratios(ratios, edges[:, 1:] - edges[:, :-1])
        recent = mass[:, 0] + mass[:, 1]
        if ages_yr is None:
            return mass, recent
        return episode_weights(ages_yr, edges[:, :-1], edges[:, 1:], mass), recent


@dataclass(frozen=True)
class DelayedTau:
    """SFR ∝ t exp(-t/τ), begun a fraction of the universe's age ago."""

    def priors(self) -> dict[str, Distribution]:
        return {"age_fraction": Uniform(0.005, 1.0), "tau_gyr": LogUniform(0.1, 30.0)}

    def basis(self, ages_yr: Array, universe_yr: float) -> None:
        return None

    def weights(
        self, values: Mapping[str, Array], ages_yr: Array | None, universe_yr: Array
    ) -> tuple[Array, Array]:
        assert ages_yr is not None
        start, tau = values["age_fraction"] * universe_yr, values["tau_gyr"] * 1e9
        weights = episode_weights(ages_yr, 0.0, start[:, None], 1.0, tau[:, None], delayed=True)
        return weights, recent_fraction(0.0, start, tau, delayed=True)


HISTORIES: dict[str, History] = {"continuity": Continuity(), "delayed-tau": DelayedTau()}
