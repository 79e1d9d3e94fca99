"""The Intel PT recorder and simple-pt's commands, against a made-up PMU and its buffers."""

import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile

import made_up_pt as pt
import pytest

PMU = {
    "type": pt.PMU_TYPE, "max_nonturbo_ratio": 20, "tsc_art_ratio": "200:2",
    **{f"format/{name}": f"config:{bits}" for name, bits in dict(
        pt=0, cyc=1, pwr_evt=4, fup_on_ptw=5, mtc=9, tsc=10, noretcomp=11, ptw=12, branch=13, mtc_period="14-17",
        cyc_thresh="19-22", psb_period="24-27").items()},
    **{f"caps/{name}": value for name, value in dict(
        psb_cyc=1, mtc=1, ip_filtering=1, topa_output=1, ptwrite=1, power_event_trace=0, num_address_ranges=2,
        mtc_periods="249", cycle_thresholds="3fff", psb_periods="3f").items()},
}
SIDEBAND_AT, TRACE_AT, STREAMING_BYTES = 4096, 4096 + (128 << 10), 16 << 20


class MadeUpPmu:
    def __init__(self, footfall, library, runtime_folder):
        self.footfall, self.folder = footfall, footfall.folder / "machine"
        self.env = {"LD_PRELOAD": str(library), "MADE_UP_PT": str(self.folder), "XDG_RUNTIME_DIR": runtime_folder}
        for name, value in PMU.items():
            (self.folder / "pmu" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "pmu" / name).write_text(f"{value}\n")
        (self.folder / "online").write_text("0-1\n")
        (self.folder / "proc" / str(os.getpid())).mkdir(parents=True)
        for cpu in (0, 1):
            self.fill(cpu)

    def fill(self, cpu, records=b"", trace=b"", size=STREAMING_BYTES, tail=0, head=None):
        """As the kernel leaves a CPU's buffers."""
        with open(self.folder / f"ring.{cpu}", "wb") as file:
            file.truncate(TRACE_AT + size)
            clock = struct.pack("<QHHIQQ", 1 << 4, 0, 0, 1, 0, 0)
            heads = struct.pack("<QQ16xQQ", len(records), 0, tail + len(trace) if head is None else head, tail)
            for at, data in [(40, clock), (1024, heads), (SIDEBAND_AT, records)]:
                os.pwrite(file.fileno(), data, at)
            while trace:
                count = os.pwrite(file.fileno(), trace[:size - tail % size], TRACE_AT + tail % size)
                tail, trace = tail + count, trace[count:]

    def record(self, *arguments, **options):
        (self.folder / "log").write_text("")
        return self.footfall("record", "--branches", *arguments, env=self.env, **options)

    @property
    def log(self):
        return (self.folder / "log").read_text().splitlines()


@pytest.fixture
def made_up(footfall, program):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as runtime_folder:
        yield MadeUpPmu(footfall, program("made_up_pt.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE"), runtime_folder)


@pytest.fixture
def tool(footfall):
    def run(name, *arguments, env=None, status=0, **options):
        done = subprocess.run([sys.executable, "-B", footfall.root / "tools" / name, *map(str, arguments)],
                              cwd=footfall.folder, capture_output=True, text=True, timeout=60, **options,
                              env={"FOOTFALL_BUILD": footfall.build, "PATH": "/usr/bin:/bin", **(env or {})})
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.mark.parametrize("options, config", [
    ([], 0xe601), (["--mtc", 0], 0x2401), (["--mtc", 7, "--disretc"], 0x1ae01),
    (["--mtc", 0, "--cyc", 3, "--psb", 6], 0x5102403),
    (["--mtc", 0, "--disable-branch", "--ptwrite", "--fup-on-ptw"], 0x1421),
])
def test_attributes(made_up, options, config):
    notes = made_up.record("--no-kernel", "--print-regs", *options, "--", "true").stderr
    assert made_up.log[:2] == [f"open type=77 config={config:#x} all=0 cpu=0 inherit=1 kernel=0 user=1",
                               f"map {STREAMING_BYTES} streaming"]
    assert f"RTIT_CTL is {config | 0x108:#x}" in notes and "with Intel PT" in notes


def test_filter_strings(made_up, bare, symbol):
    made_up.record("--no-user", "--filter", "deep,deep+0xf", "--stop-range", "0xffffffff81000000,0xffffffff81000fff",
                   "--", bare)
    assert made_up.log[0].endswith("kernel=1 user=0")
    assert made_up.log[1] == f"filter {symbol('deep') - 0x400000:#x}/0x10@{bare},stop 0xffffffff81000000/0x1000"
    made_up.record("--stop-addr", "ask", "--", bare)
    assert made_up.log[1] == f"stop {symbol('ask') - 0x400000:#x}/0x1@{bare}"


