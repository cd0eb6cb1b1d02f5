"""Fitting laws to libraries of curves."""

import warnings

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from dust_extinction.averages import G03_SMCBar
from families import WAVE_AA
from scipy.optimize import curve_fit
from scipy.stats import norm

from dustlaw import InputError, Noll09, Sommovigo26, read_table
from dustlaw.cli import main
from dustlaw.curves import (
    CurveLibrary,
    convert_law,
    correlations,
    fit_curves,
    read_curves,
    sample_posterior,
)
from dustlaw.laws import LAWS

TRUTH = np.array([[0.7, -0.1, 0.5, 2.5], [0.0, 0.05, -0.4, 3.0], [1.4, 0.0, 0.2, 1.1]])
CURVES = Sommovigo26.formula(WAVE_AA, *TRUTH.T[..., None])
A_V = np.array([0.3, 1.0, 2.0])


def parameters(table, law=Sommovigo26):
    return np.transpose([table[name] for name in law.param_names])


def as_columns(curves=A_V[:, None] * CURVES):
    columns = {f"A_{wave:.3f}": points for wave, points in zip(WAVE_AA, curves.T, strict=True)}
    return Table({"name": ["c", "a", "b"], "rmse": [1.0, 2, 3]} | columns)


@pytest.mark.parametrize("name", [name for name, law in LAWS.items() if law.param_names])
def test_each_law_is_recovered_on_a_grid_with_gaps_and_no_v(name):
    law, rng, wave_aa = LAWS[name], np.random.default_rng(0), np.geomspace(1010, 9900, 70)
    truth = np.array([rng.uniform(*law.flat_prior[n], 30) for n in law.param_names])
    curves = law.formula(wave_aa, *truth[..., None])
    at_v = law.formula(np.array([law.v_band_aa]), *truth[..., None])[:, 0]
    curves[rng.random(curves.shape) < 0.05] = np.nan
    found = fit_curves(CurveLibrary(wave_aa[::-1] * u.AA, 2 * curves[:, ::-1]), name)
    np.testing.assert_allclose(found["a_v"], 2 * at_v, rtol=2e-3)
    assert np.all(found["rmse"] < 0.01 * np.nanmax(abs(curves), axis=1))
    if name != "li08":  # whose parameters are degenerate
        np.testing.assert_allclose(parameters(found, law), truth.T, rtol=0.02, atol=0.02)


@pytest.mark.parametrize("name", ["sommovigo26", "salim18", "li08"])
def test_never_worse_than_multi_start_curve_fit(name, shared_data):
    law, rng = LAWS[name], np.random.default_rng(0)
    for mixture in ("mw", "smc"):
        library = read_curves(shared_data / "skirt" / f"{mixture}.csv")
        found, curves = fit_curves(library, name), library.normalised(v_band_aa=law.v_band_aa)[0]
        bounds = np.transpose(list(law.limits().values()))
        assert np.all((parameters(found, law) >= bounds[0]) & (parameters(found, law) <= bounds[1]))
        for curve, row in zip(curves, found, strict=True):
            for _ in range(3):
                start = [rng.uniform(*law.flat_prior[key]) for key in law.param_names]
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    try:
                        best = curve_fit(law.formula, library.wave_aa, curve, start, bounds=bounds)[
                            0
                        ]
                    except RuntimeError:
                        continue
                    theirs = np.sqrt(np.mean((law.formula(library.wave_aa, *best) - curve) ** 2))
                assert row["rmse"] <= theirs * (1 + 1e-5)


def noisy_curve():
    return CURVES[0] + np.random.default_rng(0).normal(0, 0.01, 50) * (WAVE_AA != 5542)


def test_the_covariance_is_curve_fits():
    (row,) = fit_curves(CurveLibrary(WAVE_AA * u.AA, noisy_curve()))
    best, covariance = curve_fit(Sommovigo26.formula, WAVE_AA, noisy_curve(), TRUTH[0])
    names = Sommovigo26.param_names
    np.testing.assert_allclose([row[name] for name in names], best, rtol=1e-5)
    np.testing.assert_allclose(
        [row[f"{name}_err"] ** 2 for name in names], np.diag(covariance), 1e-3
    )
    assert row["cov_b1s_b3"] == pytest.approx(covariance[1, 3], rel=1e-3)


def test_the_posterior_is_the_gaussian_that_curve_fit_expects():
    samples = parameters(sample_posterior(CurveLibrary(WAVE_AA * u.AA, noisy_curve()), 0))
    sigma = {"sigma": np.full(50, 0.01), "absolute_sigma": True}
    best, covariance = curve_fit(Sommovigo26.formula, WAVE_AA, noisy_curve(), TRUTH[0], **sigma)
    np.testing.assert_allclose(samples.std(axis=0), np.sqrt(np.diag(covariance)), rtol=0.07)
    assert np.all(abs(samples.mean(axis=0) - best) < 0.1 * samples.std(axis=0))


