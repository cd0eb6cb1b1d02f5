"""Generated libraries of curves whose number of parameters is known."""

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw import Li08, Noll09, PowerLaw, Sommovigo26, TNGPrior
from dustlaw.curves import CurveLibrary, assign
from dustlaw.derive import derive_relations
from dustlaw.derive.relation_search import VALIDATION
from dustlaw.derive.split import split_by_galaxy

WAVE_AA = 5542 * np.exp(0.046282 * (np.arange(50) - 37))  # the paper's grid
FAMILIES = {  # the law, and each parameter's value or range
    "1, power law": (PowerLaw, [(-1.3, -0.4)]),
    "2, Noll": (Noll09, [(-0.6, 0.3), (0, 5)]),
    "3, Li": (Li08, [(5, 30), (3, 7), 2.0, (0, 0.08)]),
    "4, Eq. 7": (Sommovigo26, [(0, 1.5), (-0.1, 0.1), (-0.3, 0.8), (1.5, 3.2)]),
}


def family(name, size, seed=0, noise=0.01, relative=False):
    """Return curves with Gaussian noise, absolute or relative, but none at V; five to a galaxy."""
    rng, (law, ranges) = np.random.default_rng(seed), FAMILIES[name]
    parameters = [rng.uniform(*r, (size, 1)) if np.ndim(r) else r for r in ranges]
    curves = law.formula(WAVE_AA, *parameters)
    curves = curves / curves[:, [37]]
    curves += rng.normal(0, noise, curves.shape) * (WAVE_AA != 5542) * (curves if relative else 1)
    return CurveLibrary(WAVE_AA * u.AA, curves, Table({"galaxy_id": np.arange(size) // 5}))


def relation_scores(data, rounds, law="sommovigo26"):
    """Return relations derived from a mock of TNG100, and the true ones' R² on the same rows."""
    table = assign(data / "tng" / "tng100.csv", "tng-mw")
    found = derive_relations(table, law, rounds=rounds, progress=False)
    rows = table[split_by_galaxy(table, np.arange(len(table)), None, 0)[1][:VALIDATION]]
    known = {name: np.array(rows[name]) for name in ("a_v", *Sommovigo26.param_names)}
    known |= {"log_mstar": rows["mstar"], "z_gas": rows["gas_Z"]}
    known |= {"ssfr": rows["sfr"] / 10 ** (rows["mstar"] - 9)}
    known |= {"sigma_sfr": rows["sfr"] / (np.pi * rows["rstar"] ** 2)}
    known |= {"sin_i": np.sin(np.radians(rows["inclination_deg"]))}
    true = []
    for relation in TNGPrior("MW").relations:
        pair = np.array([relation.draw(known, 0.0), known[relation.name]])
        predicted, actual = np.log10(pair) if relation.log else pair
        true.append(1 - np.mean((predicted - actual) ** 2) / np.var(actual))
    return found, true
