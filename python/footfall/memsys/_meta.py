"""`footfall meta` for the Makefile and flag modules.

As in MemSysExplorer, a path that cannot be read gives {"error": message} and raises nothing.
"""

from __future__ import annotations

import json
import os
from typing import Any

from footfall._native import FootfallError, StrPath, run


def check_policy(env: str) -> None:
    """`env` must be a value of --env."""
    if env not in ("minimal", "safe", "all"):
        raise ValueError(f"env: {env!r} is not one of minimal, safe, all")


def describe(topic: str, path: StrPath, env: str) -> dict[str, Any]:
    """What `footfall meta TOPIC --env ENV PATH` prints."""
    check_policy(env)
    try:
        result: dict[str, Any] = json.loads(run("meta", topic, "--env", env, "--", path))
    except FootfallError as error:
        return {"error": str(error)}
    return result


def describe_folder(topic: str, folder: StrPath, path_key: str, env: str) -> dict[str, Any]:
    """The folder's own result, never its subfolders'; if it has none, a "message"."""
    if os.path.isfile(folder):
        return {"error": f"{os.fspath(folder)} is not a folder"}
    result = describe(topic, folder, env)
    # By subfolder every value is a dict, whatever the subfolders are called.
    is_own = isinstance(result.get("profiler_name", result.get("error")), str)
    if is_own and "message" not in result:
        return result
    return {"profiler_name": os.path.basename(os.path.abspath(folder)), path_key: os.fspath(folder),
            "message": f"this folder has no {'Makefile' if topic == 'makefile' else '*_profilers.py'}"}


def describe_subfolders(topic: str, parent: StrPath, path_key: str, env: str) -> dict[str, Any]:
    """describe_folder for each subfolder that is not hidden, by name."""
    try:
        paths = {name: os.path.join(parent, name) for name in sorted(os.listdir(parent))}
    except OSError as error:
        return {"error": f"cannot read {os.fspath(parent)}: {error.strerror}"}
    return {name: describe_folder(topic, path, path_key, env) for name, path in paths.items()
            if os.path.isdir(path) and not name.startswith(".")}
