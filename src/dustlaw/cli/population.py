"""The command that infers a population's dust: abc."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from dustlaw.cli.common import add_command, add_work_options, grid_function


def add_commands(commands: Any) -> None:
    """Add this command to the parser."""
    add = (parser := add_command(commands, "abc", _abc)).add_argument
    add("config", metavar="CONFIG", help="TOML file that names the simulation and the survey")
    add("--out", required=True, metavar="DIR", help="folder for results; use it again to resume")
    add("--seed", type=int, metavar="N", help="default: the config's, or 0")
    add_work_options(parser, cluster=True)


def _abc(arguments: argparse.Namespace) -> int:
    """Infer the dust (EDA) under which a simulation looks like a survey."""
    from dustlaw.plots.population import save_abc_figures
    from dustlaw.population import run_abc
    from dustlaw.population.config import read_abc_config
    from dustlaw.workers import dask_client

    job = read_abc_config(arguments.config, lambda name: grid_function(name)())
    job |= {"out": arguments.out, "jobs": arguments.jobs, "progress": not arguments.quiet}
    job |= {} if arguments.seed is None else {"seed": arguments.seed}
    with dask_client(arguments.scheduler) if arguments.scheduler else nullcontext() as client:
        posterior = run_abc(**job, client=client)
    save_abc_figures(job["population"], job["survey"], posterior, Path(arguments.out))
    print(f"{posterior}\n\nIn {arguments.out}: posterior.ecsv, generations.ecsv, figures/")
    return 0
