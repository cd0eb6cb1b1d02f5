"""What the commands share."""

import argparse
from collections.abc import Callable
from typing import Any

from dustlaw.errors import InputError, unknown


def add_command(commands: Any, name: str, run: Callable[..., int]) -> argparse.ArgumentParser:
    """Add a command, described by its function's docstring."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_work_options(parser: argparse.ArgumentParser, cluster: bool = False) -> None:
    """Add the options that say where a command runs and what it shows meanwhile."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, metavar="N", help="cores to use; default: all")
    if cluster:
        where.add_argument(
            "--scheduler", metavar="ADDRESS", help="Dask scheduler or its .json file"
        )
    parser.add_argument("--quiet", action="store_true", help="show no progress bar")


def add_column_option(parser: argparse.ArgumentParser) -> None:
    """Add the option that names a galaxy property's column."""
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="PROPERTY=NAME[:UNIT]",
        help="a property under another name, such as radius=Rhalf:kpc; may be repeated",
    )


def pairs(words: list[str]) -> dict[str, str]:
    """Read arguments of the form name=value."""
    for word in words:
        if "=" not in word:
            raise InputError(f"{word!r} must be of the form name=value.")
    return dict(word.split("=", 1) for word in words)


def grid_function(name: str) -> Callable[..., Any]:
    """Return the function that gives a named stellar grid."""
    if name == "fsps":
        from dustlaw.prospector import fsps_grid

        return fsps_grid
    if name != "bc03":
        raise unknown("grid", name, ["bc03", "fsps"])
    from dustlaw.starlight import bundled_grid

    return bundled_grid
