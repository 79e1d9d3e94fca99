"""Intel PT's packets, and perf's records around them."""

import struct

PSB, PSBEND, MODE, OVF, PGD = b"\x02\x82" * 8, b"\x02\x23", b"\x99\x01", b"\x02\xf3", b"\x01"
PMU_TYPE, PID = 77, 4242


def with_address(opcode, address):
    return bytes([opcode | 0x60]) + (address & (1 << 48) - 1).to_bytes(6, "little")


def tip(address):
    return with_address(0x0d, address)


def pge(address):
    return with_address(0x11, address)


def fup(address):
    return with_address(0x1d, address)


def tsc(ticks):
    return b"\x19" + ticks.to_bytes(7, "little")


def tnt(outcomes):
    return bytes([int("1" + outcomes, 2) << 1])


def start(address, ticks=1000):
    return PSB + tsc(ticks) + PSBEND + MODE + pge(address)


def record(kind, body, misc=2):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, len(body) + 8) + body


def stamped(kind, body, time=1, cpu=0, tid=PID, misc=2):
    """For an event whose sample_type is TID, TIME and CPU."""
    return record(kind, body + bytes(-len(body) % 8) + struct.pack("<IIQII", PID, tid, time, cpu, 0), misc)


def running(program, cpu=0):
    """The records of a program that is not position-independent, as it starts."""
    mapping = struct.pack("<IIQQQ24xII", PID, PID, 0x400000, 1 << 20, 0, 5, 2) + bytes(program) + b"\0"
    ids = struct.pack("<II", PID, PID)
    return stamped(3, ids + b"bare\0", misc=0x2002) + stamped(10, mapping, 2) + stamped(12, ids, 3, cpu)


def aux(data, offset=0, cpu=-1):
    padded = data + bytes(-len(data) % 8)
    return record(71, struct.pack("<QQQIIiI", len(padded), offset, 1 << 20, max(cpu, 0), PID, cpu, 0), 0) + padded


def identified(records):
    """With the event's id after each of the kernel's, which perf needs."""
    parts = []
    while records:
        kind, misc, size, first = struct.unpack_from("<IHHQ", records)
        size += first if kind == 71 else 0
        parts.append(records[:size] if kind == 71 else record(kind, records[8:size] + struct.pack("<Q", 1), misc))
        records = records[size:]
    return b"".join(parts)


def perf_data(records, config=0x2401, per_cpu=False, snapshot=False):
    records = identified(records)
    attributes = struct.pack("<IIQQQQQ80x", PMU_TYPE, 128, config, 1, 0x10087, 0, 1 << 18 | 1 << 5 | 1 << 26)
    info = record(70, struct.pack("<18Q", 1, PMU_TYPE, 0, 1, 0, 1, 0x400, 0x800, 2 * per_cpu, snapshot, per_cpu,
                                  0x200, 0x3c000, 0, 0, 2, 10, 0), 0)
    header = b"PERFILE2" + struct.pack("<12Q", 104, 144, 112, 144, 256, len(info + records), 0, 0, 0, 0, 0, 0)
    return header + struct.pack("<Q", 1) + attributes + struct.pack("<QQ", 104, 8) + info + records
