"""FSPS's data folder, $SPS_HOME, and whether it suits the installed FSPS."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from dustlaw.errors import InputError, needs_extra

ADVICE = (
    "Clone github.com/cconroy20/fsps at the release that python-fsps names, and set it to that."
)
ISOCHRONES = {
    "mist": "MIST",
    "pdva": "Padova/Padova2007",
    "prsc": "PARSEC",
    "bsti": "BaSTI",
    "gnva": "Geneva",
    "bpss": "BPASS",
}


def sps_home() -> Path:
    """Return the data folder."""
    if not os.environ.get("SPS_HOME"):
        raise InputError(f"SPS_HOME, FSPS's data folder, is not set. {ADVICE}")
    home = Path(os.environ["SPS_HOME"])
    for name in ("data/emlines_info.dat", "data/FILTER_LIST", "data/magsun.dat"):  # read on import
        if not (home / name).is_file():
            raise InputError(f"SPS_HOME is {home}, which lacks FSPS's {name}. {ADVICE}")
    return home


@cache
def libraries() -> list[str]:
    """Return the isochrones, spectra and dust emission that FSPS was compiled for."""
    from fsps.fsps import driver

    return [name.decode().strip() for name in driver.get_libraries()]


def check_installation() -> None:
    """Raise unless Prospector and FSPS are installed, with the data that this FSPS will open."""
    with needs_extra("prospector"):
        for package in ("prospect", "fsps"):
            if find_spec(package) is None:
                raise ModuleNotFoundError(name=package)
    home = sps_home()
    from fsps.fsps import driver

    isochrones, spectra, emission = libraries()
    rows: dict[str, int | None] = {  # the least that each file must have
        "data/emlines_info.dat": driver.get_nemline(),
        "data/allfilters.dat": None,
        f"ISOCHRONES/{ISOCHRONES[isochrones]}/zlegend.dat": driver.get_nz(),
        f"dust/dustem/{emission}_MW3.1_00.dat": None,
        "dust/Nenkova08_y010_torusg_n10_q2.0.dat": None,
        "SPECTRA/Hot_spectra/WMBASIC_zlegend.dat": None,
    }
    if isochrones not in ("bsti", "gnva"):
        rows |= {f"nebular/ZAU_ND_{isochrones}.{kind}": None for kind in ("cont", "lines")}
    if spectra.startswith("c3k"):
        rows[f"SPECTRA/C3K/{spectra}/{spectra}.lambda"] = driver.get_nspec()
        rows[f"SPECTRA/C3K/{spectra}/{spectra}_feh+0.00_afe+0.0.spec.bin"] = None
    for name, least in rows.items():
        path = home / name
        if not path.is_file():
            problem = "is missing"
        elif least and len(path.read_bytes().splitlines()) < least:
            problem = f"has fewer than {least} rows"
        else:
            continue
        raise InputError(
            f"SPS_HOME is {home}, which does not match fsps {version('fsps')}: {name} {problem}. "
            + ADVICE
        )


def data_fingerprint() -> str:
    """Return a hash that changes when the data folder does."""
    home = sps_home()
    digest = hashlib.sha256(str(home.resolve()).encode())
    for part in ("ISOCHRONES", "SPECTRA", "data", "dust", "nebular"):
        for path in sorted((home / part).rglob("*")):
            status = path.stat()
            digest.update(f"{path.name} {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()
