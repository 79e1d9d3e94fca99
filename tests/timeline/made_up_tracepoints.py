"""The same made-up kernel events as a trace.dat and as a perf.data of the whole system."""

import struct
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "profile"))
from made_up_perf import CALLCHAIN, CPU, IN_USER, RAW, TID, TIME, MadeUpPerf  # noqa: E402

PAGE = 256
LONG_WAIT = 5 << 27
FORMATS = {  # each field's declaration, offset and size
    "sched": {"sched_switch": [("char prev_comm[16]", 8, 16), ("pid_t prev_pid", 24, 4), ("int prev_state", 28, 4),
                               ("char next_comm[TASK_COMM_LEN]", 32, 16), ("pid_t next_pid", 48, 4)],
              "sched_waking": [("__data_loc char[] comm", 8, 4), ("pid_t pid", 12, 4)]},
    "raw_syscalls": {"sys_enter": [("int id", 8, 4)], "sys_exit": []}}
NAMES = [name for system in FORMATS.values() for name in system]


class MadeUpKernel:
    def __init__(self, order="<", long="Q"):
        self.order, self.long, self.events = order, long, []

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def add(self, time, cpu, tid, name, fields=b""):
        self.events.append((time, cpu, tid, self.pack("HHI", 1 + NAMES.index(name), 0, tid) + fields))

    def switch(self, time, cpu, old, new, state=1):
        self.add(time, cpu, old, "sched_switch", self.pack("16sII16sI", b"t%d" % old, old, state, b"t%d" % new, new))

    def lose(self, time, cpu):
        """Five events are lost, from that CPU's last one until this time."""
        self.events.append((time, cpu, 0, None))

    def story(self):
        """Thread 7 sleeps in a system call until 8 wakes it, and then moves to 8's CPU."""
        self.switch(100, 0, 0, 7)
        self.switch(150, 1, 0, 8)
        self.add(350, 0, 7, "sys_enter", self.pack("I", 35))
        self.switch(400, 0, 7, 0)
        self.add(LONG_WAIT + 400, 1, 8, "sched_waking", self.pack("II4s", 3 << 16 | 16, 7, b"t7"))
        self.switch(LONG_WAIT + 450, 1, 8, 7, state=256)
        self.add(LONG_WAIT + 460, 1, 7, "sys_exit")
        self.switch(LONG_WAIT + 500, 1, 7, 8)
        return self

    def sized(self, text):
        return self.pack("Q", len(text)) + text.encode()

    def description(self):
        def format_of(name, fields):
            return self.sized(f"name: {name}\nID: {1 + NAMES.index(name)}\nformat:\n" + "".join(
                "\tfield:%s;\toffset:%d;\tsize:%d;\n" % field for field in [("int common_pid", 4, 4), *fields]))

        page = f"\tfield: local_t commit;\toffset:8;\tsize:{struct.calcsize(self.long)};\n"
        return b"".join([
            b"\x17\x08\x44tracing6\0", self.pack("?BI", self.order == ">", 8, PAGE), b"header_page\0", self.sized(page),
            b"header_event\0", self.sized(""), self.pack("II", 0, len(FORMATS)),
            *(system.encode() + b"\0" + self.pack("I", len(events)) + b"".join(map(format_of, events, events.values()))
              for system, events in FORMATS.items()), bytes(16)])

    def pages(self, wanted):
        def word(kind, wait):
            return self.pack("I", kind | wait << 5 if self.order == "<" else kind << 27 | wait)

        pages, before = [], 0
        for time, cpu, _, payload in self.events:
            if cpu != wanted:
                continue
            if payload is None or not pages or len(pages[-1][2]) > PAGE - 120:
                pages.append([time, 3 << 30 if payload is None else 0, b""])
                before = time
            if payload is not None:
                wait, before = time - before, time
                discarded = word(29, 1) + self.pack("II", 8, 0) if wait % 2**27 else b""
                wait -= bool(discarded)
                pages[-1][2] += discarded + word(30, 0) + self.pack("I", wait >> 27)
                head = word(len(payload) // 4, wait % 2**27)
                pages[-1][2] += (word(0, wait % 2**27) + self.pack("I", len(payload) + 4) if cpu else head) + payload
        return b"".join((self.pack("Q" + self.long, time, flags | len(data)) + data + self.pack(self.long, 5))
                        .ljust(PAGE, b"\0") for time, flags, data in pages)

    def buffer(self, offset):
        first, second = self.pages(0), self.pages(1)
        start = offset + 42
        return b"flyrecord\0" + self.pack("4Q", start, len(first), start + len(first), len(second)) + first + second

    def trace_dat(self, options=(), instance=None):
        """Each option is a number and its bytes. `instance` is another made-up kernel, for a second buffer."""
        def head(instance_offset):
            every = [*options, *([(3, self.pack("Q", instance_offset) + b"other\0")] if instance else [])]
            listed = b"".join(self.pack("HI", number, len(value)) + value for number, value in every)
            return self.description() + self.pack("I", 2) + (b"options  \0" + listed + bytes(2) if every else b"")

        top = self.buffer(len(head(0)))
        end = len(head(0)) + len(top)
        return head(end) + top + (instance.buffer(end) if instance else b"")

    def time_shift(self, cpus, interpolates=False, has_shifts=True):
        """For each CPU a list of samples: a time, an offset, a scale and the scale's fraction bits."""
        def column(samples, index):
            return self.pack(f"{len(samples)}q", *(sample[index] for sample in samples))

        return 12, self.pack("QII", 1, interpolates, len(cpus)) + b"".join(
            self.pack("I", len(one)) + column(one, 0) + column(one, 1) + column(one, 2) for one in cpus) + b"".join(
            column(one, 3) for one in cpus if has_shifts)

    def perf_data(self, is_pipe=False, program=None, chains=None, **options):
        """`program` is not position-independent, and `chains` has a callchain in it for each of some times."""
        fields = TID | TIME | CPU | RAW | (CALLCHAIN if chains else 0)
        perf = MadeUpPerf(["sched:sched_switch"], self.order, fields, **options)
        attributes, features, description = perf.attributes(0), perf.features(), self.description()
        perf.attributes = lambda _: self.pack("I", 2) + attributes[4:]
        if is_pipe:
            description += bytes(-len(description) % 8)
            perf.records.append(perf.record(66, self.pack("II", len(description), 0)) + description)
        else:
            perf.features = lambda: {1: description, **features}
        perf.records.append(perf.record(73, self.pack("Qq16x", 1, -1)))
        for pid in {event[2] for event in self.events} if program else ():
            perf.map(0, pid, 0x400000, 1 << 20, str(program))
        for time, cpu, tid, payload in sorted(self.events, key=lambda event: event[1]):
            stamp = self.pack("IIQII", tid, tid, time, cpu, 0)
            if payload is None:
                perf.records.append(perf.record(2, perf.words(100, 5) + stamp))
            else:
                if chains:
                    chain = [IN_USER, *chains[time]] if time in chains else []
                    stamp += perf.words(len(chain), *chain)
                payload += bytes((4 - len(payload)) % 8)
                perf.records.append(perf.record(9, stamp + self.pack("I", len(payload)) + payload, 1))
        return perf.pipe() if is_pipe else perf.file()
