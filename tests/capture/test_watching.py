"""--delay, --duration, SIGUSR1 and --quick: a launched program runs natively while it is not watched."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

SWEPT = range(102_000, 102_010)
RAPID = "--every", "1ms", "--burst", "4000"


@pytest.fixture
def stages(program):
    return program("stages.c")


def ask(process, letter):
    process.stdin.write(letter)
    process.stdin.flush()
    return process.stdout.readline()


def wait_for_way(process, way):
    deadline = time.monotonic() + 30
    while ask(process, "w") != f"{way} w\n":
        assert time.monotonic() < deadline


def toggle(process, word):
    process.send_signal(signal.SIGUSR1)
    assert f"SIGUSR1 has {word}" in process.stderr.readline()


def start(footfall, *arguments):
    return footfall.start("run", "-o", "live.json", "-o", "live.ffr", *arguments, stdin=subprocess.PIPE)


def finish(footfall, process):
    process.communicate(timeout=60)
    assert process.returncode == 3
    report = footfall.read("live.json")
    assert footfall.report("live.ffr") == report
    return report


def swept_objects(report):
    return {row.get("variable"): row for row in report.memory["objects"]
            if row["kind"] == "heap" and any(user["function"] == "sweep" for user in row["lines"])}


@pytest.mark.parametrize("flags", [("-O0",), ("-O2",), ("-static",)])
def test_blocks_that_were_made_natively_keep_their_sites(footfall, program, flags):
    stages = program("stages.c", *flags)
    footfall("run", "-q", "-o", "exact.json", "--", stages, "as", status=3)
    with start(footfall, "--delay", "1h", "--", stages) as process:
        wait_for_way(process, "native")
        ask(process, "a")
        toggle(process, "started")
        wait_for_way(process, "translated")
        ask(process, "s")
        report = finish(footfall, process)
    exact = footfall.read("exact.json")
    assert report.counts("sweep") == exact.counts("sweep") and report.counts("allocate") == (0, 0)
    found, expected = swept_objects(report), swept_objects(exact)
    assert len(expected) == 3 and found.keys() == expected.keys()
    for name, row in expected.items():
        assert [found[name].get(key) for key in ("name", "type", "allocations", "bytes")] == [
            row.get(key) for key in ("name", "type", "allocations", "bytes")]


@pytest.mark.parametrize("size, has_note", [("16M", True), ("256M", False)])
def test_a_short_watching_says_if_its_misses_are_in_doubt(footfall, stages, size, has_note):
    with footfall.start("run", "-o", "live.json", "--cache", f"L1=32K:8,L2={size}:16", "--delay", "1h", "--", stages,
                        stdin=subprocess.PIPE) as process:
        wait_for_way(process, "native")
        ask(process, "a")
        toggle(process, "started")
        wait_for_way(process, "translated")
        process.communicate("s", timeout=60)
    assert any("what L2 held" in note for note in footfall.read("live.json").memory["notes"]) == has_note


def test_sigusr1_stops_and_starts_the_watching(footfall, stages):
    with start(footfall, "--", stages) as process:
        ask(process, "a")
        ask(process, "s")
        toggle(process, "stopped")
        wait_for_way(process, "native")
        ask(process, "s")
        ask(process, "f")
        toggle(process, "started")
        wait_for_way(process, "translated")
        ask(process, "s")
        report = finish(footfall, process)
    assert report.swept // 2 in SWEPT and report["metadata"]["selection"] == ["SIGUSR1"]


def test_sigusr1_stands_in_for_the_markers(footfall, stages, engine):
    with start(footfall, "--start-paused", "--", stages) as process:
        ask(process, "a")
        time.sleep(0.5)  # footfall may still be reading what the program has done.
        toggle(process, "started")
        ask(process, "s")
        report = finish(footfall, process)
    assert report.swept in SWEPT and report.counts("allocate") == (0, 0)


def test_the_report_comes_after_the_duration_and_the_program_runs_on(footfall, stages):
    with start(footfall, "--delay", "100ms", "--duration", "2s", "--", stages) as process:
        while not (footfall.folder / "live.json").exists():
            ask(process, "z")
        assert ask(process, "w") == "native w\n"
        report = finish(footfall, process)
    assert report.counts("work")[0] > 0 and report["metadata"]["exit_status"] is None and not report["losses"]


def test_a_program_runs_natively_after_its_limit_but_its_children_are_watched(footfall, stages):
    with start(footfall, "--limit", "1M", "--", stages) as process:
        ask(process, "a")
        wait_for_way(process, "native")
        ask(process, "f")
        report = finish(footfall, process)
    assert report.swept in SWEPT and [row["exit_status"] for row in report.memory["processes"]] == [3, 0]


def test_a_child_of_vfork_is_watched_after_its_parents_limit(footfall):
    report = footfall.run("--limit", 100, "--", "sh", "-c", "sleep 0.3; sleep 0; exit 4", status=4)
    assert [row["reads"] + row["writes"] for row in report.memory["processes"]] == [100] * 5


def test_a_program_that_has_taken_the_gs_register_is_let_go(footfall, stages):
    with start(footfall, "--delay", "1h", "--", stages) as process:
        wait_for_way(process, "native")
        ask(process, "g")
        ask(process, "a")
        toggle(process, "started")
        for letter in "zzsf":
            assert ask(process, letter) == letter + "\n"
        assert finish(footfall, process).loss_kinds == ["untraced-program"]


def test_the_child_of_an_undumpable_process_leaves_the_ring_alone(footfall, stages):
    drop = ("setpriv", "--bounding-set", "-sys_ptrace") if os.geteuid() == 0 else ()
    done = footfall("run", "--delay", "1h", "--", stages, "zauffsf", wrapper=drop, status=3)
    assert done.stdout.split() == list("zauffsf") and "ran unrecorded" in done.stderr


def test_with_an_isa_it_stays_translated(footfall, stages):
    done = footfall("run", "-q", "--isa", "x86-64-v2", "--limit", "1000", "--", stages, "azw", status=3)
    assert "translated" in done.stdout


def test_a_sample_says_what_it_is(footfall, stages):
    footfall("run", "-o", "live.json", "-o", "live.ffr", "-o", "live.txt", "--quick", "--", stages, "ac", status=3)
    report = footfall.read("live.json")
    assert footfall.report("live.ffr") == report
    memory = report.memory
    assert memory["bursts"]["count"] >= 4 and 0.0003 < memory["bursts"]["share"] < 0.01
    assert not {"reuse", "miss_curve", "working_set"} & memory.keys()
    assert "writebacks" in memory["caches"][0] and "writebacks" not in memory["caches"][-1]
    assert all(cache["causes"]["cold"] == 0 for cache in memory["caches"])
    assert all(row["reads"] + row["writes"] + row["page_faults"] > 0 for row in memory["objects"])
    first = memory["objects"][0]
    assert first["variable"] == "table" and first["stall_share"] > 0.8 and 0 <= first["stall_share_margin"] <= 1
    assert (memory["findings"][0]["kind"], memory["findings"][0]["function"]) == ("pointer-chasing", "chase")
    text = (footfall.folder / "live.txt").read_text()
    margin = math.ceil(100 * memory["time"]["stall_share_margin"])
    assert re.search(rf"Waiting for memory: about \d+% \+-{margin} of the bursts", text)
    assert "This is a sample" in text and "Unclassified" in text and "Miss curve" not in text

    footfall("run", "-q", "-o", "exact.json", "--", stages, "a", status=3)
    assert "only a sample" in footfall("diff", "live.json", "exact.json", "--fail-above", "reads=1000", status=3).stderr


@pytest.mark.parametrize("words", [(), ("in a huge mapping",)])
def test_the_kernels_count_samples_the_page_faults(footfall, program, words):
    # Of its 20,000 faults, one in 533 counts. On a busy machine the bursts take over, whose share
    # depends on how well the default costs fit it.
    footfall("run", "-q", "-o", "live.json", "-o", "live.ffr", "--quick", "--", program("rare_faults.c"), *words)
    report = footfall.read("live.json")
    assert footfall.report("live.ffr") == report
    [touch] = [row for row in report.memory["functions"] if row["name"] == "touch"]
    assert 12 <= touch["page_faults"] <= 70 and touch["stall_share"] > 0.5
    assert "touch" in [row["function"] for row in report.memory["hot_instructions"]]

    # The kernel's count is that of the whole process, so a part has none of those faults.
    assert footfall.report("live.ffr", "--only-function", "compute").memory["page_faults"] == 0
    pid = report.memory["processes"][0]["pid"]
    assert footfall.report("live.ffr", "--pid", pid).memory["page_faults"] == report.memory["page_faults"]


@pytest.mark.parametrize("call", [("record",), ("run", "--basic", "-o", "footfall.ffr")])
def test_bursts_need_no_report(footfall, stages, call):
    footfall(*call, "-q", "--burst", "10000", "--every", "20ms", "--", stages, "ac", status=3)
    memory = footfall.report("footfall.ffr").memory
    assert memory["bursts"]["count"] >= 4
    assert abs(memory["reads"] + memory["writes"] - 5000 * memory["bursts"]["count"]) < 5500


def test_a_program_that_is_too_short_is_told(footfall):
    assert "before --delay had passed" in footfall("run", "--delay", "1h", "--", "true").stderr
    assert "leave out --quick" in footfall("run", "--every", "1h", "--", "true").stderr
    assert "before --delay had passed" in footfall("stat", "--delay", "1h", "--", "true").stderr


def test_a_server_cannot_tell_the_bursts(footfall, program):
    with footfall.start("run", "-q", "-o", "live.json", *RAPID, "--", program("native/server.c"),
                        stdin=subprocess.PIPE) as process:
        time.sleep(3)
        out, err = process.communicate("\n", timeout=60)
    assert process.returncode == 0 and out.endswith("done\n"), err
    assert all(int(rounds) > 0 for rounds in out.split()[:-1])
    assert footfall.read("live.json").memory["bursts"]["count"] > 20


def test_a_set_uid_program_keeps_its_privileges(footfall):
    if os.geteuid() != 0:
        pytest.skip("only root can make a program that is set-uid to another user")
    copy = shutil.copy(shutil.which("id"), footfall.folder)
    os.chown(copy, 1, 1)
    os.chmod(copy, 0o4755)
    natively = subprocess.run([copy, "-u"], capture_output=True, text=True, check=True).stdout
    drop = "setpriv", "--bounding-set", "-sys_ptrace,-setuid"
    done = footfall("run", "--delay", "1h", "--", "sh", "-c", "sleep 0.2; ./id -u", wrapper=drop)
    assert done.stdout == natively and "ran unrecorded" in done.stderr


def test_regions_are_refused_rather_than_counted_wrongly(footfall, linked):
    report = footfall.run("--every", "1ns", "--burst", "1G", "--", linked("../../examples/counters/regions.c"))
    assert "regions" not in report and report.loss_kinds == ["unwatched-regions"]


def test_stat_leaves_out_the_delay(footfall, stages):
    footfall("stat", "-e", "page-faults", "-o", "a.json", "--delay", "1s", "--", stages, "a" + 15 * "z", status=3)
    assert json.loads((footfall.folder / "a.json").read_text())["counters"]["page-faults"]["value"] < 100


@pytest.mark.parametrize("options, words", [
    ("--quick --isa x86-64-v2", "cannot change what cpuid says"), ("--delay 1s --start-paused", "could pass unseen"),
    ("--quick --limit 5", "does not see every access"), ("--delay 1s --engine valgrind", "needs the native engine"),
    ("--delay 5", "not a length of time"), ("--duration 0s", "not a length of time"), ("--burst 9", "--burst"),
    ("--samples --quick", "goes with --memory"), ("--attach 1 --limit 5 --stop-at-limit", "never ends a process")])
def test_what_cannot_hold_is_refused(footfall, options, words):
    assert words in footfall("record", *options.split(), "--", "touch", "ran", status=125).stderr
    assert not (footfall.folder / "ran").exists()
