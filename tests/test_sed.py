"""The compiled photometry against a plain calculation, Bagpipes and analytic answers."""

import astropy.units as u
import numpy as np
import pytest
from needs import need
from peers import BANDS, ratios_to_bagpipes
from plain_sed import plain_maggies
from scipy.integrate import quad

from dustlaw import Galaxy, Model, dust_model
from dustlaw.evidence import GalaxyModel
from dustlaw.laws import LAWS
from dustlaw.sed import Bands, Screen
from dustlaw.sed.igm import igm_transmission
from dustlaw.starlight import bundled_grid
from dustlaw.starlight.ages import episode_weights, recent_fraction

ONES = np.ones(len(BANDS)) * u.uJy


def worst_error(prepared, law, draws):
    problem = prepared.with_dust(dust_model(law))
    cube = np.random.default_rng(0).random((draws, len(problem.names)))
    expected, dust_free = plain_maggies(prepared, problem.dust, problem.parameters(cube))
    visible = (expected > 1e-9 * expected.max(axis=1, keepdims=True)) & (
        expected > 1e-6 * dust_free
    )
    assert visible.mean() > 0.5  # at z = 7, the IGM hides six bands of the fourteen
    return np.max(abs(problem.maggies(cube)[visible] / expected[visible] - 1))


@pytest.mark.parametrize("redshift", [0.02, 2.0, 7.0])
def test_compression_costs_under_three_parts_in_a_thousand(redshift):
    prepared = GalaxyModel(Model(), Galaxy(BANDS, ONES, ONES, redshift))
    for law in [*LAWS, "sommovigo26:flat", "g03_smcbar"]:
        assert worst_error(prepared, law, 40) < 0.003, law


@pytest.mark.parametrize("history", ["continuity", "delayed-tau"])
def test_and_so_it_does_at_a_free_redshift(history):
    prepared = GalaxyModel(Model(history), Galaxy(BANDS, ONES, ONES, (0.05, 6.0)))
    assert worst_error(prepared, "sommovigo26", 40) < 0.003


def test_photometry_matches_bagpipes(tmp_path, monkeypatch):
    need("bagpipes")
    ratios, rest_aa = ratios_to_bagpipes(tmp_path, [0.05, 0.5, 2.0], 8)
    assert np.max(abs(ratios[(rest_aa > 1300) & (rest_aa < 1e4)] - 1)) < 0.005

    # Beyond 1 µm they differ because Bagpipes' dust does not absorb its own emission.
    screened = Screen.transmissions
    monkeypatch.setattr(
        Screen, "transmissions", lambda *a: (*(t := screened(*a))[:2], np.ones_like(t[2]))
    )
    ratios, rest_aa = ratios_to_bagpipes(tmp_path, [0.05, 0.5, 2.0], 8)
    assert np.max(abs(ratios[rest_aa > 1300] - 1)) < 0.02


def test_a_filter_sees_nothing_outside_its_curve():
    grid = bundled_grid()
    (weights,) = Bands(["galex_FUV"]).weights(grid.wave_aa, grid.window, 0.0)
    np.testing.assert_allclose(grid.wave_aa[weights != 0][[0, -1]], [1340, 1810], rtol=0.002)


def test_the_igm_matches_bagpipes():
    need("bagpipes")
    from bagpipes.models.making.igm_inoue2014 import get_Inoue14_trans

    rest_aa = np.linspace(600.3, 1300.3, 300)
    for redshift in (0.5, 3.0, 6.0):
        found = igm_transmission("inoue14", rest_aa, redshift)
        np.testing.assert_allclose(found, get_Inoue14_trans(rest_aa, redshift), atol=0.005)


@pytest.mark.parametrize(("age", "tau"), [(5e9, 1e9), (3e8, 2e10), (1.3e10, 1e8), (5e7, 1e8)])
def test_delayed_histories_against_quadrature(age, tau):
    def formed(weight, oldest=age):
        rate = lambda t: t * np.exp(-t) * weight(age - t * tau)  # noqa: E731
        return quad(rate, (age - oldest) / tau, age / tau)[0]

    ages_yr = bundled_grid().ages_yr
    (weights,) = episode_weights(ages_yr, 0.0, age, 1.0, tau, delayed=True)
    total, mean_ln_age = formed(np.ones_like), formed(lambda t: np.log(max(t, ages_yr[0])))
    assert weights @ np.log(ages_yr) == pytest.approx(mean_ln_age / total, abs=1e-3)
    recent = formed(np.ones_like, min(age, 1e8)) / total
    assert recent_fraction(0.0, age, tau, True) == pytest.approx(recent, rel=1e-6, abs=1e-20)
