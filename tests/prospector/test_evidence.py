"""Evidences for Prospector models, on both routes."""

import os
from functools import partial
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from needs import need_fsps

need_fsps()

import stock
from astropy.cosmology import Planck18
from prospect.io.read_results import results_from
from prospect.models import SpecModel, priors_beta, transforms
from scipy.special import logsumexp
from scipy.stats import norm
from sedpy.observate import FilterSet

import dustlaw
from dustlaw import InputError, Sampler
from dustlaw.evidence import GalaxyModel
from dustlaw.prospector import compare, fsps_grid, grid, use_law
from dustlaw.prospector.beta_priors import KINDS, BetaTransform
from dustlaw.prospector.compiled_route import CompiledProblem, NotCompilable
from dustlaw.prospector.direct import DirectProblem
from dustlaw.prospector.observations import Observations


def direct_problem(params, law, obs=None):
    swapped, source = use_law(params, stock.source_for(params), law)
    return DirectProblem(SpecModel(swapped), source, Observations(obs or stock.photometry()))


def own_tie(dust2=None, dust1_fraction=None, **extras):
    return dust2 * dust1_fraction


@pytest.mark.parametrize("kind", KINDS)
def test_every_beta_prior_transforms_as_prospectors(kind):
    settings = stock.template("beta")["nzsfh"]["prior"].params | {"zred": 1.3}
    make = getattr(priors_beta, kind)
    prior = make(**{name: settings[name] for name in make.prior_params})
    cube = np.random.default_rng(0).random((60, len(prior)))
    expected = [prior.unit_transform(point) for point in cube]
    np.testing.assert_allclose(BetaTransform(prior)(cube.T).T, expected, atol=0.002)


# Prospector 1.4.1's own zred_to_agebins fails under NumPy 2.
SCALED_BINS = transforms.zred_to_agebins if stock.MAIN else transforms.zred_to_agebins_pbeta
MODELS = {
    "parametric": lambda: stock.template("parametric_sfh"),
    "continuity": lambda: stock.template("continuity_sfh", zred=0.0, lumdist=10.0),
    "alpha": lambda: stock.template("alpha"),
    "beta": lambda: stock.template("beta", "igm"),
    "bursty": lambda: stock.template(
        "parametric_sfh", "burst_sfh", "nebular", "dust_emission", fburst=(0, 0.4), const=(0, 0.4),
        fage_burst=(0.5, 1), sf_trunc=(0, 13), nebemlineinspec=False, gas_logu=(-4, -1),
        gas_logz=(-2, 0.5), dust1_fraction=(0, 2), dust1=stock.fixed(0) | {"depends_on": own_tie},
    ),
    "free redshift": lambda: stock.template(
        "continuity_sfh", "nebular", "igm", "agn", zred=(0.1, 5.0), frac_obrun=0.1,
        frac_nodust=(0, 0.2), dust3=(0, 1), fagn=(0, 1),
        agebins=stock.template("continuity_sfh")["agebins"]
        | {"depends_on": SCALED_BINS},
    ),
}  # fmt: skip


@pytest.mark.parametrize("law", ["sommovigo26", "powerlaw"])
@pytest.mark.parametrize("name", MODELS)
def test_the_compiled_route_matches_prospector_over_the_whole_prior(name, law):
    direct = direct_problem(MODELS[name](), law)
    compiled = CompiledProblem(direct, None, progress=False)
    cube = np.random.default_rng(5).random((40, len(direct.names)))
    expected = direct.maggies(cube)
    scale = np.maximum(expected, 1e-4 * expected.max(axis=1, keepdims=True))
    assert np.max(abs(compiled.maggies(cube) - expected) / scale) < 0.005
    ours, theirs = compiled.parameters(cube), direct.parameters(cube)
    assert ours.keys() == theirs.keys()
    for key in ("a_v", "log_mstar", "sfr", "redshift"):
        np.testing.assert_allclose(ours[key], theirs[key], rtol=0.005, atol=1e-9)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"sfh": 5}, "sfh is 5"),
        ({"dust_tesc": (6.5, 7.5)}, "dust_tesc may vary"),
        ({"mystery": (0, 1)}, "mystery may vary"),
        ({"f_outlier_phot": 0.1, "f_outlier": 0.1}, "not a plain Gaussian"),
        (
            {"dust1": stock.fixed(0) | {"depends_on": lambda dust2, **_: np.max(dust2)}},
            "prior of dust1 differs",
        ),
    ],
)
def test_other_models_say_why_they_are_not_compiled(changes, reason):
    direct = direct_problem(stock.template("parametric_sfh", **changes), "calzetti00")
    with pytest.raises(NotCompilable, match=reason):
        CompiledProblem(direct, None, progress=False)


