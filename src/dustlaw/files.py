"""Writing files so that a kill or a full disk never leaves half of one."""

import hashlib
import io
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from dustlaw.errors import InputError


def make_folder(folder: Path) -> None:
    """Make an output folder, if it is not there, and check that it can be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"Cannot make the output folder {folder}: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise OSError(f"Cannot write to the folder {folder}: it is read-only.")


@contextmanager
def atomic_stream(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream; ``path`` gets all that is written to it, or is left as it was."""
    make_folder(path.parent)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Give ``path`` all of ``content``, or leave it as it was."""
    with atomic_stream(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold an output folder, unless another run does."""
    from filelock import FileLock, Timeout

    make_folder(folder)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another dustlaw run is writing to {folder}.") from None
    with lock:
        yield


def refuse_other_run(folder: Path, changed: list[str]) -> None:
    """Raise if any settings have changed since a folder's results were made."""
    if changed:
        raise InputError(
            f"{folder} holds results from another run, which differs in: {', '.join(changed)}. "
            "They are untouched; choose another folder."
        )


def ecsv_text(table: Any) -> str:
    """Return a table as ECSV."""
    stream = io.StringIO()
    table.write(stream, format="ascii.ecsv")
    lines = stream.getvalue().splitlines(keepends=True)
    first_row = 1 + next(i for i, line in enumerate(lines) if not line.startswith("#"))
    # astropy leaves a leading '#' unquoted, and would read that row back as a comment.
    rows = (re.sub(r"^#\S*", r'"\g<0>"', line) for line in lines[first_row:])
    return "".join([*lines[:first_row], *rows])


def safe_name(text: str) -> str:
    """Return a file name for any text, distinct even where file names ignore case."""
    slug = re.sub(r"[^A-Za-z0-9_+-]", "_", text)[:60].lstrip("-")
    if slug == text.lower() == text and slug:
        return slug
    return f"{slug or '_'}.{hashlib.sha256(text.encode()).hexdigest()[:10]}"
