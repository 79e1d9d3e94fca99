"""A recording is private, and nothing that footfall writes takes the place of one."""

import gzip
import json
import os
import stat
import subprocess
import tarfile
import time

import pytest

KINDS = {"memory": ["record"], "run": ["run"], "samples": ["record", "--samples"], "timeline": ["record", "--timeline"],
         "branches": ["record", "--branches", "--engine", "valgrind"]}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def command_in(footfall, name):
    return json.loads(footfall("report", "--format", "json", name).stdout)["metadata"]["command"]


def wait_for(path):
    deadline = time.monotonic() + 60
    while not (path.exists() and path.stat().st_size > 0):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_an_older_recording_is_kept_and_each_is_private(footfall, kind):
    for word in ("first", "second", "third"):
        footfall(*KINDS[kind], "-o", "a.ffr", "--", "echo", word, umask=0)
    assert command_in(footfall, "a.ffr") == ["echo", "third"]
    assert command_in(footfall, "a.ffr.old") == ["echo", "second"]
    assert {path.name: mode_of(path) for path in footfall.folder.iterdir()} == {"a.ffr": 0o600, "a.ffr.old": 0o600}


def test_an_empty_file_or_a_call_that_fails_does_not_push_out_the_older_recording(footfall):
    for word in ("first", "second"):
        footfall("record", "--", "echo", word)
    footfall("record", "--", "./missing", status=127)
    assert command_in(footfall, "footfall.ffr") == ["echo", "second"]
    (footfall.folder / "footfall.ffr").write_bytes(b"")
    (footfall.folder / "footfall.ffr").chmod(0o666)
    footfall("record", "--", "true")
    assert command_in(footfall, "footfall.ffr.old") == ["echo", "first"]
    assert mode_of(footfall.folder / "footfall.ffr") == 0o600


