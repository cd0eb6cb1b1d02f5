"""Running every fit that a folder still lacks, here or on an executor."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from typing import Protocol

from dustlaw.errors import InputError
from dustlaw.evidence import Fit, Galaxy, GalaxyModel, Model, Sampler, run_fit
from dustlaw.evidence.folder import Folder
from dustlaw.evidence.nested import Progress
from dustlaw.priors import DustModel
from dustlaw.progress import progress_bar
from dustlaw.workers import available_cores, local_pool

REMOTE_QUEUE = 2048  # fits waiting on an executor of unknown size; each is a few kB


class Galaxies(Protocol):
    """Anything that builds a galaxy from its id."""

    def __getitem__(self, id: str, /) -> Galaxy: ...


@dataclass(frozen=True)
class Task:
    """One fit, with all that a worker needs."""

    galaxy: Galaxy
    dust: DustModel
    model: Model
    sampler: Sampler
    seed: int

    def run(self, progress: Progress | None = None) -> Fit:
        """Do the fit."""
        prepared = GalaxyModel(self.model, self.galaxy)
        prepared.check_plausible()
        settings = {"galaxy": self.galaxy.describe(), "model": self.model.describe()}
        problem = prepared.with_dust(self.dust)
        return run_fit(problem, self.galaxy.id, self.sampler, self.seed, settings, progress)


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def attempt(task: Task) -> Fit | str:
    """Return the fit, or why there is none: one bad galaxy must not end a study."""
    try:
        return task.run()
    except Exception as error:
        return _reason(error)


def _on_executor(
    tasks: Iterable[Task], executor: Executor, queue: int
) -> Iterator[tuple[Task, Fit | str]]:
    """Yield results as they finish, holding only ``queue`` tasks at a time."""
    pending: dict[Future[Fit | str], Task] = {}

    def finished() -> Iterator[tuple[Task, Fit | str]]:
        done = wait(pending, return_when=FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            error = future.exception()
            if isinstance(error, BrokenExecutor):
                raise ChildProcessError(
                    "A worker process died, perhaps for lack of memory. Finished fits are kept: "
                    "run the same command to go on."
                ) from error
            yield pending.pop(future), future.result() if error is None else _reason(error)

    try:
        for task in tasks:
            pending[executor.submit(attempt, task)] = task
            if len(pending) >= queue:
                yield from finished()
        while pending:
            yield from finished()
    finally:
        for future in pending:
            future.cancel()


def run_fits(
    galaxies: Galaxies,
    ids: Sequence[str],
    laws: Sequence[DustModel],
    model: Model,
    sampler: Sampler,
    seed: int,
    folder: Folder,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> None:
    """Store a fit, or a reason, for each galaxy and law. The caller has claimed ``folder``."""
    stored = set(folder.path.glob("fits/*/*.h5"))
    total = len(ids) * len(laws)

    def is_done(id: str, law: DustModel) -> bool:
        return bool(stored) and folder.fit_path(id, law.label) in stored

    done = sum(is_done(id, law) for id in ids for law in laws) if stored else 0
    bar = progress_bar("Fitting", total, "fits", progress, initial=done)

    def tasks() -> Iterator[Task]:
        for id in ids:
            if not (left := [law for law in laws if not is_done(id, law)]):
                continue
            try:
                galaxy = galaxies[id]
            except InputError as error:
                for law in left:
                    folder.add_failure(id, law.label, str(error))
                bar.update(len(left))
            else:
                yield from (Task(galaxy, law, model, sampler, seed) for law in left)

    def store(results: Iterable[tuple[Task, Fit | str]]) -> None:
        for task, result in results:
            if isinstance(result, Fit):
                folder.add(result)
            else:
                folder.add_failure(task.galaxy.id, task.dust.label, result)
            bar.update()

    workers = min(available_cores(jobs), total - done)
    with bar:
        if executor is not None:
            store(_on_executor(tasks(), executor, REMOTE_QUEUE))
        elif workers <= 1:
            store((task, attempt(task)) for task in tasks())
        else:
            with local_pool(workers) as pool:
                store(_on_executor(tasks(), pool, 2 * workers))
