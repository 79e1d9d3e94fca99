"""An input is read only in a format for which it has evidence. Anything else is refused with its cause."""

import csv
import gzip
import io
import json
import random
import struct
import subprocess

import pytest


def made_up_rows(count):
    dice = random.Random(1)
    return [{"i": i, "time": 500 + 1000 * i + dice.randrange(900), "addr": 0x7FFC1A000 + 64 * dice.randrange(999),
             "pc": 0x401A00 + dice.randrange(200), "id": dice.randrange(1, 10**8), "core": dice.randrange(4),
             "gap": int(dice.expovariate(0.02)), "size": dice.choice((4, 8, 16, 32)), "bytes": dice.randrange(40, 900),
             "bit": (bit := dice.randrange(2)), "op": "RW"[bit], "small": "rw"[bit], "word": ("Read", "Write")[bit],
             "ls": "ls"[bit], "ldst": ("LD", "ST")[bit], "bus": ("P_MEM_RD", "P_MEM_WR")[bit]} for i in range(count)]


ROWS = made_up_rows(300)


def text_of(form, head=""):
    return head + "".join(form.format(**row) + "\n" for row in ROWS)


def write(footfall, content):
    (footfall.folder / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "t"


def accesses_in(footfall, name, *options):
    """The address, direction and size of each."""
    listing = footfall("convert", name, "--to", "csv", *options).stdout
    return [(int(row["address"], 16), row["mem_op"][0], int(row.get("size", 1)))
            for row in csv.DictReader(io.StringIO(listing))]


def refusal_of(footfall, content):
    return footfall("report", write(footfall, content), status=1).stderr


@pytest.mark.parametrize("form, has_sizes", [
    pytest.param("{small},{addr},{size},{time}", True, id="gem5"),
    pytest.param("{small},{addr},{size},2,{time}", True, id="gem5 with flags"),
    pytest.param("{core},{small},{addr},{size},0,{time}", True, id="gem5's probe"),
    pytest.param("{core},{small},{addr},{size},0,{time},{pc}", True, id="gem5's probe with pcs"),
    pytest.param("{ldst} {addr}", False, id="Ramulator 2"),
    pytest.param("{ldst} {addr:#x}", False, id="Ramulator 2 in hex"),
    pytest.param("{gap} {addr} {op}", False, id="Ramulator's CPU mode"),
    pytest.param("{addr:#x} {bus} {time}", False, id="DRAMSim2"),
    pytest.param("{addr:#x} {word} {time}", False, id="DRAMsim3"),
    pytest.param("{addr:#x} {word} 728409235", False, id="DRAMsim3 in one cycle"),
    pytest.param("{small} {addr:#x} {size}", True, id="decimal sizes"),
    pytest.param("{small} {addr:x} {size:x}", True, id="Dinero's sizes"),
    pytest.param("{bit},{addr:x}", False, id="Dinero with commas"),
    pytest.param("{time},{addr},{bit},{size}", True, id="four numbers"),
    pytest.param("{time} {addr:#x} {op}", False, id="no size"),
    pytest.param("{addr} {op} {size}", True, id="no time")])
def test_lines_that_show_their_format_are_read(footfall, form, has_sizes):
    assert accesses_in(footfall, write(footfall, text_of(form)), "--strict") == [
        (row["addr"], row["op"], row["size"] if has_sizes else 1) for row in ROWS]


@pytest.mark.parametrize("head, form, cause", [
    pytest.param("", "r,{addr:.2E},64,{time}", "has been rounded", id="rounded addresses"),
    pytest.param("", "{id}", "digits alone for hex", id="a list of numbers"),
    pytest.param("", "{addr:#x}", "no line tells a read from a write", id="a list of addresses"),
    pytest.param("", "{addr} {op}", "digits alone for hex", id="decimal addresses"),
    pytest.param("", "{bit} {addr}", "digits alone for hex", id="labels and decimal addresses"),
    pytest.param("", "{addr} {word} {time}", "digits alone for hex", id="decimal addresses and cycles"),
    pytest.param("", "{time} {addr}", "may be times", id="times and addresses"),
    pytest.param("", "{gap} {id}", "do not look like the addresses", id="a graph's edges"),
    pytest.param("", "{gap} {addr} {size}", "do not look like the addresses", id="sizes, not write-backs"),
    pytest.param("", "{core} {addr:#x} {op}", "may be threads", id="cores, not gaps"),
    pytest.param("", "{addr:#x} {op} {core}", "does not rise", id="cores, not sizes or cycles"),
    pytest.param("", "{addr:#x},{time},{op},{size}", "timestamps would be in hex", id="columns in another order"),
    pytest.param("", "{pc:#x} {addr:#x} {op} {time}", "in hex", id="cycles, not sizes"),
    pytest.param("", "{bit} {addr:#x} {size}", "leave out their last columns", id="a third column"),
    pytest.param("", "{op} {addr:x} {size:x}", "sizes in hex", id="sizes of either radix"),
    pytest.param("", "{ls} {addr:#x} {gap}", "unusual", id="gaps, not sizes"),
    pytest.param("", "{time}: {op} {addr:#x}", "before the colons", id="times, not instructions"),
    pytest.param("", "{i},{id},{bit},{bytes}", "unusual", id="four other numbers"),
    pytest.param("", "0,{id},8192,{op},0.{time}", "last columns", id="SPC"),
    pytest.param("", "1538323200,{id},8,{bit},1", "found '1538323200,", id="Tencent"),
    pytest.param("", "{core},{op},{addr},4096,{time}", "found '", id="Alibaba"),
    pytest.param("", "1281663{time},hm,1,{word},{core},4096,1331", "found '1281663", id="MSR"),
    pytest.param("", "0,{id:x},17,{bytes},4,get,0", "last columns", id="Twitter"),
    pytest.param("", "{gap} {op} {addr:#x} {pc:#x}", "found '", id="USIMM"),
    pytest.param("NVMV1\n", "{time} {op} {addr:#x} " + "0" * 128 + " 0", "found 'NVMV1'", id="NVMain"),
    pytest.param("", "{op} 0,{bit},{core},2,{bytes},8", "found '", id="Ramulator 2's address vectors"),
    pytest.param("", "{time}: system.mem: {word} from cpu.data of size 8 on address {addr:#x}", "found '",
                 id="gem5's debug output"),
    pytest.param("", 'read({core}, "x", {bytes}) = 1', "found 'read(", id="strace"),
    pytest.param("version,time,op,size,lbn\n", "1,{time},2a,512,{id}", "the header 'version,", id="libCacheSim"),
    pytest.param("core,pointer\n", "{bit},{addr:#x}", "the header 'core,pointer'", id="a header over Dinero's lines"),
    pytest.param("# cpu address\n", "{bit} {addr:#x}", "the header '# cpu address'", id="a header in a comment"),
    pytest.param("rank page\n", "{gap} {addr}", "the header 'rank page'", id="a header over Ramulator's lines"),
    pytest.param("day;account;side;amount\n", "{i};{id};{op};{bytes}", "the header 'day;", id="a header over a table"),
    pytest.param("time,addr,op\n0,0x40,R\n", "{time},{addr},get", "only 1 of the first", id="rows that do not fit")])
def test_lines_that_only_happen_to_fit_are_refused(footfall, head, form, cause):
    message = refusal_of(footfall, text_of(form, head))
    assert cause in message and "--input-format" in message


def test_a_damaged_line_does_not_change_the_format(footfall):
    name = write(footfall, text_of("{addr:#x} {word} {time}", "0x40 Read n/a\n"))
    assert len(accesses_in(footfall, name)) == len(ROWS)
    assert footfall.report(name).loss_kinds == ["bad-line"]


def test_a_named_format_needs_no_evidence(footfall):
    assert accesses_in(footfall, write(footfall, "core,pointer\n1,1000\n"), "--input-format", "din") == [
        (0x1000, "W", 1)]


def test_dineros_suffix_is_evidence_where_the_lines_show_no_other_format(footfall):
    (footfall.folder / "a.din.gz").write_bytes(gzip.compress(b"0 1000\n1 2000\n"))
    assert accesses_in(footfall, "a.din.gz", "--strict") == [(0x1000, "R", 1), (0x2000, "W", 1)]
    (footfall.folder / "b.din").write_text("r,1000,64,500\n")
    assert accesses_in(footfall, "b.din", "--strict") == [(1000, "R", 64)]


@pytest.mark.parametrize("head", ["label address\n", "# label address\n", "Trace of the second run\n", "My trace\n\n"])
def test_a_title_or_a_formats_own_header_is_passed_over(footfall, head):
    assert len(accesses_in(footfall, write(footfall, text_of("{bit} {addr:x}", head)), "--strict")) == len(ROWS)


def test_reuse_takes_a_list_of_addresses(footfall):
    assert footfall("reuse", write(footfall, "0x40\n0x80\n0x40\n"), "-o", "-").stdout == "0x40: [1]\n"


@pytest.mark.parametrize("end", ["\n", ""])
def test_an_empty_size_is_one_byte_and_a_loss(footfall, end):
    name = write(footfall, "timestamp,addr,op,size\n10,512,W,\n20,640,R,\n30,512,R," + end)
    assert accesses_in(footfall, name) == [(512, "W", 1), (640, "R", 1), (512, "R", 1)]
    assert [(loss["kind"], loss["count"]) for loss in footfall.report(name)["losses"]] == [("guessed-size", 3)]


def test_a_row_that_was_cut_before_its_size_is_no_access(footfall):
    name = write(footfall, "op,addr,size\nR,0x7f00,8\nW,0x7f")
    assert accesses_in(footfall, name) == [(0x7F00, "R", 8)]
    assert footfall.report(name).loss_kinds == ["bad-line"]


@pytest.mark.parametrize("first, second", [(8, 9), ("server", "client")])
def test_each_process_of_a_table_is_an_address_space(footfall, first, second):
    name = write(footfall, f"process,addr,op\n{first},0x40,R\n{second},0x40,W\n{first},0x40,R\n")
    memory = footfall.report(name, "--strict").memory
    assert [(row["reads"], row["writes"]) for row in memory["processes"]] == [(2, 0), (0, 1)]
    assert memory["footprint_lines"] == 2
    assert accesses_in(footfall, name) == [(0x40, "R", 1), (0x40, "W", 1), (0x40, "R", 1)]
    assert accesses_in(footfall, name, "--pid", memory["processes"][1]["pid"]) == [(0x40, "W", 1)]


def test_gem5s_fetches_are_left_out_and_its_other_commands_are_a_loss(footfall):
    name = write(footfall, "1,r,4096,64,256,500\n2,w,8192,8,0,1000\n2,u,12288,64,0,1500\n")
    assert accesses_in(footfall, name) == [(8192, "W", 8), (12288, "R", 64)]
    assert footfall.report(name).loss_kinds == ["guessed-operation"]


def oracle_general(objects):
    return b"".join(struct.pack("<IQIq", i // 3, name, 512, objects.index(name, i + 1) + 1
                                if name in objects[i + 1:] else -1) for i, name in enumerate(objects))


@pytest.mark.parametrize("content, name, remedy", [
    pytest.param(gzip.compress(b"gem5\x0b\x0a\x03mon\x18\x80\x94\xeb\xdc\x03\x08\x08\x01\x10\x01\x18\x40\x20\x40"),
                 "gem5's protobuf", "decode_packet_trace.py", id="gem5"),
    pytest.param(oracle_general([7, 8, 9, 7] * 50), "oracleGeneral format", "tracePrint TRACE oracleGeneral",
                 id="oracleGeneral"),
    pytest.param(struct.pack("<QQ8168xQ", 0x123456789ABCDEF0, 1, 0x123456789ABCDEF0) + oracle_general([7, 8]),
                 "lcs format", "tracePrint TRACE lcs", id="lcs"),
    pytest.param(b"".join(struct.pack("<IIIHHQQ", 900 + i, 512, 1, 0x2A, 0x100, 5000 + i, 9000 + i) for i in range(64)),
                 "vscsi format", "tracePrint TRACE vscsi", id="vscsi"),
    pytest.param("# time,object,size,next_access_vtime\n0,7,1,2\n0,7,1,-1\n", "libCacheSim's tracePrint",
                 "--obj-id-only", id="tracePrint"),
    pytest.param("my-app-2  411  5123.000417:   250000 cpu-clock:u:   401136 main+0x10 (/bin/app)\n",
                 "`perf script`", "footfall report perf.data", id="perf script"),
    pytest.param("app 411/412 [003] 5123.000417: sched:sched_switch: prev_comm=app\n\t  401136 main (/bin/app)\n",
                 "`perf script`", "footfall report perf.data", id="perf script with CPUs"),
    pytest.param("# PID, TID, IP, ADDR, LOCAL WEIGHT, DSRC, SYMBOL\n411 411 0x401136 0x7ffc10 9 0x68100142 app:main\n",
                 "`perf mem report`", "footfall report perf.data", id="perf mem"),
    pytest.param("# tracer: function_graph\n#\n 0)   0.512 us    |  mutex_unlock();\n", "ftrace", "trace-cmd extract",
                 id="ftrace"),
    pytest.param("  <idle>-0   [001] d.h2.  5123.000417: sched_wakeup: comm=app pid=411\n", "ftrace",
                 "trace-cmd record", id="trace_pipe"),
    pytest.param("cpus=2\n  my app-411   [000]  5123.000417: sched_switch: app:411 [120] S ==> swapper/0:0 [120]\n",
                 "`trace-cmd report`", "trace.dat", id="trace-cmd report"),
    pytest.param("  1  0:  411 <marker: version 7>\n  2  1:  411 read  8 byte(s) @ 0x7ffc10 by PC 0x401136\n",
                 "DynamoRIO's view tool", "footfall report drmemtrace", id="view")])
def test_a_well_known_file_is_refused_by_name(footfall, content, name, remedy):
    message = refusal_of(footfall, content)
    assert name in message and remedy in message


def test_the_command_for_a_trace_of_objects_gives_each_a_line(footfall):
    """The objects' ids are too large for awk's numbers, and lie closer together than a line."""
    objects = [2**63 + i for i in (1, 2, 3, 1, 2)]
    command = refusal_of(footfall, oracle_general(objects)).split("--obj-id-only=1 | ")[1]
    subprocess.run(command, shell=True, cwd=footfall.folder, check=True, text=True,
                   input="".join(f"{name}\n" for name in objects))
    assert accesses_in(footfall, "trace.csv", "--strict") == [(64 * i, "R", 1) for i in (0, 1, 2, 0, 1)]


def test_a_title_that_starts_with_gem5_is_no_magic(footfall):
    assert accesses_in(footfall, write(footfall, "gem5\r\ntime,addr,op\r\n1,0x40,W\r\n")) == [(0x40, "W", 1)]


def message(number, body):
    return bytes([number << 3 | 2, len(body)]) + body


@pytest.mark.parametrize("content", [
    pytest.param(b"".join(struct.pack("<QQ", row["addr"], row["bit"]) for row in ROWS), id="addresses and flags"),
    pytest.param(b"".join(struct.pack("<QQ", 0x7F0000 + 8 * i, 0) for i in range(300)), id="a sweep"),
    pytest.param(b"".join(struct.pack("<Q", row["id"] << 16) for row in ROWS), id="aligned addresses"),
    pytest.param(struct.pack("<Q", 1) * 512, id="ones"),
    pytest.param(b"\1" * 4096, id="bytes of one"),
    pytest.param(struct.pack("<QQ", 0x7F0000, 0).ljust(100, b"\0"), id="a short file"),
    pytest.param(b"".join(message(1, bytes([8, i, 16, i + 1])) for i in (1, 3, 5, 7)) + message(2, b"\x0a\x01\x01"),
                 id="pprof"),
    pytest.param(message(1, b"\x18\x64\x40\x09\x50\x01\x5a\x00") * 9, id="Perfetto"),
    pytest.param(message(1, message(1, b"name") + b"\x10\x05") * 9, id="other protobuf")])
def test_other_binary_files_are_not_taken_for_formats_without_a_magic(footfall, content):
    assert "--input-format" in refusal_of(footfall, content)


def drmemtrace(file_type, *entries):
    return b"".join(struct.pack("<HHQ", *entry) for entry in [(25, 0, 7), (28, 9, file_type), *entries, (26, 0, 0)])


@pytest.mark.parametrize("file_type, tag_shift, address", [
    pytest.param(0x08, 56, 0xFFFF_8000_1040, id="AArch64"),
    pytest.param(0x40, 57, 0x7FFF_8000_1040, id="x86-64"),
    pytest.param(0x40, 52, 0x7FFF_8000_1040, id="x86-64 with wide tags")])
def test_a_drmemtraces_address_tags_are_ignored(footfall, file_type, tag_shift, address):
    kernel = 0xFFFF_FFFF_FF60_0000
    name = write(footfall, drmemtrace(file_type, (22, 4, 11), (24, 4, 10), (0, 8, kernel),
                                      *[(0, 8, tag << tag_shift | address) for tag in range(16)]))
    assert accesses_in(footfall, name, "--strict") == [(kernel, "R", 8)] + [(address, "R", 8)] * 16


@pytest.mark.parametrize("shift", [32, 48])
def test_the_workloads_of_a_core_sharded_drmemtrace_are_separate(footfall, shift):
    def turn(workload):
        return [(22, 4, workload << shift | 11), (24, 4, workload << shift | 10), (0, 8, 0x1000)]

    memory = footfall.report(write(footfall, drmemtrace(0x10040, *turn(0), *turn(1), *turn(0))), "--strict").memory
    assert [(row["pid"], row["reads"]) for row in memory["processes"]] == [(10, 2), (10, 1)]
    assert (memory["footprint_lines"], memory["caches"][0]["misses"]) == (2, 2)


def test_a_core_that_starts_idle_keeps_its_place_in_time(footfall):
    none = 2**64 - 1
    (footfall.folder / "idle").write_bytes(drmemtrace(
        0x10040, (22, 4, none), (24, 4, none), (28, 2, none), (22, 4, 12), (24, 4, 10), (28, 2, 5), (0, 8, 2)))
    busy = write(footfall, drmemtrace(0x10040, (22, 4, 11), (24, 4, 10), (28, 2, 1), (0, 8, 1), (28, 2, 9), (0, 8, 3)))
    events = json.loads(footfall("trace", busy, "idle", "--format", "json", "--strict").stdout)["events"]
    assert [(event["timestamp"], event["address"]) for event in events] == [(1, "0x1"), (5, "0x2"), (9, "0x3")]


@pytest.mark.parametrize("form, cause", [
    ("{time},{addr:#x},{op},410{core}", "unusual"), ("{core},{addr:#x},{op},{size}", "a few values"),
    ("{addr:#x},{pc:#x},{op},{size}", "in hex"), ("{addr:#x} {op} 0x40100{core}", "many more values")])
def test_columns_with_no_header_that_hold_something_else_are_refused(footfall, form, cause):
    said = refusal_of(footfall, text_of(form))
    assert cause in said and "--input-format" in said
