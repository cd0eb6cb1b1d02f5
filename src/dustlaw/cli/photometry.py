"""The commands that work on photometry: compare, calibrate, report, init and filters."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from dustlaw.cli.common import add_command, add_work_options, grid_function
from dustlaw.errors import InputError, unknown

MAX_REASONS_SHOWN = 10


def _add_fit_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("table", nargs="?", metavar="TABLE", help="photometry, a row per galaxy")
    source.add_argument("--example", action="store_true", help="use the bundled SDSS galaxy")
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="folder for results; use it again to resume")
    add("--laws", metavar="A,B", help="default: sommovigo26,sommovigo26:flat,calzetti00,noll09")
    add("--ids", nargs="+", metavar="ID", help="only these galaxies")
    add("--flux-unit", metavar="U", help="Jy, mJy, uJy, nJy, maggies, nanomaggies, AB or Vega")
    add("--config", metavar="FILE", help="TOML file of columns, model and priors; see init")
    add("--sfh", choices=["continuity", "delayed-tau"], help="default: continuity")
    add("--grid", choices=["bc03", "fsps"], help="stellar populations; default: the bundled bc03")
    add("--live-points", type=int, metavar="N", help="default: enough for ln Z to 0.2")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_work_options(parser, cluster=True)


def add_commands(commands: Any) -> None:
    """Add these commands to the parser."""

    command = partial(add_command, commands)

    _add_fit_options(command("compare", _compare))
    parser = command("calibrate", _calibrate)
    _add_fit_options(parser)
    parser.add_argument("--mocks", type=int, default=20, metavar="N", help="per law; default: 20")
    parser.add_argument("--true-laws", metavar="A,B", help="make mocks under these only")
    parser = command("report", _report)
    parser.add_argument("folder", metavar="DIR", help="the --out of a compare run")
    parser.add_argument(
        "--ids", nargs="+", default=[], metavar="ID", help="galaxies to show and draw"
    )
    parser = command("init", _init)
    parser.add_argument("table", metavar="TABLE")
    parser.add_argument("--out", metavar="FILE", help="default: print it")
    command("filters", _filters).add_argument("text", nargs="*", metavar="TEXT")


def _split_ids(given: list[str], known: Any) -> list[str]:
    """Take ids separated by spaces or commas, unless a comma is part of an id."""
    known = set(known)
    return [id.strip() for word in given for id in ([word] if word in known else word.split(","))]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def _job(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Yield the keywords of `compare_catalogue` and `calibrate`. Options beat the config."""
    from dustlaw.catalogue import example_catalogue, read_catalogue, read_settings
    from dustlaw.evidence import Model, Sampler
    from dustlaw.priors import DEFAULT_LAWS, dust_model
    from dustlaw.workers import dask_client

    settings = read_settings(arguments.config)
    keys = arguments.laws.split(",") if arguments.laws else settings.laws or DEFAULT_LAWS
    keys = [str(key).strip() for key in keys if key]
    law_priors = {key.lower(): priors for key, priors in settings.law_priors.items()}
    for key in () if arguments.laws else law_priors.keys() - set(map(str.lower, keys)):
        raise unknown("law in [law_priors]:", key, keys)
    folder = Path() if arguments.laws else settings.folder
    laws = [
        dust_model(folder / key if ".toml" in key.lower() else key, law_priors.get(key.lower()))
        for key in keys
    ]

    model = settings.model | _given(sfh=arguments.sfh, grid=arguments.grid)
    model["grid"] = grid_function(model.get("grid", "bc03"))
    job = {
        "laws": laws,
        "model": Model(**model),
        "sampler": Sampler(**settings.sampler | _given(live_points=arguments.live_points)),
        "seed": (settings.seed or 0) if arguments.seed is None else arguments.seed,
        "out": arguments.out,
        "jobs": arguments.jobs,
        "progress": not arguments.quiet,
    }
    if arguments.example:
        job["catalogue"] = example_catalogue()
    else:
        job["catalogue"] = read_catalogue(arguments.table, settings, arguments.flux_unit)
    job["ids"] = _split_ids(arguments.ids, job["catalogue"]) if arguments.ids else None
    with ExitStack() as stack:
        if arguments.scheduler:
            job["executor"] = stack.enter_context(dask_client(arguments.scheduler)).get_executor()
        yield job


