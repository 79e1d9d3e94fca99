"""The commands and scripts in the manual, run as they stand there."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in sorted(ROOT.glob("docs/*.md"))} | {
    "index": ROOT / "docs/README.md", "README.md": ROOT / "README.md", "CHANGELOG.md": ROOT / "CHANGELOG.md"}
APP = """
static volatile char data[1 << 20];
__attribute__((noinline)) static void solve(void) { for (int i = 0; i < 1 << 20; i += 64) data[i]++; }
int main(void) { solve(); return 0; }
"""
SRUN = '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\nexec mpirun -n 2 "$@"\n'


# What the README and the tutorial show is from a machine with these caches, and without huge pages.
AS_SHOWN = """exec 2>&1
footfall() {
  case $1 in record) ;; *) [[ $* == *--cache* ]] || set -- "$1" --cache L1=48K:12,L2=1M:16,L3=32M:16 --tlb 2048:8:4K \\
    "${@:2}" ;; esac
  command footfall "$@"
}
"""


def blocks_of(page, languages="sh|python"):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", PAGES[page].read_text())


def words_of(text):
    return " ".join(text.split())


def check_shown(shown, printed):
    """The words are the same, and in the same order. Figures may differ, and "..." stands for some lines."""
    def without_figures(text):
        return re.sub(r"(?<![\w.:])[-+]?\d(?:[\d,.]*\d)?(?: (?:M|[nmu]?s)\b)?", "N", words_of(text))

    rest = without_figures(printed)
    for part in map(without_figures, re.split(r"(?m)^[.]{3}$", shown)):
        assert part in rest
        rest = rest.partition(part)[2]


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
        interpreter = [sys.executable, "-c"] if language == "python" else [language, "-ec"]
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


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\((?:\.\./)?([\w-]+\.md)\)", PAGES["index"].read_text()))
    assert listed == PAGES.keys() - {"index", "README.md"}


def test_every_option_is_in_the_manual(footfall):
    manual = set(re.findall(r"--[\w-]+", "".join(PAGES[page].read_text() for page in PAGES if page != "CHANGELOG.md")))
    for command in re.findall(r"(?m)^  (\w+)  ", footfall("--help").stdout):
        assert set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", footfall(command, "--help").stdout)) <= manual, command


@pytest.mark.parametrize("page, words", [
    ("commands.md", "Part of the run: --only-function solve"), ("inputs.md", "1 reads, 1 writes"),
    ("listings.md", "timestamp,thread_id,address"), ("causes.md", "[conflict-misses]"), ("timelines.md", "solve"),
    ("waits.md", "add_items (lock-contention-slow.c:"),
    ("watching.md", "--attach --duration 1s"), ("page.md", "Memory report"),
    ("findings.md", "[conflict-misses]"), ("counting.md", "Memory report"), ("limits.md", "Memory report"),
    ("recorder.md", "Memory recording"), ("reports.md", "'stall_ns': "),
    ("install.md", "by columns"), ("time.md", "from calibrated"), ("data.md", "What if: pad Particle 128")])
def test_page(follow, page, words):
    assert words in words_of(follow(page))


def test_readme(footfall, follow):
    follow("README.md")
    assert "solve" in (footfall.folder / "report.html").read_text()
    (_, shown), = blocks_of("README.md", "text")
    printed = follow.block(AS_SHOWN + "footfall run -- build/examples/blur", "bash")
    check_shown(shown, printed)
    for claim in ("in steps of 8 KiB, and uses 25%", "79.9% of L2 misses"):
        assert claim in words_of(shown) and claim in words_of(printed)


def test_the_tutorial_quotes_its_programs():
    slow, mended = ((ROOT / "examples/tutorial" / name).read_text() for name in ("orders.c", "orders-mended.c"))
    for language, block in blocks_of("tutorial.md", "c|diff"):
        if language == "c":
            assert block in slow
        else:
            assert re.sub(r"(?m)^(\+.*\n|.)", "", block) in slow and re.sub(r"(?m)^(-.*\n|.)", "", block) in mended


def test_the_tutorial(footfall, follow):
    blocks = blocks_of("tutorial.md", "sh|text")
    script = "".join(block if language == "sh" else "echo =====\n" for language, block in blocks)
    *printed, _ = follow.block(AS_SHOWN + script, "bash").split("=====\n")
    shown = [block for language, block in blocks if language == "text"]
    for one, other in zip(shown, printed, strict=True):
        check_shown(one, other)
    shown, printed = words_of("".join(shown)), words_of("".join(printed))
    for claim in ("66518497 cents", "in steps of 128 B, and uses only 6%", "4 of the 128 bytes", "12.0 M 400,000",
                  "L2 misses 12.4 M 1.58 M (-87%)", "L2 misses 12.4 M 1.95 M (-84%)", "with status 3"):
        assert claim in shown and claim in printed
    assert printed.count("66518497 cents") == 7

    def figures(pattern):
        return [float(figure.replace(",", "")) for figure in re.findall(pattern, printed)]

    # The report's own share also counts the measured time in system calls, which grows on a loaded machine.
    assert figures(r"stall_ns ([\d,]+)")[0] > 0.8 * figures(r"predicted_ns ([\d,]+)")[0]
    saved_by_one, saved_by_both = figures(r"Stall [^(]*\(-(\d+)%\)")
    assert saved_by_both > saved_by_one > 0
    predicted = figures(r"L3 misses 12.4 M ([\d,]+) ")[1]
    assert figures(r"L3.misses [\d,]+ ([\d,]+) ")[0] == pytest.approx(predicted, rel=0.001)
    assert abs(figures(r"Passed: L2.misses [^(]*\((.*?)%")[0]) < 0.01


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
