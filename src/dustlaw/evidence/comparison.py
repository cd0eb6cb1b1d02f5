"""The laws of one galaxy, weighed against one another."""

import math
from collections.abc import Sequence
from os import PathLike

import numpy as np
from astropy.table import Table

from dustlaw.errors import InputError, unknown
from dustlaw.evidence.fit import QUANTITIES, Fit, intervals
from dustlaw.evidence.folder import Folder
from dustlaw.evidence.table import evidence_table
from dustlaw.priors import MIXTURES
from dustlaw.text import aligned

SCALE = ((5.0, "very strong"), (3.0, "strong"), (1.0, "positive"))  # Kass & Raftery (1995)
SHOWN = {"a_v": "A_V", "uv_slope": "UV slope", "bump": "bump", "log_mstar": "log M*", "sfr": "SFR"}


def strength(ln_b: float, error: float) -> str:
    """Put a log Bayes factor in words. Within twice its error of zero, it is inconclusive."""
    words = (word for least, word in SCALE if abs(ln_b) >= max(least, 2 * error))
    return next(words, "inconclusive")


class Comparison:
    """The fits of one galaxy under several laws. Print it for a summary; index it by law.

    Attributes
    ----------
    fits
        Each law's `Fit`.
    table
        A row per law, with the columns of ``evidence.ecsv``.
    """

    def __init__(self, fits: Sequence[Fit]) -> None:
        self.id = fits[0].id
        self.fits = {fit.law: fit for fit in fits}
        self.table: Table = evidence_table(fit.row() for fit in fits)

    def __getitem__(self, law: str) -> Fit:
        if law not in self.fits:
            raise KeyError(str(unknown("law", law, self.fits)))
        return self.fits[law]

    @property
    def best(self) -> Fit:
        """The fit with the highest evidence."""
        return max(self.fits.values(), key=lambda fit: fit.ln_z)

    def ln_bayes_factor(self, law: str, against: str) -> tuple[float, float]:
        """Return ln(Z_law / Z_against) and its error."""
        first, second = self[law], self[against]
        return first.ln_z - second.ln_z, math.hypot(first.ln_z_err, second.ln_z_err)

    @property
    def averaged(self) -> dict[str, float]:
        """Medians and 68% intervals of the posterior averaged over laws, weighted by evidence."""
        fits = self.fits.values()
        samples = {name: np.concatenate([fit.samples[name] for fit in fits]) for name in QUANTITIES}
        sizes = np.array([len(fit.samples["a_v"]) for fit in fits])
        return intervals(samples, np.repeat(np.asarray(self.table["probability"]) / sizes, sizes))

    @property
    def verdict(self) -> str:
        """The comparison in a sentence or two."""
        best = self.best.law
        by_strength: dict[str, list[str]] = {}
        for fit in sorted(self.fits.values(), key=lambda fit: -fit.ln_z)[1:]:
            by_strength.setdefault(strength(*self.ln_bayes_factor(best, fit.law)), []).append(
                fit.law
            )
        tied = by_strength.pop("inconclusive", [])
        beaten = "; ".join(f"{' and '.join(laws)} ({word})" for word, laws in by_strength.items())
        if tied:
            words = f"inconclusive between {', '.join([best, *tied[:-1]])} and {tied[-1]}."
            words += f" The evidence is against {beaten}." if beaten else ""
        else:
            words = (
                f"{best} is preferred to {beaten}." if beaten else "one law, nothing to compare."
            )
        if all("poor_fit" in fit.flags for fit in self.fits.values()):
            words += " No law fits these data well, so the ranking may reflect something else."
        return words

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.fits)} for {self.id!r}>"

    def __str__(self) -> str:
        evidence = [["law", "ln Z", "ln B", "evidence against", "probability", "best χ²"]]
        for row in self.table:
            ln_b, error = self.ln_bayes_factor(row["law"], self.best.law)
            against = [f"{ln_b:.2f} ± {error:.2f}", strength(ln_b, error)]
            evidence.append(
                [
                    row["law"],
                    f"{row['ln_z']:.2f} ± {row['ln_z_err']:.2f}",
                    *(["0", "-"] if row["law"] == self.best.law else against),
                    f"{row['probability']:.2f}",
                    f"{row['chi2']:.1f}",
                ]
            )
        shown = SHOWN | ({"redshift": "z"} if np.ptp(self.best.samples["redshift"]) else {})
        summaries = [(row["law"], row) for row in self.table] + [("averaged", self.averaged)]
        properties = [["law", *shown.values()]]
        properties += [[law, *(_interval(row, name) for name in shown)] for law, row in summaries]

        notes = [f"Verdict: {self.verdict}"]
        for fit in self.fits.values():
            if odds := fit.mixture_probabilities().values():
                shares = ", ".join(f"{m} {p:.2f}" for m, p in zip(MIXTURES, odds, strict=True))
                notes.append(f"Dust mixture under {fit.law}: {shares}")
        notes += [f"Flags on {f.law}: {', '.join(f.flags)}" for f in self.fits.values() if f.flags]
        title = f"{self.id}: {len(self.best.photometry.maggies)} bands"
        return "\n\n".join([title, aligned(evidence), aligned(properties), "\n".join(notes)])


def _interval(row: dict[str, float], name: str) -> str:
    middle, low, high = row[name], row[f"{name}_lo"], row[f"{name}_hi"]
    style = ".2g" if name == "sfr" and middle < 0.1 else ".2f"
    if low == high:
        return f"{middle:{style}}"
    return f"{middle:{style}} +{high - middle:{style}} -{middle - low:{style}}"


def load(folder: str | PathLike[str], id: str | None = None) -> Comparison:
    """Load a galaxy's comparison from an output folder. ``id`` may be left out if there is one."""
    stored = Folder(folder)
    if id is None:
        rows = list(stored.rows())
        ids = {row["id"] for row in rows if row["status"] == "ok"}
        if rows and not ids:
            raise InputError(rows[0]["status"])
        if len(ids) != 1:
            raise InputError(f"{folder} holds {len(ids)} galaxies; say which with id=.")
        id = ids.pop()
    if not (fits := stored.fits(str(id))):
        raise InputError(f"{folder} holds no finished fit of {id!r}.")
    return Comparison(fits)
