"""Writes CTF 1.8 and CTF 2 traces as LTTng lays them out."""

import json
import struct
import subprocess
import uuid

BOOT = "00000000-0000-4000-8000-000000000001"
START = 1_700_000_000 * 10**9


def reads_ctf2():
    return subprocess.run(["pkg-config", "--atleast-version=2.1", "babeltrace2"]).returncode == 0


def declared(fields):
    kinds = {int: "s64", str: "string"}
    return "struct { " + " ".join(f"{kinds[type(value)]} _{name};" for name, value in fields.items()) + " }"


def structure(members):
    return {"type": "structure", "member-classes": [{"name": name, "field-class": kind} for name, kind in members]}


class MadeUpTrace:
    def __init__(self, domain, host="made-up", release="6.1.0", order="<", start=START, clock=BOOT):
        self.settings = {"domain": domain, "hostname": host, "kernel_release": release}
        self.order, self.start, self.clock, self.id = order, start, clock, uuid.uuid4()
        self.classes, self.context, self.packets, self.discarded = {}, {}, {}, {}

    def values(self, fields):
        return b"".join(struct.pack(self.order + "q", value) if isinstance(value, int) else
                        value.encode() + b"\0" if isinstance(value, str) else value for value in fields.values())

    def add(self, time, cpu, event, context=None, **fields):
        number = list(self.classes).index(event) if event in self.classes else len(self.classes)
        self.classes[event], self.context = fields, context or {}
        packet = self.packets.setdefault(cpu, [[]])[-1]
        header = struct.pack(self.order + "QQ", number, time)
        packet.append((time, header + self.values(self.context) + self.values(fields)))

    def end_packet(self, cpu, discarded=0):
        self.discarded[cpu, len(self.packets[cpu]) - 1] = discarded
        self.packets[cpu].append([])

    def switch(self, time, cpu, old, new, state=1):
        self.add(time, cpu, "sched_switch", prev_comm=f"t{old}", prev_tid=old, prev_state=state, next_comm=f"t{new}",
                 next_tid=new)

    def wake(self, time, cpu, tid, event="sched_waking"):
        self.add(time, cpu, event, comm=f"t{tid}", tid=tid)

    def call(self, time, cpu, address, context=None, event="func_entry"):
        self.add(time, cpu, f"lttng_ust_cyg_profile:{event}", context, addr=address)

    def leave(self, time, cpu, address, context=None):
        self.call(time, cpu, address, context, "func_exit")

    def metadata(self):
        events = "".join(f'event {{ name = "{name}"; id = {number}; fields := {declared(fields)}; }};\n'
                         for number, (name, fields) in enumerate(self.classes.items()))
        return f"""/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; }} := u32;
typealias integer {{ size = 64; align = 8; }} := u64;
typealias integer {{ size = 64; align = 8; signed = true; }} := s64;
trace {{ major = 1; minor = 8; uuid = "{self.id}"; byte_order = {"le" if self.order == "<" else "be"};
  packet.header := struct {{ u32 magic; u32 stream_id; u64 stream_instance_id; }}; }};
env {{ {" ".join(f'{name} = "{value}";' for name, value in self.settings.items())} }};
clock {{ name = monotonic; uuid = "{self.clock}"; freq = 1000000000; offset = {self.start}; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := time;
stream {{ id = 0; event.header := struct {{ u64 id; time timestamp; }};
  {f"event.context := {declared(self.context)};" if self.context else ""}
  packet.context := struct {{ time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
    u64 events_discarded; u64 cpu_id; }}; }};
{events}"""

    def write(self, folder, packets=slice(None)):
        folder.mkdir(parents=True)
        (folder / "metadata").write_text(self.metadata())
        for cpu, stream in self.packets.items():
            written, discarded = [], 0
            for number, packet in enumerate(stream):
                discarded += self.discarded.get((cpu, number), 0)
                body = b"".join(data for _, data in packet)
                bits = 8 * (64 + len(body))
                written.append(struct.pack(self.order + "IIQQQQQQQ", 0xc1fc1fc1, 0, cpu, packet[0][0], packet[-1][0],
                                           bits, bits, discarded, cpu) + body)
            if written[packets]:
                (folder / f"channel_{cpu}").write_bytes(b"".join(written[packets]))
        return folder


class MadeUpTrace2(MadeUpTrace):
    """The same streams with the metadata of CTF 2. Bytes are a BLOB there, and `prev_state` is a bit map."""

    def metadata(self):
        def number(bits=64, role=None, kind="unsigned-integer"):
            return {"type": f"fixed-length-{kind}", "length": bits, **({"roles": [role]} if role else {}),
                    "byte-order": "little-endian" if self.order == "<" else "big-endian"}

        def kind_of(name, value):
            if name == "prev_state":
                return {**number(kind="bit-map"), "flags": {"sleeping": [[0, 0]]}}
            if isinstance(value, bytes):
                return {"type": "static-length-blob", "length": len(value)}
            return {"type": "null-terminated-string"} if isinstance(value, str) else number(kind="signed-integer")

        def fields_of(fields):
            return structure((name, kind_of(name, value)) for name, value in fields.items())

        time = number(role="default-clock-timestamp")
        fragments = [
            {"type": "preamble", "version": 2},
            {"type": "trace-class", "name": "made-up", "uid": str(self.id), "environment": self.settings,
             "packet-header-field-class": structure([
                 ("magic", number(32, "packet-magic-number")), ("stream_id", number(32, "data-stream-class-id")),
                 ("stream_instance_id", number(role="data-stream-id"))])},
            {"type": "clock-class", "id": "monotonic", "name": "monotonic", "uid": self.clock, "frequency": 10**9,
             "origin": "unix-epoch",
             "offset-from-origin": {"seconds": self.start // 10**9, "cycles": self.start % 10**9}},
            {"type": "data-stream-class", "default-clock-class-id": "monotonic",
             **({"event-record-common-context-field-class": fields_of(self.context)} if self.context else {}),
             "event-record-header-field-class": structure([("id", number(role="event-record-class-id")),
                                                           ("timestamp", time)]),
             "packet-context-field-class": structure([
                 ("timestamp_begin", time), ("timestamp_end", number(role="packet-end-default-clock-timestamp")),
                 ("content_size", number(role="packet-content-length")),
                 ("packet_size", number(role="packet-total-length")),
                 ("events_discarded", number(role="discarded-event-record-counter-snapshot")), ("cpu_id", number())])},
            *({"type": "event-record-class", "id": number_of_class, "name": name,
               "payload-field-class": fields_of(fields)}
              for number_of_class, (name, fields) in enumerate(self.classes.items()))]
        return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)
