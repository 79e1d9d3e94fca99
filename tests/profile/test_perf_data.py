"""perf.data: recorded here and held against perf's own report, or made up."""

import gzip
import os
import re
import shutil

import made_up_perf as made
import pytest
from made_up_perf import MadeUpPerf


def written(footfall, data, name="perf.data"):
    (footfall.folder / name).write_bytes(data)
    return name


@pytest.mark.parametrize("options", [[], ["-g"], ["--call-graph", "dwarf", "-z"], ["--threads"], ["--buildid-mmap"]])
def test_each_function_has_the_samples_that_perf_gives_it(footfall, perf, profile, split, options):
    if os.geteuid() != 0:
        options = [*options, "--user-callchains"]  # some kernels refuse the other kind, even in user mode
    perf("record", "-N", "-o", "perf.data", "-F", 2000, "-e", "cpu-clock", *options, split, "shapes")
    rows = perf("report", "-i", "perf.data", "--stdio", "-q",
                "--no-children", "--no-inline", "-g", "none", "-F", "sample,dso,sym", text=True)
    theirs = {}
    for samples, module, name in re.findall(r"(?m)^ *(\d+) +(\S+) +\[.\] (\S+)", rows):
        key = name if module == "split" and not name.endswith("@plt") else "kernel" if "kernel" in module else "other"
        theirs[key] = theirs.get(key, 0) + int(samples)
    ours, found = {}, profile("perf.data")
    for row in found["functions"]:
        is_own = row["module"] == str(split) and row["name"] != "[plt]"
        key = row["name"] if is_own else "kernel" if row["module"] == "[kernel]" else "other"
        ours[key] = ours.get(key, 0) + row["samples"]
    assert {key: samples for key, samples in ours.items() if samples} == theirs and theirs["heavy"] > 200
    assert (found["weight_unit"], found["total_weight"]) == ("ns", 500_000 * found["samples"])
    assert not any(row["name"] == "[unknown]" and row["module"] == "[kernel]" and row["self"] > 2_000_000
                   for row in found["functions"]) or "kernel's code has no names" in found.said
    footfall("diff", "perf.data", "perf.data", "--fail-above", "total_weight=0")
    if "dwarf" in options:
        assert [call["name"] for call in found.function("compare")["callees"]] == ["light"]
        assert found.function("shapes")["total"] > 0.7 * found["total_weight"]


def test_a_pipe_and_a_packed_file_say_the_same(footfall, perf, profile, split):
    data = perf("record", "-e", "{cpu-clock,page-faults}:S", "-F", 1000, "-o", "-", split, "faults", "slowly")
    found = profile(written(footfall, data))
    assert found["counters"][0]["name"].startswith("page-faults") and 39_000 < found["counters"][0]["total"] < 41_000
    assert found.function("heavy")["samples"] > 15
    with (footfall.folder / written(footfall, gzip.compress(data), "packed")).open() as packed:
        assert profile("-", stdin=packed) == found
    footfall("convert", "perf.data", "--to", "ffr", "-o", "same.ffr")
    assert profile("same.ffr") == found


def test_another_build_is_never_used_for_names(footfall, perf, profile, split, program):
    app = footfall.folder / "app"
    shutil.copy(split, app)
    perf("record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", app, 2)
    written(footfall, perf("record", "-e", "cpu-clock:u", "-o", "-", app, 2), "pipe.data")
    (footfall.folder / "kept").mkdir()
    app.rename(footfall.folder / "kept" / "app")
    shutil.copy(program("split.c", "-O1"), app)
    for name, why in (("perf.data", "is another build"), ("pipe.data", "nothing shows")):
        found = profile(name)
        assert "heavy" not in found.by_name() and why in found.said
        for option in (["--search-path", "kept"], ["--elf", "kept/app"]):
            assert "heavy" in profile(name, *option).by_name()
    assert "heavy" not in profile("perf.data", "--elf", app).by_name()
    assert "guessed-binary" in profile("pipe.data", "--elf", app).losses


def story(data):
    """Records that come out of order, with a fork, an exec and a mapping that parts another."""
    data.sample(30, 5, 0x1010, 1, [made.IN_USER, 0x1010, 0x1801])
    data.end_round()
    data.name(10, 5, "first", True)
    data.map(20, 5, 0x1000, 0x1000, "/made/up/one", 0x4000)
    data.fork(40, 6, 5)
    data.map(50, 5, 0x1000, 0x100, "/made/up/two")
    data.sample(60, 5, 0x1010, 20, [made.IN_USER, 0x1010, 0x1801])
    data.sample(61, 6, 0x1010, 300, [made.IN_USER, 0x1010, 0x1801])
    data.end_round()
    data.name(70, 6, "second", True)
    data.sample(80, 6, 0x1010, 4000)
    data.sample(90, 5, 0x1020, 50_000, event=1)
    return data


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe", "compressed"])
def test_records_are_put_in_order(footfall, profile, folded, order, form):
    more = made.IDENTIFIER | made.CPU | made.RAW if form == "pipe" else 0
    data = story(MadeUpPerf(("cycles:u", "instructions"), order, MadeUpPerf().fields | more))
    if form == "compressed":
        data.compress()
    found = profile(written(footfall, data.pipe() if form == "pipe" else data.file()))
    assert (found["samples"], found["total_weight"], found["event"]) == (5, 4321, "cycles:u")
    assert found.by_name(table="threads") == {"first": 321, "second": 4000}
    assert found.report["metadata"]["machine"]["architecture"] == "s390x" and list(found.losses) == ["unnamed-code"]
    assert folded("perf.data") == {"one+0x4800;one+0x4010": 301, "one+0x4800;two+0x10": 20, "0x1010": 4000}
    assert folded("perf.data", "--event", "instructions") == {"two+0x20": 50_000}
    assert profile("perf.data", "-e", "cycles", "--pid", 6)["total_weight"] == 4300