def test_a_link_stays_and_the_older_recording_is_kept_beside_its_target(footfall):
    (footfall.folder / "scratch").mkdir()
    (footfall.folder / "a.ffr").symlink_to("scratch/b.ffr")
    for word in ("first", "second"):
        footfall("record", "-o", "a.ffr", "--", "echo", word)
    assert (footfall.folder / "a.ffr").is_symlink() and command_in(footfall, "scratch/b.ffr") == ["echo", "second"]
    assert command_in(footfall, "scratch/b.ffr.old") == ["echo", "first"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_writer_is_refused_before_its_program_runs(footfall, kind):
    (footfall.folder / "trace.csv").write_text("0,0x40,R,8\n")
    with footfall.start(*KINDS[kind], "-o", "j.ffr", "--", "cat", stdin=subprocess.PIPE) as first:
        wait_for(footfall.folder / "j.ffr")
        assert "another footfall" in footfall(*KINDS[kind], "-o", "j.ffr", "--", "touch", "ran", status=125).stderr
        assert "another footfall" in footfall("convert", "trace.csv", "--to", "ffr", "-o", "j.ffr", status=1).stderr
        first.communicate()
    assert first.returncode == 0 and command_in(footfall, "j.ffr") == ["cat"]
    assert sorted(os.listdir(footfall.folder)) == ["j.ffr", "trace.csv"]


def test_of_writers_that_start_at_once_exactly_one_records(footfall):
    footfall("record", "-o", "j.ffr", "--", "echo", "older")
    writers = [footfall.start("record", "-o", "j.ffr", "--", "cat", "-", *["/dev/null"] * number, stdin=subprocess.PIPE)
               for number in range(6)]
    deadline = time.monotonic() + 60
    while len(running := [writer for writer in writers if writer.poll() is None]) > 1:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    for writer in writers:
        writer.communicate()
    assert sorted(writer.returncode for writer in writers) == [0] + [125] * 5
    assert command_in(footfall, "j.ffr") == running[0].args[5:]
    assert command_in(footfall, "j.ffr.old") == ["echo", "older"]


def test_simple_pts_files_are_kept_as_a_set(footfall, program):
    record = ("record", "--branches", "--engine", "valgrind", "--prefix", "out", "--")
    footfall(*record, "sh", "-c", "/bin/true; /bin/true", umask=0)
    first = {path.name: path.read_bytes() for path in footfall.folder.iterdir()}
    assert "out.1" in first
    footfall(*record, "true", umask=0)
    assert {path.name.replace(".old", ""): path.read_bytes() for path in footfall.folder.glob("out.old.*")} == first
    assert not (footfall.folder / "out.1").exists()
    assert mode_of(footfall.folder / "out.0") == mode_of(footfall.folder / "out.sideband") == 0o600
    with footfall.start(*record, "sh", "-c", "echo >started; cat", stdin=subprocess.PIPE) as writer:
        wait_for(footfall.folder / "started")
        assert "another footfall" in footfall(*record, "true", status=125).stderr
        writer.communicate()
    assert not (footfall.folder / "out.old.1").exists()
    footfall("report", "out.old")


@pytest.fixture
def recordings(footfall):
    footfall("record", "-o", "r1.ffr", "--", "true")
    whole = (footfall.folder / "r1.ffr").read_bytes()
    (footfall.folder / "r2.ffr").write_bytes(whole)
    return whole


@pytest.mark.parametrize("call", [
    "convert --to csv", "convert --to callgrind", "convert --to folded", "convert --to memtrace",
    "trace", "timeseries", "reuse", "branches",
    "plot --format svg", "report", "report --format json", "diff r2.ffr"])
def test_no_command_overwrites_a_recording(footfall, recordings, call):
    (footfall.folder / "kept").write_bytes(recordings)
    assert "is a recording" in footfall(*call.split(), "-o", "kept", "r2.ffr", status=2).stderr
    footfall(*call.split(), "-o", "r1.ffr", "r2.ffr", status=2)
    assert (footfall.folder / "kept").read_bytes() == (footfall.folder / "r1.ffr").read_bytes() == recordings


def test_a_recording_is_known_by_its_content_however_it_is_packed(footfall, recordings):
    folder = footfall.folder
    (folder / "gzip").write_bytes(gzip.compress(recordings))
    with tarfile.open(folder / "tar", "w") as archive:
        archive.add(folder / "r1.ffr", "r1.ffr")
    (folder / "perf").write_bytes((footfall.root / "tests/data/made-up-perf.data").read_bytes())
    (folder / "lackey.log").write_text("==1== Lackey, an example Valgrind tool\n L 1000,8\n")
    footfall("convert", "r1.ffr", "--to", "memtrace", "-o", "memtrace")
    (folder / "pin").write_text("0x401000: R 0x7f0000\n0x401004: W 0x7f0040\n")
    (folder / "table").write_bytes(gzip.compress(b"0,0x40,R,8\n"))
    footfall("record", "--branches", "--engine", "valgrind", "--prefix", "pt", "--", "true")
    footfall("convert", footfall.root / "tests/data/version-1-timeline.ffr", "--to", "ctf", "-o", "ctf")
    parts_of_ctf = [path for path in (folder / "ctf").rglob("*") if path.is_file()]
    for name in ("gzip", "tar", "perf", "lackey.log", "memtrace", "pin", "table", "pt.0", "pt.sideband", *parts_of_ctf):
        assert "is a recording" in footfall("report", "r2.ffr", "--format", "text", "-o", name, status=2).stderr
    for call, status in ((["run", "-o", "gzip", "--", "true"], 125), (["stat", "-o", "gzip", "--", "true"], 125),
                         (["meta", "env", "-o", "gzip"], 2), (["doctor", "-o", "gzip"], 2)):
        assert "is a recording" in footfall(*call, status=status).stderr


@pytest.mark.parametrize("call", [f"convert --to {name}" for name in (
    "callgrind patternconfig folded pprof speedscope perfetto chrome".split())] + [
    "plot --format png", "plot --format pdf", "report --format html", "report --format json", "report", "reuse",
    "reuse --histogram", "branches", "branches --view instructions",
    "branches --format csv", "branches --view instructions --format csv"])
def test_an_earlier_result_is_replaced(footfall, recordings, call):
    for _ in range(2):
        footfall(*call.split(), "-o", "result", "r1.ffr")
    assert sorted(os.listdir(footfall.folder)) == ["r1.ffr", "r2.ffr", "result"]


@pytest.mark.parametrize("call", [
    "convert --to csv", "convert --to din", "trace --format csv", "timeseries --format csv"])
def test_a_text_trace_is_kept_by_another_and_refused_to_a_report(footfall, recordings, call):
    footfall(*call.split(), "-o", "result", "r1.ffr")
    first = (footfall.folder / "result").read_bytes()
    assert "is a recording" in footfall("report", "-o", "result", "r1.ffr", status=2).stderr
    footfall(*call.split(), "--limit", 10, "-o", "result", "r1.ffr")
    assert (footfall.folder / "result.old").read_bytes() == first != (footfall.folder / "result").read_bytes()


@pytest.mark.parametrize("name", ["ffr", "memtrace", "timeseries"])
def test_a_conversion_to_a_recording_keeps_the_older_one(footfall, recordings, name):
    footfall("convert", "--to", name, "-o", "out", "r1.ffr", umask=0)
    first = (footfall.folder / "out").read_bytes()
    assert "kept as out.old" in footfall("convert", "--to", name, "--limit", 10, "-o", "out", "r1.ffr").stderr
    assert "also uses" in footfall("convert", "--to", name, "-o", "out", "out.old", status=2).stderr
    assert (footfall.folder / "out.old").read_bytes() == first and mode_of(footfall.folder / "out.old") == 0o600
