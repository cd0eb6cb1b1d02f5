"""The plugin against stock FSPS, and against energy conservation."""

import astropy.units as u
import numpy as np
import pytest
from needs import need_fsps

need_fsps()

import stock
from prospect.models import SpecModel

from dustlaw import Calzetti00, Sommovigo26
from dustlaw.prospector import use_law

TWINS = {"calzetti00": 2, "kriekconroy13": 4, "powerlaw": 0}
EVERYTHING = {
    **stock.birth_clouds(),
    "dust3": (0.0, 1.0),
    "frac_nodust": (0.0, 0.3),
    "frac_obrun": (0.0, 0.3),
    "dust1_index": (-1.5, -0.5),
    "gas_logu": (-3.5, -1.5),
    "fagn": (0.0, 0.5),
    "agn_tau": (5.0, 150.0),
    "duste_umin": (0.1, 24.0),
    "duste_qpah": (0.5, 5.0),
    "duste_gamma": (0.0, 0.2),
    "zred": (0.01, 5.0),
    "igm_factor": (0.5, 1.5),
}


@pytest.mark.parametrize("lines_in_spectrum", [True, False])
@pytest.mark.parametrize("history", ["parametric_sfh", "continuity_sfh"])
@pytest.mark.parametrize("law", TWINS)
def test_reproduces_fsps(law, history, lines_in_spectrum):
    index = {} if law == "calzetti00" else {"dust_index": (-1.5, 0.3)}
    params = stock.template(
        history, "nebular", "dust_emission", "agn", "igm",
        dust_type=TWINS[law], nebemlineinspec=lines_in_spectrum, **EVERYTHING, **index,
    )  # fmt: skip
    sps, obs = stock.source_for(params), stock.photometry()
    swapped, plugin = use_law(params, sps, law)
    theirs, ours = SpecModel(params), SpecModel(swapped)
    for theta in stock.draws(theirs, 15):
        expected, lines = stock.predict(theirs, theta, obs, sps)[0], sps.get_galaxy_elines()[1]
        found = stock.predict(ours, stock.matching_theta(ours, theirs), obs, plugin)[0]
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-12 * expected.max())
        np.testing.assert_allclose(plugin.get_galaxy_elines()[1], lines, rtol=1e-4, atol=1e-40)
        assert ours._mfrac == pytest.approx(theirs._mfrac)


def test_reproduces_smoothing_done_by_fsps():
    params = stock.template("parametric_sfh", "nebular", dust_type=2)
    sps = stock.source_for(params)
    sps.ssp.params["sigma_smooth"] = 2000.0
    swapped, plugin = use_law(params, sps, "calzetti00")
    expected = sps.get_galaxy_spectrum(**SpecModel(params).params)[1]
    found = plugin.get_galaxy_spectrum(**SpecModel(swapped).params)[1]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-12 * expected.max())


def _luminosity(wave_aa, spectrum):
    return -np.trapezoid(spectrum, 2.9979e18 / wave_aa)


@pytest.mark.parametrize("lines_in_spectrum", [True, False])
@pytest.mark.parametrize("history", ["parametric_sfh", "continuity_sfh"])
def test_sommovigo26_conserves_energy(history, lines_in_spectrum):
    params = stock.template(
        history, "nebular", "dust_emission", nebemlineinspec=lines_in_spectrum,
        **stock.birth_clouds(),
    )  # fmt: skip
    swapped, plugin = use_law(params, stock.source_for(params), "sommovigo26")
    model = SpecModel(swapped)

    def total(**changes):
        wave_aa, spectrum, _ = plugin.get_galaxy_spectrum(**model.params | changes)
        lines = 0 if lines_in_spectrum else plugin.get_galaxy_elines()[1].sum()
        return _luminosity(wave_aa, spectrum) + lines

    for theta in stock.draws(model, 10):
        model.set_parameters(theta)
        intrinsic, escaping = total(dust1=0.0, dust2=0.0), total(add_dust_emission=False)
        assert total() - escaping == pytest.approx(intrinsic - escaping, rel=1e-6)
        assert plugin.absorbed_luminosity == pytest.approx(intrinsic - escaping, rel=1e-6)


def test_balmer_decrement_follows_the_curve():
    law = Sommovigo26(b0=0.5, b1s=0.0, b2s=0.2, b3=3.5)
    params = stock.template("parametric_sfh", "nebular", dust2=1.2)
    swapped, plugin = use_law(params, stock.source_for(params), law)
    ratios = []
    for dust2 in (0.0, 1.2):
        plugin.get_galaxy_spectrum(**SpecModel(swapped).params | {"dust2": dust2})
        wave_aa, lines = plugin.get_galaxy_elines()
        alpha, beta = (np.argmin(abs(wave_aa - line)) for line in (6564.6, 4862.7))
        ratios.append(lines[alpha] / lines[beta])
    k_alpha, k_beta = law([6564.6, 4862.7] * u.AA)
    assert ratios[0] == pytest.approx(2.9, abs=0.2)
    assert ratios[1] / ratios[0] == pytest.approx(np.exp(1.2 * (k_beta - k_alpha)), rel=1e-4)


def test_laws_and_the_stock_source_leave_no_trace_on_one_another():
    params = stock.template("alpha")
    sps, obs = stock.source_for(params), stock.photometry()
    pairs = [use_law(params, sps, "sommovigo26"), use_law(params, sps, Calzetti00), (params, sps)]
    found = []
    for swapped, source in pairs * 2:
        model = SpecModel(swapped)
        found.append(stock.predict(model, model.theta, obs, source)[0])
    np.testing.assert_array_equal(found[:3], found[3:])
    assert not np.allclose(found[0], found[1], rtol=0.01, atol=0)
