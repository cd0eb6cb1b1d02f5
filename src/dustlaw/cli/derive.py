"""The commands that derive a law from a simulation: dimension, derive-law and derive-relations."""

import argparse
from pathlib import Path
from typing import Any

from dustlaw.cli.common import add_column_option, add_command, pairs
from dustlaw.cli.curves import add_library_options
from dustlaw.errors import InputError
from dustlaw.files import make_folder


def _add_search_options(parser: argparse.ArgumentParser, seconds: int, rounds: int = 0) -> None:
    add = parser.add_argument
    if rounds:
        add("--out", required=True, metavar="FILE", help="a new .toml file; its stem names the law")
        add("--rounds", type=int, default=rounds, metavar="N", help=f"searches; default: {rounds}")
    add("--galaxy-column", metavar="NAME", help="to hold out whole galaxies; default: galaxy_id")
    add("--seconds", type=float, default=seconds, help=f"time budget; default: {seconds}")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--quiet", action="store_true", help="show no progress bar")


def add_commands(commands: Any) -> None:
    """Add these commands to the parser."""
    add_library_options(parser := add_command(commands, "dimension", _dimension))
    parser.add_argument("--out", metavar="DIR", help="folder for the errors, latents and figure")
    _add_search_options(parser, 240)

    add_library_options(parser := add_command(commands, "derive-law", _derive_law))
    parser.add_argument("--parameters", type=int, metavar="N", help="default: the dimension")
    _add_search_options(parser, 600, rounds=8)

    parser = add_command(commands, "derive-relations", _derive_relations)
    parser.add_argument("table", metavar="TABLE", help="the output of fit-curves")
    parser.add_argument("--law", default="sommovigo26", help="a name or a .toml file")
    parser.add_argument("--order", metavar="A,B", help="in which to predict its parameters")
    add_column_option(parser)
    _add_search_options(parser, 600, rounds=4)


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = vars(arguments).keys() & {"galaxy_column", "seconds", "seed", "rounds"}
    return {name: getattr(arguments, name) for name in names} | {"progress": not arguments.quiet}


def _new_law_file(arguments: argparse.Namespace) -> Path:
    if (out := Path(arguments.out)).suffix != ".toml" or out.exists():
        raise InputError(f"{out} must be a new file whose name ends in .toml.")
    make_folder(out.parent)
    return out


def _dimension(arguments: argparse.Namespace) -> int:
    """Find how many parameters a library of curves needs."""
    import numpy as np
    from astropy.table import Table

    from dustlaw.curves import read_curves
    from dustlaw.derive import dimension
    from dustlaw.plots.derive import dimension_figure
    from dustlaw.plots.style import save
    from dustlaw.tables.write import beside, write_parts

    library = read_curves(arguments.table, arguments.wavelength_unit)
    if arguments.out:
        make_folder(Path(arguments.out))
    found = dimension(library, **_options(arguments))
    if arguments.out and found.latents is not None and found.errors is not None:
        out, names = Path(arguments.out), [f"i{i + 1}" for i in range(found.latents.shape[1])]
        write_parts([found.errors], len(found.errors), out / "errors.ecsv")
        latents = beside(library.table, Table(np.asarray(found.latents), names=names))
        write_parts([latents], len(latents), out / "latents.ecsv")
        save(dimension_figure(found), out / "dimension.png")
    print(found)
    return 0


def _derive_law(arguments: argparse.Namespace) -> int:
    """Search for a formula that describes a library of curves."""
    from dustlaw.curves import read_curves
    from dustlaw.derive import derive_law
    from dustlaw.plots.derive import front_figure
    from dustlaw.plots.style import save

    out, library = _new_law_file(arguments), read_curves(arguments.table, arguments.wavelength_unit)
    found = derive_law(library, out.stem, parameters=arguments.parameters, **_options(arguments))
    found.law.write(out)
    save(front_figure(found.front), figure := out.with_suffix(".front.png"))
    print(f"{found}\n\nWrote {out} and {figure}.")
    return 0


def _derive_relations(arguments: argparse.Namespace) -> int:
    """Search for relations that predict a law's parameters from galaxy properties."""
    from dustlaw.derive import derive_relations

    out, order = _new_law_file(arguments), arguments.order and arguments.order.split(",")
    options: dict[str, Any] = _options(arguments) | {
        "order": order,
        "columns": pairs(arguments.column),
    }
    found = derive_relations(arguments.table, arguments.law, out.stem, **options)
    found.law.write(out)
    print(f"{found}\n\nWrote {out}.")
    return 0
