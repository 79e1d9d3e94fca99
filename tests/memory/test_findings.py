"""Planted faults are found, and their clean twins are not."""

import pytest

CACHE = ("--cache", "L1=32K:8,L2=256K:8,L3=8M:16")
EXAMPLES = {"large-stride": "sum += matrix", "pointer-chasing": "sum += node->value",
            "low-line-use": "sum += particles", "conflict-misses": "+= channel",
            "false-sharing": "atomic_fetch_add", "capacity": "+= pass", "bandwidth": "heights[i] +=",
            "tlb-reach": "block = blocks", "allocation-churn": "pixels[i] ="}


def kinds(report):
    return {finding["kind"] for finding in report.memory["findings"]}


def run_example(footfall, path):
    footfall("run", "-q", *CACHE, "-o", "r.json", "--", path, 2)
    return footfall.read("r.json")


@pytest.mark.parametrize("kind", EXAMPLES)
def test_each_example_has_its_fault_and_its_mend_has_none(footfall, program, kind):
    source = (footfall.root / "examples" / kind / "slow.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if EXAMPLES[kind] in text)
    slow = run_example(footfall, program(f"../../examples/{kind}/slow.c"))
    worst = slow.memory["findings"][0]
    assert (worst["kind"], worst["function"], worst["line"]) == (
        kind, "count" if kind == "false-sharing" else "main", line)
    assert f"slow.c:{line}" in worst["message"]
    assert worst["object"] in [row["name"] for row in slow.memory["objects"]]
    assert worst["gain"]["high"] > 1.1
    mended = run_example(footfall, footfall.build / f"examples/{kind}-mended")
    if kind == "tlb-reach" and mended.memory["tlb"]["transparent_huge_pages"] == "never":
        pytest.skip("the mend needs transparent huge pages")
    # A loop with no fault left may still wait for bandwidth, and a chain on huge pages is still a chain.
    assert kinds(mended) <= {"pointer-chasing" if kind == "tlb-reach" else "bandwidth"}
    assert mended.memory["stall_ns"] <= slow.memory["stall_ns"] - worst["stall_ns"] * 0.4


def test_code_that_clang_leaves_without_a_line_is_not_said_to_be_on_line_0(footfall, program):
    report = run_example(footfall, program("../../examples/pointer-chasing/slow.c", compiler="clang"))
    worst = report.memory["findings"][0]
    place = f"slow.c:{worst['line']}" if worst["line"] else "code with no line number in slow.c"
    assert worst["kind"] == "pointer-chasing" and worst["message"].startswith(place)


@pytest.mark.parametrize("flags", [("-O2",), ("-O0",)])
@pytest.mark.parametrize("walk, pattern, found", [("gather", "irregular", {"capacity"}),
                                                  ("unrolled", "sequential", {"bandwidth"}),
                                                  ("tree", "pointer-chasing", {"pointer-chasing"}),
                                                  ("aligned", "strided", {"conflict-misses"})])
def test_patterns(footfall, program, slow_memory, flags, walk, pattern, found):
    report = footfall.run(*CACHE, *slow_memory, "--", program("walks.c", *flags), walk)
    assert report.memory["hot_instructions"][0]["pattern"] == pattern
    assert kinds(report) == found


def test_a_stride_is_given_in_bytes_with_its_use_of_lines(footfall, program):
    hottest = run_example(footfall, footfall.build / "examples/low-line-use-slow").memory["hot_instructions"][0]
    assert (hottest["pattern"], hottest["stride_bytes"], hottest["line_use"]) == ("strided", 64, 4 / 64)


@pytest.mark.parametrize("how, contended", [("side-by-side", 200_000), ("with-main", 300_000),
                                            ("one-counter", 0), ("in-turn", 0)])
def test_false_sharing_needs_different_bytes_and_threads_that_overlap(footfall, program, slow_memory, how, contended):
    findings = footfall.run(*slow_memory, "--", program("walks.c"), how).memory["findings"]
    assert [(row["kind"], row["object"], row["contended_writes"]) for row in findings] == (
        [("false-sharing", "counters", pytest.approx(contended, abs=10))] if contended else [])


@pytest.mark.parametrize("command", [["true"], ["ls", "-l", "/usr"], ["sh", "-c", "echo a | sort"]])
def test_starting_up_is_no_fault(footfall, program, command):
    assert kinds(footfall.run("--", *command)) == set()


def test_the_text_report_leads_with_the_findings(footfall, program):
    text = footfall("run", *CACHE, "--", footfall.build / "examples" / "conflict-misses-slow").stderr
    assert text.index("1. [conflict-misses]") < text.index("Simulated caches") < text.index("global channels, ")


def test_another_tools_trace_gets_findings_by_instruction(footfall):
    rows = (f"0x400,{0x10000 + column * 8 + row * 8000:#x},R,8\n" for column in range(16) for row in range(1000))
    (footfall.folder / "t.csv").write_text("ip,addr,op,size\n" + "".join(rows))
    (finding,) = footfall.report("t.csv", *CACHE).memory["findings"]
    assert (finding["kind"], finding["offset"]) == ("large-stride", "0x400")


def test_capacity_is_blamed_on_the_code_that_comes_back(footfall):
    lines = [i * i * 7919 % 20_011 for i in range(20_000)]
    rows = (f"{ip},{0x100000 + 64 * line:#x},R,8\n" for ip in ("0x400", "0x900") for line in dict.fromkeys(lines))
    (footfall.folder / "t.csv").write_text("ip,addr,op,size\n" + "".join(rows))
    (finding,) = footfall.report("t.csv", *CACHE).memory["findings"]
    assert (finding["kind"], finding["offset"]) == ("capacity", "0x900")


def test_a_sweep_of_several_arrays_is_one_finding(footfall):
    (finding,) = run_example(footfall, footfall.build / "examples/bandwidth-slow").memory["findings"]
    assert sorted(finding["objects"]) == ["drained", "heights", "rain"] and "sequential" in finding["message"]


def test_small_faults_of_one_kind_are_told_together(footfall, program):
    (finding,) = footfall.run(*CACHE, "--", program("figures.c"), "small-strides").memory["findings"]
    assert (finding["kind"], len(finding["places"]), len(finding["objects"])) == ("large-stride", 3, 3)
    assert "with 2 other places" in finding["message"]


def test_one_fault_in_a_stripped_program_is_one_finding(footfall, program):
    report = footfall.run(*CACHE, "--", program("walks.c", "-s"), "two-chases")
    assert [row["kind"] for row in report.memory["findings"]] == ["pointer-chasing"]


@pytest.mark.parametrize("how, kind, words", [
    ("zeroed-histograms", "false-sharing", "2 threads"), ("parallel-then-serial", None, ""),
    ("deep-table", "capacity", "no regular order"), ("unrolled-records", "low-line-use", "steps of 128 B"),
    ("columns", "large-stride", "steps of 4.69 KiB"), ("narrow-columns", "large-stride", "Swap the loops")])
def test_disguises(footfall, program, slow_memory, how, kind, words):
    report = footfall.run(*CACHE, *slow_memory, "--", program("disguises.c", "-fopenmp"), how,
                          env={"OMP_WAIT_POLICY": "passive"})
    assert kinds(report) - {"bandwidth"} == {kind} - {None}
    assert all(words in finding["message"] for finding in report.memory["findings"] if finding["kind"] == kind)


def test_a_finding_leaves_out_the_cold_misses_that_its_cure_cannot_save(footfall, program, slow_memory):
    memory = footfall.run("--cache", "L1=32K:8,L2=1M:16", *slow_memory, "--", program("disguises.c"), "columns").memory
    assert memory["caches"][1]["causes"]["cold"] > 45_000
    assert "of L1 misses" in memory["findings"][0]["message"]
