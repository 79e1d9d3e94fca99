"""The counting rules, on programs whose counts are known."""

import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

needs_avx2 = pytest.mark.skipif(
    "avx2" not in Path("/proc/cpuinfo").read_text(), reason="the processor has no AVX2")

# Instructions, then reads and writes by size; all without the final `ret`.
CASES = {
    "nothing": (0, {}, {}),
    "each_size": (14, *[dict.fromkeys([1, 2, 4, 8, 16, 32, "other"], 1)] * 2),
    "read_modify_write": (1, {4: 1}, {4: 1}),
    "unused_loads": (5, {4: 4}, {}),
    "folded_reads": (4, {4: 3}, {4: 3}),
    "prefetches": (4, {}, {}),
    "line_crossing": (1, {4: 1}, {}),
    "atomics": (5, {4: 4}, {4: 4}),
    "register_bit_tests": (4, {}, {}),
    "split_vectors": (4, {8: 1, 16: 1, 32: 2}, {}),
    "gather": (3, {32: 1, 4: 3}, {}),
    "masked_moves": (3, {32: 1, 4: 3}, {4: 3}),
    "many_masked_moves": (101, {32: 1}, {4: 300}),
    "masked_bytes": (7, {16: 1, 8: 1}, {1: 12}),
    "repeated_move": (3, {1: 100}, {1: 100}),
    "repeated_never": (2, {}, {}),
    "repeated_compare": (5, {1: 14}, {1: 2}),
    "saved_state": (6, {"other": 2}, {"other": 2}),
    "stack_operations": (4, {8: 3}, {8: 3}),
    "counted_loop": (3001, {4: 1000}, {}),
}


def sizes(counts):
    return +Counter({str(size): count for size, count in counts.items()})


@needs_avx2
def test_each_instruction_counts_by_the_rules(footfall, program, engine):
    whole = footfall.run("--", program("instructions.S", "-nostdlib", "-static"))
    assert {row["name"] for row in whole.memory["functions"]} == {"_start", *CASES}
    found, expected = {}, {}
    for name, (instructions, reads, writes) in CASES.items():
        memory = footfall.report("live.ffr", "--only-function", name).memory
        found[name] = memory["instructions"], sizes(memory["read_sizes"]), sizes(memory["write_sizes"])
        expected[name] = instructions + 1, sizes(reads) + sizes({8: 1}), sizes(writes)
    assert found == expected

    crossing = footfall.report("live.ffr", "--only-function", "line_crossing").memory
    assert (crossing["reads"], crossing["touches"], crossing["footprint_lines"]) == (2, 3, 3)


@needs_avx2
def test_only_the_listed_instructions_differ_from_a_disassembler(footfall, program, engine):
    oracle = footfall.build / "tests" / "operand_oracle"
    footfall("record", "-o", "all.ffr", "--", oracle, "evex" if engine == "native" else "execute")
    count, *differences = subprocess.check_output(
        [oracle, "check", footfall.folder / "all.ffr"], text=True).splitlines()
    assert int(count.split()[0]) > 700
    if engine == "native":
        # The disassembler cannot know the size of their area.
        assert [line for line in differences if not line.startswith(("xsave", "xrstor"))] == []
        return
    table = (footfall.root / "docs" / "counting.md").read_text().split("### Under Valgrind")[1].split("\n## ")[0]
    listed = re.findall(r"`(\w+)`", table)
    assert [line for line in differences if line.split(":")[0] not in listed] == []


def cachegrind_counts(path):
    counts, events, function = defaultdict(Counter), [], None
    for line in path.read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fn="):
            function = line[3:].split(".")[0]
        elif line[:1].isdigit():
            counts[function].update(dict(zip(events, map(int, line.split()[1:]))))
    return counts


def test_functions_agree_with_cachegrind(footfall, program):
    kernels = program("kernels.c", "-gdwarf-4", "-no-pie")
    out = footfall.folder / "cachegrind.out"
    subprocess.run(["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64",
                    f"--cachegrind-out-file={out}", kernels], check=True, capture_output=True)
    theirs = cachegrind_counts(out)
    ours = footfall.run("--cache", "L1=32K:8,L2=1M:16", "--", kernels)

    # Cachegrind counts a read-modify-write as a read alone.
    for name, modifies in {"transpose": 0, "scatter": 0, "tally": 20000, "compare": 0}.items():
        assert ours.counts(name) == (theirs[name]["Dr"], theirs[name]["Dw"] + modifies), name
        part = footfall.report("live.ffr", "--cache", "L1=32K:8", "--only-function", name).memory
        assert part["instructions"] == theirs[name]["Ir"], name
        if name != "compare":  # whose heap addresses differ
            misses = theirs[name]["D1mr"] + theirs[name]["D1mw"]
            assert part["caches"][0]["misses"] == pytest.approx(misses, rel=0.005, abs=3), name


def test_a_sweep_misses_as_arithmetic_says(footfall, program):
    footfall.run("--", program("processes.c"))
    memory = footfall.report("live.ffr", "--only-function", "sweep", "--cache", "L1=4K:4,L2=1M:16").memory
    assert (memory["reads"], memory["writes"], memory["footprint_lines"]) == (1, 1000, 1001)
    assert [cache["write_misses"] for cache in memory["caches"]] == [1000, 1000]
    assert memory["reuse"]["cold"] == 1000
    assert memory["working_set"][6]["max_lines"] == 64


def test_two_runs_of_one_program_give_the_same_counts(footfall, program, engine):
    first, second = (footfall.run("--jobs", jobs, "--", program("kernels.c")).memory for jobs in (1, 3))
    for key in ("instructions", "functions", "lines", "caches", "miss_curve", "working_set"):
        assert first[key] == second[key], key
