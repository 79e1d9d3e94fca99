"""Samples with data addresses, latencies and levels, as from `perf mem` and `perf c2c`."""

import json
import re
import subprocess

import made_up_perf as made
import pytest
from made_up_perf import MadeUpPerf

FIELDS = made.IP | made.TID | made.TIME | made.ID | made.CPU | made.PERIOD | made.ADDR | made.DATA_SRC
LOADS, STORES = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"

# The bits of perf_mem_data_src.
NO_SOURCE = 0x1e05080021
LOAD, STORE = 2, 4
HIT, MISS, L1, LFB, L2, L3, RAM, REMOTE_RAM, _, REMOTE_CACHE, FAR_CACHE, _, UNCACHED = (1 << n for n in range(6, 19))
HITM, LOCKED, TLB_MISS, REMOTE, PEER = 1 << 23, 1 << 25, 1 << 28, 1 << 37, 1 << 39


def numbered(level, hops=0):
    return level << 33 | hops << 43


def memory_file(events=(LOADS,), weight=made.WEIGHT_STRUCT, architecture="x86_64", **options):
    return MadeUpPerf(events, fields=FIELDS | weight, architecture=architecture, **options)


@pytest.fixture
def saved(footfall):
    def save(data):
        (footfall.folder / "perf.data").write_bytes(data.file())
        return "perf.data"

    return save


@pytest.fixture
def contended(program):
    """Two threads in a real binary, with Intel's three events. They share a line of `zeroed`."""
    app = program("touch_pages.c", "-no-pie")
    symbols = {name: int(address, 16) for address, name in
               re.findall(r"(?m)^(\w+) \w (\w+)", subprocess.check_output(["nm", app], text=True))}
    data = memory_file(("cpu/mem-loads-aux/", LOADS, STORES), attribute_bytes=112)  # Any perf reads this size.
    data.name(0, 7, "app", True)
    data.map(0, 7, 0x401000, 0x1000, str(app), 0x1000)
    data.build_ids[str(app)] = subprocess.check_output(["readelf", "-n", app], text=True).split("ID: ")[1][:40]
    data.map_data(0, 7, symbols["zeroed"], 30 << 12, "//anon")
    data.map_data(0, 7, symbols["filled"], symbols["zeroed"] - symbols["filled"], str(app),
                  symbols["filled"] - 0x401000)
    data.map_data(0, 7, 0x5000000, 0x21000, "[heap]")
    for count, tid, function, address, latency, source in (
            (6, 7, "touch", symbols["zeroed"] + 64, 200, LOAD | HIT | L3 | HITM),
            (3, 8, "touch", symbols["zeroed"] + 72, 400, LOAD | HIT | REMOTE_CACHE | HITM | LOCKED),
            (1, 8, "main", symbols["zeroed"] + 128, 100, LOAD | HIT | L3 | HITM),
            (20, 7, "main", 0x5000010, 31, LOAD | HIT | L1),
            (2, 7, "main", 0x9000123, 700, LOAD | HIT | RAM | TLB_MISS),
            (5, 7, "touch", symbols["zeroed"] + 64, 0, STORE | MISS | L1),
            (4, 8, "touch", 0x5000010, 0, STORE | HIT | L1)):
        for _ in range(count):
            data.sample(len(data.records), 7, symbols[function], 1000, event=2 if source & STORE else 1, tid=tid,
                        address=address, weight=latency | 999 << 32, source=source)
    return data


def test_totals_are_those_of_perf_mem_and_perf_c2c(saved, contended, profile, perf):
    loads, stores = profile(saved(contended)), profile("perf.data", "--event", "mem-stores")
    theirs = perf("mem", "report", "-i", "perf.data", "--stdio", "-s", "mem", text=True)
    tables = re.findall(r"(?s)Samples: (\d+) +of event '(\S+)'\n# Total weight : (\d+)", theirs)
    # perf gives a sample that has no latency a weight of 1.
    assert [(found["event"], sums["samples"], sums["latency"] + sums["samples"] - sums["with_latency"])
            for found in (loads, stores) for sums in [found["accesses"]]] == [
        (event, int(samples), int(weight)) for samples, event, weight in tables if samples != "0"]
    assert [event.get("latency") for event in loads["events"]] == [None, 4520, 0]

    theirs = perf("c2c", "report", "-i", "perf.data", "--stats", text=True)
    counts = {name: int(count) for name, count in re.findall(r"(?m)^ +(\S.*?) +: +(\d+)$", theirs)}
    assert [loads["accesses"][key] for key in ("loads", "locked", "hitm")] + [stores["accesses"]["stores"]] == [
        counts["Load Operations"], counts["Locked Load/Store Operations"],
        counts["Load Local HITM"] + counts["Load Remote HITM"], counts["Store Operations"]] == [32, 3, 10, 9]


