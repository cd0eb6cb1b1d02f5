"""The compiled core: band fluxes for a batch of galaxies."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.compiled import kernel
from dustlaw.priors import DustModel
from dustlaw.sed.bands import Bands
from dustlaw.sed.nodes import REFINED_AA, Segments, dust_segments, too_rough
from dustlaw.sed.projection import FixedRedshift, FreeRedshift, Projection
from dustlaw.sed.screen import Screen, reemitted
from dustlaw.starlight import Grid
from dustlaw.starlight.grid import Corners, bracket, combine

L_SUN_ERG_S = 3.828e33  # IAU 2015
MPC_CM = 3.0856775814913673e24
TEN_PARSECS_MPC = 1e-5
MAGGIES_AT_1_MPC = L_SUN_ERG_S / (4 * np.pi * MPC_CM**2) / 3631e-23  # of 1 Lsun/Hz

FEW_ROWS = 16
BATCH = 400  # samples at a time, which bounds the memory
Span = tuple[float, float]


@dataclass(frozen=True)
class Sources:
    """A batch of galaxies, each of unit mass formed. Arrays have a row per galaxy."""

    weights: Array  # of the grid's ages, or of the components of the model's basis
    logzsol: Array
    redshift: Array
    screen: Screen
    law_parameters: Mapping[str, Array]
    dust_emission: tuple[Array, Array, Array] | None = None  # qpah, umin, gamma
    neglect: Number = 0.0  # see `reemitted`
    gas: tuple[Array, Array] | None = None  # gas_logz, gas_logu
    torus: tuple[Array, Array] | None = None  # fagn, agn_tau


def _rows_of(value: Any, rows: Array) -> Any:
    """Return `Sources`, or any part of one, for some galaxies only."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **_rows_of(vars(value), rows))
    if isinstance(value, Mapping):
        return {key: _rows_of(part, rows) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(_rows_of(part, rows) for part in value)
    return value[rows] if np.ndim(value) else value


@kernel
def _add_light(
    light: Array, table: Array, index: Array, weight: Array, amounts: Array, rows: Array
) -> None:
    """Add, for each sample, Σ weight[corner] amounts[rows[row]] table[index[corner], row]."""
    spectra = table.reshape(-1, table.shape[2])
    which = np.zeros(index.shape[1] * len(rows) + 3, dtype=np.int64)
    factor = np.zeros(len(which), dtype=np.float32)
    for i in range(len(light)):
        count = 0
        for corner in range(index.shape[1]):
            for row in range(len(rows)):
                which[count] = index[i, corner] * len(rows) + row
                factor[count] = weight[i, corner] * amounts[i, rows[row]]
                count += abs(factor[count]) > 1e-13
        factor[count : count + 3] = 0
        total = light[i]
        for k in range(0, count, 4):  # four at a time, to read and write the total less often
            a, b, c, d = factor[k], factor[k + 1], factor[k + 2], factor[k + 3]
            p, q = spectra[which[k]], spectra[which[k + 1]]
            r, s = spectra[which[k + 2]], spectra[which[k + 3]]
            for column in range(len(total)):
                total[column] += a * p[column] + b * q[column] + c * r[column] + d * s[column]


@kernel
def _add_light_by_blas(
    light: Array, table: Array, index: Array, weight: Array, amounts: Array, rows: Array
) -> None:
    """Do as `_add_light` with a matrix product for each point, so that it is read only once."""
    factors = np.empty((index.size, len(rows)), dtype=np.float32)
    samples = np.empty(index.size, dtype=np.int64)
    for point in range(index.min(), index.max() + 1):
        count = 0
        for i in range(len(light)):
            for corner in range(index.shape[1]):
                if index[i, corner] == point:
                    for row in range(len(rows)):
                        factor = weight[i, corner] * amounts[i, rows[row]]
                        factors[count, row] = factor if abs(factor) > 1e-13 else 0.0
                    samples[count] = i
                    count += 1
        if count:
            products = np.dot(factors[:count], table[point])
            for k in range(count):
                total, product = light[samples[k]], products[k]
                for column in range(len(total)):
                    total[column] += product[column]


@dataclass(frozen=True)
class _Table:
    """Compressed light of shape (points, rows, columns), and which amount scales each row."""

    light: Array
    rows: Array

    def mix(
        self, corners: Corners, amounts: Array | None = None, into: Array | None = None
    ) -> Array:
        samples = len(corners[0])
        if into is None:
            into = np.zeros((samples, self.light.shape[-1]), dtype=np.float32)
        amounts = np.ones((samples, 1)) if amounts is None else amounts
        add = _add_light_by_blas if len(self.rows) > FEW_ROWS else _add_light
        add(into, self.light, *corners, amounts, self.rows)
        return into


class _GasAxis:
    """Points at which nebular light is tabulated: one if fixed, else enough to interpolate."""

    def __init__(self, native: Array, span: Span) -> None:
        low, high = np.clip(span, native[0], native[-1])
        inner = native[(native > low) & (native < high)]
        self._segments = Segments(np.r_[low, inner, high]) if high > low else None
        self.nodes = np.array([low]) if self._segments is None else self._segments.nodes

    def corners(self, value: Array) -> Corners:
        if self._segments is None:
            return np.zeros((len(value), 1), dtype=np.int64), np.ones((len(value), 1))
        return self._segments.corners(value)


class SedModel:
    """A grid made ready for one set of bands.

    Parameters
    ----------
    redshifts
        The lowest and highest redshift. The model is several times faster if they are equal.
    basis
        Optional (components, ages) weights of which every history will be a sum.
    gas_spans
        The ranges of gas_logz and gas_logu, for a grid with a separate nebula.
    """

    def __init__(
        self,
        grid: Grid,
        bands: Bands,
        redshifts: Span,
        basis: Array | None = None,
        gas_spans: tuple[Span, Span] | None = None,
        igm_factor: float = 1.0,
        fine: bool = False,
    ) -> None:
        self.grid, self._basis, self._n_bands = grid, basis, len(bands)
        self._arguments = grid, bands, redshifts, basis, gas_spans, igm_factor
        segments = dust_segments(fine)
        self._node_aa = np.exp(segments.nodes)
        blue, red = segments.edges[:-1, None], segments.edges[1:, None]
        low, high = (bands.span - np.log1p(redshifts[::-1])).T
        refinable = (blue > np.log(REFINED_AA[0] - 1)) & (red < np.log(REFINED_AA[1] + 1))
        self._in_view = np.flatnonzero(np.any(refinable & (red > low) & (blue < high), axis=1))
        self._edges, self._ln_bluest_aa = segments.edges[1:], bands.span.min()
        self._projection: Projection = (
            FixedRedshift(grid, bands, segments, redshifts[0], igm_factor)
            if redshifts[0] == redshifts[1]
            else FreeRedshift(grid, bands, segments, redshifts, igm_factor)
        )
        compress = self._projection.compress
        components = np.eye(len(grid.ages_yr)) if basis is None else basis
        self._surviving = grid.surviving @ components.T
        self._stars = []
        for ages in (slice(grid.n_young), slice(grid.n_young, None)):
            rows = np.flatnonzero(components[:, ages].any(axis=1))
            light = np.array([compress(components[rows, ages] @ one[ages]) for one in grid.light])
            self._stars.append(_Table(light, rows))

        only_row = np.zeros(1, dtype=np.int64)
        if grid.dust_emission is not None:
            self._dust = _Table(compress(grid.dust_emission.light[:, None]), only_row)
        if grid.torus is not None:  # FSPS adds it after the IGM
            self._torus = _Table(compress(grid.torus.light[:, None], igm=False), only_row)
        if (nebula := grid.nebula) is not None:
            assert gas_spans is not None
            self._gas_z = _GasAxis(nebula.gas_logz, gas_spans[0])
            self._gas_u = _GasAxis(nebula.gas_logu, gas_spans[1])
            light = np.concatenate(
                [
                    compress(np.array([nebula.light(logz, logu) for logu in self._gas_u.nodes]))
                    for logz in self._gas_z.nodes
                ]
            )
            self._gas = [
                _Table(np.ascontiguousarray(light[:, rows]), rows)
                for rows in np.split(np.arange(light.shape[1]), [grid.n_young])
            ]

    def surviving_fraction(self, weights: Array, logzsol: Array) -> Array:
        """Return the fraction of the mass formed that is still in stars and remnants."""
        at_metallicity = _interpolate(self._surviving, self.grid.metallicity_corners(logzsol))
        return np.einsum("ij,ij->i", at_metallicity, weights)

    @cached_property
    def _fine(self) -> "SedModel":
        return SedModel(*self._arguments, fine=True)

    def luminosities(self, sources: Sources, dust: DustModel) -> Array:
        """Return the (samples, bands) rest-frame L_ν, in Lsun/Hz."""
        if (samples := len(sources.weights)) > BATCH:
            batches = np.array_split(np.arange(samples), -(-samples // BATCH))
            return np.vstack([self.luminosities(_rows_of(sources, b), dust) for b in batches])
        curve = dust.curve(self._node_aa, sources.law_parameters)
        depth = np.zeros(samples) + sources.screen.dust2 + sources.screen.dust3
        bluest = np.searchsorted(self._edges, self._ln_bluest_aa - np.log1p(sources.redshift))
        rough = too_rough(np.atleast_2d(curve), depth, self._in_view, bluest)
        if np.count_nonzero(rough) < samples / 4:  # too few to be worth leaving out
            luminosities = self._luminosities(sources, curve)
        else:
            luminosities = np.empty((samples, self._n_bands))
            if not rough.all():
                smooth = curve[~rough] if curve.ndim == 2 else curve
                luminosities[~rough] = self._luminosities(_rows_of(sources, ~rough), smooth)
        if rough.any():
            sources, fine = _rows_of(sources, rough), self._fine
            curve = dust.curve(fine._node_aa, sources.law_parameters)
            luminosities[rough] = fine._luminosities(sources, curve)
        return np.maximum(luminosities, 0.0)  # interpolation can dip below in an opaque band

    def _luminosities(self, sources: Sources, curve: Array) -> Array:
        grid = self.grid
        metallicity = grid.metallicity_corners(sources.logzsol)
        young, old = (table.mix(metallicity, sources.weights) for table in self._stars)
        if grid.nebula is not None and sources.gas is not None:
            photons = _interpolate(grid.nebula.photons, metallicity)
            photons *= self._age_weights(sources)[:, : photons.shape[1]]
            gas_logz, gas_logu = sources.gas
            gas = combine(
                self._gas_z.corners(gas_logz), self._gas_u.corners(gas_logu), len(self._gas_u.nodes)
            )
            for table, light in zip(self._gas, (young, old), strict=True):
                table.mix(gas, photons, into=light)

        through_young, through_old, diffuse = sources.screen.transmissions(self._node_aa, curve)
        dim = self._projection.dim
        total = dim(young, through_young)
        total += dim(old, through_old)
        absorbed, torus = total[:, -1] - total[:, -2], None

        if grid.dust_emission is not None and sources.dust_emission is not None:
            template = self._dust.mix(grid.dust_emission.corners(*sources.dust_emission))
            dust = dim(template, diffuse)
            dust *= reemitted(absorbed, dust[:, -1], dust[:, -2], sources.neglect)[:, None]
            total += dust
        if grid.torus is not None and sources.torus is not None:
            fagn, agn_tau = sources.torus
            lbol = np.exp(np.log(10) * _interpolate(grid.torus.log_lbol, metallicity))
            power = fagn * np.einsum("ij,ij->i", lbol, self._age_weights(sources))
            template = self._torus.mix(bracket(grid.torus.tau, agn_tau))
            torus = dim(template, diffuse)
            torus *= power[:, None]
        return self._projection.observe(total, torus, sources.redshift)

    def _age_weights(self, sources: Sources) -> Array:
        return sources.weights if self._basis is None else sources.weights @ self._basis


def _interpolate(table: Array, corners: Corners) -> Array:
    return np.einsum("ik,ikj->ij", corners[1], table[corners[0]])


def maggies_per_luminosity(redshift: Number, distance_mpc: Number) -> Number:
    """Return the flux in maggies of a rest-frame L_ν of 1 Lsun/Hz at a luminosity distance."""
    return MAGGIES_AT_1_MPC * (1 + redshift) / distance_mpc**2
