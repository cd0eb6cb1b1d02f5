"""Galaxies' light, compressed on to the dust nodes, and its magnitudes behind dust."""

import copy
import math
from collections.abc import Mapping

import numpy as np

from dustlaw.arrays import Array
from dustlaw.compiled import kernel
from dustlaw.priors import DustModel
from dustlaw.sed import TAU_PER_MAG, Bands
from dustlaw.sed.model import TEN_PARSECS_MPC, maggies_per_luminosity
from dustlaw.sed.nodes import KINKED, ORDER, dust_segments

STEEP = 2.0  # change of optical depth across a segment; keeps magnitudes within 0.003
COARSE_ERROR = 1.0  # mag; half of it misses no selected galaxy over Table 1's priors
DARKEST = 80.0  # optical depth; single precision ends just beyond
BOOST = 40.0  # keeps the darkest products from going subnormal, which is slow
BLOCK, FINE_BLOCK = 8192, 2048  # galaxies at a time


@kernel
def _to_exponents(curve: Array, tau_v: Array, rough: Array) -> None:
    """Turn (nodes, galaxies) A/A_V into BOOST minus the optical depth; mark who is too rough."""
    zero, steep, kinked = np.float32(0), np.float32(STEEP), np.float32(KINKED)
    boost, darkest = np.float32(BOOST), np.float32(DARKEST)
    for first in range(0, len(curve), ORDER):
        blue, red = curve[max(first - 1, 0)], curve[min(first + ORDER, len(curve) - 1)]
        a, b, c = curve[first], curve[first + 1], curve[first + 2]
        for i in range(len(rough)):
            low, high = min(a[i], b[i], c[i]), max(a[i], b[i], c[i])
            floored = min(low, blue[i], red[i]) <= zero
            rough[i] |= (tau_v[i] * (high - low) > steep) | (
                floored & (tau_v[i] * max(high, blue[i], red[i]) > kinked)
            )
    for row in curve:
        for i in range(len(tau_v)):
            depth = row[i] * tau_v[i] if tau_v[i] > zero else zero  # even if the curve overflowed
            row[i] = boost - (depth if depth < darkest else darkest)


class _Tier:
    """The nodes that each band sees, and the matrix from luminosity per pixel to their shares."""

    def __init__(self, wave_aa: Array, weights: Array, fine: bool) -> None:
        segments = dust_segments(fine)
        index, weight = segments.corners(np.log(wave_aa))
        spans = [(index[w > 0].min(), index[w > 0].max() + 1) for w in weights]
        nodes = np.unique(np.concatenate([np.arange(*span) for span in spans]))
        self.node_aa = np.exp(segments.nodes[nodes]).astype(np.float32)
        self.nodes = [slice(*np.searchsorted(nodes, span)) for span in spans]
        ends = np.cumsum([stop - start for start, stop in spans])
        self.columns = list(map(slice, np.r_[0, ends[:-1]], ends))
        self.matrix = np.zeros((len(wave_aa), ends[-1]))
        for band, columns, (start, _) in zip(weights, self.columns, spans, strict=True):
            (seen,) = np.nonzero(band > 0)
            place = index[seen] - start + columns.start
            self.matrix[seen[:, None], place] = band[seen, None] * weight[seen]


class Compressor:
    """What a population keeps of spectra on one grid of pixels."""

    def __init__(self, wave_aa: Array, window: Array, bands: Bands) -> None:
        weights = bands.weights(wave_aa, window, 0.0) * maggies_per_luminosity(0, TEN_PARSECS_MPC)
        self.coarse, self.fine = (_Tier(wave_aa, weights, fine) for fine in (False, True))
        segments = dust_segments()
        self.bolometric_aa = np.exp(segments.nodes)
        parts = [self.coarse.matrix, self.fine.matrix, segments.matrix(np.log(wave_aa))]
        self.matrix, self.splits = np.hstack(parts), np.cumsum([p.shape[1] for p in parts[:2]])
        del self.coarse.matrix, self.fine.matrix


