"""Timelines from trace.dat and perf.data: made up so that every figure is known, or recorded here."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from made_up_tracepoints import LONG_WAIT, PAGE, MadeUpKernel

FIRST_PID_NAMESPACE = 0xEFFFFFFC
FORMS = [MadeUpKernel.trace_dat, MadeUpKernel.perf_data, lambda kernel: kernel.perf_data(is_pipe=True)]


def split_of(row):
    return row["on_cpu_ns"], row["runnable_ns"], row["blocked_ns"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("machine", [("<", "Q"), (">", "I")])
def test_each_form_tells_the_same_story(footfall, timeline, form, machine):
    (footfall.folder / "trace").write_bytes(form(MadeUpKernel(*machine).story()))
    found = timeline("trace")
    assert (found["events"], found["first_ns"], found["last_ns"]) == (8, 100, LONG_WAIT + 500)
    assert (split_of(found.threads[7]), found.threads[7]["name"]) == ((350, 50, LONG_WAIT), "t7")
    assert split_of(found.threads[8]) == (LONG_WAIT + 300, 50, 0)
    assert [(row["latency_ns"], row["waker"]) for row in found["wakeups"]["worst"]] == [(50, "t8")]
    assert [(row["name"], row["total_ns"]) for row in found["system_calls"]] == [("syscall 35", LONG_WAIT + 110)]
    assert split_of(timeline("trace", "--until", "400ns").threads[7]) == (300, 0, 100)


@pytest.mark.parametrize("architecture, name", [
    ("x86_64", "nanosleep"), ("aarch64", "unlinkat"), ("vax", "syscall 35")])
def test_a_system_calls_number_is_named_for_the_traces_architecture(footfall, timeline, architecture, name):
    kernel, uname = MadeUpKernel().story(), f"Linux made-up 6.1.0 {architecture}\0".encode()
    for data in (kernel.trace_dat([(5, uname)]), kernel.perf_data(architecture=architecture)):
        (footfall.folder / "trace").write_bytes(data)
        assert [(row["system_call"], row["blocked_ns"], row["waker"]) for row in timeline("trace")["waits"]] == [
            (name, LONG_WAIT, "t8")]


def test_perfs_callchains_are_the_stacks_of_waits_and_wakers(footfall, timeline, program):
    app = program("planted_waits.c", "-no-pie", "-O0")
    symbols = subprocess.run(["nm", app], check=True, capture_output=True, text=True).stdout.split()
    nap, main, reply = (int(symbols[symbols.index(name) - 2], 16) + 1 for name in ("nap", "main", "reply"))
    chains = {400: [nap, main], LONG_WAIT + 400: [reply]}
    (footfall.folder / "trace").write_bytes(MadeUpKernel().story().perf_data(program=app, chains=chains))
    for part in ((), ("--until", "1s")):
        found = timeline("trace", "--elf", app, *part)
        assert [(row["stack"], row["waker"], row["waker_stack"]) for row in found["waits"]] == [
            (["main", "nap"], "t8", ["reply"])]


@pytest.mark.parametrize("form", FORMS)
def test_a_gap_starts_before_the_word_of_it(footfall, timeline, form):
    kernel = MadeUpKernel().story()
    kernel.lose(LONG_WAIT + 600, 0)
    kernel.switch(LONG_WAIT + 600, 0, 0, 7)
    kernel.switch(LONG_WAIT + 700, 0, 7, 0)
    (footfall.folder / "trace").write_bytes(form(kernel))
    found = timeline("trace")
    # Thread 7 may have run on CPU 0 at any time during what looks like its sleep.
    assert (split_of(found.threads[7]), found["cpus"][0]["idle_ns"]) == ((450, 0, 0), 0)
    assert found["discarded_events"] == 5 == found.losses.get("lost-events", found.losses.get("lost-samples"))
    footfall("convert", "trace", "--to", "ctf", "-o", "out")
    assert all(timeline("out")[key] == found[key] for key in ("cpus", "threads", "discarded_events"))


def test_a_cut_trace_dat_gives_its_whole_pages(footfall, timeline):
    whole = MadeUpKernel().story().trace_dat()
    (footfall.folder / "trace").write_bytes(whole[:-PAGE // 2])
    found = timeline("trace")
    assert 3 <= found["events"] < 8 and found.losses == {"damaged-record": 1}
    assert "a clock of their own" in footfall("report", "trace", "trace", status=1).stderr
    (footfall.folder / "trace").write_bytes(whole[:200])
    assert "expected the header of a trace.dat" in footfall("report", "trace", status=1).stderr


DATE, OFFSET, TICK_RATE = 1, 7, 14
DRIFT = [(3000, 700, 1, 0), (1000, 100, 1, 0), (2000, 200, 1, 0), (2000, 200, 1, 0)]
CLOCKS = [
    (lambda kernel: [(DATE, b"0x10\0")], (16_500, 18_500)),
    (lambda kernel: [(OFFSET, b"-600\0")], (-100, 1900)),
    (lambda kernel: [(DATE, b"0x1\0"), (OFFSET, b"7\0"), (TICK_RATE, kernel.pack("IIQ", 3, 1, 0))], (1757, 4757)),
    (lambda kernel: [kernel.time_shift([[(0, 9, 1, 0)], [(0, -40, 1, 0)]])], (460, 2460)),
    (lambda kernel: [kernel.time_shift([[(0, 9, 1, 0)]])], (500, 2500)),
    (lambda kernel: [kernel.time_shift([DRIFT] * 2, has_shifts=False)], (600, 2700)),
    (lambda kernel: [kernel.time_shift([DRIFT] * 2, interpolates=True)], (551, 2950)),
    (lambda kernel: [kernel.time_shift([[(0, 5, 3, 1), (9000, 5, 3, 1)]] * 2),
                     (TICK_RATE, kernel.pack("IIQ", 2, 0, 0))], (1510, 7510))]


def one_stretch(order="<"):
    kernel = MadeUpKernel(order)
    kernel.switch(500, 1, 0, 7)
    kernel.switch(2500, 1, 7, 0)
    return kernel


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("options, times", CLOCKS)
def test_a_trace_dats_options_correct_its_clock(footfall, timeline, order, options, times):
    kernel = one_stretch(order)
    (footfall.folder / "trace").write_bytes(kernel.trace_dat(options(kernel)))
    found = timeline("trace")
    assert (found["first_ns"], found["last_ns"], found.losses) == (*times, {})
    assert found.threads[7]["on_cpu_ns"] == times[1] - times[0]


def test_instances_are_merged_and_no_event_counts_twice(footfall, timeline):
    whole, switches, others = (MadeUpKernel().story() for _ in range(3))
    switches.events = [event for event in whole.events if len(event[3]) > 50]
    others.events = [event for event in whole.events if len(event[3]) <= 50]
    for name, data in (("whole", whole.trace_dat()), ("apart", switches.trace_dat(instance=others)),
                       ("twice", switches.trace_dat(instance=whole))):
        (footfall.folder / name).write_bytes(data)
    assert timeline("whole") == timeline("apart") == timeline("twice")
    assert (timeline("apart").losses, timeline("twice").losses) == ({}, {"skipped-file": 1})


def napper(found):
    (thread,) = [row for row in found["threads"] if row["name"] == "naps"]
    # A busy host stretches each time, so only the least is known.
    assert thread["on_cpu_ns"] > 38e6 and thread["switches"] - thread["preemptions"] >= 4
    assert sum(split_of(thread)) <= found["last_ns"] - found["first_ns"]
    return thread


def test_perfs_switches_of_one_program(footfall, timeline, program):
    record = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", "100", "-o", footfall.folder / "perf.data"]
    if subprocess.run([*record, "true"], capture_output=True).returncode != 0:
        pytest.skip("perf cannot record here")
    assert "holds no timeline" in footfall("convert", "perf.data", "--to", "chrome", status=1).stderr
    subprocess.run([*record, "--switch-events", "--sample-cpu", program("naps.c")], check=True,
                   env={"PATH": "/usr/bin"})
    found = timeline("perf.data")
    assert sum(split_of(napper(found))) == found["last_ns"] - found["first_ns"] > 149e6
    assert napper(found)["blocked_ns"] > 60e6
    assert all(cpu["idle_ns"] is None for cpu in found["cpus"]) and "Only some threads" in found["notes"][0]


@pytest.fixture
def instance():
    if os.stat("/proc/self/ns/pid").st_ino != FIRST_PID_NAMESPACE:
        pytest.skip("tracefs does not know the pids of this container")
    folder = Path(f"/sys/kernel/tracing/instances/footfall-test-{os.getpid()}")
    try:
        folder.mkdir()
    except OSError as error:
        pytest.skip(f"tracefs cannot be used here: {error.strerror}")
    yield folder
    if folder.exists():
        folder.rmdir()


def test_trace_cmds_files_of_each_version(footfall, timeline, program, instance):
    def trace_cmd(*arguments):
        return subprocess.run(["trace-cmd", *arguments], cwd=footfall.folder, check=True, capture_output=True,
                              text=True).stdout

    subprocess.run(["sh", "-ec", """echo $$ >set_event_pid; echo 'sched_switch sched_waking raw_syscalls:*' >set_event
                                    echo hello >trace_marker; exec "$0" """, program("naps.c")],
                   cwd=instance, check=True, env={})
    (instance / "tracing_on").write_text("0")
    trace_cmd("extract", "-B", instance.name, "-o", "7.dat")
    found = timeline("7.dat")
    napper(found)
    times = [int(a + b) for a, b in re.findall(r" (\d+)\.(\d{9}): ", trace_cmd("report", "-t", "7.dat"))]
    assert (found["events"], found["first_ns"], found["last_ns"]) == (len(times), min(times), max(times))
    assert found["marks"] == [{"name": "trace_marker", "count": 1}]
    for version in ("6", "7"):
        trace_cmd("convert", "-i", "7.dat", "--file-version", version, "--compression", "none", "-o", "other.dat")
        assert timeline("other.dat") == found
