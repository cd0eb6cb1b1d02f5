"""The manual's examples run, and its config and law files are read."""

import re
import shutil
from pathlib import Path

import pytest
from needs import need_fsps

from dustlaw import load_law
from dustlaw.catalogue import read_settings

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(DOCS.glob("*.md")) if blocks(page, "python")],
    ids=lambda p: p.stem,
)
def test_python_examples_run(page, examples, tmp_path, monkeypatch):
    if page.stem == "prospector":
        need_fsps()
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), names)
    assert any(
        str(getattr(value, "__module__", "")).startswith("dustlaw") for value in names.values()
    )


def test_toml_examples_are_valid(tmp_path):
    (path := tmp_path / "example.toml").write_text(
        blocks(DOCS / "catalogues.md", "toml")[0], "utf-8"
    )
    assert read_settings(path).law_priors == {"noll09": {"bump": [0, 4]}}
    path.write_text(blocks(DOCS / "own-law.md", "toml")[0], "utf-8")
    assert load_law(path).param_names == ("slope",)
