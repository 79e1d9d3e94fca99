"""Unmodified programs of every kind. Each calls sweep(), whose writes are known."""

import os
import shutil
import signal
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [(), ("-static",), ("-static-pie",), ("-no-pie",)])
def test_however_it_is_built(footfall, program, line_of, compiler, flags):
    report = footfall.run("--", program("processes.c", *flags, compiler=compiler))
    assert report.counts("sweep") == (1, 1000)
    line = line_of("sweep.h", "the sweep's line")
    rows = [row for row in report.memory["lines"] if row["file"].endswith("/sweep.h")]
    assert sum(row["writes"] for row in rows if row["line"] == line) == 1000
    assert report["losses"] == []


def test_a_stripped_program_has_the_same_totals_and_no_names(footfall, program):
    shutil.copy(program("processes.c", "-static"), footfall.folder / "app")
    named = footfall.run("--", "./app").memory
    subprocess.run(["strip", footfall.folder / "app"], check=True)
    stripped = footfall.run("--", "./app").memory
    assert (stripped["reads"], stripped["writes"]) == (named["reads"], named["writes"])
    assert {row["name"] for row in stripped["functions"]} <= {"[unknown]", "[plt]"}


def test_a_script_and_all_that_it_starts(footfall, program):
    script = footfall.folder / "job.sh"
    script.write_text(f"#!/bin/sh\n{program('processes.c')} | {program('processes.c')}\nexit 7\n")
    script.chmod(0o755)
    report = footfall.run("--", "./job.sh", status=7)
    assert (report.swept, report["metadata"]["exit_status"]) == (2000, 7)


def test_fork_gives_the_child_its_own_address_space(footfall, program):
    report = footfall.run("--", program("processes.c"), "fork")
    parent, child = report.memory["processes"]
    assert report.swept == 1200
    assert parent["pid"] != child["pid"]
    alone = footfall.report("live.ffr", "--pid", child["pid"], "--only-function", "sweep").memory
    assert (alone["writes"], alone["reuse"]["cold"]) == (200, 200)


@pytest.mark.parametrize("mode, swept, images", [("exec", 2220, 2), ("close", 2220, 3), ("spawn", 2000, 3)])
def test_exec_is_followed(footfall, program, mode, swept, images):
    report = footfall.run("--", program("processes.c"), mode, program("processes.c"))
    assert (report.swept, len(report.memory["processes"]), report["losses"]) == (swept, images, [])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_fork_after_setuid(footfall, program):
    assert footfall.run("--", program("processes.c"), "nobody").swept == 1200


def test_a_set_uid_child_runs_unrecorded_and_is_named(footfall, program):
    shutil.copy(program("processes.c"), footfall.folder / "special")
    (footfall.folder / "special").chmod(0o4755)
    report = footfall.run("--", program("processes.c"), "spawn", "./special")
    assert (report.swept, report.loss_kinds) == (1000, ["untraced-program"])
    assert "./special" in report.stderr


def test_libraries_at_one_address_keep_their_own_names(footfall, program):
    for name in ("one.so", "two.so"):
        shutil.copy(program("library.c", "-shared", "-fPIC"), footfall.folder / name)
    report = footfall.run("--", program("processes.c"), "load", "./one.so", "./two.so", "./one.so")
    writes = {os.path.basename(row["module"]): row["writes"]
              for row in report.memory["functions"] if row["name"].startswith("sweep")}
    assert writes == {"processes": 1000, "one.so": 600, "two.so": 300}


def test_generated_code_that_changes(footfall, program):
    rows = footfall.run("--", program("processes.c"), "jit").memory["functions"]
    counts = [(row["reads"], row["writes"]) for row in rows if row["module"] == "[anonymous code]"]
    assert counts == [(5 + 2, 3)]


@pytest.mark.parametrize("mode", ["views", "patch"])
def test_code_that_changes_in_a_file_mapping(footfall, program, mode):
    assert footfall.run("--", program("processes.c"), mode, status=12)["losses"] == []


def test_pids_are_footfalls_own_across_a_namespace(footfall, program):
    command = ["unshare", "--user", "--pid", "--fork", program("processes.c")]
    if subprocess.run(command, capture_output=True).returncode != 0:
        pytest.skip("this user cannot make namespaces")
    report = footfall.run("--", *command)
    assert report.swept == 1000
    assert 1 not in [row["pid"] for row in report.memory["processes"]]


