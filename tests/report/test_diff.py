"""footfall diff, and callgrind files."""

import json
import os
import re
import subprocess

import pytest


@pytest.fixture
def traces(footfall):
    """The new one has a tenth more reads, and the only writes."""
    rows = [f"0,{64 * i:#x},R,8\n" for i in range(1100)]
    (footfall.folder / "old").write_text("".join(rows[:1000]))
    (footfall.folder / "new").write_text("".join(rows) + "0,0x0,W,8\n")


def compared(footfall, *arguments, status=0):
    return json.loads(footfall("diff", "--format", "json", *arguments, status=status).stdout)


@pytest.mark.parametrize("gate, status", [("reads=10", 0), ("reads=9.99%", 3), ("L1.misses=11", 0), ("reads=-1", 3),
                                          ("writes=1e9", 3), ("instructions=100", 3), ("L9.misses=100", 3),
                                          ("reads", 2), ("reads=nan", 2), ("=5", 2)])
def test_gates(footfall, traces, gate, status):
    done = footfall("diff", "old", "new", "--cache", "L1=1K:2", "--fail-above", gate, "--fail-above", "touches=50",
                    status=status)
    assert ("FAILED" in done.stdout) == (status == 3)


@pytest.mark.parametrize("reads, change", [(1_999_999, "-0.00005%"), (2_001_000, "+0.05%"), (2_250_000, "+12.5%")])
def test_a_change_is_written_without_an_exponent(footfall, traces, reads, change):
    report = footfall.report("old")
    for name, count in (("a.json", 2_000_000), ("b.json", reads)):
        report.memory["reads"] = count
        (footfall.folder / name).write_text(json.dumps(report))
    assert f"({change})" in footfall("diff", "a.json", "b.json", "--fail-above", "reads=20").stdout


def test_two_runs_of_one_program_count_the_same(footfall, program):
    for name in ("a", "b"):
        footfall("run", "-q", "-o", f"{name}.json", "-o", f"{name}.ffr", "--", program("kernels.c"))
    for pair in (("a.json", "b.ffr"), ("a.ffr", "b.ffr"), ("a.json", "b.json")):
        result = compared(footfall, *pair, "--fail-above", "L1.misses=0")
        assert {total["change_percent"] for total in result["totals"]} == {0} and not result["notes"]
        assert all(row["old"] == row["new"] for row in result["functions"] + result["objects"])


def test_heap_objects_are_matched_by_function(footfall, program):
    for form in ("slow", "mended"):
        footfall("record", "-o", f"{form}.ffr", "--", footfall.build / f"examples/low-line-use-{form}", 1)
    result = compared(footfall, "slow.ffr", "mended.ffr")
    for row in (result["functions"][0], result["objects"][0]):
        assert row["name"] == "main" and row["new"]["misses"]["L1"] * 10 < row["old"]["misses"]["L1"]
    assert re.search(r"heap main .* -9\d\.\d%", footfall("diff", "slow.ffr", "mended.ffr").stdout)


def test_a_cut_failed_or_partial_run_never_passes(footfall, program):
    footfall("record", "-o", "whole.ffr", "--", "true")
    footfall("record", "-o", "failed.ffr", "--", "false", status=1)
    footfall("record", "-o", "part.ffr", "--limit", 100, "--", "true")
    (footfall.folder / "cut.ffr").write_bytes((footfall.folder / "whole.ffr").read_bytes()[:-10])
    for name, reason in (("failed", "status 1"), ("part", "different parts"), ("cut", "not a whole run")):
        for pair in (("whole.ffr", f"{name}.ffr"), (f"{name}.ffr", "whole.ffr")):
            assert reason in footfall("diff", *pair, "--fail-above", "reads=1e9", status=3).stderr
        footfall("diff", *pair)


def test_one_shape_for_both(footfall, traces):
    footfall("report", "old", "--cache", "A=1K:2", "--line-size", 32, "-o", "small.json")
    footfall("report", "new", "--cache", "A=8K:2", "-o", "large.json")
    assert compared(footfall, "new", "small.json", "--fail-above", "A.misses=0")["gates"][0]["passed"]
    refused = footfall("diff", "small.json", "large.json", "--fail-above", "reads=99", status=2)
    assert "--cache A=1024:2" in refused.stderr
    totals = compared(footfall, "small.json", "large.json")["totals"]
    assert [total["metric"] for total in totals] == ["reads", "writes"]


