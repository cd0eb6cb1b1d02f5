"""Finding the separator and header of a delimited text table, for astropy to parse."""

import csv
import re
from collections import Counter
from collections.abc import Collection

from astropy.io import ascii
from astropy.table import Table

from dustlaw.errors import InputError

SEPARATORS = ("\t", ";", ",", "|", " ")
MISSING_TEXT = (
    "",
    "-",
    "--",
    "---",
    "...",
    "?",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "null",
    "NULL",
    "None",
)
LINES_TO_INSPECT = 500
SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
EMPTY_ROW = re.compile(r'[\s,;|"]*$|[-=+|\s]{4,}$|```')
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$|[-+]?(nan|inf)$", re.IGNORECASE)
COMMA_NUMBER = re.compile(r"(?<![\w.,])([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)(?![\w.,])")
POINT_NUMBER = re.compile(r"(?<![\w.,])\d+\.\d")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [
        c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]


def _layout(lines: list[str]) -> tuple[str, int, list[str]]:
    """Return the separator, the header's line and the names: those that agree with most rows."""
    rows = [line for line in lines if not line.lstrip().startswith("#")]
    best: tuple[int, str, int, list[str]] | None = None
    for separator in SEPARATORS:
        split = [_cells(line, separator) for line in rows]
        widths = Counter(len(cells) for cells in split if any(map(NUMBER.match, cells)))
        if (width := max(widths, key=lambda size: (widths[size], size), default=0)) < 2:
            continue
        headers = []
        for index, line in enumerate(lines):
            cells = _cells(line.lstrip().lstrip("#"), separator)
            commented, named = line.lstrip().startswith("#"), [cell for cell in cells if cell]
            if any(map(NUMBER.match, cells)):
                if len(cells) == width and not commented and 2 * len(named) > width:
                    break
            elif len(cells) >= width >= len(named) > max(width / 2, 1):
                headers.append((commented, -len(set(named)), index, cells))
        if headers and (best is None or widths[width] > best[0]):
            best = (widths[width], separator, *min(headers)[2:])
    if best is None:
        raise InputError("no header row was found that names every column, with data below it.")
    return best[1:]


def _with_decimal_points(body: str) -> str:
    commas = COMMA_NUMBER.findall(body)
    if not commas:
        return body
    could_be_thousands = all(
        len(after) == 3 and before.lstrip("+-") != "0" for before, after in commas
    )
    if could_be_thousands or POINT_NUMBER.search(body):
        raise InputError(
            f"the comma in {','.join(commas[0])} could mark decimals or thousands. "
            "Save the numbers with a decimal point and no grouping."
        )
    return COMMA_NUMBER.sub(r"\1.\2", body)


def _refuse_rows_that_are_not_data(rows: list[str], separator: str) -> None:
    first, last = _cells(rows[0], separator), _cells(rows[-1], separator)
    if not any(map(NUMBER.match, first)):
        raise InputError(
            f"the first row has no numbers; if it holds units, delete it: {rows[0][:80]!r}"
        )
    if len(rows) > 1 and last[0].lower().rstrip(":") in SUMMARY_ROWS:
        raise InputError(f"the last row is a {last[0]!r}, not data; delete it.")


def parse_text(text: str, text_columns: Collection[str]) -> Table:
    """Parse a table with any common separator, below any title and around any empty rows."""
    lines = [line for line in text.split("\n") if not EMPTY_ROW.match(line)]
    if not lines:
        raise InputError("the file is empty.")
    if len(lines[0]) > 10**6 or "\0" in lines[0]:
        raise InputError("this is not a text table.")
    separator, header, cells = _layout(lines[:LINES_TO_INSPECT])
    names = [cell or f"_unnamed_{i}" for i, cell in enumerate(cells)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is called {repeated[0]}.")
    rows = [
        line
        for line in lines[header + 1 :]
        # In a row with every cell, a leading '#' is part of an id and not a comment.
        if line != lines[header] and not re.match(r"\s*#(?:[\s#]|[^,;\t|]*$)", line)
    ]
    if not rows:
        raise InputError("there are no rows below the header.")
    _refuse_rows_that_are_not_data(rows, separator)
    body = "\n".join(rows)
    if separator == " ":
        body = body.replace("\t", " ")
    if separator != "," and "," in body:
        body = _with_decimal_points(body)

    delimiter = separator.replace("\t", "\x01")  # astropy would strip an empty last cell's tab
    body = body.replace(separator, delimiter)

    as_text = {name.lower() for name in text_columns}
    marker = delimiter.join("text" if name.lower() in as_text else "0" for name in names)
    try:
        table = ascii.read(
            f"{marker}\n{body}\n",  # a first row of text keeps the fast reader from converting ids
            format="no_header",
            names=names,
            delimiter=delimiter,
            comment=None,
            guess=False,
            fill_values=[(missing, "0") for missing in MISSING_TEXT],
        )[1:]
    except ValueError:
        ragged = next((row for row in rows if len(_cells(row, separator)) != len(names)), rows[0])
        raise InputError(
            f"the header has {len(names)} columns, but this row has "
            f"{len(_cells(ragged, separator))}: {ragged[:80]!r}"
        ) from None
    table.remove_columns([name for name, cell in zip(names, cells, strict=True) if not cell])
    return table