def test_threads_have_private_caches_and_share_the_last(footfall, program):
    report = footfall.run("--", program("threads.c"), "pthreads")
    assert (report.swept, report.memory["threads"]) == (30000, 5)
    part = footfall.report("live.ffr", "--only-function", "sweep", "--cache", "L1=32K:8,L2=1M:16").memory
    assert [thread["writes"] for thread in part["per_thread"]] == [10000] * 3
    assert [cache["write_misses"] - cache["causes"]["coherence"] for cache in part["caches"]] == [300, 100]
    assert footfall.report("live.ffr", "--thread", part["per_thread"][0]["tid"]).swept == 10000


def test_hundreds_of_threads(footfall, program):
    report = footfall.run("--", program("threads.c"), "many")
    assert (report.swept, report.memory["threads"]) == (3_000_000, 301)


def test_an_openmp_barrier_loop_does_little_but_its_work_and_named_spinning(footfall, program, engine):
    report = footfall.run("--", program("threads.c", "-fopenmp"), "openmp")
    assert report.swept == 400_000
    spinning = sum(row["reads"] for row in report.memory["spinning"])
    assert report.memory["reads"] - (spinning if engine == "native" else 0) < 2_000_000


def test_signal_handlers(footfall, program):
    report = footfall.run("--", program("signals.c"), "alarms")
    assert report.swept == int(report.stdout)


def test_an_access_that_faults_and_is_tried_again_counts_once(footfall, program):
    assert footfall.run("--", program("signals.c"), "resume").counts("store") == (10, 60)


@pytest.mark.parametrize("function, number", [
    ("store", signal.SIGSEGV), ("unused_load", signal.SIGSEGV), ("aligned_load", signal.SIGSEGV),
    ("divide", signal.SIGFPE), ("trap", signal.SIGILL)])
def test_a_crash_keeps_every_access_before_it(footfall, program, function, number):
    report = footfall.run("--", program("signals.c"), function, status=128 + number)
    assert (report.counts(function), report["losses"], report.stderr) == ((0, 2), [], "")


def test_sigkill_loses_nothing(footfall, program):
    assert footfall.run("--", program("signals.c"), "kill", status=137).swept == 500


def test_a_child_that_outlives_the_program_is_followed(footfall, program):
    report = footfall.run("--", program("processes.c"), "orphan")
    assert (report.swept, report["losses"]) == (1200, [])


def test_an_idle_daemon_is_left_running(footfall, program):
    report = footfall.run("--", program("processes.c"), "daemon")
    os.kill(report.memory["processes"][1]["pid"], signal.SIGKILL)
    assert (report.swept, report.loss_kinds) == (1200, ["still-running"])


def test_a_large_address_space_works_or_is_named(footfall, program, engine):
    # Its status says whether it got a terabyte.
    report = footfall.run("--", program("processes.c"), "huge", status=int(engine == "native"))
    large = program("foreign_names.c", "-DSTATIC_BYTES=1500000000")
    if engine == "native":
        assert report["losses"] == footfall.run("--", large)["losses"] == []
        return
    assert report.loss_kinds == ["address-space"]
    assert "of static data" in footfall("record", "-o", "live.ffr", "--", large, status=125).stderr
    assert footfall.report("live.ffr").swept == 1000


def test_a_missing_tmpdir_does_no_harm(footfall, program):
    assert footfall.run("--", program("processes.c"), env={"TMPDIR": "/no/such/folder"}).swept == 1000


def test_a_system_call_that_valgrind_does_not_know_is_named(footfall, program, engine):
    report = footfall.run("--", program("processes.c"), "syscall")
    assert report.loss_kinds == (["unsupported-syscall"] if engine == "valgrind" else [])
    assert ("9999" in report.stderr) == (engine == "valgrind")


@pytest.mark.parametrize("variables", [{}, {"LD_PRELOAD": "", "VALGRIND_OPTS": "--bad", "VALGRIND_LIB": "/no"}])
def test_the_program_gets_its_own_environment_arguments_and_streams(footfall, program, variables):
    expected = ["PATH=/usr/bin:/bin", "LC_ALL=C", *(f"{k}={v}" for k, v in variables.items())]
    assert footfall.run("--", "env", "env", env=variables).stdout.splitlines() == expected

    words = ["", "[a,b]", "--help", "--", "-o", "a b"]
    (footfall.folder / "in").write_text("input\n")
    with open(footfall.folder / "in") as stream:
        done = footfall("run", "-q", "sh", "-c", 'cat; printf "<%s>" "$@" >&2', "sh", *words, stdin=stream)
    assert (done.stdout, done.stderr) == ("input\n", "".join(f"<{word}>" for word in words))


def test_the_benchmarks_bare_capture_runs_a_program(footfall):
    done = subprocess.run([footfall.build / "bench/capture_alone", "echo", "hello"], capture_output=True, text=True,
                          env={"PATH": "/usr/bin:/bin"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "hello\n", "")
