"""The intrinsic dimension of a library of curves (section III of the paper)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Table
from scipy.special import chdtri

from dustlaw.arrays import Array
from dustlaw.curves.library import read_curves, without_gaps
from dustlaw.derive.split import split_by_galaxy
from dustlaw.errors import InputError
from dustlaw.seeds import seeded
from dustlaw.text import aligned

MIN_CURVES, MIN_GALAXIES, MIN_POINTS, MAX_POINTS = 500, 100, 12, 2000
MAX_VALIDATION, MAX_TRAINING = 4000, 500_000
SIGNIFICANCE = 0.05
OVERFITTED = 0.4  # ln of the validation error over the training error


@dataclass(frozen=True, eq=False)
class Dimension:
    """How many parameters a library needs. Print it for a summary.

    Attributes
    ----------
    dimension
        The answer; or None, and then ``reason`` says why there is none.
    errors
        A row per ``width``: the validation ``mse`` of A/A_V, that of PCA, and the ``gain``
        2 Δ ln L per curve over the width before.
    latents
        Of shape (curves, 8), most informative first; NaN for a flagged curve.
    """

    dimension: int | None
    reason: str = ""
    errors: Table | None = None
    latents: Array | None = None

    def __str__(self) -> str:
        cells = [["width", "MSE", "PCA's MSE", "2 Δ ln L"]]
        for width, mse, pca, gain in () if self.errors is None else self.errors:
            cells.append([str(width), f"{mse:.3g}", f"{pca:.3g}", f"{gain:.1f}" if width else "-"])
        answer = f"undetermined ({self.reason})" if self.dimension is None else self.dimension
        return f"{aligned(cells)}\n\n" * (len(cells) > 1) + f"dimension: {answer}"


def dimension(
    curves: Any,
    *,
    galaxy_column: str | None = None,
    seconds: float = 240,
    seed: int = 0,
    progress: bool = True,
) -> Dimension:
    """Find how many parameters describe a library of curves.

    That is the narrowest bottleneck that no wider one beats by the likelihood-ratio test at
    p = 0.05, for the average held-out curve.

    Parameters
    ----------
    curves
        Anything that `read_curves` takes. Flagged curves are left out, and gaps are bridged.
    galaxy_column
        The column that names each curve's galaxy; by default ``galaxy_id``, if there is one.
    seconds
        The time allowed for training.
    """
    library = read_curves(curves)
    if (points := len(library.wave_aa)) > MAX_POINTS:
        raise InputError(f"The curves have {points} points; rebin them to {MAX_POINTS} or fewer.")
    training, validation, galaxies = split_by_galaxy(
        library.table, library.clean, galaxy_column, seed
    )
    if len(library.clean) < MIN_CURVES or galaxies < MIN_GALAXIES or points < MIN_POINTS:
        return Dimension(
            None,
            f"too small to tell: {len(library.clean)} curves of {points} points from {galaxies} "
            f"galaxies, where {MIN_CURVES} of {MIN_POINTS} from {MIN_GALAXIES} are needed",
        )
    from dustlaw.derive.autoencoder import MAX_WIDTH, Autoencoder

    def read(rows: Array) -> Array:
        return without_gaps(library.normalised(rows)[0])

    held_out = read(validation[:MAX_VALIDATION])
    network = Autoencoder(read(training[:MAX_TRAINING]), seeded(seed, "autoencoder"))
    converged = network.train(held_out, seconds, progress)
    errors, seen = network.errors(held_out), network.errors(read(training[: len(held_out)]))["iob"]
    ln_error, ln_seen = (np.log(e + network.precision).mean(axis=1) for e in (errors["iob"], seen))
    table = Table({"width": np.arange(MAX_WIDTH + 1), "mse": errors["iob"].mean(axis=1)})
    table["pca_mse"] = errors["pca"].mean(axis=1)
    # A spare latent absorbs the noisiest wavelength, which must gain it no more than any other.
    effective_points = points / network.noise_contrast(held_out)
    table["gain"] = np.r_[np.nan, -effective_points * np.diff(ln_error)]
    latents = np.full((len(library), MAX_WIDTH), np.nan, dtype=np.float32)
    for rows in np.array_split(library.clean, 1 + len(library) // 100_000):
        latents[rows] = network.latents(read(rows))

    def is_enough(width: int) -> bool:
        gains = effective_points * (ln_error[width] - ln_error[width + 1 :])
        return bool(np.all(gains < chdtri(np.arange(1, len(gains) + 1), SIGNIFICANCE)))

    found = next(filter(is_enough, range(MAX_WIDTH + 1)))
    reasons = {
        f"training did not converge in {seconds:g} s; allow more": not converged,
        f"at least {MAX_WIDTH}, the widest bottleneck": found == MAX_WIDTH,
        "too small to tell: held-out galaxies are fitted much worse than the rest": (
            ln_error[found] - ln_seen[found] > OVERFITTED
        ),
    }
    reason = next((words for words, applies in reasons.items() if applies), "")
    return Dimension(None if reason else found, reason, table, latents)
