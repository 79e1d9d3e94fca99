"""The native recorder keeps the counting rules, for instructions that have no plain address."""

import csv
from pathlib import Path

import pytest

FEATURES = set(Path("/proc/cpuinfo").read_text().split())


def at(size, *offsets):
    return [(offset, size) for offset in offsets]


# The reads and the writes in the buffer, in order, as offsets and sizes. Then come the numbers of reads and
# writes elsewhere, if there are any but the final `ret`.
AVX512 = {
    "whole_vector": (at(64, 0), at(64, 64)),
    "masked_load": (at(4, 64, 72, 124), []),
    "masked_store": ([], at(8, 136, 184)),
    "masked_bytes": ([], at(1, 0, 32, 63)),
    "masked_short_vector": (at(4, 4), []),
    "masked_arithmetic": (at(8, 16, 24), []),
    "masked_widening": (at(1, 1, 3), []),
    "masked_narrowing": ([], at(2, 2, 6)),
    "empty_mask": ([], []),
    "compress": ([], at(4, 8, 12, 16)),
    "expand": (at(8, 8, 16), []),
    "broadcast": (at(4, 4) + at(8, 16), []),
    "wide_gather": (at(4, 24, -8, 40, 40, -144), [], 1, 0),
    "scatter": ([], at(8, 40, -24, 320), 1, 0),
}
AVX2 = {
    "gather": (at(4, 20, 36, 8), [], 2, 0),
    "gather_doubles": (at(8, 40, -24, 72, 72), [], 1, 0),
    "moves_by_sign": (at(4, 0, 12, 28), at(8, 72, 88), 1, 0),
}
BASELINE = {
    "copy_up": (at(1, *range(100, 150)), at(1, *range(50))),
    "copy_down": (at(8, *range(100, 60, -8)), at(8, *range(0, -40, -8))),
    "fill_up": ([], at(4, *range(0, 4000, 4))),
    "fill_down": ([], at(2, *range(0, -14, -2))),
    "compare_up": (at(1, 0, 1, 2, 3, 100, 101, 102, 103), at(1, 103)),
    "compare_down": (at(4, 0, -4, -8, 100, 96, 92), []),
    "scan_up": (at(1, *range(7)), at(1, 6)),
    "scan_down": (at(2, 0, -2, -4), at(2, -4)),
    "no_steps": ([], []),
    "single_steps": (at(4, 100) + at(2, 104), at(4, 0) + at(1, 4)),
    "translate": (at(1, 200), []),
    "frame": (at(8, -8), at(8, -8)),
    "nested_frame": (at(8, 56), at(8, -8, -16, -24)),
    "pop_to_memory": (at(8, 8), at(8, 16), 1, 1),
    "pop_to_the_stack": (at(8, 0), at(8, 24)),
    "far_bits": (at(8, 128) + at(4, -8), at(4, -8)),
    "thread_local_operands": (at(4, 8) + at(8, 16), at(8, 16), 1, 0),
    "x87": (at(4, 0) + at(8, 8) + at(10, 16), at(10, 16) + at(2, 32, 34)),
}


@pytest.mark.parametrize("cases, features", [
    (AVX512, {"avx512f", "avx512bw", "avx512vl"}), (AVX2, {"avx2"}), (BASELINE, set())],
    ids=["avx512", "avx2", "baseline"])
def test_known_accesses(footfall, program, cases, features):
    if features - FEATURES:
        pytest.skip(f"the processor has no {', '.join(sorted(features - FEATURES))}")
    report = footfall.run("--engine", "native", "--isa", "host", "--",
                          program("native/known_counts.c", "-rdynamic", "-ldl"), *cases)
    assert report["losses"] == []
    table = footfall("convert", "--to", "csv", *(f"--only-function={name}" for name in cases), "live.ffr").stdout
    rows = list(csv.DictReader(table.splitlines()))

    def accesses(kind, buffer):
        places = [(int(row["address"], 16) - int(buffer, 16), int(row["size"]))
                  for row in rows if row["mem_op"] == kind]
        return [(offset, size) for offset, size in places if -2048 <= offset < 6144]

    found, expected = {}, {}
    for name, buffer in zip(cases, report.stdout.split(), strict=True):
        reads, writes, other_reads, other_writes = (*cases[name], 0, 0)[:4]
        expected[name] = (len(reads) + other_reads + 1, len(writes) + other_writes), reads, writes
        found[name] = report.counts(name), accesses("READ", buffer), accesses("WRITE", buffer)
        if name.startswith("compare"):
            # The rules do not say which of a step's two reads comes first.
            found[name][1].sort(key=lambda access: access[0] > 50)
    assert found == expected


def test_a_repeated_instruction_counts_once(footfall, program):
    footfall.run("--engine", "native", "--", program("native/known_counts.c", "-rdynamic", "-ldl"), "fill_up")
    assert footfall.report("live.ffr", "--only-function", "fill_up").memory["instructions"] == 3