@pytest.mark.parametrize("options, message", [
    (["--mtc", 2], "takes only 1 4 7 10"), (["--psb", 7], "takes only 1 2 3 4 5 6"), (["--power"], "lacks it"),
    (["--filter", "deep"] * 3, "room for 2 ranges"), (["--filter", "deep", "--all-cpus"], "one process to follow"),
])
def test_what_the_processor_cannot_do_starts_nothing(made_up, bare, options, message):
    assert message in made_up.record(*options, "--", bare, status=125).stderr
    assert made_up.log == [] and not (made_up.footfall.folder / "footfall.ffr").exists()


def test_a_busy_pmu_runs_no_program(made_up):
    (made_up.folder / "ring.1").unlink()
    assert "another tracer" in made_up.record("--", "touch", "ran", status=125).stderr
    assert [path.name for path in made_up.footfall.folder.iterdir()] == ["machine"]


def test_streaming_goes_round_the_buffer(made_up, addresses, branches, stepped, bare, symbol):
    truth, trace = stepped()
    tail = 3 * STREAMING_BYTES - 101
    made_up.fill(1, pt.running(bare, cpu=1), trace, tail=tail)
    made_up.record("-o", "b.ffr", "--prefix", "b", "--", "true")
    assert addresses("b.ffr") == addresses("b.sideband") == truth
    assert (made_up.footfall.folder / "b.1").read_bytes() == trace
    assert (made_up.footfall.folder / "b.1").stat().st_mode & 0o777 == 0o600
    assert struct.unpack_from("<Q", (made_up.folder / "ring.1").read_bytes(), 1064) == (tail + len(trace),)
    assert branches("b.ffr")["threads"][0]["tid"] == pt.PID

    full = pt.stamped(11, struct.pack("<QQQ", 0, len(trace), 1), cpu=1)
    made_up.fill(1, pt.running(bare, cpu=1) + full, trace)
    done = made_up.record("--start-addr", f"deep@{bare}", "--comm", "bare", "--", "sleep", 0.2)
    assert "1 gap" in done.stderr and "enable" in made_up.log
    assert addresses("footfall.ffr") == truth[truth.index(symbol("deep")):]
    assert "lost-trace" in branches("footfall.ffr")["losses"]


def test_the_sideband_has_an_event_that_is_never_disabled(made_up):
    made_up.record("--", "true")
    assert [line for line in made_up.log if "dummy" in line or "sideband" in line] == [
        "dummy all=0 cpu=0 inherit=1 on=0 sideband=1", "dummy shares the buffer",
        "dummy all=0 cpu=1 inherit=1 on=0 sideband=1", "dummy shares the buffer"]
    made_up.record("--all-cpus", "--", "true")
    assert "dummy all=1 cpu=0 inherit=0 on=1 sideband=1" in made_up.log and "dummy is switched" not in made_up.log


@pytest.mark.parametrize("free_bytes, is_told, gaps", [(0, False, 1), (1, False, 1), (0, True, 1), (2, False, 0)])
def test_a_full_buffer_is_a_gap_even_if_the_kernel_does_not_tell_of_it(made_up, branches, stepped, bare, free_bytes,
                                                                       is_told, gaps):
    trace = stepped()[1].rjust(STREAMING_BYTES - free_bytes, b"\0")
    told = pt.stamped(11, struct.pack("<QQQ", 0, len(trace), 1), cpu=1) if is_told else b""
    made_up.fill(1, pt.running(bare, cpu=1) + told, trace)
    said = made_up.record("--", "sleep", 0.2).stderr
    assert ("1 gap" in said, "enable" in made_up.log) == (bool(gaps), bool(gaps))
    assert ("lost-trace" in branches("footfall.ffr")["losses"]) == bool(gaps)


def test_the_trace_is_enabled_again_after_records_were_lost(made_up, bare):
    made_up.fill(0, pt.running(bare) + pt.stamped(2, struct.pack("<QQ", 1, 5)))
    made_up.record("--", "sleep", 0.2)
    assert "enable" in made_up.log


def test_a_trace_keeps_its_thread_after_the_counter_outgrows_its_packets(made_up, branches, stepped, bare):
    truth, trace = stepped()
    lap = 3 << 56
    turns = [(lap - 10**9, 7), (lap, pt.PID), (lap + 10**12, 8)]
    made_up.fill(0, pt.running(bare, cpu=1) + b"".join(pt.stamped(14, b"", time, tid=tid) for time, tid in turns),
                 trace)
    made_up.record("--", "true")
    assert [(row["tid"], row["instructions"]) for row in branches("footfall.ffr")["threads"]] == [(pt.PID, len(truth))]


