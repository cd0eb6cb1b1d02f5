"""Several sets of samples in one corner plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dustlaw.arrays import Array
from dustlaw.plots.style import colour, literal

FEW_POINTS = 150  # too few for contours


def _span(values: Sequence[Array]) -> tuple[float, float]:
    finite = [column[np.isfinite(column)] for column in values]
    ends = np.array([np.percentile(column, [1.5, 98.5]) for column in finite if len(column)])
    low, high = ends.min(), ends.max()
    margin = 0.12 * (high - low) or 0.5
    return low - margin, high + margin


def _varies(values: Array) -> bool:
    return bool(np.ptp(values) > 1e-9)


def contours(
    axes: Any, x: Array, y: Array, spans: Any, ink: str, weights: Array | None = None
) -> None:
    """Draw the 68% and 95% contours; or the points, if they are few; or a line, if one is fixed."""
    import corner

    inside = (x > spans[0][0]) & (x < spans[0][1]) & (y > spans[1][0]) & (y < spans[1][1])
    if inside.sum() < FEW_POINTS:
        axes.plot(x, y, ".", color=ink, ms=4)
    elif not (_varies(x) and _varies(y)):
        axes.plot(*np.percentile([x, y], [2.5, 97.5], axis=1).T, color=ink, marker=".", ms=3)
    else:
        corner.hist2d(
            x, y, ax=axes, range=spans, weights=weights, color=ink, smooth=1.0, quiet=True,
            bins=int(np.clip(np.sqrt(inside.sum()), 15, 35)), levels=(0.68, 0.95),
            plot_datapoints=False, plot_density=False, no_fill_contours=True,
            contour_kwargs={"linewidths": 1.0},
        )  # fmt: skip


def overlaid_corner(
    samples: Mapping[str, Array], labels: Sequence[str], weights: Array | None = None
) -> Figure:
    """Draw each named (samples, parameters) array."""
    count = len(labels)
    size = max(1.7 * count, 4.5)
    figure, margin = Figure(figsize=(size, size)), 0.8 / size
    layout = {
        "left": margin,
        "bottom": margin,
        "right": 0.98,
        "top": 0.98,
        "wspace": 0.06,
        "hspace": 0.06,
    }
    grid = figure.add_gridspec(count, count, **layout)
    spans = [_span([points[:, i] for points in samples.values()]) for i in range(count)]
    for row, column in np.transpose(np.tril_indices(count)).tolist():
        axes = figure.add_subplot(grid[row, column])
        for i, points in enumerate(samples.values()):
            x, y = points[:, column], points[:, row]
            if row > column:
                contours(axes, x, y, [spans[column], spans[row]], colour(i), weights)
            elif _varies(x):
                bins = int(np.clip(np.sqrt(len(x)), 8, 30))
                axes.hist(
                    x,
                    bins,
                    range=spans[row],
                    density=True,
                    weights=weights,
                    histtype="step",
                    color=colour(i),
                )
            else:
                axes.axvline(x[0], color=colour(i))
        axes.set_xlim(spans[column])
        axes.xaxis.set_major_locator(MaxNLocator(3, prune="both"))
        axes.tick_params(labelbottom=row == count - 1, labelleft=column == 0, labelsize=9)
        axes.set_xlabel(labels[column] if row == count - 1 else "")
        if row > column:
            axes.set(ylim=spans[row], ylabel="" if column else labels[row])
            axes.yaxis.set_major_locator(MaxNLocator(4, prune="both"))
        else:
            axes.set_yticks([])
    if len(samples) > 1:
        handles = [Line2D([], [], color=colour(i), label=literal(n)) for i, n in enumerate(samples)]
        figure.legend(handles=handles, loc="upper right", frameon=False, fontsize=12)
    return figure
