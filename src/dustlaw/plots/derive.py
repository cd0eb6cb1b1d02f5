"""Figures of the search for a law."""

from astropy.table import Table
from matplotlib.figure import Figure

from dustlaw.derive import Dimension
from dustlaw.plots.style import CURVE_LABEL, colour, new_figure


def dimension_figure(found: Dimension) -> Figure:
    """Draw the reconstruction error against the bottleneck's width (Fig. 2)."""
    assert found.errors is not None
    figure = new_figure(5.5, 4)
    axes, width = figure.subplots(), found.errors["width"]
    axes.plot(width, found.errors["mse"], "o-", color=colour(0), label="autoencoder")
    axes.plot(width, found.errors["pca_mse"], "s--", color="0.5", ms=4, label="PCA")
    if found.dimension is not None:
        error = found.errors["mse"][found.dimension]
        axes.plot(found.dimension, error, "*", c=colour(2), ms=18, label="intrinsic dimension")
    axes.set(yscale="log", xlabel="bottleneck width", ylabel=f"held-out MSE of {CURVE_LABEL}")
    axes.legend(frameon=False)
    return figure


def front_figure(front: Table) -> Figure:
    """Draw the Pareto front of each term (Fig. 4)."""
    stages = list(dict.fromkeys(front["stage"]))
    figure = new_figure(4 * len(stages), 3.8)
    for axes, stage in zip(figure.subplots(1, len(stages)), stages, strict=True):
        rows = front[front["stage"] == stage]
        for i, kind in enumerate(("training", "validation")):
            axes.plot(rows["length"], rows[f"{kind}_rmse"], ".-", color=colour(i), label=kind)
        axes.axvline(rows["length"][rows["chosen"]][0], color="k", ls=":", label="chosen")
        axes.set(yscale="log", title=stage, xlabel="length", ylabel=f"RMSE of {CURVE_LABEL}")
    figure.axes[0].legend(frameon=False)
    return figure
