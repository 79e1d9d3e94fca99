"""Options, inputs, outputs and exit statuses."""

import bz2
import gzip
import json
import lzma
import tarfile
import zipfile

import pytest

TRACE = "".join(f"{i},{hex(i * 7 % 500 * 64)},{'RW'[i % 3 == 0]},8\n" for i in range(9000))


@pytest.fixture
def trace(footfall):
    (footfall.folder / "trace.csv").write_text(TRACE)
    return "trace.csv"


def test_a_text_trace_gets_every_analysis(footfall, trace):
    memory = footfall.report(trace, "--cache", "L1=16K:256,L2=32K:512").memory
    assert (memory["reads"], memory["writes"], memory["footprint_lines"]) == (6000, 3000, 500)
    assert memory["reuse"]["histogram"][-1] == {"min": 256, "max": 511, "count": 8500}
    assert [cache["misses"] for cache in memory["caches"]] == [9000, 500]
    assert memory["working_set"][12]["estimated_mean_lines"] == pytest.approx(500, rel=0.1)
    assert "instructions" not in memory
    assert footfall.report(trace, "--line-size", "4K", "--cache", "L=8K:2").memory["footprint_lines"] == 8
    assert footfall.report(trace, "--skip", 10, "--limit", 20).memory["touches"] == 20
    assert footfall.report(trace, trace).memory["footprint_lines"] == 1000


def test_inputs_are_recognised_by_content(footfall, trace):
    expected = footfall.report(trace).memory["miss_curve"]
    packed = footfall.folder / "packed"
    for compress in (gzip.compress, bz2.compress, lzma.compress):
        packed.write_bytes(compress(TRACE.encode()))
        assert footfall.report(packed).memory["miss_curve"] == expected
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/trace", TRACE)
        archive.writestr("__MACOSX/a/._trace", "not a trace")
    assert footfall.report(packed).memory["miss_curve"] == expected
    with tarfile.open(packed, "w:gz") as archive:
        archive.add(footfall.folder / trace, trace)
    with open(packed) as stream:
        assert footfall.report("-", stdin=stream).memory["miss_curve"] == expected


def test_a_cut_compressed_trace_gives_its_readable_part(footfall):
    whole = gzip.compress((TRACE * 10).encode())
    (footfall.folder / "cut.gz").write_bytes(whole[:len(whole) // 2])
    report = footfall.report("cut.gz")
    assert 9000 < report.memory["touches"] < 90000
    assert "cut-file" in report.loss_kinds


def test_the_suffix_picks_the_format_and_nothing_else_is_left(footfall, trace):
    assert footfall("report", trace, "-o", "a.json", "-o", "a.txt").stdout == ""
    assert footfall.read("a.json")["schema"] == 1
    assert (footfall.folder / "a.txt").read_text() == footfall("report", trace).stdout
    assert {path.name for path in footfall.folder.iterdir()} == {trace, "a.json", "a.txt"}


@pytest.mark.parametrize("arguments, status, words", [
    ((), 2, "Usage"),
    (("frobnicate",), 2, "no command 'frobnicate'"),
    (("report",), 2, "no input"),
    (("report", "absent"), 1, "cannot open absent: No such file"),
    (("report", "."), 1, "is a folder"),
    (("report", "trace.csv", "--bogus"), 2, "unknown option --bogus"),
    (("report", "trace.csv", "--limit"), 2, "--limit needs a value"),
    (("report", "trace.csv", "--limit", "-1"), 2, "--limit: '-1' is not a whole number"),
    (("report", "trace.csv", "--cache", "L1=1000:8"), 2, "not a whole number of sets"),
    (("report", "trace.csv", "--format", "xml"), 2, "not one of text, json"),
    (("report", "trace.csv", "-o", "./trace.csv"), 2, "also an input"),
    (("report", "trace.csv", "-o", "r.png"), 2, "no report format goes with '.png'"),
    (("report", "trace.csv", "-o", "absent/r.txt"), 1, "cannot write absent/r.txt"),
    (("report", "trace.csv", "-o", "/dev/full"), 1, "No space left"),
    (("report", "trace.csv", "--only-function", "f"), 1, "no functions or markers"),
    (("run",), 125, "no program"),
    (("run", "--", "absent"), 127, "command not found"),
    (("run", "--", "./absent"), 127, "No such file"),
    (("run", "--", "./trace.csv"), 126, "Permission denied"),
    (("run", "--", "/usr"), 126, "not a program"),
    (("run", "--stop-at-limit", "--", "true"), 125, "needs --limit"),
    (("record", "-o", "trace.csv", "--", "cat", "trace.csv"), 125, "also an input"),
])
def test_a_wrong_call_is_refused_with_its_cause(footfall, trace, arguments, status, words):
    done = footfall(*arguments, status=status)
    assert (done.stdout, words in done.stderr) == ("", True), done.stderr
    assert (footfall.folder / trace).read_text() == TRACE


def test_a_script_with_no_interpreter(footfall):
    (footfall.folder / "job").write_text("#!/no/such/shell\n")
    (footfall.folder / "job").chmod(0o755)
    assert "/no/such/shell, the interpreter of ./job" in footfall("run", "--", "./job", status=127).stderr


@pytest.mark.parametrize(
    "command", "run record stat report diff convert trace timeseries plot reuse branches meta doctor".split())
def test_help_has_examples_and_fits_a_terminal(footfall, command):
    text = footfall(command, "--help").stdout
    assert f"footfall {command} " in text.split("\nExamples:\n")[1]
    assert max(map(len, text.splitlines())) <= 80


def test_the_text_report_fits_one_screen(footfall, program):
    done = footfall("run", "--cache", "L1=32K:8,L2=1M:16,L3=32M:16", "--", program("kernels.c"))
    lines = done.stderr.splitlines()
    assert done.stdout == ""
    assert len(lines) <= 60 and max(map(len, lines)) <= 80
    assert done.stderr.isascii() and "\x1b" not in done.stderr
    for words in ("Working set", "^L1", "^L3", "transpose", "kernels.c:"):
        assert words in done.stderr


def test_top_shortens_json_lists(footfall, program):
    done = footfall("run", "--format", "json", "--top", 3, "--", program("kernels.c"))
    memory = json.loads(done.stderr)["memory"]
    assert (len(memory["functions"]), len(memory["lines"])) == (3, 3)


@pytest.mark.parametrize("options, kept", [
    ((), {"OMP_NUM_THREADS": "2"}),
    (("--env", "safe"), {"OMP_NUM_THREADS": "2", "MADE_UP_TOKEN": "[hidden]"}),
    (("--env", "all"), {"OMP_NUM_THREADS": "2", "MADE_UP_TOKEN": "made-up"})])
def test_secrets_stay_out_unless_asked_for(footfall, program, options, kept):
    variables = {"OMP_NUM_THREADS": "2", "MADE_UP_TOKEN": "made-up"}
    environment = footfall.run(*options, "--", program("processes.c"), env=variables)["metadata"]["environment"]
    assert {name: value for name, value in environment.items() if name in variables} == kept
