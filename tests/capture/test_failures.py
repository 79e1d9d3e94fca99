"""When things go wrong."""

import contextlib
import json
import os
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def swept_so_far(footfall):
    """In r.ffr, which is still being written."""
    arguments = "report", "--format", "json", "--limit", "1M", "--only-function", "sweep", "r.ffr"
    with footfall.start(*arguments) as report:
        text = report.communicate()[0]
    return json.loads(text)["memory"]["writes"] if text else 0


@contextlib.contextmanager
def running(footfall, *arguments, **options):
    """footfall, once its program has printed its pid. That program ends when `enough` exists."""
    enough = footfall.folder / "enough"
    with footfall.start(*arguments, env={"UNTIL": str(enough)}, **options) as process:
        try:
            process.program_pid = int(process.stdout.readline())
            yield process
        finally:
            enough.touch()


def test_avx512_stops_valgrind_with_advice_and_the_results_so_far(footfall, program, valgrind):
    report = footfall.run(*valgrind, "--", program("signals.c"), "avx512", status=125)
    assert (report.swept, report.loss_kinds) == (500, ["avx512"])
    assert all(words in report.stderr for words in ("in wide", "signals.c:", "--engine native"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program_and_gives_the_report_so_far(footfall, program, engine, number):
    def with_default_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with running(footfall, "run", "-o", "r.json", "-o", "r.ffr", "--", program("signals.c"), "forever",
                 preexec_fn=with_default_signals) as process:
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert "Memory report" in process.stderr.read()
    report = footfall.read("r.json")
    assert report.swept >= 1000
    assert report.loss_kinds == ["interrupted"]
    assert footfall.report("r.ffr") == report


def test_ctrl_c_on_a_terminal_where_progress_shows(footfall, program):
    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(os.ttyname(2), os.O_RDWR))

    ours, theirs = pty.openpty()
    with running(footfall, "run", "--", program("signals.c"), "forever", stderr=theirs,
                 start_new_session=True, preexec_fn=take_terminal) as process:
        os.close(theirs)
        shown = b""
        while b" accesses" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"\x03")
        while b"cut short" not in shown:
            shown += os.read(ours, 4096)
        assert process.wait(60) == 130
    os.close(ours)
    assert b"\x1b[1mMemory report" in shown


def test_ctrl_z_stops_the_program_too(footfall, program, engine):
    def is_stopped(pid):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] in "Tt"

    def become_a_job():
        """The kernel discards SIGTSTP in a process group that has no parent in its session."""
        os.setpgid(0, 0)
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)

    with running(footfall, "run", "-q", "--", program("signals.c"), "forever", preexec_fn=become_a_job) as process:
        process.send_signal(signal.SIGTSTP)
        wait_until(lambda: is_stopped(process.pid) and is_stopped(process.program_pid))
        process.send_signal(signal.SIGCONT)
        (footfall.folder / "enough").touch()
        assert (process.stdout.read(), process.wait(60)) == ("finished\n", 0)


def test_what_a_sleeping_program_has_done_is_in_the_file(footfall, program, engine):
    with footfall.start("record", "-o", "r.ffr", "--", program("processes.c"), "read",
                        stdin=subprocess.PIPE) as process:
        wait_until(lambda: swept_so_far(footfall) == 1000)
        process.communicate("")


def test_a_program_that_ignores_the_signal_is_reported_and_left_to_finish(footfall, program, engine):
    with running(footfall, "run", "-o", "r.json", "--", program("signals.c"), "stubborn") as process:
        process.terminate()
        wait_until((footfall.folder / "r.json").exists)
        assert process.poll() is None
    assert process.returncode in (0, 128 + signal.SIGPIPE)
    assert footfall.read("r.json").loss_kinds == ["still-running", "interrupted"]


def test_a_killed_footfall_leaves_a_readable_file_a_live_program_and_nothing_shared(footfall, program, engine):
    shared_before = set(Path("/dev/shm").iterdir()), Path("/proc/sysvipc/shm").read_text()
    recording = footfall.folder / "r.ffr"
    with running(footfall, "record", "-o", recording, "--", program("signals.c"), "forever") as process:
        wait_until(lambda: swept_so_far(footfall) > 1000)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.5)  # for the ring to fill
        process.kill()
        (footfall.folder / "enough").touch()
        assert (process.stdout.read(), process.stderr.read()) == ("finished\n", "")
    report = footfall.report(recording)
    assert report.swept > 1000
    assert "cut-file" in report.loss_kinds
    assert (set(Path("/dev/shm").iterdir()), Path("/proc/sysvipc/shm").read_text()) == shared_before


def test_a_full_disk_is_named_and_the_program_finishes(footfall, program):
    done = footfall("record", "-o", "/dev/full", "--", "sh", "-c", f"{program('kernels.c')}; echo done", status=125)
    assert done.stdout == "done\n"
    assert "/dev/full: No space left on device" in done.stderr


def test_under_a_file_size_limit_the_report_is_whole_and_the_recording_readable(footfall, program, valgrind):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000))

    kernels = program("kernels.c")
    done = footfall("run", "-o", "r.ffr", "-o", "-", "--format", "json", "--", kernels, status=125, preexec_fn=limit)
    assert "r.ffr: File too large" in done.stderr
    assert "Valgrind records instead" in done.stderr
    (footfall.folder / "r.json").write_text(done.stdout)
    assert footfall.read("r.json").counts("tally") == (40001, 20000)
    assert "cut-file" in footfall.report("r.ffr").loss_kinds


def test_a_damaged_recording_warns_and_fails_only_when_strict(footfall, program):
    footfall("record", "--", program("processes.c"), "fork")
    data = (footfall.folder / "footfall.ffr").read_bytes()
    (footfall.folder / "cut.ffr").write_bytes(data[:-10])
    assert footfall.report("cut.ffr").swept == 1200
    assert "cut.ffr stops at offset" in footfall("report", "cut.ffr").stderr
    footfall("report", "--strict", "cut.ffr", status=1)
    (footfall.folder / "stub.ffr").write_bytes(data[:30])
    assert "stub.ffr: expected the chunks" in footfall("report", "stub.ffr", status=1).stderr
