"""Writes perf.data files that this machine's perf cannot: big-endian, newer, disordered or damaged."""

import struct

IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD, RAW, BRANCHES, IDENTIFIER = (
    1, 2, 4, 16, 32, 64, 128, 256, 1024, 2048, 1 << 16)
ADDR, WEIGHT, DATA_SRC, PHYS_ADDR, WEIGHT_STRUCT = 8, 1 << 14, 1 << 15, 1 << 19, 1 << 24
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


class MadeUpPerf:
    """Event number n has the id 100 + n."""

    def __init__(self, events=("cycles",), order="<", fields=IP | TID | TIME | ID | PERIOD | CALLCHAIN, read_format=0,
                 branch_type=0, architecture="s390x", attribute_bytes=144):
        self.events, self.order, self.fields = events, order, fields
        self.read_format, self.branch_type, self.architecture = read_format, branch_type, architecture
        self.attribute_bytes, self.records, self.build_ids = attribute_bytes, [], {}

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, time, misc=USER):
        stamp = {TID: bytes(8), TIME: self.words(time), ID: self.words(100), CPU: bytes(8), IDENTIFIER: self.words(100)}
        self.records.append(self.record(kind, body + b"".join(v for k, v in stamp.items() if k & self.fields), misc))

    def map(self, time, pid, start, size, path, offset=0, misc=USER):
        self.add(1, self.pack("IIQQQ", pid, pid, start, size, offset) + padded(path), time, misc)

    def map_data(self, time, pid, start, size, path, offset=0, inode=0, is_shared=False):
        body = self.pack("IIQQQIIQQII", pid, pid, start, size, offset, 0, 0, inode, 0, 3, 1 if is_shared else 2)
        self.add(10, body + padded(path), time, USER | 1 << 13)

    def name(self, time, pid, name, is_exec=False):
        self.add(3, self.pack("II", pid, pid) + padded(name), time, 1 << 13 if is_exec else 0)

    def fork(self, time, pid, parent):
        self.add(7, self.pack("IIIIQ", pid, parent, pid, parent, time), time)

    def end_round(self):
        self.records.append(self.record(68, b""))

    def sample(self, time, pid, ip, period=1, chain=(), event=0, misc=USER, read=(), calls=(), tid=None,
               address=0, weight=0, source=0):
        parts = {IDENTIFIER: self.words(100 + event), IP: self.words(ip), TID: self.pack("II", pid, tid or pid),
                 TIME: self.words(time), ADDR: self.words(address), ID: self.words(100 + event), CPU: bytes(8),
                 PERIOD: self.words(period),
                 READ: self.words(len(read), *(word for i, value in enumerate(read) for word in (value, 100 + i))),
                 CALLCHAIN: self.words(len(chain), *chain), RAW: self.pack("I", 4) + b"data",
                 BRANCHES: self.words(len(calls), *(word for call in calls for word in (call, 0, 0))),
                 WEIGHT | WEIGHT_STRUCT: self.words(weight), DATA_SRC: self.words(source), PHYS_ADDR: bytes(8)}
        self.records.append(self.record(9, b"".join(v for k, v in parts.items() if k & self.fields), misc))

    def attributes(self, number):
        stamps_all = 1 << (18 if self.order == "<" else 63 - 18)
        head = self.pack("IIQQQQQ", 0, self.attribute_bytes, number, 7, self.fields, self.read_format, stamps_all)
        return (head + bytes(24) + self.words(self.branch_type)).ljust(self.attribute_bytes, b"\0")

    def features(self):
        def text(words):
            return self.pack("I", len(padded(words))) + padded(words)

        ids = b"".join(self.record(0, bytes(4) + bytes.fromhex(digits).ljust(24, b"\0") + padded(path), USER)
                       for path, digits in self.build_ids.items())
        names = b"".join(self.attributes(i) + self.pack("I", 1) + text(name) + self.words(100 + i)
                         for i, name in enumerate(self.events))
        return {2: ids, 3: text("made-up"), 6: text(self.architecture), 7: self.pack("II", 1, 1),
                12: self.pack("II", len(self.events), self.attribute_bytes) + names,
                14: self.pack("IIQQ", 1, 0, 0, 0) + text("0")}

    def file(self):
        count, data, features = len(self.events), b"".join(self.records), self.features()
        entries = b"".join(self.attributes(i) + self.words(104 + 8 * i, 8) for i in range(count))
        start = 104 + 8 * count + len(entries)
        places, at = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            places, at = places + self.words(at, len(content)), at + len(content)
        header = self.words(0x32454c4946524550, 104, self.attribute_bytes + 16, 104 + 8 * count, len(entries), start,
                            len(data), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
        return header + self.words(*range(100, 100 + count)) + entries + data + places + b"".join(features.values())

    def pipe(self):
        head = [self.record(64, self.attributes(i) + self.words(100 + i)) for i in range(len(self.events))]
        head += [self.record(80, self.words(bit) + content) for bit, content in self.features().items()]
        return self.words(0x32454c4946524550, 16) + b"".join(head + self.records)

    def compress(self):
        """As perf 6.16 does, in pieces that part records. The zstd frame holds one raw block."""
        data = b"".join(self.records)
        frame = bytes.fromhex("28b52ffd0058") + (len(data) << 3).to_bytes(3, "little") + data
        pieces = [frame[at:at + 101] for at in range(0, len(frame), 101)]
        self.records = [self.record(83, self.words(len(piece)) + piece + bytes(-len(piece) % 8)) for piece in pieces]
