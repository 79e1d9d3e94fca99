"""--icache."""

import pytest


@pytest.mark.parametrize("shape, passes", [("32K:8", 100), ("128K:8", 1), ("32K:512", 100)])
def test_code_misses_each_time_unless_it_fits(footfall, program, engine, shape, passes):
    memory = footfall.run("--icache", shape, "--", program("long_code.c")).memory
    (row,) = [row for row in memory["functions"] if row["name"] == "long_code"]
    assert row["misses"]["L1I"] == 1024 * passes
    assert memory["caches"][-1]["name"] == "L1I"
    assert memory["caches"][-1]["accesses"] >= 102_400


def test_it_changes_no_other_count_and_is_in_every_output(footfall, program):
    with_it = footfall.run("--icache", "32K:8", "--", program("long_code.c")).memory
    without = footfall.report("live.ffr").memory
    assert with_it["caches"][:-1] == without["caches"]
    assert "L1I misses" in footfall("report", "--icache", "32K:8", "live.ffr", "-o", "-", "-o", "r.html").stdout
    assert "instruction_cache" in (footfall.folder / "r.html").read_text()
    twice = footfall.report("--icache", "32K:8", "--basic", "live.ffr", "live.ffr").memory
    assert twice["caches"][-1]["misses"] == 2 * with_it["caches"][-1]["misses"]
    assert "L1I.misses" in footfall("diff", "--fail-above", "L1I.misses=0", "live.json", "live.ffr").stdout


@pytest.mark.parametrize("shape, words", [("32K", "is not SIZE:WAYS"), ("1000:8", "whole number of sets"),
                                          ("32K:8", "needs a recording")])
def test_what_it_cannot_simulate_is_refused(footfall, shape, words):
    (footfall.folder / "t.csv").write_text("1,0x1000,R,8\n")
    assert words in footfall("report", "--icache", shape, "t.csv", status=2).stderr
