#!/usr/bin/env python3
"""MemSysExplorer's timeseries_parser module. As a script it is `footfall timeseries`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become, spelled_out, without_idle_indent
from footfall.memsys.timeseries import TimeSeriesParser

__all__ = ["TimeSeriesParser"]

if __name__ == "__main__":
    words = spelled_out(sys.argv[1:], "--format", "--output", "--thread", "--indent")
    become("timeseries", *without_idle_indent(words))
