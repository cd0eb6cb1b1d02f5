"""The EDA, the forward model and ABC."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import astropy.units as u
import h5py
import mock_population as mock
import numpy as np
import pytest
from astropy.table import Table, vstack
from needs import need
from scipy.integrate import quad

import dustlaw
from dustlaw import InputError, TNGPrior
from dustlaw.cli import main
from dustlaw.population import EDA, Population, Posterior, Survey, run_abc
from dustlaw.population.inference import Distance
from dustlaw.population.matching import matching_histories
from dustlaw.population.survey import PAPER_BANDS
from dustlaw.priors import prescription
from dustlaw.priors.eda import PRIORS, slab_a_v
from dustlaw.starlight import bundled_grid

GALAXY = {"log_mstar": 11.0, "ssfr": 1e-11 / u.yr, "inclination": 60 * u.deg}


def test_the_eda_follows_the_printed_equations():
    tau_v, delta = 0.9 - 0.5 + 1.4, -0.15 + 0.2 - 0.1
    a_v = -2.5 * np.log10(quad(lambda depth: np.exp(-2 * tau_v * depth), 0, 1)[0])
    wave = [1500, 2175, 5500] * u.AA
    drude = np.array([0.04287, 1, 0.00565])
    k = (4.05 * dustlaw.Calzetti00()(wave) + (0.85 - 1.9 * delta) * drude) * (
        wave.value / 5500
    ) ** delta
    np.testing.assert_allclose(mock.TRUTH.attenuation(wave, **GALAXY), [a_v * k / 4.05], 1e-4)


def test_presets_carry_the_authors_amplitude():
    preset = EDA.preset("TNG")
    assert (preset.m_tau_mass, preset.c_delta) == (0.57, -0.07)
    printed = replace(preset, k_v=4.05)
    ratio = preset.attenuation(1500 * u.AA, **GALAXY) / printed.attenuation(1500 * u.AA, **GALAXY)
    assert ratio.item() == pytest.approx(0.83, abs=0.001)


def test_the_slab_at_its_limits_and_zero_sfr():
    assert slab_a_v(0.0, 0.0) == slab_a_v(-3.0, 0.5) == 0
    assert slab_a_v(1e-9, 1.0) == pytest.approx(1.0857e-9 / 2, rel=1e-4)
    assert slab_a_v(2.0, 1e-6) == pytest.approx(2.5 * np.log10(2e6))
    found = mock.TRUTH.predict(**GALAXY | {"ssfr": [0, 1e-12, 1e-10] / u.yr})
    assert found["delta"][0] == found["delta"][1] != found["delta"][2]


@pytest.fixture(scope="module")
def population():
    return mock.population(3000)


@pytest.mark.filterwarnings("error")
def test_all_of_table_1_gives_finite_magnitudes(population):
    rng = np.random.default_rng(0)
    for corner in rng.choice([0, 1, 0.3], (25, 6)):
        eda = EDA(**{n: p.quantile(f) for (n, p), f in zip(PRIORS.items(), corner, strict=True)})
        found = population.attenuate(eda)
        assert all(np.isfinite(column).all() for column in found.itercols())
        assert np.all(found["sdss_r0"] >= found["sdss_r0_intrinsic"] - 1e-4)


def test_skipping_hidden_galaxies_changes_no_count(population):
    survey, rng = Survey(mock.catalogue_of(population)), np.random.default_rng(0)
    for _ in range(60):
        eda = EDA(**{name: prior.quantile(rng.random()) for name, prior in PRIORS.items()})
        quick, whole = (survey.observe(population, eda, selected_only=s) for s in (True, False))
        np.testing.assert_array_equal(quick.selected, whole.selected)
        np.testing.assert_array_equal(quick.density(), whole.density())


def test_abc_takes_the_smallest_sfr_from_galaxies_out_of_reach_too():
    sfr = np.r_[1e-3, np.zeros(200), np.full(200, 5.0)] * u.Msun / u.yr
    masses = np.r_[8.0, np.linspace(10.5, 11.5, 400)]
    population = Population.from_histories(log_mstar=masses, sfr=sfr, metallicity=0.02)
    population.properties["cos_i"] = np.full(len(population), 0.5)
    survey = Survey(mock.catalogue_of(population, error=0), {"sdss_r0": -20})
    truth = {name: getattr(mock.TRUTH, name) for name in PRIORS}
    assert Distance(population, survey, {}, (None, None))(truth, 0) == 0


def test_magnitudes_match_a_full_wavelength_calculation():
    spectra, rng = mock.spectra(3000), np.random.default_rng(0)
    a_v, delta = 5 * rng.random(3000) ** 2, rng.uniform(-1.5, 1.5, 3000)
    a_v[:200], delta[:200] = 5, rng.choice([-1.5, 1.5], 200)
    built = Population.from_spectra(
        mock.WAVE_AA * u.AA, spectra * u.Lsun / u.AA, **mock.properties(3000)
    )
    found = built.light.magnitudes(prescription(mock.TRUTH), {"a_v": a_v, "delta": delta})
    expected = mock.plain_magnitudes(spectra, a_v, delta, mock.band_weights())
    assert np.max(abs(found.T - expected)) < 0.003


def test_infrared_luminosity_is_what_was_absorbed():
    spectra = mock.spectra(20)
    per_hz = (spectra * u.Lsun / u.AA).to(
        u.erg / u.s / u.Hz, u.spectral_density(mock.WAVE_AA * u.AA)
    )
    found = Population.from_spectra(mock.WAVE_AA * u.AA, per_hz, **mock.properties(20)).attenuate(
        mock.TRUTH
    )
    for row, spectrum in zip(found, spectra, strict=True):
        curve = dustlaw.KriekConroy13(row["delta"]).extended(mock.WAVE_AA * u.AA)
        absorbed = np.trapezoid(spectrum * (1 - 10 ** (-0.4 * row["a_v"] * curve)), mock.WAVE_AA)
        assert row["l_ir"] == pytest.approx(absorbed, rel=1e-3)


AGES = np.geomspace(1e6, 5e9, 400)


def constant_history(size):
    mass = np.zeros((size, 2, len(AGES)))
    mass[:, 1] = 3 * np.diff(np.r_[0, np.sqrt(AGES[1:] * AGES[:-1]), 5e9])  # 3 Msun/yr
    return mass


def test_binned_masses_and_histories_describe_the_same_galaxy():
    binned = Population.from_masses(constant_history(1) * u.Msun, AGES * u.yr, [0.004, 0.012])
    assert binned.properties["sfr"] == pytest.approx(3, rel=0.02)

    time = 5e9 - AGES
    delayed = constant_history(1) * time * np.exp(-time / 2e9) / 1e9
    binned = Population.from_masses(delayed * u.Msun, AGES * u.yr, [0.004, 0.012])
    known = {"log_mstar": binned.properties["log_mstar"], "metallicity": 0.012}
    smooth = Population.from_histories(**known, age=5 * u.Gyr, tau=2 * u.Gyr)
    np.testing.assert_allclose(smooth.light.intrinsic, binned.light.intrinsic, atol=0.02)
    np.testing.assert_allclose(smooth.properties["sfr"], binned.properties["sfr"], rtol=0.02)


def test_matched_histories_have_the_sfr_asked_for():
    ssfr, logzsol = np.geomspace(1e-14, 5e-9, 30), np.full(30, -0.2)
    age, tau = matching_histories(bundled_grid(), ssfr, logzsol, 1.2e10)
    built = Population.from_histories(
        log_mstar=np.full(30, 10.0), metallicity=0.02 * 10**-0.2, age=age * u.yr, tau=tau * u.yr
    )
    np.testing.assert_allclose(built.properties["sfr"], 1e10 * ssfr, rtol=0.01)


def test_the_tng_relations_can_stand_in_and_the_eda_is_a_prior(population, quick):
    extra = {"z_gas": 0.02, "radius": 3 * u.kpc, "metallicity": 0.02}
    found = Population.from_histories(**mock.properties(50), **extra).attenuate(TNGPrior("SMC"))
    assert np.all(found["galex_FUV"] > found["galex_FUV_intrinsic"])
    with pytest.raises(InputError, match="needs the population to have z_gas"):
        population.attenuate("tng-mw")

    samples = dustlaw.compare(
        dustlaw.example_galaxy(), "kriekconroy13:eda-tng", sampler=quick
    ).best.samples
    log_ssfr = np.log10(samples["sfr"]) - samples["log_mstar"]
    expected = -0.18 * (samples["log_mstar"] - 10) - 0.19 * (log_ssfr + 10) - 0.07
    np.testing.assert_allclose(samples["dust_delta"], expected)


def test_noise_selection_and_densities(population):
    catalogue = mock.catalogue_of(population)
    catalogue["sdss_g0_err"] = np.where(catalogue["sdss_r0"] < -21, 0.01, 0.2)
    noisy, clean = (s.observe(population, mock.TRUTH) for s in (Survey(catalogue), Survey()))
    noise, m_r = noisy.magnitudes["sdss_g0"] - clean.magnitudes["sdss_g0"], clean.observables[0]
    assert np.std(noise[m_r < -21.2]) == pytest.approx(0.01, rel=0.15)
    assert np.std(noise[m_r > -20.8]) == pytest.approx(0.2, rel=0.1)

    fuv, nuv, g, r = (noisy.magnitudes[band] for band in PAPER_BANDS)
    kept = (r < -20) & (fuv < -13.5) & (nuv < -14)
    edges = np.linspace(-24, -20, 9), np.linspace(-0.25, 1.75, 33), np.linspace(-1, 4, 21)
    for edge in edges:
        edge[[0, -1]] = -np.inf, np.inf
    counts = np.histogramdd(np.c_[r, g - r, fuv - nuv][kept], edges)[0]
    np.testing.assert_allclose(noisy.density(1e-3 * u.Gpc**3), counts / 1e6)
    np.testing.assert_allclose(noisy.density(), counts / kept.sum())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Population.from_masses(constant_history(2), AGES * u.yr, [0.004, 0.01]), "a unit"),
        (
            lambda: Population.from_masses(constant_history(2) * u.Msun, AGES * u.yr, [0.01]),
            "shape",
        ),
        (
            lambda: Population.from_masses(constant_history(2) * u.Msun, AGES * u.yr, [0.2, 1]),
            "solar",
        ),
        (
            lambda: Population.from_masses(
                np.nan * constant_history(2) * u.Msun, AGES * u.yr, [0, 0.01]
            ),
            "finite",
        ),
        (
            lambda: Population.from_spectra([3e3, 9e3] * u.AA, [[1, 1]] * u.Lsun / u.AA),
            "cover galex",
        ),
        (lambda: Population.from_histories(log_mstar=[10], metallicity=0.02, sfr=[1]), "no unit"),
        (lambda: Population.from_histories(**mock.properties(2), metallicity=[0.02, 0]), "no gas"),
        (
            lambda: Survey(Table({n + e: [17.0] for n in PAPER_BANDS for e in ("", "_err")})),
            "absolute",
        ),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


TWO_FREE = {name: getattr(mock.TRUTH, name) for name in PRIORS if not name.startswith("c_")}


def test_abc_recovers_the_truth(population, tmp_path):
    need("pyabc")
    # Ten times the volume, so that the survey's own noise cannot move the answer off the truth.
    survey = Survey(vstack([mock.catalogue_of(population, seed=seed) for seed in range(10)]))
    volumes = {"simulation_volume": 1e6 * u.Mpc**3, "survey_volume": 1e7 * u.Mpc**3}
    found = run_abc(
        population,
        survey,
        tmp_path,
        priors=TWO_FREE,
        particles=60,
        min_acceptance=0.5,  # so only the test against the noise keeps it from stopping at once
        jobs=1,
        **volumes,
    )
    for name, width in (("c_tau", 0.8), ("c_delta", 0.3)):
        low, high = found.percentiles(name, [2.5, 97.5])
        assert low < getattr(mock.TRUTH, name) < high < low + width
    assert not found.is_early
    assert np.all(np.diff(found.generations["threshold"][1:]) < 0)
    assert Posterior.load(tmp_path).median == found.median
    assert {eda.m_tau_mass for eda in found.draw(3)} == {0.9}


def test_abc_is_the_same_when_resumed_or_on_any_workers(population, tmp_path):
    need("pyabc", "distributed")
    from distributed import Client

    def run(name, generations=3, **options):
        survey = Survey(mock.catalogue_of(population))
        return run_abc(
            population, survey, tmp_path / name, particles=30, generations=generations, **options
        )

    expected = run("whole", jobs=1).samples.as_array()
    run("resumed", 2, jobs=1)
    np.testing.assert_array_equal(run("resumed", jobs=2).samples.as_array(), expected)
    with Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        np.testing.assert_array_equal(run("cluster", client=client).samples.as_array(), expected)
    with pytest.raises(InputError, match="differs in: seed"):
        run("whole", seed=1, jobs=1)


def test_the_command_reads_an_hdf5_simulation(population, tmp_path):
    need("pyabc")
    mock.catalogue_of(population).write(tmp_path / "survey.csv")
    with h5py.File(tmp_path / "simulation.h5", "w") as file:
        mass = constant_history(300) * np.geomspace(0.5, 10, 300)[:, None, None]
        file.update({"stars/mass": mass, "age": AGES / 1e9, "Z": [0.004, 0.012]})
        file["stars/mass"].attrs["unit"] = "Msun"
    (config := tmp_path / "abc.toml").write_text(
        '[simulation]\nfile = "simulation.h5"\nmass_formed = "stars/mass"\nages = "age:Gyr"\n'
        'metallicities = "Z"\n[survey]\nfile = "survey.csv"\n[abc]\nparticles = 30\ngenerations = 3'
    )
    assert main(["abc", str(config), "--out", str(tmp_path / "out"), "--jobs", "1"]) == 0
    assert len(list(tmp_path.glob("out/figures/*.png"))) == 6
    assert Posterior.load(tmp_path / "out").samples["weight"].sum() == pytest.approx(1)


def test_abc_stops_when_nothing_beats_an_empty_survey_or_its_history_is_damaged(tmp_path, capsys):
    need("pyabc")
    small = mock.population(200)
    volumes = {"simulation_volume": 1 * u.Mpc**3, "survey_volume": 1e6 * u.Mpc**3}
    run = partial(run_abc, small, Survey(mock.catalogue_of(small)), tmp_path, particles=20, jobs=1)
    with pytest.raises(InputError, match="check the volumes"):
        run(**volumes)
    assert Posterior.load(tmp_path).is_early
    assert main(["report", str(tmp_path)]) == 2
    assert "no comparison of laws" in capsys.readouterr().err
    (tmp_path / "history.db").write_bytes((tmp_path / "history.db").read_bytes()[:5000])
    with pytest.raises(InputError, match="is damaged"):
        run(**volumes)


def test_a_posterior_of_format_version_1_opens():
    found = Posterior.load(Path(__file__).parent / "data" / "abc-v1")
    assert (len(found.samples), len(found.generations)) == (200, 12)
    assert found.median.c_delta == pytest.approx(-0.61, abs=0.005)
    assert "10942 simulations" in str(found)
