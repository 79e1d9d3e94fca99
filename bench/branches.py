"""Recording branches, beside Valgrind's own tools; and decoding Intel PT, beside a plain loop over libipt."""

import json
import statistics
import struct
import subprocess
import sys
from pathlib import Path

from measuring import MEGABYTE, measure, medians
from workloads import Workload


def branch_cost(footfall: str, workloads: list[Workload], folder: Path, repeat: int) -> None:
    prefixes = {"ours": [footfall, "record", "--branches", "--engine", "native", "-o", str(folder / "b.ffr"), "--"],
                "none": ["valgrind", "--tool=none"],
                "callgrind": ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder / 'callgrind.out'}"]}
    ratios: dict[str, list[float]] = {"none": [], "callgrind": []}
    for workload in workloads:
        usages = medians({name: prefix + workload.command for name, prefix in prefixes.items()}, repeat)
        for peer, row in ratios.items():
            row.append(usages["ours"].seconds / usages[peer].seconds)
        print(f"record --branches of {workload.name}: {usages['ours'].seconds:.2f} s, {ratios['none'][-1]:.2f}x"
              f" --tool=none, {ratios['callgrind'][-1]:.2f}x callgrind", flush=True)
    for peer, target in (("none", 0.8), ("callgrind", 1)):
        print(f"beside {peer}: geometric mean {statistics.geometric_mean(ratios[peer]):.2f}x (target {target}),"
              f" worst {max(ratios[peer]):.2f}x")


def code_in(sideband: Path) -> list[str]:
    """As pt_loop takes it."""
    words = []
    for line in sideband.read_text().splitlines():
        if line.startswith("meta"):
            continue
        path, base = line.split("\t")[1], int(line.split()[3], 16)
        elf = Path(path).read_bytes()
        table, count = struct.unpack_from("<Q", elf, 32)[0], struct.unpack_from("<H", elf, 56)[0]
        headers = [struct.unpack_from("<IIQQQQ", elf, table + 56 * number) for number in range(count)]
        loads = [header for header in headers if header[0] == 1]
        for _, flags, offset, address, _, size in loads:
            words += [path, str(offset), str(size), str(base + address - loads[0][3])] if flags & 1 else []
    return words


def pt_speed(footfall: str, programs: Path, workloads: list[Workload], folder: Path, repeat: int) -> None:
    prefix, report = folder / "ptout", folder / "pt.json"
    speeds = []
    for workload in workloads:
        measure([footfall, "record", "--branches", "--engine", "native", "--prefix", str(prefix), "--",
                 *workload.command])
        plain = [str(programs / "pt_loop"), f"{prefix}.0", *code_in(prefix.with_suffix(".sideband"))]
        usages = medians({"ours": [footfall, "report", f"{prefix}.0", "-o", str(report)], "plain": plain}, repeat)
        instructions = json.loads(report.read_text())["branches"]["instructions"]
        if instructions != int(subprocess.check_output(plain)):
            sys.exit(f"the two decoders count different instructions in {workload.name}")
        speeds.append(usages["plain"].seconds / usages["ours"].seconds)
        print(f"Intel PT of {workload.name}, {instructions / 1e6:.0f} M instructions in"
              f" {prefix.with_suffix('.0').stat().st_size / MEGABYTE:.0f} MB: {usages['ours'].seconds:.2f} s,"
              f" {speeds[-1]:.2f}x as fast as the plain loop", flush=True)
    print(f"geometric mean {statistics.geometric_mean(speeds):.2f}x (target 1.5), worst {min(speeds):.2f}x")
