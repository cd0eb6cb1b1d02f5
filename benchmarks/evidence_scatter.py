"""ln Z for real galaxies: its scatter over seeds beside the quoted error, and nautilus's value."""

import common

# isort: split
import numpy as np
from nautilus import Sampler as Nautilus

import dustlaw
from dustlaw.evidence import GalaxyModel
from dustlaw.evidence.nested import run_nested

SEEDS = 6

catalogue = dustlaw.read_catalogue(common.ROOT / "examples" / "sdss_galaxies.ecsv")
common.header(
    "galaxy", "law", "mean ln Z", "scatter", "quoted error", "nautilus", "its time / ours"
)
ratios = []
law = "calzetti00"  # nautilus is far slower on the TNG prior's 17 dimensions
for id in catalogue.ids[:3]:
    problem = GalaxyModel(dustlaw.Model(), catalogue[id]).with_dust(dustlaw.dust_model(law))
    ln_l, size = problem.ln_likelihood, len(problem.names)
    ours, runs = common.timed(
        lambda ln_l=ln_l, size=size: [
            run_nested(ln_l, size, dustlaw.Sampler(), np.random.default_rng(s))
            for s in range(SEEDS)
        ]
    )
    ln_z, error = np.array([[run.ln_z, run.ln_z_err] for run in runs]).T
    peer = Nautilus(lambda cube: cube, ln_l, size, 600, vectorized=True, n_networks=1, seed=0)
    theirs, _ = common.timed(peer.run, n_eff=500, discard_exploration=True)
    ratios.append(ln_z.std(ddof=1) / error.mean())
    common.row(
        id, law, f"{ln_z.mean():.2f}", f"{ln_z.std(ddof=1):.2f}", f"{error.mean():.2f}",
        f"{peer.log_z:.2f}", f"{theirs / ours * SEEDS:.0f}",
    )  # fmt: skip
print(f"\nScatter over quoted error: {np.sqrt(np.mean(np.square(ratios))):.2f}")
