"""Reading TOML settings, in which a misspelt key is an error."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from dustlaw.errors import InputError, unknown

NUMBER = (int, float)
Schema = Mapping[str, type | tuple[type, ...]]
WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false",
         list: "a list", dict: "a table"}  # fmt: skip


def read_toml(path: str | PathLike[str], max_bytes: int = 10**6) -> dict[str, Any]:
    """Return the contents of a TOML file."""
    if Path(path).is_file() and Path(path).stat().st_size > max_bytes:
        raise InputError(f"{path} is over {max_bytes // 1000} kB, too large to be this TOML file.")
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def checked(section: Mapping[str, Any], schema: Schema, where: str) -> dict[str, Any]:
    """Return ``section`` if it has only the keys of ``schema``, each of the type listed there."""
    for key, value in section.items():
        if key not in schema:
            raise unknown(f"setting in {where}:", key, schema)
        expected = schema[key]
        if not isinstance(list(value) if isinstance(value, tuple) else value, expected):
            kind = expected[-1] if isinstance(expected, tuple) else expected
            raise InputError(f"{key} in {where} must be {WORDS[kind]}, not {value!r}.")
    return dict(section)
