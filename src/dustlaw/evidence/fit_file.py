"""A fit as an HDF5 file. docs/results.md specifies the format."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from dustlaw.errors import InputError
from dustlaw.evidence.fit import SCALARS, Fit
from dustlaw.evidence.likelihood import Photometry
from dustlaw.files import write_atomically

FORMAT, FORMAT_VERSION = "dustlaw-fit", 1
PHOTOMETRY_ARRAYS = ("wave_aa", "maggies", "errors", "upper_limit")


def write_fit(fit: Fit, path: Path) -> None:
    """Store a fit, whole or not at all."""
    image = io.BytesIO()
    with h5py.File(image, "w", track_order=True) as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
        file.attrs.update(summary=json.dumps(fit.row()), settings=json.dumps(fit.settings))
        groups = {
            "samples": fit.samples,
            "curves": fit.curves,
            "photometry": {name: getattr(fit.photometry, name) for name in PHOTOMETRY_ARRAYS},
            "model": {"maggies": fit.model_maggies, "spectrum": fit.spectrum},
        }
        for group_name, arrays in groups.items():
            group = file.create_group(group_name, track_order=True)
            for name, array in arrays.items():
                group.create_dataset(name, data=array, fletcher32=np.size(array) > 0)
        file["photometry"].attrs["filters"] = json.dumps(fit.photometry.filters)
    write_atomically(path, image.getvalue())


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{path} is not a dustlaw fit.")
            if (found := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} has format version {found}; upgrade dustlaw to read it.")
            yield file
    except (OSError, KeyError, RuntimeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path} cannot be read ({error}). If it is damaged, delete it and run the fit again."
        ) from None


def read_row(path: Path) -> dict[str, Any]:
    """Return a stored fit's row of ``evidence.ecsv``, without reading its posterior."""
    with _opened(path) as file:
        return json.loads(file.attrs["summary"])


def read_fit(path: Path) -> Fit:
    """Load a stored fit."""
    with _opened(path) as file:
        row = json.loads(file.attrs["summary"])
        samples, curves, photometry, model = (
            {name: dataset[()] for name, dataset in file[group].items()}
            for group in ("samples", "curves", "photometry", "model")
        )
        filters = tuple(json.loads(file["photometry"].attrs["filters"]))
        return Fit(
            **{name: row[name] for name in ("id", "law", *SCALARS)},
            flags=tuple(filter(None, row["flags"].split(","))),
            samples=samples,
            photometry=Photometry(filters, **photometry),
            model_maggies=model["maggies"],
            spectrum=model["spectrum"],
            curves=curves,
            settings=json.loads(file.attrs["settings"]),
        )
