"""The errors that users can put right, and the wording they share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used; the message says why."""


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> InputError:
    """Return the error for a name that is not one of ``known``, suggesting the nearest."""
    spelling = {option.lower(): option for option in known}
    close = [spelling[match] for match in get_close_matches(name.lower(), spelling)]
    if close:
        advice = f"Did you mean {' or '.join(close)}?"
    else:
        advice = f"Choose from {', '.join(spelling.values())}." if len(spelling) < 40 else ""
    return InputError(" ".join(filter(None, [f"Unknown {kind} {name!r}.", advice, hint])))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        listed = (line.partition(";") for line in requires("dustlaw") or ())
        packages = " ".join(f'"{name.strip()}"' for name, _, marker in listed if extra in marker)
        raise ModuleNotFoundError(
            f"{error.name} is not installed. It comes with dustlaw's '{extra}' extra: "
            f'pip install ".[{extra}]" in a clone, or pip install {packages}',
            name=error.name,
        ) from error