def test_accesses_by_object_function_and_line(footfall, saved, contended, profile):
    found = profile(saved(contended))
    assert [(row["name"], row["kind"], row["samples"], row["latency"], row["levels"]) for row in found["data"]] == [
        ("zeroed", "variable", 10, 2500, {"L3 HITM": 7, "remote cache, 1 hop HITM": 3}),
        ("[page 0x9000000]", "page", 2, 1400, {"RAM": 2}), ("[heap]", "anonymous", 20, 620, {"L1": 20})]
    assert [(row["name"], row["latency"]) for row in found["data"][0]["functions"]] == [("touch", 2400), ("main", 100)]
    assert found.by_name("latency") == {"touch": 2400, "main": 2120} and found["accesses"]["tlb_misses"] == 2
    assert {row["function"]: row["latency"] for row in found["lines"] if row["line"]} == found.by_name("latency")
    assert [(row["name"], row["latency"]) for row in found["levels"]] == [
        ("RAM", 1400), ("L3 HITM", 1300), ("remote cache, 1 hop HITM", 1200), ("L1", 620)]
    assert profile("perf.data", "--thread", 8).by_name("latency", "data") == {"zeroed": 1300}
    assert profile("perf.data", "-e", "mem-loads") == found

    text = footfall("report", "perf.data").stdout
    for row in (r"32 loads; 4,520 cycles of latency, 141 on average",
                r"zeroed \(touch_pages\S*\) +10 +55.3% +250 +L3 HITM",
                r"RAM +2 +31.0% +700", r"zeroed\+72 at touch_pages.c:\d+ \(touch\) +3 +400 +0 +1"):
        assert re.search(row, text), text
    assert re.search(r"2 others +22 +44.7%", footfall("report", "perf.data", "--top", 1).stdout)


def test_contended_lines_join_loads_and_stores(saved, contended, profile):
    lines = profile(saved(contended))["cache_lines"]
    assert [(line["hitm"], line["latency"], line["stores"], line["threads"]) for line in lines] == [
        (9, 2400, 5, 2), (1, 100, 0, 1)]
    assert [(one["offset"], one["object"], one["object_offset"], one["function"], one["hitm"], one["stores"])
            for one in lines[0]["accesses"]] == [(0, "zeroed", 64, "touch", 6, 5), (8, "zeroed", 72, "touch", 3, 0)]
    assert profile("perf.data", "-e", STORES)["cache_lines"] == lines


@pytest.mark.parametrize("architecture, lines", [("x86_64", [2, 1, 1, 1]), ("ppc64le", [3, 1, 1])])
def test_processes_contend_only_in_memory_that_they_share(saved, profile, architecture, lines):
    data = memory_file(architecture=architecture)
    for pid, start in ((1, 0x10000), (2, 0x50000)):
        data.map_data(0, pid, start, 0x1000, "/dev/shm/table", inode=9, is_shared=True)
        for address in (start + 8 * pid, 0x90000):
            data.sample(1, pid, 0x10, address=address, weight=50, source=LOAD | HIT | L3 | HITM)
    data.sample(1, 1, 0x10, address=0x10040, weight=50, source=LOAD | HIT | L2 | PEER)
    found = profile(saved(data))
    assert [line["hitm"] for line in found["cache_lines"]] == lines and found["cache_lines"][0]["pid"] is None
    assert [(row["kind"], row["pid"]) for row in found["data"]] == [("shared", None), ("page", 1), ("page", 2)]


@pytest.mark.parametrize("order, weight", [("<", made.WEIGHT), (">", made.WEIGHT), (">", made.WEIGHT_STRUCT)])
def test_each_processors_levels_are_named(saved, profile, order, weight):
    levels = {
        "L1": HIT | L1 | numbered(1), "L1 miss": MISS | L1 | numbered(15), "LFB": HIT | LFB,
        "L3 miss": MISS | numbered(3),
        "L2 miss buffer": HIT | numbered(5), "uncached": HIT | UNCACHED | numbered(15), "PMEM": HIT | numbered(14),
        "remote RAM": HIT | REMOTE | numbered(13), "remote RAM, 1 hop": HIT | REMOTE_RAM | REMOTE | numbered(3),
        "remote cache HITM": HIT | REMOTE | numbered(11) | HITM, "remote cache, 2 hops": HIT | FAR_CACHE,
        "L3 or remote cache, 1 hop": HIT | L3 | REMOTE_CACHE, "remote CXL, 1 hop": REMOTE | numbered(9, 2),
        "remote L2, same node": HIT | REMOTE | numbered(2, 1), "L2 peer": HIT | L2 | numbered(2) | PEER, "unknown": 0}
    data = memory_file(weight=weight, order=order)
    for latency, source in enumerate(levels.values(), 1):
        data.sample(1, 1, 0x10, address=0x1000, weight=latency, source=LOAD | source)
    assert [row["name"] for row in profile(saved(data))["levels"]] == list(levels)[::-1]


