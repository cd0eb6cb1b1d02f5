"""Everything around the swap keeps working."""

import copy
import multiprocessing
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from needs import need_fsps

need_fsps()

import dynesty
import stock
from prospect.fitting import fit_model, lnprobfn
from prospect.io import read_results, write_results
from prospect.models import SpecModel, sedmodel
from prospect.sources import CSPSpecBasis
from scipy.integrate import quad

import dustlaw
from dustlaw import InputError, Known, TNGPrior
from dustlaw.laws import LAWS
from dustlaw.prospector import use_law

TEMPLATES = [
    "parametric_sfh", "continuity_sfh", "continuity_flex_sfh", "continuity_psb_sfh",
    "dirichlet_sfh", "logm_sfh", "alpha", "beta",
]  # fmt: skip
PRIORS = ["sommovigo26:flat", "sommovigo26:tng-smc", "sommovigo26:tng-av", "g03_smcbar"]
PRIORS += ["kriekconroy13:eda-tng", "kriekconroy13:eda-eagle-av"]
PRIORS += [dustlaw.dust_model(Path(__file__).parents[1] / "data" / "law-v1.toml:relations")]


def swapped_model(name, law="sommovigo26", known=None, **changes):
    params = stock.template(name, **changes)
    swapped, sps = use_law(params, stock.source_for(params), law, known=known)
    return SpecModel(swapped), sps


def example_obs():
    galaxy = dustlaw.example_galaxy()
    errors = np.hypot(galaxy.errors, 0.05 * galaxy.maggies)
    return stock.photometry([f.name for f in galaxy.filters], galaxy.maggies, errors)


@pytest.mark.parametrize(
    ("name", "law"),
    [(name, "sommovigo26") for name in TEMPLATES] + [("alpha", law) for law in [*LAWS, *PRIORS]],
)
def test_every_free_dust_parameter_is_alive(name, law):
    if stock.MAIN and name == "continuity_flex_sfh":
        pytest.skip("Prospector 2 cannot evaluate this template, with or without dustlaw")
    model, sps = swapped_model(name, law)
    obs = example_obs()
    assert "dust_index" not in model.params
    cube = np.full(model.ndim, 0.45)
    reference = stock.ln_probability(model, model.prior_transform(cube), obs, sps, nested=True)
    assert np.isfinite(reference)
    for parameter in (p for p in model.free_params if p.startswith(("dust_", "dust2"))):
        moved = cube.copy()
        moved[model.theta_index[parameter]] = 0.8
        theta = model.prior_transform(moved)
        assert stock.ln_probability(model, theta, obs, sps, nested=True) != reference, parameter


def test_the_callers_dictionaries_are_untouched_and_their_dust_priors_kept():
    params = stock.template("alpha")
    before, sps = copy.deepcopy(params), stock.source_for(params)
    swapped, plugin = use_law(params, sps, "sommovigo26")
    model = SpecModel(swapped)
    stock.predict(model, stock.draws(model, 1)[0], stock.photometry(), plugin)
    assert repr(params) == repr(before)
    assert sps.params == {}
    assert swapped["dust2"]["prior"] is params["dust2"]["prior"]
    assert model.params["dust1"] == model.params["dust2"] * model.params["dust_ratio"]


def test_a_second_swap_replaces_the_first():
    params = stock.template("alpha")
    sps = stock.source_for(params)
    twice, _ = use_law(*use_law(params, sps, "sommovigo26:tng-av"), "kriekconroy13")
    assert twice.keys() == use_law(params, sps, "kriekconroy13")[0].keys()
    assert twice["dust2"]["isfree"]
    assert twice["dust_delta"]["prior"] is params["dust_index"]["prior"]
    flat, _ = use_law(params, sps, "kriekconroy13:flat")
    assert flat["dust_delta"]["prior"].bounds() == (-1.2, 0.4)


