"""Stalls, gains and the machine's costs. No test here depends on how fast the machine is."""

import json
import subprocess

import pytest

CACHE = ("--cache", "L1=32K:8,L2=256K:8,L3=2M:16")


def row_of(memory, name):
    (row,) = (row for row in memory["functions"] if row["name"].split(".")[0] == name)
    return row


def words_of(footfall, *arguments, **options):
    return " ".join(footfall(*arguments, **options).stdout.split())


@pytest.fixture
def walks(footfall, program):
    return lambda *names, flags=(): footfall.run(*CACHE, "--", program("stalls.c", *flags), *names).memory


@pytest.fixture
def costs_file(footfall, default_costs):
    """Writes the default costs with some changes, as if they had been measured."""
    footfall("record", "-o", "true.ffr", "--", "true")

    def write(name, **changes):
        (footfall.folder / name).write_text(
            json.dumps({"costs": {**default_costs, "calibrated": True, **changes}}, indent=1))
        return name

    return write


@pytest.mark.parametrize("flags", [("-O2",), ("-O0",)])
def test_a_chain_costs_its_latency_and_other_misses_overlap(walks, engine, flags):
    memory = walks("sweep", "gather", "chase", flags=flags)
    costs = memory["time"]["costs"]
    each = {name: row_of(memory, name)["stall_ns"] / row_of(memory, name)["misses"]["L3"]
            for name in ("chase", "gather", "sweep")}
    assert each["chase"] == pytest.approx(costs["memory"]["latency_ns"] + costs["far_walk"]["latency_ns"] / 2, rel=0.25)
    assert costs["memory"]["scattered_ns"] / 2 < each["gather"] < each["chase"] / 4
    assert each["sweep"] <= costs["memory"]["stream_ns"] * 1.1
    assert row_of(memory, "sweep")["misses"]["L3"] > 8 * row_of(memory, "chase")["misses"]["L3"]
    assert memory["functions"][0] is row_of(memory, "chase")
    assert (memory["findings"][0]["kind"], memory["findings"][0]["function"][:5]) == ("pointer-chasing", "chase")


def test_a_brief_chain_in_a_long_run_is_sampled(walks):
    memory = walks("compute", "short-chase", "compute")
    assert row_of(memory, "chase")["stall_ns"] > 10_000 * memory["time"]["costs"]["memory"]["latency_ns"] / 2


def test_only_regular_misses_are_prefetched(walks):
    plain, swept, gathered = (walks(*names)["caches"][2] for names in ((), ("sweep",), ("gather",)))
    assert swept["prefetched"] - plain["prefetched"] == pytest.approx(swept["misses"] - plain["misses"], rel=0.01)
    assert gathered["prefetched"] - plain["prefetched"] < 0.02 * (gathered["misses"] - plain["misses"])


def test_the_programs_own_prefetch_helps_only_if_it_is_early(walks):
    early, late = walks("early"), walks("late")
    assert row_of(early, "hash")["misses"] == pytest.approx(row_of(late, "hash")["misses"], rel=0.001)
    assert row_of(early, "hash")["stall_ns"] < row_of(late, "hash")["stall_ns"] / 4
    covered = early["caches"][2]["prefetched"] - late["caches"][2]["prefetched"]
    assert covered > 0.9 * row_of(late, "hash")["misses"]["L3"]


def test_a_recording_without_the_addresses_of_prefetches_says_so(footfall, program, valgrind):
    (note,) = footfall.run(*valgrind, "--", program("stalls.c"), "early").memory["notes"]
    assert "prefetches" in note


def test_code_without_misses_takes_the_time_of_its_chain_of_instructions(footfall, walks):
    memory = walks("compute", "compute")
    cycles = row_of(memory, "compute")["predicted_ns"] / memory["time"]["costs"]["cycle_ns"]
    assert cycles == pytest.approx(2 * 20_000_000 * (1 + 3), rel=0.02)
    text = words_of(footfall, "report", "live.ffr")
    assert "Memory is not the problem here: `footfall record --samples`" in text
    assert "from default costs" in text and not memory["time"]["calibrated"]


