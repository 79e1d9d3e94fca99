"""Waits, critical paths and findings of made-up traces, in which every figure is known."""

import random

import pytest
from made_up_ctf import MadeUpTrace

MS = 1_000_000
DEAD, PREEMPTED = 16, 256


class Story:
    """The threads of process 10, each on a CPU of its own unless it is told otherwise. Times are in milliseconds."""

    def __init__(self, *tids):
        self.events = []
        for tid in tids:
            self.add(0, 0, "lttng_statedump_process_state", tid=tid, pid=10, name=f"t{tid}")

    def add(self, time, cpu, event, **fields):
        self.events.append((round(time * MS), cpu, event, fields))

    def switch(self, time, cpu, old, new, state=1):
        self.add(time, cpu, "sched_switch", prev_comm=f"t{old}", prev_tid=old, prev_state=state, next_comm=f"t{new}",
                 next_tid=new)

    def start(self, time, tid):
        self.switch(time, tid, 0, tid)

    def end(self, time, tid):
        self.switch(time, tid, tid, 0, DEAD)

    def wait(self, tid, start, end, call, stack=None, waker=None, mutex=0):
        """`stack` is the user's function, and then that of the library."""
        if call == "futex":
            self.add(start, tid, "syscall_entry_futex", uaddr=mutex or 8, op=128, val=2 if mutex else 0)
        else:
            self.add(start, tid, f"syscall_entry_{call}", fd=3)
        if stack:
            self.add(start, tid, "footfall:wait_stack", tid=tid, stack=f"main\n{stack[0]}\tapp.c:7\n{stack[1]}")
        self.switch(start, tid, tid, 0)
        self.add(end, waker or tid, "sched_waking", comm=f"t{tid}", tid=tid)
        # Events of different CPUs at the same nanosecond have no order.
        self.start(end + 1e-6, tid)
        self.add(end + 1e-6, tid, "exit_syscall", ret=0)

    def trace(self):
        trace = MadeUpTrace("kernel")
        for time, cpu, event, fields in sorted(self.events, key=lambda one: one[0]):
            trace.add(time, cpu, event, **fields)
        return trace


@pytest.fixture
def told(timeline):
    return lambda story, *options: timeline(story.trace(), "--pid", 10, *options)


def path_of(path):
    return {(step["state"], step["function"] or step["threads"]): round(step["time_ns"] / MS, 2)
            for step in path if step["state"] != "runnable"}


def pool():
    """The main thread waits for a worker, which sleeps on the way. Another worker has nothing to do."""
    story = Story(10, 11, 12)
    for tid in (10, 11, 12):
        story.start(0, tid)
    story.wait(11, 1, 10, "futex", ("next_job", "pthread_cond_wait"), waker=10)
    story.wait(10, 11, 90, "futex", ("await_job", "pthread_cond_wait"), waker=11)
    story.wait(11, 20, 80, "clock_nanosleep", ("back_off", "usleep"))
    story.wait(12, 1, 95, "futex", ("next_job", "pthread_cond_wait"), waker=10)
    story.end(91, 11)
    story.end(96, 12)
    story.end(100, 10)
    return story


def test_an_idle_worker_is_no_fault_and_the_critical_path_ranks_the_rest(footfall, told):
    found = told(pool())
    assert [(row["function"], row["blocked_ns"] / MS, row["count"], row["critical_ns"] / MS, row["is_idle"],
             row["waker"]) for row in found["waits"]] == [
        ("next_job", 103, 2, 0, True, "t10"), ("await_job", 79, 1, 0, True, "t11"),
        ("back_off", 60, 1, 60, False, "[interrupt]")]
    assert found["waits"][2]["stack"] == ["main", "back_off", "usleep"]
    assert path_of(found["critical_path"]) == {
        ("blocked", "back_off"): 60, ("running", "t10"): 20, ("running", "t11"): 20}
    assert found.kinds == ["sleeping"] and found["findings"][0]["message"].startswith(
        "back_off (app.c:7) sleeps for 60")
    text = footfall("report", pool().trace().write(footfall.folder / "again"), "--pid", 10).stdout
    assert text.index("Longest waits") < text.rindex("back_off (app.c:7)  ") and "Idle waits" in text