def test_a_model_and_a_source_that_do_not_belong_together_fail_loudly():
    params = stock.template("parametric_sfh")
    sps, obs = stock.source_for(params), stock.photometry()
    swapped, plugin = use_law(params, sps, "calzetti00")
    with pytest.raises(RuntimeError, match="model_params that use_law returned"):
        stock.ln_probability(SpecModel(params), SpecModel(params).theta, obs, plugin)
    with pytest.raises(AssertionError, match="use the sps that use_law returned"):
        stock.ln_probability(SpecModel(swapped), SpecModel(swapped).theta, obs, sps)


@pytest.mark.parametrize("name", ["parametric_sfh", "continuity_sfh", "alpha", "beta"])
def test_the_tng_prior_follows_each_sample(name):
    params = stock.template(name, "nebular")
    known = Known(inclination=60 * u.deg)
    swapped, sps = use_law(params, stock.source_for(params), "sommovigo26:tng-mw", known=known)
    model = SpecModel(swapped)
    for theta in stock.draws(model, 8):
        for latent in (p for p in model.free_params if p.endswith("latent")):
            theta[model.theta_index[latent]] = 0
        model.set_parameters(theta)
        p = model.params
        mass, surviving = p["mass"].sum(), sps.get_galaxy_spectrum(**p)[2]
        if "agebins" in p:
            young, old = 10 ** p["agebins"].T
            recent = np.sum(p["mass"] * np.clip((1e8 - young) / (old - young), 0, 1))
        else:
            age, rate = p["tage"][0], lambda t, tau=p["tau"][0]: t * np.exp(-t / tau)
            recent = mass * quad(rate, max(age - 0.1, 0), age)[0] / quad(rate, 0, age)[0]
        expected = TNGPrior("MW").predict(
            log_mstar=np.log10(mass * surviving),
            z_gas=sps.ssp.solar_metallicity * 10 ** p["gas_logz"][0],
            ssfr=recent / 1e8 / (mass * surviving) / u.yr,
            inclination=60 * u.deg,
            a_v=1.0857 * p["dust2"][0],
        )
        for key in ("b0", "b1s", "b2s", "b3"):  # the surviving mass is by formula, within 15%
            assert p[f"dust_{key}"][0] == pytest.approx(expected[key], rel=0.03, abs=0.01)


def test_spectra_with_marginalised_lines_and_a_polynomial_match_stock():
    params = stock.template(
        "parametric_sfh", "nebular", "nebular_marginalization", "spectral_smoothing",
        "optimize_speccal", dust_type=2, sigma_smooth=900.0, eline_sigma=300.0, polyorder=3,
        elines_to_fit=stock.fixed(["Ba-alpha 6563"]),
    )  # fmt: skip
    sps, wave_aa = stock.source_for(params), np.linspace(5000, 8000, 600)
    obs = stock.with_spectrum(stock.photometry(), wave_aa, np.full(600, 1e-7), polynomial=3)
    kind = getattr(sedmodel, "PolySpecModel", SpecModel)
    swapped, plugin = use_law(params, sps, "calzetti00")
    theirs, ours = kind(params), kind(swapped)
    expected = stock.predict(theirs, theirs.theta, obs, sps)[1]
    np.testing.assert_allclose(stock.predict(ours, ours.theta, obs, plugin)[1], expected, 1e-5)
    expected = stock.ln_probability(theirs, theirs.theta, obs, sps)
    assert stock.ln_probability(ours, ours.theta, obs, plugin) == pytest.approx(expected, 1e-5)


@pytest.mark.skipif(stock.MAIN, reason="Prospector 2 has no SedModel")
def test_sedmodel_sees_the_law():
    params = stock.template("parametric_sfh", dust_type=2)
    sps, obs = stock.source_for(params), stock.photometry()
    swapped, plugin = use_law(params, sps, "calzetti00")
    theta = SpecModel(params).theta
    found = sedmodel.SedModel(swapped).predict(theta, obs, sps=plugin)[1]
    np.testing.assert_allclose(
        found, sedmodel.SedModel(params).predict(theta, obs, sps=sps)[1], 1e-4
    )


