"""The analyses, in this process. It mirrors src/capi/capi.h, and both change together."""

from __future__ import annotations

import ctypes
import functools
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Union

from footfall._native import FootfallError, StrPath, built_file, warn

if TYPE_CHECKING:
    from numpy import void
    from numpy.typing import NDArray

OptionValue = Union[bool, int, float, StrPath, Sequence[StrPath], None]

_ACCESS_FIELDS = [("address", "u8"), ("timestamp", "u8"), ("instruction_address", "u8"),
                  ("size", "u4"), ("thread_id", "u4"), ("pid", "u4"), ("is_write", "?")]


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(built_file("lib/footfall/libfootfall-analysis.so")))
    job, text = ctypes.c_void_p, ctypes.c_char_p
    signatures: dict[str, tuple[Any, ...]] = {
        "create": (job,),
        "destroy": (None, job),
        "options": (text, job),
        "set": (ctypes.c_bool, job, text, text),
        "report": (text, job),
        "accesses": (ctypes.c_int64, job, ctypes.c_void_p, ctypes.c_size_t),
        "pt_features": (text, job),
        "error": (text, job),
        "warning": (text, job),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, "footfall_job_" + name)
        function.restype, function.argtypes = result, arguments
    return library


class _Job:
    """One reading of some inputs."""

    def __init__(self, paths: Sequence[StrPath], **options: OptionValue) -> None:
        self._handle = None
        self._library = _library()
        self._handle = self._library.footfall_job_create()
        if not self._handle:
            raise MemoryError
        for path in paths:
            if path != "-":
                os.stat(path)
            self._set("input", os.fsencode(path))
        lines = self._library.footfall_job_options(self._handle).decode().splitlines()
        value_names = dict(line.split(" ") for line in lines)
        for keyword, value in options.items():
            name = "--" + keyword.replace("_", "-")
            if name not in value_names:
                raise TypeError(f"unexpected keyword argument {keyword!r}")
            if value is not None and isinstance(value, bool) == bool(value_names[name]):
                raise TypeError(f"{keyword} takes {'a value, not ' if value_names[name] else ''}True or False")
            for one in value if isinstance(value, (list, tuple)) else [value]:
                if one is not None and one is not False:
                    self._set(name, os.fsencode(one if isinstance(one, (bytes, os.PathLike)) else str(one)))

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle:
            self._library.footfall_job_destroy(handle)

    __del__ = close

    def _set(self, name: str, value: bytes) -> None:
        self._check(self._library.footfall_job_set(self._handle, name.encode(), value))

    def _check(self, has_worked: bool) -> None:
        while (warning := self._library.footfall_job_warning(self._handle)) is not None:
            warn(warning.decode())
        if not has_worked:
            raise FootfallError(self._library.footfall_job_error(self._handle).decode())

    def pt_features(self) -> str:
        text: bytes | None = self._library.footfall_job_pt_features(self._handle)
        self._check(text is not None)
        return (text or b"").decode()

    def report(self) -> bytes:
        text: bytes = self._library.footfall_job_report(self._handle)
        self._check(text is not None)
        return text

    def fill(self, batch: NDArray[void]) -> int:
        count: int = self._library.footfall_job_accesses(self._handle, batch.ctypes.data, len(batch))
        self._check(count >= 0)
        return count


def report(path: StrPath, *more_paths: StrPath, **options: OptionValue) -> dict[str, Any]:
    """What `footfall report --format json` prints.

    The keywords are that command's options, with underscores for dashes. A flag takes True, and an
    option that is repeatable also takes a list. None is the same as leaving the option out.

    Raises OSError for a missing file, and FootfallError for one with nothing readable. Each loss
    is also a FootfallWarning.
    """
    with closing(_Job([path, *more_paths], **options)) as job:
        result: dict[str, Any] = json.loads(job.report())
    return result


def accesses(path: StrPath, *more_paths: StrPath, batch_size: int = 1 << 16, thread: int | None = None,
             pid: int | None = None, skip: int | None = None, limit: int | None = None,
             input_format: str | None = None) -> Iterator[NDArray[void]]:
    """Every access in recorded order, as structured arrays of up to `batch_size` rows.

    The fields are address, timestamp, instruction_address, size, thread_id, pid and is_write. What
    a format lacks is 0, but for the size, which is 1. The arrays are the caller's to keep.
    Errors and warnings are as for report(). It needs NumPy.
    """
    try:
        import numpy
    except ImportError as error:
        raise ImportError("footfall.accesses() needs NumPy; install python3-numpy, or numpy with pip") from error
    if batch_size < 1:
        raise ValueError("batch_size: must be at least 1")
    row = numpy.dtype(_ACCESS_FIELDS, align=True)
    job = _Job([path, *more_paths], thread=thread, pid=pid, skip=skip, limit=limit, input_format=input_format)

    def batches() -> Iterator[NDArray[void]]:
        with closing(job):
            count = batch_size
            while count == batch_size:
                batch = numpy.zeros(batch_size, row)
                count = job.fill(batch)
                if count > 0:
                    yield batch[:count]

    return batches()
