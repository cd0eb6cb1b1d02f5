"""The ``dustlaw`` command. Science is imported only once a command runs, so --help is instant."""

import argparse
import io
import sys
from collections.abc import Sequence

from dustlaw import __version__
from dustlaw.cli import curves, derive, photometry, population
from dustlaw.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of every command."""
    parser = argparse.ArgumentParser(
        prog="dustlaw", description="Dust attenuation laws, and which of them your galaxies prefer."
    )
    parser.add_argument("--version", action="version", version=f"dustlaw {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (photometry, curves, population, derive):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 if all went well, 1 if some rows failed, 2 on an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # χ² must not end a finished run
    arguments = build_parser().parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (InputError, ModuleNotFoundError, OSError) as error:
        print(f"dustlaw: {error}", file=sys.stderr)
    except MemoryError as error:
        print(f"dustlaw: the input is too large for the memory. {error}", file=sys.stderr)
    except KeyboardInterrupt:
        resumes = "scheduler" in arguments  # the long jobs, which can also run on a cluster
        advice = " Finished work is kept; the same command goes on." * resumes
        print(f"\ndustlaw: stopped.{advice}", file=sys.stderr)
        return 130
    return 2