def test_bad_curves_are_flagged_and_kept():
    curves = np.tile(CURVES[0], (8, 1))
    curves[1, 3], curves[2, 3], curves[3, 45], curves[4], curves[5] = -0.1, np.inf, 1.5, np.nan, 0
    curves[6, :36] = curves[6, 39:] = np.nan
    curves[7, 10] = -99
    found = fit_curves(CurveLibrary(WAVE_AA * u.AA, curves))
    flags = ["", "negative", "non_finite", "jump", "bad_a_v", "bad_a_v", "too_few_points", ""]
    assert list(found["flags"]) == flags
    assert list(np.isnan(found["b3"])) == [False] * 4 + [True] * 3 + [False]
    np.testing.assert_allclose(parameters(found)[[0, 2, 7]], TRUTH[[0, 0, 0]], atol=1e-6)


@pytest.mark.parametrize("suffix", [".ecsv", ".csv", ".fits", ".hdf5"])
def test_the_command_keeps_order_and_columns_across_parts(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("dustlaw.curves.fits.PART_ROWS", 4)
    as_columns().write(path := tmp_path / "curves.csv")
    out = tmp_path / f"fits{suffix}"
    assert main(["fit-curves", str(path), "--out", str(out), "--laws", "sommovigo26,noll09"]) == 0
    found = Table.read(out)
    assert list(found["name"]) == ["c", "c", "a", "a", "b", "b"]
    assert list(found["law"]) == ["sommovigo26", "noll09"] * 3
    assert list(found["input_rmse"][::2]) == [1, 2, 3]
    np.testing.assert_allclose(parameters(found[::2]), TRUTH, atol=1e-4)
    np.testing.assert_allclose(found["a_v"][::2], A_V)
    assert main(["fit-curves", str(path), "--out", str(path)]) == 2


def test_matrices_in_hdf5_and_fits(tmp_path):
    with h5py.File(hdf5 := tmp_path / "curves.h5", "w") as file:
        file.update(wavelength=WAVE_AA / 1e4, attenuation=CURVES, galaxy_id=[7, 8, 9])
    wave = fits.ImageHDU(WAVE_AA / 10, fits.Header({"BUNIT": "nm"}), name="WAVELENGTH")
    table = fits.table_to_hdu(Table({"galaxy_id": [7, 8, 9], "curve": CURVES}))
    fits.HDUList([fits.PrimaryHDU(), table, wave]).writeto(tmp_path / "curves.fits")
    for library in (read_curves(hdf5, "micron"), read_curves(tmp_path / "curves.fits")):
        found = fit_curves(library)
        np.testing.assert_allclose(parameters(found), TRUTH, atol=1e-6)
        assert list(found["galaxy_id"]) == [7, 8, 9]
    for unit, message in ((None, "has no unit"), ("AA", "unit right"), ("nm", "unit right")):
        with pytest.raises(InputError, match=message):
            read_curves(hdf5, unit)


def test_conversion_states_its_residual():
    source, wave = Noll09(-0.3, 2), np.geomspace(1000, 1e4, 200) * u.AA
    found = convert_law(source)
    residual = found.model(wave) - source.extended(wave) / found.a_v_ratio
    assert found.rmse == pytest.approx(np.sqrt(np.mean(residual**2)), rel=1e-6)
    assert found.max_residual == pytest.approx(abs(residual).max(), rel=1e-6)
    np.testing.assert_allclose(convert_law(Sommovigo26(*TRUTH[0])).model.parameters, TRUTH[0], 1e-3)
    smc = convert_law("g03_smcbar").model
    np.testing.assert_allclose(smc(wave[10:]), G03_SMCBar()(wave[10:]), atol=0.3)
    assert main(["convert-law", "noll09", "delta=-0.3"]) == 2


def test_correlations_of_a_gaussian_and_of_a_parabola():
    x, noise = norm.rvs(size=(2, 5000), random_state=0)
    table = Table({"x": x, "y": 0.8 * x + 0.6 * noise, "square": x**2})
    (rank,), (information,) = (
        correlations(table, ["x"], ["y", "square"], m) for m in ("spearman", "mutual_information")
    )
    assert rank["y"] == pytest.approx(6 / np.pi * np.arcsin(0.4), abs=0.015)
    assert information["y"] == pytest.approx(-0.5 * np.log(1 - 0.64), abs=0.04)
    assert abs(rank["square"]) < 0.05 < 3 < information["square"]


def test_figures_of_the_real_curves(shared_data, tmp_path):
    out = ["--out", str(tmp_path / "f.ecsv"), "--figures", str(tmp_path), "--posterior", "3"]
    assert (
        main(["fit-curves", str(shared_data / "skirt" / "mw.csv"), "--laws", "salim18", *out]) == 0
    )
    drawn = {path.stem.split("-")[0] for path in tmp_path.rglob("*.png")}
    assert drawn == {"residuals", "parameters", "spearman", "mutual_information", "3"}
    assert read_table(tmp_path / "spearman-salim18.ecsv")["sigma_sfr"][0] > 0.3  # with A_V
