"""Memory traces, through `footfall trace`."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from footfall._native import StrPath, output_of, run
from footfall.memsys._listing import Listing

__all__ = ["MemoryTraceParser"]


class Event(NamedTuple):
    """As the protobuf message."""

    timestamp: int
    thread_id: int
    address: int
    mem_op: int  # 0 for a read, 1 for a write
    hit_miss: int  # 0 for a hit, 1 for a miss


class Trace(NamedTuple):
    events: list[Event]


class MemoryTraceParser:
    """Any file that holds accesses. A `limit` counts after the thread filter; None and 0 mean all."""

    def __init__(self, pb_file: StrPath) -> None:
        """Raises FileNotFoundError, or ValueError for a file that is no trace."""
        self.pb_file = pb_file
        self._listing = Listing("trace", pb_file)
        run(*self._listing.arguments("summary", limit=1), warns=False)

    def to_dict(self, limit: int | None = None, filter_thread: int | None = None) -> dict[str, Any]:
        listing = self._listing.value("json", limit=limit, thread=filter_thread)
        return {"num_events": listing["num_events"], "events": listing["events"]}

    def to_json(self, indent: int | str | None = 2, limit: int | None = None,
                filter_thread: int | None = None) -> str:
        return self._listing.json_text(indent, limit=limit, thread=filter_thread)

    def to_csv(self, output_file: StrPath | None = None, limit: int | None = None,
               filter_thread: int | None = None) -> str | None:
        """Writes the file, or with none returns the text."""
        return self._listing.csv_text(output_file, limit=limit, thread=filter_thread)

    def get_summary(self) -> dict[str, Any]:
        return self._listing.summary()

    def filter_by_thread(self, thread_id: int) -> list[Event]:
        return list(self._events(thread_id))

    def filter_by_address_range(self, start_addr: int, end_addr: int) -> list[Event]:
        """Both ends are in the range."""
        return [event for event in self._events() if start_addr <= event.address <= end_addr]

    @functools.cached_property
    def trace(self) -> Trace:
        """The whole trace, in memory."""
        return Trace(list(self._events()))

    def _events(self, thread: int | None = None) -> Iterator[Event]:
        with output_of(*self._listing.arguments("csv", thread=thread)) as rows:
            rows.readline()
            for row in rows:
                time, tid, address, operation, outcome = row.split(",")
                yield Event(int(time), int(tid), int(address, 16), int(operation[0] == "W"), int(outcome[0] == "M"))
