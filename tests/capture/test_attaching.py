"""--attach: the process is never harmed, and is left as it was found."""

import collections
import contextlib
import json
import os
import random
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
ROUNDS = int(os.environ.get("FOOTFALL_ATTACH_ROUNDS", 25))


def status(pid, key):
    return re.search(rf"^{key}:\s*(.*)$", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_free(pid):
    try:
        return all(status(tid, "TracerPid") == "0" for tid in os.listdir(f"/proc/{pid}/task"))
    except (FileNotFoundError, ProcessLookupError):
        return False


def is_held(pid):
    return "memfd:" in Path(f"/proc/{pid}/maps").read_text()


class Talker:
    def __init__(self, *command, **options):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                        env=ENVIRONMENT, **options)
        self.pid = self.process.pid

    def ask(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, "the process has ended"
        return answer

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(program):
    with Talker(program("native/server.c")) as talker:
        def check():
            wait_until(lambda: is_free(talker.pid))
            before = list(map(int, talker.ask("\n").split()))
            wait_until(lambda: all(int(now) > old for now, old in zip(talker.ask("\n").split(), before)))
            assert [status(talker.pid, key) for key in ("SigIgn", "SigCgt")] == signals

        talker.ask("\n")
        signals = [status(talker.pid, key) for key in ("SigIgn", "SigCgt")]
        talker.check = check
        check()
        yield talker
        check()
        assert talker.process.communicate(timeout=30)[0] == "done\n" and talker.process.returncode == 0
        talker.process.communicate = lambda: None


@pytest.fixture
def stages(program):
    with Talker(program("stages.c")) as talker:
        talker.ask("a")
        yield talker


@contextlib.contextmanager
def attach(footfall, talker, *options):
    with footfall.start("run", "-q", "-o", "live.json", "--attach", talker.pid, *options) as process:
        try:
            wait_until(lambda: is_held(talker.pid) or process.poll() is not None)
            yield process
            process.wait(timeout=60)
        finally:
            process.kill()


def test_a_server_goes_on_after_each_of_many_attachings(footfall, server):
    for turn in range(ROUNDS):
        way = ["--every", "3ms", "--burst", "20000"] if turn % 2 else []
        footfall("record", "-q", "--attach", server.pid, "--duration", f"{random.randrange(1, 120)}ms", *way)
        assert status(server.pid, "TracerPid") == "0" and not is_held(server.pid)


def test_a_server_survives_the_death_of_footfall_at_any_moment(footfall, server):
    for turn in range(ROUNDS):
        way = ["--every", "3ms", "--burst", "20000"] if turn % 2 else []
        with footfall.start("record", "-q", "--attach", server.pid, *way) as process:
            if turn % 5:
                wait_until(lambda: is_held(server.pid))
            time.sleep(random.uniform(0, 0.1))
            process.send_signal(signal.SIGHUP if turn % 7 == 0 else signal.SIGKILL)
            process.communicate(timeout=30)  # The supervisor holds the stream too.
        server.check()
        assert not is_held(server.pid)


def test_a_process_survives_if_footfall_leaves_while_a_thread_ends(footfall, program):
    with Talker(program("native/ending_threads.c")) as talker:
        for _ in range(ROUNDS // 2):
            assert talker.ask("\n") == "alive\n"
            footfall("record", "-q", "--attach", talker.pid, "--duration", "100ms")
        assert talker.ask("\n") == "alive\n"


def test_a_server_goes_on_if_footfall_is_stopped(footfall, server):
    with attach(footfall, server) as process:
        process.send_signal(signal.SIGSTOP)
        assert process.wait(timeout=30) == 0
    assert not footfall.read("live.json")["losses"]


TRANSFERRED = bytes(range(250)) * 16_000


@pytest.fixture
def transfer(program):
    """Starts a transfer by some call, and gives its process and the other end of its socket."""
    with contextlib.ExitStack() as stack:
        def start(call, *flags):
            ours, theirs = map(stack.enter_context, socket.socketpair())
            command = program("native/transfers.c", *flags), call, str(theirs.fileno())
            talker = stack.enter_context(Talker(*command, pass_fds=[theirs.fileno()]))
            assert talker.ask("") == "ready\n"
            return talker, ours
        yield start


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "recv"])
def test_a_transfer_that_is_half_done_moves_all_of_its_bytes(footfall, transfer, call):
    talker, end = transfer(call)

    def move(start, stop):
        if call == "recv":
            end.sendall(TRANSFERRED[start:stop])
        else:
            assert end.recv(stop - start, socket.MSG_WAITALL) == TRANSFERRED[start:stop]

    move(0, 300_000)
    with attach(footfall, talker) as process:
        move(300_000, 1_500_000)
        process.terminate()
        process.communicate(timeout=30)
    assert process.returncode == 0 and not is_held(talker.pid)
    os.kill(talker.pid, signal.SIGUSR1)
    move(1_500_000, len(TRANSFERRED))
    assert talker.ask("") == f"{len(TRANSFERRED)}\n"


