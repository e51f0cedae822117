"""Writes perf.data files with known contents, as machines that the tests do not have would."""

import struct
from dataclasses import dataclass, field

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD = (1 << bit for bit in range(9))
BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC = (1 << bit for bit in range(11, 16))
USUAL = IP | TID | TIME | ID | CPU | PERIOD
KERNEL, USER = 1, 2
HARDWARE, SOFTWARE, RAW = 0, 1, 4
CONTEXT_USER = 2**64 - 512
SECOND = 10**9
PID = 4242


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


@dataclass
class Event:
    name: str
    type: int = HARDWARE
    config: int = 0
    fields: int = USUAL
    read_format: int = 0
    switches: bool = False
    registers: int = 0
    launches: bool = False

    def attr(self):
        flags = self.launches << 12 | 1 << 18 | self.switches << 26
        return (struct.pack("<II", self.type, 96)
                + words(self.config, 1000, self.fields, self.read_format, flags, 0, 0, 0, 0,
                        self.registers, 0))


@dataclass
class PerfData:
    """The id of an event is its index plus 1. All have the usual fields, and some have more."""

    events: list = field(default_factory=lambda: [Event("cycles")])
    host: str = "elsewhere"
    release: str = "6.1.0"
    architecture: str = "x86_64"
    build_ids: dict = field(default_factory=dict)
    records: list = field(default_factory=list)

    def side(self, kind, body, time=0, misc=USER, pid=PID, cpu=0):
        trailer = struct.pack("<ii", pid, pid) + words(time, 1, cpu)
        self.records.append(record(kind, body + trailer, misc))

    def comm(self, name, time=0, pid=PID):
        self.side(3, struct.pack("<ii", pid, pid) + padded(name), time, pid=pid)

    def mmap(self, path, start, size, offset=0, time=0, pid=PID, misc=USER):
        self.side(1, struct.pack("<ii", pid, pid) + words(start, size, offset) + padded(path), time,
                  misc, pid)

    def switch(self, time, out=False, preempted=False):
        self.side(14, b"", time, out << 13 | preempted << 14)

    def sample(self, ip, time=SECOND, period=1000, event=0, misc=USER, pid=PID, cpu=0, address=None,
               rest=b""):
        body = (words(ip) + struct.pack("<ii", pid, pid) + words(time)
                + (b"" if address is None else words(address)) + words(event + 1, cpu, period))
        self.records.append(record(9, body + rest, misc))

    def end_round(self):
        self.records.append(record(68))

    def _features(self):
        names = struct.pack("<II", len(self.events), 96) + b"".join(
            event.attr() + struct.pack("<I", 1) + string(event.name) + words(index + 1)
            for index, event in enumerate(self.events))
        build_ids = b"".join(
            record(0, struct.pack("<i24s", -1, bytes.fromhex(digits)) + padded(path), USER)
            for path, digits in self.build_ids.items())
        return {2: build_ids, 3: string(self.host), 4: string(self.release),
                6: string(self.architecture), 12: names}

    def as_file(self):
        count, data, features = len(self.events), b"".join(self.records), self._features()
        attrs_at = 104 + 8 * count
        data_at = attrs_at + 112 * count
        at = data_at + len(data) + 16 * len(features)
        table = b""
        for section in features.values():
            table += words(at, len(section))
            at += len(section)
        return b"".join([
            b"PERFILE2", words(104, 112, attrs_at, 112 * count, data_at, len(data), 0, 0),
            words(sum(1 << bit for bit in features), 0, 0, 0), words(*range(1, count + 1)),
            *(event.attr() + words(104 + 8 * index, 8) for index, event in enumerate(self.events)),
            data, table, *features.values()])

    def as_pipe(self):
        return b"".join([
            b"PERFILE2", words(16),
            *(record(64, event.attr() + words(index + 1))
              for index, event in enumerate(self.events)),
            *(record(80, words(bit) + section + bytes(-len(section) % 8))
              for bit, section in self._features().items() if section),
            *self.records])

    def compress(self, piece, newer=False):
        """Into one zstd frame of stored blocks, cut every `piece` bytes whatever records are."""
        data = b"".join(self.records)
        self.records = []
        for at in range(0, len(data), piece):
            part = data[at:at + piece]
            block = (b"" if at else b"\x28\xb5\x2f\xfd\0\x50") + (len(part) << 3).to_bytes(
                3, "little") + part
            self.records.append(record(83, words(len(block)) + block + bytes(-len(block) % 8))
                                if newer else record(81, block))
