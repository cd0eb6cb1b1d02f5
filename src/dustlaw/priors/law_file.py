"""A derived law, or a set of relations, as a TOML file. docs/own-law.md specifies the format."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dustlaw.arrays import Array
from dustlaw.config import NUMBER, Schema, checked, read_toml
from dustlaw.errors import InputError, unknown
from dustlaw.files import write_atomically
from dustlaw.laws import LAWS, AttenuationLaw
from dustlaw.laws.expression import FUNCTIONS, Expression
from dustlaw.laws.formula import FormulaLaw, FormulaParameter, model_class
from dustlaw.priors.relations import Relation

FORMAT, FORMAT_VERSION = "dustlaw-law", 1
MAX_BYTES, MAX_PARAMETERS = 100_000, 12
PROPERTIES = ("log_mstar", "z_gas", "sigma_sfr", "ssfr", "sin_i")
RESERVED = {"x", "a_v", "shape", "mixture", "type", *PROPERTIES, *FUNCTIONS}
TOP: Schema = {
    **dict.fromkeys(["format", "name", "law", "formula"], str),
    **dict.fromkeys(["parameters", "relations", "ranges"], dict),
    "format_version": int,
    "range_angstrom": list,
}
RELATION: Schema = {"mean": str, "scatter": NUMBER, "clip": list, "log10": bool}

Span = tuple[float, float]


@dataclass(frozen=True)
class FittedMean:
    """A relation's formula, held at the edges of the ranges on which it was fitted."""

    expression: Expression
    ranges: tuple[tuple[str, Span], ...]
    undefined: float  # stands in where the formula has no value

    def __call__(self, known: Mapping[str, Any]) -> Array:
        held = {name: np.clip(known[name], *span) for name, span in self.ranges}
        mean = self.expression({**known, **held}) + 0 * known["log_mstar"]
        return np.nan_to_num(mean, nan=self.undefined)


@dataclass(frozen=True)
class LawFile:
    """What a file holds: a law, its own or built in, and perhaps relations for its parameters."""

    name: str
    law: FormulaLaw | type[AttenuationLaw]
    relations: tuple[Relation, ...] = ()

    def write(self, path: str | PathLike[str]) -> None:
        """Save it."""
        sections: dict[str, dict[str, Any]] = {
            "": {"format": FORMAT, "format_version": FORMAT_VERSION, "name": self.name}
        }
        if isinstance(law := self.law, FormulaLaw):
            sections[""] |= {"formula": law.expression.text, "range_angstrom": law.range_aa}
            for p in law.parameters:
                sections[f"parameters.{p.name}"] = {"default": p.default, "prior": (p.low, p.high)}
        elif law in LAWS.values():
            sections[""]["law"] = law.__name__.lower()
        else:
            raise InputError(f"A file cannot hold the class {law.__name__}; give it as a formula.")
        for relation in self.relations:
            assert isinstance(relation.mean, FittedMean)
            sections[f"relations.{relation.name}"] = {
                "mean": relation.mean.expression.text,
                "log10": relation.log,
                "scatter": relation.scatter,
                "clip": relation.clip,
            }
            sections.setdefault("ranges", {}).update(relation.mean.ranges)
        lines = []
        for title, section in sections.items():
            lines += [f"\n[{title}]"] * bool(title)
            lines += [f"{key} = {json.dumps(value)}" for key, value in section.items()]
        write_atomically(Path(path), "\n".join(lines) + "\n")


def _number(value: Any, what: str) -> float:
    if type(value) not in NUMBER or not abs(value) < 1e300:
        raise InputError(f"{what} must be a finite number.")
    return float(value)


def _span(value: Any, what: str) -> Span:
    if not isinstance(value, list) or len(value) != 2:
        raise InputError(f"{what} must be [low, high].")
    low, high = (_number(end, what) for end in value)
    if not low < high:
        raise InputError(f"{what} must be [low, high].")
    return low, high


def _tables(content: Mapping[str, Any], key: str, schema: Schema) -> dict[str, dict[str, Any]]:
    tables = content.get(key, {})
    checked(tables, dict.fromkeys(tables, dict), f"[{key}]")
    return {name: checked(table, schema, f"[{key}.{name}]") for name, table in tables.items()}


