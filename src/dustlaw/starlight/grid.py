"""The tables from which an SED is built.

Light is held as luminosity per pixel, in solar luminosities. An emission line is a pixel of no
width, so lines and continuum go through the same dust, filters and energy balance.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.compiled import kernel

Corners = tuple[Array, Array]  # indices into a table's first axis and their weights, (samples, k)


@kernel
def _bracket(nodes: Array, values: Array, extrapolate: bool) -> Corners:
    index, weight = np.empty((len(values), 2), dtype=np.int64), np.empty((len(values), 2))
    for i, value in enumerate(values):
        lower = min(max(np.searchsorted(nodes, value) - 1, 0), len(nodes) - 2)
        share = (value - nodes[lower]) / (nodes[lower + 1] - nodes[lower])
        share = share if extrapolate else min(max(share, 0.0), 1.0)
        index[i, 0], index[i, 1], weight[i, 0], weight[i, 1] = lower, lower + 1, 1 - share, share
    return index, weight


def bracket(nodes: Array, value: Number, extrapolate: bool = False) -> Corners:
    """Return the two nodes around each value, with the weights of linear interpolation."""
    return _bracket(
        np.array(nodes, dtype=float), np.array(value, dtype=float, ndmin=1), extrapolate
    )


@kernel
def combine(outer: Corners, inner: Corners, inner_size: int) -> Corners:
    """Return the corners in two axes flattened into one."""
    (samples, n_outer), n_inner = outer[0].shape, inner[0].shape[1]
    index = np.empty((samples, n_outer * n_inner), dtype=np.int64)
    weight = np.empty(index.shape)
    for i in range(samples):
        for j in range(n_outer):
            for k in range(n_inner):
                index[i, j * n_inner + k] = outer[0][i, j] * inner_size + inner[0][i, k]
                weight[i, j * n_inner + k] = outer[1][i, j] * inner[1][i, k]
    return index, weight


def pixel_windows(ln_wave: Array) -> Array:
    """Return the (2, pixels) spans in ln λ that meet halfway between neighbouring pixels."""
    edges = np.r_[ln_wave[0], (ln_wave[1:] + ln_wave[:-1]) / 2, ln_wave[-1]]
    return np.array([edges[:-1], edges[1:]])


@dataclass(frozen=True, eq=False)
class DustEmission:
    """Draine & Li (2007) templates per unit dust mass."""

    qpah: Array
    umin: Array
    light: Array  # (qpah × umin × [U = U_min, power law in U], pixels)

    def corners(self, qpah: Number, umin: Number, gamma: Number) -> Corners:
        """Return the templates that make up a spectrum."""
        grains = combine(bracket(self.qpah, qpah), bracket(self.umin, umin), len(self.umin))
        return combine(grains, bracket(np.array([0.0, 1.0]), gamma), 2)


@dataclass(frozen=True, eq=False)
class Torus:
    """AGN torus templates of unit luminosity, scaled to that of the stars."""

    tau: Array
    light: Array  # (tau, pixels)
    log_lbol: Array  # (logzsol, ages), of the stars


@dataclass(frozen=True, eq=False)
class Nebula:
    """Nebular light per ionising photon, for gas whose state is free of the stars'."""

    gas_logz: Array
    gas_logu: Array
    log_continuum: Array  # natural logs, (gas_logz, gas_logu, ages, pixels)
    log_lines: Array  # (gas_logz, gas_logu, ages, lines)
    line_profiles: Array  # (lines, pixels)
    photons: Array  # (logzsol, ages)

    def light(self, gas_logz: float, gas_logu: float) -> Array:
        """Return the (ages, pixels) table at one gas state, interpolating logs as FSPS does."""
        (index,), (weight,) = combine(
            bracket(self.gas_logz, gas_logz), bracket(self.gas_logu, gas_logu), len(self.gas_logu)
        )
        continuum, lines = (
            np.exp(np.tensordot(weight, table.reshape(-1, *table.shape[2:])[index], 1))
            for table in (self.log_continuum, self.log_lines)
        )
        return continuum + lines @ self.line_profiles


@dataclass(frozen=True, eq=False)
class Resampling:
    """Sparse matrices that take a finished spectrum, in turn, to the pixels that filters see."""

    matrices: tuple[Any, ...]
    window: Array  # of those pixels, ascending


@dataclass(frozen=True, eq=False)
class Grid:
    """Simple stellar populations, per solar mass formed, and what reprocesses their light."""

    name: str
    wave_aa: Array  # ascending
    window: Array  # (2, pixels): the span in ln λ over which a filter is averaged for each pixel
    igm_applies: Array
    ages_yr: Array
    n_young: int  # ages still in their birth clouds
    solar_z: float
    logzsol: Array
    interpolate_log_z: bool  # as FSPS does; Bagpipes interpolates in Z itself
    light: Array  # (logzsol, ages, pixels)
    surviving: Array  # (logzsol, ages)
    igm: str | None
    dust_emission: DustEmission | None
    nebula: Nebula | None = None  # None where `light` already includes the gas
    torus: Torus | None = None
    resampling: Resampling | None = None

    def metallicity_corners(self, logzsol: Number) -> Corners:
        """Return the metallicities that make up a population."""
        if self.interpolate_log_z:
            return bracket(self.logzsol, logzsol, extrapolate=True)
        return bracket(10**self.logzsol, 10.0**logzsol)