def test_reports_as_people_save_them(footfall, traces):
    text = footfall("report", "old", "--format", "json").stdout
    for encoding in ("utf-8-sig", "utf-16"):
        (footfall.folder / "r.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        footfall("diff", "r.json", "old", "--fail-above", "reads=0")
    for broken, cause in ((text[:200], "not a whole JSON"), (text.replace('"caches"', '"c"'), "lacks the key 'caches'"),
                          (text.replace('"reads": 1000', '"reads": -1'), "'reads' is not a count")):
        (footfall.folder / "r.json").write_text(broken)
        assert cause in footfall("diff", "r.json", "old", "--fail-above", "reads=0", status=1).stderr


def test_threads_make_counts_vary(footfall, program):
    footfall("record", "-o", "a.ffr", "--", program("walks.c"), "in-turn")
    assert "vary" in compared(footfall, "a.ffr", "a.ffr")["notes"][0]


def test_callgrind_annotate_reads_the_same_totals(footfall, program):
    memory = footfall.run("--cache", "L1=8K:4,L2=64K:8", "--", program("kernels.c")).memory
    footfall("convert", "live.ffr", "--to", "callgrind", "--cache", "L1=8K:4,L2=64K:8", "-o", "out")

    def annotated(name, *options):
        done = subprocess.run(["callgrind_annotate", "--auto=no", "--threshold=100", *options, "out"], check=True,
                              cwd=footfall.folder, capture_output=True, text=True, env={"PATH": os.defpath})
        assert done.stderr == ""
        rows = [re.sub(r"\( *[\d.]+%\)", "", line).replace(",", "").split()
                for line in done.stdout.splitlines() if re.search(name, line)]
        return [sum(int(row[i]) for row in rows if row[i] != ".") for i in range(6)]

    def costs(row):
        return [row["instructions"], row["reads"], row["writes"], *row["misses"].values(), row["tlb_misses"]]

    totals = costs({**memory, "misses": {cache["name"]: cache["misses"] for cache in memory["caches"]},
                    "tlb_misses": memory["tlb"]["misses"]})
    assert annotated("PROGRAM TOTALS") == annotated(r"^ *[\d,]+ .*\S:\S") == totals
    main = next(row for row in memory["functions"] if row["name"] == "main")
    assert annotated(r"kernels.c:main \[", "--inclusive=yes") == costs(main["inclusive"])


@pytest.mark.parametrize("signal, status", [("SEGV", 3), ("KILL", 3), ("TERM", 0)])
def test_a_gate_trips_if_a_child_crashed(footfall, program, signal, status):
    footfall.run("--", "sh", "-c", f"sh -c 'kill -{signal} $$'; true")
    done = footfall("diff", "live.json", "live.ffr", "--fail-above", "reads=50", status=status)
    assert (f"died of SIG{signal}" in done.stderr) == (status == 3)


@pytest.fixture
def pipeline(footfall):
    """Records a script in which tee hides the status of ./app, whose text is given."""

    def run(name, app, *options):
        (footfall.folder / "app").unlink(missing_ok=True)
        if app is not None:
            (footfall.folder / "app").write_text(f"#!/bin/sh\n{app}\n")
            (footfall.folder / "app").chmod(0o755)
        footfall("run", "-q", *options, "-o", f"{name}.json", "-o", f"{name}.ffr", "--", "sh", "-c", "./app | tee log")
        return footfall.read(f"{name}.json")

    return run


@pytest.mark.parametrize("app, status", [(None, 127), ("exit 1", 1), ("exec false", 1), ("kill $$", 143)])
def test_a_gate_trips_if_a_child_failed_in_only_one_run(footfall, pipeline, app, status):
    assert {row["exit_status"] for row in pipeline("good", "exit 0").memory["processes"]} == {0}
    assert {row["exit_status"] for row in pipeline("bad", app).memory["processes"]} == {0, status}
    for pair in (("good.json", "bad.json"), ("bad.ffr", "good.json")):
        assert f"status {status}" in footfall("diff", *pair, "--fail-above", "instructions=1e9", status=3).stderr
        assert any(f"status {status}" in note for note in compared(footfall, *pair)["notes"])
    footfall("diff", "bad.ffr", "bad.json", "--fail-above", "instructions=0")


def test_failures_are_counted_even_outside_the_part_that_is_recorded(footfall, pipeline):
    for name, app in (("one", "/bin/false; :"), ("two", "/bin/false; /bin/false; :")):
        pipeline(name, app, "--limit", 10)
    done = footfall("diff", "one.ffr", "two.ffr", "--fail-above", "reads=1e9", status=3)
    assert "2 processes of false" in done.stderr


def test_a_report_that_does_not_say_how_children_ended_passes_only_beside_a_clean_run(footfall, pipeline):
    older = pipeline("good", "exit 0")
    del older["metadata"]["exits"]
    (footfall.folder / "older.json").write_text(json.dumps(older))
    pipeline("bad", "exit 1")
    footfall("diff", "older.json", "good.json", "--fail-above", "reads=0")
    assert "record it again" in footfall("diff", "older.json", "bad.json", "--fail-above", "reads=1e9", status=3).stderr


def test_every_input_of_a_report_keeps_its_statuses(footfall, pipeline):
    rows = pipeline("good", "exit 0").memory["processes"] + pipeline("bad", "exit 3").memory["processes"]
    subprocess.run(["gzip", "-k", "bad.ffr"], cwd=footfall.folder, check=True)
    for second in ("bad.ffr", "bad.ffr.gz"):
        both = footfall.report("good.ffr", second)
        assert [row["exit_status"] for row in both.memory["processes"]] == [row["exit_status"] for row in rows]
        assert [group["program"] for group in both["metadata"]["exits"] if group["exit_status"] == 3] == ["app"]
    stored = footfall.report(footfall.root / "tests/data/version-1.ffr")
    assert {row["exit_status"] for row in stored.memory["processes"]} == {None}


@pytest.mark.parametrize("command, name, metric", [
    ("stat -e page-faults", "{}.json", "page-faults"),
    ("record --samples -e page-faults --period 1", "{}.ffr", "total_weight")])
def test_a_gate_sees_a_failed_child_of_a_native_run(footfall, command, name, metric):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 15):
        pytest.skip("the kernel keeps a reaped child's status only from Linux 6.15 on")
    for side, status in (("good", 0), ("bad", 7)):
        script = f"sleep 0.1; sh -c 'sleep 0.3; (sleep 0.3; exit {status}) | cat; true'; true"
        footfall(*command.split(), "-q", "-o", name.format(side), "--", "sh", "-c", script)
    good, bad = name.format("good"), name.format("bad")
    footfall("diff", good, good, "--fail-above", f"{metric}=1e9")
    assert "of sh ended with status 7" in footfall("diff", good, bad, "--fail-above", f"{metric}=1e9", status=3).stderr


