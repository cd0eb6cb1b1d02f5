import os
from pathlib import Path

import pytest
from needs import lacking

import dustlaw

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ.setdefault("DUSTLAW_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("DUSTLAW_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        lacking(f"the published tables are not in {folder}; set DUSTLAW_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def quick():
    return dustlaw.Sampler(live_points=100, steps=12)
