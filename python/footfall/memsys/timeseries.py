"""Working-set windows, through `footfall timeseries` and `footfall plot`."""

from __future__ import annotations

import functools
import os
from types import SimpleNamespace
from typing import Any, NamedTuple

from footfall._native import StrPath, run
from footfall.memsys._listing import Listing

__all__ = ["TimeSeriesParser", "plot_timeseries"]


class Series(NamedTuple):
    """Its members have the attributes of the protobuf messages."""

    metadata: SimpleNamespace
    samples: list[SimpleNamespace]


def _as_message(sample: dict[str, Any]) -> SimpleNamespace:
    for direction in ("read", "write"):
        for size, count in sample.pop(direction + "_size_histogram").items():
            sample[f"{direction}_size_{size}"] = count
    return SimpleNamespace(**sample)


class TimeSeriesParser:
    """A stored time series, or the windows of any file that holds accesses."""

    def __init__(self, pb_file: StrPath) -> None:
        """Raises FileNotFoundError, or ValueError for a file that is neither."""
        self.pb_file = pb_file
        self._listing = Listing("timeseries", pb_file)
        self._summary = self._listing.summary()

    def to_dict(self) -> dict[str, Any]:
        listing = self._listing.value("json")
        return {"metadata": listing["metadata"], "samples": listing["samples"]}

    def to_json(self, indent: int | str | None = 2) -> str:
        return self._listing.json_text(indent)

    def to_csv(self, output_file: StrPath | None = None, filter_thread: int | None = None) -> str | None:
        """Writes the file, or with none returns the text."""
        return self._listing.csv_text(output_file, thread=filter_thread)

    def get_summary(self) -> dict[str, Any]:
        return dict(self._summary)

    def filter_by_thread(self, thread_id: int) -> list[SimpleNamespace]:
        return [_as_message(sample) for sample in self._listing.value("json", thread=thread_id)["samples"]]

    @functools.cached_property
    def data(self) -> Series:
        """The whole series, in memory."""
        listing = self.to_dict()
        return Series(SimpleNamespace(**listing["metadata"]), [_as_message(sample) for sample in listing["samples"]])


def plot_timeseries(pb_file: StrPath, output_file: StrPath | None = None, filter_thread: int | None = None) -> None:
    """Writes the five-panel figure; with no `output_file`, it is shown or its file is named."""
    os.stat(pb_file)
    arguments = ["plot", os.path.abspath(pb_file)]
    if output_file:
        arguments += ["--output", os.path.abspath(output_file)]
    if filter_thread is not None:
        arguments += ["--thread", str(filter_thread)]
    run(*arguments)
