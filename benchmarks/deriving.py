"""How often `dimension` is right, and the quality of derived laws and relations.

python benchmarks/deriving.py FOLDER_WITH_TNG
"""

import common

# isort: split
import sys
from pathlib import Path

from families import FAMILIES, family, relation_scores

from dustlaw.derive import derive_law, dimension

SEEDS = 6  # the odd ones have relative noise

common.header("family", "dimensions found", "RMSE of the derived law", "of its own", "seconds")
for name, (law, _) in FAMILIES.items():
    libraries = [family(name, 3000, seed, relative=seed % 2) for seed in range(SEEDS)]
    found = [dimension(one, seed=seed, progress=False) for seed, one in enumerate(libraries)]
    options = {"found": found[0], "parameters": int(name[0]), "progress": False}
    seconds, search = common.timed(derive_law, libraries[0], **options)
    rmse = dict(zip(search.scores["law"], search.scores["median_rmse"], strict=True))
    errors = (f"{rmse[key]:.4f}" for key in ("derived", law.__name__.lower()))
    common.row(name, ", ".join(str(one.dimension) for one in found), *errors, f"{seconds:.0f}")

common.header("parameter", "validation R²", "R² of the true relation")
found, true = relation_scores(Path(sys.argv[1]), rounds=4)
for row, theirs in zip(found.scores, true, strict=True):
    common.row(row["parameter"], f"{row['validation_r2']:.3f}", f"{theirs:.3f}")
