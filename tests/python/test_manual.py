"""The commands and scripts in the manual, run as they stand there."""

import json
import re
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def follow(footfall, program):
    """Runs a page's blocks in order, in a folder that looks like a checkout."""
    (footfall.folder / "build").symlink_to(footfall.build)
    for name in ("examples", "include", "tools"):
        (footfall.folder / name).symlink_to(footfall.root / name)
    environment = {"PATH": "/usr/bin:/bin", "FOOTFALL_BUILD": footfall.build, "PYTHONDONTWRITEBYTECODE": "1",
                   "PYTHONPATH": footfall.root / "python"}

    def run(page):
        text = (footfall.root / "docs" / page).read_text()
        blocks = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text)
        assert blocks
        for language, block in blocks:
            interpreter = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
            subprocess.run([*interpreter, block], cwd=footfall.folder, env=environment, check=True)

    return run


def test_coming_from_memsysexplorer(footfall, follow):
    profiler = footfall.folder / "profilers" / "dynamorio"
    profiler.mkdir(parents=True)
    (profiler / "Makefile").write_text("CC = gcc\nall:\n\t$(CC) -o probe probe.c\n")
    shutil.copy(footfall.root / "tests/metadata/samples/probe_profilers.py", profiler / "perf_profilers.py")
    follow("memsysexplorer.md")

    def text(name):
        return (footfall.folder / name).read_text()

    summary = json.loads(text("summary.json"))
    events = summary["total_events"]
    assert events > 100_000
    assert text("trace.csv").count("\n") == events + 1
    assert text("windows.csv").count("\n") == -(-events // 2000) + 1
    assert text("reuse.txt").count(",") + text("reuse.txt").count("\n") == events - summary["unique_addresses"]
    assert json.loads(text("memsyspatternconfig_blur.json"))["total_reads"] == summary["total_reads"]
    assert (footfall.folder / "windows.png").stat().st_size > 10_000
    whole, from_python = json.loads(text("metadata.json")), json.loads(text("metadata_from_python.json"))
    assert list(whole) == ["environment", "build", "profiler_flags"]
    assert whole["build"]["makefiles"]["main"]["variables"]["CC"]["value"] == "gcc"
    assert (whole["build"], whole["profiler_flags"]) == (from_python["build"], from_python["profiler_flags"])


def test_python(footfall, follow):
    footfall("record", "-o", "app.ffr", "--", "true")
    follow("python.md")


def test_counters(footfall, follow):
    follow("counters.md")
    misses = {region["name"]: region["counters"]["L1.misses"]["value"]
              for region in footfall.read("regions.json")["regions"]}
    assert misses["by columns"] >= misses["by rows"] >= 375_000


def test_profiles(footfall, follow):
    follow("profiles.md")
    assert "blur_down_columns" in (footfall.folder / "blur.txt").read_text()


def test_branch_traces(footfall, follow):
    follow("branches.md")
    assert b"blur_down_columns" in (footfall.folder / "blur.pftrace").read_bytes()
    assert " -> " in (footfall.folder / "calls.txt").read_text()
