"""Intel PT in each of its containers, whole and damaged, against single-stepping and perf."""

import os
import re
import shutil
import struct
import subprocess

import made_up_pt as pt
import pytest


def write(footfall, name, data):
    (footfall.folder / name).write_bytes(data)
    return name


def for_block_decoder(trace):
    """With an MNT packet after each PSB's, which says nothing, and at which the quick decoder gives up."""
    return re.sub(b"(?s)(" + pt.PSB + b"\x19.{7}.*?" + pt.PSBEND + b")", b"\\1\x02\xc3\x88" + bytes(8), trace)


def is_part_of(some, whole):
    rest = iter(whole)
    return all(address in rest for address in some)


@pytest.mark.parametrize("compresses, sync_bytes", [(True, 300), (False, 1), (True, 1 << 20)])
def test_the_round_trip(footfall, record, addresses, stepped, bare, compresses, sync_bytes):
    truth, trace = stepped(compresses, sync_bytes)
    assert len(truth) > 5000
    assert addresses(write(footfall, "raw.pt", trace), "--elf", bare, "--strict") == truth
    assert addresses(write(footfall, "slow.pt", for_block_decoder(trace)), "--elf", bare, "--strict") == truth
    # In lots that end anywhere, and are padded.
    lots = b"".join(pt.aux(trace[at:at + 1001], at) for at in range(0, len(trace), 1001))
    config = 0x2401 if compresses else 0x2c01
    assert addresses(write(footfall, "lots.data", pt.perf_data(pt.running(bare) + lots, config))) == truth
    write(footfall, "perf.data", pt.perf_data(pt.running(bare) + pt.aux(trace), config))
    assert addresses("perf.data") == truth
    perfs = subprocess.check_output(["perf", "script", "--itrace=i1ie", "-F", "ip"], cwd=footfall.folder,
                                    stdin=subprocess.DEVNULL, env={"HOME": str(footfall.folder)})
    assert [int(word, 16) for word in perfs.split()] == truth
    record("--psb", 1, *([] if compresses else ["--disretc"]), "--", bare)
    assert addresses("b.ffr") == addresses("b.0") == truth


def test_any_number_of_jobs_gives_the_same(footfall, record, branches):
    record("--", "sh", "-c", "seq 5000 | sort -r >/dev/null")
    one = branches("b", "--jobs", 1)
    assert (footfall.folder / "b.sideband").exists() and one["packets"]["PSB"] > 10
    assert one == branches("b", "--jobs", 5) == branches(*sorted(footfall.folder.glob("b.[0-9cs]*")))
    assert (one["instructions"], one["losses"]) == (branches("b.ffr")["instructions"], {})


def test_the_quick_decoder_agrees_with_the_block_decoder(footfall, record, branches, flows):
    for what in ("signal", "throw", "family"):
        record("--psb", 1, "--", flows, what)
        quick = branches("b")
        for path in footfall.folder.glob("b.[0-9]"):
            path.write_bytes(for_block_decoder(path.read_bytes()))
        slow = branches("b")
        assert slow.pop("packets")["MNT"] == quick.pop("packets")["PSB"] and slow == quick


