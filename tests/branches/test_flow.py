"""Calls, loops and branches, with the stack pointer to go by (b.ffr) and without (Intel PT of the same run)."""

import csv
import json
import re
import subprocess
from itertools import accumulate, compress

import pytest

BOTH = ("b.ffr", "b.sideband")


def stacks(footfall, path, of):
    """Those that end in a function, from main on."""
    lines = footfall("convert", path, "--to", "folded").stdout.splitlines()
    ends = {line.rsplit(" ", 1)[0].partition(";main;")[2] for line in lines}
    return {stack for stack in ends if stack.split(";")[-1] == of}


def test_calls_loops_and_tail_calls_are_exact(footfall, record, branches, flows, line_of):
    assert "by instrumentation" in record("--", flows, "loops").stderr
    recorded, decoded = (branches(path) for path in BOTH)
    assert (recorded["errors"], recorded["losses"], decoded["losses"]) == (0, {}, {})
    assert "packets" not in recorded and decoded["packets"]["TNT"] > 0
    for key in ("instructions", "calls", "tail_calls", "named", "loops", "unpredictable"):
        assert recorded[key] == decoded[key], key
    leaf, loops = recorded["named"]["leaf"], recorded["named"]["loops"]
    assert (leaf["calls"], leaf["tail_calls"], leaf["instructions"] % 3001) == (3001, 1, 0)
    assert loops["total_instructions"] == loops["instructions"] + leaf["instructions"] // 3001 * 3000
    assert {row["line"]: (row["depth"], row["entries"], row["trips"]) for row in recorded["loops"]
            if row["function"] == "loops"} == {line_of("flows.cpp", "the outer loop"): (0, 1, 30),
                                               line_of("flows.cpp", "the inner loop"): (1, 30, 3000)}
    assert stacks(footfall, "b.ffr", "leaf") == {"loops;leaf", "leaf"}
    calls = footfall("branches", "b.ffr").stdout
    assert len(re.findall(r"\[\+ *\d+\] +loops\+\d+ -> leaf\n", calls)) == 3000
    assert re.search(r"\] ( +)main\+\d+ -> hands_on\n.*\] \1hands_on\+\d+ -> leaf \(tail call\)\n", calls)
    assert re.search(r"flows.cpp:\d+ loops +30 +100 ", footfall("report", "b.ffr", "--top", 99).stdout)


def test_a_loop_that_is_tested_first_has_the_same_trips(record, branches, program):
    record("--", program("flows.cpp", "-std=c++20", "-O0", "-g0", compiler="g++"), "loops")
    assert sorted((row["entries"], row["trips"]) for row in branches("b.ffr")["loops"]
                  if row["function"] == "loops") == [(1, 30), (30, 3000)]


def test_a_random_branch_is_less_predictable_than_a_pattern(record, branches, flows, line_of):
    record("--start-addr", "guesses", "--", flows, "guesses")
    worst, *others = branches("b.ffr")["unpredictable"]
    assert worst["line"] == line_of("flows.cpp", "at random")
    assert 4000 < worst["modelled_mispredictions"] < 6000
    assert all(row["modelled_mispredictions"] < 1500 for row in others)


@pytest.mark.parametrize("what, expected", [("longjmp", "jumper;after"), ("throw", "catcher;after"),
                                            ("signal", "signaller;after")])
def test_the_stack_is_right_after_a_jump_out_of_calls(footfall, record, branches, flows, what, expected):
    record("--", flows, what)
    for path in BOTH:
        assert stacks(footfall, path, "after") == {expected}, path
        assert stacks(footfall, path, "hands_on") == {"hands_on"}, path
        assert branches(path)["losses"] == {}
        if what == "signal":
            assert branches(path)["named"]["handler"]["calls"] == 2
            assert "signaller;crashes;handler" in stacks(footfall, path, "handler")


def test_signals_that_come_back_to_back_do_not_pile_up(footfall, record, flows):
    record("--", flows, "again")
    recorded, decoded = (stacks(footfall, path, "raises_again") for path in BOTH)
    assert len(recorded) == 1 and recorded == decoded


