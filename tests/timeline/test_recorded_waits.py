"""The waits of real runs, as root and without privileges."""

import collections
import json
import os
import subprocess

import pytest

MS = 1_000_000
CALLS = {"nap": "clock_nanosleep", "poll_in_large_frame": "poll", "await_reply": "read", "take_lock": "futex"}


@pytest.fixture
def planted(program):
    return program("planted_waits.c", "-fomit-frame-pointer", "-fno-optimize-sibling-calls")


def longest_in(found, function):
    return next(row for row in found["waits"] if function in row["stack"])


def check_planted_times(found, printed):
    by_own_clock = collections.Counter()
    for line in printed.splitlines():
        by_own_clock[line.split()[0]] += int(line.split()[1])
    (main,) = [row for row in found["threads"] if row["tid"] == row["pid"]]
    # On a busy machine a thread also waits for a core, which the program's own clock takes in.
    slack = main["runnable_ns"] + main["on_cpu_ns"]
    for name in CALLS:
        wait = longest_in(found, name)
        assert 0.95 * by_own_clock[name] - slack < wait["blocked_ns"] <= by_own_clock[name]
        assert wait["stack"].index("main") < wait["stack"].index(name) and wait["count"] <= 3


def with_stacks(record, *arguments, wrapper):
    found = record(*arguments, wrapper=wrapper)
    # A hypervisor may pause footfall for the whole of a wait, which then has no stack.
    if any(not row["stack"] and row["longest"]["blocked_ns"] > 10 * MS for row in found["waits"]):
        found = record(*arguments, wrapper=wrapper)
    return found


def test_planted_waits_are_measured_by_stack(record, program, planted, wrapper, is_root, line_of):
    found = with_stacks(record, "--", planted, wrapper=wrapper)
    check_planted_times(found, found.stdout)
    assert {name: longest_in(found, name)["system_call"] for name in CALLS} == CALLS and found.losses == {}
    plain = with_stacks(record, "--", program("planted_waits.c"), wrapper=wrapper)
    assert "dawdle" in longest_in(plain, "hold_lock")["stack"]
    lock, reply = longest_in(found, "take_lock"), longest_in(found, "await_reply")
    assert (lock["function"], lock["line"]) == ("take_lock", line_of("planted_waits.c", "PLANTED take_lock") + 1)
    assert (lock["reason"], lock["holder"][0]["state"], lock["holder"][0]["function"]) == ("lock", "blocked", "dawdle")
    if is_root:
        assert lock["waker"] == reply["waker"] == "server"
        assert "hold_lock" in lock["waker_stack"] and "reply" in reply["waker_stack"]
        assert longest_in(found, "nap")["waker"].startswith("[")
        assert {step["function"] for step in found["critical_path"]} >= {"nap", "reply", "dawdle"}
    else:
        assert all(row["waker"] is None for row in found["waits"]) and found["critical_path"] is None
        assert any("Wakers" in note and "sudo footfall record" in note for note in found["notes"])


def test_a_flood_of_waits_keeps_its_time_and_says_that_stacks_are_sampled(record, planted, wrapper):
    found = record("--", "taskset", "-c", min(os.sched_getaffinity(0)), planted, 20_000, wrapper=wrapper)
    reads = [row for row in found["waits"] if row["function"] == "receive_byte"]
    if found.losses:
        pytest.skip("the machine is so busy that the kernel lost events")
    assert any("are sampled" in note or "has no stack" in note for note in found["notes"])
    assert all(row["system_call"] == "read" for row in reads) and sum(row["count"] for row in found["waits"]) > 5000


def test_blocked_and_wall_time_are_exported(footfall, record, planted, wrapper):
    found = with_stacks(record, "--samples", "--", planted, wrapper=wrapper)

    def folded(event):
        lines = footfall("convert", "footfall.ffr", "--to", "folded", "--event", event).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}

    blocked, wall = folded("blocked"), folded("wall")
    assert sum(blocked.values()) == sum(row["blocked_ns"] for row in found["threads"])
    assert sum(wall.values()) == sum(
        row[key] for row in found["threads"] for key in ("on_cpu_ns", "runnable_ns", "blocked_ns"))
    assert max(time for stack, time in blocked.items() if ";nap;" in stack) == longest_in(found, "nap")["blocked_ns"]
    footfall("convert", "footfall.ffr", "--to", "pprof", "--event", "blocked", "-o", "blocked.pb.gz")
    packed = subprocess.run(["zcat", footfall.folder / "blocked.pb.gz"], check=True, capture_output=True).stdout
    assert b"take_lock" in packed and b"blocked" in packed


