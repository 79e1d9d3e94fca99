"""Choosing the part of a run."""

import pytest


def accesses(report):
    return report.memory["reads"] + report.memory["writes"]


@pytest.mark.parametrize("options", [
    ("--skip", 1234), ("--warmup", 50), ("--warmup", 51), ("--limit", 777),
    ("--skip", 1000, "--warmup", 2000, "--limit", 3000)])
def test_live_and_later_selections_agree_to_the_access(footfall, program, options):
    kernels = program("kernels.c", "-static")
    whole = footfall.run("--", kernels)
    later = footfall.report("live.ffr", *options)
    live = footfall.run(*options, "--", kernels)
    given = dict(zip(options[::2], options[1::2]))
    assert accesses(live) == given.get("--limit", accesses(whole) - sum(given.values()))
    for key in ("instructions", "functions", "caches", "reuse", "working_set"):
        assert live.memory[key] == later.memory[key], key


def test_each_process_has_its_own_limit_and_the_program_runs_on(footfall, program):
    report = footfall.run("--limit", 100, "--", "sh", "-c", f"{program('kernels.c')}; echo done; exit 4", status=4)
    assert report.stdout == "done\n"
    assert [row["reads"] + row["writes"] for row in report.memory["processes"]] == [100] * 3


def test_stop_at_limit_ends_the_program_with_status_0(footfall, program):
    report = footfall.run("--limit", "3M", "--stop-at-limit", "--", program("signals.c"), "forever")
    assert (accesses(report), report["losses"]) == (3_000_000, [])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_markers_choose_the_part_only_when_asked(footfall, program, compiler):
    library = footfall.build / "lib"
    marked = program("markers.c", f"-L{library}", f"-Wl,-rpath,{library}", "-lfootfall", compiler=compiler)
    assert footfall.run("--", marked).swept == 4321
    assert footfall.report("live.ffr", "--start-paused").swept == 4020
    paused = footfall.run("--start-paused", "--", marked)
    assert paused.swept == 4020
    assert footfall.report("live.ffr", "--only-function", "sweep").memory["reuse"]["cold"] >= 4020
    assert paused.counts("footfall_recording_start") == (2, 0)
    assert paused.counts("footfall_recording_stop") == (0, 0)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_only_function_takes_callees_and_ends_however_it_is_left(footfall, program, compiler):
    calls = program("calls.cpp", compiler=compiler)
    assert footfall.run("--only-function", "throws", "--only-function", "app::jumps", "--", calls).swept == 70
    footfall.run("--", calls)
    cases = {"tail_calls": 10, "recurses": 60, "throws": 30, "jumps": 40, "cloned": 50, "main": 4190}
    for name, swept in cases.items():
        assert footfall.report("live.ffr", "--only-function", name).swept == swept, name
        assert footfall("report", "live.ffr", "--only-function", name).stderr == "", name
    assert "as a coroutine does" in footfall("report", "live.ffr", "--only-function", "yields").stderr


def test_only_function_ends_at_a_jump_out_of_a_signal_handler(footfall, program):
    report = footfall.run("--only-function", "store", "--", program("signals.c"), "escape")
    assert (report.counts("store"), report.swept) == ((0, 2), 0)


@pytest.mark.parametrize("name, mode", [("forker", "fork"), ("tail_caller", "tail")])
def test_only_function_goes_on_in_a_forked_child(footfall, program, name, mode):
    assert footfall.run("--only-function", name, "--", program("processes.c"), mode).swept == 200
    footfall.run("--", program("processes.c"), mode)
    assert footfall.report("live.ffr", "--only-function", name).swept == 200


@pytest.mark.parametrize("name, swept, warns", [("solve", 321, False), ("launch", 4000, True)])
def test_only_function_takes_in_the_threads_that_it_starts(footfall, program, name, swept, warns):
    threads = program("started_threads.c")
    live = footfall.run("--only-function", name, "--", threads)
    assert (live.swept, "went on after the function had returned" in live.stderr) == (swept, warns)
    assert footfall.run("--", threads).swept == 6321
    for jobs in (1, 3):
        assert footfall.report("live.ffr", "--only-function", name, "--jobs", jobs).swept == swept


def test_a_recorded_part_remembers_who_started_a_thread_before_it(footfall, program):
    threads = program("started_threads.c", "-static")
    footfall.run("--", threads)
    start = footfall.report("live.ffr", "--only-function", "launch").memory["processes"][0]
    whole = footfall.read("live.json").memory["processes"][0]
    # The thread that launch() starts sweeps 4,000 lines, and 2,000 more are swept after it.
    skip = whole["reads"] + whole["writes"] - 5000
    assert start["writes"] > 4000
    live = footfall.run("--skip", skip, "--only-function", "launch", "--", threads)
    footfall.run("--skip", skip, "--", threads)
    assert 1000 < live.swept < 3000
    assert 1000 < footfall.report("live.ffr", "--only-function", "launch").swept < 3000


@pytest.mark.parametrize("flags", [("-fopenmp",), ("-fopenmp", "-static")])
def test_openmp_workers_count_in_the_regions_that_the_function_opens(footfall, program, flags):
    command = ("--", program("started_threads.c", *flags), "openmp")
    passive = {"OMP_WAIT_POLICY": "passive"}
    live = footfall.run("--only-function", "starts_pool", *command, env=passive)
    assert (live.swept, live.stderr) == (3 * 107, "")
    footfall.run(*command, env=passive)
    for name, swept in {"starts_pool": 3 * 107, "reuses_pool": 3 * 1007, "kernel": 9 * 7}.items():
        assert footfall.report("live.ffr", "--only-function", name).swept == swept, name


@pytest.mark.parametrize("options, words", [
    (("--only-function", "absent"), "no function named 'absent'"),
    (("--start-paused",), "never called footfall_recording_start"),
    (("--skip", "1G"), "no accesses were counted")])
def test_a_part_that_never_comes_gets_a_warning(footfall, program, options, words):
    report = footfall.run(*options, "--", program("processes.c"))
    assert accesses(report) == 0
    assert words in report.stderr
