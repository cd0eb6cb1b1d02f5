"""Join the tables of Brown et al. (2014) and KINGFISH, for `dustlaw compare`.

python examples/brown14.py FOLDER brown14.ecsv
dustlaw compare brown14.ecsv --config examples/brown14.toml --out results/brown14
"""

import sys
from pathlib import Path

import astropy.table

from dustlaw import read_table


def join(folder):
    about, table, extinction = (read_table(folder / f"table{n}.fits") for n in (1, 3, 4))
    table["redshift"], table["distance"] = about["cz"].value / 299792.458, about["Dist"]

    for name in extinction.colnames[1:]:  # AFUV belongs to FUV, Au to umag, A3.6 to [3.6]
        band = name.removeprefix("A").removeprefix("R")
        for column in {band, f"{band}mag", f"[{band}]"} & set(table.colnames):
            table[column] -= extinction[name]

    table["name"] = [name.lower().replace(" ", "") for name in table["Name"]]
    herschel = read_table(folder / "kingfish.brownapertures.flux.fits")
    herschel["name"] = [name.strip() for name in herschel["name"]]
    return astropy.table.join(table, herschel, keys="name", join_type="left")


if __name__ == "__main__":
    join(Path(sys.argv[1])).write(sys.argv[2], overwrite=True)