def test_call_paths_share_out_the_stall(walks):
    memory = walks("sweep", "chase")
    paths = [row for row in memory["call_paths"] if row["function"].split(".")[0] in ("chase", "sweep")]
    assert [row["stall_ns"] for row in paths] == [row_of(memory, name)["stall_ns"] for name in ("chase", "sweep")]
    assert sum(row["stall_ns"] for row in memory["call_paths"] if row["depth"] == 0) == pytest.approx(
        memory["time"]["stall_ns"], rel=0.001)


def test_a_program_that_mostly_waits_is_not_promised_twice_its_speed(footfall, walks, engine):
    memory = walks("chase", "sleep")
    assert memory["time"]["system_ns"] > 300e6
    assert memory["time"]["stall_share"] < 0.15
    assert all(row["gain"]["high"] < 1.3 for row in memory["findings"])
    assert "System calls and blocking take about" in words_of(footfall, "report", "live.ffr")
    part = footfall.report("live.ffr", *CACHE, "--only-function", "chase").memory
    assert part["time"]["system_ns"] is None and part["findings"][0]["gain"]["low"] > 2
    assert "make this part" in words_of(footfall, "report", "live.ffr", *CACHE, "--only-function", "chase")


def test_input_from_a_pipe_may_hide_waits(footfall, program):
    for stdin, is_pipe in ((subprocess.PIPE, True), (subprocess.DEVNULL, False)):
        memory = footfall.run(*CACHE, "--", program("stalls.c"), "read", "chase", stdin=stdin).memory
        assert (memory["findings"][0]["gain"]["low"] == 1) == is_pipe
        assert ("read from a pipe" in words_of(footfall, "report", "live.ffr")) == is_pipe


def test_mapping_a_file_again_is_no_churn(footfall, walks):
    (footfall.folder / "zeros").write_bytes(bytes(1 << 20))
    assert "allocation-churn" not in [row["kind"] for row in walks("windows", "chase")["findings"]]


def test_a_fault_too_small_to_gain_3_percent_is_left_out(walks):
    assert "pointer-chasing" not in [row["kind"] for row in walks("short-chase", *["compute"] * 4)["findings"]]
    assert "pointer-chasing" in [row["kind"] for row in walks("short-chase")["findings"]]


def test_a_shared_line_costs_by_its_contended_writes(footfall, program):
    memory = footfall.run("--", footfall.build / "examples" / "false-sharing-slow").memory
    (finding,) = memory["findings"]
    assert finding["stall_ns"] == finding["contended_writes"] * memory["time"]["costs"]["contended_atomic_ns"]
    assert row_of(memory, "count")["stall_ns"] == pytest.approx(finding["stall_ns"], rel=0.001)
    assert row_of(memory, "count")["inclusive"]["stall_ns"] == row_of(memory, "count")["stall_ns"]


def test_costs_change_the_time_and_no_count(footfall, walks, costs_file, default_costs):
    plain = walks("chase")
    slow = costs_file("slow.json", memory={**default_costs["memory"], "latency_ns": 1000})
    memory = footfall.report("live.ffr", *CACHE, "--machine", slow).memory
    assert memory["time"]["calibrated"]
    chase = row_of(memory, "chase")
    assert chase["stall_ns"] == pytest.approx(1000 * chase["misses"]["L3"], rel=0.05)
    assert memory["caches"] == plain["caches"]


def test_a_cache_takes_the_costs_of_the_level_nearest_in_size(footfall, walks):
    last = walks("chase")["time"]["costs"]["caches"][2]
    chase = row_of(footfall.report("live.ffr", "--cache", "L1=32K:8,L2=24M:12", "--tlb", "64:4:2M").memory, "chase")
    assert chase["stall_ns"] / chase["misses"]["L1"] == pytest.approx(last["latency_ns"], rel=0.15)
    small = footfall.report("live.ffr", "--cache", "L1=32K:8,L2=64K:8", "--tlb", "4:4:2M").memory
    assert "tlb-reach" not in [row["kind"] for row in small["findings"]]


def test_a_small_second_cache_is_not_as_fast_as_the_first(footfall):
    rows = (f"{64 * (i * i % 1021):#x},R,8\n" for i in range(100_000))
    (footfall.folder / "t.csv").write_text("addr,op,size\n" + "".join(rows))
    small, large = (footfall.report("t.csv", "--cache", f"L1=8K:8,L2={size}:8").memory for size in ("64K", "1M"))
    assert small["stall_ns"] == large["stall_ns"]


