"""Draw the figures of docs/curves.md.

python scripts/draw_curve_figures.py FOLDER_WITH_SKIRT_AND_TNG
"""

import shutil
import sys
import tempfile
from pathlib import Path

import astropy.units as u
from astropy.table import vstack

from dustlaw import read_table
from dustlaw.cli import main
from dustlaw.curves import assign, read_curves
from dustlaw.plots.curves import libraries_figure
from dustlaw.plots.style import save

data, figures = Path(sys.argv[1]), Path(__file__).parents[1] / "docs" / "figures"
galaxies = vstack([read_table(data / "tng" / f"tng{box}.csv") for box in (50, 100)])
tables, libraries = [], {}
for mixture in ("MW", "SMC"):
    tables.append(table := read_table(data / "skirt" / f"{mixture.lower()}.csv"))
    table["mixture"] = mixture
    libraries[f"{mixture}: radiative transfer"] = real = read_curves(table)
    assigned = assign(galaxies, f"tng-{mixture}", wavelength=real.wave_aa * u.AA)
    libraries[f"{mixture}: assigned"] = read_curves(assigned)
save(libraries_figure(libraries), figures / "assigned.png")

with tempfile.TemporaryDirectory() as folder:
    vstack(tables).write(both := f"{folder}/both.ecsv")
    laws = ["--laws", "sommovigo26,li08,salim18"]
    main(["fit-curves", both, *laws, "--out", f"{folder}/fits.ecsv", "--figures", folder])
    for path in (*Path(folder).glob("residuals-*.png"), *Path(folder).glob("*-sommovigo26.png")):
        shutil.copy(path, figures)