@pytest.fixture(scope="module")
def small():
    """A model in mass and dust2, a mock, and its posterior by quadrature on stock Prospector."""
    params = stock.template("parametric_sfh", logzsol=-0.3, tau=3.0, tage=8.0, dust_type=2)
    sps, model, bands = stock.source_for(params), SpecModel(params), stock.BANDS[:9]
    dust2, log_mass = np.linspace(0.0025, 1.9975, 400), np.linspace(8.001, 11.999, 2000)
    obs = stock.photometry(bands)
    per_mass = np.array([stock.predict(model, np.array([1, d]), obs, sps)[0] for d in dust2])
    maggies = 2e10 * per_mass[120] * np.random.default_rng(1).normal(1, 0.1, len(bands))
    predicted = 10 ** log_mass[:, None, None] * per_mass
    ln_l = norm.logpdf(predicted, maggies, 0.1 * maggies).sum(axis=-1)
    weights = np.exp(ln_l - logsumexp(ln_l)).sum(axis=0)
    mean = weights @ dust2
    truth = logsumexp(ln_l) - np.log(ln_l.size), mean, np.sqrt(weights @ (dust2 - mean) ** 2)
    return params, stock.photometry(bands, maggies, 0.1 * maggies), truth


@pytest.mark.parametrize("compiled", [True, False])
def test_both_routes_find_stock_prospectors_evidence_and_posterior(small, compiled, tmp_path):
    params, obs, (ln_z, mean, sigma) = small
    sampler = None if compiled else Sampler(live_points=80, steps=8)
    result = compare(
        obs, params, stock.source_for(params), ["calzetti00"], compiled=compiled, sampler=sampler,
        seed=1, out=tmp_path, progress=False,
    )  # fmt: skip
    fit = result["calzetti00"]
    assert fit.settings["route"] == ("compiled" if compiled else "prospector")
    assert abs(fit.ln_z - ln_z) < 3 * fit.ln_z_err
    assert fit.samples["dust2"].mean() == pytest.approx(mean, abs=0.25 * sigma)
    assert fit.samples["dust2"].std() == pytest.approx(sigma, rel=0.15)

    assert dustlaw.load(tmp_path)["calzetti00"].ln_z == fit.ln_z
    assert len(list(tmp_path.glob("figures/*/*.png"))) == 3
    stored, data, _ = results_from(str(tmp_path / "fits/galaxy/calzetti00.prospector.h5"))
    chain = stored["chain"]["dust2"][:, 0] if stock.MAIN else stored["chain"][:, 1]
    np.testing.assert_array_equal(chain, fit.samples["dust2"])
    np.testing.assert_allclose(
        data[0].flux if stock.MAIN else data["maggies"], fit.photometry.maggies
    )


def test_a_rerun_reuses_results_and_a_changed_prior_is_refused(small, quick, tmp_path):
    params, obs, _ = small
    options = {"laws": ["sommovigo26", "noll09"], "sampler": quick, "out": tmp_path}
    first = compare(obs, params, stock.source_for(params), **options)
    again = compare(obs, params, stock.source_for(params), **options)
    assert list(again.table["seconds"]) == list(first.table["seconds"])
    assert sum(first["sommovigo26"].mixture_probabilities().values()) == pytest.approx(1)
    with pytest.raises(InputError, match="differs in: model"):
        compare(obs, params | {"dust2": stock.free(0, 1)}, stock.source_for(params), **options)


def test_an_edited_function_is_noticed_and_sps_is_left_as_it_was(small, quick, tmp_path):
    params, obs, _ = small
    sps = stock.source_for(params)

    def run(ratio):
        tie = stock.fixed(0.0) | {"depends_on": partial(own_tie, dust1_fraction=ratio)}
        model = params | {"dust1": tie, "const": stock.fixed(0.2)}
        return compare(obs, model, sps, "calzetti00", sampler=quick, out=tmp_path).best

    assert run(1.0).seconds == run(1.0).seconds
    assert sps.ssp.params["const"] == 0
    with pytest.raises(InputError, match="differs in: model"):
        run(2.0)


