"""ln Z for real galaxies: its scatter over seeds, beside brute force and nautilus."""

import common

# isort: split
import numpy as np
from nautilus import Sampler as Nautilus
from scipy.special import logsumexp

import dustlaw
from dustlaw.evidence import GalaxyModel
from dustlaw.evidence.nested import run_nested

SEEDS, DRAWS, BATCH = 6, 10**7, 2000
LAW = "calzetti00"  # the flux is proportional to the mass, and nautilus copes with 10 dimensions


def brute_force(problem, mass_dex, rng):
    """Return ln Z and its error from prior draws, with the mass integrated by Laplace's method."""
    data, mass, ln_l = problem.photometry, problem.names.index("log_mformed"), []
    signal = data.maggies / data.errors
    for _ in range(DRAWS // BATCH):
        cube = rng.random((BATCH, len(problem.names)))
        cube[:, mass] = 0.5
        model = problem.maggies(cube) / data.errors
        matched = model @ signal / np.linalg.norm(model, axis=1)
        width_dex = np.sqrt(2 * np.pi) / matched / np.log(10)
        ln_l.append((matched**2 - signal @ signal) / 2 + np.log(width_dex / mass_dex))
    ln_l = data.ln_normalisation + np.concatenate(ln_l)
    return logsumexp(ln_l) - np.log(DRAWS), np.exp(logsumexp(2 * ln_l) / 2 - logsumexp(ln_l))


def nautilus(problem, posterior):
    """Return its ln Z, and the share of ``posterior`` in shells where it found next to nothing."""
    size = len(problem.names)
    peer = Nautilus(
        lambda cube: cube, problem.ln_likelihood, size, 600, vectorized=True, n_networks=1, seed=0
    )
    peer.run(n_eff=2000, discard_exploration=True)
    empty = ~(peer.shell_log_l + peer.shell_log_v > peer.log_z + np.log(0.003))
    return peer.log_z, np.mean(empty[peer.shell_association(posterior)])


catalogue = dustlaw.read_catalogue(common.ROOT / "examples" / "sdss_galaxies.ecsv")
common.header(
    "galaxy", "mean ln Z", "scatter", "quoted error", "brute force", "nautilus",
    "posterior it misses", "allowing for that",
)  # fmt: skip
for id in catalogue.ids[:3]:
    model, rng = GalaxyModel(dustlaw.Model(), catalogue[id]), np.random.default_rng(0)
    problem = model.with_dust(dustlaw.dust_model(LAW))
    runs = [
        run_nested(problem.ln_likelihood, len(problem.names), dustlaw.Sampler(), rng)
        for _ in range(SEEDS)
    ]
    ln_z, error = np.array([[run.ln_z, run.ln_z_err] for run in runs]).T
    direct = brute_force(problem, np.ptp(model.priors["log_mformed"].support), rng)
    theirs, missed = nautilus(problem, np.vstack([r.cube[r.resample(1000, rng)] for r in runs]))
    common.row(
        id, f"{ln_z.mean():.2f}", f"{ln_z.std(ddof=1):.2f}", f"{error.mean():.2f}",
        "{:.2f} ± {:.2f}".format(*direct), f"{theirs:.2f}", f"{missed:.0%}",
        f"{theirs - np.log1p(-missed):.2f}",
    )  # fmt: skip
