"""The contract that every law keeps, and each law against an independent source."""

import pickle
import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from astropy.modeling import InputParameterError
from astropy.modeling.fitting import TRFLSQFitter
from astropy.modeling.models import Const1D
from dust_extinction.averages import G03_SMCBar
from dust_extinction.baseclasses import BaseExtModel
from dust_extinction.parameter_averages import CCM89
from needs import need
from sedpy import attenuation

from dustlaw import (
    AttenuationLaw,
    Calzetti00,
    InputError,
    KriekConroy13,
    Li08,
    Noll09,
    PowerLaw,
    Salim18,
    Sommovigo26,
    dust_model,
)
from dustlaw.laws import LAWS, Conventions

WAVE = np.geomspace(1250, 9500, 60) * u.AA
EVERYWHERE = np.geomspace(10, 1e8, 400)
each_law = pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)


def typical(law, share=0.4):
    return law(**{name: low + share * (high - low) for name, (low, high) in law.flat_prior.items()})


@each_law
def test_is_a_dust_extinction_model_normalised_at_v(law):
    model = typical(law)
    assert isinstance(model, BaseExtModel)
    assert model(law.v_band_aa * u.AA) == pytest.approx(1, abs=0.006)
    for equivalent in (WAVE.to(u.micron), WAVE.to(u.Hz, u.spectral()), 1 / WAVE.to(u.micron)):
        np.testing.assert_allclose(model(equivalent), model(WAVE))
    np.testing.assert_allclose(model.extended(WAVE), np.maximum(model(WAVE), 0))
    np.testing.assert_allclose(model.sedpy(WAVE.value, tau_v=2), 2 * model.extended(WAVE))
    np.testing.assert_allclose(model(np.tile(WAVE, 200))[-len(WAVE) :], model(WAVE))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(WAVE), model(WAVE))


@each_law
def test_refuses_what_is_out_of_range(law):
    for wave in (500 * u.AA, 20 * u.micron):
        with pytest.raises(ValueError, match="outside of range"):
            law()(wave)
    with pytest.raises(InputError, match="no unit"):
        law().extended(5000.0)
    for name in law.param_names:
        if np.isfinite(low := getattr(law, name).min):
            with pytest.raises(InputParameterError):
                law(**{name: low - 1})


@each_law
def test_extinguishes_by_av_or_ebv(law):
    model = typical(law)
    np.testing.assert_allclose(model.extinguish(WAVE, Av=2.0), 10 ** (-0.8 * model(WAVE)))
    blue, visual = -2.5 * np.log10(model.extinguish([4400, law.v_band_aa] * u.AA, Ebv=0.1))
    assert blue - visual == pytest.approx(0.1, rel=0.03)
    with pytest.raises(InputParameterError):
        model.extinguish(WAVE)


@pytest.mark.parametrize("law", [law for law in LAWS.values() if law.param_names])
def test_fitters_and_model_sets(law):
    truth, start = typical(law), typical(law, 0.45)
    fitted = TRFLSQFitter()(start, 1 / WAVE.to(u.micron), truth(WAVE), maxiter=2000, acc=1e-12)
    np.testing.assert_allclose(fitted(WAVE), truth(WAVE), atol=1e-4)
    with pytest.raises(ValueError, match="outside of range"):
        TRFLSQFitter()(start, WAVE.value, truth(WAVE))
    both = law(*np.transpose([truth.parameters, start.parameters]), n_models=2)
    np.testing.assert_allclose(both(WAVE, model_set_axis=False), [truth(WAVE), start(WAVE)])
    np.testing.assert_allclose(both.extinguish(WAVE, Ebv=0.1)[1], start.extinguish(WAVE, Ebv=0.1))


@each_law
def test_compound_models_synphot_and_specutils(law):
    need("synphot", "specutils")
    from specutils import Spectrum
    from synphot import ReddeningLaw

    model = typical(law)
    np.testing.assert_allclose((model * Const1D(2))(1 / WAVE.to(u.micron)), 2 * model(WAVE))
    curve = ReddeningLaw(model).extinction_curve(0.1, wavelengths=WAVE)
    np.testing.assert_allclose(curve(WAVE), model.extinguish(WAVE, Ebv=0.1), rtol=1e-6)
    spectrum = Spectrum(spectral_axis=WAVE, flux=np.ones(len(WAVE)) * u.Jy)
    dimmed = spectrum * model.extinguish(spectrum.spectral_axis, Av=1)
    np.testing.assert_allclose(dimmed.flux.value, 10 ** (-0.4 * model(WAVE)))


