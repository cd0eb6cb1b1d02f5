"""The result of an ABC run, and its files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from dustlaw.files import ecsv_text, write_atomically
from dustlaw.priors.eda import EDA, PRIORS
from dustlaw.seeds import seeded
from dustlaw.tables import read_table
from dustlaw.text import aligned

FORMAT_VERSION = 1
NOISE_LIMITED = 0.3  # of the particles pass again, or fewer, once luck is what decides


@dataclass(frozen=True, eq=False)
class Posterior:
    """The last generation of an ABC run. Print it for a summary.

    Attributes
    ----------
    samples
        A row per particle: the six parameters, ``weight`` and ``distance``. Its
        ``meta["passed_again"]`` is the share that stays below the threshold when simulated anew.
    generations
        A row per generation: its ``threshold``, ``simulations`` and ``acceptance``.
    """

    samples: Table
    generations: Table

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Posterior":
        """Read the results in an output folder."""
        return cls(*(read_table(Path(folder) / f"{n}.ecsv") for n in ("posterior", "generations")))

    def write(self, folder: Path) -> None:
        """Write the results as plain tables."""
        self.samples.meta["format_version"] = FORMAT_VERSION
        write_atomically(folder / "generations.ecsv", ecsv_text(self.generations))
        write_atomically(folder / "posterior.ecsv", ecsv_text(self.samples))

    def percentiles(self, name: str, levels: Any = (16, 50, 84)) -> Any:
        """Return weighted percentiles of a parameter."""
        values, weights = np.asarray(self.samples[name]), np.asarray(self.samples["weight"])
        return np.percentile(values, levels, weights=weights, method="inverted_cdf")

    @property
    def median(self) -> EDA:
        """The EDA at each parameter's median."""
        return EDA(**{name: float(self.percentiles(name, 50)) for name in PRIORS})

    @property
    def is_early(self) -> bool:
        """Whether the threshold is still above the simulation's own noise, or falling fast."""
        thresholds = np.r_[np.inf, self.generations["threshold"]]
        above_noise = self.samples.meta.get("passed_again", 0) > NOISE_LIMITED
        return above_noise or not thresholds[-1] > 0.9 * thresholds[-2]

    def draw(self, size: int, seed: int = 0) -> list[EDA]:
        """Return EDAs drawn from the posterior, with which to marginalise over the dust."""
        rows = seeded(seed, "draw").choice(len(self.samples), size, p=self.samples["weight"])
        return [EDA(**{name: float(self.samples[name][row]) for name in PRIORS}) for row in rows]

    def __str__(self) -> str:
        cells = [["parameter", "median", "68% interval"]]
        for name in PRIORS:
            low, middle, high = self.percentiles(name)
            cells.append([name, f"{middle:.2f}", f"{low:.2f} to {high:.2f}"])
        last, weights = self.generations[-1], np.asarray(self.samples["weight"])
        return (
            f"{aligned(cells)}\n\n{len(self.generations)} generations and "
            f"{self.generations['simulations'].sum()} simulations. The last accepted "
            f"{last['acceptance']:.1%}, and is worth {1 / np.sum(weights**2):.0f} equal samples."
        ) + "\nThis has not converged; raise `generations` ([abc] in a config)." * self.is_early
