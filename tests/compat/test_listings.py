"""trace, timeseries, plot, reuse and convert."""

import csv
import io
import json
import os
import struct
import subprocess
import time
from xml.etree import ElementTree

import pytest

ROWS = [(1000 + i, 7 + i % 5 // 4, 0x7F00 + i * 7 % 50 * 24, i % 3 == 0, 8) for i in range(5000)]


@pytest.fixture
def trace(footfall):
    (footfall.folder / "t.csv").write_text("time,tid,addr,op,size\n" + "".join(
        f"{stamp},{thread},{address:#x},{'RW'[write]},{size}\n" for stamp, thread, address, write, size in ROWS))
    return "t.csv"


def as_json(footfall, *arguments):
    return json.loads(footfall(*arguments).stdout, parse_constant=pytest.fail)


def as_rows(footfall, *arguments):
    return list(csv.DictReader(io.StringIO(footfall(*arguments, "--format", "csv").stdout)))


def decoded(footfall, name, message):
    """What protoc makes of a file's messages. Joined, they are one message."""
    data, joined = (footfall.folder / name).read_bytes(), b""
    while data:
        (length,) = struct.unpack_from("<I", data)
        joined, data = joined + data[4:4 + length], data[4 + length:]
    return subprocess.run(["protoc", f"--decode=memsys.{message}", "memsys.proto"], input=joined, check=True,
                          cwd=footfall.root / "src/formats/memsys", stdout=subprocess.PIPE).stdout.decode()


def test_the_summary_of_a_trace(footfall, trace):
    assert as_json(footfall, "trace", trace) == {
        "total_events": 5000, "num_threads": 2, "thread_ids": [7, 8], "total_reads": 3333, "total_writes": 1667,
        "read_write_ratio": 3333 / 1667, "unique_addresses": 50, "timestamp_range": {"start": 1000, "end": 5999}}
    assert as_json(footfall, "trace", trace, "--thread", 8, "--limit", 1)["read_write_ratio"] is None
    assert as_json(footfall, "trace", trace, "--thread", 9) == {"error": "No events found"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_limit_counts_after_the_thread_filter(footfall, trace, jobs):
    options = ("trace", trace, "--thread", 8, "--limit", 600, "--cache", "L1=32K:8", "--jobs", jobs)
    seen, expected = set(), []
    for stamp, thread, address, write, _ in [row for row in ROWS if row[1] == 8][:600]:
        expected.append({"timestamp": stamp, "thread_id": thread, "address": hex(address),
                         "mem_op": "WRITE" if write else "READ",
                         "hit_miss": "HIT" if address // 64 in seen else "MISS"})
        seen.add(address // 64)
    for indent in (0, 3):
        assert footfall(*options, "--format", "json", "--indent", indent).stdout == json.dumps(
            {"num_events": 600, "events": expected}, indent=indent) + "\n"
    assert as_rows(footfall, *options) == [{key: str(value) for key, value in row.items()} for row in expected]


def test_a_limit_ends_the_reading_of_an_endless_input(footfall):
    with subprocess.Popen(["yes", "1,0x40,R,8"], stdout=subprocess.PIPE) as endless:
        assert len(footfall("trace", "-", "--format", "csv", "--limit", 9, stdin=endless.stdout).stdout.split()) == 10
        endless.kill()


def test_a_long_json_listing_is_whole(footfall, trace):
    listing = as_json(footfall, "trace", *[trace] * 30, "--format", "json")
    assert listing["num_events"] == len(listing["events"]) == 150_000


def test_a_failed_write_is_a_failure(footfall, trace):
    assert "No space left" in footfall("trace", *[trace] * 30, "--format", "csv", "-o", "/dev/full", status=1).stderr
    assert "t.csv" in footfall("convert", trace, "--to", "csv", "-o", trace, status=2).stderr


@pytest.mark.parametrize("form", ["ffr", "memtrace", "timeseries"])
def test_a_converted_recording_is_private_and_keeps_the_older_one(footfall, trace, form):
    footfall("convert", trace, "--to", form, "--limit", 1, "-o", "out")
    first = (footfall.folder / "out").read_bytes()
    footfall("convert", trace, "--to", form, "-o", "out")
    assert (footfall.folder / "out.old").read_bytes() == first != (footfall.folder / "out").read_bytes()
    assert (footfall.folder / "out").stat().st_mode & 0o777 == 0o600


def test_protoc_reads_what_is_written(footfall, trace):
    footfall("convert", trace, "--to", "memtrace", "--limit", 2, "--cache", "L1=1K:2", "-o", "m.pb")
    assert decoded(footfall, "m.pb", "MemoryTrace").split() == """
        events { timestamp: 1000 thread_id: 7 address: 32512 mem_op: WRITE hit_miss: MISS }
        events { timestamp: 1001 thread_id: 7 address: 32680 hit_miss: MISS }""".split()
    footfall("convert", trace, "--to", "timeseries", "--limit", 1, "-o", "s.pb")
    words = decoded(footfall, "s.pb", "TimeSeries").split()
    assert float(words.pop(words.index("wss_approx:") + 1)) == pytest.approx(1, abs=0.01)
    assert words == """
        metadata { profiler: "footfall" start_timestamp: 1000 command: "t.csv" sample_window_refs: 2000
                   cache_line_size: 64 num_threads: 1 }
        samples { thread_id: 7 write_count: 1 total_refs: 1 wss_exact: 1 wss_approx: timestamp: 1000
                  write_size_8: 1 }""".split()


def test_stored_windows_are_those_that_were_computed(footfall, trace):
    footfall("convert", trace, "--to", "timeseries", "--window-refs", 300, "-o", "s.pb")
    for form in ("summary", "json", "csv"):
        computed = footfall("timeseries", trace, "--window-refs", 300, "--format", form).stdout
        assert footfall("timeseries", "s.pb", "--format", form).stdout == computed
    (footfall.folder / "s.csv").write_text(computed.replace(",", ";").replace(".", ","))
    assert footfall("timeseries", "s.csv", "--format", "csv").stdout == computed
    samples = as_json(footfall, "timeseries", "s.pb", "--format", "json", "--thread", 8)["samples"]
    assert [(sample["window_number"], sample["total_refs"]) for sample in samples] == [
        (0, 300), (1, 300), (2, 300), (3, 100)]


def test_an_option_that_a_stored_series_or_a_conversion_cannot_obey_is_a_wrong_call(footfall, trace):
    footfall("convert", trace, "--to", "timeseries", "--window-refs", 300, "-o", "s.pb")
    footfall("timeseries", "s.pb", "--window-refs", 300, "--line-size", 64)
    for option in ("--window-refs", "--hll-bits", "--line-size"):
        assert f"{option} needs the accesses" in footfall("timeseries", "s.pb", option, 16, status=2).stderr
    for form in ("din", "ffr"):
        assert "--line-size" in footfall("convert", trace, "--to", form, "--line-size", 32, "-o", "x", status=2).stderr


def test_the_wrong_kind_of_file_is_named(footfall, trace):
    footfall("convert", trace, "--to", "timeseries", "-o", "s.pb")
    footfall("convert", trace, "--to", "memtrace", "-o", "m.pb")
    for command in ("trace", "reuse", "report"):
        assert "s.pb is a time series" in footfall(command, "s.pb", status=1).stderr
    assert "m.pb is a memory trace" in footfall("timeseries", "m.pb").stderr
    assert sorted(os.listdir(footfall.folder)) == ["m.pb", "s.pb", "t.csv"]


def test_a_cut_file_gives_its_whole_events(footfall, trace):
    footfall("convert", trace, "--to", "memtrace", "-o", "m.pb")
    os.truncate(footfall.folder / "m.pb", (footfall.folder / "m.pb").stat().st_size - 3)
    done = footfall("trace", "m.pb")
    assert json.loads(done.stdout)["total_events"] == 4999
    assert "m.pb stops inside a message" in done.stderr
    footfall("trace", "m.pb", "--strict", status=1)


def test_reuse_distances(footfall):
    (footfall.folder / "a.b.csv").write_text("".join(f"0,{address},R,8\n" for address in (
        "0x48", "0x40", "0x80", "0x80", "0x48", "0x40", "0x48")))
    footfall("reuse", "a.b.csv", "--window-size", -1)
    assert (footfall.folder / "reuse_a.b.txt").read_text() == "0x40: [2]\n0x48: [2, 1]\n0x80: [0]\n"
    assert footfall("reuse", "a.b.csv", "--window-size", 2, "-o", "-").stdout == "0x48: [1]\n0x80: [0]\n"
    assert footfall("reuse", "a.b.csv", "--line-size", 64, "--histogram").stdout == "distance,count\n0,4\n1,1\ncold,2\n"
    footfall("reuse", "a.b.csv", "--window-size", 0, status=2)


@pytest.mark.parametrize("header", ["", "timestamp,addr\n"])
def test_reuse_needs_no_operations(footfall, header):
    (footfall.folder / "t").write_text(header + "1,0x40\n2,0x80\n3,0x40\n")
    assert footfall("reuse", "t", "--strict", "-o", "-").stdout == "0x40: [1]\n"


def test_the_pattern_config(footfall, trace):
    config = as_json(footfall, "convert", trace, "--to", "patternconfig", "-o", "-")
    assert {key: config[key] for key in config["unit"]} == {
        "total_reads": 3333, "total_writes": 1667, "read_freq": 3333 / 4999, "write_freq": 1667 / 4999,
        "read_size": 8, "write_size": 8, "workingset_size": 19, "execution_time": 4999, "peak_memory_kb": None}


@pytest.mark.parametrize("level, load_hits, load_misses, store_hits, store_misses", [
    ("L1", 1, 4, 1, 4), ("l2", 2, 2, 1, 3), ("dram", 5, 0, 1, 0)])
def test_the_pattern_config_of_a_level(footfall, level, load_hits, load_misses, store_hits, store_misses):
    """L1 holds one line, and L2 four. The first read and the last write each touch two lines."""
    (footfall.folder / "t.csv").write_text("".join(f"{1 + 250_000 * i},{row}\n" for i, row in enumerate([
        "0x3c,R,8", "0x40,R,8", "0x0,W,8", "0x0,W,8", "0x40,R,8", "0x80,W,8", "0x40,R,8", "0xfc,W,8"])))
    config = as_json(footfall, "convert", "t.csv", "--to", "patternconfig", "--level", level, "--strict",
                     "--cache", "L1=64:1,L2=256:4")
    reads, writes = load_hits + load_misses, store_hits + store_misses
    assert {key: config[key] for key in config["unit"]} == {
        "load_hits": load_hits, "load_misses": load_misses, "store_hits": store_hits, "store_misses": store_misses,
        "total_reads": reads, "total_writes": writes, "read_freq": reads / 1.75, "write_freq": writes / 1.75,
        "read_size": 64, "write_size": 64, "workingset_size": 5, "execution_time": 1.75}
    assert config["unit"]["execution_time"] == "seconds"
    assert config["metadata"]["level"].lower() == level.lower()


def test_a_level_of_a_recording_agrees_with_its_report(footfall, trace):
    footfall("convert", trace, "--to", "ffr", "-o", "t.ffr")
    options = ("t.ffr", "--cache", "near=256:2,far=1K:2", "--warmup", 100, "--line-size", 32)
    near, far = footfall.report(*options).memory["caches"]
    config = as_json(footfall, "convert", *options, "--to", "patternconfig", "--level", "far")
    assert (config["total_reads"], config["total_writes"]) == (near["read_misses"], near["write_misses"])
    assert (config["load_misses"], config["store_misses"]) == (far["read_misses"], far["write_misses"])
    assert config["read_size"] == 32


def test_a_level_or_a_cache_that_would_change_nothing_is_a_wrong_call(footfall, trace):
    for options, message in ((("patternconfig", "--cache", "L1=1K:1"), "--level chooses"),
                             (("csv", "--level", "L1"), "--level goes with --to patternconfig"),
                             (("patternconfig", "--cache", "L1=1K:1", "--level", "L2"), "not one of L1, dram")):
        assert message in footfall("convert", trace, "-o", "out", "--to", *options, status=2).stderr
    assert os.listdir(footfall.folder) == [trace]


def test_the_figure_in_each_format(footfall, trace):
    for name, magic in (("f.png", b"\x89PNG"), ("f.pdf", b"%PDF"), ("f.svg", b"<?xml")):
        footfall("plot", trace, "--window-refs", 10, "-o", name)
        assert (footfall.folder / name).read_bytes().startswith(magic)
    assert ElementTree.parse(footfall.folder / "f.svg").getroot().tag.endswith("svg")
    assert ".png, .svg or .pdf" in footfall("plot", trace, "-o", "f.gif", status=2).stderr


def test_a_figure_with_no_name_is_shown_or_named(footfall, trace):
    assert "wrote plot_t.png (there is no display" in footfall("plot", trace).stderr
    viewer = footfall.folder / "xdg-open"
    viewer.write_text('#!/bin/sh\n/bin/mv "$1" shown.png\n')
    viewer.chmod(0o755)
    footfall("plot", trace, env={"PATH": str(footfall.folder), "DISPLAY": ":made-up"})
    deadline = time.monotonic() + 60
    while not (footfall.folder / "shown.png").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (footfall.folder / "shown.png").read_bytes().startswith(b"\x89PNG")


def test_the_stored_recording_of_another_tools_trace(footfall):
    """This file was written by the first release. Never write it again: add another beside it."""
    stored = footfall.root / "tests/data/version-1-accesses.ffr"
    assert footfall("convert", stored, "--to", "csv", "--strict", "-o", "-").stdout.split()[1:] == [
        f"{1000 + i * i},{7 + i % 5 // 4},{0x7F00 + i * 7 % 50 * 24:#x},{'READ' if i % 3 else 'WRITE'},"
        f"{'HIT' if i % 7 else 'MISS'},{1 << i % 4},{0x400 + i % 6:#x}" for i in range(300)]
