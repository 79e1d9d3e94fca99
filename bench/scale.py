"""Threads, estimates, many ranks and a very long recording. docs/scale.md explains them."""

import json
import re
import statistics
import subprocess
from pathlib import Path
from typing import Any

from measuring import ENVIRONMENT, MEGABYTE, cachegrind, measure, medians
from workloads import Workload

RATES = ("0.1", "0.01", "0.001")
RANKS = 1000


def recording_of(footfall: str, workload: Workload, folder: Path) -> str:
    path = folder / f"whole-{workload.name}.ffr"
    if not path.exists():
        measure([footfall, "record", "-o", str(path), "--", *workload.command])
    return str(path)


def section_of(report: Path, name: str = "memory") -> Any:
    return json.loads(report.read_text())[name]


def start_up(footfall: str, folder: Path) -> None:
    usages = medians({"run": [footfall, "run", "--engine", "native", "--", "true"],
                      "cachegrind": [*cachegrind(folder), "true"]}, 9)
    ours, peer = usages["run"].seconds, usages["cachegrind"].seconds
    print(f"`footfall run -- true` takes {ours:.3f} s, {ours / peer:.2f}x cachegrind's {peer:.3f} s (target 0.5)\n")


def jobs_speed(footfall: str, workloads: list[Workload], folder: Path, repeat: int) -> None:
    print(f"`report`: seconds with --jobs 1 and 2, median of {repeat}")
    gains = []
    for workload in workloads:
        report = [footfall, "report", recording_of(footfall, workload, folder)]
        usages = medians({jobs: [*report, "--jobs", jobs, "-o", str(folder / f"{jobs}.json")] for jobs in "12"}, repeat)
        if (folder / "1.json").read_bytes() != (folder / "2.json").read_bytes():
            raise SystemExit(f"the two reports of {workload.name} differ")
        gains.append(usages["1"].seconds / usages["2"].seconds)
        print(f"{workload.name:<8} {usages['1'].seconds:>6.2f} {usages['2'].seconds:>6.2f} {gains[-1]:>5.2f}x",
              flush=True)
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}x (target 1.6), worst {min(gains):.2f}x\n")


def thread_growth(footfall: str, programs: Path, folder: Path) -> None:
    print("`report` on many threads: one at a time, or all at once with each reading 1 MiB")
    recording, report = str(folder / "threads.ffr"), folder / "report.json"
    for how, threads in (("in-turn", 600), ("in-turn", 6000), ("together", 50), ("together", 500)):
        measure([footfall, "record", "-o", recording, "--", str(programs / "many_threads"), how, str(threads)])
        usage = measure([footfall, "report", recording, "-o", str(report)])
        print(f"{threads:>5} {how:<9} {usage.seconds:>5.2f} s {usage.peak_bytes / MEGABYTE:>4.0f} MB;"
              f" JSON {report.stat().st_size / MEGABYTE:.0f} MB", flush=True)
    print()


def estimate_error(footfall: str, workloads: list[Workload], folder: Path) -> None:
    print("--estimate: the error of the miss rate in percentage points, and of the misses as a share of them")
    print("workload  rate   lines  mean points  worst points  median share  worst share  within 2 s.e.  speed")
    path = folder / "report.json"
    for workload in workloads:
        report = [footfall, "report", recording_of(footfall, workload, folder), "-o", str(path)]
        seconds = measure(report).seconds
        exact = {point["lines"]: point["misses"] for point in section_of(path)["miss_curve"]}
        for rate in RATES:
            gain = seconds / measure([*report, "--estimate", rate]).seconds
            memory = section_of(path)
            pairs = [(point, exact[point["lines"]]) for point in memory["miss_curve"] if point["lines"] in exact]
            points = [100 * abs(point["misses"] - misses) / memory["touches"] for point, misses in pairs]
            shares = [abs(point["misses"] - misses) / misses for point, misses in pairs]
            within = statistics.mean(abs(point["misses"] - misses) <= 2 * point["standard_error"]
                                     for point, misses in pairs)
            print(f"{workload.name:<8} {rate:>5} {memory['estimate']['sampled_lines']:>7}"
                  f" {statistics.mean(points):>12.3f} {max(points):>13.3f} {statistics.median(shares):>13.1%}"
                  f" {max(shares):>12.1%} {within:>14.0%} {gain:>5.1f}x", flush=True)
    print()


def message_bytes(footfall: str, inputs: list[str]) -> int:
    """What the second of two ranks sends to the first, by Open MPI's own count."""
    done = subprocess.run(
        ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", "--mca", "pml_monitoring_enable", "2",
         "--mca", "pml_monitoring_enable_output", "1", footfall + "-mpi", "report", *inputs, "-o", "/dev/null"],
        env=ENVIRONMENT, capture_output=True, text=True, check=True)
    return int(re.findall(r"(?m)^E\s+1\s+0\s+(\d+) bytes", done.stdout)[0])


def rank_costs(footfall: str, workloads: list[Workload], folder: Path) -> None:
    """Where the time goes beside the analysis itself, by footfall's own sampler."""
    steps = {"plan_work": "plan", "pack_counts": "pack", "CountMerger::add": "add", "add_memory_results": "summarise",
             "render_json": "print"}
    by_name = {workload.name: workload for workload in workloads}
    brief = str(folder / "brief.ffr")
    measure([footfall, "record", "--limit", "2M", "--stop-at-limit", "-o", brief, "--", *by_name["sqlite3"].command])
    report, samples, profile = folder / "report.json", str(folder / "samples.ffr"), folder / "profile.json"
    for title, inputs in (("2 recordings of Python", [recording_of(footfall, by_name["python"], folder)] * 2),
                          (f"{RANKS} recordings of 2 M accesses of sqlite3", [brief] * RANKS)):
        usage = measure([footfall, "record", "--samples", "-o", samples, "--",
                         footfall, "report", *inputs, "-o", str(report)])
        measure([footfall, "report", samples, "-o", str(profile)])
        functions = section_of(profile, "profile")["functions"]
        totals = {step: sum(row["total"] for row in functions if row["name"].startswith("footfall::" + name))
                  for name, step in steps.items()}
        times = ", ".join(f"{step} {total / 1e9:.2f} s" for step, total in totals.items())
        print(f"{title}: {usage.seconds:.1f} s and {usage.peak_bytes / MEGABYTE:.0f} MB; of processor time, {times};"
              f" half of them in one message {message_bytes(footfall, inputs) / MEGABYTE:.1f} MB;"
              f" JSON {report.stat().st_size / MEGABYTE:.0f} MB", flush=True)
    print()


def long_recording(footfall: str, workloads: list[Workload], folder: Path) -> None:
    """gzip on ever more of its text. The longest takes 6 GB of disk."""
    *gzip, text = next(workload for workload in workloads if workload.name == "gzip").command
    longer, recording, report = folder / "longer.txt", folder / "long.ffr", folder / "report.json"
    print("accesses  record: ns each  MB  report: ns each  MB")
    for copies in (1, 6, 55):
        with longer.open("wb") as out:  # in pieces, since a child's peak memory starts from this process's
            out.writelines([Path(text).read_bytes()] * copies)
        usages = [measure([footfall, "record", "-o", str(recording), "--", *gzip, str(longer)]),
                  measure([footfall, "report", str(recording), "-o", str(report)])]
        accesses = section_of(report)["reads"] + section_of(report)["writes"]
        print(f"{accesses / 1e9:>6.2f} G" + "".join(
            f" {usage.seconds * 1e9 / accesses:>16.1f} {usage.peak_bytes / MEGABYTE:>3.0f}" for usage in usages))
    recording.unlink()
    print()
