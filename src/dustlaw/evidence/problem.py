"""What a model must offer for its evidence to be measured."""

from collections.abc import Mapping
from typing import Protocol

from dustlaw.arrays import Array
from dustlaw.evidence.likelihood import Photometry
from dustlaw.priors import DustModel


class Problem(Protocol):
    """Data and a model with one dust law. Points have shape (samples, dimensions), within 0-1."""

    dust: DustModel
    photometry: Photometry
    names: list[str]  # of the dimensions
    shape_dimensions: list[int]  # those that belong to the dust model's prior

    def ln_likelihood(self, cube: Array) -> Array:
        """Return the normalised log likelihood of each point."""

    def parameters(self, cube: Array) -> dict[str, Array]:
        """Return at least a_v, log_mstar, sfr, redshift and ``dust_<name>`` for the law's own."""

    def maggies(self, cube: Array) -> Array:
        """Return the (samples, bands) model photometry."""

    def spectrum(self, point: Array) -> Array:
        """Return observed wavelengths (Å) and maggies, as two rows, for one point."""


def law_parameters(dust: DustModel, values: Mapping[str, Array]) -> dict[str, Array]:
    """Pick the law's own parameters out of a model's, where they are called ``dust_<name>``."""
    return {name: values[f"dust_{name}"] for name in dust.law.param_names}
