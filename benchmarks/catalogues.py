"""Two cores beside one, and how soon a table of a million rows starts fitting."""

import common

# isort: split
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.table import Table

table = Table.read(common.ROOT / "examples" / "sdss_galaxies.ecsv")
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    table.write(small := folder / "small.fits")
    one, two = (
        common.command(
            "compare", small, "--laws", "calzetti00,noll09", "--jobs", n, "--out", folder / str(n)
        )[0]
        for n in (1, 2)
    )
    print(f"{2 * len(table)} fits: {one:.0f} s on one core, {two:.0f} s on two; {one / two:.2f}x.")

    table = table[np.arange(1_000_000) % len(table)]
    table["id"] = np.arange(len(table))
    common.header("a million rows", "first fit stored (s)", "driver's MB then", "and 20 s later")
    for suffix in ("fits", "csv"):
        table.write(path := folder / f"large.{suffix}")
        options = ["--flux-unit", "uJy", "--live-points", "60", "--quiet", "--out", folder / suffix]
        start, memory = time.perf_counter(), []
        with subprocess.Popen([sys.executable, "-m", "dustlaw", "compare", path, *options]) as run:
            while run.poll() is None and not any((folder / suffix).glob("fits/*/*.h5")):
                time.sleep(0.2)
            seconds = time.perf_counter() - start
            for wait in (0, 20):
                time.sleep(wait)
                status = Path(f"/proc/{run.pid}/status").read_text()
                memory.append(int(status.partition("VmRSS:")[2].split()[0]) // 1024)
            run.kill()
        common.row(suffix, f"{seconds:.0f}", *memory)
