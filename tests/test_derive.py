"""The dimension of a library, a formula for it, and relations for its parameters."""

from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from families import WAVE_AA, family, relation_scores
from needs import need

from dustlaw import load_law
from dustlaw.cli import main
from dustlaw.curves import assign
from dustlaw.derive import derive_law, dimension
from dustlaw.derive.split import split_by_galaxy
from dustlaw.priors.law_file import read_law_file


def write(library, path):
    curves = Table(library.normalised()[0], names=[f"A_{wave:.2f}" for wave in WAVE_AA])
    curves["galaxy_id"] = library.table["galaxy_id"]
    curves.write(path)
    return str(path)


@pytest.mark.parametrize("name", ["galaxy_id", "curves/Galaxy_ID"])
def test_a_galaxy_is_never_on_both_sides(name):
    table = Table({name: np.arange(1000) // 7})
    training, validation, _ = split_by_galaxy(table, np.arange(1000), None, 0)
    assert len(training) + len(validation) == 1000
    assert not set(table[name][training]) & set(table[name][validation])


def test_the_command_finds_three_where_pca_needs_more(tmp_path, capsys):
    need("jax", "optax")
    path = write(family("3, Li", 2000), tmp_path / "curves.csv")
    assert main(["dimension", path, "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "dimension: 3"
    errors = Table.read(tmp_path / "errors.ecsv")
    assert errors["mse"][3] == pytest.approx(0.01**2 * 46 / 50, rel=0.08)  # the noise that is left
    assert errors["pca_mse"][3] > 2 * errors["mse"][3]
    assert len(Table.read(tmp_path / "latents.ecsv")) == 2000


def test_noise_that_grows_into_the_ultraviolet_adds_no_dimension():
    need("jax", "optax")
    assert dimension(family("2, Noll", 3000, relative=True)).dimension == 2


def test_a_small_library_gets_no_number(tmp_path, capsys):
    assert main(["dimension", write(family("2, Noll", 47), tmp_path / "curves.csv")]) == 0
    assert capsys.readouterr().out.startswith("dimension: undetermined (too small to tell")


def test_a_one_parameter_family_gets_its_formula(tmp_path):
    need("jax", "optax", "pyoperon")
    library = family("1, power law", 1000)
    found = dimension(library)
    assert found.dimension == 1
    search = derive_law(library, "mine", found=found, rounds=1)
    scores = dict(zip(search.scores["law"], search.scores["median_rmse"], strict=True))
    assert scores["mine"] < 1.1 * scores["powerlaw"]
    search.law.write(path := tmp_path / "mine.toml")
    law = load_law(path)
    assert law.formula(5542.0, np.linspace(*law.flat_prior["p1"])) == pytest.approx(1, abs=1e-9)
    assert read_law_file(path) == search.law


def test_a_four_parameter_family_gets_a_formula_that_beats_the_other_laws():
    need("jax", "optax", "pyoperon")
    search = derive_law(family("4, Eq. 7", 3000), "mine", rounds=1)
    assert set(search.scores["law"][:2]) == {"sommovigo26", "mine"}
    assert list(search.scores["parameters"][:2]) == [4, 4]
    assert search.scores["median_rmse"][1] < 0.03  # Li08 has 0.063, and the noise is 0.01


def test_a_v_comes_close_to_the_tng_relation(shared_data):
    """benchmarks/deriving.py does the same for all five relations, which takes minutes."""
    need("pyoperon")
    found, true = relation_scores(shared_data, rounds=1, law="calzetti00")
    (row,) = found.scores
    assert row["validation_r2"] > true[0] - 0.05
    assert row["scatter"] == pytest.approx(0.221, rel=0.08)


def test_the_command_recovers_a_chain_of_relations(tmp_path):
    need("pyoperon")
    truth = Path(__file__).parent / "data" / "law-v1.toml"
    galaxies = Table({"log_mstar": np.linspace(9.5, 11.5, 800), "sfr": np.ones(800)})
    assign(galaxies, truth).write(fits := tmp_path / "fits.ecsv")
    options = ["--law", str(truth), "--rounds", "1", "--out", str(out := tmp_path / "mine.toml")]
    assert main(["derive-relations", str(fits), *options]) == 0
    assert [r.scatter for r in read_law_file(out).relations] == pytest.approx([0.2, 0.1], rel=0.1)
    ours, theirs = (assign(galaxies, dust, seed=1) for dust in (out, truth))
    assert np.median(abs(ours["slope"] - theirs["slope"])) < 0.02
