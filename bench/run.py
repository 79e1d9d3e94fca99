"""Measures footfall beside its peers in one run. docs/performance.md explains the figures.

usage: run.py BUILD_FOLDER [--repeat N] [--only NAME...]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from measuring import MEGABYTE, measure, medians
from traces import trace_speed
from workloads import Workload, prepare


def compare(footfall: str, workload: Workload, folder: Path, repeat: int) -> tuple[float, float]:
    """Prints one row, and returns the ratios of `run` and `record` to cachegrind."""
    report, recording = folder / "report.json", folder / "run.ffr"
    prefixes: dict[str, list[str]] = {
        "native": [],
        "cachegrind": [
            "valgrind", "--tool=cachegrind", "--cache-sim=yes",
            f"--cachegrind-out-file={folder / 'cachegrind.out'}",
        ],
        "run": [footfall, "run", "-o", str(report), "--"],
        "record": [footfall, "record", "-o", str(recording), "--"],
    }
    usages = medians({name: prefix + workload.command for name, prefix in prefixes.items()}, repeat)
    median = {name: usage.seconds for name, usage in usages.items()}

    memory = json.loads(report.read_text())["memory"]
    accesses = memory["reads"] + memory["writes"]
    run, record = median["run"] / median["cachegrind"], median["record"] / median["cachegrind"]
    print(
        f"{workload.name:<8} {accesses / 1e6:>6.0f} M {median['native']:>7.2f}"
        f" {median['cachegrind']:>10.2f} {median['run']:>6.2f} {run:>5.2f}x"
        f" {median['record']:>7.2f} {record:>5.2f}x {recording.stat().st_size / accesses:>13.3f}",
        flush=True,
    )
    return run, record


def compare_all(footfall: str, workloads: list[Workload], folder: Path, repeat: int) -> None:
    print(f"Wall time in seconds, median of {repeat}, and its ratio to cachegrind's")
    print("workload accesses  native cachegrind    run         record        .ffr B/access")
    ratios = [compare(footfall, workload, folder, repeat) for workload in workloads]
    run, record = zip(*ratios)
    print(f"run:    geometric mean {statistics.geometric_mean(run):.2f}x (target 1.0),"
          f" worst {max(run):.2f}x (target 1.6)")
    print(f"record: geometric mean {statistics.geometric_mean(record):.2f}x (target 0.6)\n")


def analyser_memory(footfall: str, programs: Path, folder: Path) -> None:
    """Through `report`, so that the traced program's own memory is not in the figure."""
    print("Analyser's peak memory on the random walk (budget: 200 MB and 64 bytes a line)")
    report, recording = folder / "report.json", folder / "run.ffr"
    for steps in (20_000_000, 200_000_000):
        walk = [str(programs / "random_walk"), str(steps)]
        measure([footfall, "record", "-o", str(recording), "--", *walk])
        peak = measure([footfall, "report", str(recording), "-o", str(report)]).peak_bytes
        lines = json.loads(report.read_text())["memory"]["footprint_lines"]
        print(f"{2 * steps / 1e6:>4.0f} M accesses, {lines:,} lines: {peak / MEGABYTE:.0f} MB"
              f" of {200 + 64 * lines / MEGABYTE:.0f} MB", flush=True)
    print()


def reuse_speed(footfall: str, programs: Path, workloads: list[Workload], folder: Path) -> None:
    recordings = []
    for workload in workloads:
        if workload.name != "random":
            recordings.append(str(folder / f"{workload.name}.ffr"))
            measure([footfall, "record", "--skip", "20M", "--limit", "20M", "--stop-at-limit",
                     "-o", recordings[-1], "--", *workload.command])
    subprocess.run([str(programs / "reuse_distance"), *recordings], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="workloads, memory, reuse or traces")
    options = parser.parse_args()
    footfall, programs = str(options.build / "bin" / "footfall"), options.build / "bench"

    def wanted(name: str) -> bool:
        return not options.only or name in options.only

    with tempfile.TemporaryDirectory(prefix="footfall-bench-") as name:
        folder = Path(name)
        workloads = prepare(programs, folder)
        if timed := [workload for workload in workloads if wanted(workload.name)]:
            compare_all(footfall, timed, folder, options.repeat)
        if wanted("memory"):
            analyser_memory(footfall, programs, folder)
        if wanted("reuse"):
            reuse_speed(footfall, programs, workloads, folder)
        if wanted("traces"):
            python = next(workload for workload in workloads if workload.name == "python")
            trace_speed(footfall, programs, python, folder, options.repeat)


if __name__ == "__main__":
    main()
