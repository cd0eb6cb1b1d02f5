"""A whole fit's time per likelihood call, beside Bagpipes' bare call for the same bands."""

import common

# isort: split
import tempfile
from pathlib import Path

import astropy.units as u
import numpy as np
from peers import write_filters

import dustlaw

FREE_REDSHIFT = (0.01, 1)


def bagpipes_ms(galaxy, redshift):
    """Return the time of a prior transform and a likelihood: delayed history, Salim dust, gas."""
    import bagpipes
    from bagpipes.fitting.fitted_model import fitted_model

    microjansky = np.c_[galaxy.maggies, np.hypot(galaxy.errors, galaxy.maggies / 20)] * 3631e6
    with tempfile.TemporaryDirectory() as folder:
        filters = write_filters([f.name for f in galaxy.filters], Path(folder))
        data = bagpipes.galaxy("0", lambda _: microjansky, spectrum_exists=False, filt_list=filters)
        # Within the universe's age at z = 1, or Bagpipes would skip the spectrum.
        history = {"age": (0.1, 5), "tau": (0.3, 10), "massformed": (7, 12), "metallicity": (0, 2)}
        instructions = {
            "redshift": redshift,
            "delayed": history,
            "nebular": {"logU": -2.5},
            "dust": {"type": "Salim", "Av": (0, 4), "delta": (-1.2, 0.4), "B": (0, 6), "eta": 2.0},
        }
        model = fitted_model(data, instructions)
        cube = np.random.default_rng(0).random((300, model.ndim))
        return 1e3 * common.seconds_each(
            lambda p: model.lnlike(model.prior.transform(p.copy())), cube
        )


def main():
    galaxy = dustlaw.example_galaxy()
    dustlaw.compare(galaxy, "calzetti00", sampler=dustlaw.Sampler(50), progress=False)  # compiles
    names, fluxes = galaxy.filters, np.array([galaxy.maggies, galaxy.errors]) * 3631 * u.Jy
    cases = {
        "continuity": (galaxy, dustlaw.Model()),
        "delayed-tau": (galaxy, dustlaw.Model("delayed-tau")),
        "continuity, free redshift": (
            dustlaw.Galaxy(names, *fluxes, FREE_REDSHIFT),
            dustlaw.Model(),
        ),
    }
    results = {
        name: dustlaw.compare(data, model=model, progress=False)
        for name, (data, model) in cases.items()
    }
    print(f"dustlaw's peak memory: {common.peak_mb():.0f} MB.")
    fixed, free = (bagpipes_ms(galaxy, z) for z in (galaxy.redshift.value, FREE_REDSHIFT))
    print(f"Bagpipes: {fixed:.2f} ms a call, and {free:.2f} ms at a free redshift.")
    common.header("model", "law", "calls", "seconds", "error of ln Z", "µs a call", "speed-up")
    for name, result in results.items():
        for fit in result.fits.values():
            ours, theirs = 1e6 * fit.seconds / fit.n_calls, free if "free" in name else fixed
            common.row(
                name, fit.law, f"{fit.n_calls / 1e3:.0f}k", f"{fit.seconds:.1f}",
                f"{fit.ln_z_err:.2f}", f"{ours:.1f}", f"{1e3 * theirs / ours:.0f}x",
            )  # fmt: skip


if __name__ == "__main__":
    main()
