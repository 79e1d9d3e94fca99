"""The commands and scripts in the manual, run as they stand there."""

import json
import lzma
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}
APP = """
static volatile char data[1 << 20];
__attribute__((noinline)) static void solve(void) { for (int i = 0; i < 1 << 20; i += 64) data[i]++; }
int main(void) { solve(); return 0; }
"""
SRUN = '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec mpirun -n 2 "$@"\n'


def blocks_of(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", PAGES[page].read_text())


@pytest.fixture
def follow(footfall, program):
    """Runs a page's blocks in order, in a folder that looks like a checkout and has a user's program."""
    folder = footfall.folder
    (folder / "build").symlink_to(footfall.build)
    for name in ("examples", "include", "tools"):
        (folder / name).symlink_to(footfall.root / name)
    (folder / "app.c").write_text(APP)
    (folder / "input.dat").touch()
    subprocess.run(["gcc", "-O2", "-g", "app.c", "-o", "app"], cwd=folder, check=True)
    environment = {"PATH": f"{footfall.build}/bin:{folder}:/usr/bin:/bin", "HOME": folder, "SLURM_JOB_ID": "42",
                   "PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": footfall.root / "python",
                   "FOOTFALL_BUILD": footfall.build, "OMPI_MCA_rmaps_base_oversubscribe": "1",
                   "OMPI_MCA_btl": "self,vader", "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

    def run_block(block, language="sh"):
        """Gives what it prints. `./dev` is what runs the tests, and nothing here may use sudo."""
        interpreter = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run([*interpreter, re.sub(r"(?m)^(\./dev|sudo) .*", "", block)], cwd=folder, text=True,
                              env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def run(page):
        return "".join(run_block(block, language) for language, block in blocks_of(page))

    run.block = run_block
    return run


def add_profiler(footfall, name):
    profiler = footfall.folder / "profilers" / name
    profiler.mkdir(parents=True)
    (profiler / "Makefile").write_text("CC = gcc\nall:\n\t$(CC) -o probe probe.c\n")
    shutil.copy(footfall.root / "tests/metadata/samples/probe_profilers.py", profiler / "perf_profilers.py")


def test_every_page_with_commands_is_followed():
    followed = set(re.findall(r'"(\w+\.md)"', Path(__file__).read_text())) - {"CHANGELOG.md"}
    assert {page for page in PAGES if blocks_of(page)} == followed


def test_every_link_leads_somewhere():
    for page in PAGES.values():
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], page.name


def test_every_option_is_in_the_manual(footfall):
    manual = set(re.findall(r"--[\w-]+", "".join(PAGES[page].read_text() for page in PAGES if page != "CHANGELOG.md")))
    for command in re.findall(r"(?m)^  (\w+)  ", footfall("--help").stdout):
        assert set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", footfall(command, "--help").stdout)) <= manual, command


@pytest.mark.parametrize("page, words", [
    ("commands.md", "Part of the run: --only-function solve"), ("inputs.md", "1 reads, 1 writes"),
    ("listings.md", "timestamp,thread_id,address"), ("causes.md", "[conflict-misses]"), ("timelines.md", "solve"),
    ("waits.md", "[lock-contention]"),
    ("watching.md", "--attach --duration 1s"), ("page.md", "Memory report"),
    ("install.md", "by columns"), ("time.md", "from calibrated"), ("data.md", "What if: pad Particle 128")])
def test_page(follow, page, words):
    assert words in follow(page)


def test_readme(footfall, follow):
    footfall("record", "-o", "old.ffr", "--", "./app")
    loads = b"".join(struct.pack("<Q8x2Q4Q", 0x401000 + 4 * i, 0, 0, 0x7f0000000000 + 64 * i, 0, 0, 0)
                     for i in range(300))
    (footfall.folder / "trace.champsimtrace.xz").write_bytes(lzma.compress(loads))
    assert "300 instructions, 300 reads" in follow("README.md")


def test_comparing_runs(footfall, follow):
    follow.block(blocks_of("diff.md")[1][1].splitlines()[0].replace("new.json", "main.json"))
    assert "L2.misses" in follow("diff.md")


def test_metadata(footfall, follow):
    add_profiler(footfall, "perf")
    follow("metadata.md")
    assert footfall.read("app.json")["metadata"]["build"]["makefiles"]["main"]["variables"]["CC"]["value"] == "gcc"


def test_scale(footfall, follow):
    if not (footfall.build / "bin/footfall-mpi").exists():
        pytest.skip("MPI was not installed when footfall was built")
    (footfall.folder / "srun").write_text(SRUN)
    (footfall.folder / "srun").chmod(0o755)
    assert "Estimated miss curve" in follow("scale.md")
    assert [row["file"] for row in footfall.read("app.json")["ranks"]["per_rank"]] == ["app-42.0.ffr", "app-42.1.ffr"]


def test_coming_from_memsysexplorer(footfall, follow):
    add_profiler(footfall, "dynamorio")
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
