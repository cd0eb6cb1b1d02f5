"""Several sets of samples in one corner plot."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dustlaw.arrays import Array
from dustlaw.plots.style import colour, literal


def _span(values: Sequence[Array]) -> tuple[float, float]:
    ends = np.array([np.percentile(column, [0.5, 99.5]) for column in values])
    low, high = ends.min(), ends.max()
    margin = 0.08 * (high - low) or 0.5
    return low - margin, high + margin


def overlaid_corner(
    samples: Mapping[str, Array], labels: Sequence[str], weights: Array | None = None
) -> Figure:
    """Draw the 68% and 95% contours of each named (samples, parameters) array."""
    import corner

    size = max(1.7 * len(labels), 4.5)
    figure = Figure(figsize=(size, size))
    spans = [_span([points[:, i] for points in samples.values()]) for i in range(len(labels))]
    for i, points in enumerate(samples.values()):
        corner.corner(
            points,
            fig=figure,
            labels=list(labels),
            range=spans,
            weights=weights,
            color=colour(i),
            bins=30,
            smooth=1.0,
            levels=(0.68, 0.95),
            plot_datapoints=False,
            plot_density=False,
            no_fill_contours=True,
            max_n_ticks=4,
            hist_kwargs={"density": True},
            contour_kwargs={"linewidths": 1.0},
            quiet=True,
        )
    for i, axes in enumerate(figure.axes[:: len(labels) + 1]):  # scale to those that vary
        varying = [points[:, i] for points in samples.values() if np.ptp(points[:, i]) > 1e-9]
        peaks = [
            np.histogram(v, 30, spans[i], weights=weights, density=True)[0].max() for v in varying
        ]
        axes.set_ylim(0, 1.1 * max(peaks, default=1))
    handles = [
        Line2D([], [], color=colour(i), label=literal(name)) for i, name in enumerate(samples)
    ]
    figure.legend(handles=handles, loc="upper right", frameon=False, fontsize=12)
    return figure
