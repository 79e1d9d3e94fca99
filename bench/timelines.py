"""Reading CTF beside Babeltrace, tracing calls beside uftrace and LTTng, and tracing waits beside a native run."""

import os
import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from measuring import ENVIRONMENT, MEGABYTE, medians

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "timeline"))
from lttng_session import trace_calls  # type: ignore[import]  # noqa: E402
from made_up_ctf import MadeUpTrace  # type: ignore[import]  # noqa: E402

CPUS = 8
EVENTS_IN_TURN = 8


def write_session(folder: Path, events: int) -> None:
    """In each turn a thread is woken, runs, and makes two calls and a system call."""
    dice = random.Random(1)
    kernel, user = MadeUpTrace("kernel"), MadeUpTrace("ust")
    running = [0] * CPUS
    for turn in range(events // EVENTS_IN_TURN):
        cpu, time = turn % CPUS, turn * 10_000 + dice.randrange(1000)
        tid, function = 100 * cpu + 1 + (turn // CPUS) % 25, 0x1000 + 16 * dice.randrange(500)
        kernel.wake(time, cpu, tid)
        kernel.switch(time + dice.randrange(1, 900), cpu, running[cpu], tid)
        running[cpu] = tid
        user.call(time + 1000, cpu, function)
        user.call(time + dice.randrange(1001, 2000), cpu, 0x10)
        kernel.add(time + 2000, cpu, "syscall_entry_read", fd=3, buf=0x7000, count=4096)
        kernel.add(time + dice.randrange(3000, 4000), cpu, "syscall_exit_read", ret=4096)
        user.leave(time + 4000, cpu, 0x10)
        user.leave(time + dice.randrange(5000, 9000), cpu, function)
    kernel.write(folder / "kernel")
    user.write(folder / "ust")


def ctf_speed(footfall: str, folder: Path, repeat: int) -> None:
    events = 1_000_000
    session, page = folder / "session", folder / "timeline.html"
    write_session(session, events)
    usages = medians({"ours": [footfall, "report", str(session)],
                      "page": [footfall, "report", str(session), "-o", str(page)],
                      "theirs": ["babeltrace2", "-o", "dummy", str(session)]}, repeat)
    ours = usages["ours"]
    print(f"report on {events:,} CTF events: {ours.seconds:.2f} s, {ours.seconds / usages['theirs'].seconds:.2f}x"
          f" babeltrace2 -o dummy (target 1.3); their page takes {usages['page'].seconds:.2f} s and"
          f" {page.stat().st_size / MEGABYTE:.1f} MB\n", flush=True)


def call_cost(footfall: str, programs: Path, folder: Path, repeat: int) -> None:
    """By the program's own wall clock, which takes in any wait for the tracer."""
    calls = 5_000_000
    command = [str((programs / "tiny_calls").resolve()), str(calls)]
    recording = folder / "calls.ffr"

    def under(*tracer: str) -> float:
        return float(subprocess.run([*tracer, *command], env=ENVIRONMENT, check=True, capture_output=True).stdout)

    runs = []
    for _ in range(2 * repeat - 1):
        runs.append((under(footfall, "record", "--timeline", "-o", str(recording), "--"),
                     under("uftrace", "record", "--no-libcall", "-d", str(folder / "uftrace")),
                     float(trace_calls(folder, *command))))
        for name in ("uftrace", "trace"):
            shutil.rmtree(folder / name)
    ours, uftrace, lttng = (statistics.median(column) for column in zip(*runs))
    reading = medians({"report": [footfall, "report", str(recording)]}, repeat)["report"]
    print(f"A traced call: {ours:.0f} ns and {recording.stat().st_size / calls:.2f} bytes;"
          f" {ours / uftrace:.2f}x uftrace's"
          f" {uftrace:.0f} ns (target 1), {ours / lttng:.2f}x LTTng-UST's {lttng:.0f} ns (target 0.33). report on"
          f" {calls:,} takes {reading.seconds:.2f} s and {reading.peak_bytes / MEGABYTE:.0f} MB\n", flush=True)


def wait_cost(footfall: str, programs: Path, folder: Path, repeat: int) -> None:
    """By the program's own wall clock. Its turns are first made as long as 10,000 blocks a second need."""
    program = str((programs / "blocking").resolve())
    record = [footfall, "record", "--timeline", "-o", str(folder / "waits.ffr"), "--"]

    def turn(tracer: list[str], turns: int, steps: int) -> float:
        return float(subprocess.run([*tracer, program, str(turns), str(steps)], env=ENVIRONMENT, check=True,
                                    capture_output=True).stdout)

    steps = 100_000
    for _ in range(4):
        steps = round(steps * 100_000 / turn([], 2000, steps))
    tracers: dict[str, list[str]] = {"natively": [], "as this user": record}
    if os.geteuid() == 0:
        tracers = {"natively": [], "as root": record,
                   "without privileges": ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *record]}
    runs = [[turn(tracer, 10_000, steps) for tracer in tracers.values()] for _ in range(2 * repeat + 1)]
    native = statistics.median(run[0] for run in runs)
    ratios = [f"{statistics.median(run[column] / run[0] for run in runs):.2f}x {name}"
              for column, name in enumerate(tracers) if column > 0]
    print(f"record --timeline on a program that blocks {1e9 / native:,.0f} times a second: {', '.join(ratios)}"
          " (target 1.1)\n", flush=True)