def test_trace_records_carry_the_time_stamp_counter_as_perfs_do(made_up, stepped):
    def reference():
        with socket.socket(socket.AF_UNIX) as holder:
            holder.connect(made_up.env["XDG_RUNTIME_DIR"] + "/footfall/pt")
            holder.sendall(b"\1")
            answer = holder.makefile("rb").read()
        return struct.unpack_from("<Q", answer, answer.rindex(struct.pack("<IHH", 71, 0, 48)) + 24)[0]

    made_up.fill(0, b"", stepped()[1], 2 << 20)
    made_up.record("--enable")
    try:
        assert 0 < reference() < reference()
    finally:
        made_up.record("--disable")


@pytest.mark.parametrize("laps", [0, 4])
def test_a_ring_gives_its_oldest_bytes_first(made_up, addresses, branches, stepped, bare, laps):
    truth, trace = stepped(False, 1 if laps else 1 << 20)
    size = 8192 if laps else 1 << 16
    assert (len(trace) > size) == bool(laps)
    made_up.fill(0, pt.running(bare), trace, size, head=len(trace) % size)
    made_up.record("--ring", size, "--", "true")
    assert made_up.log[1] == f"map {size} ring" and made_up.log[-1] == "disable"
    decoded = addresses("footfall.ffr")
    assert decoded and decoded == truth[-len(decoded):] and (decoded == truth) != bool(laps)
    assert ("lost-trace" in branches("footfall.ffr")["losses"]) == bool(laps)


def test_a_trace_stays_on_between_commands(made_up, tool, addresses, stepped, bare):
    truth, trace = stepped()
    made_up.fill(0, pt.running(bare), trace, 2 << 20)
    assert "not on" in tool("sptcmd", "-D", env=made_up.env, status=125).stderr
    holder = int(tool("sptcmd", "-K", "-R", env=made_up.env).stderr.split("process ")[1].split(";")[0])
    try:
        assert made_up.log[0] == "open type=77 config=0x2c01 all=1 cpu=0 inherit=0 kernel=0 user=1"
        assert "already on" in tool("sptcmd", "--enable", env=made_up.env, status=125).stderr
        tool("sptcmd", "-D", "-o", "first", env=made_up.env)
        assert addresses("first.0") == truth
        assert (made_up.footfall.folder / "first.maps").read_text().startswith(f"/proc/{os.getpid()}/maps:")
        made_up.record("--dump", "--disable")
        assert addresses("footfall.ffr") == truth
        assert "not on" in made_up.record("--disable", status=125).stderr
    except BaseException:
        os.kill(holder, signal.SIGKILL)
        raise


def test_sptcmd_and_sptdecode_work_without_the_hardware(footfall, tool, branches, stepped, bare, symbol):
    (footfall.folder / "ptout.sideband").write_text("")
    (footfall.folder / "ptout.9").write_bytes(stepped()[1])
    tool("sptcmd", "--engine", "valgrind", "-KR", "-B", 1, "-c", "bare", "-s", "deep", bare)
    assert sorted(path.name for path in footfall.folder.iterdir()) == [
        "ptout.0", "ptout.cpuid", "ptout.old.9", "ptout.old.sideband", "ptout.sideband"]
    assert {(footfall.folder / name).stat().st_mode & 0o777 for name in ("ptout.0", "ptout.sideband")} == {0o600}
    assert tool("sptdecode", "--sideband", "ptout.sideband", "--pt", "ptout.0").stdout.count("-> deep") == 100
    assert f"{symbol('deep'):x}" in tool("sptdecode", "-e", bare, "-idta", "-p", "ptout.0").stdout
    assert "usage" in tool("sptdecode", status=1).stderr and "usage" in tool("sptcmd", "-Z", status=1).stderr


def test_ptfeature(made_up, tool):
    report = tool("ptfeature", env=made_up.env).stdout
    assert report.startswith("Supports PT\n") and "1 4 7 10 \n" in report and " 2 200\n" in report
    assert tool("ptfeature", "pt", "filter", "cyc", "psb_freq", 6, "mtc_freq", 4, env=made_up.env).stdout == ""
    assert tool("ptfeature", "psb_freq", 7, env=made_up.env, status=1).stdout == "PSB Freq 7 not supported\n"
    assert tool("ptfeature", "topa", "lip", env=made_up.env, status=1).stdout == "Payloads are not LIP\n"
    (made_up.folder / "pmu" / "type").unlink()
    assert tool("ptfeature", env=made_up.env, status=1).stdout == "No PT support\n"


def test_spttrace(tool):
    lines = "# head\n a-1 [0] write_msr: 570, value 400c10d\n a-1 msr: msr=571 -> 108\n read_msr: 10, value 1\n"
    assert tool("spttrace", input=lines).stdout.splitlines() == [
        "# head", " a-1 [0] write_msr: RTIT_CTL, value 400c10d TraceEn OS User ToPA MTCFreq=3 PSBFreq=4",
        " a-1 msr: msr=RTIT_STATUS -> 108 not decoded: 108", " read_msr: 10, value 1"]
