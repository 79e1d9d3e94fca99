"""An option is obeyed or refused, never ignored."""

import json
import re
import shutil
import subprocess
import sys

import pytest

STORED = {"accesses": "version-1.ffr", "samples": "version-1-samples.ffr", "timeline": "version-1-timeline.ffr",
          "perf": "made-up-perf.data", "sched": "made-up-perf-sched.data", "xctrace": "made-up-xctrace.xml"}


@pytest.fixture
def inputs(footfall):
    for name, stored in STORED.items():
        shutil.copy(footfall.root / "tests/data" / stored, footfall.folder / name)
    (footfall.folder / "table").write_text("0,0x40,R,8\n")
    (footfall.folder / "outcomes").write_text("addr,op,hit_miss\n0x40,R,MISS\n")
    (footfall.folder / "folder").mkdir()


@pytest.mark.parametrize("call, option", [
    ("report samples", "--cache L1=1K:1"), ("report timeline", "--tlb 32:4"), ("report perf", "--line-size 32"),
    ("report xctrace", "--basic"), ("report accesses", "--elf table"), ("report accesses table", "--search-path ."),
    ("report samples", "--elf table"), ("report table", "--leaf-addresses keep"),
    ("report perf", "--leaf-addresses keep"),
    ("report accesses accesses", "--event cycles"), ("report timeline", "--annotate main"),
    ("report table -o a.txt", "--format json"),
    ("convert accesses --to patternconfig", "--cache L1=1K:1"), ("convert accesses --to din", "--cache L1=1K:1"),
    ("convert table --to ffr", "--cache L1=1K:1"), ("convert table --to timeseries", "--cache L1=1K:1"),
    ("convert table --to din", "--line-size 32"), ("convert accesses --to folded", "--line-size 32"),
    ("convert table --to csv", "--event cycles"), ("convert sched --to chrome", "--event cycles"),
    ("trace table", "--cache L1=1K:1"), ("trace table --format csv", "--indent 4"),
    ("timeseries table --format csv", "--indent 4"), ("plot table -o a.png", "--format svg"),
    ("branches accesses", "--ticks"), ("branches accesses", "--elf table"),
    ("branches accesses --view summary", "--absolute-time"), ("diff samples samples", "--cache L1=1K:1"),
    ("diff table table", "--event cycles"), ("diff table table -o a.json", "--format text"),
    ("report accesses --estimate 1", "--top 1"), ("trace outcomes --format csv", "--line-size 32"),
    ("doctor --events -o a.txt", "--format json")])
def test_an_option_that_would_have_no_effect_is_a_wrong_call(footfall, inputs, call, option):
    before = set(footfall.folder.iterdir())
    output = [] if " -o " in call else ["-o", "result"]
    said = footfall(*call.split(), *output, *option.split(), status=2).stderr
    assert option.split()[0] in said
    assert set(footfall.folder.iterdir()) == before
    footfall(*call.split(), *output)


def test_an_option_is_obeyed_if_one_of_several_inputs_uses_it(footfall, inputs):
    report = footfall.report("table", "samples", "--cache", "L1=1K:1")
    assert report.memory["caches"][0]["size_bytes"] == 1024 and "profile" in report


def test_options_for_recordings_are_refused_for_two_reports(footfall, inputs):
    footfall("report", "table", "-o", "a.json")
    for option in ("--basic", "--input-format din", "--event cycles", "--search-path ."):
        assert option.split()[0] in footfall("diff", "a.json", "a.json", *option.split(), status=2).stderr


@pytest.mark.parametrize("call", [
    "run --format json -o a.html", "run --format json -q", "stat --format html -o a.json",
    "record --branches --dont-dump -o a.ffr", "record --samples --attach 1 --env safe", "run --build-dir ."])
def test_the_program_does_not_run_with_such_an_option(footfall, call):
    assert "no effect" in footfall(*call.split(), "--", "touch", "ran", status=125).stderr
    assert not list(footfall.folder.iterdir())


def test_a_folder_is_not_read_in_another_format_than_the_one_asked_for(footfall, inputs):
    footfall("convert", "timeline", "--to", "ctf", "-o", "folder")
    footfall("report", "folder", "--input-format", "ctf")
    assert "--input-format" in footfall("report", "folder", "--input-format", "din", status=2).stderr


def test_a_timeline_beside_samples_is_never_dropped_in_silence(footfall, inputs):
    footfall("record", "--timeline", "--samples", "--", "true")
    assert "the timeline has no events of --pid 1" in footfall("report", "footfall.ffr", "--pid", 1).stderr
    footfall("record", "--timeline", "--samples", "--", "sh", "-c", "i=0; while [ $((i += 1)) -lt 50000 ]; do :; done")
    assert "profile is left out" in footfall("report", "footfall.ffr", "--since", "1us").stderr
    footfall("convert", "footfall.ffr", "--pid", 1, "--to", "folded")
    report = json.loads(footfall("report", "sched", "--pid", 1, "--format", "json").stdout)
    assert "timeline" in report and not any("left out" in loss["detail"] for loss in report["losses"])


@pytest.mark.parametrize("command", "run record stat report diff convert trace timeseries plot reuse branches".split())
def test_a_second_value_is_refused_unless_the_option_is_repeatable(footfall, command):
    values = {"--skip": "1M", "--limit": "10k", "--jobs": "1", "--top": "3", "--cache": "L1=1K:1", "--pid": "1",
              "--env": "all", "--output": "a.txt", "--event": "cycles", "--since": "1s", "--repeat": "2"}
    listed = re.sub(r"\n {3,}", " ", footfall(command, "--help").stdout.split("Examples:")[0])
    once = [(name, values[name]) for name, rest in re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+) (.*)", listed)
            if name in values and "repeatable" not in rest]
    assert once
    for name, value in once:
        done = footfall(command, name, value, name, value, "--", "true", status=2 if command not in (
            "run", "record", "stat") else 125)
        assert f"{name} can be given only once" in done.stderr


def test_memsysexplorers_scripts_still_take_an_indent_beside_csv(footfall, inputs):
    for script in ("trace_parser.py", "timeseries_parser.py"):
        done = subprocess.run([sys.executable, "-B", footfall.root / "tools" / script, "table", "--format=csv", "--ind",
                               "2"], cwd=footfall.folder, env={"FOOTFALL_BUILD": footfall.build}, capture_output=True)
        assert done.returncode == 0 and b"thread_id" in done.stdout
