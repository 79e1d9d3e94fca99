"""Damaged CTF traces, and the child process that keeps libbabeltrace2's failures from footfall."""

import json
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from made_up_ctf import MadeUpTrace, reads_ctf2

PACKETS, TURNS = 6, 20
TURN_NS = 1000
HEADER_BYTES = 64
MAGIC = struct.pack("<I", 0xc1fc1fc1)
# The offsets of a packet's fields, and of its first event's.
STREAM_ID, CONTENT_SIZE, PACKET_SIZE, EVENT_ID, EVENT_TIME = 4, 32, 40, 64, 72


def busy_cpus(turns=TURNS):
    """In each turn thread 7 runs for 300 ns on CPU 0, and thread 8 for 500 ns on CPU 1. Each sleeps for the rest."""
    kernel = MadeUpTrace("kernel")
    for cpu, tid, length in ((0, 7, 300), (1, 8, 500)):
        for turn in range(PACKETS * turns):
            if turn > 0 and turn % turns == 0:
                kernel.end_packet(cpu)
            kernel.switch(turn * TURN_NS + cpu, cpu, 0, tid)
            kernel.switch(turn * TURN_NS + cpu + length, cpu, tid, 0)
    return kernel


def packets_of(path):
    return [MAGIC + rest for rest in path.read_bytes().split(MAGIC)[1:]]


def overwrite(path, packet, offset, value):
    packets = packets_of(path)
    packets[packet] = packets[packet][:offset] + struct.pack("<Q", value) + packets[packet][offset + 8:]
    path.write_bytes(b"".join(packets))


@pytest.mark.parametrize("packet", [0, 2, PACKETS - 1])
@pytest.mark.parametrize("offset, value", [
    (PACKET_SIZE, 1 << 63), (PACKET_SIZE, 0), (CONTENT_SIZE, 1 << 63), (CONTENT_SIZE, 1 << 20), (STREAM_ID, 9),
    (EVENT_ID, 99), (EVENT_TIME, 1 << 50)])
def test_a_damaged_packet_costs_only_its_own_time(footfall, timeline, packet, offset, value):
    folder = busy_cpus().write(footfall.folder / "kernel")
    overwrite(folder / "channel_0", packet, offset, value)
    found = timeline(folder)
    assert found["events"] == 2 * TURNS * (2 * PACKETS - 1)
    assert len(found.losses) == 1 and set(found.losses) <= {"damaged-record", "cut-file"}
    assert [cpu["busy_ns"] for cpu in found["cpus"]] == [300 * TURNS * (PACKETS - 1), 500 * TURNS * PACKETS]
    # Either thread may have run on CPU 0 during the gap, so no sleep that touches it counts.
    is_inner = 0 < packet < PACKETS - 1
    assert found.threads[7]["blocked_ns"] == 700 * (TURNS * (PACKETS - 1) - 1 - is_inner)
    assert found.threads[8]["blocked_ns"] == 500 * (TURNS * (PACKETS - 1) - 1 - is_inner)


def test_reading_resumes_without_repeating_or_dropping_an_event(footfall, timeline):
    turns = 400  # so many that footfall has had some events by the time that the damage is found
    folder = busy_cpus(turns).write(footfall.folder / "kernel")
    overwrite(folder / "channel_0", 3, EVENT_ID, 99)
    overwrite(folder / "channel_1", 4, EVENT_ID, 99)
    found = timeline(folder)
    assert (found["events"], set(found.losses)) == (4 * turns * (PACKETS - 1), {"damaged-record"})
    assert [cpu["busy_ns"] for cpu in found["cpus"]] == [length * turns * (PACKETS - 1) for length in (300, 500)]
    assert found.threads[7]["blocked_ns"] == 700 * (turns * (PACKETS - 2) - 2)


def test_the_start_of_a_lone_damaged_packet_is_read(footfall, timeline):
    folder = busy_cpus(400).write(footfall.folder / "kernel", slice(0, 1))
    event_bytes = ((folder / "channel_0").stat().st_size - HEADER_BYTES) // 800
    overwrite(folder / "channel_0", 0, EVENT_ID + 600 * event_bytes, 99)
    found = timeline(folder)
    assert found.losses == {"damaged-record": 1} and 570 <= found["cpus"][0]["switches"] <= 600
    assert found["cpus"][1]["busy_ns"] == 500 * 400 and found.threads[8]["blocked_ns"] <= 500 * 300


