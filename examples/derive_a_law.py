"""From a table of curves to the evidence for a law derived from them.

python examples/derive_a_law.py results/derived [ROUNDS]

The curves here are made up, from the TNG relations for invented galaxies. Use your own.
"""

import sys
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.table import Table

import dustlaw
from dustlaw.curves import assign, fit_curves
from dustlaw.derive import derive_law, derive_relations, dimension

out, rounds = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 8
rng, size = np.random.default_rng(0), 3000
galaxies = Table({"log_mstar": rng.uniform(9.5, 11, size), "z_gas": rng.uniform(0.01, 0.03, size)})
galaxies["sfr"] = 10 ** rng.normal(galaxies["log_mstar"] - 9.7, 0.3)
galaxies["r_star_kpc"] = 10 ** rng.normal(0.4, 0.15, size)
curves = assign(galaxies, "tng-mw", wavelength=np.geomspace(1000, 1e4, 50).round() * u.AA)
curves.keep_columns(
    [n for n in curves.colnames if n in (*galaxies.colnames, "inclination_deg") or n[:2] == "A_"]
)
for name in (name for name in curves.colnames if name.startswith("A_")):
    curves[name] *= rng.normal(1, 0.003, size)

print(found := dimension(curves))
print(formula := derive_law(curves, "mine", found=found, parameters=4, rounds=rounds))
fits = fit_curves(curves, formula.law)
print(relations := derive_relations(fits, formula.law, "mine", rounds=max(rounds // 4, 1)))
relations.law.write(out / "mine.toml")

laws = [out / "mine.toml", "sommovigo26:tng-mw", "calzetti00"]
print(dustlaw.compare(dustlaw.example_galaxy(), laws, out=out / "comparison"))
