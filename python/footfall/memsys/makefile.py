"""What Makefiles say, without running them. Credentials are hidden, unless a call is given env="all"."""

from __future__ import annotations

import os
from typing import Any

from footfall._native import StrPath
from footfall.memsys._meta import describe, describe_folder, describe_subfolders

__all__ = ["MakefileParser", "get_profiler_build_metadata", "get_single_profiler_build_metadata",
           "parse_multiple_makefiles"]


class MakefileParser:
    """Its attributes hold the parts of the last result."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._keep({})

    def parse_makefile(self, makefile_path: StrPath, *, env: str = "safe") -> dict[str, Any]:
        """The parsed Makefile, or {"error": message} if it cannot be read."""
        if os.path.isdir(makefile_path):
            return self._keep({"error": f"{os.fspath(makefile_path)} is a folder; name the Makefile in it"})
        return self._keep(describe("makefile", makefile_path, env))

    def _keep(self, result: dict[str, Any]) -> dict[str, Any]:
        self.variables: dict[str, dict[str, Any]] = result.get("variables", {})
        self.targets: dict[str, dict[str, Any]] = result.get("targets", {})
        self.dependencies: dict[str, list[str]] = result.get("dependencies", {})
        self.phony_targets: set[str] = set(result.get("phony_targets", ()))
        self.includes: list[str] = result.get("includes", [])
        self.version_info: dict[str, str] = result.get("version_info", {})
        self.compiler_info: dict[str, str] = result.get("compiler_info", {})
        self.paths: dict[str, str] = result.get("paths", {})
        return result


def get_single_profiler_build_metadata(profiler_dir: StrPath, *, env: str = "safe") -> dict[str, Any]:
    """A folder's build metadata. If it has no Makefile, "message" stands in for "makefiles"."""
    return describe_folder("makefile", profiler_dir, "profiler_path", env)


def get_profiler_build_metadata(profilers_dir: StrPath, *, env: str = "safe") -> dict[str, Any]:
    """The build metadata of each subfolder that has a Makefile, by name."""
    results = describe_subfolders("makefile", profilers_dir, "profiler_path", env)
    return {name: result for name, result in results.items() if isinstance(result, str) or "message" not in result}


def parse_multiple_makefiles(directory: StrPath, recursive: bool = True, *, env: str = "safe") -> dict[str, Any]:
    """Every Makefile in or below a folder, parsed, by path."""
    results = {}
    for folder, subfolders, names in os.walk(directory):
        subfolders[:] = sorted(subfolders) if recursive else []
        for name in sorted(names):
            if name.lower() in ("gnumakefile", "makefile", "makefile.am", "makefile.in") or name.startswith("makefile"):
                path = os.path.join(folder, name)
                results[path] = describe("makefile", path, env)
    return results