def test_a_refusal_leaves_a_transfer_whole(footfall, transfer):
    talker, end = transfer("write", "-DGS")
    end.recv(1)
    assert "uses the gs register" in footfall("record", "--attach", talker.pid, status=125).stderr
    assert end.recv(len(TRANSFERRED) - 1, socket.MSG_WAITALL) == TRANSFERRED[1:]
    assert talker.ask("") == f"{len(TRANSFERRED)}\n"


@pytest.mark.parametrize("is_for_finisher", [False, True])
def test_a_signal_ends_a_transfer_that_footfall_has_left(footfall, transfer, is_for_finisher):
    talker, end = transfer("write")
    end.recv(1)
    footfall("record", "--attach", talker.pid, "--duration", "1ms")
    assert "is still in a write" in footfall("record", "--attach", talker.pid, status=125).stderr
    finisher = int(status(talker.pid, "TracerPid"))
    assert finisher > 0 and status(finisher, "Name") == "ff-finisher"
    os.kill(*(finisher, signal.SIGTERM) if is_for_finisher else (talker.pid, signal.SIGUSR2))
    count = int(talker.ask(""))
    assert count < len(TRANSFERRED) and end.recv(len(TRANSFERRED), socket.MSG_DONTWAIT) == TRANSFERRED[1:count]


@pytest.mark.parametrize("call", ["read", "getrandom"])
def test_bursts_do_not_cut_a_long_read_short(footfall, transfer, call):
    talker, _ = transfer(call)
    footfall("record", "--attach", talker.pid, "--duration", "100ms", "--every", "3ms", "--burst", "1000")
    assert talker.ask("\n") == f"{len(TRANSFERRED)}\n"


def test_a_handler_can_return_to_the_start_of_malloc(footfall, program):
    with Talker(program("native/interrupted_malloc.c")) as talker:
        assert talker.ask("?") == "0\n"
        with attach(footfall, talker, "--delay", "1h"):
            wait_until(lambda: talker.ask("?") == "1\n")
            assert talker.ask("r") == "allocated\n" and talker.process.wait() == 0


def test_the_paths_are_whole_and_old_memory_is_named_by_its_mapping(footfall, server):
    report = footfall.run("--attach", server.pid, "--duration", "2s")
    assert report["metadata"]["selection"] == ["--attach", "--duration 2s"] and not report["losses"]
    paths, open_calls = set(), []
    for row in report.memory["call_paths"]:
        open_calls[row["depth"]:] = [row["function"]]
        paths.add(tuple(open_calls))
    own = [path for path in paths if path[-1] == "sum_table" and "compute" in path]
    assert own and all(path[-3:-1] == ("serve", "compute") and len(path) == 5 for path in own)
    table = max(report.memory["objects"], key=lambda row: sum(
        user["reads"] for user in row["lines"] if user["function"] == "sum_table"))
    assert table["name"].startswith("[anonymous at 0x") and table["type"] == "uint64_t"
    assert any("has no site" in note for note in report.memory["notes"])
    assert any(row.get("function") == "allocate" for row in report.memory["objects"])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_old_blocks_are_named_by_the_types_that_reach_them(footfall, program, level):
    with Talker(program("stages.c", level)) as talker:
        talker.ask("a")
        with attach(footfall, talker, "-o", "live.ffr") as process:
            talker.ask("s")
            process.terminate()
    report = footfall.read("live.json")
    assert footfall.report("live.ffr") == report
    found = collections.Counter()
    for row in report.memory["objects"]:
        found[row.get("type")] += sum(user["reads"] + user["writes"] for user in row["lines"]
                                      if user["function"] == "sweep" and row["name"].startswith("["))
    assert +found == {"node": 100_000, "uint64_t": 3000}
    assert "[blocks with no site] node" in [row["name"] for row in report.memory["objects"]]


@pytest.mark.parametrize("flag, words", [
    ("-g0", r"the memory mapped at (0x\w+) and the memory mapped at (?!\1)0x"),
    ("-g", r"the blocks of long that have no site and 1 other object")])
def test_a_finding_tells_two_old_mappings_apart(footfall, program, flag, words):
    with Talker(program("native/two_mappings.c", flag)) as talker:
        talker.ask("\n")
        with attach(footfall, talker) as process:
            talker.ask("\n")
            process.terminate()
    assert re.search(words, footfall.read("live.json").memory["findings"][0]["message"])


