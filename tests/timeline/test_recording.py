"""`record --timeline`, with tracefs and without privileges."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from privileges import HIDE_TRACEFS, TRACEFS, needs

MS = 1_000_000
SYNC_WORD = bytes.fromhex("f007fa119c5ed368")


@pytest.fixture
def relay(linked):
    return linked("relay.c", "-finstrument-functions")


@pytest.fixture
def hard(program):
    return program("hard_calls.c", "-finstrument-functions")


def check_relay(found, has_wakeups):
    assert {name: row["calls"] for name, row in found.functions.items()} == {
        "main": 1, "listen_to_main": 1, "spin": 5, "nap": 5}
    assert found.losses == {}
    assert all(row["unknown_ns"] == 0 for row in found["functions"] + found["regions"])
    regions = {row["name"]: row for row in found["regions"]}
    # A hypervisor's time is not the thread's own, by which it spins. A timer starts before its sleep does.
    for row in (found.functions["spin"], regions["work"], regions["turn"]):
        assert row["calls"] == 5 and 49 * MS < row["on_cpu_ns"] < 250 * MS
    assert found.functions["spin"]["blocked_ns"] < 10 * MS > found.functions["nap"]["on_cpu_ns"] / 5
    assert 80 * MS < found.functions["nap"]["blocked_ns"] <= regions["turn"]["blocked_ns"]
    main, listener = ([row for row in found["threads"] if row["name"] == name] for name in ("relay", "listener"))
    assert len(main) == len(listener) == 1 and main[0]["pid"] == main[0]["tid"] == listener[0]["pid"]
    assert (main[0]["user_events"], listener[0]["user_events"]) == (42, 2)
    assert main[0]["on_cpu_ns"] > found.functions["main"]["on_cpu_ns"]
    assert (found["wakeups"]["count"] > 10) == has_wakeups
    if has_wakeups:
        causes = [(row["waits"][0]["system_call"], row["waits"][0]["waker"])
                  for row in (found.functions["listen_to_main"], regions["turn"])]
        assert causes[0] == ("read", "relay") and causes[1][0] == "clock_nanosleep" and causes[1][1][0] == "["
        assert {row["name"]: row["calls"] for row in found["system_calls"]}["clock_nanosleep"] == 5


def test_known_running_and_sleeping_times(record, relay, wrapper, is_root):
    found = record("--", relay, wrapper=wrapper)
    check_relay(found, is_root)
    assert len(found["threads"]) == 2 and all(cpu["idle_ns"] is None for cpu in found["cpus"])
    assert ("there are no wake-ups" in found.stderr) != is_root
    assert not any("lttng" in note for note in found["notes"])


@pytest.mark.parametrize("inside", ["program", "both"])
def test_a_containers_threads_are_listed_once_and_on_the_kernels_clock(record, relay, wrapper, is_root, inside):
    container = ["unshare", "--pid", "--time", "--monotonic", "5000", "--fork", "--mount-proc"]
    if inside == "both":
        found = record("--", relay, wrapper=needs(container, "there are no private namespaces here") + wrapper)
    else:
        container += [] if is_root else ["--user"]
        needs(wrapper + container, "this user can make no namespaces")
        found = record("--", *container, relay, wrapper=wrapper)
    check_relay(found, is_root)


def test_tracefs_is_mounted_where_nobody_sees_it(record, relay, tracefs):
    check_relay(record("--", relay, wrapper=needs(HIDE_TRACEFS, "there are no private namespaces here")), True)


def test_the_whole_machine(record, relay, tracefs):
    if "FOOTFALL_TRACE_MACHINE" not in os.environ:
        pytest.skip("it would trace other people's programs; FOOTFALL_TRACE_MACHINE=1 allows that")
    found = record("--all-cpus", "--", relay)
    check_relay(found, True)
    assert len(found["cpus"]) == os.cpu_count()
    assert all(cpu["busy_ns"] + cpu["idle_ns"] > found.functions["main"]["wall_ns"] for cpu in found["cpus"])


def test_two_programs_on_one_core_wait_for_each_other(record, relay, wrapper):
    cpu = min(os.sched_getaffinity(0))
    found = record("--", "taskset", "-c", cpu, "sh", "-c", '"$0" & "$0"; wait', relay, wrapper=wrapper)
    assert found.functions["spin"]["calls"] == 10 and found.functions["spin"]["runnable_ns"] > 5 * MS
    assert all(row["cpus"] == [cpu] and row["preemptions"] > 0 for row in found["threads"] if row["name"] == "relay")


@pytest.mark.parametrize("user", ["unprivileged"], indirect=True)
def test_without_the_kernel_there_are_still_calls(record, relay, program, wrapper):
    shim = program("old_kernel.c", "-shared", "-fPIC", "-DREFUSES_ALL")
    found = record("--", relay, wrapper=wrapper, env={"LD_PRELOAD": str(shim)})
    assert "and no context switches" in found.stderr and found["cpus"] == []
    assert found.functions["nap"]["wall_ns"] == found.functions["nap"]["unknown_ns"] > 100 * MS
    assert [row["name"] for row in found["threads"]] == ["relay", "relay"]


@pytest.mark.parametrize("mode, count", [("plain", 600_000), ("signals", 2000), ("threads", 2000), ("children", 50)])
def test_every_call_is_counted(record, hard, mode, count):
    found = record("--", hard, mode, count)
    calls = [found.functions.get(name, {"calls": 0})["calls"] for name in ("leaf", "in_handler")]
    assert calls == list(map(int, found.stdout.split())) and calls[0] > 0
    assert set(found.losses) <= {"slowed"}
    assert not any("had not returned" in note for note in found["notes"])


def test_handlers_that_jump_out_of_a_record_cost_no_other(record, hard):
    found = record("--", hard, "jumps", 30)
    assert found.functions["in_handler"]["calls"] == int(found.stdout.split()[1])
    of_waits = {"slowed", "unended-region"} if "slowed" in found.losses else set()  # it may jump out of one
    assert set(found.losses) - of_waits == {"missing-return"}


def test_static_functions_of_one_name_stay_apart(footfall, record):
    step = "static void step(void) {}\n"
    (footfall.folder / "a.c").write_text(step + "void b(void); int main(void) { step(); b(); }")
    (footfall.folder / "b.c").write_text(step + "void b(void) { step(); step(); }")
    subprocess.run("gcc -g -finstrument-functions a.c b.c".split(), cwd=footfall.folder, check=True)
    found = record("--", "./a.out")
    assert (found.functions["step"]["calls"], found.functions["step [b.c]"]["calls"]) == (1, 2)


@pytest.mark.parametrize("user", ["unprivileged"], indirect=True)
def test_a_program_that_may_not_be_watched_is_a_loss(footfall, record, wrapper):
    os.chmod(shutil.copy("/bin/true", footfall.folder / "hidden"), 0o111)
    assert record("--", "sh", "-c", "./hidden; /bin/true", wrapper=wrapper).losses == {"untraced-program": 1}


def test_a_part_with_no_switch_keeps_its_states(footfall, record, relay, wrapper):
    record("--", relay, wrapper=wrapper)
    assert "On CPU" in footfall("report", "footfall.ffr", "--since", "30ms", "--until", "30001us").stdout


def test_a_library_is_not_taken_for_the_one_that_lay_there_before(footfall, record, hard, program):
    for name in ("first", "other"):
        shutil.copy(program("library.c", "-shared", "-fPIC", "-finstrument-functions", f"-Dsweep={name}"),
                    footfall.folder / f"{name}.so")
    found = record("--", hard, "libraries", "./first.so", "./other.so", "./other.so")
    assert (found.functions["first"]["calls"], found.functions["other"]["calls"]) == (1, 2)
    assert found.functions["other"]["module"].endswith("other.so")


def test_a_second_threads_exec_goes_on_as_the_first(record, hard, relay, wrapper):
    found = record("--", hard, "exec", relay, wrapper=wrapper)
    caller, spin = found.functions["run_another"], found.functions["spin"]
    assert caller["longest"]["since_ns"] + caller["wall_ns"] <= spin["longest"]["since_ns"]
    assert found.functions["spin"]["on_cpu_ns"] > 49 * MS and found.functions["spin"]["unknown_ns"] == 0


def test_a_full_ring_is_a_gap(record, hard, wrapper):
    found = record("--", "taskset", "-c", min(os.sched_getaffinity(0)), hard, "flood", 80_000, wrapper=wrapper)
    # The kernel gives the number only if the next page has room for it.
    assert "lost-events" in found.losses and (found["discarded_events"] > 0 or "an unknown number" in found.stderr)
    assert found.functions["flood"]["unknown_ns"] == found.functions["flood"]["wall_ns"]


def machine_state():
    return [(TRACEFS / name).read_text() for name in ("tracing_on", "set_event", "set_event_pid", "trace_clock")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_machine_is_left_as_it_was(footfall, timeline, number):
    if not os.access(TRACEFS / "instances", os.W_OK):
        pytest.skip("tracefs is not mounted where this user can write to it")

    def is_there():
        return bool(list((TRACEFS / "instances").glob(f"footfall-{process.pid}-*")))

    before = machine_state()
    with footfall.start("record", "--timeline", "--", "sh", "-c", "echo; exec sleep 60",
                        start_new_session=True) as process:
        process.stdout.readline()
        assert is_there() and machine_state() == before
        deadline = time.monotonic() + 30
        while (footfall.folder / "footfall.ffr").read_bytes().count(SYNC_WORD) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        os.killpg(process.pid, number)
    while number == signal.SIGKILL and is_there() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_there() and machine_state() == before
    found = timeline("footfall.ffr")
    assert set(found.losses) == {"interrupted" if number == signal.SIGINT else "cut-file"} and found["events"] > 20


def test_a_program_outlives_its_recorder(footfall, hard):
    script = f"kill -9 $PPID; exec {hard} plain 900000"
    with footfall.start("record", "--timeline", "--", "sh", "-c", script) as process:
        assert process.stdout.read() == "900000 0\n"


def test_a_thread_that_never_stops_has_its_time(record, wrapper):
    found = record("--", "sh", "-c", "timeout 1 sh -c 'while :; do :; done' >&- 2>&- & sleep 0.3", wrapper=wrapper)
    assert "still-running" in found.losses and max(row["on_cpu_ns"] for row in found["threads"]) > 30 * MS


def test_samples_regions_and_calls_reach_every_export(footfall, record, timeline, relay, wrapper):
    found = record("--samples", "--", relay, wrapper=wrapper)
    assert "main;spin" in footfall("convert", "footfall.ffr", "--to", "folded").stdout
    report = json.loads(footfall("report", "--format", "json", "footfall.ffr", "--until", "1ms").stdout)
    assert "profile" not in report and report["timeline"]["events"] < found["events"]

    events = json.loads(footfall("convert", "footfall.ffr", "--to", "chrome").stdout)["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spins = {title: [event["dur"] for event in events if event["name"] == "spin" and tracks[event["tid"]] == title]
             for title in ("calls", "sampled stacks")}
    assert len(spins["calls"]) == 5 and 10_000 < sum(spins["sampled stacks"]) < sum(spins["calls"]) + 10_000
    overlapping = [(event["ph"], event["tid"]) for event in events
                   if event["name"] in ("work", "turn") and tracks[event["tid"]] == "regions"]
    assert len(overlapping) == 20 and len(set(overlapping)) == 4

    footfall("convert", "footfall.ffr", "--to", "perfetto", "-o", "out.pftrace")
    words = subprocess.run(["protoc", "--decode_raw"], input=(footfall.folder / "out.pftrace").read_bytes(),
                           check=True, capture_output=True).stdout.decode()
    assert words.count('23: "turn"') == 5 and '"sampled stacks"' in words

    footfall("convert", "footfall.ffr", "--to", "ctf", "-o", "ctf")
    again = timeline("ctf")
    assert all(again[key] == found[key] for key in (
        "events", "functions", "regions", "wakeups", "system_calls", "processes"))


@pytest.mark.parametrize("arguments, words", [
    (["--timeline", "--memory"], "do not combine"), (["--all-cpus"], "goes with --timeline"),
    (["--timeline", "--frequency", "9"], "goes with --samples"), (["--timeline", "--skip", "9"], "go with --memory"),
    (["--timeline", "--samples", "--attach", "1"], "cannot attach")])
def test_what_cannot_work_is_refused(footfall, arguments, words):
    assert words in footfall("record", *arguments, "--", "true", status=125).stderr


def test_the_stored_recording(footfall, timeline):
    stored = footfall.root / "tests/data/version-1-timeline.ffr"
    found = timeline(stored)
    assert found.losses == {} and found["calls"] == 3
    assert found.functions["solve"] == {
        "name": "solve", "module": "app", "self_ns": 2400, "calls": 3, "wall_ns": 2400, "on_cpu_ns": 600,
        "runnable_ns": 300, "blocked_ns": 1500, "unknown_ns": 0,
        "longest": found.functions["solve"]["longest"],
        "waits": [{"system_call": "read", "waker": "[interrupt]", "blocked_ns": 1500}]}
    assert found.functions["solve"]["longest"]["wall_ns"] == 800
    assert [(row["stack"], row["blocked_ns"], row["count"]) for row in found["waits"]] == [
        ([], 2000, 2), (["solve"], 1500, 3)]
    assert [(row["name"], row["wall_ns"]) for row in found["regions"]] == [("step", 2460)]
    assert "is a timeline" in footfall("trace", stored, status=1).stderr
