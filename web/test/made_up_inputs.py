"""Writes the made-up traces of the page's tests: made_up_inputs.py KIND [ARGUMENT] makes the file or folder KIND."""

import pathlib
import re
import subprocess
import sys

TESTS = pathlib.Path(__file__).parents[2] / "tests"
sys.path += [str(TESTS), str(TESTS / "timeline"), str(TESTS / "profile")]

import test_memory_samples as mem  # noqa: E402
from made_up_ctf import MadeUpTrace  # noqa: E402
from test_ctf import pair  # noqa: E402


def two_threads(out, system_call):
    for trace in pair(enter=f"syscall_entry_{system_call}"):
        trace.write(out / trace.settings["domain"])


def only_calls(out):
    pair()[1].write(out)


def many_threads(out, count):
    """Each thread runs once. rcu_preempt runs least of all, but most often."""
    kernel, time, names = MadeUpTrace("kernel"), 100, {0: "swapper", 8: "rcu_preempt"}
    for tid in range(1000, 1000 + int(count)):
        kernel.switch(time, tid % 2, 0, tid)
        kernel.switch(time := time + 1000 + tid, tid % 2, tid, 0)
    for _ in range(9):
        for old, new, gap in (0, 8, 5), (8, 0, 1):
            kernel.add(time := time + gap, 0, "sched_switch", prev_comm=names[old], prev_tid=old, prev_state=1,
                       next_comm=names[new], next_tid=new)
    kernel.write(out)


def accesses(out, app):
    """As from perf c2c: two threads share a cache line of `counts`, and one also reads 40 pages."""
    symbols = {name: int(address, 16) for address, name in
               re.findall(r"(?m)^(\w+) \w (\w+)", subprocess.check_output(["nm", app], text=True))}
    data = mem.memory_file((mem.LOADS, mem.STORES))
    data.name(0, 7, "app", True)
    data.map(0, 7, 0x401000, 0x1000, app, 0x1000)
    data.map_data(0, 7, 0x404000, 0x1000, app, 0x3000)
    data.build_ids[app] = subprocess.check_output(["readelf", "-n", app], text=True).split("ID: ")[1][:40]
    samples = [(7, "bump", symbols["counts"], 210, mem.LOAD | mem.HIT | mem.L3 | mem.HITM)] * 31
    samples += [(8, "bump", symbols["counts"] + 8, 430, mem.LOAD | mem.HIT | mem.L3 | mem.HITM | mem.LOCKED)] * 17
    samples += [(7, "bump", symbols["counts"], 0, mem.STORE | mem.MISS | mem.L1)] * 13
    samples += [(7, "main", 0x9000000 + 4096 * page, 600 + page, mem.LOAD | mem.HIT | mem.RAM | mem.TLB_MISS)
                for page in range(40)]
    for time, (tid, function, address, latency, source) in enumerate(samples):
        data.sample(time + 1, 7, symbols[function], 1000, event=1 if source & mem.STORE else 0, tid=tid,
                    address=address, weight=latency, source=source)
    out.write_bytes(data.file())


globals()[sys.argv[1]](pathlib.Path(sys.argv[1]), *sys.argv[2:])