def test_a_gate_says_where_it_cannot_see_children_and_a_sum_is_called_one(footfall, pipeline):
    footfall("stat", "-q", "-e", "page-faults", "-o", "stat.json", "--", "sh", "-c", "sleep 1 >&- 2>&- & sleep 0.2")
    notes = compared(footfall, "stat.json", "stat.json", "--fail-above", "page-faults=0", status=3)["notes"]
    assert any("does not say how all of its program's children ended" in note for note in notes)
    pipeline("good", "exit 0")
    assert any("are sums over" in note for note in compared(footfall, "good.ffr", "good.json")["notes"])
    assert "are sums over" in footfall("convert", "good.ffr", "--to", "patternconfig").stderr
    estimate = json.loads(footfall("report", "good.ffr", "--estimate", 1, "--format", "json").stdout)
    assert "summed over several processes" in estimate["memory"]["notes"][0]


def test_a_part_that_only_some_inputs_count_is_kept_in_their_sum(footfall):
    footfall("record", "-o", "whole.ffr", "--", "true")
    footfall("record", "-o", "part.ffr", "--limit", 10, "--", "true")
    for pair in (("whole.ffr", "part.ffr"), ("part.ffr", "whole.ffr")):
        assert footfall.report(*pair)["metadata"]["selection"] == ["--limit 10 in some inputs"]
    assert footfall.report("part.ffr", "part.ffr")["metadata"]["selection"] == ["--limit 10"]
    footfall("convert", "whole.ffr", "whole.ffr", "--to", "ffr", "-o", "a.ffr")
    footfall("convert", "whole.ffr", "part.ffr", "--to", "ffr", "-o", "b.ffr")
    assert "different parts" in footfall("diff", "a.ffr", "b.ffr", "--fail-above", "reads=1", status=3).stderr
