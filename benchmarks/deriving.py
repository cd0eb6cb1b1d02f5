"""How often `dimension` is right, its time at the paper's size, and the quality of relations.

python benchmarks/deriving.py FOLDER_WITH_TNG
"""

import common

# isort: split
import sys
import tempfile
from pathlib import Path

import h5py
from families import FAMILIES, WAVE_AA, family, relation_scores

from dustlaw.derive import dimension

SEEDS = 5

common.header("family", "dimensions found")
for name in FAMILIES:
    found = [dimension(family(name, 3000, s), seed=s, progress=False) for s in range(SEEDS)]
    common.row(name, ", ".join(str(result.dimension) for result in found))

with tempfile.TemporaryDirectory() as folder:
    with h5py.File(path := Path(folder) / "curves.h5", "w") as file:
        file.update(wavelength=WAVE_AA, attenuation=family("4, Eq. 7", 237_588).normalised()[0])
    seconds, memory = common.command("dimension", path, "--wavelength-unit", "AA")
print(f"\n237,588 curves: {seconds:.0f} s, {memory} MB.")

common.header("parameter", "validation R²", "R² of the true relation")
found, true = relation_scores(Path(sys.argv[1]), rounds=2)
for row, theirs in zip(found.scores, true, strict=True):
    common.row(row["parameter"], f"{row['validation_r2']:.3f}", f"{theirs:.3f}")
