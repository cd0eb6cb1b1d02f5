"""A law in a file works wherever a built-in one does, and can only ever be arithmetic."""

import pickle
import shutil
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.modeling.fitting import TRFLSQFitter
from astropy.table import Table

import dustlaw
from dustlaw import InputError, PowerLaw, load_law
from dustlaw.cli import main
from dustlaw.curves import assign, convert_law
from dustlaw.evidence import GalaxyModel
from dustlaw.priors.law_file import LawFile

PATH = Path(__file__).parent / "data" / "law-v1.toml"
WAVE = np.geomspace(1000, 1e4, 30) * u.AA


def test_it_is_an_astropy_model():
    law = load_law(PATH)
    model, expected = law(slope=-0.9), (WAVE.value / 5542) ** -0.9
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model))(WAVE), expected)
    np.testing.assert_allclose(model.extinguish(WAVE, Av=1), 10 ** (-0.4 * expected))
    fitted = TRFLSQFitter()(law(), 1 / WAVE.to(u.micron), expected)
    assert fitted.slope.value == pytest.approx(-0.9)
    assert convert_law(PowerLaw(-0.9), PATH).model.slope.value == pytest.approx(-0.9)
    with pytest.raises(ValueError, match="outside of range"):
        model(2 * u.micron)


def test_it_gives_the_fluxes_of_its_built_in_twin():
    prepared = GalaxyModel(dustlaw.Model(), dustlaw.example_galaxy())
    ours = prepared.with_dust(dustlaw.dust_model(load_law(PATH)(slope=0.0)))
    theirs = prepared.with_dust(dustlaw.dust_model(PowerLaw(0.0)))
    cube = np.random.default_rng(0).random((20, len(ours.names)))
    np.testing.assert_allclose(ours.maggies(cube)[:, :6], theirs.maggies(cube)[:, :6], rtol=1e-5)


def test_compare_and_assign_follow_its_relations(tmp_path):
    options = ["--laws", f"{PATH},{PATH}:flat", "--live-points", "60", "--jobs", "2"]
    assert main(["compare", "--example", "--out", str(tmp_path), *options]) == 0
    samples = dustlaw.load(tmp_path)["tilt"].samples
    mean = -1 + 0.3 * np.minimum(samples["a_v"], 2)
    np.testing.assert_allclose(samples["dust_slope"], mean + 0.1 * samples["dust_slope_latent"])

    found = assign(Table({"log_mstar": np.full(5000, 10.5), "sfr": np.ones(5000)}), PATH)
    assert np.log10(found["a_v"]).mean() == pytest.approx(-0.25, abs=0.01)
    assert np.log10(found["a_v"]).std() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("x ** slope", "__import__('os').system('true')", "only numbers"),
        ("x ** slope", "x.real", "only numbers"),
        ("x ** slope", "[x for x in (1,)]", "only numbers"),
        ("x ** slope", "x ** y", "Unknown name"),
        ("x ** slope", "x **", "not a formula"),
        ("x ** slope", "9 ** 9 ** 9 ** 9", "must give A/A_V = 1"),
        ("x ** slope", "-" * 3000 + "x", "not a formula|at most"),
        ("x ** slope", "x" + " + x" * 30_000, "too large"),
        ("format_version = 1", "format_version = 2", "upgrade dustlaw"),
        ('format = "dustlaw-law"', "", "lacks the line"),
        ("scatter = 0.1", "", "lacks the setting"),
        ("scatter = 0.1", "scatter = nan", "finite"),
        ("parameters.slope", "parameters.evaluate", "cannot be"),
        ("0.3 * a_v", "0.3 * slope", "Unknown name"),
    ],
    ids=range(14),
)
def test_anything_else_is_refused(old, new, message, tmp_path):
    (path := tmp_path / "law.toml").write_text(PATH.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_law(path)


def test_a_config_finds_a_law_file_beside_itself(tmp_path):
    shutil.copy(PATH, tmp_path / "mine.toml")
    (config := tmp_path / "study.toml").write_text('laws = ["mine.toml:flat"]')
    options = ["--config", str(config), "--live-points", "50", "--out", str(tmp_path / "out")]
    assert main(["compare", "--example", *options]) == 0


def test_a_class_that_no_file_can_name_is_not_written(tmp_path):
    with pytest.raises(InputError, match="cannot hold the class Mine"):
        LawFile("mine", type("Mine", (dustlaw.PowerLaw,), {})).write(tmp_path / "mine.toml")
