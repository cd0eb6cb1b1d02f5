"""Broken files and full disks get one line, and leave what was there."""

import subprocess
import sys

import h5py
import pytest

from dustlaw.cli import main
from dustlaw.errors import needs_extra

CONTENTS = {"empty": b"", "picture": b"\x89PNG\r\n\x1a\n\xff\xfe", "truncated": b"SIMPLE  =     T"}


@pytest.mark.parametrize("command", ["compare", "fit-curves", "assign", "abc", "dimension"])
@pytest.mark.parametrize("kind", [*CONTENTS, "huge"])
def test_a_broken_file(command, kind, tmp_path, capsys):
    with (path := tmp_path / "input").open("wb") as stream:
        stream.write(CONTENTS[kind]) if kind in CONTENTS else stream.truncate(10**10)
    assert main([command, str(path), "--out", str(tmp_path / "out.fits")]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_matrix_that_is_small_only_on_disk(tmp_path, capsys):
    with h5py.File(path := tmp_path / "curves.h5", "w") as file:
        file["wavelength"] = [1000.0, 5000.0, 9000.0]
        file.create_dataset("attenuation", (10**10, 3), "f8", chunks=True)
    assert main(["fit-curves", str(path), "--out", str(tmp_path / "out.fits")]) == 2
    assert "over 8 GB" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".hdf5", ".fits"])
def test_a_full_disk(suffix, tmp_path):
    resource = pytest.importorskip("resource")
    (path := tmp_path / "in.csv").write_text("log_mstar,sfr\n" + "10,1\n" * 5000)
    (out := tmp_path / f"out{suffix}").write_text("an earlier result")
    run = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "dustlaw",
            "assign",
            path,
            "--dust",
            "eda-tng",
            "--quiet",
            "--out",
            out,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr) == (2, f"dustlaw: Cannot write {out}: File too large.\n")
    assert out.read_text() == "an earlier result"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("command", ["derive-law", "derive-relations"])
def test_a_read_only_folder_is_refused_before_the_work(command, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # root could write to it whatever its mode
    assert main([command, "never-read.csv", "--out", str(tmp_path / "law.toml")]) == 2
    assert "is read-only" in capsys.readouterr().err


def test_a_missing_extra_gives_a_command_to_paste():
    with (
        pytest.raises(ModuleNotFoundError, match=r'pip install "pyabc>=[\d.]+"$'),
        needs_extra("abc"),
    ):
        raise ModuleNotFoundError(name="pyabc")
