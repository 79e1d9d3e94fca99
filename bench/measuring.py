"""Runs commands, and takes their time and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "1"}
MEGABYTE = 1e6


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int  # of the largest single process
    processor_seconds: float  # of all the processes that were waited for


def cachegrind(folder: Path) -> list[str]:
    """The peer of the memory analyses, to go before a command."""
    return ["valgrind", "--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={folder / 'cachegrind.out'}"]


def measure(command: list[str]) -> Usage:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"{command[0]} failed:\n{errors.read().decode(errors='replace')}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)


def medians(commands: dict[str, list[str]], repeat: int) -> dict[str, Usage]:
    """The commands run in turn, so that a busy spell hits all alike."""
    runs: dict[str, list[Usage]] = {name: [] for name in commands}
    for _ in range(repeat):
        for name, command in commands.items():
            runs[name].append(measure(command))
    return {name: Usage(statistics.median(run.seconds for run in usages), max(run.peak_bytes for run in usages),
                        statistics.median(run.processor_seconds for run in usages))
            for name, usages in runs.items()}
