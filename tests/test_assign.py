import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.table import Table
from needs import need
from scipy.stats import ks_2samp, kstest

from dustlaw import InputError, TNGPrior
from dustlaw.cli import main
from dustlaw.curves import assign, fit_curves
from dustlaw.population import EDA

WAVE = [1200, 1500, 2175, 3000, 4400, 5542, 9000] * u.AA


def catalogue(size=20_000, **changes):
    columns = {"log_mstar": 10.3, "sfr": 2.0, "z_gas": 0.02, "r_star_kpc": 3.0} | changes
    return Table({k: np.ones(size) * v for k, v in columns.items() if v is not None})


def test_draws_follow_the_tng_prior_with_isotropic_inclinations():
    found = assign(catalogue(), "tng-smc")
    assert kstest(np.cos(np.radians(found["inclination_deg"])), "uniform").pvalue > 0.01
    expected = TNGPrior("SMC").sample(
        log_mstar=10.3, z_gas=0.02, ssfr=2 / 10**10.3 / u.yr, rng=1,
        sigma_sfr=2 / (9 * np.pi) * u.Msun / u.yr / u.kpc**2,
        inclination=found["inclination_deg"] * u.deg,
    )  # fmt: skip
    for name, values in expected.items():
        assert ks_2samp(found[name].value, values).pvalue > 0.001, name


def test_other_columns_and_workers_give_the_same_and_seeds_differ():
    first = assign(catalogue(), seed=3, jobs=1)
    other = catalogue(
        log_mstar=None, sfr=None, r_star_kpc=None, mstar=10**10.3 * u.Msun,
        ssfr=2 / 10**10.3 / u.yr, R=3000,
    )  # fmt: skip
    found = assign(other, seed=3, columns={"radius": "R:pc"}, jobs=2)
    np.testing.assert_allclose(found["b3"], first["b3"], rtol=1e-9)
    assert not np.any(assign(catalogue(), seed=4)["a_v"] == first["a_v"])


def test_curves_feed_synthesizer_and_fit_back():
    need("synthesizer")
    from synthesizer.emission_models.attenuation import SommovigoBartlett2026
    from unyt import angstrom

    found = assign(catalogue(20), wavelength=WAVE)
    for row in found:
        law = SommovigoBartlett2026(*(row[name] for name in ("B_0", "B_1s", "B_2s", "B_3")))
        through = law.get_transmission(tau_v=row["tau_v"], lam=WAVE.value * angstrom)
        ours = [row[f"A_{wave:.0f}"] for wave in WAVE.value]
        np.testing.assert_allclose(ours, -2.5 * np.log10(through).ravel(), rtol=1e-5)
    fits = fit_curves(found)
    np.testing.assert_allclose(fits["b3"], fits["input_b3"], rtol=1e-3)


def test_the_eda_can_stand_in_and_given_inclinations_are_used():
    found = assign(
        catalogue(3, inclination_deg=70, z_gas=None), "eda-tng", wavelength=[1500] * u.AA
    )
    galaxy = {"log_mstar": 10.3, "ssfr": 2 / 10**10.3 / u.yr, "inclination": 70 * u.deg}
    expected = EDA.preset("tng").attenuation(1500 * u.AA, **galaxy)
    np.testing.assert_allclose(found["A_1500"], expected.item(), rtol=1e-5)