def test_a_window_cuts_waits_and_the_path(told):
    found = told(pool(), "--since", "50ms", "--until", "92ms")
    assert {row["function"]: row["blocked_ns"] / MS for row in found["waits"]} == {
        "next_job": 42, "await_job": 40, "back_off": 30}
    assert path_of(found["critical_path"]) == {
        ("blocked", "back_off"): 30, ("running", "t11"): 10, ("running", "t10"): 2}


def test_a_whole_machine_has_waits_and_says_how_to_get_a_path(timeline):
    found = timeline(pool().trace())
    assert len(found["waits"]) == 3 and found["critical_path"] is None and found.kinds == []
    assert all(row["is_idle"] for row in found["waits"])
    assert any("--pid" in note for note in found["notes"])


def test_a_region_has_a_critical_path_of_its_own(timeline):
    user = MadeUpTrace("ust")
    user.add(5 * MS, 10, "footfall:region_begin", name="request")
    user.add(92 * MS, 10, "footfall:region_end", name="request")
    (region,) = timeline(pool().trace(), user)["regions"]
    assert path_of(region["critical_path"]) == {
        ("blocked", "back_off"): 60, ("running", "t11"): 20, ("running", "t10"): 7}


def test_a_contended_lock_names_what_its_holder_did(told):
    story = Story(10, 11)
    story.start(0, 10)
    story.start(0, 11)
    story.wait(11, 1, 100, "futex", ("pop", "lock"), waker=10, mutex=0x40)
    story.wait(10, 25, 99, "fsync", ("log_item", "fsync"))
    story.end(101, 10)
    story.end(102, 11)
    found = told(story)
    lock = found["waits"][0]
    assert (lock["reason"], lock["is_idle"], lock["critical_ns"]) == ("lock", False, 99 * MS)
    assert path_of(lock["holder"]) == {("blocked", "log_item"): 74, ("running", None): 25}
    assert found.kinds == ["lock-contention", "storage"]
    assert "pop (app.c:7) waits for a lock" in found["findings"][0]["message"]
    assert "waits for fsync in log_item (app.c:7) for 74.7%" in found["findings"][0]["message"]


def test_the_path_does_not_follow_a_background_thread_into_its_sleep(told):
    story = Story(10, 11)
    story.start(0, 10)
    story.start(0, 11)
    story.wait(11, 1, 90, "epoll_wait", ("tick", "epoll_wait"))
    story.wait(10, 91, 93, "futex", ("commit", "lock"), waker=11, mutex=0x40)
    story.end(94, 11)
    story.end(100, 10)
    found = told(story)
    assert path_of(found["critical_path"]) == {("running", "t10"): 98, ("running", "t11"): 2}
    assert [(row["function"], row["is_idle"]) for row in found["waits"]] == [("tick", True), ("commit", False)]


def test_a_wait_that_times_out_is_a_sleep(told):
    story = Story(10)
    story.start(0, 10)
    story.wait(10, 1, 99, "futex", ("park", "pthread_cond_timedwait"))
    story.end(100, 10)
    assert told(story).kinds == ["sleeping"]


