"""Whose memory each access is to, and through which calls."""

import pytest


@pytest.fixture
def objects_program(program):
    return lambda *flags: program("objects.cpp", "-std=c++17", *flags, compiler="g++")


def filled(report):
    """The objects that fill() wrote to, by the number of words."""
    found = {}
    for row in report.memory["objects"]:
        if words := sum(user["writes"] for user in row["lines"] if user["function"] == "fill"):
            found[words] = row
    return found


@pytest.mark.parametrize("flags, compiler", [((), "g++"), (("-O0",), "g++"), (("-static",), "g++"), ((), "clang++")])
def test_each_way_to_get_memory(footfall, program, line_of, flags, compiler):
    path = program("objects.cpp", "-std=c++17", "-fno-builtin", *flags, compiler=compiler)
    objects = filled(footfall.run("--", path))
    heap = {101: ("malloc(808)", 808), 100: ("malloc(804)", 804), 102: ("calloc(", 816), 1103: ("8 << 20", 8 << 20),
            104: ("aligned_alloc(", 832), 105: ("posix_memalign(", 840), 106: ("new long[", 848), 64: ("new Wide", 512),
            3: ("strdup(", 39), 107: ("values(107)", 856), 108: ("&tree[key]", 108 * 48), 109: ("8192, kBoth", 8192),
            115: ("malloc(920)", 920)}
    for words, (text, size) in heap.items():
        row = objects.pop(words)
        assert (row["kind"], row["line"], row["bytes"]) == ("heap", line_of("objects.cpp", text), size), text
        assert row["file"].endswith("programs/objects.cpp")
    assert objects[110]["line"] == line_of("objects.cpp", "4096, kBoth")
    assert (objects[300]["bytes"], objects[300]["writes"], objects[7]["writes"]) == (2400, 300, 7)
    assert objects[300]["footprint_lines"] in (38, 39)
    assert objects.pop(111)["name"].endswith("hidden")
    stacks = {row["name"]: words for words, row in objects.items() if row["kind"] == "stack"}
    assert stacks.keys() == {"thread 2", "thread 3", "main thread"}
    if "-O0" not in flags:  # where fill() keeps its own variables there too
        assert stacks == {"thread 2": 112, "thread 3": 113, "main thread": 114}
    assert {words: (row["kind"], row["name"]) for words, row in objects.items() if row["kind"] != "stack"} == {
        110: ("mapping", str(path)), 300: ("global", "table"), 7: ("global", "neighbour")}


def test_without_debug_information_sites_are_functions(footfall, objects_program):
    objects = filled(footfall.run("--", objects_program("-O0", "-g0")))
    for words in (101, 100, 107, 108):
        assert "use_each_allocator" in objects[words]["function"] and "objects+0x" in objects[words]["name"]


def test_a_static_stripped_program_has_no_heap_sites(footfall, objects_program):
    report = footfall.run("--", objects_program("-static", "-s"))
    assert "heap sites are unavailable" in report.memory["notes"][0]
    assert "heap sites are unavailable" in report.stderr
    assert [row["name"] for row in report.memory["objects"] if row["kind"] == "heap"] == ["[heap]"]


def test_what_was_allocated_in_a_skipped_part_keeps_its_site(footfall, objects_program, line_of):
    command = ("--", objects_program("-static"), "late")
    live = footfall.run("--skip", 800_000, *command)
    footfall("record", "-o", "whole.ffr", *command)
    for report in (live, footfall.report("whole.ffr", "--skip", 800_000)):
        assert filled(report)[1000]["line"] == line_of("objects.cpp", "malloc(8000)")


def test_a_child_chosen_by_pid_keeps_its_parents_objects(footfall, objects_program, line_of):
    child = footfall.run("--", objects_program("-static")).memory["processes"][1]["pid"]
    assert filled(footfall.report("live.ffr", "--pid", child))[115]["line"] == line_of("objects.cpp", "malloc(920)")


def test_call_paths_hold_their_callees(footfall, objects_program):
    report = footfall.run("--", objects_program("-O0", "-static"), "late")
    paths, names = {}, []
    for row in report.memory["call_paths"]:
        names[row["depth"]:] = [row["function"].split("::")[-1].split("(")[0]]
        paths[tuple(names[names.index("main"):]) if "main" in names else None] = row
    fill = next(row for row in report.memory["functions"] if row["name"] == "fill")
    for kind in ("reads", "writes"):
        assert paths["main", "fill"][kind] + paths["main", "filled", "fill"][kind] == fill[kind]
        assert fill["inclusive"][kind] == fill[kind] < paths["main", ][kind] < report.memory[kind]


def test_basic_gives_the_same_counts_and_no_more(footfall, program):
    whole = footfall.run("--", program("kernels.c")).memory
    basic = footfall.report("live.ffr", "--basic").memory
    assert not {"objects", "findings", "call_paths", "time"} & set(basic)
    counts = [{(row["file"], row["line"]): {**row, "stall_ns": None} for row in memory["lines"]}
              for memory in (basic, whole)]
    assert counts[0] == counts[1] and basic["miss_curve"] == whole["miss_curve"]
