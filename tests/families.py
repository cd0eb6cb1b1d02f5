"""Generated libraries of curves whose number of parameters is known."""

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw import Li08, Noll09, PowerLaw, Sommovigo26
from dustlaw.curves import CurveLibrary

WAVE_AA = 5542 * np.exp(0.046282 * (np.arange(50) - 37))  # the paper's grid
FAMILIES = {  # the law, and each parameter's value or range
    "1, power law": (PowerLaw, [(-1.3, -0.4)]),
    "2, Noll": (Noll09, [(-0.6, 0.3), (0, 5)]),
    "3, Li": (Li08, [(5, 30), (3, 7), 2.0, (0, 0.08)]),
    "4, Eq. 7": (Sommovigo26, [(0, 1.5), (-0.1, 0.1), (-0.3, 0.8), (1.5, 3.2)]),
}


def family(name, size, seed=0, noise=0.01):
    """Return curves with Gaussian noise on A/A_V everywhere but at V, five to a galaxy."""
    rng, (law, ranges) = np.random.default_rng(seed), FAMILIES[name]
    parameters = [rng.uniform(*r, (size, 1)) if np.ndim(r) else r for r in ranges]
    curves = law.formula(WAVE_AA, *parameters)
    curves = curves / curves[:, [37]] + rng.normal(0, noise, curves.shape) * (WAVE_AA != 5542)
    return CurveLibrary(WAVE_AA * u.AA, curves, Table({"galaxy_id": np.arange(size) // 5}))
