"""What variables, types, fields and the user's lines add to the time of `run`."""

import statistics
import subprocess
from pathlib import Path

from measuring import medians

PROGRAMS = ["bench/matrix", "bench/random_walk", "bench/shared_table", "bench/allocations",
            "examples/low-line-use-slow", "examples/pointer-chasing-slow"]


def naming_cost(footfall: str, build: Path, folder: Path, repeat: int) -> None:
    """The peer is the same program without its debug information, which then has no source lines either."""
    print("`run`'s time with debug information, as a ratio to that without (target 1.1)")
    ratios = []
    for name in PROGRAMS:
        stripped = folder / "stripped"
        subprocess.run(["objcopy", "--strip-debug", build / name, stripped], check=True)
        run = [footfall, "run", "-o", str(folder / "report.html"), "--"]
        usages = medians({"with": [*run, str(build / name)], "without": [*run, str(stripped)]}, repeat)
        ratios.append(usages["with"].seconds / usages["without"].seconds)
        print(f"  {Path(name).name:24}{ratios[-1]:.2f}", flush=True)
    print(f"  {'geometric mean':24}{statistics.geometric_mean(ratios):.2f}\n")
