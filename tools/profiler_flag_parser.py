#!/usr/bin/env python3
"""MemSysExplorer's profiler_flag_parser module. As a script it is `footfall meta flags`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become
from footfall.memsys.flags import ProfilerFlagParser, extract_all_flags

__all__ = ["ProfilerFlagParser", "extract_all_flags"]

if __name__ == "__main__":
    become("meta", "flags", *sys.argv[1:])
