"""Mean transmission of the intergalactic medium."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

import numpy as np

from dustlaw.arrays import Array

LYMAN_ALPHA_AA = 1215.67


@cache
def _inoue_table() -> Array:
    with (files("dustlaw.sed") / "data" / "inoue14.txt").open() as stream:
        return np.loadtxt(stream)


def _inoue_continuum(x: Array, s: float) -> Array:
    """Eqs. 25-29, where x is the observed wavelength over the Lyman limit and s is 1 + z."""
    if s < 2.2:
        forest = 0.325 * (x**1.2 - s**-0.9 * x**2.1)
    elif s < 5.7:
        near = np.where(x < 2.2, 0.325 * x**1.2 - 0.250 * x**2.1, -2.55e-2 * x**3.7)
        forest = 2.55e-2 * s**1.6 * x**2.1 + near
    else:
        near = np.select(
            [x < 2.2, x < 5.7],
            [0.325 * x**1.2 - 3.14e-2 * x**2.1, 0.218 * x**2.1 - 2.55e-2 * x**3.7],
            -5.22e-4 * x**5.5,
        )
        forest = 5.22e-4 * s**3.4 * x**2.1 + near
    if s < 3:
        damped = 0.211 * s**2 - 7.66e-2 * s**2.3 * x**-0.3 - 0.135 * x**2
    else:
        near = np.where(x < 3, 0.634 - 0.135 * x**2 - 0.291 * x**-0.3, -2.92e-2 * x**3)
        damped = 4.70e-2 * s**3 - 1.78e-2 * s**3.3 * x**-0.3 + near
    return forest + damped


def inoue14(rest_aa: Array, redshift: float) -> Array:
    """Return the optical depth of Inoue et al. (2014, MNRAS 442, 1805)."""
    line_aa, *a = _inoue_table().T[:, :, None]
    x = rest_aa * (1 + redshift) / line_aa
    forest = np.select([x < 2.2, x < 5.7], [a[0] * x**1.2, a[1] * x**3.7], a[2] * x**5.5)
    damped = np.where(x < 3, a[3] * x**2, a[4] * x**3)
    # Lyα emission itself is scattered, hence the margin.
    series = np.sum((forest + damped) * ((x > 1) & (rest_aa <= line_aa + 1e-3)), axis=0)
    x = rest_aa * (1 + redshift) / 911.8
    return series + np.where((x > 1) & (rest_aa < 911.8), _inoue_continuum(x, 1 + redshift), 0.0)


MADAU_LINES_AA = np.array(
    [1215.67, 1025.72, 972.537, 949.743, 937.803, 930.748, 926.226, 923.150, 920.963, 919.352,
     918.129, 917.181, 916.429, 915.824, 915.329, 914.919, 914.576]
)  # fmt: skip
MADAU_STRENGTHS = 1e-4 * np.array(
    [36, 17, 11.846, 9.410, 7.960, 6.967, 6.236, 5.665, 5.200, 4.817, 4.487, 4.200, 3.947, 3.72,
     3.52, 3.334, 3.1644]
)  # fmt: skip
MADAU_SERIES = np.append(0, np.cumsum(MADAU_STRENGTHS * MADAU_LINES_AA**-3.46))


def madau95(rest_aa: Array, redshift: float) -> Array:
    """Return the optical depth of Madau (1995, ApJ 441, 18), with FSPS's lines and cap."""
    s = 1 + redshift
    observed = rest_aa * s
    lines_redward = np.searchsorted(-MADAU_LINES_AA, -rest_aa, side="right")
    tau = MADAU_SERIES[lines_redward] * observed**3.46
    tau += 0.0017 * (observed / LYMAN_ALPHA_AA) ** 1.68
    x = observed / 911.75
    continuum = (
        0.25 * x**3 * (s**0.46 - x**0.46)
        + 9.4 * x**1.5 * (s**0.18 - x**0.18)
        - 0.7 * x**3 * (x**-1.32 - s**-1.32)
        - 0.023 * (s**1.68 - x**1.68)
    )
    tau += np.where(rest_aa <= 911.75, continuum, 0.0)
    tau[: np.argmax(tau)] = tau.max()  # the fit turns over at short wavelengths
    return tau


MODELS: dict[str, Callable[[Array, float], Array]] = {"inoue14": inoue14, "madau95": madau95}


def igm_transmission(
    model: str | None, rest_aa: Array, redshift: float, factor: float = 1.0
) -> Array:
    """Return the transmission at ascending rest wavelengths; ``factor`` scales the depth."""
    transmission = np.ones(len(rest_aa))
    blue = np.searchsorted(rest_aa, LYMAN_ALPHA_AA + 1e-3)
    if model is not None and redshift > 0 and blue:
        transmission[:blue] = np.exp(-factor * MODELS[model](rest_aa[:blue], redshift))
    return transmission