def test_events_are_chosen_by_name(footfall, profile):
    data = MadeUpPerf(("cpu_core/misses/", "cpu_atom/misses/", "loads:u", "loads:k"))
    data.attributes = lambda number, plain=data.attributes: plain(9)
    for event in range(1, 4):
        data.sample(1, 1, 0x10, 10**event, event=event)
    assert profile(written(footfall, data.file()))["event"] == "cpu_atom/misses/"
    data.sample(2, 1, 0x10, 1)
    assert profile(written(footfall, data.file()))["event"] == "cpu_core/misses/"
    assert profile("perf.data", "--event", "misses")["total_weight"] == 11
    assert "name one" in footfall("report", "perf.data", "--event", "loads", status=1).stderr
    assert "loads:u, loads:k" in footfall("report", "perf.data", "--event", "stores", status=1).stderr


def test_one_event_twice_is_not_added_up(footfall, profile):
    data = MadeUpPerf(("cycles", "cycles"))
    for event in (0, 1):
        data.sample(1, 1, 0x10, 5, event=event)
    found = profile(written(footfall, data.file()))
    assert (found["total_weight"], [event["name"] for event in found["events"]]) == (5, ["cycles", "cycles #2"])


def test_a_groups_readings_give_each_function_its_ratio(footfall, profile):
    data = MadeUpPerf(("cycles", "instructions"), fields=MadeUpPerf().fields | made.READ, read_format=12)
    for time, (path, instructions) in enumerate((("/made/up/fast", 300), ("/made/up/slow", 350))):
        data.map(time, 1, 0x1000, 0x1000, path)
        data.sample(time, 1, 0x1000, 100, read=(100 * time + 100, instructions))
    functions = profile(written(footfall, data.file()))["functions"]
    assert [row["derived"]["instructions_per_cycle"] for row in functions] == [3, 0.5]
    assert profile("perf.data", "--event", "instructions")["total_weight"] == 350


def test_deferred_callchains_and_branch_stacks(footfall, folded, profile):
    data = MadeUpPerf()
    data.map(0, 1, 0x1000, 0x1000, "/a")
    data.sample(1, 1, 0xf000, 1, [made.IN_KERNEL, 0xf000, made.DEFERRED, 77], misc=made.KERNEL)
    data.sample(2, 1, 0x1010, 2, [made.DEFERRED, 77])
    data.add(22, data.words(77, 2, 0x1010, 0x1021), 3)
    data.sample(4, 1, 0x1010, 4, [made.DEFERRED, 78])
    data.sample(5, 1, 0x1010, 8, [made.IN_USER, 0x1010, 0x1031, 0xbad0000, 0x1041])
    assert folded(written(footfall, data.file())) == {
        "a+0x20;a+0x10;0xf000": 1, "a+0x20;a+0x10": 2, "[cut stack];a+0x10": 4, "[cut stack];a+0x30;a+0x10": 8}
    assert profile("perf.data").losses["cut-stack"] == 2

    data = MadeUpPerf(fields=MadeUpPerf().fields | made.BRANCHES, branch_type=1 << 11)
    data.sample(1, 1, 0x10, 1, [made.IN_USER, 0x10], calls=[0x20, 0x30])
    assert folded(written(footfall, data.file())) == {"0x30;0x20;0x10": 1}


def test_lost_and_throttled_samples_are_told_and_trip_a_gate(footfall, profile):
    data = MadeUpPerf()
    data.sample(1, 1, 0x10)
    written(footfall, data.file(), "whole.data")
    data.add(2, data.words(100, 12), 2)
    data.add(13, data.words(12), 0)
    data.add(5, data.words(3, 100, 100), 3)
    assert profile(written(footfall, data.file())).losses == {"lost-samples": 12, "throttled": 1}
    footfall("diff", "whole.data", "whole.data", "--fail-above", "total_weight=0")
    footfall("diff", "whole.data", "perf.data", "--fail-above", "total_weight=0", status=3)


def test_a_cut_or_damaged_file_gives_its_whole_samples(footfall, profile):
    data = MadeUpPerf()
    for time in range(10):
        data.sample(time, 1, 0x10)
    size = len(data.records[0])
    for whole in (data.file(), data.pipe()):
        at = whole.index(data.records[7])
        for cut in (at + 3, at + size - 1):
            found = profile(written(footfall, whole[:cut]))
            assert found["samples"] == 7 and "cut-file" in found.losses and f"offset {at}" in found.said
        found = profile(written(footfall, whole[:at] + bytes(8) + whole[at + 8:]))
        assert (found["samples"], found.losses) == (7, {"damaged-record": 1})
        footfall("report", "perf.data", "--strict", status=1)
        assert "offset" in footfall("report", written(footfall, whole[:60]), status=1).stderr


def test_each_command_says_what_an_input_holds_instead(footfall):
    written(footfall, story(MadeUpPerf(("a", "b"))).file())
    written(footfall, b"1,0x40,R,8\n", "trace.csv")
    for arguments, words in ((["trace", "perf.data"], "holds no accesses"),
                             (["convert", "perf.data", "--to", "callgrind"], "holds no accesses"),
                             (["report", "perf.data", "--skip", 5], "--skip 5 applies only to memory"),
                             (["convert", "trace.csv", "--to", "folded"], "holds no samples")):
        assert words in footfall(*arguments, status=1).stderr
    assert "needs a sampled profile" in footfall("report", "trace.csv", "--annotate", "f", status=2).stderr
