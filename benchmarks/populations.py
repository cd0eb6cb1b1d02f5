"""The forward model beside a plain calculation; its memory; and a paper-sized closure run."""

import common

# isort: split
import sys
import tempfile

import astropy.units as u
import mock_population as mock
import numpy as np

from dustlaw.population import Population, Survey, run_abc
from dustlaw.priors import prescription
from dustlaw.priors.eda import PRIORS


def speed():
    spectra, weights = mock.spectra(2000), mock.band_weights()
    wave, light = mock.WAVE_AA * u.AA, spectra * u.Lsun / u.AA
    small, dust = (
        Population.from_spectra(wave, light, **mock.properties(2000)),
        prescription(mock.TRUTH),
    )
    drawn = small.draw(dust, np.random.default_rng(0))

    def plain(rows):
        return mock.plain_magnitudes(
            spectra[rows], drawn["a_v"][rows], drawn["delta"][rows], weights
        )

    theirs = common.seconds_each(plain, np.arange(2000).reshape(-1, 50)) / 50
    rng = np.random.default_rng(0)
    drawn = {"a_v": rng.uniform(0, 5, 2000), "delta": rng.uniform(-1.5, 1.5, 2000)}
    error = np.max(abs(small.light.magnitudes(dust, drawn).T - plain(slice(None))))
    print(f"Plain: {1e6 * theirs:.0f} µs a galaxy. Largest difference: {error:.4f} mag.")
    survey = Survey(mock.catalogue_of(mock.population(5000)))
    common.header("galaxies", "set-up (s)", "µs a galaxy", "speed-up", "peak memory (MB)")
    for size in (2000, 20_000, 1_000_000):
        set_up, population = common.timed(mock.population, size)

        def forward(seed, population=population):
            return survey.observe(population, mock.TRUTH, seed=seed).density()

        ours = common.seconds_each(forward, range(3)) / size
        common.row(
            size,
            f"{set_up:.1f}",
            f"{1e6 * ours:.2f}",
            f"{theirs / ours:.0f}x",
            f"{common.peak_mb():.0f}",
        )


def closure():
    """Infer all six parameters from a survey of other galaxies than the simulation's."""
    survey, volume = Survey(mock.catalogue_of(mock.population(20_000, seed=1))), 1e6 * u.Mpc**3
    with tempfile.TemporaryDirectory() as out:
        seconds, found = common.timed(
            run_abc,
            mock.population(20_000),
            survey,
            out,
            simulation_volume=volume,
            survey_volume=volume,
        )
    print(f"{found}\n{seconds / 60:.1f} minutes.")
    common.header("parameter", "truth", "median", "95% interval")
    for name in PRIORS:
        low, middle, high = found.percentiles(name, [2.5, 50, 97.5])
        common.row(name, getattr(mock.TRUTH, name), f"{middle:.2f}", f"{low:.2f} to {high:.2f}")


if __name__ == "__main__":
    closure() if sys.argv[1:] == ["closure"] else speed()
