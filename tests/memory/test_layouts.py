"""Each field's counts, the findings that name fields, and --what-if."""

import shlex

import pytest

CACHES = ("--cache", "L1=32K:8,L2=512K:8,L3=2M:16")
COUNT, ROUNDS = 1 << 16, 8


@pytest.fixture
def record(footfall, program):
    def run(how, *flags, compiler="gcc"):
        return footfall.run(*CACHES, "--", program("layouts.c", *flags, compiler=compiler), how)

    return run


def type_named(report, name):
    return next(row for row in report.memory["types"] if row["name"] == name)


@pytest.mark.parametrize("flags, compiler", [(("-O0",), "gcc"), (("-O2",), "gcc"), (("-O3", "-gdwarf-4"), "clang")])
def test_each_field_has_its_own_counts(record, flags, compiler):
    particle = type_named(record("particles", *flags, compiler=compiler), "particle")
    assert (particle["size"], particle["hole_bytes"], particle["padding_bytes"]) == (64, 7, 0)
    assert [(row["name"], row["offset"], row["size"], row["reads"], row["writes"]) for row in particle["fields"]] == [
        ("x", 0, 8, ROUNDS * COUNT, (ROUNDS + 1) * COUNT), ("tag", 8, 1, 0, COUNT),
        ("speed", 16, 8, ROUNDS * COUNT, COUNT), ("name", 24, 40, 0, 0)]
    for key in ("stall_ns", "tlb_misses"):
        assert sum(row[key] for row in particle["fields"]) == particle[key] > 0


def test_the_fields_of_small_blocks(record):
    cell = type_named(record("cells"), "cell")
    assert [(row["reads"], row["writes"]) for row in cell["fields"]] == [(ROUNDS * COUNT, COUNT)] * 2


@pytest.mark.parametrize("how, change, size", [
    ("particles", "split particle x,speed", 41), ("nodes", "reorder node next,key", 192), ("cells", "pad cell 96", 96)])
def test_a_change_misses_as_the_edited_program_does(footfall, record, how, change, size):
    edited = record(how, "-DEDITED").memory
    recorded = record(how).memory
    memory = footfall.report("live.ffr", *CACHES, "--what-if", change).memory
    answer, = memory.pop("what_if")
    assert memory == recorded
    assert (answer["change"], answer["sizes"][0], answer["doubt"]) == (change, size, None)
    assert answer["misses"] == pytest.approx({row["name"]: row["misses"] for row in edited["caches"]}, rel=0.1)
    assert answer["misses"]["L1"] != pytest.approx(recorded["caches"][0]["misses"], rel=0.3)
    assert answer["stall_ns"] == pytest.approx(edited["time"]["stall_ns"], rel=0.3)


@pytest.mark.parametrize("how, change, edit, error", [
    ("deque", "split Body place,speed", "-DSPLIT", 0.1), ("deque", "pad Body 96", "-DPADDED", 0.1),
    ("list", "pad Body 96", "-DPADDED", 0.01), ("shared", "pad Body 96", "-DPADDED", 0.01)])
def test_a_change_within_a_container(footfall, program, how, change, edit, error):
    edited = footfall.run(*CACHES, "--", program("container_layouts.cpp", edit, compiler="g++"), how).memory
    footfall("record", "--", program("container_layouts.cpp", compiler="g++"), how)
    answer, = footfall.report("footfall.ffr", *CACHES, "--what-if", change).memory["what_if"]
    assert answer["misses"] == pytest.approx({row["name"]: row["misses"] for row in edited["caches"]}, rel=error)


def test_a_change_that_changes_nothing(footfall, record):
    memory = record("nodes").memory
    for answer in footfall.report("live.ffr", *CACHES, "--what-if", "pad node 192",
                                  "--what-if", " Reorder  struct node next , payload ").memory["what_if"]:
        assert answer["misses"] == {row["name"]: row["misses"] for row in memory["caches"]}
        assert answer["stall_ns"] == memory["time"]["stall_ns"]


@pytest.mark.parametrize("how, kind, fields, change", [
    ("particles", "low-line-use", {"x", "speed"}, "split particle x,speed"),
    ("nodes", "pointer-chasing", {"next", "key"}, "reorder node next,key"),
    ("slots", "false-sharing", {"count"}, "pad slot 64"),
    ("totals", "false-sharing", {"sent", "received"}, "split decltype(totals) ")])
def test_a_finding_names_its_fields_and_its_command_helps(footfall, record, slow_memory, how, kind, fields, change):
    record(how)
    options = (*CACHES, *slow_memory)
    memory = footfall.report("live.ffr", *options).memory
    finding = memory["findings"][0]
    assert (finding["kind"], set(finding["fields"])) == (kind, fields)
    assert finding["what_if"].startswith(change) and all(field in finding["message"] for field in fields)
    text = footfall("report", "live.ffr", *options).stdout
    command, = (line.split("To try it: ")[1] for line in text.splitlines() if "To try it: " in line)
    assert "Layout of" in text and "What if: " + change in footfall(*shlex.split(command)[1:]).stdout
    answer, = footfall.report(*shlex.split(command)[2:], *options).memory["what_if"]
    if kind == "false-sharing":
        assert answer["stall_ns"] < 0.2 * memory["time"]["stall_ns"]
    else:
        assert answer["misses"]["L1"] < 0.7 * memory["caches"][0]["misses"]


def test_raw_copies_make_the_answer_doubtful(footfall, record):
    record("copies")
    assert "doubtful: raw copies" in footfall("report", "live.ffr", "--what-if", "pad particle 128").stdout


def test_growing_by_realloc_does_too_if_the_size_changes(footfall, record):
    record("grown")
    changes = "--what-if", "pad cell 32", "--what-if", "reorder cell value"
    pad, reorder = footfall.report("live.ffr", *changes).memory["what_if"]
    assert "realloc" in pad["doubt"] and reorder["doubt"] is None


def test_wide_reads_and_nested_instances_do_too(footfall, record):
    record("pairs")
    changes = "--what-if", "split cell next", "--what-if", "pad cell 32"
    split, pad = footfall.report("live.ffr", *changes).memory["what_if"]
    assert "read both parts" in split["doubt"] and "read both parts" not in pad["doubt"]
    assert "each cell within a row is left as it was" in pad["doubt"]


@pytest.mark.parametrize("change, words", [
    ("split partcle x", "no object has the type partcle; the nearest are particle"),
    ("split particle sped", "has no field sped; the nearest are speed"),
    ("split particle x,tag,speed,name", "would leave no field"), ("pad particle 32", "can only grow"),
    ("pad particle 68", "a multiple of 8"), ("pad particle lots", "is not a number of bytes"),
    ("shuffle particle x", "a change is"), ("split particle", "a change is")])
def test_a_wrong_change_is_a_wrong_call(footfall, program, change, words):
    footfall("record", "--limit", "300k", "--", program("layouts.c"), "particles")
    assert words in footfall("report", "footfall.ffr", "--what-if", change, status=2).stderr


def test_a_change_needs_types_and_a_file(footfall):
    (footfall.folder / "t.csv").write_text("addr,op,size\n0x40,R,8\n")
    for arguments, words in [(("t.csv",), "build the program with -g"), (("-",), "must be a file"),
                             (("t.csv", "--basic"), "--basic names no objects")]:
        assert words in footfall("report", *arguments, "--what-if", "pad a 8", status=2).stderr
