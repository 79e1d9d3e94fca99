#!/usr/bin/env python3
"""MemSysExplorer's reuse_distance module. As a script it is `footfall reuse`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become, spelled_out

if __name__ == "__main__":
    become("reuse", *spelled_out(sys.argv[1:], "--output", "--window-size"))
