"""Each figure in a report's sentences is true of what the sentence says that it is about."""

import re

import pytest

CACHE = ("--cache", "L1=32K:8,L2=256K:8,L3=8M:16")


def percent(part, whole):
    return f"{100 * part / whole:.1f}%"


def level_misses(memory, name):
    return next(cache["misses"] for cache in memory["caches"] if cache["name"] == name)


def text_of(footfall, *arguments, **options):
    return " ".join(footfall("report", *arguments, **options).stdout.split())


@pytest.fixture
def only_finding(footfall, slow_memory):
    def find(*command, kind):
        memory = footfall.run(*CACHE, *slow_memory, "--", *command).memory
        (finding,) = (row for row in memory["findings"] if row["kind"] == kind)
        return memory, finding

    return find


def test_a_fault_of_several_loops_lists_their_lines_with_their_own_shares(only_finding, program, line_of):
    memory, finding = only_finding(program("figures.c"), "passes", kind="bandwidth")
    lines = [line_of("figures.c", f"the {number} pass") for number in ("first", "second", "third")]
    rows = {row["line"]: row for row in memory["lines"] if row["file"] == finding["file"]}
    assert {row["line"]: row["level_misses"] for row in finding["places"]} == pytest.approx(
        {line: 4 * (1 << 20) // 64 for line in lines}, abs=20)
    whole = level_misses(memory, "L2")
    assert f"{percent(finding['level_misses'], whole)} of L2 misses, over 3 source lines" in finding["message"]
    for place in finding["places"]:
        assert place["stall_ns"] == pytest.approx(rows[place["line"]]["stall_ns"], rel=0.02)
        assert re.search(f"{percent(place['stall_ns'], finding['stall_ns'])} (is )?at figures.c:{place['line']}",
                         finding["message"])


def test_a_lines_share_is_the_one_in_the_table_of_lines(only_finding, program):
    memory, finding = only_finding(program("figures.c"), "stride-beside-sweep", kind="large-stride")
    level = finding["level"]
    (row,) = (row for row in memory["lines"] if (row["file"], row["line"]) == (finding["file"], finding["line"]))
    (matrix,) = (row for row in memory["objects"] if row["name"].startswith("matrix"))
    own = matrix["misses"][level] - matrix["causes"][level]["cold"]
    assert own < 0.7 * row["misses"][level]
    assert (finding["place_misses"], finding["level_misses"]) == (row["misses"][level], own)
    assert (f"has {percent(row['misses'][level], level_misses(memory, level))} of {level} misses, and this causes "
            f"{percent(own, row['misses'][level])} of those") in finding["message"]


def test_two_walks_of_one_object_are_not_taken_for_an_unrolled_loop(only_finding, program):
    memory, finding = only_finding(program("figures.c"), "half-rows-apart", kind="large-stride")
    assert [row["stride_bytes"] for row in memory["hot_instructions"][:2]] == [8192, 8192]
    assert "in steps of 8 KiB," in finding["message"]


def test_each_object_gets_its_own_stride(only_finding, program):
    _, finding = only_finding(program("figures.c"), "two-strides", kind="large-stride")
    assert finding["strides_bytes"] == [1600, 4800]
    assert dict(re.findall(r"global (\w+)\S* in steps of ([\d.]+ KiB)", finding["message"])) == {
        "wide": "4.69 KiB", "narrow": "1.56 KiB"}


def test_without_source_lines_a_share_is_that_of_the_instructions_that_are_named(only_finding, program):
    memory, finding = only_finding(program("walks.c", "-s"), "two-chases", kind="pointer-chasing")
    offsets = {place["offset"] for place in finding["places"]}
    misses = sum(row["misses"]["L2"] for row in memory["hot_instructions"] if row["offset"] in offsets)
    assert "with 1 other instruction," in finding["message"]
    assert f"Those instructions have {percent(misses, level_misses(memory, 'L2'))} of L2" in finding["message"]


def test_false_sharing_counts_each_of_an_objects_lines_once(only_finding, program):
    _, finding = only_finding(program("figures.c"), "shared-from-two-places", kind="false-sharing")
    assert (finding["cache_lines"], finding["threads"], finding["contended_writes"]) == (2, 2, 100_000)
    assert len(finding["places"]) == 3
    assert "2 threads write different bytes of each of 2 lines" in finding["message"]


def test_a_sum_over_processes_is_called_one_and_makes_no_finding(footfall, program):
    memory = footfall.run(*CACHE, "--", program("figures.c"), "brief-children").memory
    assert memory["caches"][2]["misses"] > 13 * 8192
    assert memory["findings"] == []
    assert "summed over 13 processes" in memory["notes"][0]
    for options in ((), ("--basic",)):
        assert "The totals and tables are summed over 13 processes" in text_of(footfall, "live.ffr", *options)
    assert "summed over several processes" in text_of(footfall, "live.ffr", "--estimate", "0.5")


@pytest.mark.parametrize("how, kind, figures", [
    ("passes", "bandwidth", ("misses", "level", "level_misses")),
    ("two-strides", "large-stride", ("misses", "strides_bytes", "level", "level_misses", "place_misses")),
    ("shared-from-two-places", "false-sharing", ("contended_writes", "cache_lines", "threads"))])
def test_a_fault_that_each_process_has_keeps_the_figures_of_one(only_finding, program, how, kind, figures):
    path = program("figures.c")
    _, alone = only_finding(path, how, kind=kind)
    memory, finding = only_finding("sh", "-c", f"{path} {how}; " * 3 + "true", kind=kind)
    for key in figures:
        assert finding[key] == pytest.approx(alone[key], rel=0.001), key
    assert finding["processes"] == 3
    assert finding["summed_" + figures[0]] == pytest.approx(3 * alone[figures[0]], rel=0.001)
    assert finding["message"].startswith(f"In figures (pid {memory['processes'][finding['process']]['pid']}), ")
    assert finding["message"].endswith(" 2 other processes have this problem too.")
    assert ("'values' (allocated" in finding["message"]) == (how == "passes")


def test_only_a_whole_run_has_no_findings(footfall, program):
    footfall("record", "-o", "whole.ffr", "--", "true")
    assert "No findings" in text_of(footfall, "whole.ffr")
    part = text_of(footfall, "whole.ffr", "--limit", 1000)
    assert "No findings" not in part and "in this part of the run" in part

    data = (footfall.folder / "whole.ffr").read_bytes()
    (footfall.folder / "cut.ffr").write_bytes(data[:-10])
    footfall("record", "-o", "killed.ffr", "--", "sh", "-c", "kill -TERM $$", status=143)
    footfall("record", "-o", "absent.ffr", "--", "sh", "-c", "./absent", status=127)
    footfall("record", "-o", "child.ffr", "--", "sh", "-c", "sh -c 'kill -SEGV $$'; true")
    footfall("record", "-o", "hidden.ffr", "--", "sh", "-c", "./absent | cat")
    reasons = {"cut": "accesses may be missing", "killed": "status 143", "absent": "status 127", "child": "SIGSEGV",
               "hidden": "process sh ended with status 127"}
    for name, reason in reasons.items():
        text = text_of(footfall, name + ".ffr")
        assert "No findings" not in text
        assert re.search(f"this may not be the whole run: [^.]*{reason}", text), name


def test_the_remedy_does_not_depend_on_where_the_samples_fall(footfall):
    """A column of the image has 8,184 accesses, and four columns share each cache line."""
    footfall("record", "-o", "blur.ffr", "--", footfall.build / "examples/blur")
    for columns in range(4):
        finding = footfall.report("blur.ffr", *CACHE, "--skip", 1 + 8184 * columns).memory["findings"][0]
        assert "Swap the loops, so that the inner one goes along memory" in finding["message"], columns
