"""The commands that work on attenuation curves: fit-curves, convert-law and assign."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dustlaw.cli.common import add_column_option, add_command, add_work_options, pairs
from dustlaw.errors import InputError
from dustlaw.text import aligned

MAX_DRAWN = 20_000  # curves; a larger library is thinned evenly for its figures
OUT_HELP = "ending in .ecsv, .csv, .fits or .hdf5; the last two are much faster"


def add_library_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that name a table of curves."""
    parser.add_argument("table", metavar="TABLE", help="columns A_<Å>, or a FITS or HDF5 matrix")
    parser.add_argument("--wavelength-unit", metavar="U", help="if the file's array has none")


def add_commands(commands: Any) -> None:
    """Add these commands to the parser."""
    add_library_options(parser := add_command(commands, "fit-curves", _fit_curves))
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help=OUT_HELP)
    add("--laws", default="sommovigo26", metavar="A,B", help="default: sommovigo26")
    add("--figures", metavar="DIR", help="draw residuals, parameters and correlations")
    add("--posterior", nargs="+", type=int, default=[], metavar="ROW", help="sample these, from 0")
    add("--seed", type=int, default=0, metavar="N", help="for --posterior; default: 0")
    add_work_options(parser)

    add = add_command(commands, "convert-law", _convert_law).add_argument
    add("law", metavar="LAW", help="such as noll09 or g03_smcbar")
    add("values", nargs="*", metavar="NAME=VALUE", help="its parameters, such as delta=-0.3")
    add("--to", default="sommovigo26", metavar="LAW", help="default: sommovigo26")

    add = (parser := add_command(commands, "assign", _assign)).add_argument
    add("table", metavar="TABLE", help="a row per galaxy")
    add("--out", required=True, metavar="FILE", help=OUT_HELP)
    add("--dust", default="tng-mw", help="tng-mw (default), tng-smc, eda-tng, ... or a .toml file")
    grid = parser.add_mutually_exclusive_group().add_argument
    grid("--angstroms", nargs="+", type=float, metavar="W", help="add the curves at these")
    grid("--angstrom-grid", nargs=3, type=float, metavar=("LOW", "HIGH", "N"), help="even in log")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_column_option(parser)
    add_work_options(parser)


def _count_flags(counts: Counter[str], part: Any) -> None:
    words = part["flags"][part["flags"] != ""].value.astype(str).tolist()
    counts.update(flag for word in words for flag in word.split(","))


def _flags_line(counts: Counter[str]) -> str:
    return "Flags: " + (", ".join(f"{flag} ({n})" for flag, n in counts.most_common()) or "none")


def _sample(arguments: argparse.Namespace, library: Any, laws: dict[str, Any]) -> None:
    import numpy as np

    from dustlaw.curves import sample_posterior
    from dustlaw.files import ecsv_text, safe_name, write_atomically
    from dustlaw.plots.corner_plot import overlaid_corner
    from dustlaw.plots.style import save

    folder = Path(arguments.out).with_suffix(".posteriors")
    for row in arguments.posterior:
        for label, law in ((label, law) for label, law in laws.items() if law.param_names):
            samples = sample_posterior(library, row, {label: law}, seed=arguments.seed)
            write_atomically(path := folder / f"{row}-{safe_name(label)}.ecsv", ecsv_text(samples))
            points = {label: np.transpose(list(samples.itercols()))}
            save(overlaid_corner(points, samples.colnames), path.with_suffix(".png"))
            print(f"Wrote {path}: worth {samples.meta['effective_size']} independent samples.")


def _fit_curves(arguments: argparse.Namespace) -> int:
    """Fit laws to a library of attenuation curves."""
    import numpy as np

    from dustlaw.curves.fits import fitted_parts, named_laws, stacked
    from dustlaw.curves.library import read_curves
    from dustlaw.tables.write import check_output, write_parts

    out, laws = check_output(arguments.out, arguments.table), named_laws(arguments.laws)
    library = read_curves(arguments.table, arguments.wavelength_unit)
    if library.flags["bad_a_v"].all():
        raise InputError("No curve has a positive attenuation at V.")
    flags: Counter[str] = Counter()
    rmse, drawn = [], []

    def noted() -> Iterator[Any]:
        for part in fitted_parts(library, laws, arguments.jobs, not arguments.quiet):
            _count_flags(flags, part[:: len(laws)])
            rmse.append(np.where(part["flags"] == "", part["rmse"], np.nan).reshape(-1, len(laws)))
            if arguments.figures:
                drawn.append(part[part["row"] % (1 + len(library) // MAX_DRAWN) == 0])
            yield part

    write_parts(noted(), len(library) * len(laws), out)
    cells = [["law", "unflagged curves", "median RMSE"]]
    for label, values in zip(laws, np.vstack(rmse).T, strict=True):
        values = values[np.isfinite(values)]
        cells.append([label, str(len(values)), f"{np.median(values):.3g}" if len(values) else "-"])
    print(f"{aligned(cells)}\n\n{_flags_line(flags)}\nWrote {out}.")
    if arguments.figures:
        from dustlaw.plots.curves import save_library_figures

        save_library_figures(library, laws, stacked(iter(drawn)), Path(arguments.figures))
    if arguments.posterior:
        _sample(arguments, library, laws)
    return 0


def _convert_law(arguments: argparse.Namespace) -> int:
    """Find the curve of one law that is closest to a given curve of another."""
    from dustlaw.curves import convert_law
    from dustlaw.priors import dust_model

    found = convert_law(dust_model(arguments.law, pairs(arguments.values)), arguments.to)
    model = found.model
    print(*(f"{n}={v:.5g}" for n, v in zip(model.param_names, model.parameters, strict=True)))
    print(
        f"Multiply A_V by {found.a_v_ratio:.4f}. From 0.1 to 1 µm, A/A_V is off by "
        f"{found.rmse:.3g} rms and at most {found.max_residual:.3g}."
    )
    return 0


def _assign(arguments: argparse.Namespace) -> int:
    """Give each galaxy of a simulated catalogue its A_V and attenuation curve."""
    import astropy.units as u
    import numpy as np

    from dustlaw.curves.assignment import MAX_WAVELENGTHS, Assignment
    from dustlaw.tables.write import check_output, write_parts

    out, wave_aa = check_output(arguments.out, arguments.table), arguments.angstroms
    if arguments.angstrom_grid:
        low, high, count = arguments.angstrom_grid
        if not (0 < low < high and 2 <= count <= MAX_WAVELENGTHS):
            raise InputError(f"The grid needs 0 < LOW < HIGH, and N from 2 to {MAX_WAVELENGTHS}.")
        wave_aa = np.geomspace(low, high, int(count)).round(2)
    wavelength = None if wave_aa is None else wave_aa * u.AA
    job = Assignment(
        arguments.table, arguments.dust, wavelength, pairs(arguments.column), arguments.seed
    )
    flags: Counter[str] = Counter()

    def noted() -> Iterator[Any]:
        for part in job.parts(arguments.jobs, not arguments.quiet):
            _count_flags(flags, part)
            yield part

    write_parts(noted(), len(job.table), out)
    print(f"{_flags_line(flags)}\nWrote {len(job.table)} galaxies to {out}.")
    return 0