def test_calibration_is_kept_and_goes_into_recordings(footfall):
    home = {"HOME": str(footfall.folder)}
    footfall("record", "-o", "before.ffr", "--", "true", env=home)
    done = footfall("doctor", "--calibrate", "-o", "costs.json", env=home)
    (kept,) = (footfall.folder / ".cache" / "footfall").iterdir()
    assert str(kept) in done.stderr and kept.read_text() == (footfall.folder / "costs.json").read_text()
    costs = json.loads(kept.read_text())["costs"]
    assert costs["cycle_ns"] < costs["caches"][0]["latency_ns"] < costs["memory"]["latency_ns"]
    assert costs["memory"]["stream_ns"] < costs["memory"]["latency_ns"]

    assert footfall.run("--", "true", env=home).memory["time"]["costs"] == costs
    assert not footfall.report("before.ffr", env=home).memory["time"]["calibrated"]
    (footfall.folder / "t.csv").write_text("addr,op,size\n0x40,R,8\n")
    assert footfall.report("t.csv", env=home).memory["time"]["costs"] == costs
    kept.write_text("{")
    assert "calibrate again" in footfall("run", "-q", "-o", "r.json", "--", "true", env=home).stderr
    assert not footfall.read("r.json").memory["time"]["calibrated"]


@pytest.mark.parametrize("encoding, line_end", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_of_costs_as_people_save_it(footfall, costs_file, encoding, line_end):
    text = (footfall.folder / costs_file("clean.json", cycle_ns=1)).read_text()
    (footfall.folder / "saved.json").write_bytes(text.replace("\n", line_end).encode(encoding))
    clean, saved = (footfall.report("true.ffr", "--machine", name) for name in ("clean.json", "saved.json"))
    assert saved == clean


@pytest.mark.parametrize("changes, cause", [
    ({"cycle_ns": 0}, "cycle_ns is not a number from 0.001"), ({"issue_width": "4"}, "issue_width is not a number"),
    ({"caches": []}, "caches is not a list"),
    ({"caches": [{"size_bytes": 64}]}, "lacks the key caches[0].usable_bytes"),
    ({"memory": None}, "lacks the key memory.latency_ns"), ({"calibrated": "false"}, "neither true nor false")])
def test_bad_costs_are_refused_by_their_key(footfall, costs_file, changes, cause):
    error = footfall("report", "true.ffr", "--machine", costs_file("bad.json", **changes), status=1).stderr
    assert "bad.json is not a file of costs" in error and cause in error


def test_diff_gates_on_the_stall_with_one_set_of_costs(footfall, program, costs_file):
    slow = costs_file("slow.json", page_fault_ns=5000)
    for name in ("early", "late"):
        footfall("run", "-q", *CACHE, "-o", f"{name}.ffr", "-o", f"{name}.json", "--", program("stalls.c"), name)
    gate = "--fail-above", "stall_ns=5"
    footfall("diff", "late.json", "early.json", *gate)
    footfall("diff", *CACHE, "early.ffr", "late.ffr", *gate, status=3)
    footfall("report", *CACHE, "late.ffr", "--machine", slow, "-o", "other.json")
    footfall("diff", "other.json", "late.ffr", "--fail-above", "stall_ns=0", "--fail-above", "predicted_ns=0")
    footfall("diff", "late.ffr", "other.json", "--fail-above", "stall_ns=0")
    assert "different costs" in footfall("diff", "late.json", "other.json", *gate, status=2).stderr
    assert "costs differ" in footfall("diff", "late.json", "late.ffr", "--machine", slow, status=2).stderr
    compared = json.loads(footfall("diff", "late.json", "other.json", "--format=json", "--fail-above=reads=0").stdout)
    assert "stall_ns" not in json.dumps([compared["totals"], compared["functions"]])
    assert "time is left out" in compared["notes"][0]


def test_a_trace_without_code_gets_what_can_be_known(footfall):
    rows = (f"{0x100000 + 64 * (i * 7919 % 50_021):#x},R,8\n" for i in range(100_000))
    (footfall.folder / "t.csv").write_text("addr,op,size\n" + "".join(rows))
    memory = footfall.report("t.csv", *CACHE).memory
    assert memory["time"]["predicted_ns"] is None and memory["time"]["stall_ns"] > 0
    assert "no miss depends on another" in memory["notes"][0]
    assert "time" not in footfall.report("t.csv", "--basic").memory