def test_a_switch_of_stacks_is_a_loss(record, branches, flows):
    record("--", flows, "switch")
    assert all(list(branches(path)["losses"]) == ["guessed-stack"] for path in BOTH)


def test_libraries_that_take_turns_at_one_address(footfall, record, branches):
    for name in ("one", "two"):
        (footfall.folder / f"{name}.c").write_text(f"int {name}(void) {{ return 0; }}")
        subprocess.run(["gcc", "-shared", f"{name}.c", "-o", f"{name}.so"], cwd=footfall.folder, check=True)
    (footfall.folder / "main.c").write_text("""#include <dlfcn.h>
        static void call(char* path, char* name) {
          void* library = dlopen(path, RTLD_NOW);
          ((int (*)(void))dlsym(library, name))();
          dlclose(library);
        }
        int main(void) { call("./one.so", "one"); call("./two.so", "two"); call("./one.so", "one"); }""")
    subprocess.run(["gcc", "main.c"], cwd=footfall.folder, check=True)
    record("--", "./a.out")
    for path in BOTH:
        assert [branches(path)["named"][name]["calls"] for name in ("one", "two")] == [2, 1]
    sideband = footfall.folder / "b.sideband"
    sideband.write_text(sideband.read_text().replace("family 0", "family 6"))
    assert "guessed-binary" in branches("b")["losses"]


def test_threads_and_children_are_followed(footfall, record, branches, flows):
    record("--", flows, "family")
    for path in BOTH:
        report = branches(path)
        assert (len(report["threads"]), report["named"]["leaf"]["calls"], report["errors"]) == (3, 101, 0)
    assert stacks(footfall, "b.ffr", "after") == {"family;after"}
    worker = next(row for row in branches("b.ffr")["threads"] if row["tid"] != row["pid"])
    assert branches("b.ffr", "--thread", worker["tid"])["named"]["leaf"]["calls"] == 100
    record("--start-addr", "family", "--", flows, "family")
    assert branches("b.ffr")["named"]["after"]["calls"] == 1


def test_the_last_lines_lead_to_a_crash(footfall, record, flows, line_of):
    record("--", flows, "crash", status=139)
    for path in BOTH:
        listing, open_calls = footfall("branches", path, "--view", "instructions", "--last", 5).stdout.split("\n\n")
        assert len(listing.splitlines()) == 2 + 5
        assert re.search(rf"mov .* crashes\+\d+  flows.cpp:{line_of('flows.cpp', '*nowhere = 1')}$", listing)
        assert open_calls.split()[-5:-3] == ["crashes", "main"]
        assert footfall("branches", path, "--last", 1).stdout.splitlines()[2].endswith("-> leaf")


def test_a_recording_of_accesses_has_the_same_flow(footfall, addresses, stepped, bare):
    footfall("record", "-o", "m.ffr", "--", bare)
    assert addresses("m.ffr") == stepped()[0]
    summary = json.loads(footfall("branches", "m.ffr", "--view", "summary", "--format", "json").stdout)
    assert summary["branches"]["instructions"] == footfall.report("m.ffr").memory["instructions"]
    footfall("record", "--only-function", "deep", "-o", "m.ffr", "--", bare)
    folded = footfall("convert", "m.ffr", "--to", "folded").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == footfall.report("m.ffr").memory["instructions"]
    assert "no Intel PT packets" in footfall("branches", "m.ffr", "--view", "packets", status=1).stderr


def test_a_recording_of_the_first_release_is_listed(footfall):
    path = footfall.root / "tests" / "data" / "version-1.ffr"
    assert "->" in footfall("branches", path).stdout


