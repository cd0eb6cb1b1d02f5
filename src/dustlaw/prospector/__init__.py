"""The Prospector plugin. This is the only part of dustlaw that imports Prospector or FSPS."""

from dustlaw.prospector.home import check_installation

check_installation()  # FSPS's own answer to a bad data folder is to end the interpreter

from dustlaw.prospector.comparison import compare  # noqa: E402
from dustlaw.prospector.grid import fsps_grid  # noqa: E402
from dustlaw.prospector.swap import use_law  # noqa: E402

__all__ = ["compare", "fsps_grid", "use_law"]
