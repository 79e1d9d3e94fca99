#!/usr/bin/env python3
"""MemSysExplorer's makefile_parser module. As a script it is `footfall meta makefile`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

from footfall._native import become
from footfall.memsys.makefile import (MakefileParser, get_profiler_build_metadata, get_single_profiler_build_metadata,
                                      parse_multiple_makefiles)

__all__ = ["MakefileParser", "get_profiler_build_metadata", "get_single_profiler_build_metadata",
           "parse_multiple_makefiles"]

if __name__ == "__main__":
    become("meta", "makefile", *sys.argv[1:])
