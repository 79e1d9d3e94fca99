"""The surroundings of this process, from libfootfall."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import subprocess
from typing import Any

from footfall._native import FootfallError, StrPath, built_file
from footfall.memsys._meta import check_policy

__all__ = ["EnvironmentCapture"]

_FACTS = ("hostname", "os_name", "os_version", "architecture", "working_directory")
_INERT = "_0FOOTFALL"


class _Snapshot(ctypes.Structure):
    """system_environment_t"""

    _fields_ = [*((name, ctypes.c_char_p) for name in _FACTS),
                ("env_names", ctypes.POINTER(ctypes.c_char_p)),
                ("env_values", ctypes.POINTER(ctypes.c_char_p)),
                ("env_count", ctypes.c_size_t)]


@functools.cache
def _load(path: str) -> ctypes.PyDLL:
    # PyDLL keeps the interpreter's lock, so no thread changes os.environ while it is being copied.
    library = ctypes.PyDLL(path)
    library.environment_capture_create.restype = ctypes.POINTER(_Snapshot)
    library.environment_capture_destroy.argtypes = [ctypes.POINTER(_Snapshot)]
    library.environment_capture_destroy.restype = None
    library.environment_capture_timestamp_ns.restype = ctypes.c_uint64
    library.environment_capture_process_id.restype = ctypes.c_uint32
    return library


class EnvironmentCapture:
    """The host and the environment variables as they are when the object is made."""

    def __init__(self, lib_path: StrPath | None = None) -> None:
        """`lib_path` names another library with the functions of environment_capture.h."""
        self._library = _load(os.fspath(lib_path or built_file("lib/libfootfall.so")))
        pointer = self._library.environment_capture_create()
        if not pointer:
            raise MemoryError("cannot copy the environment")
        try:
            snapshot = pointer.contents
            self.hostname: str = os.fsdecode(snapshot.hostname)
            self.os_name: str = os.fsdecode(snapshot.os_name)
            self.os_version: str = os.fsdecode(snapshot.os_version)
            self.architecture: str = os.fsdecode(snapshot.architecture)
            self.working_directory: str = os.fsdecode(snapshot.working_directory)
            self._variables: dict[str, str] = {}
            for i in range(snapshot.env_count):
                self._variables.setdefault(os.fsdecode(snapshot.env_names[i]), os.fsdecode(snapshot.env_values[i]))
        finally:
            self._library.environment_capture_destroy(pointer)

    @property
    def process_id(self) -> int:
        """Of the process that asks."""
        return int(self._library.environment_capture_process_id())

    @property
    def timestamp_ns(self) -> int:
        """Now, since 1970."""
        return int(self._library.environment_capture_timestamp_ns())

    def get_variable(self, name: str) -> str | None:
        """The real value, or None if it was not set."""
        return self._variables.get(name)

    def get_all_variables(self) -> dict[str, str]:
        """The real values."""
        return dict(self._variables)

    def to_dict(self, env: str = "safe") -> dict[str, Any]:
        """For saving. `env` is as for --env: "safe" keeps only values known to be harmless."""
        facts = {name: getattr(self, name) for name in (*_FACTS, "process_id", "timestamp_ns")}
        return {**facts, "environment_variables": self._variables_under(env)}

    def _variables_under(self, policy: str) -> dict[str, str]:
        check_policy(policy)
        if policy == "all":
            return self.get_all_variables()
        # The program alone knows which variables are harmless, so it is started with these variables.
        # The loader's get a suffix: a driver's LD_PRELOAD is meant for the profiled program.
        renamed = {name + _INERT if name.startswith("LD_") else name: value for name, value in self._variables.items()}
        done = subprocess.run([built_file("bin/footfall"), "meta", "env", "--env", policy],
                              env=renamed, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode != 0:
            raise FootfallError(done.stderr.strip() or f"footfall ended with status {done.returncode}")
        kept: dict[str, str] = json.loads(done.stdout)["environment_variables"]
        return {name.removesuffix(_INERT): value for name, value in kept.items()}
