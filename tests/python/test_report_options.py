"""footfall.report() takes every option of `footfall report`, and gives the same results."""

import json
import re
import shutil

import pytest

STORED = {"accesses.ffr": "version-1.ffr", "samples.ffr": "version-1-samples.ffr", "perf.data": "made-up-perf.data",
          "trace.dat": "made-up-trace.dat", "xctrace.xml": "made-up-xctrace.xml"}

# Each keyword, with an input and a value that the option applies to.
CASES = {
    "format": ("t.csv", "json"),
    "top": ("accesses.ffr", 1),
    "quiet": ("t.csv", True),
    "strict": ("t.csv", True),
    "cache": ("t.csv", "L1=1K:2,L2=4K:4"),
    "line_size": ("t.csv", 32),
    "tlb": ("t.csv", "4:2:1K"),
    "icache": ("accesses.ffr", "1K:2"),
    "machine": ("accesses.ffr", "slow.json"),
    "basic": ("accesses.ffr", True),
    "estimate": ("t.csv", 0.5),
    "skip": ("t.csv", 5),
    "warmup": ("t.csv", 100),
    "limit": ("t.csv", "0.5k"),
    "start_paused": ("accesses.ffr", True),
    "only_function": ("accesses.ffr", ["f2", "f3"]),
    "pid": ("t.csv", 7),
    "thread": ("t.csv", 2),
    "event": ("perf.data", "instructions"),
    "elf": ("perf.data", ["/bin/sh", "/bin/ls"]),
    "search_path": ("perf.data", [".", "/usr/lib"]),
    "leaf_addresses": ("xctrace.xml", "keep"),
    "annotate": ("samples.ffr", "solve"),
    "since": ("trace.dat", "1us"),
    "until": ("trace.dat", "1ms"),
    "clock_offset": ("ctf", ["ctf=1ms"]),
    "input_format": ("t.csv", "text-hex"),
    "jobs": ("t.csv", 1),
}
SAME_REPORT = {"format", "quiet", "strict", "elf", "search_path", "input_format", "jobs"}
TESTED_APART = {"output", "sideband", "what_if", "alloc_fn"}

SCRIPT = """
import json, sys, warnings, footfall
warnings.simplefilter("ignore")
try:
    result = footfall.report(*json.loads(sys.argv[1]), **json.loads(sys.argv[2]))
except (TypeError, footfall.FootfallError) as error:
    result = [type(error).__name__, str(error)]
print(json.dumps(result))
"""


@pytest.fixture
def report(footfall, python, slow_memory):
    """What footfall.report() returns, or its exception's type and message, in a folder with an input of each kind."""
    (footfall.folder / "t.csv").write_text("pid,tid,addr,op,size\n" + "".join(
        f"{7 + i // 600},{1 + i % 2},{i % 100 * 32:#x},{'RW'[i % 4 == 0]},4\n" for i in range(1000)))
    for name, stored in STORED.items():
        shutil.copy(footfall.root / "tests" / "data" / stored, footfall.folder / name)
    shutil.copy(slow_memory[1], footfall.folder)
    footfall("convert", "trace.dat", "--to", "ctf", "-o", "ctf")
    return lambda *paths, **options: python(
        "-c", SCRIPT, json.dumps(paths), json.dumps(options), path="python", LC_ALL="C")


def arguments_of(keyword, value):
    name = "--" + keyword.replace("_", "-")
    return [name] if value is True else [f"{name}={one}" for one in (value if isinstance(value, list) else [value])]


def printed(footfall, *arguments):
    return json.loads(footfall("report", "--format", "json", *arguments).stdout)


def test_every_option_has_a_test(footfall):
    names = re.findall(r"(?m)^  (?:-\w, )?--([\w-]+)", footfall("report", "--help").stdout)
    assert {name.replace("-", "_") for name in names} == CASES.keys() | TESTED_APART


@pytest.mark.parametrize("keyword", CASES)
def test_a_keyword_does_what_its_option_does(footfall, report, keyword):
    path, value = CASES[keyword]
    arguments = arguments_of(keyword, value) if keyword != "format" else []
    found = report(path, **{keyword: value})
    assert found == printed(footfall, path, *arguments)
    assert keyword in SAME_REPORT or found != printed(footfall, path)


def test_a_sideband(footfall, report):
    footfall("record", "-q", "--branches", "--engine", "valgrind", "--prefix", "pt", "--", "true")
    (footfall.folder / "pt.sideband").rename(footfall.folder / "moved")
    assert report("pt.0", sideband=["moved"]) == printed(footfall, "pt.0", "--sideband", "moved")


def test_changes_and_wrappers(footfall, program, report):
    footfall("record", "--limit", "300k", "--", program("layouts.c"), "particles")
    options = {"what_if": ["pad particle 128", "split particle x"], "alloc_fn": "move_particles"}
    found = report("footfall.ffr", **options)
    words = [word for pair in options.items() for word in arguments_of(*pair)]
    assert found == printed(footfall, "footfall.ffr", *words)
    assert [row["change"] for row in found["memory"]["what_if"]] == options["what_if"]
    assert found["memory"]["types"][0]["objects"][0].startswith("main (")


def test_outputs_are_written_and_the_report_is_returned(footfall, report):
    suffixes = ["json", "txt", "html"]
    found = report("accesses.ffr", output=[f"python.{suffix}" for suffix in suffixes], top=2)
    footfall("report", "accesses.ffr", "--top", 2, *(f"--output=command.{suffix}" for suffix in suffixes))
    for suffix in suffixes:
        assert (footfall.folder / f"python.{suffix}").read_text() == (footfall.folder / f"command.{suffix}").read_text()
    assert found == json.loads((footfall.folder / "command.json").read_text())


def test_an_output_does_not_overwrite_an_input(footfall, report):
    kind, message = report("t.csv", output="t.csv", format="json")
    assert kind == "FootfallError"
    assert message in footfall("report", "t.csv", "-o", "t.csv", "--format", "json", status=2).stderr


def test_strict_raises_for_a_loss(footfall, report):
    (footfall.folder / "bad.csv").write_text("1,0x40,R,8\n2,1.4E+14,R,8\n")
    assert report("bad.csv", strict=False)["losses"]
    kind, message = report("bad.csv", strict=True)
    assert kind == "FootfallError" and message in footfall("report", "bad.csv", "--strict", status=1).stderr


def test_false_and_none_leave_an_option_out(footfall, report):
    assert report("t.csv", basic=False, cache=None, only_function=[]) == printed(footfall, "t.csv")


@pytest.mark.parametrize("path, keyword, value", [
    ("t.csv", "line_size", 48), ("t.csv", "top", "many"), ("t.csv", "input_format", "other"),
    ("t.csv", "skip", [1, 2]), ("perf.data", "cache", "L1=1K:2")])
def test_a_wrong_call_has_the_commands_message(footfall, report, path, keyword, value):
    kind, message = report(path, **{keyword: value})
    assert kind == "FootfallError"
    assert message in footfall("report", path, *arguments_of(keyword, value), status=2).stderr


@pytest.mark.parametrize("options, message", [
    ({"colour": True}, "unexpected keyword argument 'colour'"),
    ({"basic": "yes"}, "basic takes True or False"),
    ({"top": True}, "top takes a value, not True or False")])
def test_an_unknown_keyword_or_a_wrong_type_is_a_type_error(report, options, message):
    assert report("t.csv", **options) == ["TypeError", message]
