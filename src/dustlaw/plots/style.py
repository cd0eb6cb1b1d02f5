"""What all figures share."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from dustlaw.arrays import Array
from dustlaw.files import write_atomically

# Okabe & Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F", "#000000")
CURVE_LABEL = r"$A_\lambda / A_V$"


def colour(index: int) -> str:
    """Return the colour of the law at ``index``."""
    return PALETTE[index % len(PALETTE)]


def literal(text: str) -> str:
    """Keep a user's text from being read as mathematics, or hidden from a legend."""
    return text.replace("$", r"\$").replace("_", "\N{ZERO WIDTH SPACE}_", text.startswith("_"))


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of a size in inches."""
    return Figure(figsize=(width, height), layout="constrained")


def wavelength_axis(axes: Any, label: str | None = "rest wavelength (µm)") -> None:
    """Make the x axis logarithmic, with plain numbers."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if label:
        axes.set_xlabel(label)


def png(figure: Figure) -> bytes:
    """Return a figure as a PNG image."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120, metadata={"Software": None})
    return image.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Write a figure as a PNG file."""
    write_atomically(path, png(figure))


def spread_band(
    axes: Any, x: Array, curves: Array, ink: str, label: str, ends: tuple[float, float] = (16, 84)
) -> None:
    """Draw the median of some (curves, x), and a band between two percentiles."""
    used = np.isfinite(curves).any(axis=0)
    low, high, median = np.nanpercentile(curves[:, used], [*ends, 50], axis=0)
    axes.fill_between(x[used], low, high, color=ink, alpha=0.25, lw=0)
    axes.plot(x[used], median, color=ink, label=label)
