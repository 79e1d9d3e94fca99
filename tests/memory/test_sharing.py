"""False sharing between threads and processes, what keeps them apart, and coherence misses."""

import pytest


@pytest.fixture(autouse=True)
def dear_sharing(footfall, slow_memory):
    """No test here may pass or fail only because a finding would gain too little."""
    footfall.costs = slow_memory


def sharing_in(report):
    return [row for row in report.memory["findings"] if row["kind"] == "false-sharing"]


@pytest.mark.parametrize("how", ["writers", "two-locks", "phases"])
def test_two_writers_that_nothing_keeps_apart(footfall, program, engine, how):
    (finding,) = sharing_in(footfall.run("--", program("sharing.c"), how))
    assert (finding["object"], finding["threads"], finding["contended_writes"]) == ("words", 2, 200_000)
    assert "2 threads write different bytes" in finding["message"]


def test_a_writer_beside_a_reader(footfall, program, engine, line_of):
    (finding,) = sharing_in(footfall.run("--", program("sharing.c"), "reader"))
    assert finding["contended_writes"] == pytest.approx(100_000, abs=100)
    assert finding["line"] == line_of("sharing.c", "writes its word")
    assert finding["reader"]["line"] == line_of("sharing.c", "reads its word")
    assert "while other threads read other bytes" in finding["message"]


@pytest.mark.parametrize("flags", [(), ("-static",)])
@pytest.mark.parametrize("how", ["true-reader", "one-lock", "turns"])
def test_threads_that_share_truly_or_are_kept_apart(footfall, program, engine, flags, how):
    assert sharing_in(footfall.run("--", program("sharing.c", *flags), how)) == []


@pytest.mark.parametrize("how, contends", [
    ("handed-to-common", False), ("handed-to-own", True), ("writer-and-reader", False), ("both-shared", True),
    ("tried", False), ("recursive", False), ("failed", True), ("timed-out", True)])
def test_only_a_lock_that_is_really_held_keeps_threads_apart(footfall, program, engine, how, contends):
    assert [row["object"] for row in sharing_in(footfall.run("--", program("locks.c"), how))] == ["words"] * contends


def test_a_part_of_a_run_that_begins_at_a_barrier(footfall, program):
    memory = footfall.run("--", program("sharing.c"), "turns").memory
    for eleventh in range(1, 11):
        skipped = (memory["reads"] + memory["writes"]) * eleventh // 11
        assert sharing_in(footfall.report("live.ffr", "--skip", skipped)) == []


@pytest.mark.parametrize("how, writes", [("openmp", [200_000]), ("openmp-turns", []), ("openmp-regions", []),
                                         ("openmp-critical", [])])
def test_openmp(footfall, program, how, writes):
    report = footfall.run("--", program("sharing.c", "-fopenmp"), how, env={"OMP_WAIT_POLICY": "passive"})
    assert [row["contended_writes"] for row in sharing_in(report)] == writes


def test_processes_that_share_a_mapping(footfall, program, engine):
    report = footfall.run("--", program("sharing.c"), "processes")
    (finding,) = sharing_in(report)
    assert (finding["between_processes"], finding["processes"], finding["threads"]) == (True, 2, 2)
    assert finding["contended_writes"] == 2_000_000
    assert "2 processes write different bytes" in finding["message"]
    assert footfall.report("live.ffr", "--jobs", 1) == footfall.report("live.ffr", "--jobs", 3) == report


def test_a_process_that_maps_a_file_only_for_reading(footfall, program, engine):
    (footfall.folder / "shared").write_bytes(bytes(64))
    (finding,) = sharing_in(footfall.run("--", program("sharing.c"), footfall.folder / "shared"))
    assert finding["between_processes"] and finding["reader"]


@pytest.mark.parametrize("how", ["private-processes", "serial-processes", "waiting-processes", "processes-in-turns",
                                 "/dev/zero"])
def test_processes_that_do_not_contend(footfall, program, how):
    assert sharing_in(footfall.run("--", program("sharing.c"), how)) == []


def test_a_line_that_changes_hands_misses_for_coherence(footfall, program):
    report = footfall.run("--cache", "L1=32K:8,L2=1M:16,L3=8M:16", "--", program("sharing.c"), "turns")
    (words,) = [row for row in report.memory["objects"] if row["name"] == "words"]
    # Each of the 20 turns but the first two finds that the other thread has written the line.
    assert [words["causes"][level]["coherence"] for level in ("L1", "L2", "L3")] == [18, 18, 0]
    assert "Coherence" in footfall("report", "live.ffr").stdout
