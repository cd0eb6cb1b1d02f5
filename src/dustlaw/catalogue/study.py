"""What a whole sample says about the laws."""

from collections import Counter
from functools import cached_property
from os import PathLike

import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.evidence import Comparison, load
from dustlaw.evidence.comparison import strength
from dustlaw.evidence.folder import Folder
from dustlaw.evidence.table import evidence_table
from dustlaw.text import aligned

REFERENCE_LAW = "calzetti00"
GIBBS_STEPS, GIBBS_BURN_IN = 3000, 500


def law_fractions(ln_z: Array, ln_z_err: Array, rng: np.random.Generator) -> Array:
    """Sample the fraction of galaxies that each law describes, under a flat Dirichlet prior.

    ``ln_z`` is (galaxies, laws). Gibbs sampling takes turns between the fractions and each
    galaxy's law, so a galaxy that cannot tell the laws apart widens the answer and does not vote.
    """
    n_laws = ln_z.shape[1]
    relative = ln_z - ln_z.max(axis=1, keepdims=True)
    fractions = np.full(n_laws, 1 / n_laws)
    draws = np.empty((GIBBS_STEPS, n_laws))
    for step in range(GIBBS_STEPS):
        if step % 50 == 0:  # redrawing the evidences within their errors carries those through
            evidence = np.exp(relative + ln_z_err * rng.standard_normal(ln_z.shape))
        cumulative = np.cumsum(evidence * fractions, axis=1)
        law = np.sum(cumulative < rng.random((len(ln_z), 1)) * cumulative[:, -1:], axis=1)
        draws[step] = fractions = rng.dirichlet(1 + np.bincount(law, minlength=n_laws))
    return draws[GIBBS_BURN_IN:]