def test_exports(footfall, record, branches, bare):
    record("--", bare)
    total = branches("b.ffr")
    folded = footfall("convert", "b.ffr", "--to", "folded").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == total["instructions"]
    for path in BOTH:
        done = footfall("convert", path, "--to", "chrome")
        slices = [event for event in json.loads(done.stdout)["traceEvents"] if event["ph"] == "X"]
        assert len(slices) == sum(row["calls"] for row in total["functions"])
        assert round(max(event["dur"] for event in slices) * 1000) == total["instructions"]
        assert "one nanosecond" in done.stderr
    footfall("convert", "b.ffr", "--to", "perfetto", "-o", "b.pftrace")
    assert b"fibonacci" in (footfall.folder / "b.pftrace").read_bytes()
    footfall("convert", "b.0", "--to", "ffr", "-o", "again.ffr")
    assert branches("again.ffr")["named"] == total["named"]
    rows = list(csv.DictReader(footfall("branches", "b.ffr", "--format", "csv").stdout.splitlines()))
    assert sum(row["kind"] == "call" for row in rows) == total["calls"]
    assert "holds no accesses" in footfall("trace", "b.ffr", status=1).stderr


def test_filters_and_triggers_cut_at_the_instruction(record, addresses, stepped, bare, symbol):
    truth = stepped()[0]
    inside = sorted({address for address in truth if symbol("fibonacci") <= address < symbol("fibonacci") + 40})
    first, last = inside[2], inside[-2]

    def switched(start, stop):
        states = accumulate(truth, lambda is_on, at: at != stop and (is_on or at == start), initial=start is None)
        return list(compress(truth, list(states)[1:]))

    for options, expected in [
        (["--filter", f"fibonacci+{first - symbol('fibonacci')},{last:#x}"], [a for a in truth if first <= a <= last]),
        (["--start-addr", "deep"], switched(symbol("deep"), None)),
        (["--stop-addr", hex(first)], switched(None, first)),
        (["--start-addr", "ask", "--stop-addr", "fibonacci"], switched(symbol("ask"), symbol("fibonacci"))),
        (["--start-addr", "clear", "--stop-range", "ask"],
         truth[truth.index(symbol("clear")):truth.index(symbol("ask"))]),
    ]:
        record(*options, "--", bare)
        assert 0 < len(expected) < len(truth)
        assert [addresses(path) for path in BOTH] == [expected] * 2, options


def test_filters_follow_a_program_wherever_it_is_loaded(footfall, record, branches, flows):
    record("--comm", "flows", "--filter", f"loops@{flows}", "--", "sh", "-c", f"{flows} loops; {flows} loops")
    for path in BOTH:
        assert {name: row["calls"] for name, row in branches(path)["named"].items()} == {"loops": 2}
    assert [(row["entries"], row["trips"]) for row in branches("b.ffr")["loops"]] == [(2, 60), (60, 6000)]
    assert "no program named 'other' ran" in record("--comm", "other", "--", "true").stderr
    assert branches("b.ffr")["instructions"] == 0


@pytest.mark.parametrize("options, message", [
    (["--filter", "nothing"], "there is no function 'nothing'"),
    (["--filter", "deep+8,deep"], "before it starts"),
    (["--start-addr", "deep+99999999"], "is not in the code"),
    (["--start-addr", "deep", "--start-addr", "ask"], "only once"),
    (["--no-user"], "needs Intel PT"),
    (["--no-user", "--no-kernel"], "nothing to trace"),
    (["--samples"], "combines with no other"),
    (["--skip", "5"], "chosen by --filter"),
    (["--ring", "3000"], "power of two"),
])
def test_wrong_options_start_nothing(footfall, record, bare, options, message):
    assert message in record(*options, "--", bare, status=125).stderr
    assert not list(footfall.folder.iterdir())


def test_no_option_is_silently_ignored(record, bare):
    flags = ["--reload", "--keep", "--force", "--enumerate", "--print-regs", "--enable", "--all-cpus", "--ptwrite",
             "--fup-on-ptw", "--power", "--disable-branch", "--msr-trace"]
    notes = record(*flags, "--cyc", 1, "--mtc", 1, "--ring", "8K", "-q", "--", bare).stderr
    assert set(re.findall(r"note: (\S+):", notes)) == {*flags, "--cyc", "--mtc", "--ring"}


@pytest.mark.parametrize("option, place", [("--stop-addr", "0x7000000"), ("--stop-range", "0x7000000,0x7000010")])
def test_a_stop_that_is_never_reached_is_said(record, bare, option, place):
    assert f"{option}: no instruction" in record(option, place, "--", bare).stderr
