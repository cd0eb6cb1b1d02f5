"""Compressing spectra to the columns that the filters and the energy balance need.

Attenuation is smooth and spectra are not, so spectra are integrated once against the interpolating
polynomials of the dust nodes. The first columns, one per node, hold the bolometric light. At a
fixed redshift the rest hold each band's light per node; at a free one, the pixels in view.
"""

import math
from functools import reduce
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array, vstack

from dustlaw.arrays import Array
from dustlaw.compiled import kernel
from dustlaw.sed.bands import C_AA_PER_S, STEPS, Bands, summed_response
from dustlaw.sed.igm import LYMAN_ALPHA_AA, igm_transmission
from dustlaw.sed.nodes import Segments
from dustlaw.starlight import Grid
from dustlaw.starlight.grid import Resampling

NEGLIGIBLE = 1e-24  # smaller single-precision numbers go subnormal in sums, which is slow
IGM_STEP = 0.002  # in ln(1 + z)


class Projection(Protocol):
    """A choice of columns."""

    def compress(self, light: Array, igm: bool = True) -> Array:
        """Return light of shape (..., pixels) as (..., columns)."""

    def dim(self, light: Array, transmission: Array) -> Array:
        """Return what `observe` takes. It ends with the luminosity with dust, then without."""

    def observe(self, dimmed: Array, past_igm: Array | None, redshift: Array) -> Array:
        """Return each band's L_ν, given a sum of `dim`, and one that the IGM does not touch."""


def _single(table: Array) -> Array:
    return np.ascontiguousarray(np.where(abs(table) < NEGLIGIBLE, 0, table), dtype=np.float32)


def _igm(grid: Grid, redshift: float, factor: float) -> Array:
    transmission = np.ones(len(grid.wave_aa))
    applies = grid.igm_applies
    transmission[applies] = igm_transmission(grid.igm, grid.wave_aa[applies], redshift, factor)
    return transmission


@kernel
def _luminosities(light: Array, transmission: Array, out: Array) -> None:
    escaping, intrinsic = 0.0, 0.0
    for node in range(len(transmission)):
        escaping += light[node] * transmission[node]
        intrinsic += light[node]
    out[-2], out[-1] = escaping, intrinsic


@kernel
def _dim_bands(light: Array, transmission: Array, first: Array, last: Array, scale: Array) -> Array:
    out = np.empty((len(light), len(first) + 2))
    for i in range(len(light)):
        row, through = light[i], transmission[i]
        _luminosities(row, through, out[i])
        column = np.uint64(len(through))
        for band in range(len(first)):
            total = 0.0
            for node in range(first[band], last[band]):
                total += row[column] * through[node]
                column += np.uint64(1)
            out[i, band] = total * scale[band]
    return out


class FixedRedshift:
    """Columns for one redshift: the bands are integrated in advance."""

    def __init__(
        self, grid: Grid, bands: Bands, segments: Segments, redshift: float, igm_factor: float
    ) -> None:
        to_nodes = segments.matrix(np.log(grid.wave_aa))
        resampling = grid.resampling or Resampling((), grid.window)
        weights = bands.weights(np.exp(resampling.window.mean(axis=0)), resampling.window, redshift)
        for matrix in reversed(resampling.matrices):
            weights = weights @ matrix
        self._scale = np.maximum(abs(weights).max(axis=1), 1e-300)  # keeps the columns of order 1
        spans, blocks = [], []
        for weight in weights / self._scale[:, None]:
            seen = np.flatnonzero(weight)
            used = np.flatnonzero(to_nodes[seen].any(axis=0))
            spans.append((used[0], used[-1] + 1) if len(used) else (0, 0))
            blocks.append(csr_array(weight * to_nodes[:, slice(*spans[-1])].T))
        self._first, self._last = np.array(spans, dtype=np.uint64).T.copy()
        self._matrix = vstack([csr_array(to_nodes.T), *blocks], format="csr")
        self._n_nodes = to_nodes.shape[1]
        self._igm = _igm(grid, redshift, igm_factor)[:, None]

    def compress(self, light: Array, igm: bool = True) -> Array:
        pixels = light.reshape(-1, light.shape[-1]).T
        columns = self._matrix @ pixels
        if igm:
            columns[self._n_nodes :] = self._matrix[self._n_nodes :] @ (self._igm * pixels)
        return _single(columns.T.reshape(*light.shape[:-1], len(columns)))

    def dim(self, light: Array, transmission: Array) -> Array:
        return _dim_bands(light, transmission, self._first, self._last, self._scale)

    def observe(self, dimmed: Array, past_igm: Array | None, redshift: Array) -> Array:
        return (dimmed if past_igm is None else dimmed + past_igm)[:, :-2]


