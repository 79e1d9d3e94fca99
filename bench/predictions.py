"""Compares the time model's predictions with the clock. docs/time.md explains the figures."""

import itertools
import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import ENVIRONMENT, medians

LEAST_RUNS = 5


@dataclass(frozen=True)
class Kernel:
    name: str
    real_ns: float
    calibrated_ns: float
    default_ns: float

    @property
    def factor(self) -> float:
        return max(self.calibrated_ns / self.real_ns, self.real_ns / self.calibrated_ns)


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], env=ENVIRONMENT, check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def calibrate(footfall: str, folder: Path) -> Path:
    """The environment has no home, so the costs apply only where --machine names their file."""
    start = time.perf_counter()
    subprocess.run([footfall, "doctor", "--calibrate", "-o", folder / "costs.json"], env=ENVIRONMENT, check=True,
                   stderr=subprocess.DEVNULL)
    print(f"Calibration took {time.perf_counter() - start:.1f} s (target: under 10)")
    return folder / "costs.json"


def memory_of(footfall: str, *arguments: object) -> Any:
    return json.loads(output_of(footfall, "report", "-q", "--format", "json", "--top", 3, *arguments))["memory"]


def measure_kernels(footfall: str, program: Path, costs: Path, repeat: int) -> list[Kernel]:
    names = output_of(program).split()
    rounds = [[int(output_of(program, name)) for name in names] for _ in range(max(repeat, LEAST_RUNS))]
    recording = costs.with_name("kernel.ffr")
    kernels = []
    for name, times in zip(names, zip(*rounds)):
        output_of(footfall, "record", "-q", "--only-function", "timed_part", "-o", recording, "--", program, name)
        kernels.append(Kernel(name, statistics.median(times),
                              memory_of(footfall, recording, "--machine", costs)["time"]["predicted_ns"],
                              memory_of(footfall, recording)["time"]["predicted_ns"]))
    return kernels


def print_half(title: str, kernels: list[Kernel]) -> None:
    print(f"\n{title:<24}{'real, ms':>10}{'calibrated':>12}{'default':>10}")
    for one in kernels:
        print(f"{one.name:<24}{one.real_ns / 1e6:10.1f}{one.calibrated_ns / one.real_ns:11.2f}x"
              f"{one.default_ns / one.real_ns:9.2f}x")
    errors = [abs(one.calibrated_ns / one.real_ns - 1) for one in kernels]
    print(f"Within a factor of two: {sum(one.factor <= 2 for one in kernels)} of {len(kernels)} (target: 90%)")
    print(f"Median error: {statistics.median(errors):.0%} (target: 30%)")
    print_order("Pairs", kernels)


def print_order(title: str, kernels: list[Kernel]) -> None:
    pairs = [(a, b) for a, b in itertools.permutations(kernels, 2) if a.real_ns >= 3 * b.real_ns]
    print(f"{title} that differ threefold, in the right order by default costs: "
          f"{sum(a.default_ns > b.default_ns for a, b in pairs)} of {len(pairs)} (target: 95%)")


def compare_gains(footfall: str, examples: Path, costs: Path, repeat: int) -> None:
    print(f"\n{'Gain of each example':<24}{'real':>8}{'calibrated':>16}{'default':>16}")
    for slow in sorted(examples.glob("*-slow")):
        kind = slow.name.removesuffix("-slow")
        times = medians({form: [str(examples / f"{kind}-{form}")] for form in ("slow", "mended")},
                        max(repeat, LEAST_RUNS))
        real = times["slow"].seconds / times["mended"].seconds
        recording = costs.with_name("example.ffr")
        output_of(footfall, "record", "-q", "-o", recording, "--", slow)
        row = f"{kind:<24}{real:8.2f}"
        for memory in (memory_of(footfall, recording, "--machine", costs), memory_of(footfall, recording)):
            gains = [one["gain"] for one in memory["findings"] if one["kind"] == kind]
            words = f"{gains[0]['low']:.2f} to {gains[0]['high']:.2f}" if gains else "none"
            row += f"{words:>15}{' ' if gains and gains[0]['low'] <= real <= gains[0]['high'] else '!'}"
        print(row)


def predictions(footfall: str, build: Path, folder: Path, repeat: int) -> None:
    costs = calibrate(footfall, folder)
    kernels = measure_kernels(footfall, build / "bench" / "kernels", costs, repeat)
    print_half("Kernels for fitting", kernels[::2])
    print_half("The other kernels", kernels[1::2])
    print_order("\nPairs of any two kernels", kernels)
    compare_gains(footfall, build / "examples", costs, repeat)
