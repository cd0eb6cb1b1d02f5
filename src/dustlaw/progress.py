"""Progress bars that suit both a terminal and a batch job's log."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(
    description: str, total: int | None, unit: str, show: bool = True, **extra: Any
) -> tqdm:
    """Return a bar on standard error. In a log it is updated only twice a minute."""
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        disable=not show,
        mininterval=interval,
        maxinterval=max(interval, 10.0),
        smoothing=0.02,
        **extra,
    )
