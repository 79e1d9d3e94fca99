"""Spinning in a wait is named in the report, and kept out of the findings."""

import pytest


def notes_on_spinning(report):
    return [note for note in report.memory["notes"] if "spinning in a wait" in note]


@pytest.mark.parametrize("level", ["-O2", "-O0"])
@pytest.mark.parametrize("how, function", [("flag", "on_flag"), ("exchange", "on_exchange"),
                                           ("test-and-exchange", "on_test_and_exchange")])
def test_a_wait_is_named_and_is_no_fault(footfall, program, level, how, function):
    report = footfall.run("--", program("spinning.c", level), how)
    (loop,) = report.memory["spinning"]
    assert loop["function"] == function
    assert (loop["reads"], loop["writes"]) == pytest.approx(report.counts(function), abs=50)
    assert f"in {function} (spinning.c:" in notes_on_spinning(report)[0]
    assert "OMP_WAIT_POLICY" not in notes_on_spinning(report)[0]
    assert report.memory["findings"] == []
    assert all(row["contended_writes"] < 100 for row in report.memory["false_sharing"])


def test_a_spin_lock_of_the_c_library(footfall, program):
    (loop,) = footfall.run("--", program("spinning.c"), "spin-lock").memory["spinning"]
    assert "pthread_spin_lock" in loop["function"]


@pytest.mark.parametrize("level", ["-O2", "-O0"])
def test_work_with_a_pause_is_not_spinning(footfall, program, level):
    report = footfall.run("--", program("spinning.c", level), "work", "false-sharing")
    assert (report.memory["spinning"], notes_on_spinning(report)) == ([], [])


def test_false_sharing_beside_spinning_is_still_found(footfall, program):
    memory = footfall.run("--", program("spinning.c"), "exchange", "false-sharing").memory
    assert [loop["function"] for loop in memory["spinning"]] == ["on_exchange"]
    assert [(row["kind"], row["object"], row["contended_writes"]) for row in memory["findings"]] == [
        ("false-sharing", "counters", 40_000)]


def test_the_text_and_the_page_have_the_note(footfall, program, line_of):
    text = footfall("run", "-o", "r.html", "--", program("spinning.c"), "flag").stderr
    words = f"were spinning in a wait, in on_flag (spinning.c:{line_of('spinning.c', 'polls the flag')})"
    assert words in " ".join(text.split())
    assert words in (footfall.folder / "r.html").read_text()


def test_openmp_is_told_how_to_sleep(footfall, program):
    path = program("spinning.c", "-fopenmp")
    active = footfall.run("--", path, "openmp", env={"GOMP_SPINCOUNT": "10000"})
    assert "libgomp" in active.memory["spinning"][0]["module"]
    assert "OMP_WAIT_POLICY=passive" in notes_on_spinning(active)[0]
    assert notes_on_spinning(footfall.run("--", path, "openmp", env={"OMP_WAIT_POLICY": "passive"})) == []


def test_the_spinning_of_several_inputs_is_summed_with_any_number_of_jobs(footfall, program):
    one = footfall.run("--", program("spinning.c"), "delay", "exchange").memory["spinning"]
    delay = next(loop for loop in one if loop["function"] == "delay")
    assert (delay["instructions"], delay["reads"]) == (pytest.approx(3 * 20_000, abs=20), 0)
    (footfall.folder / "copy.ffr").write_bytes((footfall.folder / "live.ffr").read_bytes())
    for jobs in (1, 3):
        memory = footfall.report("live.ffr", "copy.ffr", "--jobs", jobs).memory
        assert memory["spinning"] == [
            {**loop, **{key: 2 * loop[key] for key in ("instructions", "reads", "writes")}} for loop in one]
        assert memory["findings"] == []