def test_a_last_event_that_never_ends_is_a_loss(footfall, timeline):
    folder = busy_cpus().write(footfall.folder / "kernel")
    (folder / "channel_0").write_bytes((folder / "channel_0").read_bytes()[:-30] + b"x" * 30)
    assert timeline(folder).losses == {"damaged-record": 1}


@pytest.mark.parametrize("name", ["channel_0", "channel_0_1"])
def test_a_stream_that_is_wholly_lost_leaves_every_wait_unknown(footfall, timeline, name):
    folder = busy_cpus().write(footfall.folder / "kernel")
    (folder / "channel_0").rename(folder / name).write_bytes(bytes(range(256)))
    found = timeline(folder)
    assert found.losses == {"skipped-file": 1}
    assert (found.threads[8]["on_cpu_ns"], found.threads[8]["blocked_ns"]) == (500 * TURNS * PACKETS, 0)
    events = json.loads(footfall("convert", folder, "--to", "chrome").stdout)["traceEvents"]
    assert [event["ts"] for event in events if event["name"].startswith("unknown")] == [0, 119.5]
    (folder / "channel_1").unlink()
    assert f"{folder}/{name} cannot be read" in footfall("report", folder, status=1).stderr


def test_a_damaged_index_costs_nothing(footfall, timeline):
    folder = busy_cpus().write(footfall.folder / "kernel")
    whole = timeline(folder)
    (folder / "index").mkdir()
    bits = 8 * (folder / "channel_0").stat().st_size
    (folder / "index/channel_0.idx").write_bytes(struct.pack(">4I7Q", 0xc1f1dcc1, 1, 0, 56, 5, bits, bits, 0, 9, 0, 0))
    assert timeline(folder) == whole


def test_metadata_that_kills_the_library_is_named(footfall, timeline):
    kernel = busy_cpus()
    folder = kernel.write(footfall.folder / "kernel")
    no_frequency = "freq = 0;" if reads_ctf2() else ""  # release 2.1 has a default
    (folder / "metadata").write_text(kernel.metadata().replace("freq = 1000000000;", no_frequency))
    done = footfall("report", folder, status=1)
    assert f"{folder}/metadata cannot be read" in done.stderr and "Assertion" not in done.stderr
    assert timeline(folder, busy_cpus()).losses == {"skipped-file": 1}


@pytest.mark.parametrize("claimed", [1 << 27, 1 << 31, 1 << 40])
def test_an_endless_array_does_not_take_all_memory(footfall, timeline, claimed):
    user = MadeUpTrace("ust")
    for time_ns, length in ((10, 0), (20, claimed), (30, 0)):
        user.add(time_ns, 0, "app:list", length=length)
        user.end_packet(0)
    user.add(40, 0, "app:list", length=0)
    folder = user.write(footfall.folder / "ust")
    (folder / "metadata").write_text(user.metadata().replace("s64 _length;", "u64 _length; u32 _items[_length];"))
    found = timeline(folder)
    assert (found["events"], found.losses) == (3, {"damaged-record": 1})


def damage(data, dice):
    """Returns the bytes with one fault, in a packet's header more often than chance would have it."""
    starts = [at for at in range(len(data)) if data.startswith(MAGIC, at)]
    in_header = starts and dice.random() < 0.5
    at = dice.choice(starts) + dice.randrange(HEADER_BYTES) if in_header else dice.randrange(len(data))
    length = dice.choice([1, 8, 100, 2000])
    return dice.choice([
        data[:at] + bytes([data[at] ^ 1 << dice.randrange(8)]) + data[at + 1:],
        data[:at] + bytes(length) + data[at + length:],
        data[:at] + b"\xff" * length + data[at + length:],
        data[:at] + dice.randbytes(length) + data[at + length:],
        data[:at] + dice.randbytes(length) + data[at:],
        data[:at] + data[at + length:],
        data[:at] + data[max(at - length, 0):],
        data[:at]])


