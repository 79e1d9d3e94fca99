#!/usr/bin/env python3
"""MemSysExplorer's trace_parser module. As a script it is `footfall trace`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become, spelled_out, without_idle_indent
from footfall.memsys.trace import MemoryTraceParser

__all__ = ["MemoryTraceParser"]

if __name__ == "__main__":
    words = spelled_out(sys.argv[1:], "--format", "--output", "--thread", "--limit", "--indent")
    become("trace", *without_idle_indent(words))
