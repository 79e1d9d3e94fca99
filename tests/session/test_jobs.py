"""However the work is shared out, the report is the one that a single reader gives."""

import json
import tarfile

import pytest

CACHES = ("--cache", "L1=4K:2,L2=64K:4,L3=192K:12,L4=1M:8")


@pytest.fixture
def processes(footfall, program, linked):
    """One recording of programs that between them use every analysis, some of them twice, and two at once."""
    walks = program("walks.c")
    footfall("record", "-o", "all.ffr", "--", "sh", "-c",
             f"{walks} with-main & {program('objects.cpp', compiler='g++')}; wait; {linked('regions.c')} unmatched;"
             f" {walks} tree; {program('processes.c')} fork; {linked('regions.c')}; {walks} with-main; true")
    return footfall.folder / "all.ffr"


def in_one_pass(footfall, path, *options):
    with path.open("rb") as stream:
        done = footfall("report", "--format", "json", "--jobs", 1, *options, "-", stdin=stream)
    return done.stdout.replace("standard input", path.name), done.stderr.replace("standard input", path.name)


def shared(footfall, *arguments):
    done = footfall("report", "--format", "json", *arguments)
    return done.stdout, done.stderr


def test_a_recording_of_several_processes(footfall, processes, slow_memory):
    whole = in_one_pass(footfall, processes, *CACHES, *slow_memory)
    report = json.loads(whole[0])
    assert report["regions"] and report["losses"] and len(report["memory"]["processes"]) > 10
    assert {"false-sharing", "pointer-chasing"} <= {finding["kind"] for finding in report["memory"]["findings"]}
    for jobs in (1, 2, 7):
        assert shared(footfall, processes.name, "--jobs", jobs, *CACHES, *slow_memory) == whole

    for options in (["--basic", "--skip", "100k", "--warmup", "10k", "--limit", "200k"], ["--estimate", "0.1"],
                    ["--limit", "300k", "--only-function", "sweep", "--only-function", "nowhere"]):
        out, warnings = shared(footfall, processes.name, "--jobs", 3, *options)
        assert (out, warnings) == in_one_pass(footfall, processes, *options)
    assert warnings.count("no function named") == warnings.count("'nowhere'") == 1

    data = bytearray(processes.read_bytes())
    data[len(data) // 2] ^= 1
    processes.write_bytes(data)
    damaged = shared(footfall, processes.name, "--basic")
    assert "damaged-chunk" in damaged[0]
    assert json.loads(damaged[0])["memory"] == json.loads(in_one_pass(footfall, processes, "--basic")[0])["memory"]


def test_several_inputs_of_several_formats(footfall, program):
    footfall("record", "-o", "a.ffr", "--", program("threads.c"))
    footfall("record", "-o", "b.ffr", "--", program("objects.cpp", compiler="g++"))
    footfall("convert", "a.ffr", "--limit", "50k", "--to", "csv", "-o", "c.csv")
    names = ["a.ffr", "c.csv", "b.ffr"]
    with tarfile.open(footfall.folder / "all.tar", "w") as archive:
        for name in names:
            archive.add(footfall.folder / name, name)
    whole = footfall.report("all.tar", "--jobs", 1)
    whole.memory["processes"][1]["command"] = ["c.csv"]
    for jobs in (1, 3):
        assert footfall.report(*names, "--jobs", jobs) == whole

    (footfall.folder / "bad.csv").write_text("no trace\n")
    for bad in ("bad.csv", "absent.ffr"):
        assert bad in footfall("report", *names, bad, "-o", "none.json", status=1).stderr
    assert not (footfall.folder / "none.json").exists()

    footfall("record", "--branches", "--engine", "valgrind", "-o", "flow.ffr", "--", "true")
    assert {"memory", "branches"} <= set(footfall.report("a.ffr", "b.ffr", "flow.ffr"))


def test_many_inputs(footfall):
    names = [f"{number:02}.din" for number in range(40)]
    for lines, name in enumerate(names, start=1):
        (footfall.folder / name).write_text("".join(f"0 {64 * line:x}\n" for line in range(lines)) * 2)
    alone = footfall.report(*names, "--jobs", 1)
    lines = sum(range(41))
    assert (alone.memory["reads"], alone.memory["footprint_lines"]) == (2 * lines, lines)
    assert footfall.report(*names, "--jobs", 3) == alone
