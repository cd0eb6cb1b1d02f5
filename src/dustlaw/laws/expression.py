"""Arithmetic read from text. It is parsed and walked, never run as code."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from dustlaw.errors import InputError, unknown

MAX_CHARACTERS, MAX_NODES, MAX_DEPTH = 4000, 1000, 60
FUNCTIONS = {name: getattr(np, name) for name in ("exp", "log", "log10", "sqrt", "tanh", "abs")}
OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}

Evaluator = Callable[[Mapping[str, Any]], Any]


def _evaluator(node: ast.expr, names: set[str], depth: int) -> Evaluator:
    if depth > MAX_DEPTH:
        raise InputError(f"A formula may be nested at most {MAX_DEPTH} deep.")
    match node:
        case ast.Constant(int() | float() as number) if abs(number) < 1e300:
            return lambda _: float(number)
        case ast.Name(name):
            names.add(name)
            return lambda values: values[name]
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            function, operands = OPERATORS[type(operator)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
            function, operands = OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            function, operands = FUNCTIONS[name], [argument]
        case _:
            raise InputError(
                f"A formula may hold only numbers, names, + - * / ** and {', '.join(FUNCTIONS)}; "
                f"not {ast.unparse(node)[:60]!r}."
            )
    parts = [_evaluator(operand, names, depth + 1) for operand in operands]
    return lambda values: function(*[part(values) for part in parts])


@lru_cache(maxsize=256)
def _parsed(text: str) -> tuple[Evaluator, frozenset[str]]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A formula may have at most {MAX_CHARACTERS} characters.")
    names: set[str] = set()
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
        if sum(isinstance(node, ast.expr) for node in ast.walk(tree)) > MAX_NODES:
            raise InputError(f"A formula may have at most {MAX_NODES} terms.")
        return _evaluator(tree, names, 0), frozenset(names)
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{text[:60]!r} is not a formula.") from None


@dataclass(frozen=True)
class Expression:
    """A formula. Call it with a mapping from names to numbers or arrays."""

    text: str

    @property
    def names(self) -> frozenset[str]:
        """The variables that it uses."""
        return _parsed(self.text)[1]

    def using_only(self, allowed: Collection[str]) -> "Expression":
        """Return this formula, having checked that it is arithmetic on the ``allowed`` names."""
        for name in sorted(self.names.difference(allowed)):
            raise unknown("name in a formula:", name, allowed)
        return self

    def __call__(self, values: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):  # callers deal with NaN and infinity
            return _parsed(self.text)[0](values)
