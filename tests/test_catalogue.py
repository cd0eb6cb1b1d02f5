"""Catalogues as they come."""

import runpy
import tomllib

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from dust_extinction.parameter_averages import G23

from dustlaw import InputError, read_catalogue
from dustlaw.catalogue.draft import draft_config
from dustlaw.cli import main
from dustlaw.sed import load_filter

BANDS = ["sdss_g0", "sdss_r0", "sdss_i0", "twomass_J"]
MICROJANSKY = np.array([10.5, 20.25, 30.0, 45.0])
MAGGIES = MICROJANSKY / 3631e6
AB = -2.5 * np.log10(MAGGIES)


def table_of(values=MICROJANSKY, errors=None, suffix="_err", unit=None, **columns):
    table = Table({"id": ["007"], "redshift": [0.1]} | {k: [v] for k, v in columns.items()})
    errors = np.array(values) / 10 if errors is None else errors
    for band, value, error in zip(BANDS, values, errors, strict=True):
        table[band], table[band + suffix] = [float(value)], [float(error)]
        table[band].unit = unit
    return table


def galaxy_of(table, **photometry):
    return read_catalogue(table, {"photometry": {"unit": "uJy"} | photometry})["007"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.fits", {}),
        ("t.ecsv", {}),
        ("t.csv", {}),
        ("t.txt", {"format": "ascii.commented_header"}),
        ("t.xml", {"format": "votable"}),
        ("t.mrt", {"format": "ascii.mrt"}),
        ("t.hdf5", {"path": "data"}),
    ],
)
def test_every_format(name, options, tmp_path):
    table_of().write(tmp_path / name, **options)
    galaxy = read_catalogue(tmp_path / name, flux_unit="uJy")["007"]
    np.testing.assert_allclose([galaxy.maggies, galaxy.errors], [MAGGIES, MAGGIES / 10])


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "My galaxies, 2027\n\n" + text.replace("\n", "\n,,,\n"),
    ],
)
def test_text_as_people_save_it(retype, tmp_path):
    table_of().write(path := tmp_path / "t.csv")
    path.write_text(retype(path.read_text()), encoding="utf-8", newline="")
    np.testing.assert_allclose(read_catalogue(path, flux_unit="uJy")["007"].maggies, MAGGIES)


@pytest.mark.parametrize(
    ("retype", "message"),
    [
        (lambda head, row: [head, ",," + "uJy," * 7 + "uJy", row], "if it holds units"),
        (lambda head, row: [head, row, row.replace("007", "Total")], "not data"),
        (lambda head, row: [head, row, row[:12]], "this row has"),
        (lambda head, row: [], "empty"),
    ],
)
def test_rows_that_are_not_galaxies_are_named(retype, message, tmp_path):
    table_of().write(path := tmp_path / "t.csv")
    path.write_text("\n".join(retype(*path.read_text().split())))
    with pytest.raises(InputError, match=message):
        read_catalogue(path, flux_unit="uJy")


def test_every_unit():
    vega = AB + [load_filter(band).ab_to_vega for band in BANDS]
    assert vega[3] - AB[3] == pytest.approx(-0.91, abs=0.03)  # Blanton & Roweis (2007), Table 1
    magnitude_errors = np.full(4, 0.10857362)
    cases = [
        (table_of(MICROJANSKY / 1e3, unit="mJy"), {}),
        (table_of(MAGGIES * 1e9), {"unit": "nanomaggies"}),
        (table_of(AB, magnitude_errors), {"unit": "AB"}),
        (table_of(vega, magnitude_errors), {"unit": "Vega"}),
        (table_of(MAGGIES * 1e10), {"zero_point": 25}),
        (
            table_of(MAGGIES, (MAGGIES / 10) ** -2, "_ivar"),
            {"unit": "maggies", "inverse_variance": "{band}_ivar"},
        ),
    ]
    for table, photometry in cases:
        galaxy = read_catalogue(table, {"photometry": photometry})["007"]
        np.testing.assert_allclose([galaxy.maggies, galaxy.errors], [MAGGIES, MAGGIES / 10], 1e-6)


@pytest.mark.parametrize(
    ("value", "error", "unit"),
    [(-99, -99, "uJy"), (-99, 1, "uJy"), (np.nan, 1, "uJy"), (0, 0.1, "AB"), (99, 0.1, "AB")],
)
def test_a_sentinel_is_never_a_flux(value, error, unit):
    galaxy = galaxy_of(table_of([value, 20, 20, 20], [error, 0.1, 0.1, 0.1]), unit=unit)
    assert [f.name for f in galaxy.filters] == BANDS[1:]


