"""The time of `run --quick`, and how well it agrees with an exact run."""

import json
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from measuring import measure
from workloads import SQL, Workload, write_source

NATIVE_SECONDS = 10.0
EXAMPLES = ["bandwidth", "false-sharing", "large-stride", "low-line-use", "pointer-chasing"]
LEAST_SHARE = 0.1

Memory = dict[str, Any]
Repeated = Callable[[int], list[str]]


class Share(NamedTuple):
    share: float
    margin: float


ABSENT = Share(0, 0)


def repeated_programs(workloads: list[Workload], build: Path, folder: Path) -> dict[str, Repeated]:
    """Each gives the command for a number of rounds."""
    commands = {workload.name: workload.command for workload in workloads}

    def compiler(rounds: int) -> list[str]:
        write_source(folder / "long.c", 8 * rounds)
        return [*commands["compiler"][:4], str(folder / "long.c"), "-o", str(folder / "long.s")]

    def example(name: str) -> Repeated:
        return lambda rounds: [str(build / "examples" / f"{name}-slow"), str(rounds)]

    python, _, script, prose = commands["python"]
    one_round = f"runpy.run_path({script!r}, run_name='__main__')"
    return {
        "gzip": lambda rounds: [*commands["gzip"], *(rounds - 1) * [prose]],
        "sqlite3": lambda rounds: ["sqlite3", ":memory:", *rounds * [SQL + "DROP TABLE t;"]],
        "python": lambda rounds: [python, "-S", "-c", f"import runpy\nfor _ in range({rounds}): {one_round}", prose],
        "compiler": compiler,
        "random": lambda rounds: [*commands["random"], str(20_000_000 * rounds)],
        **{name: example(name) for name in EXAMPLES},
    }


def shares(memory: Memory) -> dict[tuple[str, str, str], Share]:
    whole = max(memory["time"]["stall_ns"], 1)
    return {(table, row["name"], row.get("module", "")):
            Share(row["stall_ns"] / whole, row.get("stall_share_margin", 0))
            for table in ("functions", "objects") for row in reversed(memory[table])}


def first_finding(memory: Memory) -> tuple[str, str, int] | None:
    return next(((row["kind"], row["function"], row["line"]) for row in memory["findings"]), None)


def top_objects(memory: Memory) -> set[str]:
    """The first three, but for those with under 1% of the stall, whose order is chance."""
    return {row["name"] for row in memory["objects"][:3] if row["stall_ns"] >= memory["time"]["stall_ns"] / 100}


def report_on(footfall: str, folder: Path, *words: str) -> tuple[float, Memory]:
    path = folder / "bursts.json"
    seconds = measure([footfall, "run", "-o", str(path), *words]).seconds
    return seconds, json.loads(path.read_text())["memory"]


def long_commands(workloads: list[Workload], build: Path, folder: Path) -> Iterator[tuple[str, list[str]]]:
    for name, command in repeated_programs(workloads, build, folder).items():
        subprocess.run(command(1), stdout=subprocess.DEVNULL, check=True)
        each = max(measure(command(5)).seconds - measure(command(1)).seconds, 1e-3) / 4
        yield name, command(round(1.1 * NATIVE_SECONDS / each))


def sampled_runs(footfall: str, workloads: list[Workload], build: Path, folder: Path) -> None:
    print("`run --quick`: its time as a ratio to the native time (target 1.5)")
    print(f"  {'':18}{'native s':>9}{'ratio':>7}{'bursts':>8}{'first margin':>14}")
    ratios = []
    for name, command in long_commands(workloads, build, folder):
        native = measure(command).seconds
        seconds, quick = report_on(footfall, folder, "--quick", "--", *command)
        ratios.append(seconds / native)
        print(f"  {name:18}{native:9.1f}{ratios[-1]:7.2f}{quick['bursts']['count']:8}"
              f"{100 * quick['objects'][0]['stall_share_margin']:14.1f}", flush=True)
    print(f"  {'geometric mean':27}{statistics.geometric_mean(ratios):7.2f}\n")


def sampling_errors(footfall: str, workloads: list[Workload], build: Path, folder: Path) -> None:
    """The exact runs take minutes each. A shorter one will not do, since page faults die away as a program runs."""
    print("`run --quick` against an exact run of the same command (target: the same, and within 5 points)")
    print(f"  {'':18}{'finding':>9}{'objects':>9}{'worst share':>13}{'within margin':>15}")
    for name, command in long_commands(workloads, build, folder):
        _, exact = report_on(footfall, folder, "--", *command)
        _, quick = report_on(footfall, folder, "--quick", "--", *command)
        expected, found = shares(exact), shares(quick)
        errors = {key: abs(expected.get(key, ABSENT).share - found.get(key, ABSENT).share)
                  for key, row in [*expected.items(), *found.items()] if row.share > LEAST_SHARE}
        covered = sum(error <= found.get(key, ABSENT).margin for key, error in errors.items())
        same = ["same" if part(exact) == part(quick) else "other" for part in (first_finding, top_objects)]
        print(f"  {name:18}{same[0]:>9}{same[1]:>9}{100 * max(errors.values(), default=0):13.1f}"
              f"{f'{covered} of {len(errors)}':>15}", flush=True)
    print()
