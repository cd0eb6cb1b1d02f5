"""Many fits: workers, kills, bad rows, the summary and calibration."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from astropy.table import Table
from needs import need
from scipy.stats import beta

import dustlaw
from dustlaw import InputError
from dustlaw.catalogue.study import law_fractions
from dustlaw.cli import main
from dustlaw.evidence.folder import Folder

LAWS = ["noll09", "calzetti00"]
OPTIONS = ["--laws", "noll09,calzetti00", "--live-points", "60", "--quiet"]
SAMPLER = dustlaw.Sampler(60)


@pytest.fixture(scope="module")
def table(examples):
    return Table.read(examples / "sdss_galaxies.ecsv")[:4]


@pytest.fixture(scope="module")
def undrawn():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dustlaw.api.MAX_GALAXIES_DRAWN", 0)
        yield


def run(table, out, **options):
    catalogue = dustlaw.read_catalogue(table)
    return dustlaw.compare_catalogue(catalogue, out, LAWS, sampler=SAMPLER, **options)


@pytest.fixture(scope="module")
def serial(table, tmp_path_factory, undrawn):
    return run(table, tmp_path_factory.mktemp("serial"), jobs=1)


def assert_same(found, expected):
    for name in set(expected.colnames) - {"seconds", "flags"}:
        np.testing.assert_array_equal(found[name], expected[name], name)


def test_results_depend_on_neither_workers_nor_order(table, serial, tmp_path):
    assert_same(run(table[::-1], tmp_path / "processes", jobs=2).table, serial.table)
    with ThreadPoolExecutor(2) as executor:
        assert_same(run(table, tmp_path / "threads", executor=executor).table, serial.table)


def wait_for_a_fit(folder):
    deadline = time.monotonic() + 120
    while not list(folder.glob("fits/*/*.h5")) and time.monotonic() < deadline:
        time.sleep(0.02)


def test_a_dask_cluster_that_loses_a_worker(table, serial, tmp_path):
    need("distributed")
    from distributed import Client

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        victim = next(iter(client.run(os.getpid).values()))
        killer = threading.Thread(
            target=lambda: (wait_for_a_fit(tmp_path), os.kill(victim, signal.SIGKILL))
        )
        killer.start()
        study = run(table, tmp_path, executor=client.get_executor())
        killer.join()
        assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert_same(study.table, serial.table)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_only_the_rest_is_done(how, table, serial, tmp_path):
    table.write(path := tmp_path / "table.ecsv")
    arguments = [
        "compare",
        str(path),
        "--out",
        str(out := tmp_path / "out"),
        "--jobs",
        "1",
        *OPTIONS,
    ]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # even in a batch job
    command = [sys.executable, "-m", "dustlaw", *arguments]
    with subprocess.Popen(command, preexec_fn=interruptible) as process:
        wait_for_a_fit(out)
        with pytest.raises(InputError, match="Another dustlaw run"):
            run(table, out)
        process.send_signal(how)
    assert process.returncode in (130, -signal.SIGKILL)
    finished = {fit: fit.stat().st_mtime_ns for fit in out.glob("fits/*/*.h5")}
    assert 0 < len(finished) < 8
    assert main(arguments) == 0
    assert all(fit.stat().st_mtime_ns == written for fit, written in finished.items())
    assert_same(dustlaw.Study(out).table, serial.table)


def test_changed_data_or_settings_never_mix(table, serial):
    before = (serial.folder.path / "evidence.ecsv").read_bytes()
    brighter = table.copy()
    brighter["sdss_r0"][0] *= 1.01
    for data, options, named in (
        (brighter, {}, "data"),
        (table, {"seed": 5}, "seed"),
        (table, {"model": dustlaw.Model(error_floor=0.1)}, "model"),
    ):
        with pytest.raises(InputError, match=f"differs in: {named}"):
            run(data, serial.folder.path, **options)
    assert (serial.folder.path / "evidence.ecsv").read_bytes() == before


def test_a_bad_galaxy_is_a_row_and_odd_ids_stay_text(table, tmp_path, undrawn):
    table = table.copy()
    table["id"] = ["../x", "<script>$a$", "#3", "bad"]
    table["redshift"][3] = np.nan
    table.write(path := tmp_path / "table.fits")
    assert (
        main(["compare", str(path), "--out", str(tmp_path / "out"), "--jobs", "1", *OPTIONS]) == 1
    )
    evidence = Table.read(tmp_path / "out" / "evidence.ecsv")
    assert dict(zip(evidence["id"], evidence["status"], strict=True)) == {
        **dict.fromkeys(table["id"][:3], "ok"),
        "bad": "The redshift is missing.",
    }
    assert {p.name for p in tmp_path.iterdir()} == {"table.fits", "out"}
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;$a$" in page
    assert "http" not in page.replace("base64,", "\0").split("\0")[0]
    assert main(["report", str(tmp_path / "out"), "--ids", "<script>$a$"]) == 0
    assert Folder(tmp_path / "out").figure_path("<script>$a$", "sed").exists()


def test_a_damaged_fit_is_a_row_and_spares_the_rest(serial, tmp_path):
    folder = shutil.copytree(serial.folder.path, tmp_path / "copy")
    Folder(folder).fit_path(serial.ids[0], "noll09").write_bytes(b"\x89HDF")
    study = dustlaw.report(folder)
    assert study.ids == serial.ids[1:]
    assert "delete it" in study.failures["status"][0]


def test_the_summary_sums_the_evidence(serial):
    good = np.array(serial.ids)[serial.well_fitted]
    for row in serial.summary:
        assert row["ln_z"] == pytest.approx(sum(serial[id][row["law"]].ln_z for id in good))


def test_fractions_are_binomial_and_undecided_galaxies_do_not_vote():
    ln_z = np.repeat([[0, -50], [-50, 0], [0, 0]], [30, 10, 20], axis=0)
    draws = law_fractions(ln_z, 0 * ln_z, np.random.default_rng(0))[:, 0]
    expected = beta(31, 11).ppf([0.16, 0.5, 0.84])
    np.testing.assert_allclose(np.percentile(draws, [16, 50, 84]), expected, atol=0.012)


def test_calibration_tells_very_different_laws_apart(table, tmp_path):
    laws = {"grey": dustlaw.PowerLaw(0.0), "steep": dustlaw.Noll09(-0.8, 10.0)}
    model = dustlaw.Model("delayed-tau", {"a_v": (0.8, 1.5), "tau_gyr": 10, "age_fraction": 0.5})
    result = dustlaw.calibrate(
        dustlaw.read_catalogue(table), tmp_path, laws, mocks=6, model=model, sampler=SAMPLER, jobs=1
    )
    assert [list(row)[1:] for row in result.confusion] == [[6, 0], [0, 6]]
    assert not result.false_positives["rate"].any()
    assert result.false_positives["rate_upper_limit"][0] == pytest.approx(1 - 0.05 ** (1 / 6))
    assert np.all(result.coverage["in_95"] >= 0.75)
    assert (tmp_path / "calibration.png").exists()


def test_mocks_and_galaxies_never_share_a_folder(table, tmp_path):
    catalogue, options = dustlaw.read_catalogue(table), {"sampler": SAMPLER, "jobs": 1}
    dustlaw.calibrate(catalogue, tmp_path, ["calzetti00"], mocks=2, **options)
    with pytest.raises(InputError, match="differs in: mocks"):
        dustlaw.compare_catalogue(catalogue, tmp_path, ["calzetti00"], **options)