def test_edits_to_a_swapped_law_are_not_dropped_silently(small):
    params, obs, _ = small
    swapped, sps = use_law(params, stock.source_for(params), "noll09")
    swapped["dust_bump"]["isfree"] = False
    with pytest.raises(InputError, match="dust_bump was changed"):
        compare(obs, swapped, sps, "noll09")


def test_a_fit_with_a_spectrum_says_why_it_is_slow_and_resumes(
    small, tmp_path, monkeypatch, capsys
):
    params, obs, _ = small
    params = params | {"mass": stock.fixed(2e10), "sigma_smooth": stock.fixed(900.0)}
    wave_aa, model = np.linspace(5000, 8000, 20), SpecModel(params)
    blank = stock.with_spectrum(obs, wave_aa, np.ones(20))
    flux = stock.predict(model, np.array([0.6]), blank, stock.source_for(params))[1]
    obs, calls, ln_likelihood = (
        stock.with_spectrum(obs, wave_aa, flux),
        [],
        Observations.ln_likelihood,
    )

    def run(limit):
        def counted(*arguments):
            calls.append(None)
            if len(calls) > limit:
                raise KeyboardInterrupt
            return ln_likelihood(*arguments)

        calls.clear()
        monkeypatch.setattr(Observations, "ln_likelihood", counted)
        sps, sampler = stock.source_for(params), Sampler(50, 6)
        return compare(obs, params, sps, "calzetti00", sampler=sampler, out=tmp_path).best

    with pytest.raises(KeyboardInterrupt):
        run(500)
    assert "not only photometry" in capsys.readouterr().err
    fit = run(np.inf)
    assert fit.n_calls - len(calls) > 450
    assert np.median(fit.samples["dust2"]) == pytest.approx(0.6, abs=0.02)
    assert not list(tmp_path.rglob("*.checkpoint"))


def test_the_cache_is_keyed_on_the_stars_and_survives_damage(capsys):
    population = stock.source_for({}).ssp
    key, light = grid.stars_key(population), grid._stars(population, False)["light"]
    path = Path(os.environ["DUSTLAW_CACHE"]) / f"fsps-{key}.npz"
    whole = path.read_bytes()
    path.write_bytes(whole[:100_000])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "_tabulate", lambda *_: {"light": light})
        assert grid._stars(population, False)["light"] is light
    assert "damaged" in capsys.readouterr().err
    path.write_bytes(whole)
    population.params._params["imf_type"] = 1
    assert grid.stars_key(population) != key
    population.params._params["imf_type"] = 2


def test_dustlaws_own_model_on_the_fsps_grid_matches_prospector():
    settings = {"logzsol": 0.0, "age_fraction": 0.5, "tau_gyr": 2.0, "birth_ratio": 1.0}
    model = dustlaw.Model("delayed-tau", settings | {"a_v": 1.0, "log_mformed": 10}, grid=fsps_grid)
    ones = np.ones(9) * u.uJy
    galaxy = dustlaw.Galaxy(stock.BANDS[:9], ones, ones, 0.1, distance=500 * u.Mpc)
    problem = GalaxyModel(model, galaxy).with_dust(dustlaw.dust_model("calzetti00"))
    params = stock.template(
        "parametric_sfh", "nebular", dust_type=2, dust2=0.921, dust1=0.921, logzsol=0.0, tau=2.0,
        tage=Planck18.age(0.1).value / 2, lumdist=500.0, gas_logu=-2.5, nebemlineinspec=False,
    )  # fmt: skip
    obs, sps = stock.photometry(stock.BANDS[:9]), stock.source_for(params)
    if not stock.MAIN:  # a plain list is sampled at FSPS's pixels, which costs 1% in J
        obs["filters"] = FilterSet(stock.BANDS[:9])
    expected = stock.predict(SpecModel(params), np.array([1e10]), obs, sps)[0]
    np.testing.assert_allclose(problem.maggies(np.empty((1, 0)))[0], expected, rtol=0.01)
