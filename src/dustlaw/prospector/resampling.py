"""What Prospector does to a spectrum before a FilterSet sees it, as sparse matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from dustlaw.arrays import Array
from dustlaw.prospector import emission
from dustlaw.starlight.grid import Grid, Resampling

SMOOTHING_REACH = 20  # pixels
STEPS_PER_PIXEL = 3


def _smoothing(size: int, place: Array, smooth: Callable[[Array, Array], Array]) -> Any:
    wave_aa, hz, matrix = emission.wavelengths(), emission.pixel_hz(), eye_array(size, format="lil")
    for pixel in range(len(wave_aa)):
        near = slice(max(pixel - SMOOTHING_REACH, 0), pixel + SMOOTHING_REACH + 1)
        spread = smooth(wave_aa, (np.arange(len(wave_aa)) == pixel) / hz) * hz
        matrix[place[pixel], place[near]] = np.where(abs(spread[near]) > 1e-6, spread[near], 0)
    return matrix.T.tocsr()


def filter_set_resampling(grid: Grid, model: Any) -> Resampling:
    """Return Prospector 2's velocity smoothing, if any, and then linear interpolation in f_λ."""
    size, place, lines = (
        len(grid.wave_aa),
        *map(np.flatnonzero, (grid.igm_applies, ~grid.igm_applies)),
    )
    wave_aa = emission.wavelengths()
    pixel_aa = emission.pixel_hz() * wave_aa**2 / emission.C_AA_PER_S
    blue = np.arange(len(wave_aa) - 1).repeat(STEPS_PER_PIXEL)
    share = np.resize(np.arange(STEPS_PER_PIXEL) + 0.5, len(blue)) / STEPS_PER_PIXEL
    step_aa = np.diff(wave_aa)[blue] / STEPS_PER_PIXEL
    window = np.log(wave_aa[blue] + step_aa * (STEPS_PER_PIXEL * share + np.array([[-0.5], [0.5]])))
    weights = np.r_[(1 - share) * step_aa / pixel_aa[blue], share * step_aa / pixel_aa[blue + 1]]
    where = np.tile(np.arange(len(blue)), 2), place[np.r_[blue, blue + 1]]
    parts = [csr_array((weights, where), (len(blue), size)), eye_array(size, format="csr")[lines]]
    window = np.hstack([window, grid.window[:, lines]])
    order = np.argsort(window.mean(axis=0))
    matrices = [vstack(parts, format="csr")[order]]
    if hasattr(model, "losvd_smoothing"):
        matrices.insert(0, _smoothing(size, place, model.losvd_smoothing))
    return Resampling(tuple(matrices), window[:, order])