class CompressedLight:
    """Each galaxy's dust-free magnitudes, and the share of its light at each node."""

    def __init__(self, compressor: Compressor, size: int) -> None:
        self._coarse, self._fine, self._splits = (
            compressor.coarse,
            compressor.fine,
            compressor.splits,
        )
        self._bolometric_aa = compressor.bolometric_aa.astype(np.float32)
        self.intrinsic = np.empty((len(self._coarse.nodes), size), dtype=np.float32)
        self._coarse_shares = np.empty((self._splits[0], size), dtype=np.float32)
        self._fine_shares = np.empty((size, self._splits[1] - self._splits[0]), dtype=np.float32)
        self._bolometric = np.empty((size, len(self._bolometric_aa)), dtype=np.float32)

    def __getitem__(self, rows: Array) -> "CompressedLight":
        part = copy.copy(self)
        part.intrinsic = self.intrinsic.take(rows, axis=1)
        part._coarse_shares = self._coarse_shares.take(rows, axis=1)
        part._fine_shares, part._bolometric = self._fine_shares[rows], self._bolometric[rows]
        return part

    def store(self, rows: slice, columns: Array) -> None:
        """Keep some galaxies' spectra, already multiplied by `Compressor.matrix`."""
        coarse, fine, self._bolometric[rows] = np.split(columns, self._splits, axis=1)
        for band, (few, many) in enumerate(
            zip(self._coarse.columns, self._fine.columns, strict=True)
        ):
            maggies = np.maximum(coarse[:, few].sum(axis=1, keepdims=True), 1e-300)
            self.intrinsic[band, rows] = -2.5 * np.log10(maggies[:, 0])
            self._coarse_shares[few, rows] = (coarse[:, few] / maggies).T
            self._fine_shares[rows, many] = fine[:, many] / maggies

    @staticmethod
    def _transmission(dust: DustModel, wave_aa: Array, parameters: Array, rough: Array) -> Array:
        """Return (nodes, galaxies) transmissions times e^BOOST, given τ_V and the law's own."""
        tau_v, *shape = parameters
        with np.errstate(over="ignore", invalid="ignore"):
            curve = dust.law.extended_formula(
                wave_aa[:, None], *shape, conventions=dust.conventions
            )
            curve = np.ascontiguousarray(curve if shape else curve + 0 * tau_v, dtype=np.float32)
        _to_exponents(curve, tau_v, rough)
        return np.exp(curve, out=curve)

    @staticmethod
    def _escaping(tier: _Tier, shares: Array, through: Array, out: Array) -> None:
        for band, nodes, columns in zip(out, tier.nodes, tier.columns, strict=True):
            np.einsum("ji,ji->i", shares[columns], through[nodes], out=band)

    @staticmethod
    def _parameters(dust: DustModel, drawn: Mapping[str, Array]) -> Array:
        shape = [drawn[name] for name in dust.law.param_names]
        return np.array([TAU_PER_MAG * drawn["a_v"], *shape], dtype=np.float32)

    def _dimmed(self, rows: Array | slice, escaping: Array) -> Array:
        escaping = np.maximum(escaping * math.exp(-BOOST), math.exp(-DARKEST))
        return self.intrinsic[:, rows] - 2.5 * np.log10(escaping)

    def magnitudes(
        self, dust: DustModel, drawn: Mapping[str, Array], faintest: Array | None = None
    ) -> Array:
        """Return (bands, galaxies) absolute AB magnitudes. Attenuation stops at 87 mag.

        A galaxy that is far fainter than ``faintest`` in any band gets approximate ones.
        """
        parameters, size = self._parameters(dust, drawn), self.intrinsic.shape[1]
        escaping, rough = np.empty_like(self.intrinsic), np.zeros(size, dtype=bool)
        for start in range(0, size, BLOCK):
            rows = slice(start, start + BLOCK)
            through = self._transmission(
                dust, self._coarse.node_aa, parameters[:, rows], rough[rows]
            )
            self._escaping(self._coarse, self._coarse_shares[:, rows], through, escaping[:, rows])
        magnitudes = self._dimmed(slice(None), escaping)
        if faintest is not None:
            rough &= np.all(magnitudes < faintest[:, None] + COARSE_ERROR, axis=0)
        refined = np.flatnonzero(rough)
        for start in range(0, len(refined), FINE_BLOCK):
            some = refined[start : start + FINE_BLOCK]
            through = self._transmission(
                dust, self._fine.node_aa, parameters.take(some, 1), rough[:0]
            )
            found = np.empty((len(escaping), len(some)), dtype=np.float32)
            self._escaping(self._fine, self._fine_shares[some].T, through, found)
            magnitudes[:, some] = self._dimmed(some, found)
        return magnitudes

    def absorbed(self, dust: DustModel, drawn: Mapping[str, Array]) -> Array:
        """Return the luminosity that dust takes from each galaxy, in Lsun."""
        parameters = self._parameters(dust, drawn)
        absorbed = np.empty(len(self._bolometric))
        for start in range(0, len(absorbed), BLOCK):
            rows = slice(start, start + BLOCK)
            through = self._transmission(
                dust, self._bolometric_aa, parameters[:, rows], np.empty(0, bool)
            )
            taken = 1 - through / np.exp(np.full(1, BOOST, np.float32))
            absorbed[rows] = np.maximum(np.einsum("ij,ji->i", self._bolometric[rows], taken), 0)
        return absorbed
