"""Whole jobs, from data to results and figures. The commands are thin layers over these."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from os import PathLike
from typing import Any

from dustlaw.catalogue import Catalogue, Study, run_fits
from dustlaw.catalogue.calibration import Calibration, Mocks
from dustlaw.catalogue.run import Task
from dustlaw.errors import InputError
from dustlaw.evidence import Comparison, Fit, Galaxy, Model, Sampler
from dustlaw.evidence.fit_file import read_fit
from dustlaw.evidence.folder import Folder
from dustlaw.evidence.nested import Progress
from dustlaw.files import ecsv_text, write_atomically
from dustlaw.priors import DEFAULT_LAWS, DustModel, dust_models
from dustlaw.progress import progress_bar
from dustlaw.seeds import seeded

Path = str | PathLike[str]
MAX_GALAXIES_DRAWN = 10


def fit_each_law(
    id: str,
    laws: Sequence[DustModel],
    fit: Callable[[DustModel, Progress], Fit],
    inputs: Mapping[str, Any],
    sampler: Sampler,
    seed: int,
    out: Path | None,
    progress: bool,
) -> Comparison:
    """Fit one galaxy here, law by law, keeping and reusing results in ``out`` if it is given."""
    seeded(seed)
    folder = None if out is None else Folder(out)
    with folder.claimed(inputs, laws, sampler, seed) if folder else nullcontext():
        fits = []
        for law in laws:
            if folder and (path := folder.fit_path(id, law.label)).exists():
                fits.append(read_fit(path))
                continue
            with progress_bar(law.label, None, "calls", progress, unit_scale=True) as bar:
                fits.append(fit(law, bar.update))
            if folder:
                folder.add(fits[-1])
        if folder:
            folder.write_table()
            report(folder.path, [id], progress=False)
    return Comparison(fits)


def compare(
    galaxy: Galaxy,
    laws: Any = DEFAULT_LAWS,
    *,
    model: Model | None = None,
    sampler: Sampler | None = None,
    seed: int = 0,
    out: Path | None = None,
    progress: bool = True,
) -> Comparison:
    """Measure the evidence for each dust law from one galaxy's photometry.

    Parameters
    ----------
    laws
        A list of anything that `dust_model` takes, or a mapping from labels to such.
    out
        A folder in which to keep ``evidence.ecsv``, the posteriors and the figures.
    """
    if not isinstance(galaxy, Galaxy):
        raise InputError("compare takes one Galaxy; for a table, use compare_catalogue.")
    model, sampler = model or Model(), sampler or Sampler()
    data = hashlib.sha256(json.dumps(galaxy.describe()).encode()).hexdigest()
    return fit_each_law(
        galaxy.id,
        dust_models(laws, model.conventions),
        lambda law, update: Task(galaxy, law, model, sampler, seed).run(update),
        {"data": data, "model": model.describe()},
        sampler,
        seed,
        out,
        progress,
    )


def compare_catalogue(
    catalogue: Catalogue,
    out: Path,
    laws: Any = DEFAULT_LAWS,
    *,
    ids: Iterable[Any] | None = None,
    model: Model | None = None,
    sampler: Sampler | None = None,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Study:
    """Measure the evidence for each dust law for many galaxies. Call it again to resume.

    Parameters
    ----------
    ids
        The galaxies to fit; by default, all.
    jobs
        The number of local processes; by default, one a core.
    executor
        Any `concurrent.futures.Executor` to use instead, such as Dask's ``client.get_executor()``.
    """
    model, sampler, folder = model or Model(), sampler or Sampler(), Folder(out)
    chosen, dust = catalogue.select(ids), dust_models(laws, model.conventions)
    seeded(seed)
    inputs = {"data": catalogue.fingerprint(), "model": model.describe()}
    with folder.claimed(inputs, dust, sampler, seed):
        try:
            run_fits(
                catalogue, chosen, dust, model, sampler, seed, folder, jobs, executor, progress
            )
        except KeyboardInterrupt:
            folder.write_table()
            raise
        folder.write_table()
        return report(out, chosen if len(chosen) <= MAX_GALAXIES_DRAWN else (), progress)


def report(out: Path, ids: Iterable[str] = (), progress: bool = True) -> Study:
    """Draw the figures of ``ids``, and for several galaxies write the summary and HTML report."""
    from dustlaw.plots.galaxy import save_galaxy_figures
    from dustlaw.plots.report import write_report

    study, ids = Study(out), list(ids)
    with progress_bar("Drawing", len(ids), "galaxies", progress and len(ids) > 1) as bar:
        for id in ids:
            if fits := study.folder.fits(id):
                save_galaxy_figures(Comparison(fits), study.folder)
            bar.update()
    if len(study.ids) > 1:
        write_atomically(study.folder.path / "summary.ecsv", ecsv_text(study.summary))
        write_report(study)
    return study


def calibrate(
    catalogue: Catalogue,
    out: Path,
    laws: Any = DEFAULT_LAWS,
    *,
    mocks: int = 20,
    true_laws: Sequence[str] | None = None,
    ids: Iterable[Any] | None = None,
    model: Model | None = None,
    sampler: Sampler | None = None,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Calibration:
    """Fit mocks with a catalogue's bands, errors and redshifts, to see what its data can tell.

    Parameters
    ----------
    mocks
        The number of mocks under each law. The rest is as for `compare_catalogue`.
    true_laws
        The labels of the laws under which to make mocks; by default, all.
    """
    from dustlaw.plots.study import calibration_figure
    from dustlaw.plots.style import save

    model, sampler, folder = model or Model(), sampler or Sampler(), Folder(out)
    chosen, dust = catalogue.select(ids), dust_models(laws, model.conventions)
    by_label = {law.label.lower(): law for law in dust} | {law.label: law for law in dust}
    labels = [label if label in by_label else label.lower() for label in true_laws or ()]
    for label in set(labels) - set(by_label):
        fitted = ", ".join(law.label for law in dust)
        raise InputError(f"The true law {label} must be one of those fitted: {fitted}.")
    truths = [by_label[label] for label in labels] or dust
    made = Mocks(catalogue, sorted(chosen), truths, model, mocks, seed)
    patterns = hashlib.sha256("\0".join(sorted(chosen)).encode()).hexdigest()
    inputs = {"data": catalogue.fingerprint(), "mocks": patterns, "model": model.describe()}
    with folder.claimed(inputs, dust, sampler, seed):
        run_fits(
            made, list(made.plan), dust, model, sampler, seed, folder, jobs, executor, progress
        )
        calibration = Calibration(Study(out, folder.write_table()), made)
        for name in ("confusion", "false_positives", "coverage", "truths"):
            write_atomically(folder.path / f"{name}.ecsv", ecsv_text(getattr(calibration, name)))
        save(calibration_figure(calibration), folder.path / "calibration.png")
    return calibration
