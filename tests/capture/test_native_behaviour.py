"""A program cannot tell that it is recorded. Each one checks itself, and must print what it prints natively."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parent.parent / "programs" / "native"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
RECORD = "run", "-q", "--engine", "native", "-o", "live.json", "--"
CANNOT_TRY = 77
# These need arguments, limits or checks of their own.
APART = {"stack_overflow", "libraries_at_one_address", "a_strict_filter", "two_thousand_threads", "deep_recursion",
         "uses_gs", "uses_ptrace", "outlives_the_recorder", "listed_in_a_perf_map", "without_ptrace",
         "patched_through_proc", "killed_while_forking", "freed_by_another_thread"}
BEHAVIOURS = [(topic, name)
              for topic in ("arithmetic", "faults", "delivery", "storm", "tasks", "changing_code", "kernel", "children")
              for name in re.findall(r"^BEHAVIOUR\((\w+)\)", (SOURCES / f"{topic}.c").read_text(), re.MULTILINE)
              if name not in APART]


@pytest.fixture
def zoo(program):
    return lambda topic, *flags: program(f"native/{topic}.c", "-frounding-math", "-lm", "-ldl", *flags)


@pytest.fixture
def natively(footfall):
    def run(*command, env=None):
        done = subprocess.run(list(map(str, command)), cwd=footfall.folder, env={**ENVIRONMENT, **(env or {})},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
        if done.returncode == CANNOT_TRY:
            pytest.skip(done.stdout.splitlines()[-1])
        assert (done.returncode, done.stdout[-5:]) == (0, "done\n"), f"it fails natively: {done.stderr}"
        return done.stdout

    return run


@pytest.fixture
def same(footfall, natively):
    """The report of a command, after checking its status, output and losses."""

    def run(*command, losses=(), env=None):
        expected = natively(*command, env=env)
        assert footfall(*RECORD, *command, env=env).stdout == expected
        report = footfall.read("live.json")
        assert set(report.loss_kinds) == set(losses), report["losses"]
        return report

    return run


@pytest.mark.parametrize("topic, name", BEHAVIOURS)
def test_behaviour_in_bursts(footfall, natively, zoo, topic, name):
    expected = natively(zoo(topic), name)
    assert footfall("record", "-q", "--every", "200us", "--burst", "2000", "--", zoo(topic), name).stdout == expected


def test_locking_all_memory_natively_leaves_the_arena_empty(footfall, natively, zoo):
    expected = natively(zoo("kernel"), "all_memory_locked")
    assert footfall("run", "--delay", "1h", "--", zoo("kernel"), "all_memory_locked").stdout == expected


@pytest.mark.parametrize("topic, name", BEHAVIOURS)
def test_behaviour(same, zoo, topic, name):
    same(zoo(topic), name)


@pytest.mark.parametrize("topic, name", [
    ("faults", "in_a_relative_access"), ("tasks", "cancellation"), ("tasks", "spawning"), ("kernel", "the_clock")])
def test_a_static_program(same, zoo, topic, name):
    same(zoo(topic, "-static"), name)


@pytest.mark.parametrize("name", ["threads_spin_for_each_other", "fork_copies_memory"])
def test_a_program_with_address_sanitizer(same, zoo, name):
    # The search for leaks uses ptrace. A position-independent program may be loaded in the sanitizer's own range.
    same(zoo("tasks", "-fsanitize=address", "-no-pie"), name, env={"ASAN_OPTIONS": "detect_leaks=0"})


def test_stack_overflow(same, zoo):
    same("sh", "-c", 'ulimit -s 1024 && exec "$0" stack_overflow', zoo("faults"))


def test_an_unlimited_stack(same, zoo):
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack has a hard limit")
    same("sh", "-c", 'ulimit -s unlimited && exec "$0" deep_recursion', zoo("kernel"))


@pytest.mark.parametrize("kibibytes", [64, 128])
@pytest.mark.parametrize("command", [("record", "-o", "small.ffr"), ("run", "-o", "small.json")])
def test_a_small_stack_limit_binds_only_the_program(footfall, command, kibibytes):
    limited = "sh", "-c", f'ulimit -s {kibibytes} && exec "$0" "$@"'
    run = footfall(*command, "-q", "--engine", "native", "--", "sh", "-c", "ulimit -s; exit 3", status=3,
                   wrapper=limited)
    assert run.stdout == f"{kibibytes}\n"


def test_a_chosen_name(same, zoo):
    same("bash", "-c", 'exec -a "another name" "$0" own_name', zoo("tasks"))


def test_two_thousand_threads_at_once(same, zoo):
    assert same(zoo("tasks"), "two_thousand_threads").memory["threads"] == 2001


def test_another_library_at_the_same_address(same, zoo, program):
    libraries = [program("native/answer.c", "-shared", "-fPIC", f"-DANSWER={answer}") for answer in (1, 2)]
    assert same(zoo("changing_code"), "libraries_at_one_address", *libraries).counts("answer") == (6, 0)


def test_a_program_with_a_strict_filter_is_recorded_to_its_end(same, zoo):
    assert same(zoo("kernel"), "a_strict_filter").counts("filtered_work") == (1, 500_000)


@pytest.mark.parametrize("topic, name", [
    ("kernel", "uses_gs"), ("kernel", "uses_ptrace"), ("changing_code", "patched_through_proc")])
def test_what_cannot_be_followed_is_let_go(same, zoo, topic, name):
    same(zoo(topic), name, losses=["untraced-program"])


def test_the_program_goes_on_when_footfall_is_killed(footfall, zoo):
    reader, writer = os.pipe()
    with footfall.start(*RECORD, zoo("kernel"), "outlives_the_recorder", stdin=reader) as process:
        os.close(reader)
        try:
            assert process.stdout.readline() == "ready\n"
            process.kill()
            assert process.wait(120) == -signal.SIGKILL
        finally:
            os.close(writer)
        assert process.communicate(timeout=120) == ("child\ndone\n", "")


def test_the_supervisors_death_ends_the_program_and_is_named(footfall, zoo):
    with footfall.start(*RECORD, zoo("kernel"), "outlives_the_recorder", stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        supervisor, = (pid for pid in children if Path(f"/proc/{pid}/comm").read_text().startswith("ff-"))
        os.kill(int(supervisor), signal.SIGKILL)
        assert process.wait(120) == 125
        assert "the supervisor died" in process.stderr.read()
    assert footfall.read("live.json").loss_kinds == ["recorder-failure"]


def test_valgrind_records_where_ptrace_is_refused(footfall, zoo, program, valgrind):
    wrapper = zoo("kernel"), "without_ptrace"
    report = footfall.run("--", program("processes.c"), wrapper=wrapper)
    assert (report.swept, report["metadata"]["engine"]) == (1000, "valgrind")
    assert "ptrace is refused" in report.stderr
    assert "ptrace is refused" in footfall(*RECORD, "true", wrapper=wrapper, status=125).stderr


def test_the_child_of_a_parent_that_is_killed_in_its_fork_runs(footfall, zoo):
    assert footfall(*RECORD, zoo("children"), "killed_while_forking").stdout == "done\n"
    assert set(footfall.read("live.json").loss_kinds) <= {"untraced-program"}


def test_a_block_that_another_thread_frees_again_and_again(same, zoo):
    objects = same(zoo("children"), "freed_by_another_thread").memory["objects"]
    assert [row["peak_bytes"] for row in objects if row.get("allocations") == 100] == [4000]


def test_no_privilege_is_needed(footfall, program, user):
    report = footfall.run("--engine", "native", "--", program("processes.c"), "fork", wrapper=user)
    assert (report.swept, report["losses"]) == (1200, [])


def test_a_set_uid_first_program_runs_unrecorded(footfall, zoo):
    special = Path(shutil.copy(zoo("kernel"), footfall.folder))
    special.chmod(0o4755)
    done = footfall(*RECORD, special, "the_clock")
    assert done.stdout.endswith("done\n") and "set-uid" in done.stderr
    assert footfall.read("live.json").loss_kinds == ["untraced-program"]


def test_another_processors_program_is_refused(footfall, zoo):
    made_up_machine = b"\xfe\x7f"
    data = zoo("kernel").read_bytes()
    (footfall.folder / "foreign").write_bytes(data[:18] + made_up_machine + data[20:])
    (footfall.folder / "foreign").chmod(0o755)
    assert "cannot run ./foreign: Exec format error" in footfall(*RECORD, "./foreign", status=126).stderr


def test_generated_code_is_named_from_its_perf_map(footfall, zoo):
    report = footfall.run("--", zoo("changing_code"), "listed_in_a_perf_map")
    Path(f"/tmp/perf-{report.memory['processes'][0]['pid']}.map").unlink()
    assert report.counts("made_up_method") == (7, 0)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("pages", ["read_only", "writable"])
def test_random_instructions_agree_with_single_stepping(same, natively, zoo, pages, seed):
    command = zoo("random_code"), pages, seed
    assert natively(*command, "stepped") == natively(*command)
    same(*command)
