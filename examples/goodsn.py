"""Join 3D-HST's GOODS-N photometry (Skelton et al. 2014) to its redshifts.

python examples/goodsn.py FOLDER goodsn.ecsv
dustlaw compare goodsn.ecsv --config examples/goodsn.toml --out results/goodsn
"""

import sys
from pathlib import Path

import astropy.table

from dustlaw import read_table


def join(folder):
    photometry = read_table(folder / "GOODSN_td_shivaei.cat")
    redshifts = read_table(folder / "GOODSN_td_shivaei.dat", text_columns=["phot_id"])
    redshifts.rename_column("phot_id", "id")
    joined = astropy.table.join(photometry, redshifts["id", "z_best"], keys="id")
    return astropy.table.unique(joined, keys="id")  # both files list two galaxies twice


if __name__ == "__main__":
    join(Path(sys.argv[1])).write(sys.argv[2], overwrite=True)