SMALL = {"logzsol": -0.3, "tau": 3.0, "tage": 8.0, "zred": 0.05}
METHODS = {
    "optimiser": {"optimize": True, "nmin": 2, "min_method": "lm"},
    "emcee": {"emcee": True, "nwalkers": 24, "niter": 8, "nburn": [8], "progress": False},
    "dynesty": {
        "dynesty": True, "nested_sampler": "dynesty", "nested_nlive_init": 30, "nested_nlive": 30,
        "nested_maxcall": 600, "nested_maxcall_init": 600, "nested_maxbatch": 0,
        "nested_target_n_effective": 10, "nested_sample": "unif", "nested_dlogz_init": 1e3,
        "maxcall": 600, "maxbatch": 0,  # as Prospector 2 spells them
    },
}  # fmt: skip


@pytest.mark.parametrize("method", METHODS)
def test_prospectors_own_fits_and_files(method, tmp_path):
    if method == "dynesty" and not stock.MAIN and dynesty.__version__ >= "3":
        pytest.skip("Prospector 1.4.1 cannot run dynesty 3 (prospector#380)")
    model, sps = swapped_model("parametric_sfh", "sommovigo26:tng-mw", **SMALL)
    obs, options = example_obs(), {"dynesty": False, "nested_sampler": ""} | METHODS[method]
    start = stock.ln_probability(model, model.theta, obs, sps)
    output = fit_model(obs, model, sps, lnprobfn=lnprobfn, **options)
    if method == "optimiser":
        best = min(output["optimization"][0], key=lambda result: result.cost).x
        assert stock.ln_probability(model, best, obs, sps, nested=True) > start + 100
        return
    path, sampling = str(tmp_path / "fit.h5"), output["sampling"]
    write_results.write_hdf5(
        path, options, model, obs, sampling if stock.MAIN else sampling[0], sps=sps
    )
    result = read_results.results_from(path, dangerous=False)[0]
    labels = result["chain"].dtype.names if stock.MAIN else result["theta_labels"]
    assert "dust_b3_latent" in labels


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_process_pools(start):
    model, sps = swapped_model("parametric_sfh", **SMALL)
    obs, thetas = example_obs(), stock.draws(model, 4)
    expected = [stock.ln_probability(model, theta, obs, sps) for theta in thetas]
    keywords = {"model": model, "sps": sps, "observations" if stock.MAIN else "obs": obs}
    with multiprocessing.get_context(start).Pool(1) as pool:
        found = pool.map_async(partial(lnprobfn, **keywords), thetas, chunksize=1).get(300)
    np.testing.assert_allclose(np.ravel(found), expected, rtol=1e-10)


class OwnSource(CSPSpecBasis):
    def get_galaxy_spectrum(self, **params):
        return super().get_galaxy_spectrum(**params)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"agn_elum": 1e-4}, "AGNSpecModel"),
        ({"mass": stock.fixed([1e9, 1e9]) | {"N": 2}}, "several components"),
        ({"sfh": 5}, "sfh = 5"),
        ({"compute_light_ages": True}, "compute_light_ages"),
        (
            {
                "dust_index": (-1, 0),
                "dust1_index": stock.fixed(0) | {"depends_on": lambda dust_index, **_: dust_index},
            },
            "dust1_index depends on dust_index",
        ),
    ],
)
def test_what_cannot_be_done_right_is_refused_by_name(changes, named):
    with pytest.raises(InputError, match=named):
        swapped_model("parametric_sfh", **changes)


def test_an_unknown_source_is_refused():
    with pytest.raises(InputError, match="OwnSource"):
        use_law(stock.template("parametric_sfh"), OwnSource.__new__(OwnSource))


@pytest.mark.parametrize("state", ["unset", "empty", "mismatched"])
def test_a_bad_sps_home_gets_one_message(state, tmp_path):
    environment = os.environ | {"SPS_HOME": "" if state == "unset" else str(tmp_path)}
    if state == "mismatched":
        shutil.copytree(Path(os.environ["SPS_HOME"]) / "data", tmp_path / "data")
    command = [sys.executable, "-m", "dustlaw", "compare", "--example", "--grid", "fsps", "--out"]
    run = subprocess.run([*command, tmp_path / "out"], env=environment, capture_output=True)
    assert run.returncode == 2
    assert run.stderr.startswith(b"dustlaw: SPS_HOME")
    assert run.stderr.count(b"\n") == 1