def _status(study: Any, ids: Any = None) -> int:
    """Say why any fits failed, and return the exit status."""
    failures = [row for row in study.failures if ids is None or row["id"] in ids]
    reasons = Counter((row["id"], row["status"]) for row in failures)
    for id, reason in list(reasons)[:MAX_REASONS_SHOWN]:
        print(f"dustlaw: {id}: {reason}", file=sys.stderr)
    if failures:
        print(f"dustlaw: {len(failures)} fits failed; evidence.ecsv says why.", file=sys.stderr)
    return int(bool(failures))


def _show(study: Any, ids: list[str]) -> None:
    from dustlaw.api import MAX_GALAXIES_DRAWN

    fitted = set(study.table["id"][study.table["status"] == "ok"])
    for id in ids if len(ids) <= MAX_GALAXIES_DRAWN else ():
        if id in fitted:
            print(study[id], end="\n\n")
    if len(study.ids) > 1:
        print(study, end="\n\n")
    if fitted:
        names = ("evidence.ecsv", "fits/", "figures/", "report.html")
        written = [name for name in names if (study.folder.path / name).exists()]
        print(f"In {study.folder.path}: {', '.join(written)}")


def _compare(arguments: argparse.Namespace) -> int:
    """Measure which dust law each galaxy's photometry prefers."""
    from dustlaw.api import compare_catalogue

    with _job(arguments) as job:
        study = compare_catalogue(**job)
    _show(study, job["ids"] or list(job["catalogue"]))
    return _status(study, job["ids"])


def _calibrate(arguments: argparse.Namespace) -> int:
    """Fit mocks like your data, to see whether they can tell the laws apart."""
    from dustlaw.api import calibrate

    true_laws = arguments.true_laws and arguments.true_laws.replace(" ", "").split(",")
    with _job(arguments) as job:
        calibration = calibrate(**job, mocks=arguments.mocks, true_laws=true_laws)
    print(calibration)
    return _status(calibration.study)


def _report(arguments: argparse.Namespace) -> int:
    """Summarise a results folder, finished or not, and draw chosen galaxies."""
    from dustlaw.api import report
    from dustlaw.evidence.folder import Folder

    fitted = {row["id"] for row in Folder(arguments.folder).rows() if row["status"] == "ok"}
    ids = _split_ids(arguments.ids, fitted) or (list(fitted) if len(fitted) == 1 else [])
    for id in set(ids) - fitted:
        raise unknown("fitted galaxy", id, fitted)
    _show(report(arguments.folder, ids), ids)
    return 0


def _init(arguments: argparse.Namespace) -> int:
    """Draft a config that maps a table's columns to filters."""
    from dustlaw.catalogue.draft import draft_config
    from dustlaw.files import write_atomically
    from dustlaw.tables import read_table

    if arguments.out and Path(arguments.out).exists():
        raise InputError(f"{arguments.out} already exists.")
    draft = draft_config(read_table(arguments.table))
    if arguments.out:
        write_atomically(Path(arguments.out), draft)
        questions = draft.count('"?"')
        print(f"Wrote {arguments.out}, with {questions} ? for you to replace.")
    else:
        print(draft, end="")
    return 0


def _filters(arguments: argparse.Namespace) -> int:
    """List the filters whose names hold some text."""
    from dustlaw.catalogue.filters import candidates, search_filters
    from dustlaw.sed import filter_names, load_filter

    text = " ".join(arguments.text)
    if not (names := sorted({*search_filters(text), *candidates(text)})):
        raise unknown("filter", text, filter_names())
    for name in names:
        print(f"{name:32} {load_filter(name).wave_effective / 1e4:9.4f} µm")
    return 0
