#!/usr/bin/env python3
"""MemSysExplorer's environment_capture module. As a script it is `footfall meta env`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become
from footfall.memsys.environment import EnvironmentCapture

__all__ = ["EnvironmentCapture"]

if __name__ == "__main__":
    become("meta", "env", *sys.argv[1:])