@each_law
def test_extended_is_finite_and_not_negative_over_the_prior(law):
    rng = np.random.default_rng(0)
    columns = [rng.uniform(*law.flat_prior[name], (500, 1)) for name in law.param_names]
    curves = law.extended_formula(EVERYWHERE, *columns, conventions=Conventions())
    assert np.all(np.isfinite(curves) & (curves >= 0))


def test_li08_is_finite_at_its_poles():
    curve = Li08(c2=2, c3=-4.25).extended(np.r_[EVERYWHERE, 1600.0] * u.AA)
    assert np.all(np.isfinite(curve) & (curve >= 0))


def test_sommovigo26_matches_the_authors_code():
    # A row of values computed with cosmos-synthesizer 1.3.1.
    law = Sommovigo26(b0=1.038358919, b1s=-0.04678826402, b2s=0.4728369256, b3=3.042323841)
    expected = [6.292032276, 4.496066743, 4.485025432, 2.506518409, 1, 0.5268141857]
    np.testing.assert_allclose(law([1000, 1500, 2175, 3000, 5542, 9000] * u.AA), expected, 1e-8)


def test_sommovigo26_extends_flat_to_the_blue_and_as_cardelli_to_the_red():
    law = Sommovigo26()
    assert law.extended(100 * u.AA) == law.extended(912 * u.AA)
    near, far = [1.0, 3.0] * u.micron
    assert law.extended(far) / law(near) == pytest.approx(CCM89()(far) / CCM89()(near), rel=1e-6)
    assert law.extended(far, nir_index=-2) / law(near) == pytest.approx(1 / 9)


def test_the_calzetti_family_against_sedpy_and_the_papers():
    wave = WAVE.value
    np.testing.assert_allclose(Calzetti00()(WAVE), attenuation.calzetti(wave), rtol=1e-3)
    np.testing.assert_allclose(PowerLaw(-0.7)(WAVE), attenuation.powerlaw(wave, alpha=0.7))
    peak, calzetti = 2175 * u.AA, Calzetti00()(2175 * u.AA)
    tilt = (2175 / 5500) ** -0.3
    assert Noll09(-0.3, 2)(peak) == pytest.approx((calzetti + 2 / 4.05) * tilt)
    assert KriekConroy13(-0.3)(peak) == pytest.approx((calzetti + 1.42 / 4.05) * tilt)
    r_v = 4.05 / (5.05 * 0.8**-0.3 - 4.05)  # Salim et al. (2018), Eqs. 3 and 4
    at_v = Calzetti00()(5500 * u.AA) + 2 / r_v * 0.00566  # the bump's wing counts too
    assert Salim18(-0.3, 2)(peak) == pytest.approx((calzetti * tilt + 2 / r_v) / at_v, rel=1e-5)


def test_li08_defaults_are_the_milky_way():
    # Li et al. fitted another average of the Milky Way, so the match is rough.
    assert np.median(abs(Li08()(WAVE) / CCM89(Rv=3.1)(WAVE) - 1)) < 0.03


def test_other_curves_can_enter_a_comparison():
    class Grey(AttenuationLaw):
        x_range = [0.5, 10]

        @staticmethod
        def formula(wave_aa):
            return np.ones_like(wave_aa)

    smc = dust_model("g03_smcbar").curve(WAVE.value, {})
    np.testing.assert_allclose(smc, G03_SMCBar()(WAVE), rtol=1e-3)
    assert dust_model(Grey).curve(np.array([1500.0, 4e4]), {}) == pytest.approx([1, 2**-1.61])
    with pytest.raises(InputError, match="Did you mean calzetti00"):
        dust_model("calzeti")


def test_importing_loads_nothing_heavy():
    heavy = {"prospect", "fsps", "matplotlib", "dynesty", "numba", "jax", "pyoperon", "pyabc"}
    code = "import sys; from dustlaw import Sommovigo26, TNGPrior; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not heavy & set(loaded.stdout.split())