@pytest.mark.parametrize("seed", range(int(os.environ.get("DAMAGED_TRACES", 40))))
def test_any_damage_gives_a_report_or_names_the_trace(footfall, seed):
    dice = random.Random(seed)
    user = MadeUpTrace("ust")
    for turn in range(PACKETS * TURNS):
        user.call(turn * TURN_NS + 10, 0, 0x10, {"vtid": 7})
        user.leave(turn * TURN_NS + 20, 0, 0x10, {"vtid": 7})
    traces = {"kernel": busy_cpus(), "ust": user}
    for number, (name, trace) in enumerate(traces.items()):
        trace.id = f"00000000-0000-4000-8000-00000000001{number}"
        trace.write(footfall.folder / "session" / name)
    name = dice.choice(["kernel/channel_0"] * 3 + ["ust/channel_0", "kernel/metadata"])
    path = footfall.folder / "session" / name
    path.write_bytes(damage(path.read_bytes(), dice))

    (footfall.folder / "copies").mkdir()
    done = footfall("report", "--format", "json", "session", env={"TMPDIR": footfall.folder / "copies"})
    report = json.loads(done.stdout)
    found = report["timeline"]
    assert all(line.startswith("footfall") for line in done.stderr.splitlines())
    assert "copies" not in done.stderr and not os.listdir(footfall.folder / "copies")
    assert name == "ust/channel_0" or found["calls"] == PACKETS * TURNS
    # CTF has no checksums, so a fault may only change a value. None of these seeds leaves a valid but shorter stream.
    if found["events"] < 6 * PACKETS * TURNS:
        assert any(name.split("/")[0] in loss["detail"] for loss in report["losses"])
    if name != "kernel/metadata":
        assert 500 * TURNS * PACKETS in [cpu["busy_ns"] for cpu in found["cpus"] if cpu["cpu"] == 1]


@pytest.fixture
def stand_in(footfall):
    """Returns a copy of footfall whose decoder is a script."""
    def make(script):
        for folder in ("bin", "libexec/footfall"):
            (footfall.folder / folder).mkdir(parents=True)
        if script:
            decoder = footfall.folder / "libexec/footfall/footfall-ctf"
            decoder.write_text(f"#!/bin/sh\n{script}\n")
            decoder.chmod(0o755)
        return shutil.copy(footfall.build / "bin/footfall", footfall.folder / "bin")

    return make


@pytest.mark.parametrize("script, words", [
    (None, "install footfall again"), ("exit 127", "does not start"), ("kill $$", "was ended by SIGTERM")])
def test_a_decoder_that_cannot_run_is_not_taken_for_damage(footfall, stand_in, script, words):
    folder = busy_cpus().write(footfall.folder / "kernel")
    done = subprocess.run([stand_in(script), "report", folder], capture_output=True, text=True, env={})
    assert done.returncode == 1 and words in done.stderr


def test_a_caller_may_ignore_its_children(footfall, timeline):
    folder = busy_cpus().write(footfall.folder / "kernel")
    overwrite(folder / "channel_0", 2, PACKET_SIZE, 1 << 63)
    done = footfall("report", "--format", "json", folder,
                    preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert json.loads(done.stdout)["timeline"] == timeline(folder)


def test_the_decoder_dies_with_footfall(footfall, stand_in):
    # The script gives the decoder a pipe that nobody reads or closes, so only a signal can end it.
    os.mkfifo(footfall.folder / "pipe")
    replies = os.open(footfall.folder / "pipe", os.O_RDWR)
    program = stand_in(f"echo $$ >pid; exec {footfall.build}/libexec/footfall/footfall-ctf 4>&3 3>pipe")
    folder = busy_cpus(400).write(footfall.folder / "kernel")
    with subprocess.Popen([program, "report", folder], cwd=footfall.folder, env={}) as process:
        os.read(replies, 1)
        process.kill()
    status = Path(f"/proc/{int((footfall.folder / 'pid').read_text())}/status")

    def is_alive():
        try:
            return "zombie" not in status.read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 60
    while is_alive() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_alive()
    os.close(replies)