def ibs_file():
    """AMD's one event samples every kind of instruction, and times only the loads that miss."""
    data = memory_file(("ibs_op//",))
    for time, (address, latency, source) in enumerate(
            [(0, 0, NO_SOURCE)] * 3 + [(0x2000, 0, LOAD | HIT | L1), (0, 0, NO_SOURCE),
                                       (0x2008, 300, LOAD | HIT | RAM), (0, 0, STORE | HIT | L1),
                                       (2**64 - 4090, 0, STORE | HIT | L1), (0, 0, NO_SOURCE)]):
        data.sample(time, 1, 0x10, address=address, weight=latency, source=source)
    return data


def test_samples_without_an_address_or_a_latency(footfall, saved, profile):
    found = profile(saved(ibs_file()))
    assert {row["name"]: row["levels"] for row in found["data"]} == {
        "[page 0x2000]": {"L1": 1, "RAM": 1}, "[no address]": {"unknown": 5, "L1": 1},
        "[kernel page 0xfffffffffffff000]": {"L1": 1}}
    assert "2 loads and 2 stores; 300 cycles of latency, 300 on average in the 1 sample" in " ".join(
        footfall("report", "perf.data").stdout.split())

    data = memory_file(("cycles",))
    data.sample(1, 1, 0x10, source=NO_SOURCE)
    assert "data" not in profile(saved(data)) and "latency" not in profile("perf.data")["functions"][0]


def test_a_tag_is_no_part_of_an_address_on_arm(saved, profile):
    data = memory_file(architecture="aarch64")
    data.map_data(0, 1, 0x10000, 0x1000, "[heap]")
    data.sample(1, 1, 0x10, address=0xb4 << 56 | 0x10008, source=LOAD)
    assert profile(saved(data))["data"][0]["name"] == "[heap]"


def test_a_recording_keeps_the_accesses_and_other_formats_warn(footfall, saved, contended, profile):
    for data in (contended, ibs_file()):
        footfall("convert", saved(data), "--to", "ffr", "-o", "same.ffr")
        assert profile("same.ffr") == profile("perf.data")
        assert "no data addresses" in footfall("convert", "same.ffr", "--to", "folded").stderr
    assert profile("same.ffr", "perf.data").by_name("latency", "data") == {"[page 0x2000]": 600}


def test_diff_gates_on_latency(footfall):
    for name, latency, source in (("old.data", 100, 0), ("new.data", 150, HITM)):
        data = memory_file()
        data.sample(1, 1, 0x10, address=0x1000, weight=latency, source=LOAD | HIT | L3 | source)
        (footfall.folder / name).write_bytes(data.file())
    footfall("diff", "old.data", "new.data", "--fail-above", "latency=49", "-o", "d.json", status=3)
    totals = json.loads((footfall.folder / "d.json").read_text())["totals"]
    assert {row["metric"]: (row["old"], row["new"]) for row in totals} == {
        "total_weight": (1, 1), "latency": (100, 150), "hitm": (0, 1)}
    footfall("diff", "old.data", "new.data", "--fail-above", "latency=51")


def test_what_is_not_read_is_told(saved, profile):
    data = memory_file(weight=made.WEIGHT | made.PHYS_ADDR)
    data.sample(1, 1, 0x10, address=0x1000, weight=5, source=LOAD)
    data.records.append(data.record(9, data.records[0][8:-16]))
    data.records += [data.record(70, data.pack("IIQQ", 4, 0, 0, 0)), data.record(71, bytes(40))]
    found = profile(saved(data))
    assert found["accesses"]["latency"] == 5 and "physical addresses" in found["notes"][0]
    assert found.losses == {"damaged-record": 1, "unread-trace": 1} and "perf inject --itrace=M" in found.said


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-static"], ["-Wl,-z,noseparate-code"]])
def test_real_page_faults_by_object(perf, profile, program, flags):
    perf("record", "-N", "-d", "-e", "page-faults:u", "-c", 1, "-o", "perf.data", program("touch_pages.c", *flags))
    found = profile("perf.data")
    touched = [(re.sub(r" 0x\w+", "", row["name"]), row["kind"], one["samples"])
               for row in found["data"] for one in row["functions"] if one["name"] == "touch"]
    assert [row for row in touched if row[0] != "[stack]"] == [
        ("[anon]", "anonymous", 90), ("[anon]", "anonymous", 70), ("[heap]", "anonymous", 40),
        ("zeroed", "variable", 30), ("/dev/zero (deleted)", "shared", 11), ("filled", "variable", 5)]
    assert found["accesses"]["latency"] == 0 and "cache_lines" not in found