def test_bad_rows_are_flagged_and_leave_the_others_alone():
    table = catalogue(40)
    clean = assign(table, wavelength=WAVE)
    table["sfr"][0], table["r_star_kpc"][1], table["z_gas"][2], table["sfr"][3] = np.nan, 0, -1, 0
    found = assign(table, wavelength=WAVE)
    assert list(found["flags"][:4]) == ["bad_input"] * 3 + ["outside_tng"]
    assert list(np.isnan(found["A_1500"][:4])) == [True] * 3 + [False]
    np.testing.assert_array_equal(found["A_1500"][4:], clean["A_1500"][4:])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"z_gas": 1.0}, "solar units"),
        ({"log_mstar": 2e10}, "log10"),
        ({"inclination": 1.0}, "inclination has no unit"),
        ({"log_mstar": None, "mstar": 10.3}, "mstar has no unit"),
        ({"sfr": np.linspace(-1, 1, 20)}, "logarithm"),
        ({"z_gas": 2 * u.percent}, "plain number"),
        ({"r_star_kpc": None}, "needs a column sigma_sfr"),
    ],
)
def test_doubtful_columns_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        assign(catalogue(20, **changes))


def test_a_named_column_beats_one_with_a_default_name():
    table = catalogue(5, M30=1e11 * u.Msun, s100=0.5 / u.Gyr, R=1 * u.kpc, sigma_sfr=9.0)
    found = assign(table, columns={"mstar": "M30", "ssfr": "s100", "radius": "R"})
    expected = assign(catalogue(5, log_mstar=11, sfr=50, r_star_kpc=1))
    np.testing.assert_allclose(found["b3"], expected["b3"])


def test_missing_cells_stay_missing_in_hdf5_and_old_curves_stay_apart(tmp_path):
    (path := tmp_path / "g.csv").write_text("log_mstar,sfr,group,A_1000\n10,1,4,0.3\n10,,,0.2\n")
    out = tmp_path / "dust.hdf5"
    assert (
        main(["assign", str(path), "--dust", "eda-tng", "--angstroms", "1500", "--out", str(out)])
        == 0
    )
    found = Table.read(out)
    assert np.isnan(tuple(found[1]["sfr", "group"])).all()
    assert [name for name in found.colnames if "A_" in name] == ["input_A_1000", "A_1500"]


def test_the_command_on_the_papers_catalogue(shared_data, tmp_path, monkeypatch):
    monkeypatch.setattr("dustlaw.curves.assignment.PART_CELLS", 1)
    path, out = shared_data / "tng" / "tng100.csv", tmp_path / "dust.fits"
    assert main(["assign", str(path), "--out", str(out), "--angstroms", "1500", "--seed", "2"]) == 0
    found = Table.read(out)
    assert len(found) == 17_712
    np.testing.assert_array_equal(
        found["A_1500"], assign(path, wavelength=1500 * u.AA, seed=2)["A_1500"]
    )
    assert 0.1 < np.median(found["a_v"]) < 0.5  # the SKIRT curves' median is 0.2


def test_a_signed_inclination_is_used_and_a_marker_is_not():
    given = catalogue(5, inclination_deg=np.array([30, -30, -99, -1, -999]))
    blank = catalogue(5, inclination_deg=np.array([30, 30, np.nan, np.nan, np.nan]))
    np.testing.assert_array_equal(assign(given, "eda-tng")["a_v"], assign(blank, "eda-tng")["a_v"])


def test_an_hdf5_file_with_a_dataset_for_each_column(tmp_path):
    with h5py.File(path := tmp_path / "groups.hdf5", "w") as file:
        file.update({"Subhalo/M": np.full(9, 10.3), "Subhalo/SFR": np.full(9, 2.0), "box": [1, 2]})
    found = assign(
        path, "eda-tng", columns={"log_mstar": "Subhalo/M", "sfr": "Subhalo/SFR:Msun/yr"}
    )
    np.testing.assert_array_equal(found["a_v"], assign(catalogue(9), "eda-tng")["a_v"])


def test_long_ids_are_never_rounded(tmp_path, capsys):
    (path := tmp_path / "in.csv").write_text(f"halo,log_mstar,sfr\n{2**60 + 1},10,1\n,10,1\n")
    assert main(["assign", str(path), "--dust", "eda-tng", "--out", str(tmp_path / "o.h5")]) == 2
    assert "long integers of halo" in capsys.readouterr().err
