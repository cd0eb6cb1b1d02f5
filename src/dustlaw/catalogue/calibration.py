"""Mock galaxies under each law, and how often the evidence finds the law that made them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from astropy.table import Table
from scipy.stats import binomtest

from dustlaw.arrays import Array
from dustlaw.catalogue.run import Galaxies
from dustlaw.catalogue.study import Study
from dustlaw.errors import InputError
from dustlaw.evidence import Galaxy, GalaxyModel, Model
from dustlaw.evidence.fit import curve_features
from dustlaw.evidence.fit_file import read_fit
from dustlaw.evidence.galaxy import MAGGY
from dustlaw.priors import DustModel
from dustlaw.seeds import seeded
from dustlaw.text import aligned

THRESHOLDS = (1.0, 3.0, 5.0)
CHECKED = ("a_v", "uv_slope", "bump", "log_mstar", "sfr")


@dataclass(frozen=True)
class Mock:
    """A mock galaxy and the truth about it."""

    galaxy: Galaxy
    truth: dict[str, float]


def make_mock(
    real: Galaxy, dust: DustModel, model: Model, id: str, rng: np.random.Generator
) -> Mock:
    """Draw a galaxy from the prior, as bright as ``real``, and observe it with the same errors."""
    prepared = GalaxyModel(model, real)
    problem, data = prepared.with_dust(dust), prepared.photometry
    cube = rng.random((1, len(problem.names)))
    significance = np.where(data.upper_limit, 0, data.maggies / data.errors)
    if "log_mformed" in problem.names and significance.max() > 0:
        # Match one band only, so that the colours stay those of the prior.
        rest_aa = data.wave_aa / (1 + np.mean(real.redshift.support))
        usable = significance >= min(5, significance.max())
        anchor = np.argmin(np.where(usable, abs(np.log(rest_aa / 8000)), np.inf))
        low, high, mass = 0.0, 1.0, problem.names.index("log_mformed")
        for _ in range(25):
            cube[0, mass] = middle = (low + high) / 2
            too_faint = problem.maggies(cube)[0, anchor] < data.maggies[anchor]
            low, high = (middle, high) if too_faint else (low, middle)
    values = problem.parameters(cube)
    values |= curve_features(dust, values)
    maggies = problem.maggies(cube)[0]
    observed = rng.normal(maggies, np.hypot(real.errors, model.error_floor * maggies))
    galaxy = Galaxy(
        real.filters, observed * MAGGY, real.errors * MAGGY, 1.0, id=id, known=real.known
    )
    galaxy.redshift, galaxy.distance_mpc = real.redshift, real.distance_mpc
    return Mock(galaxy, {name: float(values[name][0]) for name in CHECKED})


class Mocks:
    """``count`` mocks under each law, modelled in turn on a shuffled list of real galaxies."""

    def __init__(
        self,
        real: Galaxies,
        real_ids: Sequence[str],
        laws: Sequence[DustModel],
        model: Model,
        count: int,
        seed: int,
    ) -> None:
        if count < 1:
            raise InputError(f"The number of mocks must be at least 1, not {count}.")
        self._model, self._seed = model, seed
        self._real: list[Galaxy] = []
        reason = "there are none"
        for index in seeded(seed, "real galaxies").permutation(len(real_ids)):
            try:
                galaxy = real[real_ids[index]]
                GalaxyModel(model, galaxy).check_plausible()
            except InputError as error:
                reason = str(error)
                continue
            self._real.append(galaxy)
            if len(self._real) == count:
                break
        if not self._real:
            raise InputError(f"No galaxy can serve as a pattern for mocks: {reason}")
        self.plan = {f"{law.label} mock {i}": (law, i) for i in range(count) for law in laws}

    def mock(self, id: str) -> Mock:
        """Return a mock, the same every time."""
        law, number = self.plan[id]
        real = self._real[number % len(self._real)]
        return make_mock(real, law, self._model, id, seeded(self._seed, "mock", id))

    def __getitem__(self, id: str) -> Galaxy:
        return self.mock(id).galaxy


class Calibration:
    """How well the data could tell the laws apart. Print it for a summary."""

    def __init__(self, study: Study, mocks: Mocks) -> None:
        self.study, self._mocks, self.laws = study, mocks, study.laws
        planned = np.array([id in mocks.plan for id in study.ids], dtype=bool)
        self._ids = np.array(study.ids)[planned]
        self._ln_z = study.column("ln_z")[planned]
        self._true = np.array([self.laws.index(mocks.plan[id][0].label) for id in self._ids], int)

    @cached_property
    def confusion(self) -> Table:
        """For each true law, the number of mocks in which each law had the highest evidence."""
        counts = np.zeros((len(self.laws),) * 2, dtype=int)
        np.add.at(counts, (self._true, self._ln_z.argmax(axis=1)), 1)
        return Table([self.laws, *counts.T], names=["true_law", *self.laws])

    @cached_property
    def false_positives(self) -> Table:
        """How often a wrong law beats the true one by more than each ln B, with a 95% limit."""
        rows = []
        for true, true_law in enumerate(self.laws):
            ln_z = self._ln_z[self._true == true]
            for wrong, wrong_law in enumerate(self.laws):
                for threshold in THRESHOLDS if wrong != true and len(ln_z) else ():
                    wins = int(np.sum(ln_z[:, wrong] - ln_z[:, true] > threshold))
                    limit = binomtest(wins, len(ln_z), alternative="less").proportion_ci().high
                    rows.append(
                        (true_law, wrong_law, threshold, len(ln_z), wins / len(ln_z), limit)
                    )
        names = ["true_law", "wrong_law", "ln_b", "mocks", "rate", "rate_upper_limit"]
        return Table(rows=rows or None, names=names)

    @cached_property
    def truths(self) -> Table:
        """Each mock's true values, and as ``_rank`` their quantiles in the true law's posterior."""
        rows = []
        for id, true in zip(self._ids.tolist(), self._true, strict=True):
            samples = read_fit(self.study.folder.fit_path(id, self.laws[true])).samples
            row: dict[str, float | str] = {"id": id, "true_law": self.laws[true]}
            for name, truth in self._mocks.mock(id).truth.items():
                rank = np.mean(samples[name] < truth) if np.ptp(samples[name]) > 1e-9 else np.nan
                row |= {name: truth, f"{name}_rank": float(rank)}
            rows.append(row)
        return Table(rows=rows)

    @cached_property
    def coverage(self) -> Table:
        """How often the central 68% and 95% intervals, under the true law, hold the truth."""
        rows = []
        for name in CHECKED:
            ranks: Array = np.asarray(self.truths[f"{name}_rank"])
            if len(ranks := ranks[np.isfinite(ranks)]):
                inside = (np.mean(abs(ranks - 0.5) < level / 2) for level in (0.68, 0.95))
                rows.append((name, len(ranks), *inside))
        return Table(rows=rows, names=["quantity", "mocks", "in_68", "in_95"])

    def __str__(self) -> str:
        confusion = [
            ["true law \\ best law", *self.laws],
            *([*map(str, r)] for r in self.confusion),
        ]
        rates = [["true law", "wrong law", *(f"ln B > {t:g}" for t in THRESHOLDS)]]
        for start in range(0, len(self.false_positives), len(THRESHOLDS)):
            rows = self.false_positives[start : start + len(THRESHOLDS)]
            shown = (f"{row['rate']:.0%} (<{row['rate_upper_limit']:.0%})" for row in rows)
            rates.append([rows["true_law"][0], rows["wrong_law"][0], *shown])
        coverage = [["quantity", "mocks", "in 68%", "in 95%"]]
        coverage += [[n, str(k), f"{a:.0%}", f"{b:.0%}"] for n, k, a, b in self.coverage]
        return "\n\n".join(
            [
                "Mocks in which each law has the highest evidence:\n" + aligned(confusion),
                "How often a wrong law beats the true one (95% upper limit):\n" + aligned(rates),
                "How often the posterior interval holds the truth:\n" + aligned(coverage),
            ]
        )