@kernel
def _dim_pixels(light: Array, transmission: Array, starts: Array, node_weight: Array) -> Array:
    n_nodes = transmission.shape[1]
    out = np.empty((len(light), node_weight.shape[1] + 2), dtype=np.float64)
    blue, middle, red = node_weight[0], node_weight[1], node_weight[2]
    for i in range(len(light)):
        through, pixels, seen = transmission[i], light[i, n_nodes:], out[i]
        _luminosities(light[i], through, seen)
        for segment in range(len(starts) - 1):
            a, b, c = through[3 * segment], through[3 * segment + 1], through[3 * segment + 2]
            for p in range(starts[segment], starts[segment + 1]):
                seen[p] = pixels[p] * (a * blue[p] + b * middle[p] + c * red[p])
    return out


@kernel
def _cross_igm(seen: Array, igm: Array, row: Array) -> None:
    for i in range(len(seen)):
        lower = min(int(row[i]), len(igm) - 2)
        for p in range(igm.shape[1]):
            seen[i, p] *= igm[lower, p] + (row[i] - lower) * (igm[lower + 1, p] - igm[lower, p])


@kernel
def _integrate(
    seen: Array,
    shift: Array,
    ln_wave: Array,
    window: Array,
    scale: Array,
    cumulative: Array,
    span: Array,
) -> Array:
    out = np.empty((len(seen), len(span)))
    low, high = window[0], window[1]
    for band in range(len(span)):
        table, per_step = cumulative[band], STEPS / (span[band, 1] - span[band, 0])
        for i in range(len(seen)):
            start, stop = span[band, 0] - shift[i], span[band, 1] - shift[i]
            first = max(np.searchsorted(ln_wave, start) - 4, 0)  # a wide pixel may reach past lines
            last, total = min(np.searchsorted(ln_wave, stop) + 4, len(ln_wave)), 0.0
            for p in range(np.uint64(first), np.uint64(last)):
                response = summed_response(table, start, per_step, low[p], high[p])
                total += seen[i, p] * scale[p] * response
            out[i, band] = total
    return out


class FreeRedshift:
    """Columns for a range of redshifts: the bands are integrated for each sample."""

    def __init__(
        self,
        grid: Grid,
        bands: Bands,
        segments: Segments,
        redshifts: tuple[float, float],
        igm_factor: float,
    ) -> None:
        low, high = map(math.log1p, redshifts)
        resampling = grid.resampling or Resampling((), grid.window)
        blue_edge, red_edge = resampling.window[..., None]
        in_view = np.any(
            (red_edge > bands.span[:, 0] - high) & (blue_edge < bands.span[:, 1] - low), axis=1
        )
        window = np.ascontiguousarray(resampling.window[:, in_view])
        ln_wave = window.mean(axis=0)
        self._pixels = ln_wave, window, np.exp(ln_wave) / C_AA_PER_S / np.ptp(window, axis=0)
        self._matrices: list[Any] = []
        for matrix in reversed(resampling.matrices):
            rows, in_view = in_view, in_view @ abs(matrix) > 0
            self._matrices.insert(0, matrix[rows][:, in_view])
        self._in_view = in_view
        index, weight = segments.corners(np.log(grid.wave_aa[in_view]))
        firsts = np.arange(0, len(segments.nodes) + 1, 3)
        self._starts = np.searchsorted(index[:, 0], firsts).astype(np.uint64)
        self._weights = np.ascontiguousarray(weight.T)
        self._filters = bands.cumulative, bands.span
        self._to_nodes = segments.matrix(np.log(grid.wave_aa))
        self._low = low
        shifts = low + IGM_STEP * np.arange(2 + int((high - low) / IGM_STEP))
        blue = self._in_view & (grid.wave_aa < LYMAN_ALPHA_AA + 1)
        self._igm = np.array([_igm(grid, math.expm1(s), igm_factor)[blue] for s in shifts])

    def compress(self, light: Array, igm: bool = True) -> Array:
        return _single(np.concatenate([light @ self._to_nodes, light[..., self._in_view]], axis=-1))

    def dim(self, light: Array, transmission: Array) -> Array:
        return _dim_pixels(light, transmission, self._starts, self._weights)

    def observe(self, dimmed: Array, past_igm: Array | None, redshift: Array) -> Array:
        shift = np.log1p(redshift)
        _cross_igm(dimmed, self._igm, (shift - self._low) / IGM_STEP)
        if past_igm is not None:
            dimmed += past_igm
        if self._matrices:
            resampled = reduce(
                lambda light, matrix: matrix @ light, self._matrices, dimmed[:, :-2].T
            )
            dimmed = np.ascontiguousarray(resampled.T)
        return _integrate(dimmed, shift, *self._pixels, *self._filters)
