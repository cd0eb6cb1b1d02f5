"""The likelihood of photometry: Gaussian, and censored for upper limits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from dustlaw.arrays import Array


@dataclass(frozen=True, eq=False)
class Photometry:
    """Fluxes and errors in maggies, as they are fitted."""

    filters: tuple[str, ...]
    wave_aa: Array
    maggies: Array
    errors: Array
    upper_limit: Array

    def chi2(self, model: Array) -> Array:
        """Return χ² for each row of ``model``. A limit adds -2 ln P(measured flux < limit)."""
        residual = (self.maggies - model) / self.errors
        if not self.upper_limit.any():
            return np.einsum("...i,...i->...", residual, residual)
        detected, limits = residual[..., ~self.upper_limit], residual[..., self.upper_limit]
        return np.sum(detected**2, axis=-1) - 2 * np.sum(log_ndtr(limits), axis=-1)

    @property
    def ln_normalisation(self) -> float:
        """The log likelihood at χ² = 0."""
        return -0.5 * float(np.sum(np.log(2 * np.pi * self.errors[~self.upper_limit] ** 2)))

    def ln_likelihood(self, model: Array) -> Array:
        """Return the normalised log likelihood for each row of ``model``."""
        return self.ln_normalisation - 0.5 * self.chi2(model)
