"""The main job, on one real galaxy."""

from pathlib import Path

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.table import Table
from scipy.special import logsumexp
from scipy.stats import norm

import dustlaw
from dustlaw import Galaxy, InputError, Model
from dustlaw.cli import main
from dustlaw.evidence import GalaxyModel
from dustlaw.evidence.comparison import strength
from dustlaw.evidence.likelihood import Photometry


def changed(galaxy, scale=1.0, redshift=None, **options):
    flux, error = scale * np.array([galaxy.maggies, galaxy.errors]) * 3631 * u.Jy
    return Galaxy(galaxy.filters, flux, error, redshift or galaxy.redshift, **options)


def test_the_example_from_the_command_line(tmp_path, capsys):
    assert main(["compare", "--example", "--out", str(tmp_path)]) == 0
    table, printed = Table.read(tmp_path / "evidence.ecsv"), capsys.readouterr().out
    assert list(table["law"]) == ["sommovigo26", "sommovigo26:flat", "calzetti00", "noll09"]
    assert set(table["status"]) == {"ok"}
    assert np.all(table["ln_z_err"] <= 0.2)
    assert np.all(table["chi2"] < 20)
    assert sum(table[0]["p_mw", "p_smc", "p_stellar"]) == pytest.approx(1)
    for words in ("Verdict", "averaged", "Dust mixture", f"{table['ln_z'][0]:.2f}"):
        assert words in printed
    assert {p.stem for p in tmp_path.glob("figures/*/*.png")} == {"sed", "curves", "corner"}
    loaded = dustlaw.load(tmp_path)
    assert list(loaded.table["ln_z"]) == list(table["ln_z"])
    assert {"dustlaw", "dynesty"} <= loaded["noll09"].settings["versions"].keys()


def test_a_seed_repeats_a_run_and_its_file_loads_whole(quick, tmp_path):
    galaxy = dustlaw.example_galaxy()
    first, again, other = (
        dustlaw.compare(galaxy, "sommovigo26", sampler=quick, seed=seed, out=out).best
        for seed, out in ((1, tmp_path), (1, None), (2, None))
    )
    assert first.ln_z == again.ln_z != other.ln_z
    loaded = dustlaw.load(tmp_path).best
    np.testing.assert_equal(loaded.samples, again.samples)
    np.testing.assert_equal(loaded.curves, again.curves)

    (path,) = tmp_path.glob("fits/*/*.h5")
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="upgrade dustlaw"):
        dustlaw.load(tmp_path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be read"):
        dustlaw.load(tmp_path)


def test_results_of_format_version_1_still_open():
    """Never regenerate this folder: it stands for what users have stored."""
    folder = Path(__file__).parent / "data" / "results-v1"
    fit = dustlaw.load(folder)["sommovigo26"]
    assert fit.ln_z == dustlaw.Study(folder).table["ln_z"][0] == 130.51388234329843
    assert (len(fit.samples), fit.samples["a_v"][0]) == (31, 0.17795841769163076)
    assert fit.photometry.filters[0] == "galex_FUV"
    assert fit.model_maggies.shape == (25, 10)
    assert fit.curves["posterior"].shape == (5, 160)
    assert fit.settings["seed"] == 0


def test_a_galaxys_evidence_matches_quadrature():
    fixed = {"logzsol": 0.0, "birth_ratio": 1.0, "age_fraction": 0.7, "tau_gyr": 4.0}
    model = Model("delayed-tau", fixed | {"log_mformed": (9, 12)}, error_floor=0.2)
    galaxy = dustlaw.example_galaxy()
    problem = GalaxyModel(model, galaxy).with_dust(dustlaw.dust_model("calzetti00"))
    axis = (np.arange(400) + 0.5) / 400
    ln_l = problem.ln_likelihood(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))
    fit = dustlaw.compare(galaxy, "calzetti00", model=model).best
    assert fit.ln_z == pytest.approx(logsumexp(ln_l) - np.log(len(ln_l)), abs=3 * fit.ln_z_err)


def test_the_likelihood_is_gaussian_and_censored():
    flux, error, model = (
        np.array([1.0, -0.2, 3]),
        np.array([0.1, 0.2, 1]),
        np.array([1.1, 0.1, 2.5]),
    )
    data = Photometry(("a", "b", "c"), np.ones(3), flux, error, np.array([False, False, True]))
    expected = norm.logpdf(flux[:2], model[:2], error[:2]).sum() + norm.logcdf(3, 2.5, 1)
    assert data.ln_likelihood(model) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ln_b", "error", "word"),
    [(0.9, 0.1, "inconclusive"), (2, 1.2, "inconclusive"), (-2, 0.2, "positive"), (4, 1, "strong")],
)
def test_verdicts(ln_b, error, word):
    assert strength(ln_b, error) == word


def test_missing_bands_are_skipped_and_negative_fluxes_kept():
    bands = ["galex_FUV", "sdss_u0", "sdss_g0", "sdss_r0"]
    galaxy = Galaxy(bands, [-1, np.nan, 5, 9] * u.uJy, [1, 1, 1, 1] * u.uJy, 0.1)
    np.testing.assert_allclose(galaxy.maggies * 3631e6, [-1, 5, 9])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda g: changed(g, 1e6), "Check the flux unit"),
        (lambda g: changed(g, 1e-9), "Check the flux unit"),
        (lambda g: changed(g, redshift=1e-4), "too low to give a distance"),
        (lambda g: Galaxy(g.filters, g.maggies, g.errors, 0.1), "no unit"),
        (lambda g: Galaxy(["sdss_q0"], [1] * u.Jy, [1] * u.Jy, 0.1), "Unknown filter"),
    ],
)
def test_impossible_input_is_refused_before_sampling(make, message):
    with pytest.raises(InputError, match=message):
        dustlaw.compare(make(dustlaw.example_galaxy()))


def test_a_lyman_break_galaxy_at_redshift_twelve():
    bands = [f"jwst_f{n}w" for n in ("090", 115, 150, 200, 277, 356, 444)]
    flux = [-0.3, 0.5, 12, 60, 55, 50, 52] * u.nJy
    galaxy = Galaxy(bands, flux, np.full(7, 2) * u.nJy, (0.5, 15))
    fit = dustlaw.compare(galaxy, "calzetti00", sampler=dustlaw.Sampler(200, 30)).best
    assert 11.5 < np.median(fit.samples["redshift"]) < 13
    assert fit.chi2 < 12