class Study:
    """The results in an output folder. Print it for a summary; index it by id for a `Comparison`.

    Attributes
    ----------
    table
        ``evidence.ecsv``.
    laws, ids
        The laws, and the galaxies that have a fit under all of them.
    """

    def __init__(self, folder: str | PathLike[str], table: Table | None = None) -> None:
        self.folder = Folder(folder)
        self.table = evidence_table(self.folder.rows()) if table is None else table
        fitted = self.table[self.table["status"] == "ok"]
        self.laws = [law for law in self.folder.settings()["laws"] if law in set(fitted["law"])]
        counts = Counter(fitted["id"].tolist())
        self._complete = fitted[[counts[id] == len(self.laws) for id in fitted["id"]]]
        self.ids: list[str] = self._complete["id"].tolist()[:: max(len(self.laws), 1)]
        self.left_out = len(set(self.table["id"])) - len(self.ids)

    def __getitem__(self, id: str) -> Comparison:
        return load(self.folder.path, id)

    def column(self, name: str) -> Array:
        """Return a column of `table` as (`ids`, `laws`)."""
        return np.asarray(self._complete[name]).reshape(len(self.ids), len(self.laws))

    @property
    def failures(self) -> Table:
        """The rows of `table` that have no fit."""
        return self.table[self.table["status"] != "ok"]

    @cached_property
    def well_fitted(self) -> Array:
        """For each of `ids`, whether some law has an acceptable χ²."""
        return np.any(np.char.find(self.column("flags"), "poor_fit") < 0, axis=1)

    def shifts(self, law: str) -> dict[str, Array]:
        """Return each galaxy's log mass and SFR assuming Calzetti, minus those under ``law``."""
        assumed, other = self.laws.index(REFERENCE_LAW), self.laws.index(law)
        logs = {"log_mstar": self.column("log_mstar")}
        logs["log_sfr"] = np.log10(np.maximum(self.column("sfr"), 1e-10))
        return {name: values[:, assumed] - values[:, other] for name, values in logs.items()}

    @cached_property
    def summary(self) -> Table:
        """A row per law, over the well-fitted galaxies.

        A galaxy that no law fits can have any Bayes factor, so it counts only in ``ln_b_all``.
        """
        good = self.well_fitted
        ln_z, errors = self.column("ln_z")[good], self.column("ln_z_err")[good]
        total, variance = ln_z.sum(axis=0), np.sum(errors**2, axis=0)
        best = np.arange(len(self.laws)) == np.argmax(total)
        summary = Table({"law": self.laws, "ln_z": total, "ln_b": total - total.max()})
        summary["ln_b_err"] = np.where(best, 0, np.sqrt(variance + variance[best]))
        everyone = self.column("ln_z").sum(axis=0)
        summary["ln_b_all"] = everyone - everyone.max()
        summary["n_best"] = np.bincount(ln_z.argmax(axis=1), minlength=len(self.laws))

        spreads = {"fraction": law_fractions(ln_z, errors, np.random.default_rng(0))}
        if REFERENCE_LAW in self.laws and good.any():
            for name in ("log_mstar", "log_sfr"):
                shifts = [self.shifts(law)[name][good] for law in self.laws]
                spreads[f"{name}_shift"] = np.transpose(shifts)
        for name, values in spreads.items():
            for end, percentile in (("", 50), ("_lo", 16), ("_hi", 84)):
                summary[name + end] = np.percentile(values, percentile, axis=0)
        return summary

    @property
    def flags(self) -> dict[str, Counter[str]]:
        """For each law, how many galaxies carry each flag."""
        return {
            law: Counter(flag for flags in column for flag in flags.split(",") if flag)
            for law, column in zip(self.laws, self.column("flags").T, strict=True)
        }

    def summary_cells(self) -> list[list[str]]:
        """Return `summary` as text, with a header."""
        spreads = {"fraction": "fraction of galaxies"}
        if "log_sfr_shift" in self.summary.colnames:
            spreads |= {"log_mstar_shift": "Δ log M*", "log_sfr_shift": "Δ log SFR"}
        cells = [["law", "summed ln B", "evidence against", "best for", *spreads.values()]]
        for row in self.summary:
            against = [
                f"{row['ln_b']:.1f} ± {row['ln_b_err']:.1f}",
                # A sum's error is as large as the steps of the scale, so judge its lower limit.
                strength(max(abs(row["ln_b"]) - 2 * row["ln_b_err"], 0), 0),
            ]
            cells.append(
                [
                    row["law"],
                    *(against if row["ln_b_err"] else ["0", "-"]),
                    str(row["n_best"]),
                    *(
                        f"{row[n]:.2f} ({row[n + '_lo']:.2f} to {row[n + '_hi']:.2f})"
                        for n in spreads
                    ),
                ]
            )
        return cells

    def notes(self) -> list[str]:
        """Return what a reader of `summary_cells` needs to know."""
        notes = [f"{self.well_fitted.sum()} galaxies count here. Ranges are 68% intervals."]
        notes.append("The evidence against a law is judged on |ln B| less twice its error.")
        if "log_sfr_shift" in self.summary.colnames:
            notes.append(
                "Δ is the value assuming Calzetti minus that under the law, over galaxies."
            )
        if poor := np.sum(~self.well_fitted):
            summed = ", ".join(f"{row['law']} {row['ln_b_all']:.1f}" for row in self.summary)
            notes.append(
                f"{poor} more are fitted poorly by every law. With them, ln B is: {summed}."
            )
        if self.left_out:
            notes.append(f"{self.left_out} more lack a fit under some law, and are left out.")
        return notes

    def __repr__(self) -> str:
        return f"<Study of {len(self.ids)} galaxies in {self.folder.path}>"

    def __str__(self) -> str:
        if not self.ids:
            return "No galaxy has a fit under every law."
        flags = [
            f"Flags on {law}: " + ", ".join(f"{flag} ({n})" for flag, n in counts.most_common())
            for law, counts in self.flags.items()
            if counts
        ]
        return "\n\n".join([aligned(self.summary_cells()), "\n".join(self.notes() + flags)])