def _formula_law(content: Mapping[str, Any]) -> FormulaLaw:
    parameters = []
    for name, table in _tables(content, "parameters", {"default": NUMBER, "prior": list}).items():
        taken = name in RESERVED or hasattr(AttenuationLaw, name) or name.endswith("_latent")
        if taken or not re.fullmatch(r"[a-z][a-z0-9_]{0,19}", name):
            raise InputError(f"{name!r} cannot be a parameter's name.")
        default = _number(table["default"], f"The default of {name}")
        parameters.append(FormulaParameter(name, default, *_span(table["prior"], "A prior")))
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"A law may have at most {MAX_PARAMETERS} parameters.")
    blue, red = _span(content["range_angstrom"], "range_angstrom")
    if not 0 < blue < FormulaLaw.v_band_aa < red:
        raise InputError("range_angstrom must include the V band.")
    expression = Expression(content["formula"]).using_only(["x", *(p.name for p in parameters)])
    law = FormulaLaw(content["name"], expression, tuple(parameters), (blue, red))
    at_v = law.formula(np.array(law.v_band_aa), *(p.default for p in parameters))
    if not math.isclose(at_v, 1, abs_tol=0.02):
        raise InputError(f"The formula must give A/A_V = 1 at x = 1, not {at_v:.3g}.")
    return law


def _relations(content: Mapping[str, Any], names: tuple[str, ...]) -> tuple[Relation, ...]:
    tables, known = _tables(content, "relations", RELATION), list(PROPERTIES)
    if tables and (next(iter(tables)) != "a_v" or set(tables) != {"a_v", *names}):
        raise InputError(f"The relations must be for a_v, and then for each of {', '.join(names)}.")
    checked(content.get("ranges", {}), dict.fromkeys([*known, *tables], list), "[ranges]")
    ranges = {name: _span(span, name) for name, span in content.get("ranges", {}).items()}
    relations = []
    for name, table in tables.items():
        expression = Expression(table["mean"]).using_only(known)
        clip, scatter = _span(table["clip"], "A clip"), _number(table["scatter"], "A scatter")
        if scatter <= 0:
            raise InputError(f"The scatter of {name} must be positive.")
        used = tuple(sorted((n, span) for n, span in ranges.items() if n in expression.names))
        mean = FittedMean(expression, used, sum(clip) / 2)
        relations.append(Relation(name, mean, scatter, clip, table.get("log10", False)))
        known.append(name)
    return tuple(relations)


def check_name(name: str) -> str:
    """Return ``name`` if a law may be called that."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", name):
        raise InputError("A law's name must be up to 40 letters, digits, - or _, from a letter.")
    return name


def read_law_file(path: str | PathLike[str]) -> LawFile:
    """Read a file. Its formulae may hold arithmetic only."""
    content = read_toml(path, MAX_BYTES)
    try:
        if content.get("format") != FORMAT:
            raise InputError(f'It lacks the line format = "{FORMAT}".')
        if content["format_version"] != FORMAT_VERSION:
            raise InputError(f"It has format version {content['format_version']}; upgrade dustlaw.")
        check_name(checked(content, TOP, "the file")["name"])
        if ("law" in content) == ("formula" in content):
            raise InputError("It must have either a formula, or the law that it is for.")
        if "law" in content and content["law"] not in LAWS:
            raise unknown("law", content["law"], LAWS)
        law = LAWS[content["law"]] if "law" in content else _formula_law(content)
        return LawFile(content["name"], law, _relations(content, tuple(law.param_names)))
    except KeyError as error:
        raise InputError(f"{path} is not a usable law. It lacks the setting {error}.") from None
    except InputError as error:
        raise InputError(f"{path} is not a usable law. {error}") from None


def load_law(path: str | PathLike[str]) -> type[AttenuationLaw]:
    """Return the law in a file as a dust_extinction model class, like `Sommovigo26`."""
    law = read_law_file(path).law
    return model_class(law) if isinstance(law, FormulaLaw) else law
