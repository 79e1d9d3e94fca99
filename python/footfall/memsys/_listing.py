"""What the parsers of traces and time series share."""

from __future__ import annotations

import json
import math
import os
from typing import Any

from footfall._native import StrPath, run


class Listing:
    """One file, as one of footfall's listing commands gives it. Each call reads the file anew."""

    def __init__(self, command: str, path: StrPath) -> None:
        os.stat(path)
        self._start = (command, os.path.abspath(path))

    def arguments(self, output_format: str, **options: StrPath | int | None) -> list[str]:
        words = [*self._start, "--format", output_format]
        return words + [f"--{name}={value}" for name, value in options.items() if value is not None]

    def value(self, output_format: str, **options: int | None) -> dict[str, Any]:
        result: dict[str, Any] = json.loads(run(*self.arguments(output_format, indent=0, **options)))
        return result

    def summary(self) -> dict[str, Any]:
        """JSON has no infinity, and prints null for it; a script's arithmetic needs the number."""
        summary = self.value("summary")
        if summary.get("read_write_ratio", 0) is None:
            summary["read_write_ratio"] = math.inf
        return summary

    def json_text(self, indent: int | str | None, **options: int | None) -> str:
        if isinstance(indent, int) and 0 <= indent <= 64:
            return run(*self.arguments("json", indent=int(indent), **options)).rstrip("\n")
        return json.dumps(self.value("json", **options), indent=indent)

    def csv_text(self, output_file: StrPath | None, **options: int | None) -> str | None:
        text = run(*self.arguments("csv", output=os.path.abspath(output_file) if output_file else None, **options))
        return None if output_file else text
