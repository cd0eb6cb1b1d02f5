"""How fitted parameters depend on one another and on galaxy properties."""

from collections.abc import Sequence

import numpy as np
from astropy.table import Table

from dustlaw.errors import unknown
from dustlaw.tables import Columns

MAX_ROWS = {"spearman": 100_000, "mutual_information": 5000}  # a seeded subsample beyond these
MIN_ROWS = 5


def correlations(
    table: Table, rows: Sequence[str], columns: Sequence[str], measure: str = "spearman"
) -> Table:
    """Return a measure of dependence between two sets of a table's columns.

    ``measure`` is ``"spearman"``, or ``"mutual_information"`` in nats by scikit-learn's
    nearest-neighbour estimate on the ranks. Each pair uses the rows where both are finite.
    """
    from scipy.stats import rankdata, spearmanr
    from sklearn.feature_selection import mutual_info_regression

    if measure not in MAX_ROWS:
        raise unknown("measure", measure, MAX_ROWS)
    chosen = Columns(table[np.random.default_rng(0).permutation(len(table))[: MAX_ROWS[measure]]])
    values = {name: chosen.numbers(name) for name in (*rows, *columns)}
    matrix = np.full((len(rows), len(columns)), np.nan)
    for i, j in np.ndindex(matrix.shape):
        x, y = values[rows[i]], values[columns[j]]
        x, y = (v[np.isfinite(x) & np.isfinite(y)] for v in (x, y))
        if len(x) < MIN_ROWS or not (np.ptp(x) and np.ptp(y)) or rows[i] == columns[j]:
            continue
        if measure == "spearman":
            matrix[i, j] = spearmanr(x, y).statistic
        else:
            matrix[i, j] = mutual_info_regression(
                rankdata(x)[:, None], rankdata(y), random_state=0
            )[0]
    return Table([list(rows), *matrix.T], names=["parameter", *columns])