def test_a_wrapper_of_all_waits_is_seen_through(told):
    story = Story(10)
    story.start(0, 10)
    for start, caller in ((1, "update\nLWLockAcquire"), (50, "read_request")):
        story.wait(10, start, start + 45 - start // 10, "epoll_wait", (f"{caller}\nwait_for_event", "epoll_wait"))
    story.end(100, 10)
    assert [(row["function"], row["reason"], row["line"]) for row in told(story)["waits"]] == [
        ("LWLockAcquire", "lock", None), ("read_request", "io", None)]


def test_brief_waits_without_stacks_are_shared_out_and_long_ones_are_not(told):
    story = Story(10)
    story.start(0, 10)
    for turn in range(40):
        function = "often" if turn < 30 else "seldom"
        story.wait(10, 2 * turn + 1, 2 * turn + 2, "read", (function, "read") if turn % 10 == 0 else None)
    story.wait(10, 100, 150, "read")
    story.end(200, 10)
    found = told(story)
    assert [(row["function"], row["blocked_ns"] / MS, row["estimated_ns"] / MS, row["count"])
            for row in found["waits"]] == [(None, 50, 0, 1), ("often", 30, 27, 30), ("seldom", 10, 9, 10)]
    assert any("40.0% of the blocked time is shared out" in note for note in found["notes"])


@pytest.mark.parametrize("seed", range(3))
def test_the_critical_path_equals_a_plain_walk_backwards(told, seed):
    """A baton goes round at random, far more often than the analysis keeps single steps for."""
    dice, tids = random.Random(seed), [10, 11, 12, 13]
    story = Story(*tids)
    for tid in tids:
        story.start(0, tid)
    blocked_since = dict.fromkeys(tids[1:], 0.5)
    holder, now, expected = 10, 0, {}
    for _ in range(3000):
        work, sleep = dice.randrange(2, 6), dice.choice([0, 0, 3])
        if sleep:
            story.wait(holder, now + 1, now + 1 + sleep, "clock_nanosleep", (f"nap{holder}", "usleep"))
        for step, time in ((("running", f"t{holder}"), work), (("blocked", f"nap{holder}"), sleep)):
            expected[step] = expected.get(step, 0) + time
        now += work + sleep
        following = dice.choice(list(blocked_since))
        story.wait(following, blocked_since.pop(following), now, "futex", ("await_baton", "sem_wait"), waker=holder)
        blocked_since[holder], holder = now + 0.5, following
    for tid, since in blocked_since.items():
        story.end(since, tid)
    story.end(now + 1, holder)
    expected["running", f"t{holder}"] += 1
    assert path_of(told(story)["critical_path"]) == expected


@pytest.mark.parametrize("threads, kinds", [(4, ["oversubscription"]), (2, [])])
def test_more_runnable_threads_than_cores(told, threads, kinds):
    tids = [10 + number for number in range(threads)]
    story = Story(*tids)
    story.switch(0, 0, 0, 10)
    for turn in range(40):
        story.switch(5 * turn + 5, 0, tids[turn % threads], tids[(turn + 1) % threads], PREEMPTED)
    assert told(story).kinds == kinds


@pytest.mark.parametrize("call, result, kinds", [
    ("write", 12, ["small-io"]), ("write", 65536, []), ("read", -11, ["polling"]), ("sched_yield", 0, ["polling"])])
def test_calls_in_quick_succession(told, call, result, kinds):
    story = Story(10)
    story.start(0, 10)
    for turn in range(6000):
        story.add(0.002 * turn, 10, f"syscall_entry_{call}", fd=1)
        story.add(0.002 * turn + 0.001, 10, "exit_syscall", ret=result)
    story.end(13, 10)
    assert told(story).kinds == kinds


def test_names_from_a_trace_stay_text(footfall):
    story = Story(10)
    story.start(0, 10)
    story.wait(10, 1, 99, "clock_nanosleep", ("evil\x1b[2J;name", "usleep"))
    story.end(100, 10)
    trace = story.trace().write(footfall.folder / "trace")
    text = footfall("report", trace, "--pid", 10).stdout
    assert "evil" in text and "\x1b" not in text
    (line,) = footfall("convert", trace, "--to", "folded", "--event", "blocked").stdout.splitlines()
    assert line.count(";") == 2 and line.endswith(f" {98 * MS}")
