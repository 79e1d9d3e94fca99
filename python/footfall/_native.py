"""Finds footfall's program and libraries, and runs the program."""

from __future__ import annotations

import inspect
import os
import signal
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NoReturn, Union

StrPath = Union[str, "os.PathLike[str]"]

_PREFIX = "footfall: "
_WARNING = _PREFIX + "warning: "


class FootfallError(ValueError):
    """footfall could not do what was asked. The message names the place and the cause."""


class FootfallWarning(UserWarning):
    """Part of an input was dropped, cut or guessed."""


def warn(message: str) -> None:
    """A FootfallWarning, in the name of the nearest caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("footfall", "contextlib", "functools"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FootfallWarning, stacklevel=level)


def built_file(relative: str) -> Path:
    """A file of the folder that FOOTFALL_BUILD names, else of the tree or checkout that this package is in."""
    folder = Path(__file__).resolve().parents[1]
    is_installed = folder.parts[-3:] == ("lib", "python3", "dist-packages")
    home = folder.parents[2] if is_installed else folder.parent / "build"
    path = Path(os.environ.get("FOOTFALL_BUILD", home)) / relative
    if not path.exists():
        remedy = "install footfall again" if is_installed else f"run ./dev build in {folder.parent}"
        raise RuntimeError(f"{path} is missing; {remedy}")
    return path


@contextmanager
def output_of(*arguments: StrPath, warns: bool = True) -> Iterator[IO[str]]:
    """The program's standard output, as it comes. Read it to its end.

    Its warnings become FootfallWarning, its failure FootfallError, and what else it says is passed on.
    """
    with TemporaryFile() as errors:
        with subprocess.Popen([built_file("bin/footfall"), *arguments], stdout=subprocess.PIPE,
                              stderr=errors) as process:
            assert process.stdout is not None
            with open(process.stdout.fileno(), encoding="utf-8", newline="", closefd=False) as text:
                yield text
        errors.seek(0)
        lines = errors.read().decode(errors="replace").splitlines()
    is_failure = process.returncode != 0
    for line in lines:
        if line.startswith(_WARNING):
            if warns:
                warn(line.removeprefix(_WARNING))
        elif not is_failure:
            print(line, file=sys.stderr)
    if is_failure:
        causes = [line for line in lines if line.startswith(_PREFIX) and not line.startswith(_WARNING)]
        raise FootfallError(causes[0].removeprefix(_PREFIX) if causes
                            else f"footfall ended with status {process.returncode}")


def run(*arguments: StrPath, warns: bool = True) -> str:
    """All that the program prints; see output_of."""
    with output_of(*arguments, warns=warns) as text:
        return text.read()


def spelled_out(arguments: list[str], *options: str) -> list[str]:
    """As argparse does, takes any start of one of `options` that no other shares for the whole."""

    def whole(argument: str) -> str:
        name, equals, value = argument.partition("=")
        matches = [option for option in (*options, "--help") if len(name) > 2 and option.startswith(name)]
        return matches[0] + equals + value if len(matches) == 1 else argument

    return [whole(argument) for argument in arguments]


def without_idle_indent(arguments: list[str]) -> list[str]:
    """MemSysExplorer's scripts accept --indent beside --format csv, and footfall's commands refuse it."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if "--indent" not in words or ("--format", "csv") not in zip(words, words[1:]):
        return arguments
    at = words.index("--indent")
    return words[:at] + words[at + 2:]


def become(*arguments: str) -> NoReturn:
    """Replaces this process with the program."""
    try:
        program = built_file("bin/footfall")
    except RuntimeError as error:
        raise SystemExit(error) from None
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which `| head` would inherit
    os.execv(program, [str(program), *arguments])
