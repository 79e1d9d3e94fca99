"""CTF traces, made up so that every figure is known, or recorded by LTTng."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from lttng_session import can_have_a_session, trace_calls
from made_up_ctf import START, MadeUpTrace, MadeUpTrace2, reads_ctf2

SPLIT = ("on_cpu_ns", "runnable_ns", "blocked_ns")


def split_of(row):
    return tuple(row[key] for key in SPLIT)


def pair(order="<", enter="syscall_entry_read", leave="syscall_exit_read", make=MadeUpTrace, **user_options):
    """Thread 7 calls 0x10, which calls 0x20: that reads, sleeps until 8 wakes it, moves, and is preempted."""
    kernel, user = make("kernel", order=order), make("ust", order=order, **user_options)
    kernel.add(50, 0, "irq_handler_exit", irq=1)
    kernel.switch(100, 0, 0, 7)
    kernel.switch(150, 1, 0, 8)
    user.call(200, 0, 0x10)
    user.call(300, 0, 0x20)
    kernel.add(350, 0, enter, fd=3)
    kernel.switch(400, 0, 7, 0)
    kernel.wake(1400, 1, 7)
    kernel.switch(1450, 1, 8, 7)
    kernel.add(1460, 1, leave, ret=1)
    kernel.switch(1500, 1, 7, 9, state=256)
    kernel.switch(1520, 1, 9, 7)
    user.leave(1600, 1, 0x20)
    user.add(1650, 1, "app:step", number=-5, words="<b>")
    user.leave(1700, 1, 0x10)
    kernel.switch(2000, 1, 7, 0, state=16)
    return kernel, user


@pytest.mark.parametrize("options", [{}, {"order": ">", "enter": "sys_read", "leave": "exit_syscall"},
                                     {"start": START + 4_240_000_000}])
def test_a_calls_time_is_split_by_the_kernels_events(timeline, options):
    found = timeline(*pair(**options))
    assert (found["events"], found["first_ns"], found["last_ns"], found.losses) == (16, START + 50, START + 2000, {})
    assert [(cpu["busy_ns"], cpu["idle_ns"]) for cpu in found["cpus"]] == [(300, 0), (1850, 0)]
    thread = found.threads[7]
    assert split_of(thread) == (830, 70, 1000)
    assert [thread[key] for key in ("switches", "preemptions", "migrations", "user_events")] == [3, 1, 1, 5]
    inner, outer = found.functions["0x20"], found.functions["0x10"]
    assert (inner["wall_ns"], split_of(inner), split_of(outer), outer["self_ns"]) == (
        1300, (230, 70, 1000), (430, 70, 1000), 200)
    assert inner["waits"] == [{"system_call": "read", "waker": "t8", "blocked_ns": 1000}]
    assert found["system_calls"] == [{"name": "read", "calls": 1, "timed_calls": 1, "total_ns": 1110, "max_ns": 1110}]
    assert [(one["tid"], one["latency_ns"], one["waker"]) for one in found["wakeups"]["worst"]] == [(7, 50, "t8")]


@pytest.mark.parametrize("options", [{}, {"order": ">"}, {"start": START + 4_240_000_000}])
def test_ctf_2_says_the_same_or_is_refused_with_the_remedy(footfall, timeline, options):
    kernel, user = pair(make=MadeUpTrace2, **options)
    if reads_ctf2():
        assert timeline(kernel, user) == timeline(*pair())
    else:
        refusal = footfall("report", kernel.write(footfall.folder / "kernel"), status=1).stderr
        assert "is CTF 2" in refusal and "lttng create --trace-format=ctf-1.8" in refusal


def test_the_blobs_of_ctf_2(footfall, timeline, program):
    if not reads_ctf2():
        pytest.skip("libbabeltrace2 is older than 2.1")
    app = program("split.c", "-no-pie", "-Wl,--build-id=0x" + "ab" * 20)
    symbols = subprocess.run(["nm", app], check=True, capture_output=True, text=True).stdout.split()
    for build_id, is_named in ((b"\xab" * 20, True), (b"\xcd" * 20, False)):
        user = MadeUpTrace2("ust")
        user.add(1, 0, "lttng_ust_statedump:bin_info", baddr=0x400000, memsz=1 << 20, path=str(app), is_pic=0)
        user.add(2, 0, "lttng_ust_statedump:build_id", baddr=0x400000, build_id=build_id)
        user.call(3, 0, int(symbols[symbols.index("main") - 2], 16))
        user.add(4, 0, "app:packet", data=b"\x01\xfe")
        assert ("main" in timeline(user).functions) == is_named
    assert "data=01fe" in footfall("convert", str(user.id), "--to", "chrome").stdout


def table_of(text, title):
    rows = text[text.index(title):].split("\n\n")[0].splitlines()
    return [row.split() for row in rows[1:]]


def test_every_blocked_call_is_listed_with_its_own_time(footfall):
    kernel, user = MadeUpTrace("kernel"), MadeUpTrace("ust")
    for cpu, (tid, inner, nap) in enumerate([(7, 0x20, 300), (8, 0x30, 290)]):
        kernel.switch(0, cpu, 0, tid)
        user.call(10, cpu, 0x10)
        user.call(20, cpu, inner)
        kernel.switch(30, cpu, tid, 0)
        kernel.switch(30 + nap, cpu, 0, tid)
        user.leave(400, cpu, inner)
        kernel.switch(410, cpu, tid, 0)
        kernel.switch(415, cpu, 0, tid)
        user.leave(420, cpu, 0x10)
        kernel.switch(430, cpu, tid, 0)
    text = footfall("report", kernel.write(footfall.folder / "kernel"), user.write(footfall.folder / "ust")).stdout
    assert [row[:2] for row in table_of(text, "Where calls were blocked")] == [
        ["0x20", "300"], ["0x30", "290"], ["0x10", "10"]]
    assert "sums over all threads" in text


def test_a_cores_share_is_of_the_whole_time(footfall):
    kernel = MadeUpTrace("kernel")
    for cpu, end in ((0, 1000), (1, 100)):
        kernel.switch(0, cpu, 0, 7 + cpu)
        kernel.switch(end, cpu, 7 + cpu, 0)
    rows = table_of(footfall("report", kernel.write(footfall.folder / "kernel")).stdout, "Cores")
    assert [row[4:6] for row in rows] == [["100%", "0%"], ["10.0%", "90.0%"]]
    assert rows[0][6] == "|" + "#" * 32 + "|"


def test_a_call_that_outlasts_the_kernels_trace_has_no_split(timeline):
    kernel, user = MadeUpTrace("kernel"), MadeUpTrace("ust")
    kernel.switch(0, 0, 0, 7)
    kernel.wake(100, 0, 8)
    for start, end, address in ((10, 100, 0x10), (100, 200, 0x20), (300, 400, 0x30)):
        user.call(start, 0, address, {"vtid": 7})
        user.leave(end, 0, address, {"vtid": 7})
    found = timeline(kernel, user)
    assert {name: (row["on_cpu_ns"], row["unknown_ns"]) for name, row in found.functions.items()} == {
        "0x10": (90, 0), "0x20": (0, 100), "0x30": (0, 100)}


def test_notes_count_the_calls_that_have_no_whole_time(timeline):
    user, context = MadeUpTrace("ust"), {"vtid": 7}
    user.call(0, 0, 0x10, context)
    user.end_packet(0)
    user.call(20, 0, 0x20, context)
    user.leave(30, 0, 0x20, context)
    user.end_packet(0, discarded=2)
    user.call(40, 0, 0x30, context)
    user.call(60, 0, 0x40, context)
    notes = " ".join(timeline(user, "--until", "50ns")["notes"])
    assert "lost during 2 calls" in notes and "1 call had not returned" in notes


def test_python_finds_the_decoder_while_other_threads_read(footfall):
    script = """if True:
        import concurrent.futures, footfall
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            print(*pool.map(lambda _: footfall.report("kernel")["timeline"]["events"], range(8)))"""
    pair()[0].write(footfall.folder / "kernel")
    done = subprocess.run([sys.executable, "-c", script], cwd=footfall.folder, check=True, capture_output=True,
                          text=True, env={"PYTHONPATH": footfall.root / "python", "FOOTFALL_BUILD": footfall.build})
    assert done.stdout.split() == ["11"] * 8


def test_a_window_cuts_every_stretch(timeline):
    found = timeline(*pair(), "--since", "300ns", "--until", "1.375us")
    assert (found["first_ns"], found["last_ns"], found["events"], found["calls"]) == (START + 350, START + 1425, 3, 0)
    assert split_of(found.threads[7]) == split_of(found.functions["0x10"]) == (50, 25, 1000)


def test_another_clock_is_aligned_by_its_offset(footfall, timeline):
    kernel, user = pair(start=START + 5_000_000_001, clock="00000000-0000-4000-8000-000000000002")
    assert "unaligned-trace" in timeline(kernel, user).losses
    found = timeline(".", "--clock-offset", f"{user.id}=-5.000000001s")
    assert split_of(found.functions["0x20"]) == (230, 70, 1000)
    assert "no trace" in footfall("report", ".", "--clock-offset", "elsewhere=1s", status=2).stderr
    assert "not a time" in footfall("report", ".", "--since", "5", status=2).stderr


def test_hosts_share_no_cpu_or_thread(timeline):
    traces = [MadeUpTrace("kernel", host=name) for name in "ab"]
    for length, trace in enumerate(traces, 1):
        trace.switch(10, 0, 0, 7)
        trace.switch(10 + length, 0, 7, 0)
    assert {(row["host"], row["on_cpu_ns"]) for row in timeline(*traces)["threads"]} == {("a", 1), ("b", 2)}


@pytest.mark.parametrize("release, state, is_runnable", [
    ("3.14.2", 1024, True), ("4.4.3", 2048, True), ("4.15.0", 4096, True), ("6.1.0", 256, True), ("6.1.0", 0, True),
    ("4.15.0", 258, False), ("4.15.0", 1026, False), ("4.4.3", 512, False), ("3.2.0", 512, True), ("6.1.0", 64, False)])
def test_each_kernels_way_of_saying_preempted(timeline, release, state, is_runnable):
    kernel = MadeUpTrace("kernel", release=release)
    kernel.switch(10, 0, 7, 0, state)
    kernel.switch(30, 0, 0, 7)
    assert split_of(timeline(kernel).threads[7]) == ((0, 20, 0) if is_runnable else (0, 0, 20))


def test_wakers_in_interrupts_and_before_the_sleep(timeline):
    kernel = MadeUpTrace("kernel")
    kernel.switch(10, 0, 0, 7)
    kernel.switch(10, 1, 0, 8)
    kernel.wake(19, 1, 7)
    kernel.switch(20, 0, 7, 0)
    kernel.switch(25, 0, 0, 7)
    kernel.switch(30, 0, 7, 0)
    kernel.add(40, 1, "irq_handler_entry", irq=1, name="disk")
    kernel.wake(41, 1, 7)
    kernel.wake(42, 0, 7, "sched_wakeup")
    kernel.switch(50, 0, 0, 7)
    found = timeline(kernel)
    assert [(one["latency_ns"], one["waker"]) for one in found["wakeups"]["worst"]] == [(9, "[disk]"), (5, "t8")]
    assert split_of(found.threads[7]) == (15, 14, 11)


def test_percentiles_are_within_a_hundredth(timeline):
    kernel = MadeUpTrace("kernel")
    for i in range(1, 1001):
        kernel.wake(i * 10**7, 0, 7)
        kernel.switch(i * 10**7 + i * 1000, 0, 0, 7)
        kernel.switch(i * 10**7 + 2 * 10**6, 0, 7, 0)
    for share, value in timeline(kernel)["wakeups"]["percentiles_ns"].items():
        assert float(share) * 10_000 <= value <= float(share) * 10_100


def test_state_across_a_gap_is_unknown(timeline):
    kernel, user = MadeUpTrace("kernel"), MadeUpTrace("ust")
    kernel.switch(0, 1, 8, 0)
    kernel.switch(0, 0, 0, 7)
    user.call(5, 0, 0x10, {"vtid": 7})
    kernel.switch(10, 0, 7, 0)
    kernel.end_packet(0)
    kernel.switch(100, 0, 0, 7)
    kernel.switch(200, 0, 7, 0)
    kernel.end_packet(0, discarded=12)
    kernel.switch(300, 0, 0, 7)
    user.leave(305, 0, 0x10, {"vtid": 7})
    kernel.switch(320, 0, 7, 0)
    kernel.switch(400, 1, 0, 8)
    found = timeline(kernel, user)
    assert (found["discarded_events"], found.losses) == (12, {"lost-events": 12})
    assert (split_of(found.threads[7]), split_of(found.threads[8])) == ((30, 0, 100), (0, 0, 0))
    assert found.functions["0x10"]["unknown_ns"] == found.functions["0x10"]["wall_ns"] == 300


def test_a_missing_switch_is_a_gap(timeline):
    kernel = MadeUpTrace("kernel")
    kernel.switch(0, 0, 0, 7)
    kernel.switch(50, 0, 8, 9)
    kernel.switch(60, 0, 9, 0)
    found = timeline(kernel)
    assert (found["cpus"][0]["busy_ns"], found.losses) == (10, {"lost-events": 1})


def test_a_containers_thread_is_listed_once_and_a_reused_id_twice(timeline):
    kernel, user = MadeUpTrace("kernel"), MadeUpTrace("ust")
    for time, name in ((0, "first"), (100, "second")):
        kernel.add(time, 0, "sched_process_fork", child_comm=name, child_tid=500, vtids=3, child_pid=500)
        kernel.switch(time + 10, 0, 0, 500)
        user.add(time + 20, 0, "app:step", {"vtid": 3}, number=1)
        kernel.switch(time + 30, 0, 500, 0, 16)
    assert [(row["tid"], row["on_cpu_ns"], row["user_events"]) for row in timeline(kernel, user)["threads"]] == [
        (500, 20, 1)] * 2


def test_a_user_trace_alone_gives_calls_and_says_what_is_missing(timeline):
    user, context = MadeUpTrace("ust"), {"vtid": 7, "procname": "app"}
    user.leave(1, 0, 0x99, context)
    for time, address in ((10, 0x10), (20, 0x10), (30, 0x20)):
        user.call(time, 0, address, context)
    user.leave(50, 3, 0x10, context)  # as after a longjmp
    user.leave(70, 3, 0x10, context)
    found = timeline(user)
    assert [(row["calls"], row["wall_ns"], row["self_ns"]) for row in found["functions"]] == [(2, 60, 40), (1, 20, 20)]
    assert (found.threads[7]["name"], found.threads[7]["cpus"]) == ("app", [0, 3])
    assert "lttng enable-event -k sched_switch" in found["notes"][0]


def test_archives_and_rotated_pieces_say_the_same(footfall, timeline):
    kernel, user = pair()
    kernel.end_packet(1)
    kernel.switch(3000, 1, 0, 8)
    whole = timeline(kernel, user)
    kernel.write(footfall.folder / "session/1/kernel", slice(0, 1))
    kernel.write(footfall.folder / "session/2/kernel", slice(1, 2))
    user.write(footfall.folder / "session/1/ust/uid/0")
    assert timeline("session") == timeline("session", "session/1") == whole
    for form in ("gztar", "zip"):
        assert timeline(shutil.make_archive(footfall.folder / "packed", form, footfall.folder / "session")) == whole


def test_damage_costs_only_its_packets(footfall, timeline):
    kernel, user = pair()
    kernel.end_packet(1)
    kernel.switch(3000, 1, 0, 8)
    folder = kernel.write(footfall.folder / "kernel")
    (folder / "metadata").write_text(kernel.metadata().split("\n", 1)[1])
    assert timeline(folder)["events"] == 12
    os.truncate(folder / "channel_1", (folder / "channel_1").stat().st_size - 5)
    (folder / "notes.txt").write_text("Not a stream.\n" * 10)
    found = timeline(folder)
    assert (found["events"], found.losses) == (11, {"cut-file": 1, "skipped-file": 1})
    for metadata, words in ((b"\x1e{}", "CTF 2"), (b"/* CTF 1.8 */ trace {", "metadata cannot be read")):
        (folder / "metadata").write_bytes(metadata)
        assert words in footfall("report", folder, status=1).stderr
    assert timeline(folder, user).losses == {"skipped-file": 1}
    assert "name the trace's folder" in footfall("report", folder / "channel_0", status=1).stderr
    assert "is a timeline" in footfall("trace", str(user.id), status=1).stderr


def test_exports_have_every_slice(footfall, timeline):
    timeline(*pair())
    events = json.loads(footfall("convert", ".", "--to", "chrome").stdout)["traceEvents"]
    assert [(event["name"], event["ts"], event["dur"]) for event in events if event["ph"] == "X"] == [
        ("0x20", 0.25, 1.3), ("0x10", 0.15, 1.5)]
    for name, times in (("read", [0.3, 1.41]), ("blocked", [0.35, 1.35]), ("t8 8", [0.1, 1.4])):
        assert [event["ts"] for event in events if event["name"] == name] == times
    assert [event["args"] for event in events if event["ph"] == "i"] == [{"fields": "number=-5 words=<b>"}]

    footfall("convert", ".", "--to", "perfetto", "-o", "out")
    words = " ".join(subprocess.run(["protoc", "--decode_raw"], input=(footfall.folder / "out").read_bytes(),
                                    check=True, capture_output=True).stdout.decode().split())
    assert f'1: {START + 1500} 2: 7 4 {{ 1: "t7" 2: 7 4: 0 5: "t9" 6: 9 }}' in words
    assert f'1: {START + 1400} 2: 8 20 {{ 1: "t7" 2: 7 }}' in words
    assert words.count("11 { 9: 1") == words.count("11 { 9: 2") == 3


def test_ctf_that_we_write_says_the_same_to_us_and_to_babeltrace(footfall, timeline):
    kernel, user = pair()
    found = timeline(kernel, user)
    footfall("convert", ".", "--to", "ctf", "-o", "out/")
    assert timeline("out") == found
    lines = subprocess.run(["babeltrace2", "--clock-cycles", "out"], cwd=footfall.folder, check=True, text=True,
                           capture_output=True).stdout.splitlines()
    assert len(lines) == found["events"]
    assert any(f"{START + 1500}]" in line and 'prev_tid = 7, prev_state = 0, next_comm = "t9"' in line
               for line in lines)
    assert "is there already" in footfall("convert", "out", "--to", "ctf", "-o", "out", status=1).stderr
    assert "writes a folder" in footfall("convert", "out", "--to", "ctf", status=2).stderr
    footfall("convert", "nothing", "--to", "ctf", "-o", "never", status=1)
    assert not list(footfall.folder.glob("never*"))


def test_a_real_session_names_its_functions_from_the_very_binary(footfall, timeline, program):
    shutil.copy(program("split.c", "-finstrument-functions"), footfall.folder / "app")
    if not can_have_a_session():
        pytest.skip("there are no private namespaces here")
    trace_calls(footfall.folder, "./app", "3")
    found = timeline("trace")
    assert [found.functions[name]["calls"] for name in ("main", "both", "heavy", "light")] == [1, 1, 3, 3]
    assert found.functions["main"]["wall_ns"] > found.functions["heavy"]["wall_ns"] > 80e6 and found.losses == {}
    shutil.copy(program("split.c"), footfall.folder / "app")
    assert "main" not in timeline("trace").functions and "unnamed-code" in timeline("trace").losses
