"""The rewriting that turns a formula in x and latents into a law."""

import ast
from collections.abc import Callable, Mapping

import numpy as np

from dustlaw.laws.expression import FUNCTIONS, Expression

Rule = Callable[[ast.expr], str | None]


def _rewritten(expression: Expression, rule: Rule) -> Expression:
    """Replace each outermost part for which ``rule`` returns text."""

    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            is_function = isinstance(node, ast.Name) and node.id in FUNCTIONS
            text = rule(node) if isinstance(node, ast.expr) and not is_function else None
            return self.generic_visit(node) if text is None else ast.parse(text, mode="eval").body

    return Expression(ast.unparse(Rewriter().visit(ast.parse(expression.text, mode="eval").body)))


def substituted(expression: Expression, values: Mapping[str, float | str]) -> Expression:
    """Put numbers or other names in the place of some names."""

    def rule(node: ast.expr) -> str | None:
        return str(values[node.id]) if isinstance(node, ast.Name) and node.id in values else None

    return _rewritten(expression, rule)


def merged(expression: Expression, prefix: str) -> tuple[Expression, dict[str, Expression]]:
    """Give a name to each largest part that does not depend on x; return those parts too."""
    parts: dict[str, Expression] = {}

    def rule(node: ast.expr) -> str | None:
        part = Expression(ast.unparse(node))
        is_whole_number = isinstance(node, ast.Constant) and isinstance(node.value, int)
        if "x" in part.names or is_whole_number:
            return None
        parts[name := f"{prefix}{len(parts)}"] = part
        return name

    return _rewritten(expression, rule), parts


def without_offset(expression: Expression) -> Expression:
    """Drop the added terms that do not depend on x, which normalising at V would cancel."""

    def rule(node: ast.expr) -> str | None:
        match node:
            case ast.BinOp(left, ast.Add(), right) if not Expression(ast.unparse(left)).names:
                return ast.unparse(right)
        return ast.unparse(node)

    return _rewritten(expression, rule)


def zero_at_v(expression: Expression) -> str:
    """Return the text of f(x) - f(1)."""
    return f"({expression.text}) - ({substituted(expression, {'x': 1}).text})"


def folded(expression: Expression) -> Expression:
    """Work out the parts that are only numbers, and merge doubled signs."""

    def rule(node: ast.expr) -> str | None:
        part = Expression(ast.unparse(node))
        return None if part.names or not np.isfinite(part({})) else f"{part({}):.12g}"

    return Expression(_rewritten(expression, rule).text.replace("+ -", "- ").replace("- -", "+ "))