def test_the_text_leads_with_the_waits(footfall, record, planted, wrapper):
    with_stacks(record, "--samples", "--", planted, wrapper=wrapper)
    text = footfall("report", "footfall.ffr").stdout
    assert text.index("Longest waits") < text.index("\n  take_lock (planted_waits.c:") < text.index("On CPU") < (
        text.index(" of cpu-clock"))


@pytest.mark.parametrize("kind, words", [
    ("lock-contention", "add_items (lock-contention-slow.c:13) waits for a lock"),
    ("oversubscription", "more runnable threads than cores"),
    ("polling", "main (polling-slow.c:20) sleeps"),
    ("serial-phase", "Only one thread works"),
    ("sleeping", "main (sleeping-slow.c:18) sleeps"),
    ("small-io", "calls of write"),
    ("storage", "waits for storage in fdatasync")])
def test_each_finding_has_a_slow_example_and_a_clean_twin(footfall, record, wrapper, kind, words):
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("the examples need two cores")

    def run(form):
        return record("--", "taskset", "-c", ",".join(map(str, cores)), footfall.build / f"examples/{kind}-{form}",
                      wrapper=wrapper)

    slow = run("slow")
    length = slow["last_ns"] - slow["first_ns"]
    syncing = max((row["blocked_ns"] for row in slow["waits"] if row["system_call"] == "fdatasync"), default=0)
    if kind == "storage" and syncing < length / 4:
        pytest.skip("this disk is too fast to hold the example up")
    if kind in ("lock-contention", "serial-phase") and kind not in slow.kinds and (
            len(slow["cpus"]) < 2 or "other programs may be slowing it" in slow["summary"]):
        pytest.skip("the machine is so busy that the example's threads did not run side by side")
    assert slow.kinds[0] == kind and words in slow["findings"][0]["message"]
    mended = run("mended")
    # A single sync may take long on a busy disk, and is then rightly named.
    assert mended.kinds == [] or (kind == "storage" and mended["waits"][0]["count"] < 20)


@pytest.mark.parametrize("user", ["root"], indirect=True)
def test_samples_say_where_the_critical_path_runs(footfall, record, wrapper):
    found = record("--samples", "--", footfall.build / "examples/polling-mended", wrapper=wrapper)
    longest = next(step for step in found["critical_path"] if step["state"] == "running")
    assert longest["function"].startswith("compute")


def test_a_pipeline_is_a_tree_of_commands_with_no_secrets(footfall, record, timeline, wrapper):
    script = "sleep 0.2 | sh -c 'sleep 0.1; cat' inner --password=\"$WORD\"; true"
    found = record("--", "sh", "-c", script, wrapper=wrapper, env={"WORD": "made-up-secret"})
    rows = {" ".join(row["command"]): row for row in found["processes"]}
    top, inner = found["processes"][0], next(row for row in rows.values() if "inner" in row["command"])
    assert top["parent"] is None and top["tree_on_cpu_ns"] == sum(row["on_cpu_ns"] for row in found["threads"])
    assert rows["sleep 0.2"]["parent"] == inner["parent"] == top["pid"] and rows["sleep 0.1"]["parent"] == inner["pid"]
    assert rows["sleep 0.2"]["wall_ns"] > 200 * MS and rows["sleep 0.1"]["depth"] == 2
    assert "made-up-secret" not in json.dumps(found["processes"]) and inner["command"][-1].startswith("--password=")

    for option in ("--pid", "--thread"):
        part = timeline("footfall.ffr", option, rows["sleep 0.1"]["pid"])
        assert [row["command"] for row in part["processes"]] == [["sleep", "0.1"]]
        assert part["threads"] == [found.threads[rows["sleep 0.1"]["pid"]]]
    assert "no events of" in footfall("report", "footfall.ffr", "--pid", 2**31 - 1).stderr


def test_stacks_in_a_perf_data_name_its_waits(footfall, timeline, planted):
    record = ["perf", "record", "-N", "-e", "context-switches", "-c", "1", "--call-graph", "dwarf", "--switch-events",
              "--sample-cpu", "-o", footfall.folder / "perf.data"]
    if os.geteuid() != 0 or subprocess.run([*record, "true"], capture_output=True).returncode != 0:
        pytest.skip("perf cannot sample context switches here")
    printed = subprocess.run([*record, planted], check=True, capture_output=True, text=True, env={"PATH": "/usr/bin"})
    found = timeline("perf.data")
    check_planted_times(found, printed.stdout)
    assert longest_in(found, "take_lock")["reason"] == "lock"
    assert ";nap;" in footfall("convert", "perf.data", "--to", "folded", "--event", "blocked").stdout
