"""How long a server's client waits while footfall attaches and leaves."""

import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from measuring import ENVIRONMENT

ROUNDS = 9
WATCHED_SECONDS = 1.0

# Each answers a line of its input with a line.
SERVERS = {
    "cat": (["cat"], "ping"),
    "sqlite3": (["sqlite3", ":memory:"], "SELECT upper(printf('%d', 6 * 7)) WHERE 'ping' LIKE 'p%';"),
    "python": (["/usr/bin/python3", "-uc", "import json, sys\nfor line in sys.stdin: print(json.loads(line))"],
               '{"ping": [1, 2.5, "three"]}'),
}


def longest_wait(ask: Callable[[], object], is_over: Callable[[], bool]) -> float:
    longest = 0.0
    while not is_over():
        start = time.perf_counter()
        ask()
        longest = max(longest, time.perf_counter() - start)
        time.sleep(0.001)
    return longest


def waits_of_one_attaching(footfall: str, folder: Path, pid: int, ask: Callable[[], object]) -> tuple[float, float]:
    with subprocess.Popen([footfall, "run", "-q", "-o", str(folder / "attached.txt"), "--attach", str(pid)],
                          stderr=subprocess.DEVNULL, env=ENVIRONMENT) as watcher:
        end = time.monotonic() + WATCHED_SECONDS
        attaching = longest_wait(ask, lambda: time.monotonic() > end)
        watcher.send_signal(signal.SIGINT)
        leaving = longest_wait(ask, lambda: watcher.poll() is not None)
    if not (folder / "attached.txt").exists():
        raise SystemExit("footfall could not attach")
    (folder / "attached.txt").unlink()
    return attaching, leaving


def print_waits(footfall: str, folder: Path, name: str, pid: int, ask: Callable[[], object]) -> None:
    ask()
    waits = [waits_of_one_attaching(footfall, folder, pid, ask) for _ in range(ROUNDS)]
    print(f"  {name:12}" + "".join(f"{1000 * statistics.median(part):9.1f}{1000 * max(part):9.1f}"
                                   for part in zip(*waits)), flush=True)


def attaching_pauses(footfall: str, folder: Path) -> None:
    print(f"`run --attach`: the longest request in each of {ROUNDS} attachings, in ms (target 50)")
    print(f"  {'':12}{'attaching':>9}{'worst':>9}{'leaving':>9}{'worst':>9}")
    for name, (command, request) in SERVERS.items():
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                              env=ENVIRONMENT) as server:
            def ask() -> None:
                assert server.stdin and server.stdout
                print(request, file=server.stdin, flush=True)
                if not server.stdout.readline():
                    raise SystemExit(f"{name} has ended")

            print_waits(footfall, folder, name, server.pid, ask)
    print()
