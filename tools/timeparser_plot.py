#!/usr/bin/env python3
"""MemSysExplorer's timeparser_plot module. As a script it is `footfall plot`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become, spelled_out
from footfall.memsys.timeseries import plot_timeseries

__all__ = ["plot_timeseries"]

if __name__ == "__main__":
    become("plot", *spelled_out(sys.argv[1:], "--output", "--thread"))