def test_counts_are_exact_and_the_process_is_as_it_was(footfall, stages):
    def state():
        return (Path(f"/proc/{stages.pid}/maps").read_text(), os.listdir(f"/proc/{stages.pid}/fd"),
                [status(stages.pid, key) for key in ("SigBlk", "SigIgn", "SigCgt", "SigPnd")])

    assert stages.ask("w") == "native w\n"
    stages.ask("s")
    before = state()
    with attach(footfall, stages) as process:
        assert (stages.ask("s"), stages.ask("w")) == ("s\n", "translated w\n")
        process.terminate()
        assert process.wait() == 0
    assert stages.ask("w") == "native w\n" and state() == before
    report = footfall.read("live.json")
    assert report.swept >= 102_000 and report.swept < 102_010 and not report["losses"]
    # The pages were touched before, and so may the lines have been.
    sweep, = (row for row in report.memory["functions"] if row["name"] == "sweep")
    causes = report.memory["caches"][0]["causes"]
    assert sweep["page_faults"] == causes["cold"] == 0 and causes["unclassified"] > 100_000


def test_the_limit_the_program_and_the_process_each_end_the_watching(footfall, stages):
    with attach(footfall, stages, "--limit", "5000") as process:
        stages.ask("s")
        assert process.wait() == 0
    memory = footfall.read("live.json").memory
    assert memory["reads"] + memory["writes"] == 5000
    footfall("run", "--attach", stages.pid, "--", "sh", "-c", "exit 5", status=5)
    with attach(footfall, stages) as process:
        process.send_signal(signal.SIGTSTP)
        assert process.wait() == 0
    with attach(footfall, stages) as process:
        stages.process.stdin.close()
        assert (process.wait(), stages.process.wait()) == (0, 3)
    assert footfall.read("live.json").memory["processes"][0]["exit_status"] == 3
    stages.process.stdin = None


def test_page_faults_are_known_in_a_large_process(footfall, stages):
    stages.ask("l")
    with attach(footfall, stages) as process:
        wait_until(lambda: stages.ask("w").startswith("translated"))
        stages.ask("l")
        process.send_signal(signal.SIGINT)
    rows = json.loads((footfall.folder / "live.json").read_text())["memory"]["functions"]
    assert [row["page_faults"] for row in rows if row["name"] == "use_large_mapping"] == [3000]


def test_stat_counts_only_while_it_is_attached(footfall, stages):
    def counts(*options):
        footfall("stat", "-q", "-e", "task-clock,page-faults", "-o", "counts.json", "--attach", stages.pid, *options)
        report = json.loads((footfall.folder / "counts.json").read_text())
        return report["elapsed_ns"], *(row["value"] for row in report["counters"].values())

    wait_until(lambda: status(stages.pid, "State").startswith("S"))
    elapsed, busy, faults = counts("--duration", "100ms")
    assert elapsed >= 100e6 and (busy, faults) == (0, 0)
    stages.process.stdin.write("cc")
    stages.process.stdin.flush()
    elapsed, busy, faults = counts("--delay", "200ms", "--duration", "200ms")
    assert 0 < busy <= 1.05 * elapsed and faults < 10


@pytest.mark.parametrize("flag, cause", [
    ("-DSEQUENCES", "has restartable sequences"), ("-DFILTER", "has a seccomp filter"),
    ("-DGS", "uses the gs register"), ("-DSTOPPED", "send it SIGCONT")])
def test_what_would_be_unsafe_is_refused(footfall, program, flag, cause):
    with Talker(program("native/unsafe.c", flag)) as talker:
        talker.ask("\n")
        before = Path(f"/proc/{talker.pid}/maps").read_text()
        if flag == "-DSTOPPED":
            os.kill(talker.pid, signal.SIGSTOP)
            wait_until(lambda: status(talker.pid, "State").startswith("T"))
        assert cause in footfall("run", "--attach", talker.pid, "--duration", "1s", status=125).stderr
        os.kill(talker.pid, signal.SIGCONT)
        assert talker.ask("\n") == "alive\n" and Path(f"/proc/{talker.pid}/maps").read_text() == before


def test_a_wrong_process_is_named(footfall, server):
    thread = max(map(int, os.listdir(f"/proc/{server.pid}/task")[:2]))
    assert f"attach to its process, {server.pid}" in footfall("run", "--attach", thread, status=125).stderr
    for command in ("run", "record", "stat"):
        assert "no such process" in footfall(command, "--attach", 2**22 + 1, status=125).stderr
    with attach(footfall, server) as process:
        assert "is tracing it already" in footfall("run", "--attach", server.pid, status=125).stderr
        process.terminate()


def test_a_refusal_names_the_capability(footfall, program):
    drop = ("setpriv", "--bounding-set", "-sys_ptrace") if os.geteuid() == 0 else ()
    with Talker(program("native/unsafe.c", "-DUNDUMPABLE")) as talker:
        talker.ask("\n")
        assert "CAP_SYS_PTRACE" in footfall("run", "--attach", talker.pid, status=125, wrapper=drop).stderr