def test_sets_are_told_apart_and_may_be_compressed(footfall, record, branches, stepped, bare):
    record("--", "true")
    first = branches("b")["instructions"]
    footfall("record", "--branches", "--engine", "valgrind", "--prefix", "c", "--", bare)
    subprocess.run(["gzip", "c.0", "c.sideband"], cwd=footfall.folder, check=True)
    both = branches("b.0", "c.0.gz")
    assert (both["instructions"], both["losses"]) == (first + len(stepped()[0]), {})
    trace = (footfall.folder / "b.0").read_bytes()
    assert "cut-file" in branches(write(footfall, "b.0", trace[:len(trace) // 2]))["losses"]
    assert "expected a PSB" in footfall("report", write(footfall, "b.0", trace[-100:]), status=1).stderr


def test_a_thread_keeps_its_stack_from_cpu_to_cpu(footfall, addresses, branches, stepped, bare):
    truth, trace = stepped(False, 1)
    segments = [pt.PSB + part for part in trace.split(pt.PSB)[1:]]
    cuts = [0, len(segments) // 3, 2 * len(segments) // 3, len(segments)]
    streams, turns = [b"", b""], b""
    for turn, (first, end) in enumerate(zip(cuts, cuts[1:])):
        # The next PSB has the address at which the thread is switched out.
        pause = segments[end][26:33] + pt.PGD if end < len(segments) else b""
        head = segments[first]
        head = head[:24] + pt.PSBEND + pt.MODE + b"\x71" + head[27:33] + head[35:] if first else head
        streams[turn % 2] += head + b"".join(segments[first + 1:end]) + pause
        turns += pt.stamped(14, b"", int.from_bytes(head[17:24], "little"), turn % 2)
    write(footfall, "perf.data", pt.perf_data(
        pt.running(bare) + turns + pt.aux(streams[1], cpu=1) + pt.aux(streams[0], cpu=0), per_cpu=True))
    assert addresses("perf.data") == truth
    report = branches("perf.data")
    assert [row["tid"] for row in report["threads"]] == [pt.PID]
    assert report["named"] == branches(write(footfall, "raw.pt", trace), "--elf", bare)["named"]


@pytest.mark.parametrize("ticks", [(2 << 56) + 1000, (2 << 56) - 1000, (1 << 55) + 1000])
def test_ticks_get_the_top_byte_that_is_nearest_to_the_sideband(footfall, branches, bare, symbol, ticks):
    turns = b"".join(pt.stamped(14, b"", ticks + later, tid=tid) for later, tid in [(-9000, 7), (-1, 8), (9000, 9)])
    trace = pt.start(symbol("ask"), ticks % (1 << 56)) + pt.PGD
    write(footfall, "perf.data", pt.perf_data(pt.running(bare, cpu=1) + turns + pt.aux(trace, cpu=0), per_cpu=True))
    assert [row["tid"] for row in branches("perf.data")["threads"]] == [8]


def test_cpus_keep_their_order_when_the_counter_wraps(footfall, addresses, bare, symbol):
    def addresses_around(middle):
        first, second = (pt.start(symbol(name), (middle + later) % (1 << 56)) + pt.PGD
                         for name, later in (("ask", -1000), ("_start", 1000)))
        turns = b"".join(pt.stamped(14, b"", middle - 2000, cpu=cpu) for cpu in (0, 1))
        records = pt.running(bare) + turns + pt.aux(second, cpu=0) + pt.aux(first, cpu=1)
        return addresses(write(footfall, f"{middle}.data", pt.perf_data(records, per_cpu=True)))

    plain = addresses_around(1 << 50)
    assert plain[0] == symbol("ask") and symbol("_start") in plain
    assert addresses_around(1 << 56) == plain


def test_snapshots_that_overlap_count_once(footfall, addresses, stepped, bare):
    truth, trace = stepped()
    third = len(trace) // 3
    snapshots = pt.aux(trace[:trace.index(pt.PSB, 2 * third)]) + pt.aux(trace[third:])
    assert addresses(write(footfall, "perf.data", pt.perf_data(pt.running(bare) + snapshots, snapshot=True))) == truth


def test_losses_are_counted_and_decoding_resumes(footfall, addresses, branches, stepped, bare):
    truth, trace = stepped(False, 300)
    syncs = [at for at in range(len(trace)) if trace.startswith(pt.PSB, at)]
    before, after = trace[:syncs[2]], trace[syncs[4]:]
    gap = pt.stamped(11, struct.pack("<QQQ", 0, len(before), 1))
    for kind, name, data in [
        ("lost-trace", "wrapped.pt", trace[100:]),
        ("trace-overflow", "overflow.pt", before + pt.OVF + after),
        ("bad-packet", "damaged.pt", before + b"\x02\xff" * 9 + after),
        ("lost-trace", "gap.data", pt.perf_data(pt.running(bare) + gap + pt.aux(before + after))),
    ]:
        report = branches(write(footfall, name, data), "--elf", bare)
        assert kind in report["losses"] and report["errors"] == (name != "wrapped.pt"), name
        decoded = addresses(name, "--elf", bare)
        assert len(decoded) < len(truth) and is_part_of(decoded, truth) and decoded[-500:] == truth[-500:]
        assert report["named"]["_start"]["total_instructions"] == len(decoded) or name == "wrapped.pt"
        footfall("branches", name, "--elf", bare, "--strict", status=1)


def test_missing_code_loses_only_itself(footfall, record, branches, flows):
    record("--disretc", "--", flows, "loops")
    whole = branches("b")
    sideband = footfall.folder / "b.sideband"
    sideband.write_text(sideband.read_text().replace("libc.so", "gone.so"))
    report = branches("b")
    assert "gone.so.6, which is not here" in report["losses"]["missing-code"] and report["errors"] > 0
    assert report["named"]["leaf"] == whole["named"]["leaf"]


def test_packets_need_no_binaries_and_the_wrong_one_is_noticed(footfall, branches, stepped, bare, program):
    trace = write(footfall, "raw.pt", pt.start(0x1234) + pt.tnt("101") + pt.tip(0x5678) + pt.PGD)
    report = branches(trace)
    assert {name: count for name, count in report["packets"].items() if count} == {
        "PSB": 1, "TSC": 1, "PSBEND": 1, "MODE.Exec": 1, "TIP.PGE": 1, "TNT": 1, "TIP": 1, "TIP.PGD": 1}
    assert report["instructions"] == 0 and "--elf" in report["losses"]["missing-code"]
    assert footfall("branches", trace, "--view", "packets", "--last", 3).stdout.split() == [
        "raw.pt", "00000023", "TNT", "TNT", "00000024", "TIP", "0x5678", "0000002b", "TIP.PGD"]
    other = program("bare.c", "-O0", "-static", "-nostdlib", "-no-pie")
    assert branches(write(footfall, "raw.pt", stepped()[1]), "--elf", other)["errors"] > 0
    assert "expected a PSB" in footfall("branches", "--input-format", "pt", bare, status=1).stderr


def test_times_come_from_tsc_mtc_and_cyc(footfall, bare, symbol):
    tma, cbr = b"\x02\x73" + bytes(5), b"\x02\x03\x0a\x00"

    def visit(timing):
        return timing + pt.pge(symbol("deep")) + pt.fup(symbol("deep")) + pt.PGD + pt.pge(symbol("ask")) + pt.PGD

    # At 2 GHz, a crystal tick is 100 ticks and a cycle at half that rate is 2. The CYC counts 220 since the PSB.
    write(footfall, "t.0", pt.PSB + pt.tsc(2000) + tma + cbr + pt.PSBEND + pt.MODE + visit(b"")
          + visit(b"\x59\x04") + visit(b"\xe7\x0c"))
    (footfall.folder / "t.sideband").write_text("meta family 6\nmeta nom_freq 20\nmeta mtc_freq 1\n")
    (footfall.folder / "t.cpuid").write_text("Supports PT\nTSC ratio:\t\t2 200\n")

    def times(*options):
        lines = footfall("branches", "t.0", "--elf", bare, "--view", "instructions", *options).stdout.splitlines()
        return [line.split()[0] for line in lines if "[+" in line[:24]]

    assert times("--ticks", "--absolute-time") == ["2000", "2400", "2440"]
    assert times() == ["0.000", "0.200", "0.220"]


@pytest.mark.parametrize("line", [
    "5.5 7 a000 {start:x} {offset} {size:x}\t{path}",  # from an mmap
    "0.0 7 a000 {start:x} {offset:08x} {size} \t{path}",  # from /proc
    "5.5 7 a000 {start:x} {offset:x} {size:x}\t{path}",  # as the original reads them
    "5.5 7 a000 {start:x} {offset}\t{path}",
    "5.5 7 a000 400000 0 0\t{path}.symbols:{path}.stripped",
])
def test_each_spelling_of_a_sideband(footfall, branches, stepped, bare, line):
    truth, trace = stepped()
    path = shutil.copy(bare, footfall.folder / "a program")
    subprocess.run(["objcopy", "--only-keep-debug", path, f"{path}.symbols"], check=True)
    subprocess.run(["strip", path, "-o", f"{path}.stripped"], check=True)
    text = line.format(start=0x401000, offset=0x1000, size=0x1000, path=str(path).replace(" ", "_"))
    write(footfall, "other.txt", f"meta family 6\r\n{text}\r\n".encode("utf-16"))
    report = branches(write(footfall, "s.0", trace), "--sideband", "other.txt")
    assert (report["instructions"], report["losses"]) == (len(truth), {}) and "fibonacci" in report["named"]


def test_the_kernel_is_read_from_a_copy_of_kcore(footfall, branches, stepped, bare, symbol):
    kernel, truth = 0xffffffff81000000, stepped()[0]
    code = b"\xe8\x03\x00\x00\x00" b"\x48\x0f\x07" b"\xc3" b"\x48\xcf"  # call, sysret; ret; iret
    write(footfall, "kcore", b"\x7fELF\x02\x01\x01" + bytes(9)
          + struct.pack("<HHIQQQIHHH6x", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1)
          + struct.pack("<IIQQQQQQ", 1, 7, 120, kernel, 0, len(code), len(code), 1) + code)
    (footfall.folder / "kallsyms").write_text("".join(
        f"{kernel + at:x} T {name}\n" for at, name in [(0, "entry"), (8, "work"), (9, "timer"), (11, "_etext")]))
    ask = truth[truth.index(symbol("ask")):]
    back = next(after for at, after in zip(ask, ask[1:]) if bare.read_bytes().startswith(b"\x0f\x05", at - 0x400000))
    write(footfall, "k.pt", pt.start(ask[0]) + pt.fup(ask[1]) + pt.tip(kernel + 9) + pt.tip(ask[1]) + pt.tip(kernel)
          + pt.tnt("1") + pt.tip(back) + pt.fup(ask[ask.index(back) + 1]) + pt.PGD)
    folded = footfall("convert", "k.pt", "--elf", bare, "--elf", "kcore", "--to", "folded", "--strict").stdout
    assert {line.partition("ask")[2] for line in folded.splitlines()} == {
        f" {ask.index(back) + 1}", ";timer 1", ";entry 2", ";entry;work 1"}
    assert "into the kernel" in branches("k.pt", "--elf", bare)["losses"]["missing-code"]


def test_live_intel_pt(footfall, addresses, stepped, bare):
    if not os.path.exists("/sys/bus/event_source/devices/intel_pt"):
        assert "no intel_pt PMU" in footfall("record", "--branches", "--engine", "pt", "--", bare, status=125).stderr
        pytest.skip("this machine has no intel_pt PMU")
    assert "with Intel PT" in footfall("record", "--branches", "--no-kernel", "--", bare).stderr
    assert addresses("footfall.ffr") == stepped()[0]
