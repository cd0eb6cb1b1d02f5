"""Filters, and the share of each pixel's light that they record."""

import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid

from dustlaw.arrays import Array
from dustlaw.compiled import kernel
from dustlaw.errors import unknown

C_AA_PER_S = 2.99792458e18
STEPS = 4096


@cache
def filter_names() -> tuple[str, ...]:
    """Return the name of every filter that sedpy ships."""
    found = (entry.name for entry in (files("sedpy") / "data" / "filters").iterdir())
    names = (name.removesuffix(".par") for name in found if name.endswith(".par"))
    return tuple(sorted(name for name in names if not name.endswith(".par")))


@cache
def load_filter(name: str) -> Any:
    """Return a sedpy filter by its name, in any letter case."""
    from sedpy.observate import Filter

    spelling = {known.lower(): known for known in filter_names()}
    if name.lower() not in spelling:
        raise unknown("filter", name, filter_names(), "`dustlaw filters TEXT` searches the names.")
    return Filter(spelling[name.lower()])


@kernel
def _response_below(cumulative: Array, position: float) -> float:
    i = np.uint32(position)
    return cumulative[i] + (position - i) * (cumulative[i + np.uint32(1)] - cumulative[i])


@kernel
def summed_response(
    cumulative: Array, start: float, per_step: float, low: float, high: float
) -> float:
    """Return a filter's response, integrated between two values of ln λ."""
    blue = min(max((low - start) * per_step, 0.0), STEPS - 1e-9)
    red = min(max((high - start) * per_step, 0.0), STEPS - 1e-9)
    between = _response_below(cumulative, red) - _response_below(cumulative, blue)
    return between if red > blue and between > 1e-15 else 0.0  # rounding must not leak light


@kernel
def _responses(cumulative: Array, span: Array, window: Array, shift: float) -> Array:
    response = np.zeros((len(cumulative), window.shape[1]))
    for band in range(len(cumulative)):
        start, per_step = span[band, 0] - shift, STEPS / (span[band, 1] - span[band, 0])
        for pixel in range(window.shape[1]):
            low, high = window[0, pixel], window[1, pixel]
            summed = summed_response(cumulative[band], start, per_step, low, high)
            response[band, pixel] = summed / (high - low)
    return response


class Bands:
    """Photon-counting filters, given as sedpy filters or their names."""

    def __init__(self, filters: Sequence[Any]) -> None:
        self.filters = [load_filter(f) if isinstance(f, str) else f for f in filters]
        self.span = np.log([[f.wavelength[0], f.wavelength[-1]] for f in self.filters])
        self.cumulative = np.empty((len(self.filters), STEPS + 1))
        for row, span, f in zip(self.cumulative, self.span, self.filters, strict=True):
            wave_aa = np.exp(np.linspace(span[0], span[1], STEPS + 1))
            row[:] = cumulative_trapezoid(
                np.interp(wave_aa, f.wavelength, f.transmission), initial=0
            )
            row /= row[-1]

    def __len__(self) -> int:
        return len(self.filters)

    def weights(self, wave_aa: Array, window: Array, redshift: float) -> Array:
        """Return the (bands, pixels) matrix from luminosity per pixel to each band's mean L_ν."""
        response = _responses(self.cumulative, self.span, window, math.log1p(redshift))
        return response * (wave_aa / C_AA_PER_S)


def spectrum_bands(band_wave_aa: Array) -> tuple[Array, Bands]:
    """Return 250 adjoining bands, and their centres, that draw a spectrum around other bands."""
    edges = np.geomspace(0.7 * band_wave_aa.min(), 1.5 * band_wave_aa.max(), 251)
    flat = np.ones(2)
    hats = [SimpleNamespace(wavelength=edges[i : i + 2], transmission=flat) for i in range(250)]
    return np.sqrt(edges[1:] * edges[:-1]), Bands(hats)
