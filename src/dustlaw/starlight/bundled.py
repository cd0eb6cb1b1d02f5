"""The bundled grid: Bruzual & Charlot stars, Cloudy nebulae and Draine & Li dust."""

from functools import lru_cache
from importlib.resources import files

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.starlight.grid import DustEmission, Grid, bracket

BIRTH_CLOUD_YR = 1e7
DEFAULT_GAS_LOGU = -2.5
LOG_FLOOR, LOG_STEP = -26.0, 5e-4  # 16 bits hold 32 dex to 0.06%


def pack(light: Array) -> Array:
    """Return luminosities as the 16-bit logarithms in which they are stored."""
    log_light = np.log10(np.maximum(light, 10**LOG_FLOOR))
    return np.round((log_light - LOG_FLOOR) / LOG_STEP).astype(np.uint16)


def unpack(stored: Array) -> Array:
    """Undo `pack`."""
    values = (10 ** (LOG_FLOOR + LOG_STEP * np.arange(2**16))).astype(np.float32)
    values[0] = 0
    return values[stored]


def _read(name: str) -> dict[str, Array]:
    with (files("dustlaw.starlight") / "data" / name).open("rb") as stream:
        return dict(np.load(stream))


@lru_cache(maxsize=2)
def bundled_grid(gas_logu: float = DEFAULT_GAS_LOGU) -> Grid:
    """Return the bundled grid, with gas at the stars' metallicity and ionisation ``gas_logu``."""
    stars, gas, dust = _read("bc03.npz"), _read("nebular.npz"), _read("dl07.npz")
    if not gas["gas_logu"][0] <= gas_logu <= gas["gas_logu"][-1]:
        raise InputError(f"gas_logu must be between -4 and -1, not {gas_logu}.")
    ln_edges, ln_lines = np.log(stars["edges_aa"]), np.log(gas["line_wave_aa"])
    window = np.array([np.r_[ln_edges[:-1], ln_lines - 1e-7], np.r_[ln_edges[1:], ln_lines + 1e-7]])
    wave_aa = np.exp(window.mean(axis=0))
    order = np.argsort(wave_aa)

    def with_lines(continuum: Array) -> Array:
        return np.pad(continuum, [(0, 0)] * (continuum.ndim - 1) + [(0, len(ln_lines))])

    (index,), (weight,) = bracket(gas["gas_logu"], gas_logu)
    nebular = unpack(np.concatenate([gas["continuum"][index], gas["lines"][index]], axis=-1))
    n_young = nebular.shape[2]
    light = with_lines(unpack(stars["stars"]))
    light[:, :n_young, wave_aa < 911.8] = 0  # the gas absorbs it
    light[:, :n_young] += np.tensordot(weight, nebular, 1)

    templates = with_lines(unpack(dust["light"]))[..., order].reshape(-1, len(order))
    return Grid(
        name="bc03",
        wave_aa=wave_aa[order],
        window=np.ascontiguousarray(window[:, order]),
        igm_applies=np.ones(len(order), dtype=bool),
        ages_yr=stars["ages_yr"],
        n_young=n_young,
        solar_z=0.02,
        logzsol=stars["logzsol"],
        interpolate_log_z=False,
        light=np.ascontiguousarray(light[..., order]),
        surviving=stars["surviving"],
        igm="inoue14",
        dust_emission=DustEmission(dust["qpah"], dust["umin"], templates),
    )
