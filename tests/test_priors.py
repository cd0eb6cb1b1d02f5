import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from scipy import stats

from dustlaw import InputError, Sommovigo26, TNGPrior
from dustlaw.priors import MIXTURES, LogUniform, Normal, StudentT, TruncatedNormal, Uniform

SIGMA_SFR = u.Msun / u.yr / u.kpc**2
GALAXY = {
    "log_mstar": 10.3,
    "z_gas": 0.02,
    "sigma_sfr": 0.05 * SIGMA_SFR,
    "ssfr": 0.1 / u.Gyr,
    "inclination": 60 * u.deg,
}
SHAPE = Sommovigo26.param_names


@pytest.mark.parametrize("mixture", MIXTURES)
def test_matches_the_authors_reference(mixture, shared_data):
    table = Table.read(shared_data / "sommovigo26_reference.csv")
    table = table[table["mixture"] == mixture]
    found = TNGPrior(mixture).predict(
        log_mstar=table["log_mstar"],
        z_gas=table["z_gas"],
        sigma_sfr=table["sigma_sfr"] * SIGMA_SFR,
        ssfr=table["ssfr_per_gyr"] / u.Gyr,
        inclination=table["inclination_deg"] * u.deg,
    )
    assert len(table) > 3
    for name, values in found.items():
        np.testing.assert_allclose(values, table[name], rtol=1e-6)
    for name in (name for name in table.colnames if name.startswith("k_")):
        curve = Sommovigo26.formula(float(name[2:]), *(found[key] for key in SHAPE))
        np.testing.assert_allclose(curve, table[name], rtol=1e-6)


@pytest.mark.parametrize("mixture", ["MW", "SMC"])
def test_draws_cover_the_real_curves(mixture, shared_data):
    table = Table.read(shared_data / "skirt" / f"{mixture.lower()}.csv")
    names = [name for name in table.colnames if name.startswith("A_") and name != "A_5542"]
    real = np.array([table[name] / table["A_5542"] for name in names]).T
    rng = np.random.default_rng(0)
    drawn = TNGPrior(mixture).sample(
        log_mstar=table["log_mstar"],
        z_gas=table["z_gas"],
        sigma_sfr=table["sigma_sfr"] * SIGMA_SFR,
        ssfr=table["sfr"] / 10 ** table["log_mstar"] / u.yr,
        inclination=np.arccos(rng.random((500, len(table)))) * u.rad,
        rng=rng,
        size=(500, len(table)),
    )
    wave_aa = np.array([float(name[2:]) for name in names])
    curves = Sommovigo26.formula(wave_aa, *(drawn[key][..., None] for key in SHAPE))
    low, high = np.percentile(curves, [2.5, 97.5], axis=0)
    assert np.mean((real > low) & (real < high)) > 0.8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mixture", MIXTURES)
def test_extreme_galaxies_are_finite_and_within_the_clips(mixture):
    inclination, sfr, z_gas = np.meshgrid([0, 90, 180], [0, 1e-8, 1, 1e4], [0, 0.02, 0.1])
    extreme = {"inclination": inclination * u.deg, "z_gas": z_gas, "log_mstar": 10}
    extreme |= {"ssfr": sfr / u.Gyr, "sigma_sfr": sfr * SIGMA_SFR}
    drawn = TNGPrior(mixture).sample(**extreme, rng=0, size=(200, *sfr.shape))
    clips = {
        "a_v": (1e-5, 100),
        "b0": (1e-5, 100),
        "b1s": (-1, 1),
        "b2s": (-5, 5),
        "b3": (0.03, 10),
    }
    for name, (low, high) in clips.items():
        assert np.all((drawn[name] >= low - 1e-12) & (drawn[name] <= high + 1e-9))
    assert not np.isnan(TNGPrior(mixture).log_density(drawn, **extreme)).any()


def test_sampling_is_seeded_and_has_the_papers_scatter():
    prior = TNGPrior()
    drawn = prior.sample(**GALAXY, rng=1, size=20_000)
    assert drawn["b3"][7] == prior.sample(**GALAXY, rng=1, size=20_000)["b3"][7]
    assert np.std(np.log10(drawn["a_v"])) == pytest.approx(0.221, rel=0.02)
    given = prior.sample(**GALAXY, a_v=0.5, rng=1, size=20_000)
    assert np.std(given["b1s"]) == pytest.approx(0.058, rel=0.02)
    assert np.std(given["b3"]) == pytest.approx(0.728, rel=0.02)


def test_the_density_is_the_jacobian_of_the_transform():
    prior, point, step = TNGPrior(), np.array([0.3, 0.6, 0.7, 0.4, 0.55]), 1e-6
    at = prior.transform(point + step * np.r_[np.zeros((1, 5)), np.eye(5)], **GALAXY)
    values = np.array([at[name] for name in prior.names])
    jacobian = np.linalg.det((values[:, 1:] - values[:, :1]) / step)
    assert prior.log_density(at, **GALAXY)[0] == pytest.approx(-np.log(jacobian), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z_gas": 1.0}, "solar units"),
        ({"inclination": 60}, "inclination has no unit"),
        ({"ssfr": 1 * u.kpc}, "cannot be converted"),
        ({"log_mstar": 1e10}, "log10"),
        ({"log_mstar": [10, 11], "z_gas": [0.01] * 3}, "different shapes"),
    ],
)
def test_bad_properties_are_named(change, message):
    with pytest.raises(InputError, match=message):
        TNGPrior().predict(**GALAXY | change)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Uniform(-1, 3), stats.uniform(-1, 4)),
        (LogUniform(0.1, 30), stats.loguniform(0.1, 30)),
        (Normal(1, 2), stats.norm(1, 2)),
        (TruncatedNormal(1, 0.5, 0, 1.5), stats.truncnorm(-2, 1, 1, 0.5)),
        (StudentT(0.2, 0.3), stats.t(2, 0.2, 0.3)),
    ],
)
def test_distributions_match_scipy(ours, theirs):
    values = theirs.ppf(fractions := np.linspace(0.001, 0.999, 31))
    np.testing.assert_allclose(ours.quantile(fractions), values, atol=1e-8)
    np.testing.assert_allclose(ours.log_density(values), theirs.logpdf(values), atol=1e-8)
