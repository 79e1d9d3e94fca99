"""Measures footfall beside its peers in one run. docs/performance.md explains the figures.

usage: run.py BUILD_FOLDER [--repeat N] [--only NAME...]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from allocations import allocation_speed
from attaching import attaching_pauses
from branches import branch_cost, pt_speed
from bursts import sampled_runs, sampling_errors
from data_names import naming_cost
from measuring import MEGABYTE, cachegrind, measure, medians
from predictions import predictions
from profiles import recording_cost, report_speed, xml_speed
from scale import estimate_error, jobs_speed, long_recording, rank_costs, start_up, thread_growth
from timelines import call_cost, ctf_speed, wait_cost
from traces import trace_speed
from workloads import Workload, prepare


# By way of running: the greatest geometric mean of its ratios to cachegrind.
TARGETS = {"run": 0.6, "JSON": 0.75, "--basic": 0.45, "report": 0.6, "record": 0.4, "capture": 0.2}


def compare(footfall: str, programs: Path, workload: Workload, folder: Path, repeat: int) -> dict[str, float]:
    """Prints one row, and returns the ratios to cachegrind, and as "size" that of the two engines' recordings."""
    report, recording, valgrinds = folder / "report.json", folder / "run.ffr", folder / "valgrind.ffr"
    # Naming the engine makes it an error, and no fall-back, if that cannot run.
    native = ["--engine", "native"]
    prefixes: dict[str, list[str]] = {
        "native": [],
        "cachegrind": cachegrind(folder),
        "run": [footfall, "run", *native, "-o", str(folder / "report.html"), "--"],
        "JSON": [footfall, "run", *native, "-o", str(report), "--"],
        "--basic": [footfall, "run", *native, "--basic", "--"],
        "record": [footfall, "record", *native, "-o", str(recording), "--"],
        "capture": [str(programs / "capture_alone")],
    }
    commands = {name: prefix + workload.command for name, prefix in prefixes.items()}
    commands["report"] = [footfall, "report", str(recording), "-o", "-", "-o", str(folder / "report.html")]
    usages = medians(commands, repeat)
    busy = usages["run"].processor_seconds / usages["cachegrind"].processor_seconds
    ratios = {name: usages[name].seconds / usages["cachegrind"].seconds for name in TARGETS}
    measure([footfall, "record", "--engine", "valgrind", "-o", str(valgrinds), "--", *workload.command])
    size, peer_size = recording.stat().st_size, valgrinds.stat().st_size

    memory = json.loads(report.read_text())["memory"]
    accesses = memory["reads"] + memory["writes"]
    ways = "".join(f" {usages[name].seconds:>7.2f} {ratio:>4.2f}x" for name, ratio in ratios.items())
    print(f"{workload.name:<8} {accesses / 1e6:>6.0f} M {usages['native'].seconds:>7.2f}"
          f" {usages['cachegrind'].seconds:>10.2f}{ways} {busy:>8.2f}x {size / accesses:>13.3f}"
          f" {size / MEGABYTE:>8.2f} {peer_size / MEGABYTE:>10.2f} {size / peer_size:>4.2f}x", flush=True)
    return {**ratios, "run's CPU": busy, "size": size / peer_size}


def compare_all(footfall: str, programs: Path, workloads: list[Workload], folder: Path, repeat: int) -> None:
    print(f"Wall time in seconds, median of {repeat}, and its ratio to cachegrind's;"
          " the recording's size, and its ratio to that of --engine valgrind")
    print("workload accesses  native cachegrind" + "".join(f" {name:>7}      " for name in TARGETS)
          + " run's CPU .ffr B/access       MB Valgrind's")
    rows = [compare(footfall, programs, workload, folder, repeat) for workload in workloads]
    for name, target in {**TARGETS, "run's CPU": 1.0, "size": 1.0}.items():
        ratios = [row[name] for row in rows]
        print(f"{name:<8} geometric mean {statistics.geometric_mean(ratios):.2f}x (target {target}),"
              f" worst {max(ratios):.2f}x")
    print()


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
    parser.add_argument("--only", nargs="+", metavar="NAME",
                        help="a workload (gzip...), allocations, types, quick, attach, time, memory, reuse, traces,"
                             " counters, sampling, perf-data, xctrace, ctf, calls, waits, branches, pt, start, jobs,"
                             " many-threads, estimate or ranks; or long or quick-error, which run only if named")
    options = parser.parse_args()
    footfall, programs = str(options.build / "bin" / "footfall"), options.build / "bench"

    def wanted(name: str) -> bool:
        return not options.only or name in options.only

    with tempfile.TemporaryDirectory(prefix="footfall-bench-") as name:
        folder = Path(name)
        workloads = prepare(programs, folder)
        # These two are there for what they ask of the recorder, and not of the analyses.
        analysed = [workload for workload in workloads if workload.name not in ("compiler", "threads")]
        if timed := [workload for workload in workloads if wanted(workload.name)]:
            compare_all(footfall, programs, timed, folder, options.repeat)
        if wanted("allocations"):
            allocation_speed(footfall, programs, folder, options.repeat)
        if wanted("types"):
            naming_cost(footfall, options.build, folder, options.repeat)
        if wanted("quick"):
            sampled_runs(footfall, workloads, options.build, folder)
        if wanted("attach"):
            attaching_pauses(footfall, folder)
        if wanted("time"):
            predictions(footfall, options.build, folder, options.repeat)
        if wanted("memory"):
            analyser_memory(footfall, programs, folder)
        if wanted("reuse"):
            reuse_speed(footfall, programs, analysed, folder)
        python = next(workload for workload in workloads if workload.name == "python")
        if wanted("traces"):
            trace_speed(footfall, programs, python, folder, options.repeat)
        if wanted("counters"):
            subprocess.run([programs / "counters"], check=True)
        if wanted("sampling"):
            recording_cost(footfall, programs, python, folder, options.repeat)
        if wanted("perf-data"):
            report_speed(footfall, python, folder, options.repeat)
        if wanted("xctrace"):
            xml_speed(footfall, folder, options.repeat)
        if wanted("ctf"):
            ctf_speed(footfall, folder, options.repeat)
        if wanted("calls"):
            call_cost(footfall, programs, folder, options.repeat)
        if wanted("waits"):
            wait_cost(footfall, programs, folder, options.repeat)
        if wanted("branches"):
            branch_cost(footfall, workloads, folder, options.repeat)
        if wanted("pt"):
            pt_speed(footfall, programs, workloads[:5], folder, options.repeat)
        if wanted("start"):
            start_up(footfall, folder)
        if wanted("jobs"):
            jobs_speed(footfall, analysed, folder, options.repeat)
        if wanted("many-threads"):
            thread_growth(footfall, programs, folder)
        if wanted("estimate"):
            estimate_error(footfall, analysed, folder)
        if wanted("ranks"):
            rank_costs(footfall, workloads, folder)
        if "quick-error" in (options.only or []):
            sampling_errors(footfall, workloads, options.build, folder)
        if "long" in (options.only or []):
            long_recording(footfall, workloads, folder)


if __name__ == "__main__":
    main()
