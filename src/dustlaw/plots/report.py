"""A study's report: one HTML file that needs nothing else."""

import base64
import json
from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np
from jinja2 import Environment

from dustlaw.catalogue.study import REFERENCE_LAW, Study
from dustlaw.files import write_atomically
from dustlaw.plots.study import evidence_figure, shift_figure
from dustlaw.plots.style import png

MAX_ROWS = 2000  # evidence.ecsv has them all
MAX_GALAXY_FIGURES = 30


def _embedded(image: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(image).decode()


def _galaxy_cells(study: Study) -> list[list[str]]:
    names = ("ln_b", "chi2", "n_bands", "a_v", "log_mstar", "flags")
    ln_b, chi2, bands, a_v, log_mstar, flags = (study.column(name)[:MAX_ROWS] for name in names)
    cells = [["id", *(f"ln B {law}" for law in study.laws), "χ² / bands", "A_V", "log M*", "flags"]]
    for i, best in enumerate(np.argmax(ln_b, axis=1)):
        cells.append(
            [
                study.ids[i],
                *(f"{value:.1f}" for value in ln_b[i]),
                f"{chi2[i, best]:.1f} / {bands[i, best]}",
                f"{a_v[i, best]:.2f}",
                f"{log_mstar[i, best]:.2f}",
                flags[i, best].replace(",", ", "),
            ]
        )
    return cells


def write_report(study: Study) -> Path:
    """Write ``report.html`` into the study's folder."""
    figures = {"Evidence for each law": evidence_figure}
    if REFERENCE_LAW in study.laws and len(study.laws) > 1:
        figures["The effect of assuming Calzetti"] = shift_figure
    drawn = (id for id in study.ids if study.folder.figure_path(id, "sed").exists())
    source = (files("dustlaw.plots") / "report.html").read_text(encoding="utf-8")
    page = (
        Environment(autoescape=True)
        .from_string(source)
        .render(
            study=study,
            figures={title: _embedded(png(draw(study))) for title, draw in figures.items()},
            galaxies=_galaxy_cells(study),
            failures=[["id", "law", "reason"], *study.failures["id", "law", "status"][:MAX_ROWS]],
            galaxy_figures={
                id: [
                    _embedded(study.folder.figure_path(id, n).read_bytes())
                    for n in ("sed", "curves")
                ]
                for id in islice(drawn, MAX_GALAXY_FIGURES)
            },
            settings=json.dumps(study.folder.settings(), indent=1),
        )
    )
    path = study.folder.path / "report.html"
    write_atomically(path, page)
    return path
