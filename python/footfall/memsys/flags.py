"""The commands that profiler drivers build. Credentials are hidden, unless a call is given env="all"."""

from __future__ import annotations

from typing import Any

from footfall._native import StrPath
from footfall.memsys._meta import describe_folder, describe_subfolders

__all__ = ["ProfilerFlagParser", "extract_all_flags"]


class ProfilerFlagParser:
    """Its attributes hold the parts of the last result."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._keep({})

    def extract_flags(self, profiler_dir: StrPath, *, env: str = "safe") -> dict[str, Any]:
        """The flags of a folder's *_profilers.py; a "message" if it has none, an "error" if it cannot be read."""
        return self._keep(describe_folder("flags", profiler_dir, "profiler_dir", env))

    def _keep(self, result: dict[str, Any]) -> dict[str, Any]:
        self.flags: dict[str, list[str]] = result.get("command_flags", {})
        self.commands: dict[str, str] = result.get("base_commands", {})
        self.configuration_flags: dict[str, str] = result.get("configuration_options", {})
        self.environment_variables: dict[str, str] = result.get("environment_variables", {})
        return result


def extract_all_flags(profilers_dir: StrPath, *, env: str = "safe") -> dict[str, Any]:
    """What extract_flags gives for each subfolder, by name."""
    return describe_subfolders("flags", profilers_dir, "profiler_dir", env)
