"""An output folder: which settings it belongs to, and where each result lies in it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from astropy.table import Table

from dustlaw import __version__
from dustlaw.errors import InputError
from dustlaw.evidence.fit import Fit
from dustlaw.evidence.fit_file import read_fit, read_row, write_fit
from dustlaw.evidence.nested import Sampler
from dustlaw.evidence.table import evidence_table
from dustlaw.files import ecsv_text, locked, refuse_other_run, safe_name, write_atomically
from dustlaw.priors import DustModel


class Folder:
    """The results of one set of data and settings. Galaxies and laws can be added, not changed."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)

    def fit_path(self, id: str, law: str, suffix: str = ".h5") -> Path:
        """Return where a fit, or another of its files, is stored."""
        return self.path / "fits" / safe_name(id) / f"{safe_name(law)}{suffix}"

    def figure_path(self, id: str, name: str) -> Path:
        """Return where one of a galaxy's figures is stored."""
        return self.path / "figures" / safe_name(id) / f"{name}.png"

    @contextmanager
    def claimed(
        self, inputs: Mapping[str, Any], laws: Sequence[DustModel], sampler: Sampler, seed: int
    ) -> Iterator[None]:
        """Hold the folder for a run, unless it is in use or has results of other settings."""
        with locked(self.path):
            settings = {
                **inputs,
                "sampler": vars(sampler),
                "seed": int(seed),
                "dustlaw": __version__,
            }
            settings = json.loads(json.dumps(settings))
            described = {law.label: law.describe() for law in laws}
            if any(self.path.glob("fits/*/*.h5")) or any(self.path.glob("fits/*/*.checkpoint")):
                earlier = self.settings()
                keys = sorted((earlier.keys() | settings.keys()) - {"laws"})
                changed = [key for key in keys if earlier.get(key) != settings.get(key)]
                changed += [
                    f"law {label}"
                    for label, law in described.items()
                    if earlier["laws"].get(label, law) != law
                ]
                refuse_other_run(self.path, changed)
                described = earlier["laws"] | described
            else:
                refuse_other_run(self.path, ["command"] * (self.path / "history.db").exists())
                for stale in self.path.glob("fits/*/*.failed"):
                    stale.unlink()
            content = json.dumps(settings | {"laws": described}, indent=1)
            write_atomically(self.path / "settings.json", content)
            yield

    def settings(self) -> dict[str, Any]:
        """Return the settings to which the folder belongs."""
        try:
            settings = json.loads((self.path / "settings.json").read_bytes())
        except (OSError, ValueError):
            raise InputError(
                f"{self.path} is not a dustlaw results folder: it has no readable settings.json."
            ) from None
        if "laws" not in settings:
            raise InputError(f"{self.path} holds no comparison of laws; it is another command's.")
        return settings

    def add(self, fit: Fit) -> None:
        """Store a finished fit."""
        write_fit(fit, self.fit_path(fit.id, fit.law))
        for suffix in (".failed", ".checkpoint"):
            self.fit_path(fit.id, fit.law, suffix).unlink(missing_ok=True)

    def add_failure(self, id: str, law: str, reason: str) -> None:
        """Record why a fit could not be made. The next run tries it again."""
        row = {"id": id, "law": law, "status": " ".join(reason.split())}
        write_atomically(self.fit_path(id, law, ".failed"), json.dumps(row))

    def fits(self, id: str) -> list[Fit]:
        """Load a galaxy's finished fits."""
        paths = (self.fit_path(id, law) for law in self.settings()["laws"])
        return [read_fit(path) for path in paths if path.exists()]

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield the row of every fit and failure, by galaxy and then by law."""
        names = {law: safe_name(law) for law in self.settings()["laws"]}
        for galaxy in sorted(self.path.glob("fits/*/")):
            for law, name in names.items():
                if (path := galaxy / f"{name}.h5").exists():
                    try:
                        yield read_row(path)
                    except InputError as error:
                        yield {"id": galaxy.name, "law": law, "status": str(error)}
                elif (path := galaxy / f"{name}.failed").exists():
                    yield json.loads(path.read_bytes())

    def write_table(self) -> Table:
        """Write ``evidence.ecsv`` from all that the folder holds, and return it."""
        table = evidence_table(self.rows())
        write_atomically(self.path / "evidence.ecsv", ecsv_text(table))
        return table