def test_upper_limits():
    cigale = galaxy_of(table_of(errors=[-3, 1, 1, 1]))
    flagged = galaxy_of(table_of(errors=[3, 1, 1, 1], sdss_g0_lim="yes"), upper_limit="{band}_lim")
    for galaxy in (cigale, flagged):
        assert list(galaxy.upper_limit) == [True, False, False, False]
        assert galaxy.errors[0] == pytest.approx(3 / 3631e6)


def test_galactic_extinction_distance_redshift_and_properties():
    table = table_of(ebv=0.1, distance=30.0, dz=0.01, axis_ratio=0.5, z_gas=0.01)
    settings = {"ebv": "ebv", "distance_unit": "Mpc", "redshift_error": "dz"}
    galaxy = read_catalogue(table, {"table": settings}, "uJy")["007"]
    centres = [f.wave_effective for f in galaxy.filters] * u.AA
    np.testing.assert_allclose(galaxy.maggies, MAGGIES / G23().extinguish(centres, Ebv=0.1), 0.006)
    assert galaxy.distance_mpc == 30
    assert galaxy.redshift.support == pytest.approx((0.04, 0.16))
    assert galaxy.known.measured.keys() == {"axis_ratio", "z_gas"}


def test_own_filter_curves(tmp_path):
    (path := tmp_path / "mine.txt").write_text("# nm, response\n500,1\n550,1\n600,1\n")
    bands = dict(zip(BANDS, BANDS, strict=True))
    bands["sdss_g0"] = {"curve": str(path), "wavelength_unit": "nm"}
    galaxy = read_catalogue(table_of(), {"bands": bands}, "uJy")["007"]
    assert galaxy.filters[0].wave_effective == pytest.approx(np.sqrt(5000 * 6000), rel=1e-3)


@pytest.mark.parametrize(
    ("table", "config", "message"),
    [
        (table_of(), {}, "has no unit"),
        (table_of(unit="mag"), {}, "AB or Vega"),
        (table_of(unit="Jy"), {"photometry": {"unit": "uJy"}}, "another unit"),
        (table_of(unit="Jy"), {"photometry": {"erorr": "x"}}, "Did you mean error"),
        (table_of(unit="Jy")[[0, 0]], {}, "More than one row has the id 007"),
        (table_of(unit="Jy", F606W=1.0, F606W_err=0.1), {}, "Which is it: acs_wfc_f606w"),
        (table_of(unit="Jy", distance=3.0), {}, "distance has no unit"),
    ],
)
def test_what_is_ambiguous_is_asked(table, config, message):
    with pytest.raises(InputError, match=message):
        read_catalogue(table, config)


def test_init_drafts_a_config_and_filters_finds_names(capsys):
    table = table_of(unit="uJy", F606W=1.0, F606W_err=0.1)
    config = tomllib.loads(draft_config(table))
    assert config["bands"] == {"F606W": "?"} | dict(zip(BANDS, BANDS, strict=True))
    del config["bands"]["F606W"], config["photometry"]["unit"]
    np.testing.assert_allclose(read_catalogue(table, config)["007"].maggies, MAGGIES)
    assert main(["filters", "2mass"]) == 0
    assert "twomass_Ks" in capsys.readouterr().out


def test_brown14(shared_data, examples):
    join = runpy.run_path(str(examples / "brown14.py"))["join"]
    table = join(shared_data / "catalogues" / "brown14_kingfish")
    catalogue = read_catalogue(table, examples / "brown14.toml")
    bands = [[f.name for f in catalogue[id].filters] for id in catalogue]
    assert len(bands) == 129
    assert sum("uvot_m2" in names for names in bands) == 36
    assert len(catalogue["NGC 0628"].filters) == 28


def test_3dhst(shared_data, examples):
    join = runpy.run_path(str(examples / "goodsn.py"))["join"]
    table = join(shared_data / "catalogues" / "3dhst_goodsn")
    catalogue = read_catalogue(table, examples / "goodsn.toml")
    galaxies = [catalogue[id] for id in catalogue]
    assert len(galaxies) == 94
    lowest = min(np.min(galaxy.maggies / galaxy.errors) for galaxy in galaxies)
    assert -6 < lowest < 0  # negative fluxes stay, and -99 does not
    f160w = [f.name for f in galaxies[0].filters].index("wfc3_ir_f160w")
    assert galaxies[0].maggies[f160w] == pytest.approx(1e-10 * table["f_f160w_goodsn"][0])


def test_a_marker_is_not_an_upper_limit():
    flags = {f"{band}_limit": flag for band, flag in zip(BANDS, [-99, 0, 1, 0], strict=True)}
    galaxy = galaxy_of(table_of(**flags), upper_limit="{band}_limit")
    assert galaxy.upper_limit.tolist() == [False, False, True, False]
