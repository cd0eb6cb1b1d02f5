"""Time per likelihood: stock Prospector, the plugin under it, and whole compiled fits."""

import common

# isort: split
import sys

import numpy as np
import stock
from prospect.models import SpecModel

from dustlaw import Sampler
from dustlaw.prospector import compare, use_law

MODELS = {
    "parametric_sfh": lambda: stock.template("parametric_sfh"),
    "continuity_sfh": lambda: stock.template("continuity_sfh"),
    "parametric, nebular, dust emission": lambda: stock.template(
        "parametric_sfh", "nebular", "dust_emission"
    ),
    "alpha": lambda: stock.template("alpha"),
    "beta (free redshift)": lambda: stock.template("beta"),
}
BANDS = [*stock.BANDS[:9], "spitzer_mips_24"]


def milliseconds(pairs, obs):
    """Return each model's time for a transform and a likelihood, taking turns against drift."""
    best = np.full(len(pairs), np.inf)
    for _ in range(4):
        for i, (params, sps) in enumerate(pairs):
            model = SpecModel(params)

            def call(point, model=model, sps=sps):
                theta = model.prior_transform(point[: model.ndim])
                return stock.ln_probability(model, theta, obs, sps, nested=True)

            cube = np.random.default_rng(0).random((60, 40))
            best[i] = min(best[i], common.seconds_each(call, cube, rounds=1))
    return 1e3 * best


def main():
    stock.source_for({}).ssp._all_ssp_spec()  # so that no timing includes making the stars
    with_fsps = common.peak_mb()
    common.header(
        "model",
        "stock (ms)",
        "plugin / stock",
        "law",
        "µs a call",
        "speed-up",
        "s a fit",
        "set-up s",
    )
    for name, make in MODELS.items():
        if sys.argv[1:] and not name.startswith(tuple(sys.argv[1:])):
            continue
        params = make()
        sps, model = stock.source_for(params), SpecModel(params)
        theta = model.prior_transform(np.full(model.ndim, 0.6))
        maggies = stock.predict(model, theta, stock.photometry(BANDS), sps)[0]
        # A distant galaxy has dropouts, which need a noise floor.
        errors = np.hypot(0.05 * maggies, 0.01 * np.median(maggies) * name.startswith("beta"))
        obs = stock.photometry(BANDS, np.random.default_rng(0).normal(maggies, errors), errors)
        laws = ["sommovigo26", "calzetti00"]
        pairs = [(params, sps), *(use_law(params, sps, law) for law in laws)]
        theirs, *plugins = milliseconds(pairs, obs)
        # As in the first run of a default fit; fewer for beta, to save time, at some cost per call.
        options = {"sampler": Sampler(200 if name.startswith("beta") else 700), "progress": False}
        seconds, result = common.timed(compare, obs, params, sps, laws, **options)
        set_up = seconds - sum(result.table["seconds"])
        for fit, plugin in zip(result.fits.values(), plugins, strict=True):
            ours = 1e6 * fit.seconds / fit.n_calls
            common.row(
                name, f"{theirs:.1f}", f"{plugin / theirs:.2f}", fit.law, f"{ours:.1f}",
                f"{1e3 * theirs / ours:.0f}x", f"{fit.seconds:.1f}", f"{set_up:.1f}",
            )  # fmt: skip
    print(f"\nPeak memory: {common.peak_mb():.0f} MB; FSPS with its stars: {with_fsps:.0f} MB.")


if __name__ == "__main__":
    main()
