"""Symbolic regression with Operon (Burlacu et al. 2020)."""

import ast
import time
import warnings
from collections.abc import Mapping

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError, needs_extra
from dustlaw.laws.expression import Expression
from dustlaw.progress import progress_bar
from dustlaw.workers import available_cores

ARITHMETIC = "add,sub,mul,div,constant,variable"
POPULATION, GENERATIONS = 500, 60  # of one round


def search(
    title: str,
    inputs: Mapping[str, Array],
    target: Array,
    symbols: str,
    max_length: int,
    budget: tuple[int, float],
    rng: np.random.Generator,
    progress: bool,
) -> list[tuple[int, Expression]]:
    """Return the length and formula of each point on the Pareto front of error against length.

    ``inputs`` are named by formulae. ``budget`` is the most independent rounds, and seconds; a
    seed repeats a search unless the seconds run out.
    """
    with needs_extra("derive"):
        from pyoperon.sklearn import SymbolicRegressor

    if not (budget[0] >= 1 and budget[1] > 0):
        raise InputError("The search needs at least one round, and some time.")
    deadline, found = time.monotonic() + budget[1], []
    matrix = np.asfortranarray(np.column_stack(list(inputs.values())), dtype=float)
    with progress_bar(title, budget[0], "rounds", progress) as bar, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about formulae that are a constant
        for seed in rng.integers(2**31, size=budget[0]).tolist():
            regressor = SymbolicRegressor(
                allowed_symbols=f"{ARITHMETIC},{symbols}",
                objectives=["rmse", "length"],
                max_length=max_length,
                population_size=POPULATION,
                optimizer_iterations=5,
                generations=GENERATIONS,
                max_evaluations=10**9,
                max_time=max(int(deadline - time.monotonic()), 1),
                n_threads=available_cores(None),
                random_state=seed,
            ).fit(matrix, target)
            for model in regressor.pareto_front_:
                text = regressor.get_model_string(model["tree"], 12, list(inputs))
                if (
                    np.isfinite(error := model["mean_squared_error"])
                    and "nan" not in text
                    and "inf" not in text
                ):
                    found.append(
                        (model["length"], error, ast.unparse(ast.parse(text.replace("^", "**"))))
                    )
            bar.update()
            if time.monotonic() > deadline:
                break
    front, least = [], np.inf
    for length, error, text in sorted(found):
        if error < least:
            front.append((length, Expression(text)))
            least = error
    return front
