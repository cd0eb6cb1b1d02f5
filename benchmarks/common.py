"""What the benchmarks share. Import it first: it holds NumPy to one thread."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[variable] = "1"
ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))  # the peers are set up as the tests set them up


def timed(function, *arguments, **keywords):
    """Return the seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def seconds_each(function, items, rounds=3):
    """Return the mean time for an item, in the fastest of a few rounds."""
    return min(timed(lambda: [function(i) for i in items])[0] for _ in range(rounds)) / len(items)


def peak_mb():
    """Return the most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def command(*arguments):
    """Return the seconds and the peak MB of a whole dustlaw command. It needs Linux's /proc."""
    code = (
        "import atexit, sys; from dustlaw.cli import main;"
        "atexit.register(lambda: print(open('/proc/self/status').read())); sys.exit(main())"
    )
    line = [sys.executable, "-c", code, *map(str, arguments)]
    seconds, run = timed(subprocess.run, line, capture_output=True, text=True, check=True)
    return seconds, int(run.stdout.partition("VmHWM:")[2].split()[0]) // 1024


def row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    """Start a Markdown table."""
    print()
    row(*names)
    row(*["---"] * len(names))
