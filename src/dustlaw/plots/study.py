"""Figures of a whole sample."""

import numpy as np
from matplotlib.figure import Figure

from dustlaw.catalogue.calibration import Calibration
from dustlaw.catalogue.study import REFERENCE_LAW, Study
from dustlaw.plots.style import colour, literal, new_figure


def evidence_figure(study: Study) -> Figure:
    """Draw the fraction of galaxies that each law describes, and each galaxy's Bayes factors."""
    figure = new_figure(10, 1.6 + 0.55 * len(study.laws))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[1, 1.6])
    reference = REFERENCE_LAW if REFERENCE_LAW in study.laws else study.laws[-1]
    ln_z, good = study.column("ln_z"), study.well_fitted
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(ln_z))
    for i, row in enumerate(study.summary):
        spread = [[row["fraction"] - row["fraction_lo"]], [row["fraction_hi"] - row["fraction"]]]
        left.errorbar(row["fraction"], i, xerr=spread, fmt="o", color=colour(i), capsize=3)
        ln_b = ln_z[:, i] - ln_z[:, study.laws.index(reference)]
        right.plot(ln_b[good], i + jitter[good], ".", color=colour(i), alpha=0.7)
        right.plot(ln_b[~good], i + jitter[~good], "x", color="0.55", ms=4)
    left.set_yticks(range(len(study.laws)), [literal(law) for law in study.laws])
    left.set(xlim=(0, 1), ylim=(len(study.laws) - 0.5, -0.5), xlabel="fraction of galaxies (68%)")
    right.axvspan(-1, 1, color="0.92", zorder=0)
    right.set_xscale("symlog", linthresh=3)
    right.xaxis.set_major_formatter("{x:g}")
    right.set_xlabel(f"ln B against {literal(reference)}, per galaxy (×: no law fits well)")
    return figure


def shift_figure(study: Study) -> Figure:
    """Draw how far assuming Calzetti moves each well-fitted galaxy's mass and SFR."""
    figure = new_figure(10, 3.6)
    panels = figure.subplots(1, 2, sharex=True)
    good = study.well_fitted
    for i, law in enumerate(study.laws):
        if law != REFERENCE_LAW:
            for axes, shift in zip(panels, study.shifts(law).values(), strict=True):
                mass = study.column("log_mstar")[good, i]
                axes.plot(mass, shift[good], ".", color=colour(i), alpha=0.7, label=literal(law))
    for axes, name in zip(panels, ("log $M_*$", "log SFR"), strict=True):
        axes.axhline(0, color="0.5", lw=0.6)
        axes.set(xlabel=r"log $M_*$ (M$_\odot$)", ylabel=f"{name}: Calzetti − law")
    panels[0].legend(fontsize=9)
    return figure


def calibration_figure(calibration: Calibration) -> Figure:
    """Draw the confusion matrix, and the distribution of the truths within the posteriors."""
    figure = new_figure(10.5, 4.4)
    left, right = figure.subplots(1, 2)
    counts = np.array([calibration.confusion[law] for law in calibration.laws]).T
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    left.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        ink = "w" if shares[row, column] > 0.55 else "k"
        left.text(column, row, str(count), ha="center", va="center", color=ink)
    names = [literal(law) for law in calibration.laws]
    left.set_xticks(range(len(names)), names, rotation=25, ha="right")
    left.set_yticks(range(len(names)), names)
    left.set(xlabel="highest evidence", ylabel="true law")
    for i, name in enumerate(calibration.coverage["quantity"]):
        ranks = np.asarray(calibration.truths[f"{name}_rank"])
        right.ecdf(ranks[np.isfinite(ranks)], color=colour(i), label=name)
    right.plot([0, 1], [0, 1], "k:", label="calibrated")
    right.set(xlabel="posterior quantile of the truth", ylabel="fraction of mocks below")
    right.legend(frameon=False)
    return figure
